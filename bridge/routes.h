/* All of a bridge's routes, kept in step with the runtime's channels. For the main thread. */
#ifndef BRIDGE_ROUTES_H
#define BRIDGE_ROUTES_H

#include "route.h"

struct routes {
    struct network *network;
    struct route *each[TCT_MAX_CHANNELS];
    size_t count;
    bool needs_survey; /* there are new routes, or the latest survey was made while discovery had not settled */
};

/* Leaves a route for each channel that has a topic in `about`, which is from tct_peer_describe, and no other. With NULL
 * it leaves none. New routes are not open yet. */
bool routes_follow(struct routes *routes, const json_t *about, struct tct_error *error);

/* In bytes. */
size_t routes_largest_message(const struct routes *routes);

void routes_open(struct routes *routes, struct tct_peer *peer);

/* Counts each route's endpoints again, if they may have changed. Returns whether any is matched. */
bool routes_survey(struct routes *routes);

/* Tells the runtime what has happened, if anything has or it `is_due`. What it does not take is told the next time. */
enum tct_status routes_tell(struct routes *routes, struct tct_peer *peer, bool is_due, struct tct_error *error);

#endif
