/* The publishers and subscribers that DDS has discovered, read from its built-in topics. */
#ifndef BRIDGE_ENDPOINTS_H
#define BRIDGE_ENDPOINTS_H

#include "topic.h"

#include <stdatomic.h>

struct endpoint {
    dds_instance_handle_t handle;
    dds_guid_t guid;
    const char *dds_name, *dds_type_name;
    char hash[TOPIC_HASH_SIZE]; /* or "", as from ROS before Iron */
    bool is_bridge, is_reliable, is_transient_local;
};

/* Of one sort: all the publishers, or all the subscribers. */
struct endpoints {
    dds_entity_t reader;
    atomic_bool has_changed;
};

/* The endpoint lasts only for the call. */
typedef void endpoint_visit_fn(void *context, const struct endpoint *endpoint);

/* They end with the participant. Returns a DDS return code. */
dds_return_t endpoints_open(struct endpoints *endpoints, dds_entity_t participant, dds_entity_t builtin_topic);

/* Whether any has come, gone or changed since the previous call. */
bool endpoints_have_changed(struct endpoints *endpoints);

void endpoints_visit_all(const struct endpoints *endpoints, endpoint_visit_fn *visit, void *context);

/* Visits the one with that handle, if it is known. Unlike DDS's own calls for a matched endpoint, this is safe while a
 * message of that endpoint's is being delivered. */
void endpoints_visit_one(const struct endpoints *endpoints, dds_instance_handle_t handle, endpoint_visit_fn *visit,
                         void *context);

/* False if it has told of another hash. */
bool endpoint_may_have_hash(const struct endpoint *endpoint, const char *hash);

#endif
