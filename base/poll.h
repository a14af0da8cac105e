/* Polling for a thread of the process that no simulated kernel schedules, such as a producer. */
#ifndef BASE_POLL_H
#define BASE_POLL_H

#include "hal/clock.h"

#include <tactus/units.h>

/* Sleeps a little, or returns false if it is `until_ns` on the real clock already. */
static inline bool poll_pause(int64_t until_ns)
{
    if (hal_now() >= until_ns)
        return false;
    hal_sleep(50 * TCT_US);
    return true;
}

#endif
