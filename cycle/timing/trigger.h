/* Releasing ticks from a descriptor or from channels, which the cycle's own tasks read.
 *
 * Something that arrives releases a tick, as of its arrival. A loop that is kept from running cannot see that moment,
 * so a thread above all loops watches the same descriptor and stamps it: see arrivals.h. A channel's writer stamps
 * its own writes.
 *
 * What is still readable after a tick releases another a little later. That works a backlog off, but neither spins on a
 * descriptor that nobody reads nor takes it for a sign of life. After `timeout` without an arrival the trigger is
 * silent, and releases a tick each period until the next. */
#ifndef CYCLE_TIMING_TRIGGER_H
#define CYCLE_TIMING_TRIGGER_H

#include "data/channels/inputs.h"
#include "hal/kernel.h"

#include <tactus/units.h>

struct trigger_setup {
    struct kernel *kernel;
    int64_t period_ns, gather_ns;
    int64_t timeout_ns, first_timeout_ns; /* or TCT_FOREVER */
    const _Atomic int64_t *stamper_due_ns;
    int64_t
        look_ns; /* the loop and the stamping thread each wake this often; if both oversleep, the process stood still */
};

struct trigger {
    struct trigger_setup setup;
    _Atomic int fd;       /* the program's, or -1, or TCT_TRIGGER_STAND_IN */
    _Atomic short events; /* by which it signals */
    int edges;            /* an edge detector, which sees arrivals on a descriptor that is readable already */
    int wake_fd;
    atomic_bool silent;
    atomic_bool has_inherited; /* input of unknown age, with a descriptor that has just been bound */

    /* Between the loop and the stamping thread. */
    _Atomic int64_t stamp;   /* an arrival's time, or while negative the state of the loop's wait: see trigger.c */
    _Atomic int64_t edge_ns; /* the latest arrival that the loop was not waiting for */

    /* The loop's. */
    int64_t heard_ns;      /* the latest arrival, or the start */
    int64_t arrival_ns;    /* of what no tick has been released for yet, or TCT_FOREVER */
    int64_t unread_ns;     /* since when the descriptor has not been found empty, or TCT_FOREVER */
    int64_t safe_since_ns; /* since when the runtime is known to be faulted or stopping, or TCT_FOREVER */
    int64_t released_ns, started_ns, ended_ns; /* of the latest tick */
    bool is_faulted;
    bool has_heard;               /* something has arrived in this run */
    bool is_fresh;                /* the loop has yet to look at the descriptor in this run */
    int overlaps;                 /* ticks in a row that ended within a period, and during which more arrived */
    uint32_t drops, latest_drops; /* of a socket that was full: when it was last found empty, and since */
    bool has_looked;              /* since the latest tick */
    short leftover;               /* what poll said of the descriptor with nothing new on it */
    int unblocked_fd;             /* made non-blocking for this tick, or -1 */

    /* The loop's, for channels. */
    int64_t quiet_ns; /* when it last knew of no write that it had yet to tick for */
    int64_t paced_ns; /* when the next tick would be due if all so far had come at twice the rate */
    struct inputs inputs;
};

/* Why a tick was released. */
struct trigger_release {
    bool by_timer;
    bool is_backlog;     /* its input has been waiting for too long */
    const char *silence; /* NULL, or once the timeout has passed what more is known ("" if nothing) */
};

void trigger_init(struct trigger *trigger, struct trigger_setup setup);
void trigger_destroy(struct trigger *trigger);

/* Returns 0, or an errno with nothing changed. The loop may be waiting on an earlier descriptor meanwhile. */
int trigger_bind(struct trigger *trigger, int fd);

static inline bool trigger_has_fd(const struct trigger *trigger)
{
    return atomic_load_explicit(&trigger->fd, memory_order_relaxed) >= 0;
}

/* Before adding to `inputs`. Returns 0 or an errno. */
int trigger_prepare_for_inputs(struct trigger *trigger);

/* Unless a stand-in has taken their place. */
static inline bool trigger_has_inputs(const struct trigger *trigger)
{
    return trigger->inputs.count > 0 && atomic_load_explicit(&trigger->fd, memory_order_relaxed) == -1;
}

static inline bool trigger_has_source(const struct trigger *trigger)
{
    return trigger_has_fd(trigger) || trigger_has_inputs(trigger);
}

/* Ends the loop's trigger_look early. From any thread. */
void trigger_interrupt(struct trigger *trigger);

/* For the stamping thread, when something has come to the descriptor. */
void trigger_stamp(struct trigger *trigger);

/* From any thread: the release of a tick that the loop has not woken for yet, or TCT_FOREVER. With channels it is the
 * time by which the loop is to look at them again, since nobody else does. */
int64_t trigger_stamped_ns(const struct trigger *trigger);

/* The rest is the loop's. Nothing is released before `from_ns`, and silence counts from then. */
void trigger_restart(struct trigger *trigger, int64_t from_ns);

/* Waits for something to arrive, at most until `until_ns`. It may return sooner, so the caller plans again. */
void trigger_look(struct trigger *trigger, int64_t now_ns, int64_t until_ns);

/* Something has arrived, so silence counts from then. */
void trigger_hear(struct trigger *trigger, int64_t time_ns);

/* Whether trigger_due_ns can still change. */
static inline bool trigger_is_undecided(const struct trigger *trigger)
{
    return trigger->arrival_ns == TCT_FOREVER;
}

/* When the next tick is released, unless something arrives first. */
int64_t trigger_due_ns(const struct trigger *trigger);

/* Around each tick. In one that the timer released, reading the descriptor does not block. */
struct trigger_release trigger_begin_tick(struct trigger *trigger, int64_t release_ns, int64_t now_ns);
void trigger_end_tick(struct trigger *trigger, int64_t now_ns);

/* The loop is leaving its ticks. */
void trigger_rest(struct trigger *trigger);

/* Within a tick: whether the descriptor has been read empty by now, and what was read last was the newest input. */
bool trigger_check_empty(struct trigger *trigger);

/* The timeout that applies at present. */
int64_t trigger_timeout_ns(const struct trigger *trigger);

/* A look interval with which a freeze of the process cannot hide much of this watchdog. */
int64_t trigger_look_ns(int64_t watchdog_ns);

#endif
