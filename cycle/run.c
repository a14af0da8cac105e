/* When a run ends. */
#include "base/rcu.h"
#include "cycle/cycle.h"

/* Lets a stop give up on a stuck step, and take the next, before the loops give up on the stop. */
static const int64_t PATIENCE_MARGIN_NS = 200 * TCT_MS;

void run_reset(struct run *run)
{
    atomic_store(&run->wind_down_ns, 0);
    atomic_store(&run->planned_ns, TCT_FOREVER);
    atomic_store(&run->asked_ns, TCT_FOREVER);
    atomic_store(&run->stop_ns, TCT_FOREVER);
    atomic_store(&run->progress_ns, 0);
}

static bool set_once(_Atomic int64_t *time_ns, int64_t now_ns)
{
    return atomic_compare_exchange_strong(time_ns, &(int64_t){TCT_FOREVER}, now_ns);
}

static bool ask(struct run *run, bool cuts, bool cuts_if_again)
{
    const int64_t now_ns = kernel_now(run->runtime->kernel);
    const bool is_first = set_once(&run->asked_ns, now_ns);
    if (cuts || (cuts_if_again && !is_first) || atomic_load(&run->wind_down_ns) == 0)
        set_once(&run->stop_ns, now_ns);
    runtime_alert(run->runtime);
    return is_first;
}

bool run_ask_to_stop(struct run *run)
{
    return ask(run, false, false);
}

/* The count comes first: a start resets the times and then looks at the count, so it cannot miss both. */
void run_request_stop(struct run *run, bool may_cut_short)
{
    atomic_fetch_add(&run->requests, 1);
    ask(run, false, may_cut_short);
}

void run_cut_short(struct run *run)
{
    ask(run, true, true);
}

void run_wake_loops(const struct run *run)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = slots_next(&run->cycles, &at));)
        cycle_wake(cycle);
    rcu_leave();
}

int64_t run_patience_ends_ns(const struct run *run)
{
    if (atomic_load(&run->lost_stopper))
        return run_end_ns(run);
    return time_after(max_i64(run_end_ns(run), atomic_load(&run->progress_ns)),
                      run->runtime->stop_timeout_ns + PATIENCE_MARGIN_NS);
}
