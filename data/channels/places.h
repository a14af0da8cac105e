/* The owner's side of a shared channel: giving peers their places, taking those back, and counting what peers have
 * done. */
#ifndef DATA_CHANNELS_PLACES_H
#define DATA_CHANNELS_PLACES_H

#include "data/channels/channel.h"

/* These take the channel's lock, and can be repeated with no further effect. A writer gets a feed, by its feed_index.
 */
void places_open_reader(struct channel *channel, struct place place);
enum tct_status places_open_writer(struct channel *channel, struct place place, size_t *feed, struct tct_error *error);
void places_close(struct channel *channel, size_t peer, uint64_t handles);

/* What one peer has open. */
struct peer_places {
    size_t readers, writers;
};

struct peer_places places_of(struct channel *channel, size_t peer);

/* Brings the counters up to date with what peers have written, taken and been refused. */
void places_count(struct channel *channel);

/* The same now and then while there are peers. It also wakes any waiter whose wake a peer has undone. */
void places_look_after(struct channel *channel);

/* Of a fifo: pops up to `most` values that peers have taken, swapping `*cell` as a reader would. rt-safe */
void places_pop_taken(struct channel *channel, uint32_t *cell, uint64_t most);

/* The rest is under the lock, around the opening and closing of the owner's own writer and readers. */
enum tct_status places_admit_writer(struct channel *channel, struct tct_error *error);
void places_collect_taken(struct channel *channel);
void places_before_reader_closes(struct channel *channel, const struct tct_reader *reader);

#endif
