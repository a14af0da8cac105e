/* Releasing ticks from a descriptor or from channels.
 *
 * While the loop waits on an empty descriptor, `stamp` holds -1 minus the time at which that wait is to end. The
 * stamping thread replaces that with the time of an arrival by compare-and-swap, after it has seen the descriptor
 * readable. The loop has then not ticked in between, so a stamp is never left over from input that has been read. */
#include "cycle/timing/trigger.h"

#include "base/util.h"
#include "cycle/timing/writes.h"
#include "hal/descriptor.h"

#include <errno.h>
#include <fcntl.h>

enum {
    STALE_PERIODS = 10, /* after which unread input is a backlog, if the timeout is no shorter */
    OVERLAPS = 3,       /* after which a descriptor that is never seen empty is taken to be read empty in each tick */
    QUIET_PERIODS = 2,  /* after which the timer keeps fault and stopping tasks going */
};

static const short CLOSED = POLLHUP | POLLRDHUP | POLLNVAL;
static const int64_t NOT_WAITING = INT64_MIN;
static const int64_t LONG_AGO_NS = INT64_MIN / 2;

int64_t trigger_look_ns(int64_t watchdog_ns)
{
    return max_i64(TCT_MS, min_i64(watchdog_ns / 2, 10 * TCT_MS));
}

void trigger_init(struct trigger *trigger, struct trigger_setup setup)
{
    *trigger = (struct trigger){setup, .fd = -1, .edges = -1, .wake_fd = -1, .stamp = NOT_WAITING, .unblocked_fd = -1};
}

void trigger_destroy(struct trigger *trigger)
{
    inputs_close(&trigger->inputs);
    hal_close(&trigger->edges);
    hal_close(&trigger->wake_fd);
}

int trigger_prepare_for_inputs(struct trigger *trigger)
{
    return hal_eventfd_open(&trigger->wake_fd);
}

static int prepare_to_watch(struct trigger *trigger, int fd)
{
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return EBADF;
    if (hal_is_edges(fd))
        return ENOTSUP;
    if (hal_signal_events(fd) == 0)
        return EPERM;
    int failure = trigger->wake_fd < 0 ? hal_eventfd_open(&trigger->wake_fd) : 0;
    if (!failure && trigger->edges < 0)
        failure = hal_edges_open(&trigger->edges);
    return failure ? failure : hal_edges_watch(trigger->edges, fd);
}

int trigger_bind(struct trigger *trigger, int fd)
{
    const int failure = fd >= 0 ? prepare_to_watch(trigger, fd) : 0;
    if (failure)
        return failure;
    if (fd >= 0) {
        struct pollfd now = {fd, hal_signal_events(fd), 0};
        atomic_store(&trigger->events, now.events);
        atomic_store(&trigger->has_inherited, hal_poll(&now, 1, 0) && (now.revents & now.events));
    }
    int earlier = atomic_exchange(&trigger->fd, fd);
    if (earlier >= 0 && earlier != fd)
        hal_edges_unwatch(trigger->edges, earlier);
    trigger_interrupt(trigger);
    return 0;
}

void trigger_interrupt(struct trigger *trigger)
{
    if (atomic_load(&trigger->fd) >= 0 || trigger->inputs.count > 0)
        hal_eventfd_signal(trigger->wake_fd);
}

static struct pollfd watched(const struct trigger *trigger)
{
    return (struct pollfd){atomic_load(&trigger->fd), (short)(atomic_load(&trigger->events) | POLLRDHUP), 0};
}

static bool has_input(const struct trigger *trigger, short revents)
{
    return revents & atomic_load_explicit(&trigger->events, memory_order_relaxed);
}

static short poll_now(const struct trigger *trigger)
{
    struct pollfd fd = watched(trigger);
    hal_poll(&fd, 1, 0);
    return fd.revents;
}

/* If neither thread woke when it meant to, the input may have come at any time since, and is taken to be that old. */
static int64_t arrival_by(const struct trigger *trigger, int64_t waiting, int64_t now_ns)
{
    return min_i64(now_ns, max_i64(-1 - waiting, atomic_load(trigger->setup.stamper_due_ns)));
}

void trigger_stamp(struct trigger *trigger)
{
    int64_t waiting = atomic_load(&trigger->stamp);
    const int64_t now_ns = kernel_now(trigger->setup.kernel);
    if (waiting == NOT_WAITING || waiting >= 0)
        atomic_store(&trigger->edge_ns, now_ns);
    else if (has_input(trigger, poll_now(trigger)))
        atomic_compare_exchange_strong(&trigger->stamp, &waiting, arrival_by(trigger, waiting, now_ns));
}

int64_t trigger_stamped_ns(const struct trigger *trigger)
{
    const int64_t stamp = atomic_load(&trigger->stamp);
    return stamp >= 0 ? stamp + trigger->setup.gather_ns : TCT_FOREVER;
}

void trigger_restart(struct trigger *trigger, int64_t from_ns)
{
    trigger->heard_ns = trigger->ended_ns = trigger->quiet_ns = trigger->paced_ns = from_ns;
    trigger->released_ns = from_ns - 1;
    trigger->started_ns = from_ns - trigger->setup.period_ns;
    trigger->arrival_ns = trigger->unread_ns = trigger->safe_since_ns = TCT_FOREVER;
    trigger->has_heard = trigger->has_looked = false;
    trigger->is_fresh = true;
    trigger->overlaps = 0;
    atomic_store(&trigger->has_inherited, false);
    trigger->leftover = 0;
    atomic_store(&trigger->stamp, NOT_WAITING);
    atomic_store_explicit(&trigger->silent, false, memory_order_relaxed);
}

void trigger_hear(struct trigger *trigger, int64_t time_ns)
{
    trigger->heard_ns = max_i64(trigger->heard_ns, time_ns);
    trigger->has_heard = true;
    atomic_store_explicit(&trigger->silent, false, memory_order_relaxed);
}

static void note_arrival(struct trigger *trigger, int64_t arrival_ns, int64_t now_ns)
{
    trigger->arrival_ns = arrival_ns;
    trigger->unread_ns = min_i64(trigger->unread_ns, arrival_ns);
    trigger_hear(trigger, now_ns);
}

static bool is_backlog(const struct trigger *trigger, int64_t now_ns)
{
    const int64_t stale_ns = min_i64(trigger->setup.timeout_ns, STALE_PERIODS * trigger->setup.period_ns);
    return trigger->unread_ns != TCT_FOREVER && now_ns - trigger->unread_ns > stale_ns;
}

/* Half a period after the latest tick began. While tasks are waiting for a backlog to be worked off, as much less as
 * leaves the CPU idle for half of the time, down to a 16th. */
static int64_t leftover_due_ns(const struct trigger *trigger)
{
    const int64_t period_ns = trigger->setup.period_ns;
    const bool hurries =
        is_backlog(trigger, trigger->ended_ns) && !trigger->is_faulted && !(trigger->leftover & CLOSED);
    const int64_t hurried_ns = max_i64(2 * (trigger->ended_ns - trigger->started_ns), period_ns / 16);
    return trigger->started_ns + min_i64(period_ns / 2, hurries ? hurried_ns : period_ns);
}

static void note_empty(struct trigger *trigger)
{
    trigger->unread_ns = TCT_FOREVER;
    trigger->drops = trigger->latest_drops;
}

/* It is paced as leftover input is, so that a device which answers within the tick cannot make the loop spin. */
static void note_arrival_in_tick(struct trigger *trigger, int64_t edge_ns)
{
    const bool kept_pace = trigger->ended_ns - trigger->released_ns <= trigger->setup.period_ns;
    trigger->overlaps = kept_pace ? (int)min_i64(trigger->overlaps + 1, OVERLAPS) : 0;
    if (trigger->overlaps == OVERLAPS)
        note_empty(trigger);
    note_arrival(trigger, edge_ns, edge_ns);
    trigger->arrival_ns = max_i64(edge_ns, leftover_due_ns(trigger) - trigger->setup.gather_ns);
}

/* The first look after a tick, or of a run. Nobody knows how old the input is that a run finds waiting. */
static void look_for_leftover(struct trigger *trigger, int64_t now_ns, int64_t until_ns)
{
    atomic_store(&trigger->stamp, -1 - until_ns);
    if (trigger->is_fresh)
        hal_edges_take(trigger->edges);
    trigger->leftover = poll_now(trigger);
    trigger->has_looked = true;
    if (trigger->leftover)
        atomic_store(&trigger->stamp, NOT_WAITING);

    const int64_t edge_ns = atomic_load(&trigger->edge_ns);
    const bool is_readable = has_input(trigger, trigger->leftover);
    if (is_readable && !trigger->is_fresh && edge_ns > trigger->started_ns) {
        note_arrival_in_tick(trigger, min_i64(edge_ns, now_ns));
        return;
    }
    if (is_readable)
        trigger->unread_ns = trigger->is_fresh ? LONG_AGO_NS : min_i64(trigger->unread_ns, now_ns);
    else
        note_empty(trigger);
    trigger->overlaps = 0;
    trigger->is_fresh = false;
}

/* Returns whether the eventfd has been signalled. */
static bool poll_with_wake_fd(struct trigger *trigger, struct pollfd *fd, int64_t timeout_ns)
{
    struct pollfd fds[] = {*fd, {trigger->wake_fd, POLLIN, 0}};
    trigger->setup.kernel->poll(trigger->setup.kernel, fds, 2, timeout_ns);
    *fd = fds[0];
    return fds[1].revents;
}

/* An empty descriptor is waited on directly, so that no call lies between the wake and the tick. */
static bool wait_on_empty(struct trigger *trigger, int64_t now_ns, int64_t until_ns)
{
    int64_t stamp = atomic_load(&trigger->stamp);
    const bool was_stamped = stamp >= 0 || !atomic_compare_exchange_strong(&trigger->stamp, &stamp, -1 - until_ns);
    struct pollfd fd = watched(trigger);
    const bool was_woken = poll_with_wake_fd(trigger, &fd, was_stamped ? 0 : until_ns - now_ns);
    if (!fd.revents && !was_stamped)
        return was_woken;

    now_ns = kernel_now(trigger->setup.kernel);
    const int64_t latest_ns = arrival_by(trigger, -1 - until_ns, now_ns);
    stamp = atomic_exchange(&trigger->stamp, NOT_WAITING);
    if (has_input(trigger, fd.revents))
        note_arrival(trigger, stamp >= 0 ? min_i64(stamp, latest_ns) : latest_ns, now_ns);
    else
        trigger->leftover = fd.revents;
    return was_woken;
}

/* One that polls ready already needs the edge detector. */
static bool wait_on_leftover(struct trigger *trigger, int64_t now_ns, int64_t until_ns)
{
    struct pollfd edges = {trigger->edges, POLLIN, 0};
    const bool was_woken = poll_with_wake_fd(trigger, &edges, until_ns - now_ns);
    if (!edges.revents || !hal_edges_take(trigger->edges))
        return was_woken;
    now_ns = kernel_now(trigger->setup.kernel);
    if (has_input(trigger, trigger->leftover))
        trigger_hear(trigger, now_ns);
    else if (has_input(trigger, poll_now(trigger)))
        note_arrival(trigger, now_ns, now_ns);
    return was_woken;
}

void trigger_look(struct trigger *trigger, int64_t now_ns, int64_t until_ns)
{
    until_ns = max_i64(min_i64(until_ns, now_ns + trigger->setup.look_ns), now_ns);
    if (trigger_has_inputs(trigger)) {
        trigger_look_at_inputs(trigger, now_ns, until_ns);
        return;
    }
    if (!trigger->has_looked) {
        look_for_leftover(trigger, now_ns, until_ns);
        if (!trigger_is_undecided(trigger))
            return;
        until_ns = max_i64(min_i64(until_ns, trigger_due_ns(trigger)), now_ns);
    }
    if ((trigger->leftover ? wait_on_leftover : wait_on_empty)(trigger, now_ns, until_ns)) {
        hal_eventfd_clear(trigger->wake_fd);
        trigger->has_looked = trigger->has_looked && !trigger->leftover; /* it may be another descriptor by now */
    }
}

/* A descriptor whose other end has gone is not one with sporadic input. */
int64_t trigger_timeout_ns(const struct trigger *trigger)
{
    const struct trigger_setup *setup = &trigger->setup;
    if (!trigger->has_heard)
        return setup->first_timeout_ns;
    const bool is_gone = setup->timeout_ns == TCT_FOREVER && (trigger->leftover & CLOSED);
    return is_gone ? STALE_PERIODS * setup->period_ns : setup->timeout_ns;
}

int64_t trigger_due_ns(const struct trigger *trigger)
{
    const int64_t period_ns = trigger->setup.period_ns;
    if (!trigger_is_undecided(trigger))
        return max_i64(trigger->arrival_ns + trigger->setup.gather_ns, trigger->released_ns + 1);

    /* Silence is paced from when each tick began, so that a long one is not followed by a burst. */
    const int64_t paced_ns = trigger->started_ns + period_ns;
    if (atomic_load_explicit(&trigger->silent, memory_order_relaxed))
        return max_i64(paced_ns, trigger->ended_ns);
    const int64_t quiet_ns = max_i64(trigger->heard_ns + QUIET_PERIODS * period_ns, paced_ns);
    int64_t due_ns =
        min_i64(time_after(trigger->heard_ns, trigger_timeout_ns(trigger)), max_i64(quiet_ns, trigger->safe_since_ns));
    if (has_input(trigger, trigger->leftover))
        due_ns = min_i64(due_ns, leftover_due_ns(trigger));
    return max_i64(max_i64(due_ns, trigger->ended_ns), trigger->released_ns + 1);
}

static const char *explain_silence(const struct trigger *trigger)
{
    if (trigger->leftover & CLOSED)
        return "the descriptor has been closed";
    if (has_input(trigger, trigger->leftover))
        return "the descriptor is still readable, so a backlog is left or no task is reading it";
    return trigger->has_heard ? "" : "nothing has come since the start; raise first_timeout, or turn it off, to wait";
}

struct trigger_release trigger_begin_tick(struct trigger *trigger, int64_t release_ns, int64_t now_ns)
{
    const bool has_news = !trigger_is_undecided(trigger);
    const bool is_readable = has_news || has_input(trigger, trigger->leftover);
    if (is_readable && atomic_load_explicit(&trigger->has_inherited, memory_order_relaxed)) {
        atomic_store(&trigger->has_inherited, false);
        trigger->unread_ns = LONG_AGO_NS;
    }
    const bool is_silent = !has_news && release_ns - trigger->heard_ns >= trigger_timeout_ns(trigger);
    const struct trigger_release release = {
        .by_timer = is_silent || !is_readable,
        .is_backlog = is_readable && is_backlog(trigger, now_ns),
        .silence = is_silent ? explain_silence(trigger) : NULL,
    };
    atomic_store_explicit(&trigger->silent, is_silent, memory_order_relaxed);
    atomic_store_explicit(&trigger->stamp, NOT_WAITING, memory_order_relaxed);
    trigger->released_ns = release_ns;
    trigger->started_ns = now_ns;
    trigger->arrival_ns = TCT_FOREVER;
    trigger->has_looked = false;
    trigger->leftover = 0;
    if (has_news && trigger_has_inputs(trigger)) {
        trigger_take_writes(trigger, release_ns, now_ns);
    } else if (!is_readable && trigger_has_fd(trigger)) {
        const int fd = atomic_load(&trigger->fd);
        trigger->unblocked_fd = hal_set_nonblocking(fd, true) ? fd : -1;
    }
    return release;
}

void trigger_end_tick(struct trigger *trigger, int64_t now_ns)
{
    if (trigger->unblocked_fd >= 0)
        hal_set_nonblocking(trigger->unblocked_fd, false);
    trigger->unblocked_fd = -1;
    trigger->ended_ns = max_i64(trigger->ended_ns, now_ns);
    if (trigger_has_inputs(trigger))
        atomic_store(&trigger->stamp, trigger->ended_ns);
}

void trigger_rest(struct trigger *trigger)
{
    if (trigger_has_inputs(trigger))
        atomic_store(&trigger->stamp, NOT_WAITING);
}

bool trigger_check_empty(struct trigger *trigger)
{
    if (has_input(trigger, poll_now(trigger)))
        return false;
    trigger->latest_drops = hal_socket_drops(atomic_load(&trigger->fd));
    if (trigger->latest_drops != trigger->drops) /* a full socket keeps the oldest packets */
        return false;
    note_empty(trigger);
    return true;
}
