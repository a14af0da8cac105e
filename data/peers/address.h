/* Where a runtime's socket is: the file "tactus-socket.UID.NAME", beside its telemetry. */
#ifndef DATA_PEERS_ADDRESS_H
#define DATA_PEERS_ADDRESS_H

#include "hal/socket.h"
#include "telemetry/sharing.h"

/* Makes the socket, in the place of one that a dead process left. Returns TCT_BUSY if a live one has the name. */
enum tct_status address_take(const struct block_name *name, mode_t mode, struct hal_listener *listener,
                             struct tct_error *error);

/* Whether the name still leads to this socket. */
bool address_is_held(const struct block_name *name, const struct hal_listener *listener);

/* Closes the socket and removes its file. */
void address_release(const struct block_name *name, struct hal_listener *listener);

/* Connects to the live runtime of that name in `directory`: this user's, or else another's that this process may
 * trust. That is one of root's or of one of this process's groups, and for root anyone's.
 *
 * Returns TCT_NOT_FOUND if there is none, and TCT_TIMED_OUT if it is not accepting connections. */
enum tct_status address_connect(const char *directory, const char *name, int *fd, struct hal_credentials *owner,
                                struct tct_error *error);

#endif
