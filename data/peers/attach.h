/* Asking a runtime for a place on one of its channels, and mapping that channel. Both need the peer's lock, and return
 * TCT_NOT_RUNNING or TCT_TIMED_OUT while the runtime is not there to answer.
 *
 * The request is {"op": "open", "channel", "handle", "writes", "size"}, with "kind" and "hash" if the handle needs
 * those. The reply has the channel's "shape" and "type". If the channel is what was asked for, the reply has the
 * store's three descriptors too, and a writer's "feed". The runtime holds the place until {"op": "close", "channel",
 * "handle", "failed"}, or the end of the connection. */
#ifndef DATA_PEERS_ATTACH_H
#define DATA_PEERS_ATTACH_H

#include "data/peers/peer.h"

enum tct_status attach_connect(struct tct_peer *peer, struct tct_error *error);

/* On success `*store` is the caller's, to destroy and free. */
enum tct_status attach(struct handle *handle, struct store **store, struct tct_error *error);

#endif
