/* The channels of a runtime. Opening and closing take only this lock, so that hooks can do both. */
#ifndef DATA_KINDS_CHANNELS_H
#define DATA_KINDS_CHANNELS_H

#include "executor/kind.h"

#include <pthread.h>

extern const struct kind channel_kind;

struct channels {
    pthread_mutex_t lock;     /* the list can be read under it too */
    _Atomic uint32_t stopped; /* from a stop until the next start, waits end as soon as there is nothing to read */
};

static inline struct channels *channels_of(struct tct_runtime *runtime)
{
    return kind_holding(runtime, &channel_kind)->state;
}

#endif
