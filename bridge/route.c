/* What the two directions share: the topic, the counters, and saying why another end does not match. */
#include "route.h"

#include "cli.h"
#include "failure.h"
#include "fields.h"

#include <stdlib.h>
#include <string.h>

static const int64_t REFUSAL_SHOWN_NS = 5 * TCT_S;

static bool load(struct route *route, struct tct_error *error)
{
    const json_t *ros = value_at(route->entry, "ros");
    const struct topic_qos qos = {text_is(ros, "reliability", "reliable"),
                                  text_is(ros, "durability", "transient-local"), (int32_t)number_at(ros, "depth")};
    route->channel = text_at(route->entry, "name");
    route->is_latest = text_is(route->entry, "kind", "latest");
    route->every = (uint64_t)number_at(ros, "every");
    if (tct_type_load(text_at(route->entry, "description"), &route->type, error) != TCT_OK)
        return false;
    route->id = tct_type_identify(route->type);
    route->value = calloc(1, route->id.size);
    return route->value ? topic_init(&route->topic, text_at(ros, route->direction->key), qos, route->type,
                                     text_at(route->entry, "ros_package"), error)
                        : FAIL_NO_MEMORY(error);
}

struct route *route_create(json_t *entry, struct network *network, struct tct_error *error)
{
    const struct direction *direction = *text_at(entry, "ros.publish") ? &publishing : &subscribing;
    struct route *route = calloc(1, direction->size);
    if (!route) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *route = (struct route){direction, network, json_incref(entry), .refusal_lock = PTHREAD_MUTEX_INITIALIZER};
    if (load(route, error))
        return route;
    route_destroy(route);
    return NULL;
}

void route_open(struct route *route, struct tct_peer *peer)
{
    if (route->is_open)
        return;
    route->is_open = route->direction->open(route, peer, &route->failure);
    if (route->is_open)
        cli_say("tactus: %s %s as %s %s channel \"%s\"", route->direction->is_outward ? "publishing" : "subscribing to",
                route->topic.name, route->topic.facts->name, route->direction->is_outward ? "from" : "for",
                route->channel);
}

void route_begin_close(struct route *route)
{
    if (route->is_open && route->direction->begin_close)
        route->direction->begin_close(route);
}

void route_destroy(struct route *route)
{
    route_begin_close(route);
    if (route->is_open)
        route->direction->close(route);
    topic_free(&route->topic);
    tct_type_free(route->type);
    json_decref(route->entry);
    free(route->value);
    free(route);
}

/* The first reason is kept for a while, so that a flood of different ones does not make a flood of lines. */
void route_refuse(struct route *route, const char *format, ...)
{
    const int64_t now_ns = cli_now();
    pthread_mutex_lock(&route->refusal_lock);
    if (now_ns >= route->refusal_ends_ns) {
        va_list values;
        va_start(values, format);
        char *reason = stpcpy(route->refusal.message, "a message was refused: ");
        vsnprintf(reason, sizeof route->refusal.message - (size_t)(reason - route->refusal.message), format, values);
        va_end(values);
        route->refusal_ends_ns = now_ns + REFUSAL_SHOWN_NS;
    }
    route->refused++;
    pthread_mutex_unlock(&route->refusal_lock);
}

void route_begin_survey(struct route *route)
{
    route->matched = route->incompatible = 0;
    route->objection = (struct tct_error){0};
}

/* Two tables that define the same type put it in two packages, unless they name one. The hash shows that it is the
 * same. */
static bool is_twin_welcome(struct route *route, const struct endpoint *endpoint)
{
    char package[TOPIC_NAME_SIZE];
    snprintf(package, sizeof package, "%.*s", (int)strcspn(endpoint->dds_type_name, ":"), endpoint->dds_type_name);
    struct topic twin;
    const bool is_welcome =
        topic_init(&twin, route->topic.name, route->topic.qos, route->type, package, &(struct tct_error){0}) &&
        strcmp(twin.dds_type_name, endpoint->dds_type_name) == 0 && strcmp(twin.hash, endpoint->hash) == 0 &&
        route->direction->meet_twin(route, &twin, endpoint);
    topic_free(&twin);
    return is_welcome;
}

/* A subscriber matches a publisher that offers at least what it asks for. */
static bool has_fitting_qos(const struct route *route, const struct endpoint *endpoint, struct tct_error *why)
{
    const struct topic_qos *own = &route->topic.qos;
    const bool is_outward = route->direction->is_outward;
    if (own->is_reliable != endpoint->is_reliable && endpoint->is_reliable == is_outward)
        return FAIL(why, TCT_INVALID, "a %s does not match, since it is %s and the table's reliability is not",
                    route->direction->partner, is_outward ? "reliable" : "best-effort");
    if (own->is_transient_local != endpoint->is_transient_local && endpoint->is_transient_local == is_outward)
        return FAIL(why, TCT_INVALID, "a %s does not match, since it is %s and the table's durability is not",
                    route->direction->partner, is_outward ? "transient-local" : "volatile");
    return true;
}

static bool has_fitting_type(struct route *route, const struct endpoint *endpoint, struct tct_error *why)
{
    const struct topic *topic = &route->topic;
    if (strcmp(endpoint->dds_type_name, topic->dds_type_name) != 0)
        return is_twin_welcome(route, endpoint) ||
               FAIL(why, TCT_INVALID, "a %s has the type %.160s, and not %.256s", route->direction->partner,
                    endpoint->dds_type_name, topic->dds_type_name);
    return endpoint_may_have_hash(endpoint, topic->hash) ||
           FAIL(why, TCT_INVALID, "a %s has another definition of %.200s: its hash is %s, and the channel's is %s",
                route->direction->partner, topic->facts->name, endpoint->hash, topic->hash);
}

void route_survey(struct route *route, const struct endpoint *endpoint, bool is_settled)
{
    if (!route->is_open || strcmp(endpoint->dds_name, route->topic.dds_name) != 0)
        return;
    if (!has_fitting_type(route, endpoint, &route->objection) || !has_fitting_qos(route, endpoint, &route->objection)) {
        route->incompatible++;
    } else if (route->direction->is_matched(route, endpoint->handle)) {
        route->matched++;
    } else if (is_settled && !endpoint->is_bridge) {
        (void)FAIL(
            &route->objection, TCT_INVALID,
            "a %s does not match, since it has a deadline, liveliness, ownership, partition or encoding that the "
            "bridge does not",
            route->direction->partner);
        route->incompatible++;
    }
}

/* Returns whether it has changed. */
static bool update_trouble(struct route *route)
{
    pthread_mutex_lock(&route->refusal_lock);
    struct tct_error trouble = cli_now() < route->refusal_ends_ns ? route->refusal : (struct tct_error){0};
    pthread_mutex_unlock(&route->refusal_lock);
    if (!route->is_open)
        trouble = route->failure;
    else if (route->incompatible > 0)
        trouble = route->objection;
    if (strcmp(trouble.message, route->trouble.message) == 0)
        return false;
    route->trouble = trouble;
    if (*trouble.message)
        cli_say("tactus: %s: %s", route->topic.name, trouble.message);
    return true;
}

bool route_gather_news(struct route *route, struct tct_ros_news *news)
{
    bool has_news = update_trouble(route) || route->matched != route->told.matched ||
                    route->incompatible != route->told.incompatible;
    *news =
        (struct tct_ros_news){route->channel, route->matched, route->incompatible, .trouble = route->trouble.message};
#define SUBTRACT(name, help)                     \
    news->name = route->name - route->told.name; \
    has_news |= news->name > 0;
    TCT_ROS_COUNTERS(SUBTRACT)
    return has_news;
}

void route_note_told(struct route *route, const struct tct_ros_news *news)
{
    route->told.matched = news->matched;
    route->told.incompatible = news->incompatible;
#define ADD(name, help) route->told.name += news->name;
    TCT_ROS_COUNTERS(ADD)
}
