/* The channels of a runtime. Opening and closing take only this lock, so that hooks can do both. */
#ifndef DATA_CHANNELS_H
#define DATA_CHANNELS_H

#include "data/channel.h"

struct channels {
    pthread_mutex_t lock;
    atomic_bool stopped;
    _Atomic(struct channel *) places[TCT_MAX_CHANNELS]; /* read under the lock, or in an RCU section */
};

/* The calls below take turns, under the cycle manager's lock. */
void channels_init(struct channels *channels, struct tct_runtime *runtime);
void channels_destroy(struct channels *channels);

/* `config` is valid and has its defaults. */
enum tct_status channels_add(struct tct_runtime *runtime, const struct tct_channel_config *config,
                             struct channel **added, struct tct_error *error);

/* Takes a channel that nobody has open off the list. It can be destroyed after a grace period. */
enum tct_status channels_unlist(struct tct_runtime *runtime, const char *name, struct channel **unlisted,
                                struct tct_error *error);

/* Also under the channels' own lock, or in an RCU section. NULL if there is none. */
struct channel *channels_find(const struct channels *channels, const char *name);

/* The next channel from place `*at` on, or NULL. */
struct channel *channels_next(const struct channels *channels, size_t *at);

size_t channels_footprint(const struct channels *channels);

/* From a stop until the next start, waits end as soon as there is nothing to read. */
void channels_set_stopped(struct channels *channels, bool stopped);

#endif
