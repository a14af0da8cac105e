/* What one publisher's messages tell of the link from it: how many were lost, and how long each was held up.
 *
 * Two computers' clocks need not agree, so the time that a message was under way cannot be known. But the difference
 * between its arrival by this clock and its sending by that one is least for the quickest message. What a message's
 * difference exceeds that by is how much longer it took: in a queue, in being sent again, or while the bridge was
 * stopped. The least is taken over the last 10 to 20 s, so that a step of the sender's clock is forgotten.
 *
 * A sender's first messages may all have been held up, so they have nothing to be compared with. For those the wall
 * clocks are taken to agree. If the sender's is behind, they look too old, which is the safe mistake. */
#ifndef BRIDGE_SENDER_H
#define BRIDGE_SENDER_H

#include <stdint.h>

/* All zeros is one that has sent nothing. */
struct sender {
    uint64_t sequence;
    int64_t first_heard_ns;
    int64_t heard_ns;        /* when its latest message came */
    int64_t window_began_ns; /* the least differences are for this window and the one before it */
    int64_t least_ns[2];
};

/* Returns how many messages are missing before this one. A sequence of 0 is not known. */
uint64_t sender_count_missing(struct sender *sender, uint64_t sequence);

/* Returns how long this message was held up, from 0 to `now_ns`. `sent_ns` may be any number. */
int64_t sender_measure_delay(struct sender *sender, int64_t sent_ns, int64_t now_ns, int64_t wall_now_ns);

#endif
