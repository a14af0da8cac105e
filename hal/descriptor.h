/* Waiting on descriptors. Functions that open or watch give 0 or an errno; none of the others fails or, but for
 * hal_poll, waits.
 */
#ifndef HAL_DESCRIPTOR_H
#define HAL_DESCRIPTOR_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A new descriptor takes the lowest free number, and so would get what the program prints to a standard stream that is
 * closed. Call this before making one that is written to or kept. The stream still fails with EBADF, and is closed
 * again by an exec. */
void hal_fill_closed_streams(void);

/* An eventfd polls readable from when it is signalled until it is cleared. */
int hal_eventfd_open(int *wake_fd);
void hal_eventfd_signal(int wake_fd);
void hal_eventfd_clear(int wake_fd);

/* An edge detector polls readable when something has arrived on a descriptor that it watches since its edges were last
 * taken, however much was unread there already. Taking returns whether anything had. */
int hal_edges_open(int *edges);
int hal_edges_watch(int edges, int fd);
void hal_edges_unwatch(int edges, int fd);
bool hal_edges_take(int edges);
bool hal_is_edges(int fd);

enum {
    HAL_MOST_EDGES = 256
};

/* Takes the edges of up to that many descriptors, and returns how many there were. */
size_t hal_edges_take_all(int edges, int fds[HAL_MOST_EDGES]);

/* Fills in each `revents` after at most `timeout_ns`, and returns whether any is set. May return early, as after a
 * signal. */
bool hal_poll(struct pollfd *fds, nfds_t count, int64_t timeout_ns);

/* The poll events by which a descriptor says that something has arrived. An attribute in /sys, such as a GPIO's value,
 * is always readable and signals with POLLPRI. Returns 0 for a file in /proc, where polling uses the signal up. */
short hal_signal_events(int fd);

/* How many packets a socket has dropped so far. 0 for any other descriptor. */
uint32_t hal_socket_drops(int fd);

/* Returns whether that changed anything. */
bool hal_set_nonblocking(int fd, bool nonblocking);

/* Writes a short line, unless that would have to wait: then it returns false. */
bool hal_try_write_line(int fd, const char *line);

/* Closes it and leaves -1, unless it is -1 already. */
void hal_close(int *fd);

#endif
