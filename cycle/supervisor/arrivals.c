/* The thread that stamps arrivals. */
#include "cycle/supervisor/arrivals.h"

#include "base/rcu.h"
#include "cycle/cycle.h"
#include "hal/descriptor.h"

#include <errno.h>

void arrivals_init(struct arrivals *arrivals, struct run *run)
{
    *arrivals = (struct arrivals){run, .edges = -1, .wake_fd = -1};
}

static void stamp_cycles(const struct run *run, int fd)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = slots_next(&run->cycles, &at));)
        if (atomic_load(&cycle->trigger.fd) == fd)
            trigger_stamp(&cycle->trigger);
    rcu_leave();
}

static void watch_descriptors(void *argument)
{
    struct arrivals *arrivals = argument;
    struct kernel *kernel = arrivals->run->runtime->kernel;
    rcu_prepare_thread();
    while (!atomic_load(&arrivals->quitting)) {
        const int64_t look_ns = atomic_load(&arrivals->look_ns);
        atomic_store(&arrivals->run->arrivals_due_ns, kernel_now(kernel) + look_ns);
        struct pollfd fds[] = {{arrivals->edges, POLLIN, 0}, {arrivals->wake_fd, POLLIN, 0}};
        kernel->poll(kernel, fds, COUNT_OF(fds), look_ns);
        int arrived[HAL_MOST_EDGES];
        for (size_t i = hal_edges_take_all(arrivals->edges, arrived); i-- > 0;)
            stamp_cycles(arrivals->run, arrived[i]);
    }
    kernel->set_fifo(kernel, 0, 0); /* ending a thread takes locks and frees memory */
}

static int start(struct arrivals *arrivals, const cpu_set_t *cpus)
{
    atomic_store(&arrivals->quitting, false);
    int failure = hal_edges_open(&arrivals->edges);
    if (!failure)
        failure = hal_eventfd_open(&arrivals->wake_fd);
    const struct side_thread_setup setup = {"tct-arrivals", ARRIVALS_STACK_BYTES, .cpus = cpus};
    if (!failure)
        failure = side_thread_start(&arrivals->thread, arrivals->run->runtime, setup, watch_descriptors, arrivals);
    if (failure)
        arrivals_stop(arrivals);
    return failure;
}

int arrivals_watch(struct arrivals *arrivals, int fd, int64_t look_ns, const cpu_set_t *cpus)
{
    if (!arrivals->thread.started || look_ns < atomic_load(&arrivals->look_ns))
        atomic_store(&arrivals->look_ns, look_ns);
    int failure = arrivals->thread.started ? 0 : start(arrivals, cpus);
    if (!failure)
        failure = hal_edges_watch(arrivals->edges, fd);
    return failure == EBADF ? 0 : failure; /* the cycle's timeout will say that it has been closed */
}

void arrivals_stop(struct arrivals *arrivals)
{
    atomic_store(&arrivals->quitting, true);
    if (arrivals->thread.started)
        hal_eventfd_signal(arrivals->wake_fd);
    side_thread_join(&arrivals->thread, TCT_FOREVER); /* it runs no user code */
    hal_close(&arrivals->edges);
    hal_close(&arrivals->wake_fd);
}
