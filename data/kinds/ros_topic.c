/* A ROS topic's record, and how a bridge's news gets there. Only the socket's thread changes a record. */
#include "data/kinds/ros_topic.h"

#include "base/error.h"
#include "base/text.h"
#include "data/kinds/channels.h"
#include "executor/runtime.h"
#include "telemetry/reports/values.h"

#include <tactus/ros.h>

struct ros_record {
    struct record head;
    uint32_t is_published;
    char topic[ROS_TOPIC_SIZE];
    char trouble[sizeof(struct tct_event){0}.message];
    struct counter is_bridged, matched, incompatible;
    TCT_ROS_COUNTERS(RECORD_COUNTER)
};

static json_t *report(const void *bytes)
{
    const struct ros_record *record = bytes;
    struct tct_ros_news stats = {.matched = counter_read(&record->matched),
                                 .incompatible = counter_read(&record->incompatible)};
    TCT_ROS_COUNTERS(READ_COUNTER)
    json_t *object =
        json_pack("{so ss sb}", "topic", report_text(record->topic, sizeof record->topic), "direction",
                  record->is_published ? "publish" : "subscribe", "bridged", counter_read(&record->is_bridged) != 0);
    REPORT_COUNTER(matched, "")
    REPORT_COUNTER(incompatible, "")
    TCT_ROS_COUNTERS(REPORT_COUNTER)
    return json_with(object, "trouble", report_text_if_any(record->trouble, sizeof record->trouble));
}

static const struct tct_metric metrics[] = {
    {"topic", TCT_METRIC_STATE, "The channel's topic in ROS", "topic", .title = "topic"},
    {"direction", TCT_METRIC_STATE, "Whether it is published or subscribed to", "direction", .title = "direction"},
    {"bridged", TCT_METRIC_GAUGE, "Whether a bridge is looking after it", .title = "bridged"},
    {"matched", TCT_METRIC_GAUGE, "Subscribers or publishers at the other end", .title = "matched"},
    {"incompatible", TCT_METRIC_GAUGE, "Those that have another type or QoS", .title = "incompatible"},
    TCT_ROS_COUNTERS(COUNTER_METRIC){0},
};

const struct record_type ros_record_type = {"ROS topic", sizeof(struct ros_record), report,
                                            .metrics = {"ros", "ros", "channel", .metrics = metrics}};

enum tct_status ros_topic_open(struct ros_topic *topic, struct tct_runtime *runtime, struct tct_channel_config *config,
                               struct tct_error *error)
{
    struct tct_ros_topic_config *ros = &config->ros;
    if (!ros_topic_of(ros))
        return TCT_OK;
    text_copy(topic->name, sizeof topic->name, ros_topic_of(ros));
    struct ros_record initial = {.is_published = ros->publish != NULL};
    *(initial.is_published ? &ros->publish : &ros->subscribe) = topic->name;
    text_copy(initial.topic, sizeof initial.topic, topic->name);
    struct record *added;
    const enum tct_status status =
        telemetry_add(&runtime->telemetry, &ros_record_type, config->name, &initial, &added, error);
    if (status != TCT_OK)
        return status;
    topic->record = (struct ros_record *)added;
    event_source_init(&topic->trouble, &runtime->events, TCT_EVENT_DROP, event_describe_by_text, added->name);
    topic->trouble.text = topic->trouble_text;
    return TCT_OK;
}

void ros_topic_close(struct ros_topic *topic, struct tct_runtime *runtime)
{
    if (!topic->record)
        return;
    event_source_retire(&topic->trouble);
    telemetry_give_back(&runtime->telemetry, &topic->record->head);
}

/* A trouble that keeps changing its words raises no more events than one that does not. */
static void set_trouble(struct ros_topic *topic, struct tct_runtime *runtime, const char *trouble)
{
    char text[sizeof topic->record->trouble];
    text_format(text, sizeof text, "%s", trouble ? trouble : "");
    if (strcmp(text, topic->record->trouble) == 0)
        return;
    telemetry_begin_change(&runtime->telemetry);
    memcpy(topic->record->trouble, text, sizeof text);
    telemetry_end_change(&runtime->telemetry);
    if (*text && event_source_is_idle(&topic->trouble))
        events_copy_text(&runtime->events, topic->trouble_text, sizeof topic->trouble_text, text);
    if (*text)
        event_raise(&topic->trouble, &(struct occurrence){0});
}

static void take_news(struct ros_topic *topic, struct tct_runtime *runtime, const json_t *news)
{
    struct ros_record *record = topic->record;
#define NUMBER(name) (uint64_t) json_integer_value(json_object_get(news, #name))
#define ADD_COUNTER(name, help) counter_add(&record->name, NUMBER(name));
    counter_set(&record->is_bridged, news != NULL);
    counter_set(&record->matched, NUMBER(matched));
    counter_set(&record->incompatible, NUMBER(incompatible));
    TCT_ROS_COUNTERS(ADD_COUNTER)
#undef ADD_COUNTER
#undef NUMBER
    set_trouble(topic, runtime, json_string_value(json_object_get(news, "trouble")));
}

enum tct_status ros_topics_hear(void *context, const struct client *client, json_t *request, struct reply *reply,
                                struct tct_error *error)
{
    (void)reply;
    struct tct_runtime *runtime = context;
    struct channels *channels = channels_of(runtime);
    if (channels->bridge && channels->bridge != client)
        return FAIL(error, TCT_BUSY, "runtime \"%s\" has a bridge already: %s", runtime->telemetry.run->head.name,
                    channels->bridge->text);
    channels->bridge = client;
    const char *name;
    const json_t *news;
    pthread_mutex_lock(&channels->lock);
    json_object_foreach(json_object_get(request, "news"), name, news) {
        struct channel_item *item = kind_find(runtime, &channel_kind, name);
        if (item && item->ros.record)
            take_news(&item->ros, runtime, news);
    }
    pthread_mutex_unlock(&channels->lock);
    return TCT_OK;
}

void ros_topics_forget_peer(struct tct_runtime *runtime, const struct client *client)
{
    struct channels *channels = channels_of(runtime);
    if (channels->bridge != client)
        return;
    channels->bridge = NULL;
    size_t at = 0;
    pthread_mutex_lock(&channels->lock);
    for (struct channel_item *item; (item = slots_next(kind_items(runtime, &channel_kind), &at));)
        if (item->ros.record)
            take_news(&item->ros, runtime, NULL);
    pthread_mutex_unlock(&channels->lock);
}
