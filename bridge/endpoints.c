/* The built-in topic's reader is the list: it holds one sample for each endpoint, which is read and left there.
 *
 * Samples are read into memory of this file's, since Cyclone 0.10 overruns a short array of pointers once it has lent
 * a longer one. */
#include "endpoints.h"

#include <stdlib.h>
#include <string.h>

static void note_change(dds_entity_t reader, void *context)
{
    atomic_store(&((struct endpoints *)context)->has_changed, true);
}

dds_return_t endpoints_open(struct endpoints *endpoints, dds_entity_t participant, dds_entity_t builtin_topic)
{
    dds_listener_t *listener = dds_create_listener(endpoints);
    dds_lset_data_available(listener, note_change);
    endpoints->reader = dds_create_reader(participant, builtin_topic, NULL, listener);
    dds_delete_listener(listener);
    return endpoints->reader < 0 ? endpoints->reader : DDS_RETCODE_OK;
}

static void free_fields(dds_builtintopic_endpoint_t *sample)
{
    dds_free(sample->topic_name);
    dds_free(sample->type_name);
    dds_delete_qos(sample->qos);
    *sample = (dds_builtintopic_endpoint_t){0};
}

static void forget_those_gone(const struct endpoints *endpoints)
{
    const uint32_t gone = DDS_NOT_ALIVE_DISPOSED_INSTANCE_STATE | DDS_NOT_ALIVE_NO_WRITERS_INSTANCE_STATE;
    dds_sample_info_t info;
    dds_builtintopic_endpoint_t sample = {0};
    while (dds_take_mask(endpoints->reader, &(void *){&sample}, &info, 1, 1, gone) == 1)
        free_fields(&sample);
}

bool endpoints_have_changed(struct endpoints *endpoints)
{
    if (!atomic_exchange(&endpoints->has_changed, false))
        return false;
    forget_those_gone(endpoints);
    return true;
}

/* It is a list of "key=value;". ROS gives a hash that it does not know the version 00. */
static void read_user_data(const dds_qos_t *qos, struct endpoint *endpoint)
{
    void *data = NULL; /* Cyclone ends it with a zero */
    dds_qget_userdata(qos, &data, &(size_t){0});
    for (char *rest = data, *pair; (pair = strsep(&rest, ";"));) {
        const char *key = strsep(&pair, "=");
        if (pair && strcmp(key, TOPIC_HASH_KEY) == 0 && strncmp(pair, "RIHS01_", strlen("RIHS01_")) == 0)
            snprintf(endpoint->hash, sizeof endpoint->hash, "%s", pair);
        endpoint->is_bridge |= strcmp(key, TOPIC_BRIDGE_KEY) == 0;
    }
    dds_free(data);
}

static void visit_sample(const dds_builtintopic_endpoint_t *sample, const dds_sample_info_t *info,
                         endpoint_visit_fn *visit, void *context)
{
    if (!info->valid_data)
        return;
    dds_reliability_kind_t reliability = DDS_RELIABILITY_BEST_EFFORT;
    dds_durability_kind_t durability = DDS_DURABILITY_VOLATILE;
    dds_qget_reliability(sample->qos, &reliability, NULL);
    dds_qget_durability(sample->qos, &durability);
    struct endpoint endpoint = {info->instance_handle,
                                sample->key,
                                sample->topic_name,
                                sample->type_name,
                                .is_reliable = reliability == DDS_RELIABILITY_RELIABLE,
                                .is_transient_local = durability != DDS_DURABILITY_VOLATILE};
    read_user_data(sample->qos, &endpoint);
    visit(context, &endpoint);
}

/* Returns false, and has visited none, if there may be more than `most`. */
static bool visit_up_to(const struct endpoints *endpoints, uint32_t most, endpoint_visit_fn *visit, void *context)
{
    dds_builtintopic_endpoint_t *samples = calloc(most, sizeof *samples);
    dds_sample_info_t *infos = calloc(most, sizeof *infos);
    void **places = calloc(most, sizeof *places);
    int32_t count = 0;
    if (samples && infos && places) {
        for (uint32_t i = 0; i < most; i++)
            places[i] = &samples[i];
        count = dds_read_mask(endpoints->reader, places, infos, most, most, DDS_ALIVE_INSTANCE_STATE);
    }
    const bool has_all = count < (int64_t)most;
    for (int32_t i = 0; i < count; i++) {
        if (has_all)
            visit_sample(&samples[i], &infos[i], visit, context);
        free_fields(&samples[i]);
    }
    free(places);
    free(infos);
    free(samples);
    return has_all;
}

void endpoints_visit_all(const struct endpoints *endpoints, endpoint_visit_fn *visit, void *context)
{
    for (uint32_t most = 64; !visit_up_to(endpoints, most, visit, context);)
        most *= 4;
}

void endpoints_visit_one(const struct endpoints *endpoints, dds_instance_handle_t handle, endpoint_visit_fn *visit,
                         void *context)
{
    dds_builtintopic_endpoint_t sample = {0};
    dds_sample_info_t info;
    if (dds_read_instance(endpoints->reader, &(void *){&sample}, &info, 1, 1, handle) == 1)
        visit_sample(&sample, &info, visit, context);
    free_fields(&sample);
}

bool endpoint_may_have_hash(const struct endpoint *endpoint, const char *hash)
{
    return !*endpoint->hash || strcmp(endpoint->hash, hash) == 0;
}
