/* Waiting on descriptors, with eventfd, edge-triggered epoll and ppoll. */
#include "hal/descriptor.h"

#include "hal/clock.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

int hal_bell_open(int *bell)
{
    *bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *bell < 0 ? errno : 0;
}

void hal_bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

void hal_bell_clear(int bell)
{
    eventfd_read(bell, &(eventfd_t){0});
}

int hal_edges_open(int *edges)
{
    *edges = epoll_create1(EPOLL_CLOEXEC);
    return *edges < 0 ? errno : 0;
}

int hal_edges_watch(int edges, int fd)
{
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(edges, EPOLL_CTL_ADD, fd, &wanted) == 0 || errno == EEXIST ? 0 : errno;
}

void hal_edges_unwatch(int edges, int fd)
{
    epoll_ctl(edges, EPOLL_CTL_DEL, fd, NULL);
}

bool hal_edges_take(int edges)
{
    struct epoll_event edge;
    return epoll_wait(edges, &edge, 1, 0) == 1 && (edge.events & EPOLLIN);
}

void hal_poll(struct pollfd *fds, nfds_t count, int64_t timeout_ns)
{
    timeout_ns = timeout_ns > 0 ? timeout_ns : 0;
    const struct timespec timeout = {.tv_sec = timeout_ns / HAL_NS_PER_S, .tv_nsec = timeout_ns % HAL_NS_PER_S};
    if (ppoll(fds, count, &timeout, NULL) < 0)
        for (nfds_t i = 0; i < count; i++)
            fds[i].revents = 0;
}

void hal_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
