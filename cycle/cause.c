/* Why a tick missed its deadline. Its time is split three ways: waiting to start, off the CPU, and on the CPU beyond
 * what is usual. The largest part is the one to explain, and the kernel's counts say how it came about. */
#include "cycle/cause.h"

#include "base/util.h"

#include <tactus/units.h>

/* The most that a minor fault is taken to cost. It is 1 to 3 us in a virtual machine, and less on bare metal. */
static const int64_t MINOR_FAULT_NS = 5 * TCT_US;

static struct verdict explain_wait(const struct evidence *evidence)
{
    if (2 * evidence->behind_ns >= evidence->latency_ns)
        return (struct verdict){TCT_MISS_UNKNOWN, CULPRIT_PREVIOUS, false};
    if (2 * evidence->before_start.busy_ns >= evidence->latency_ns)
        return (struct verdict){TCT_MISS_PREEMPTED, CULPRIT_AT_HAND, true};
    return (struct verdict){TCT_MISS_LATE_WAKE, CULPRIT_AT_HAND, false};
}

static struct verdict explain_absence(const struct evidence *evidence, int64_t absent_ns)
{
    const struct hal_usage *usage = &evidence->usage;
    const struct rivalry *own = &evidence->while_running;
    if (usage->preemptions > 0 && usage->waits <= 0)
        return (struct verdict){TCT_MISS_PREEMPTED, CULPRIT_SLOWEST, 2 * own->busy_ns >= absent_ns};

    /* A cycle that ticked while this one was blocked took nothing from it. */
    const int64_t own_preemptions = min_i64(own->ticks, usage->preemptions);
    const int64_t own_ns = own->ticks > 0 ? own->busy_ns / own->ticks * own_preemptions : 0;
    struct verdict verdict = {TCT_MISS_UNKNOWN, CULPRIT_SLOWEST, false};
    if (usage->major_faults > 0)
        verdict.cause = TCT_MISS_PAGE_FAULT;
    else if (usage->waits > 0 && usage->preemptions == own_preemptions && 2 * own_ns < absent_ns)
        verdict.cause = TCT_MISS_BLOCKED;
    return verdict; /* with no switch at all, an interrupt or the hypervisor had the CPU; with both kinds, either */
}

struct verdict cause_of_miss(const struct evidence *evidence)
{
    const int64_t cpu_ns = min_i64(max_i64(evidence->usage.cpu_ns, 0), evidence->exec_ns);
    const int64_t absent_ns = evidence->exec_ns - cpu_ns;
    const int64_t extra_ns = cpu_ns - min_i64(evidence->usual_ns, evidence->deadline_ns);
    if (evidence->latency_ns > max_i64(absent_ns, extra_ns))
        return explain_wait(evidence);
    if (absent_ns > extra_ns)
        return explain_absence(evidence, absent_ns);
    bool faults_explain_it =
        2 * MINOR_FAULT_NS * evidence->usage.minor_faults >= extra_ns && evidence->usage.minor_faults > 0;
    return (struct verdict){faults_explain_it ? TCT_MISS_PAGE_FAULT : TCT_MISS_COMPUTE, CULPRIT_SLOWEST, false};
}
