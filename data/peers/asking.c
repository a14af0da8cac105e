/* The public calls that are one request each. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/peers/peer.h"
#include "hal/clock.h"
#include "table/document.h"

#include <string.h>
#include <tactus/ros.h>

static enum tct_status check_call(const struct tct_peer *peer, bool has_arguments, const char *function,
                                  struct tct_error *error)
{
    if (!peer || !has_arguments)
        return FAIL(error, TCT_INVALID, "%s was given NULL where it needs a peer, a text or a place for one", function);
    return context_may_block(function, error);
}

/* With the lock held. A request is never sent twice, since the first may have been carried out. */
static enum tct_status connect_and_ask(struct tct_peer *peer, json_t *request, struct reply *reply,
                                       struct tct_error *error)
{
    const enum tct_status status =
        peer_is_connected(peer) ? TCT_OK : peer_connect(peer, hal_now() + PEER_ANSWER_NS, error);
    if (status == TCT_OK)
        return peer_ask(peer, request, reply, error);
    json_decref(request);
    return status;
}

static enum tct_status ask(struct tct_peer *peer, json_t *request, struct reply *reply, struct tct_error *error)
{
    pthread_mutex_lock(&peer->lock);
    const enum tct_status status = connect_and_ask(peer, request, reply, error);
    pthread_mutex_unlock(&peer->lock);
    return status;
}

static enum tct_status insist_and_unlock(struct tct_peer *peer, json_t *request, struct tct_error *error)
{
    const enum tct_status status = peer_insist(peer, request, error);
    pthread_mutex_unlock(&peer->lock);
    return status;
}

static enum tct_status insist_separately(const struct tct_peer *peer, json_t *request, struct tct_error *error)
{
    struct tct_peer *second = NULL;
    enum tct_status status = peer_create(peer->name, &second, error);
    if (status != TCT_OK)
        return status;
    second->directory = peer->directory;
    status = peer_insist(second, request, error);
    peer_destroy(second);
    return status;
}

/* It goes by a connection of its own if the peer's is clogged, or another thread is waiting for a reply on that. */
static enum tct_status ask_urgently(struct tct_peer *peer, json_t *request, struct tct_error *error)
{
    const bool is_free = pthread_mutex_trylock(&peer->lock) == 0;
    enum tct_status status = is_free ? insist_and_unlock(peer, request, error) : TCT_TIMED_OUT;
    if (status == TCT_TIMED_OUT)
        status = insist_separately(peer, request, error);
    if (!is_free && status != TCT_OK && status != TCT_PENDING && status != TCT_NOT_RUNNING) {
        pthread_mutex_lock(&peer->lock);
        status = insist_and_unlock(peer, request, error);
    }
    json_decref(request);
    return status;
}

/* A body that is a string is the text, and any other is written out. */
static enum tct_status ask_for_text(struct tct_peer *peer, json_t *request, char **text, struct tct_error *error)
{
    struct reply reply = {0};
    *text = NULL;
    const enum tct_status status = ask(peer, request, &reply, error);
    if (status != TCT_OK)
        return status;
    *text = json_is_string(reply.body) ? strdup(json_string_value(reply.body)) : json_dumps(reply.body, JSON_INDENT(2));
    reply_clear(&reply);
    return *text ? TCT_OK : FAIL_NO_MEMORY(error);
}

/* The YAML reader can say where. */
static enum tct_status refuse_encoding(const char *yaml, struct tct_error *error)
{
    yaml_document_t document;
    const enum tct_status status = document_parse("the text", yaml, &document, error);
    if (status != TCT_OK)
        return status;
    yaml_document_delete(&document);
    return FAIL(error, TCT_INVALID, "the text is not valid UTF-8");
}

/* `command` may be NULL. A reply has a body only to say why the command has not finished. */
static enum tct_status send_yaml(struct tct_peer *peer, const char *op, const char *command, const char *yaml,
                                 struct tct_error *error)
{
    json_error_t mistake;
    json_t *request = json_pack_ex(&mistake, 0, "{ss ss* ss}", "op", op, "command", command, "yaml", yaml);
    if (!request && json_error_code(&mistake) == json_error_invalid_utf8)
        return refuse_encoding(yaml, error);
    struct reply reply = {0};
    enum tct_status status = ask(peer, request, &reply, error);
    if (status == TCT_OK && json_is_string(reply.body))
        status = FAIL(error, TCT_PENDING, "%s", json_string_value(reply.body));
    reply_clear(&reply);
    return status;
}

enum tct_status tct_peer_describe(struct tct_peer *peer, char **json, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, json, __func__, error);
    return status != TCT_OK ? status : ask_for_text(peer, json_pack("{ss}", "op", "describe"), json, error);
}

enum tct_status tct_peer_get_some(struct tct_peer *peer, const char *const *names, size_t count, enum tct_format format,
                                  char **text, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, text && (names || count == 0), __func__, error);
    if (status != TCT_OK)
        return status;
    *text = NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < count && list; i++)
        list = json_with_item(list, json_string(names[i]));
    if (!list)
        return FAIL(error, TCT_INVALID, "a parameter's name is NULL, or is not valid UTF-8");
    return ask_for_text(peer, json_pack("{ss sb so}", "op", "get", "json", format == TCT_FORMAT_JSON, "names", list),
                        text, error);
}

enum tct_status tct_peer_get(struct tct_peer *peer, enum tct_format format, char **text, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, text, __func__, error);
    if (status != TCT_OK)
        return status;
    return ask_for_text(peer, json_pack("{ss sb}", "op", "get", "json", format == TCT_FORMAT_JSON), text, error);
}

enum tct_status tct_peer_set(struct tct_peer *peer, const char *yaml, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, yaml, __func__, error);
    return status != TCT_OK ? status : send_yaml(peer, "set", NULL, yaml, error);
}

enum tct_status tct_peer_call(struct tct_peer *peer, const char *command, const char *yaml, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, command, __func__, error);
    return status != TCT_OK ? status : send_yaml(peer, "call", command, yaml ? yaml : "{}", error);
}

/* No note is too long or too odd for the fault to latch. */
enum tct_status tct_peer_fault(struct tct_peer *peer, const char *note, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, true, __func__, error);
    if (status != TCT_OK)
        return status;
    char printable[160];
    text_format(printable, sizeof printable, "%s", note ? note : "");
    return ask_urgently(peer, json_pack("{ss ss}", "op", "fault", "note", printable), error);
}

enum tct_status tct_peer_stop(struct tct_peer *peer, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, true, __func__, error);
    return status != TCT_OK ? status : ask_urgently(peer, json_pack("{ss}", "op", "stop"), error);
}

enum tct_status tct_peer_cut_short(struct tct_peer *peer, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, true, __func__, error);
    return status != TCT_OK ? status
                            : ask_urgently(peer, json_pack("{ss sb}", "op", "stop", "cuts_short", true), error);
}

enum tct_status tct_peer_rearm(struct tct_peer *peer, struct tct_error *error)
{
    const enum tct_status status = check_call(peer, true, __func__, error);
    return status != TCT_OK ? status : ask(peer, json_pack("{ss}", "op", "rearm"), NULL, error);
}

static json_t *news_json(const struct tct_ros_news *news)
{
    char trouble[sizeof(struct tct_error){0}.message];
    text_format(trouble, sizeof trouble, "%s", news->trouble ? news->trouble : "");
    json_t *object = json_pack("{ss}", "trouble", trouble);
#define WITH_NUMBER(name, help) object = json_with(object, #name, json_integer((json_int_t)news->name));
    WITH_NUMBER(matched, "")
    WITH_NUMBER(incompatible, "")
    TCT_ROS_COUNTERS(WITH_NUMBER)
#undef WITH_NUMBER
    return object;
}

enum tct_status tct_peer_tell_ros(struct tct_peer *peer, const struct tct_ros_news *news, size_t count,
                                  struct tct_error *error)
{
    const enum tct_status status = check_call(peer, news || count == 0, __func__, error);
    if (status != TCT_OK)
        return status;
    if (count > TCT_MAX_ROS_NEWS)
        return FAIL(error, TCT_INVALID, "%s takes the news of at most %d channels at once", __func__, TCT_MAX_ROS_NEWS);
    json_t *all = json_object();
    for (size_t i = 0; i < count; i++)
        all = json_with(all, news[i].channel, news_json(&news[i]));
    return ask(peer, json_pack("{ss so}", "op", "ros", "news", all), NULL, error);
}
