/* A cycle's keys, defaults and rules. Priority and CPU depend on the other cycles too: see placement.h. */
#ifndef CYCLE_CONFIG_H
#define CYCLE_CONFIG_H

#include "cycle/timing/grid.h"
#include "executor/kind.h"

extern const struct kind cycle_kind;
extern const struct section task_section;

struct period period_of(const struct tct_cycle_config *cycle);

/* How long after its release a tick that has not ended counts as a stall. It is also the default watchdog. */
int64_t stall_limit_ns(int64_t period_ns);

/* A watchdog or timeout in effect, as a limit to compare with. */
static inline int64_t limit_or_forever(int64_t setting_ns)
{
    return setting_ns == TCT_OFF ? INT64_MAX : setting_ns;
}

bool has_sync(const struct tct_cycle_config *cycle);

/* Whether every release is a whole number of periods from epoch + offset, whatever happens. */
bool keeps_to_the_epoch(const struct tct_cycle_config *cycle);

/* Refuses valid tasks that run only in a wind-down, if there is none. */
enum tct_status validate_stopping(const struct tct_task_config *tasks, size_t count, int64_t wind_down_ns,
                                  struct complaint *complaint);

/* For valid settings. The first leaves the tasks as they are. */
struct tct_cycle_config cycle_with_defaults(const struct tct_cycle_config *cycle);
struct tct_task_config task_with_defaults(const struct tct_task_config *task);

/* Makes room for a command's arguments in a copy of the cycle's config, unless the cycle gives too little. */
enum tct_status cycle_fit_command(const struct tct_cycle_config *written, struct tct_cycle_config *effective,
                                  const char *command, size_t bytes, struct complaint *complaint);

#endif
