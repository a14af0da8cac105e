/* A cycle's or a task's counters, by name. */
#include "base/journal.h"
#include "base/rcu.h"
#include "cycle/cycle.h"

enum tct_status tct_cycle_stats_read(struct tct_runtime *runtime, const char *cycle, struct tct_cycle_stats *stats)
{
    if (!runtime || !cycle || !stats)
        return TCT_INVALID;
    rcu_enter();
    struct tct_cycle *found = cycle_find(runtime, cycle);
    if (found) {
        inbox_publish(&found->inbox);
        *stats = record_cycle_stats(found->record);
    }
    rcu_leave();
    return journal_status(CALL_STATS, found ? TCT_OK : TCT_NOT_FOUND, stats, sizeof *stats);
}

enum tct_status tct_task_stats_read(struct tct_runtime *runtime, const char *cycle_dot_task,
                                    struct tct_task_stats *stats)
{
    if (!runtime || !cycle_dot_task || !stats)
        return TCT_INVALID;
    rcu_enter();
    const struct task *found = cycle_find_dotted(runtime, cycle_dot_task);
    if (found)
        *stats = record_task_stats(found->record);
    rcu_leave();
    return journal_status(CALL_STATS, found ? TCT_OK : TCT_NOT_FOUND, stats, sizeof *stats);
}
