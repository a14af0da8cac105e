/* ROS 2's conventions for DDS. The topic /a is rt/a there, and the type pkg/msg/T is pkg::msg::dds_::T_. */
#include "topic.h"

#include "cli.h"
#include "failure.h"

#include <sha2.h>
#include <string.h>

bool topic_init(struct topic *topic, const char *name, struct topic_qos qos, const struct tct_type *type,
                const char *package, struct tct_error *error)
{
    *topic = (struct topic){.name = name, .qos = qos};
    if (tct_ros_type_create(type, package, &topic->type, error) != TCT_OK)
        return false;
    topic->facts = tct_ros_type_facts(topic->type);
    const char *type_name = topic->facts->name;
    snprintf(topic->dds_name, sizeof topic->dds_name, "rt%s", name);
    snprintf(topic->dds_type_name, sizeof topic->dds_type_name, "%.*s::msg::dds_::%s_", (int)strcspn(type_name, "/"),
             type_name, strrchr(type_name, '/') + 1);
    const char *description = topic->facts->description;
    SHA256Data((const uint8_t *)description, strlen(description), stpcpy(topic->hash, "RIHS01_"));
    return true;
}

void topic_free(struct topic *topic)
{
    tct_ros_type_free(topic->type);
    *topic = (struct topic){0};
}

static dds_qos_t *create_qos(const struct topic *topic)
{
    const struct topic_qos *given = &topic->qos;
    dds_qos_t *qos = dds_create_qos();
    dds_qset_reliability(qos, given->is_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT, 0);
    dds_qset_durability(qos, given->is_transient_local ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
    dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, given->depth);
    dds_qset_durability_service(qos, 0, DDS_HISTORY_KEEP_LAST, given->depth, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED); /* where Cyclone takes the depth for late subscribers from */
    dds_qset_writer_data_lifecycle(qos, false);
    dds_qset_data_representation(qos, 1, &(dds_data_representation_id_t){DDS_DATA_REPRESENTATION_XCDR1});
    char data[2 * TOPIC_HASH_SIZE];
    snprintf(data, sizeof data, TOPIC_HASH_KEY "=%s;" TOPIC_BRIDGE_KEY "=1;", topic->hash);
    dds_qset_userdata(qos, data, strlen(data));
    return qos;
}

typedef dds_entity_t create_fn(dds_entity_t participant, dds_entity_t topic, const dds_qos_t *qos,
                               const dds_listener_t *listener);

static bool open_end(const struct topic *topic, dds_entity_t participant, create_fn *create,
                     const dds_listener_t *listener, struct topic_end *end, struct tct_error *error)
{
    end->topic = message_create_topic(participant, topic->dds_name, topic->dds_type_name, topic->facts->most_bytes,
                                      &end->message_type);
    dds_qos_t *qos = create_qos(topic);
    const dds_entity_t result = end->topic < 0 ? end->topic : create(participant, end->topic, qos, listener);
    dds_delete_qos(qos);
    end->entity = result;
    if (result > 0)
        return true;
    topic_close_end(end);
    return FAIL(error, TCT_HOST_REFUSED, "Cyclone DDS cannot open %s: %s", topic->name, dds_strretcode(result));
}

bool topic_open_writer(const struct topic *topic, dds_entity_t participant, struct topic_end *writer,
                       struct tct_error *error)
{
    return open_end(topic, participant, dds_create_writer, NULL, writer, error);
}

bool topic_open_reader(const struct topic *topic, dds_entity_t participant, dds_on_data_available_fn on_data,
                       void *context, struct topic_end *reader, struct tct_error *error)
{
    dds_listener_t *listener = dds_create_listener(context);
    dds_lset_data_available(listener, on_data);
    const bool is_open = open_end(topic, participant, dds_create_reader, listener, reader, error);
    dds_delete_listener(listener);
    return is_open;
}

void topic_close_end(struct topic_end *end)
{
    if (end->entity > 0)
        dds_delete(end->entity);
    if (end->topic > 0)
        dds_delete(end->topic);
    *end = (struct topic_end){0};
}

static void fill_stamp(void *place, int64_t wall_time_ns)
{
    struct stamp {
        int32_t seconds;
        uint32_t nanoseconds;
    } *stamp = place;
    if (stamp->seconds == 0 && stamp->nanoseconds == 0)
        *stamp = (struct stamp){(int32_t)(wall_time_ns / TCT_S), (uint32_t)(wall_time_ns % TCT_S)};
}

bool topic_send(const struct topic *topic, const struct topic_end *writer, void *value, int64_t time_ns)
{
    const int64_t wall_time_ns = time_ns + (dds_time() - cli_now());
    if (topic->facts->has_stamp)
        fill_stamp((char *)value + topic->facts->stamp_offset, wall_time_ns);
    struct message *message = message_create(writer->message_type);
    return message &&
           message_send(message, tct_ros_encode(topic->type, value, message->bytes), writer->entity, wall_time_ns);
}
