/* Waiting on descriptors. Functions that open or watch give 0 or an errno; none of the others fails or, but for
 * hal_poll, waits.
 */
#ifndef HAL_DESCRIPTOR_H
#define HAL_DESCRIPTOR_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

/* A bell polls readable from when it is rung until it is cleared. */
int hal_bell_open(int *bell);
void hal_bell_ring(int bell);
void hal_bell_clear(int bell);

/* An edge detector polls readable when something has arrived on a descriptor that it watches since its edges were last
 * taken, however much was unread there already. Taking gives whether anything had. */
int hal_edges_open(int *edges);
int hal_edges_watch(int edges, int fd);
void hal_edges_unwatch(int edges, int fd);
bool hal_edges_take(int edges);

/* Fills in each `revents`, after at most `timeout_ns`. May return early, as after a signal. */
void hal_poll(struct pollfd *fds, nfds_t count, int64_t timeout_ns);

/* Closes it and leaves -1, unless it is -1 already. */
void hal_close(int *fd);

#endif
