/* Skipped slots. */
#include "cycle/skips.h"

#include "base/rcu.h"
#include "base/text.h"

#include <inttypes.h>

void skips_restart(struct tct_cycle *cycle)
{
    cycle->accounted = cycle->next.slot;
    cycle->accounted_ns = 0;
    cycle->accounted_grid = cycle->next.grid;
}

static void record_span(struct tct_cycle *cycle, const struct skip *skip, int64_t until_ns)
{
    struct tick_trace *trace = &cycle->trace;
    recording_add(&trace->recording, &(struct span){.start_ns = skip->time_ns,
                                                    .duration_ns = until_ns - skip->time_ns,
                                                    .number = skip->count,
                                                    .flags = SPAN_SKIPPED,
                                                    .detail = (uint8_t)skip->cause});
    if (skip->count > trace->longest_skip && skip->cause < TCT_MISS_CAUSE_COUNT) {
        trace->longest_skip = skip->count;
        recording_keep(&trace->recording, KEEP_LONGEST_SKIP);
    }
}

/* Returns how many slots that was. */
static uint64_t skip_to(struct tct_cycle *cycle, uint64_t slot, const struct miss *blame)
{
    if (slot <= cycle->accounted)
        return 0;
    const struct grid *grid = &cycle->accounted_grid;
    const struct release last = grid_release(grid, slot - 1);
    const struct skip skip = {
        cycle->accounted, slot - cycle->accounted, grid_release(grid, cycle->accounted).at_ns, blame->cause, blame->who,
        blame->rival};
    cycle->accounted = slot;
    cycle->accounted_ns = last.at_ns + 1;

    struct cycle_record *record = cycle->record;
    words_store(record->recent_skips[counter_read(&record->skips) % RECORD_MISS_SLOTS], &skip, WORDS_IN(skip));
    counter_add(&record->skips, 1);
    counter_add(&record->skip_causes[skip.cause], skip.count);
    record_span(cycle, &skip, min_i64(last.following_ns, max_i64(cycle->now_ns, last.at_ns)));
    rcu_enter();
    event_raise(&cycle->skips,
                &(struct occurrence){TCT_EXPIRED, (int)skip.cause, skip.slot, (int64_t)skip.count,
                                     tick_trace_task_name(cycle, skip.who), tick_trace_cycle_name(cycle, skip.rival)});
    rcu_leave();
    return skip.count;
}

void skips_count(struct tct_cycle *cycle, const struct miss *blame)
{
    if (cycle->is_triggered || cycle_is_lingering(cycle))
        return;
    uint64_t slot = cycle->next.slot;
    const int64_t end_ns = run_end_ns(cycle->run);
    if (cycle->next.at_ns >= end_ns)
        slot = (uint64_t)min_i64((int64_t)slot, (int64_t)grid_first_from(&cycle->accounted_grid, end_ns));
    const uint64_t first = cycle->accounted;
    const uint64_t count = skip_to(cycle, slot, blame);
    if (count > 0 && blame->cause != TCT_SKIP_DETACHED)
        watch_note_misses(cycle, first, count, "skipped slots count as misses");
}

void skips_count_rest(struct tct_cycle *cycle, int64_t until_ns)
{
    if (cycle->is_triggered)
        return;
    const uint64_t slot = grid_first_from(&cycle->accounted_grid, until_ns);
    struct miss blame = {.cause = TCT_MISS_LATE_WAKE};
    if (cycle->tick_was_cut)
        blame = (struct miss){.cause = TCT_MISS_UNKNOWN, .who = cycle->trace.slowest};
    else if (slot == cycle->accounted + 1) /* the stop came between that slot's release and its tick */
        blame.cause = TCT_SKIP_STOP;
    else if (cycle->config.thread == TCT_THREAD_CALLER)
        blame.cause = TCT_SKIP_DETACHED;
    skip_to(cycle, slot, &blame);
}

void skips_describe(const struct event_source *source, char *text, size_t size)
{
    const struct occurrence *first = &source->first;
    tick_trace_describe_cause(first, tct_skip_cause_name(first->code), text, size);
    if (first->amount_ns == 1)
        text_append(text, size, ": slot %" PRIu64 " was skipped", first->slot);
    else
        text_append(text, size, ": %" PRId64 " slots were skipped from slot %" PRIu64 " on", first->amount_ns,
                    first->slot);
}
