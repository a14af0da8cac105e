/* Counting what peers have written, taken and been refused. They tell the owner nothing, so it looks at how far their
 * feeds and their words in the board have got. */
#ifndef DATA_CHANNELS_ACCOUNTS_H
#define DATA_CHANNELS_ACCOUNTS_H

#include "data/channels/channel.h"

/* These two take the channel's lock. The second is for now and then while there are peers, and also wakes any waiter
 * whose wake a peer has undone. */
void accounts_update(struct channel *channel);
void accounts_look_after(struct channel *channel);

/* Of a fifo: pops up to `most` values that peers have taken, swapping `*cell` as a reader would. rt-safe */
void accounts_pop_taken(struct channel *channel, uint32_t *cell, uint64_t most);

/* The rest needs the lock. */

void accounts_update_locked(struct channel *channel);

/* Of a fifo that has yet to hand out a reader of its own: makes room of all that peers have taken. */
void accounts_collect_taken(struct channel *channel);

/* Before one of the owner's readers is closed. */
void accounts_close_reader(struct channel *channel, const struct tct_reader *reader);

/* Moves the head of a peer's feed in a fifo on to `end`, and returns by how much. Readers may be moving it too. */
uint64_t accounts_raise_head(struct channel *channel, size_t feed, uint64_t end);

#endif
