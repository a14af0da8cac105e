/* The channels of a runtime. Opening and closing never take the manager's lock, so that hooks can do both. */
#ifndef DATA_KINDS_CHANNELS_H
#define DATA_KINDS_CHANNELS_H

#include "data/channels/channel.h"
#include "data/kinds/ros_topic.h"
#include "data/types/type.h"
#include "executor/kind.h"

#include <pthread.h>

extern const struct kind channel_kind;

/* Another runtime that some of this one's channels are from. */
struct source {
    struct source *next;
    struct tct_peer *peer;
    struct side_thread keeper;
    size_t channels;
};

struct channels {
    pthread_mutex_t lock; /* for the list of channels, and each one's `users` */
    struct port_host host;
    struct source *sources;      /* under the manager's lock */
    const struct client *bridge; /* or NULL; the socket's thread's */
};

struct channel_item {
    struct tct_runtime *runtime;
    struct tct_channel_config config; /* with defaults, and its type resolved */
    char name[TCT_NAME_SIZE], from[TCT_NAME_SIZE];
    struct hal_region region; /* this struct, then the channel */
    struct channel *channel;  /* exactly one of these two */
    struct source *source;
    size_t users; /* threads that are opening it, and have let go of the lock */
    struct channel_counts counts;
    struct ros_topic ros;
};

static inline struct channels *channels_of(struct tct_runtime *runtime)
{
    return kind_holding(runtime, &channel_kind)->state;
}

static inline struct tct_type_id channel_type_id(const struct channel_item *item)
{
    return type_id_or_bytes(item->config.resolved, (size_t)item->config.size_bytes);
}

/* The kind's own steps: see struct kind. */
size_t channel_item_footprint(const void *config, const struct tct_telemetry_config *telemetry);
void channels_open(void *state, struct tct_runtime *runtime);
void channels_close(void *state);
void channels_set_stopped(struct tct_runtime *runtime, bool is_stopped);
enum tct_status channel_item_create(struct tct_runtime *runtime, const void *given, void **created,
                                    struct tct_error *error);
struct item_facts channel_item_facts(void *given);
enum tct_status channel_item_start(void *given, const cpu_set_t *cpus, struct tct_error *error);
enum tct_status channel_item_retire(void *given, struct tct_error *error);
void channel_item_destroy(void *given);

/* For a cycle that the channel triggers. */
enum tct_status channels_open_input(struct tct_runtime *runtime, const char *name, struct port **port,
                                    struct tct_error *error);

#endif
