/* Waiting for a loop or a producer by looking again and again, so that they never have to make a call to say so. */
#ifndef RUNTIME_CORE_POLL_H
#define RUNTIME_CORE_POLL_H

#include "hal/clock.h"

#include <tactus/units.h>

/* Sleeps a little, or gives false if it is `until_ns` on the real clock already. */
static inline bool poll_pause(int64_t until_ns)
{
    if (hal_now() >= until_ns)
        return false;
    hal_sleep(50 * TCT_US);
    return true;
}

#endif
