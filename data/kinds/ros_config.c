/* The keys, defaults and rules of the `ros` sections. */
#include "data/kinds/ros_config.h"

#include "table/keys.h"

#include <string.h>

#define TOPIC(field) offsetof(struct tct_ros_topic_config, field)
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

enum {
    DEFAULT_DEPTH = 10 /* as in ROS */
};

static const struct word reliability_words[] = {
    {"reliable", TCT_ROS_RELIABLE}, {"best-effort", TCT_ROS_BEST_EFFORT}, {"best_effort", TCT_ROS_BEST_EFFORT}, {0}};
static const struct word durability_words[] = {{"volatile", TCT_ROS_VOLATILE},
                                               {"transient-local", TCT_ROS_TRANSIENT_LOCAL},
                                               {"transient_local", TCT_ROS_TRANSIENT_LOCAL},
                                               {0}};
enum {
    RELIABILITY_KEY = 3,
    DURABILITY_KEY
};
static const struct key topic_keys[] = {
    {"publish", KEY_TEXT, .offset = TOPIC(publish)},
    {"subscribe", KEY_TEXT, .offset = TOPIC(subscribe), .instead_of = "publish"},
    {"every", KEY_NUMBER, TOPIC(every), COUNT(1, 1000000)},
    {"reliability", KEY_CHOICE, TOPIC(reliability), .words = reliability_words},
    {"durability", KEY_CHOICE, TOPIC(durability), .words = durability_words},
    {"depth", KEY_NUMBER, TOPIC(depth), COUNT(1, 10000)},
};

const struct section ros_topic_section = {"ros", "under a channel's ros",
                                          SECTION_OF(struct tct_ros_topic_config, topic_keys)};

/* A reliable publisher and a best-effort subscriber each match both sorts. Only a reliable subscriber is sent what was
 * published before it came. */
void ros_fill_defaults(struct tct_channel_config *channel)
{
    struct tct_ros_topic_config *ros = &channel->ros;
    if (!ros_topic_of(ros))
        return;
    if (ros->subscribe && !channel->share)
        channel->share = TCT_SHARE_WRITE;
    if (!ros->durability)
        ros->durability = TCT_ROS_VOLATILE;
    if (!ros->reliability)
        ros->reliability =
            ros->subscribe && ros->durability == TCT_ROS_VOLATILE ? TCT_ROS_BEST_EFFORT : TCT_ROS_RELIABLE;
    fill(&ros->every, 1);
    fill(&ros->depth, DEFAULT_DEPTH);
}

static const char *objection_to_topic(const char *topic)
{
    if (strlen(topic) >= ROS_TOPIC_SIZE)
        return "is longer than 247 bytes";
    if (*topic != '/')
        return "must begin with a slash, since the bridge is in no namespace";
    for (const char *at = topic; *at;) {
        const size_t length = strspn(++at, LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS);
        if (at[length] != '/' && at[length] != '\0')
            return "may have only letters, digits, underscores and slashes";
        if (length == 0)
            return "needs a word after each slash";
        if (strspn(at, DIGITS) > 0)
            return "has a word that begins with a digit";
        at += length;
    }
    return NULL;
}

enum tct_status ros_check(const struct tct_channel_config *channel, struct complaint *complaint)
{
    const struct tct_ros_topic_config *ros = &channel->ros;
    const char *topic = ros_topic_of(ros);
    if (!topic)
        return ros->every || ros->reliability || ros->durability || ros->depth
                   ? COMPLAIN(complaint, ros, "ros needs a topic to publish or to subscribe to")
                   : TCT_OK;
    const void *field = ros->publish ? &ros->publish : &ros->subscribe;
    const struct rule rules[] = {
        {ros->publish && ros->subscribe, &ros->subscribe,
         "ros takes only one of publish and subscribe, or each message would be sent back; use two channels"},
        {!channel->type && !channel->resolved, field, "ROS needs the type of its values, and not only their size"},
        {channel->from != NULL, field, "ros belongs in the table of the runtime that it is from"},
        {ros->publish && channel->share == TCT_SHARE_NONE, &channel->share,
         "the bridge is another process, so to publish it needs share: read"},
        {ros->subscribe && channel->share && channel->share != TCT_SHARE_WRITE, &channel->share,
         "the bridge is another process, so to subscribe it needs share: write"},
        {ros->subscribe && channel->publish == TCT_PUBLISH_AT_DEADLINE, &channel->publish,
         "a message from ROS has no deadline here to be published at"},
        {ros->subscribe && channel->kind == TCT_CHANNEL_LATEST && !channel->max_age_ns, field,
         "a latest that subscribes needs a max_age, or its last message would stay in force when the link is cut"},
    };
    if (validate_rules(rules, COUNT_OF(rules), complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    const char *objection = objection_to_topic(topic);
    return objection ? COMPLAIN(complaint, field, "the topic \"%.64s\" %s", topic, objection) : TCT_OK;
}

json_t *ros_describe(const struct tct_ros_topic_config *ros)
{
    if (!ros_topic_of(ros))
        return json_null();
    return json_pack("{ss* ss* sI ss ss sI}", "publish", ros->publish, "subscribe", ros->subscribe, "every",
                     (json_int_t)ros->every, "reliability", key_word(&topic_keys[RELIABILITY_KEY], ros->reliability),
                     "durability", key_word(&topic_keys[DURABILITY_KEY], ros->durability), "depth",
                     (json_int_t)ros->depth);
}

static const struct key keys[] = {
    {"package", KEY_TEXT, .offset = offsetof(struct tct_ros_config, package)},
};

static enum tct_status check(const void *config, struct complaint *complaint)
{
    const struct tct_ros_config *ros = config;
    const char *name = ros->package;
    if (!name || (strspn(name, LOWER_CASE) > 0 && !name[strspn(name, LOWER_CASE "_" DIGITS)] && !strstr(name, "__") &&
                  name[strlen(name) - 1] != '_' && strlen(name) < TCT_NAME_SIZE))
        return TCT_OK;
    return COMPLAIN(complaint, &ros->package,
                    "the package \"%.64s\" must be lower snake case of at most 63 bytes, such as walker_msgs", name);
}

const struct section ros_section = {"ros", "under ros at the top level", SECTION_OF(struct tct_ros_config, keys),
                                    .check = check};
