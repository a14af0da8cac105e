/* The ordinary thread that keeps a peer's handles attached. A runtime runs it on one of its own threads; any other peer
 * starts one with its first handle. */
#ifndef DATA_PEERS_KEEPER_H
#define DATA_PEERS_KEEPER_H

#include "data/peers/peer.h"

enum {
    KEEPER_STACK_BYTES = 512 * 1024
};

/* Before the thread starts. Returns 0 or an errno. */
int keeper_prepare(struct tct_peer *peer);

/* The thread's work, for a `struct tct_peer`. It returns soon after keeper_quit. */
void keeper_run(void *argument);
void keeper_quit(struct tct_peer *peer);

/* Ends the peer's own thread, if it has one, and frees its handles. */
void keeper_end(struct tct_peer *peer);

#endif
