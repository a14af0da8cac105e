/* Following another clock: ticks released by a descriptor, or a grid that is trimmed to keep in phase. */
#ifndef TACTUS_FOLLOW_H
#define TACTUS_FOLLOW_H

#include <tactus/status.h>

TCT_BEGIN_DECLS

enum {
    TCT_TRIGGER_STAND_IN = -2 /* in place of a descriptor: the cycle ticks by the timer, and reports say so */
};

/* Gives a cycle with `trigger: fd` its descriptor, which stays the program's: one of the cycle's tasks reads it,
 * with `when: always`. One that cannot signal is refused. One descriptor can replace another while running. blocking */
TCT_API enum tct_status tct_trigger_bind(struct tct_runtime *runtime, const char *cycle, int fd,
                                         struct tct_error *error);

enum tct_sync_state {
    TCT_SYNC_OFF,       /* the cycle has no `sync` */
    TCT_SYNC_SEARCHING, /* no lock yet in this run */
    TCT_SYNC_LOCKED,
    TCT_SYNC_HOLDOVER, /* reports are missing or out of lock, for less than `holdover` so far */
    TCT_SYNC_LOST,     /* for longer, which was a fault; it is searching again */
};

/* From inside a tick of a cycle with `sync`: this tick's release came `phase_error_ns` after the point on the other
 * clock that it should keep to, or before it if negative. Whole periods do not count, so the other clock's own reading
 * will do, also if it wraps. `state` may be NULL. Anywhere else it returns TCT_INVALID. rt-safe */
TCT_API enum tct_status tct_sync_report(struct tct_runtime *runtime, int64_t phase_error_ns,
                                        enum tct_sync_state *state);

TCT_END_DECLS

#endif
