/* What peers ask of a runtime's channels: see data/peers/attach.h. All of it is for the socket's thread. */
#ifndef DATA_KINDS_CHANNEL_REQUESTS_H
#define DATA_KINDS_CHANNEL_REQUESTS_H

#include "data/peers/server.h"

/* Their context is the runtime. */
operation_run_fn channels_open_for_peer, channels_close_for_peer;
void channels_forget_peer(void *context, const struct client *client);
void channels_look_after_peers(void *context);
void channels_relay_wakes(void *context); /* when `relay_edges` polls readable */

/* Brings the counters up to date with what peers have done. From any thread that may block. */
void channels_count_peers(struct tct_runtime *runtime);

/* A list with each channel's name, kind, size, type, `share`, `from` and peers. */
json_t *channels_describe(struct tct_runtime *runtime, const struct server *server);

/* Gives the black box what peers have written and no reader has. Returns the fullest that it found a peer's feed, from
 * 0 to 1, or -1 if peers can write no recorded channel. */
double channels_sweep(struct tct_runtime *runtime);

#endif
