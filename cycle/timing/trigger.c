/* Releasing ticks from a descriptor. */
#include "cycle/timing/trigger.h"

#include "hal/descriptor.h"
#include "runtime/core/util.h"

#include <errno.h>
#include <fcntl.h>

static const short WANTED = POLLIN | POLLRDHUP;
static const short CLOSED = POLLHUP | POLLRDHUP | POLLNVAL;

void trigger_init(struct trigger *trigger, int64_t period_ns, int64_t timeout_ns)
{
    *trigger = (struct trigger){period_ns, timeout_ns, .fd = -1, .edges = -1, .bell = -1};
}

void trigger_destroy(struct trigger *trigger)
{
    hal_close(&trigger->edges);
    hal_close(&trigger->bell);
}

int trigger_bind(struct trigger *trigger, int fd)
{
    if (fd >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return EBADF;
    int failure = fd >= 0 && trigger->bell < 0 ? hal_bell_open(&trigger->bell) : 0;
    if (!failure && fd >= 0 && trigger->edges < 0)
        failure = hal_edges_open(&trigger->edges);
    if (!failure && fd >= 0)
        failure = hal_edges_watch(trigger->edges, fd);
    if (failure)
        return failure;
    int earlier = atomic_exchange(&trigger->fd, fd);
    if (earlier >= 0 && earlier != fd)
        hal_edges_unwatch(trigger->edges, earlier);
    trigger_interrupt(trigger);
    return 0;
}

void trigger_interrupt(struct trigger *trigger)
{
    if (trigger_has_fd(trigger))
        hal_bell_ring(trigger->bell);
}

static void look_afresh(struct trigger *trigger)
{
    trigger->has_looked = trigger->has_news = false;
    trigger->leftover = 0;
}

void trigger_restart(struct trigger *trigger, int64_t from_ns)
{
    trigger->heard_ns = trigger->emptied_ns = from_ns;
    trigger->released_ns = from_ns - trigger->period_ns / 2;
    atomic_store_explicit(&trigger->silent, false, memory_order_relaxed);
    look_afresh(trigger);
}

/* A descriptor that was found empty is waited on directly, so that no call lies between the wake and the tick. Only one
 * with something left over needs the edge detector. */
void trigger_look(struct trigger *trigger, int64_t timeout_ns)
{
    struct pollfd fds[] = {{atomic_load(&trigger->fd), WANTED, 0}, {trigger->bell, POLLIN, 0}};
    if (!trigger->has_looked) {
        hal_poll(fds, 1, 0);
        trigger->leftover = fds[0].revents;
        trigger->has_looked = true;
        timeout_ns = trigger->leftover ? 0 : timeout_ns; /* which may have made a tick due sooner */
    }
    if (trigger->leftover)
        fds[0].fd = trigger->edges;
    hal_poll(fds, 2, timeout_ns);

    if (trigger->leftover)
        trigger->has_grown = fds[0].revents && hal_edges_take(trigger->edges);
    else if (fds[0].revents & POLLIN)
        trigger->has_news = true;
    else
        trigger->leftover = fds[0].revents;
    if (fds[1].revents)
        hal_bell_clear(trigger->bell);
    if (fds[1].revents && !trigger->has_news)
        look_afresh(trigger);
}

void trigger_stamp(struct trigger *trigger, int64_t now_ns)
{
    if (trigger->has_news || trigger->has_grown)
        trigger->heard_ns = max_i64(trigger->heard_ns, now_ns);
    if (trigger->has_grown) {
        trigger->leftover |= POLLIN;
        trigger->has_grown = false;
        atomic_store_explicit(&trigger->silent, false, memory_order_relaxed);
    }
    if (!(trigger->leftover & POLLIN))
        trigger->emptied_ns = max_i64(trigger->emptied_ns, now_ns);
}

int64_t trigger_due_ns(const struct trigger *trigger)
{
    if (trigger->has_news)
        return max_i64(trigger->heard_ns, trigger->released_ns + 1);
    if (atomic_load_explicit(&trigger->silent, memory_order_relaxed))
        return trigger->released_ns + trigger->period_ns;
    int64_t due_ns = trigger->heard_ns + trigger->timeout_ns;
    if (trigger->leftover & POLLIN)
        due_ns = min_i64(due_ns, trigger->released_ns + trigger->period_ns / 2);
    return due_ns;
}

const char *trigger_release(struct trigger *trigger, int64_t release_ns)
{
    const bool silent = !trigger->has_news && release_ns - trigger->heard_ns >= trigger->timeout_ns;
    const short leftover = trigger->leftover;
    atomic_store_explicit(&trigger->silent, silent, memory_order_relaxed);
    trigger->released_ns = release_ns;
    look_afresh(trigger);
    if (!silent)
        return NULL;
    if (leftover & CLOSED)
        return "the descriptor has been closed";
    return leftover & POLLIN ? "the descriptor is still readable, so a backlog is left or no task is reading it" : "";
}
