/* Releasing ticks from a descriptor that the cycle's own tasks read.
 *
 * Something that arrives on an empty descriptor releases a tick at once. What is still readable after a tick releases
 * another half a period after it: that works a backlog off, but neither spins on a descriptor that nobody reads nor
 * takes it for a sign of life. After `timeout` without an arrival the trigger is silent, and releases a tick each
 * period until the next. */
#ifndef CYCLE_TIMING_TRIGGER_H
#define CYCLE_TIMING_TRIGGER_H

#include <stdatomic.h>
#include <tactus/base.h>

struct trigger {
    int64_t period_ns, timeout_ns;
    _Atomic int fd; /* the program's, or -1, or TCT_TRIGGER_STAND_IN */
    int edges, bell;
    atomic_bool silent;

    /* The loop's. */
    int64_t heard_ns;    /* the latest arrival */
    int64_t released_ns; /* the latest release */
    int64_t emptied_ns;  /* when it was last found without a backlog */
    bool has_looked;     /* since that release */
    bool has_news;       /* something came to an empty descriptor */
    bool has_grown;      /* or to one with something left over */
    short leftover;      /* what poll said of the descriptor with nothing new on it */
};

void trigger_init(struct trigger *trigger, int64_t period_ns, int64_t timeout_ns);
void trigger_destroy(struct trigger *trigger);

/* Gives 0, or an errno with nothing changed. The loop may be waiting on an earlier descriptor meanwhile. */
int trigger_bind(struct trigger *trigger, int fd);

static inline bool trigger_has_fd(const struct trigger *trigger)
{
    return atomic_load_explicit(&trigger->fd, memory_order_relaxed) >= 0;
}

/* Ends the loop's trigger_look early. From any thread. */
void trigger_interrupt(struct trigger *trigger);

/* The rest is the loop's. Nothing is released before `from_ns`, and silence counts from then. */
void trigger_restart(struct trigger *trigger, int64_t from_ns);

/* Waits at most this long for something to arrive. trigger_stamp then says when the wait ended. */
void trigger_look(struct trigger *trigger, int64_t timeout_ns);
void trigger_stamp(struct trigger *trigger, int64_t now_ns);

/* When the next tick is due, unless something arrives first. */
int64_t trigger_due_ns(const struct trigger *trigger);

/* Notes a release. Gives NULL, or for a tick that only silence released, what more is known of that ("" if nothing). */
const char *trigger_release(struct trigger *trigger, int64_t release_ns);

#endif
