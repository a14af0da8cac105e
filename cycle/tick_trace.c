/* What a loop notes of each tick. */
#include "cycle/tick_trace.h"

#include "base/rcu.h"
#include "base/text.h"
#include "cycle/cause.h"
#include "cycle/cycle.h"

#include <inttypes.h>
#include <tactus/units.h>

enum {
    MOST_RIVAL_SPANS = 4096, /* looked through for one miss */
    MOST_CARRIED = 8,
};

/* With less slack than this before the next release, the kernel is not asked. */
static const int64_t SAMPLING_NS = 5 * TCT_US;

/* How much the CPU time of one sleep may differ from the usual. */
static const int64_t CARRY_ERROR_NS = 5 * TCT_US;

void tick_trace_restart(struct tick_trace *trace)
{
    trace->has_baseline = trace->baseline_is_fresh = false;
    trace->ended_ns = 0;
}

/* Asking the kernel costs more than all the rest of a tick. So while a loop is quiet, which is when nothing switches it
 * but its own sleeps and it takes no page fault, the baseline is carried forward by the clock for a few ticks. A tick
 * that was disturbed by enough to matter shows in its length, and ends that at once. */
static bool may_carry_baseline(const struct tct_cycle *cycle)
{
    const struct tick_trace *trace = &cycle->trace;
    const int64_t tolerance_ns = cycle->config.deadline_ns / 16;
    const int64_t unusual_ns = cycle->now_ns - cycle->tick.release_ns - trace->usual_ns;
    return cycle->next.at_ns - cycle->now_ns < SAMPLING_NS ||
           (trace->is_quiet && trace->carried < MOST_CARRIED && trace->carried * CARRY_ERROR_NS < tolerance_ns &&
            unusual_ns < tolerance_ns);
}

static void set_baseline(struct tct_cycle *cycle, struct hal_usage usage)
{
    cycle->trace.baseline = usage;
    cycle->trace.has_baseline = true;
    cycle->trace.carried = cycle->waiter.sleeps = 0;
}

static void renew_baseline(struct tct_cycle *cycle)
{
    struct tick_trace *trace = &cycle->trace;
    struct hal_usage *baseline = &trace->baseline;
    baseline->cpu_ns += cycle->now_ns - trace->woke_ns;
    trace->carried++;
    if (trace->has_baseline && may_carry_baseline(cycle))
        return;

    const struct hal_usage usage = cycle->runtime->kernel->usage(cycle->runtime->kernel);
    const int64_t sleeps = cycle->waiter.sleeps;
    trace->is_quiet = trace->has_baseline && sleeps > 0 && usage.waits - baseline->waits == sleeps &&
                      usage.preemptions == baseline->preemptions &&
                      usage.minor_faults + usage.major_faults == baseline->minor_faults + baseline->major_faults;
    if (trace->is_quiet)
        trace->sleep_cost_ns += ((usage.cpu_ns - baseline->cpu_ns) / sleeps - trace->sleep_cost_ns) / 4;
    set_baseline(cycle, usage);
}

void tick_trace_prepare(struct tct_cycle *cycle)
{
    struct tick_trace *trace = &cycle->trace;
    if (!trace->baseline_is_fresh)
        renew_baseline(cycle);
    trace->baseline_is_fresh = false;
    trace->usual_ns = 0;
    trace->most_excess_ns = INT64_MIN;
    trace->slowest = trace->at_hand = WHO_NOBODY;
}

void tick_trace_leave(struct tct_cycle *cycle, uint64_t who, int64_t began_ns, int64_t *usual_ns)
{
    struct tick_trace *trace = &cycle->trace;
    const int64_t duration_ns = cycle->now_ns - began_ns;
    recording_add(&trace->recording, &(struct span){.start_ns = began_ns, .duration_ns = duration_ns, .number = who});
    trace->usual_ns += *usual_ns;
    if (duration_ns - *usual_ns > trace->most_excess_ns) {
        trace->most_excess_ns = duration_ns - *usual_ns;
        trace->slowest = who;
    }
    if (cycle->now_ns > cycle->tick.deadline_ns)
        trace->at_hand = trace->at_hand == WHO_NOBODY ? who : trace->at_hand;
    else if (!trace->was_late) /* or a task that has slowed down for good would soon look innocent */
        *usual_ns = *usual_ns ? *usual_ns + (duration_ns - *usual_ns) / 8 : duration_ns;
}

/* What the tick itself used. The reading is also the next tick's baseline. */
static struct hal_usage usage_of_tick(struct tct_cycle *cycle)
{
    struct tick_trace *trace = &cycle->trace;
    const struct hal_usage before = trace->baseline;
    struct hal_usage after = cycle->runtime->kernel->usage(cycle->runtime->kernel);
    const int64_t sleeps = cycle->waiter.sleeps;
    set_baseline(cycle, after);
    trace->baseline_is_fresh = true;
    after.cpu_ns -= max_i64(cycle->tick.release_ns - trace->woke_ns, 0) + sleeps * trace->sleep_cost_ns;
    after.waits -= sleeps;
    return (struct hal_usage){after.cpu_ns - before.cpu_ns, after.waits - before.waits,
                              after.preemptions - before.preemptions, after.minor_faults - before.minor_faults,
                              after.major_faults - before.major_faults};
}

static int64_t add_overlap(struct rivalry *rivalry, const struct span *tick, int64_t from_ns, int64_t until_ns)
{
    int64_t overlap_ns = min_i64(tick->start_ns + tick->duration_ns, until_ns) -
                         max_i64(tick->start_ns - tick->spin_us * TCT_US, from_ns);
    if (overlap_ns <= 0)
        return 0;
    rivalry->busy_ns += overlap_ns;
    rivalry->ticks++;
    return overlap_ns;
}

/* In an RCU section: the next cycle that can take this one's CPU from it. */
static const struct tct_cycle *next_rival(const struct tct_cycle *cycle, size_t *at)
{
    const int cpu = atomic_load_explicit(&cycle->record->cpu, memory_order_relaxed);
    for (const struct tct_cycle *other; cpu >= 0 && (other = slots_next(&cycle->run->cycles, at));)
        if (other != cycle && atomic_load_explicit(&other->record->cpu, memory_order_relaxed) == cpu &&
            cycle_priority(other) >= cycle_priority(cycle))
            return other;
    return NULL;
}

static int64_t in_task_since_ns(const struct tct_cycle *cycle)
{
    return counter_read(&cycle->record->running_who) == WHO_NOBODY
               ? TCT_FOREVER
               : (int64_t)counter_read(&cycle->record->running_since_ns);
}

static int64_t weigh_span(const struct tct_tick *tick, const struct span *span, struct evidence *evidence)
{
    return add_overlap(&evidence->before_start, span, tick->release_ns, tick->start_ns) +
           add_overlap(&evidence->while_running, span, tick->start_ns, tick->start_ns + evidence->exec_ns);
}

/* Adds what another cycle's flight recorder shows of the time since this tick's release, and gives the sum. An
 * unfinished task counts only without a real-time priority: with one, it must be blocked, or this thread would not be
 * running. */
static int64_t weigh_rival(const struct tct_cycle *cycle, const struct tct_cycle *rival, struct evidence *evidence,
                           int *spans_left)
{
    const struct recording *recording = &rival->trace.recording;
    struct span span = {.start_ns = min_i64(in_task_since_ns(rival), cycle->now_ns)};
    span.duration_ns = cycle->now_ns - span.start_ns;
    const bool is_ordinary = cycle_priority(rival) == 0 || atomic_load_explicit(&rival->demoted, memory_order_relaxed);
    int64_t busy_ns = is_ordinary ? weigh_span(&cycle->tick, &span, evidence) : 0;
    for (uint64_t index = counter_read(&recording->recorder->written);
         (*spans_left)-- > 0 && recorder_read(recording->recorder, recording->capacity, --index, &span) &&
         span.start_ns + span.duration_ns > cycle->tick.release_ns;)
        busy_ns += span.flags & SPAN_TICK ? weigh_span(&cycle->tick, &span, evidence) : 0;
    return busy_ns;
}

/* In an RCU section. Returns the cycle that had this one's CPU the longest, or NULL. A rival's time may contain that of
 * a more urgent one, and so counts half against it. */
static const struct tct_cycle *weigh_rivals(const struct tct_cycle *cycle, struct evidence *evidence)
{
    const struct tct_cycle *greatest = NULL;
    int64_t most_ns = 0;
    int spans_left = MOST_RIVAL_SPANS;
    size_t at = 0;
    for (const struct tct_cycle *rival; (rival = next_rival(cycle, &at));) {
        const int64_t busy_ns = weigh_rival(cycle, rival, evidence, &spans_left);
        const int lead = greatest ? cycle_priority(rival) - cycle_priority(greatest) : 0;
        if ((lead > 0 ? 2 * busy_ns : busy_ns) > (lead < 0 ? 2 * most_ns : most_ns)) {
            greatest = rival;
            most_ns = busy_ns;
        }
    }
    return greatest;
}

const struct tct_cycle *tick_trace_find_holder(const struct tct_cycle *cycle, int64_t since_ns)
{
    const struct tct_cycle *holder = NULL;
    size_t at = 0;
    for (const struct tct_cycle *rival; (rival = next_rival(cycle, &at));)
        if (cycle_priority(rival) > cycle_priority(holder ? holder : cycle) && in_task_since_ns(rival) <= since_ns)
            holder = rival;
    return holder;
}

static struct task *task_by_serial(struct tct_cycle *cycle, uint64_t serial)
{
    struct task *task = task_first(cycle);
    while (task && task->serial != serial)
        task = task_next(task);
    return task;
}

const char *tick_trace_task_name(struct tct_cycle *cycle, uint64_t who)
{
    const struct task *task = task_by_serial(cycle, who);
    return task ? task_name(task) : record_part_name(who);
}

const char *tick_trace_cycle_name(const struct tct_cycle *cycle, uint64_t serial)
{
    size_t at = 0;
    for (const struct tct_cycle *other; serial && (other = slots_next(&cycle->run->cycles, &at));)
        if (other->record->head.serial == serial)
            return other->config.name;
    return NULL;
}

static struct miss explain(struct tct_cycle *cycle, struct hal_usage usage)
{
    const struct tick_trace *trace = &cycle->trace;
    const struct tct_tick *tick = &cycle->tick;
    struct evidence evidence = {
        .deadline_ns = cycle->config.deadline_ns,
        .latency_ns = tick->start_ns - tick->release_ns,
        .behind_ns = max_i64(trace->ended_ns - tick->release_ns, 0),
        .exec_ns = cycle->now_ns - tick->start_ns,
        .usual_ns = trace->usual_ns,
        .usage = usage,
    };
    const struct tct_cycle *rival = weigh_rivals(cycle, &evidence);
    const struct verdict verdict = cause_of_miss(&evidence);
    struct miss miss = trace->previous_miss;
    if (verdict.culprit != CULPRIT_PREVIOUS || miss.time_ns + miss.late_ns != trace->ended_ns)
        miss = (struct miss){
            .cause = verdict.cause,
            .who = verdict.culprit == CULPRIT_SLOWEST ? trace->slowest : trace->at_hand,
            .rival = verdict.by_own_cycle && rival ? rival->record->head.serial : 0,
        };
    miss.slot = tick->slot;
    miss.time_ns = tick->deadline_ns;
    miss.late_ns = cycle->now_ns - tick->deadline_ns;
    return miss;
}

struct miss tick_trace_explain_wait(struct tct_cycle *cycle)
{
    rcu_enter();
    const struct miss miss = explain(cycle, (struct hal_usage){0});
    rcu_leave();
    return miss;
}

static enum tct_miss_cause report_miss(struct tct_cycle *cycle)
{
    struct cycle_record *record = cycle->record;
    rcu_enter();
    const struct miss miss = cycle->trace.previous_miss = explain(cycle, usage_of_tick(cycle));
    struct task *culprit = task_by_serial(cycle, miss.who);
    if (culprit)
        counter_add(&culprit->record->misses, 1);
    event_raise(&cycle->misses,
                &(struct occurrence){TCT_EXPIRED, (int)miss.cause, miss.slot, miss.late_ns,
                                     tick_trace_task_name(cycle, miss.who), tick_trace_cycle_name(cycle, miss.rival)});
    rcu_leave();
    words_store(record->recent_misses[counter_read(&record->deadline_misses) % RECORD_MISS_SLOTS], &miss,
                WORDS_IN(miss));
    counter_add(&record->miss_causes[miss.cause], 1);
    counter_add(&record->deadline_misses, 1);
    return (enum tct_miss_cause)miss.cause;
}

void tick_trace_end_tick(struct tct_cycle *cycle, bool counts)
{
    struct tick_trace *trace = &cycle->trace;
    const struct tct_tick *tick = &cycle->tick;
    const int64_t late_ns = counts ? cycle->now_ns - tick->deadline_ns : 0;
    const struct span span = {
        .start_ns = tick->start_ns,
        .duration_ns = cycle->now_ns - tick->start_ns,
        .number = tick->slot,
        .latency_ns = (uint32_t)min_i64(tick->start_ns - tick->release_ns, UINT32_MAX),
        .spin_us = (uint16_t)min_i64((tick->start_ns - trace->woke_ns) / TCT_US, UINT16_MAX),
        .flags = SPAN_TICK | (tick->faulted ? SPAN_FAULTED : 0) | (tick->stopping ? SPAN_STOPPING : 0) |
                 (late_ns > 0 ? SPAN_MISSED : 0),
        .detail = (uint8_t)(late_ns > 0 ? report_miss(cycle) : 0),
    };
    recording_add(&trace->recording, &span);
    if (late_ns > trace->worst_late_ns) {
        trace->worst_late_ns = late_ns;
        recording_keep(&trace->recording, KEEP_WORST_MISS);
    }
    if (tick->faulted && !trace->was_faulted && counts)
        recording_keep(&trace->recording, KEEP_FAULT);
    recording_copy_some(&trace->recording);
    trace->was_faulted = tick->faulted;
    trace->was_late = late_ns > 0;
    trace->ended_ns = cycle->now_ns;
}

void tick_trace_describe_cause(const struct occurrence *occurrence, const char *cause, char *text, size_t size)
{
    text_format(text, size, "%s", cause);
    if (*occurrence->executor)
        text_append(text, size, " by cycle \"%s\"", occurrence->executor);
    if (*occurrence->task)
        text_append(text, size, " in %s", occurrence->task);
}

void tick_trace_describe_miss(const struct event_source *source, char *text, size_t size)
{
    const struct occurrence *first = &source->first;
    tick_trace_describe_cause(first, tct_miss_cause_name((enum tct_miss_cause)first->code), text, size);
    text_append(text, size, ": slot %" PRIu64 " ended %s after its deadline", first->slot,
                tct_duration_format(first->amount_ns).text);
}
