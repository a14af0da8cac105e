/* Stepping a runtime on virtual time. */
#ifndef CYCLE_MANAGER_SIM_H
#define CYCLE_MANAGER_SIM_H

#include "cycle/manager/manager.h"

/* Runs the ticks released before `until_ns`, and moves the clock there unless the run ends first. */
enum tct_status sim_run_until(struct manager *manager, int64_t until_ns, struct tct_error *error);

/* For an attached thread: runs the other cycles up to this one's next tick, and begins it. False once it has none. */
bool sim_begin_tick_of(struct manager *manager, struct tct_cycle *cycle);
void sim_end_tick(struct manager *manager, struct tct_cycle *cycle);

#endif
