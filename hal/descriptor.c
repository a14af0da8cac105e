/* Waiting on descriptors, with eventfd, edge-triggered epoll and ppoll. */
#include "hal/descriptor.h"

#include "hal/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/sock_diag.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Moving a descriptor once it is made would leave a moment in which another thread could write to it. */
void hal_fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) >= 0)
            continue;
        int filler = open("/dev/null", O_PATH | O_CLOEXEC);
        if (filler < 0)
            filler = open("/", O_PATH | O_CLOEXEC);
        if (filler > STDERR_FILENO)
            close(filler);
    }
}

int hal_eventfd_open(int *wake_fd)
{
    hal_fill_closed_streams();
    *wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *wake_fd < 0 ? errno : 0;
}

void hal_eventfd_signal(int wake_fd)
{
    eventfd_write(wake_fd, 1);
}

void hal_eventfd_clear(int wake_fd)
{
    eventfd_read(wake_fd, &(eventfd_t){0});
}

/* A detector is marked by the signal that it would send, which without O_ASYNC it never does. */
int hal_edges_open(int *edges)
{
    hal_fill_closed_streams();
    *edges = epoll_create1(EPOLL_CLOEXEC);
    if (*edges < 0)
        return errno;
    fcntl(*edges, F_SETSIG, SIGSTKFLT);
    return 0;
}

bool hal_is_edges(int fd)
{
    return fcntl(fd, F_GETSIG) == SIGSTKFLT && !(fcntl(fd, F_GETFL) & O_ASYNC);
}

int hal_edges_watch(int edges, int fd)
{
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLPRI | EPOLLET, .data.fd = fd};
    return epoll_ctl(edges, EPOLL_CTL_ADD, fd, &wanted) == 0 || errno == EEXIST ? 0 : errno;
}

void hal_edges_unwatch(int edges, int fd)
{
    epoll_ctl(edges, EPOLL_CTL_DEL, fd, NULL);
}

bool hal_edges_take(int edges)
{
    struct epoll_event edge;
    return epoll_wait(edges, &edge, 1, 0) == 1 && (edge.events & (EPOLLIN | EPOLLPRI));
}

size_t hal_edges_take_all(int edges, int fds[HAL_MOST_EDGES])
{
    struct epoll_event each[HAL_MOST_EDGES];
    size_t count = 0;
    for (int i = epoll_wait(edges, each, HAL_MOST_EDGES, 0); i-- > 0;)
        if (each[i].events & (EPOLLIN | EPOLLPRI))
            fds[count++] = each[i].data.fd;
    return count;
}

bool hal_poll(struct pollfd *fds, nfds_t count, int64_t timeout_ns)
{
    timeout_ns = timeout_ns > 0 ? timeout_ns : 0;
    const struct timespec timeout = {.tv_sec = timeout_ns / HAL_NS_PER_S, .tv_nsec = timeout_ns % HAL_NS_PER_S};
    const int ready = ppoll(fds, count, &timeout, NULL);
    for (nfds_t i = 0; i < count && ready < 0; i++)
        fds[i].revents = 0;
    return ready > 0;
}

short hal_signal_events(int fd)
{
    struct statfs filesystem = {0};
    fstatfs(fd, &filesystem);
    if (filesystem.f_type == PROC_SUPER_MAGIC)
        return 0;
    const bool is_attribute = filesystem.f_type == SYSFS_MAGIC || filesystem.f_type == CGROUP2_SUPER_MAGIC ||
                              filesystem.f_type == CGROUP_SUPER_MAGIC;
    return is_attribute ? POLLPRI : POLLIN | POLLPRI;
}

uint32_t hal_socket_drops(int fd)
{
    uint32_t figures[SK_MEMINFO_VARS] = {0};
    getsockopt(fd, SOL_SOCKET, SO_MEMINFO, figures, &(socklen_t){sizeof figures});
    return figures[SK_MEMINFO_DROPS];
}

bool hal_set_nonblocking(int fd, bool nonblocking)
{
    const int flags = fcntl(fd, F_GETFL);
    const int wanted = nonblocking ? flags | O_NONBLOCK : flags & ~O_NONBLOCK;
    return flags >= 0 && wanted != flags && fcntl(fd, F_SETFL, wanted) == 0;
}

bool hal_try_write_line(int fd, const char *line)
{
    struct pollfd output = {fd, POLLOUT, 0};
    if (!hal_poll(&output, 1, 0))
        return false;
    return output.revents != POLLOUT || write(fd, line, strlen(line)) >= 0 || errno != EAGAIN;
}

void hal_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
