/* A route whose channel is as it was is left alone, so that adding one channel disturbs no other. */
#include "routes.h"

#include "failure.h"
#include "fields.h"

/* Each has only what a route is made from, and so is equal for as long as the route can stay. */
static json_t *list_entries(const json_t *about)
{
    json_t *entries = json_array();
    size_t index;
    const json_t *channel;
    json_array_foreach(value_at(about, "channels"), index, channel) {
        if (!json_is_object(value_at(channel, "ros")))
            continue;
        json_t *entry = json_pack("{ss ss ss sO ss}", "name", text_at(channel, "name"), "kind",
                                  text_at(channel, "kind"), "description", text_at(channel, "description"), "ros",
                                  value_at(channel, "ros"), "ros_package", text_at(about, "ros_package"));
        if (json_array_append_new(entries, entry) != 0) {
            json_decref(entries);
            return NULL;
        }
    }
    return entries;
}

/* Takes the route's entry out of the list, and returns whether it was there. */
static bool cross_off(json_t *entries, const struct route *route)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (json_equal(json_array_get(entries, i), route->entry))
            return json_array_remove(entries, i) == 0;
    return false;
}

/* Leaves in `entries` those that have no route. */
static void keep_only(struct routes *routes, json_t *entries)
{
    struct route *leaving[TCT_MAX_CHANNELS];
    size_t leaving_count = 0;
    const size_t count = routes->count;
    routes->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct route *route = routes->each[i];
        if (cross_off(entries, route)) {
            routes->each[routes->count++] = route;
        } else {
            route_begin_close(route);
            leaving[leaving_count++] = route;
        }
    }
    for (size_t i = 0; i < leaving_count; i++) { /* commands end first, since closing a publisher can wait */
        if (!leaving[i]->direction->is_outward) {
            route_destroy(leaving[i]);
            leaving[i] = NULL;
        }
    }
    for (size_t i = 0; i < leaving_count; i++)
        if (leaving[i])
            route_destroy(leaving[i]);
}

bool routes_follow(struct routes *routes, const json_t *about, struct tct_error *error)
{
    json_t *entries = list_entries(about);
    keep_only(routes, entries);
    bool is_good = entries || FAIL_NO_MEMORY(error);
    for (size_t i = 0; is_good && i < json_array_size(entries) && routes->count < TCT_MAX_CHANNELS; i++) {
        struct route *route = route_create(json_array_get(entries, i), routes->network, error);
        is_good = route != NULL;
        if (route)
            routes->each[routes->count++] = route;
    }
    json_decref(entries);
    return is_good;
}

size_t routes_largest_message(const struct routes *routes)
{
    size_t largest = 0;
    for (size_t i = 0; i < routes->count; i++)
        if (routes->each[i]->topic.facts->most_bytes > largest)
            largest = routes->each[i]->topic.facts->most_bytes;
    return largest;
}

void routes_open(struct routes *routes, struct tct_peer *peer)
{
    for (size_t i = 0; i < routes->count; i++) {
        if (routes->each[i]->is_open)
            continue;
        route_open(routes->each[i], peer);
        routes->needs_survey = true;
    }
}

struct survey {
    struct routes *routes;
    bool is_of_subscribers, is_settled;
};

static void show_to_routes(void *context, const struct endpoint *endpoint)
{
    const struct survey *survey = context;
    for (size_t i = 0; i < survey->routes->count; i++)
        if (survey->routes->each[i]->direction->is_outward == survey->is_of_subscribers)
            route_survey(survey->routes->each[i], endpoint, survey->is_settled);
}

bool routes_survey(struct routes *routes)
{
    struct network *network = routes->network;
    bool has_changed = endpoints_have_changed(&network->publishers);
    has_changed |= endpoints_have_changed(&network->subscribers);
    if (has_changed || routes->needs_survey) {
        for (size_t i = 0; i < routes->count; i++)
            route_begin_survey(routes->each[i]);
        endpoints_visit_all(&network->publishers, show_to_routes, &(struct survey){routes, false, !has_changed});
        endpoints_visit_all(&network->subscribers, show_to_routes, &(struct survey){routes, true, !has_changed});
    }
    routes->needs_survey = has_changed;
    bool is_any_matched = false;
    for (size_t i = 0; i < routes->count; i++)
        is_any_matched |= routes->each[i]->matched > 0;
    return is_any_matched;
}

static enum tct_status tell_some(struct route **routes, size_t count, struct tct_peer *peer, bool is_due,
                                 struct tct_error *error)
{
    struct tct_ros_news news[TCT_MAX_ROS_NEWS];
    for (size_t i = 0; i < count; i++)
        is_due |= route_gather_news(routes[i], &news[i]);
    const enum tct_status status = is_due ? tct_peer_tell_ros(peer, news, count, error) : TCT_OK;
    for (size_t i = 0; status == TCT_OK && i < count; i++)
        route_note_told(routes[i], &news[i]);
    return status;
}

enum tct_status routes_tell(struct routes *routes, struct tct_peer *peer, bool is_due, struct tct_error *error)
{
    size_t from = 0;
    for (; routes->count - from > TCT_MAX_ROS_NEWS; from += TCT_MAX_ROS_NEWS)
        if (tell_some(routes->each + from, TCT_MAX_ROS_NEWS, peer, is_due, error) != TCT_OK)
            return error->status;
    return tell_some(routes->each + from, routes->count - from, peer, is_due, error);
}
