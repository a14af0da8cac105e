/* The owner's side of a shared channel: giving peers their places, and taking those back. */
#ifndef DATA_CHANNELS_PLACES_H
#define DATA_CHANNELS_PLACES_H

#include "data/channels/channel.h"

/* These take the channel's lock, and can be repeated with no further effect. A writer gets a feed, by its feed_index.
 */
void places_open_reader(struct channel *channel, struct place place);
enum tct_status places_open_writer(struct channel *channel, struct place place, size_t *feed, struct tct_error *error);
void places_close(struct channel *channel, struct place place, bool has_failed);
void places_take_back(struct channel *channel, size_t peer); /* all that one had open when its connection ended */

/* What one peer has open. */
struct peer_places {
    size_t readers, writers;
};

struct peer_places places_of(struct channel *channel, size_t peer);

/* Under the lock, before a writer is opened here or at a peer. */
enum tct_status places_admit_writer(struct channel *channel, struct tct_error *error);

#endif
