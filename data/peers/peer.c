/* Connecting to a runtime, and asking it things. */
#include "data/peers/peer.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/peers/keeper.h"
#include "hal/clock.h"
#include "hal/descriptor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const int64_t RETRY_NS = 10 * TCT_MS;

/* So that a request is not carried out just as its sender gives up on it. */
static const int64_t MARGIN_NS = 2500 * TCT_MS;

/* Nothing holds up a greeting, a fault or a stop, so a runtime that takes longer over one is not running. */
static const int64_t PROMPT_NS = 2 * TCT_S;

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER; /* also for changing a peer's descriptor */
static struct tct_peer *list;

static void lock_list(void)
{
    pthread_mutex_lock(&list_lock);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&list_lock);
}

/* A child that kept a connection would take its parent's replies, and hold its place after its death. */
static void disconnect_in_child(void)
{
    for (struct tct_peer *peer = list; peer; peer = peer->next) {
        peer->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        hal_close(&peer->fd);
        hal_close(&peer->new_fd);
        handles_leave_to_parent(&peer->handles);
    }
    unlock_list();
}

static void watch_for_forks(void)
{
    pthread_atfork(lock_list, unlock_list, disconnect_in_child);
}

enum tct_status peer_create(const char *name, struct tct_peer **peer, struct tct_error *error)
{
    const char *objection = text_objection_to_name(name, '/');
    if (objection)
        return FAIL(error, TCT_INVALID, "the runtime's name \"%.64s\" %s", name, objection);
    struct tct_peer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    *made = (struct tct_peer){.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1, .new_fd = -1};
    handles_init(&made->handles);
    text_copy(made->name, sizeof made->name, name);
    text_copy(made->directory.text, sizeof made->directory.text, hal_segment_directory());

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    lock_list();
    made->next = list;
    *peer = list = made;
    unlock_list();
    return TCT_OK;
}

void peer_destroy(struct tct_peer *peer)
{
    keeper_end(peer);
    lock_list();
    struct tct_peer **link = &list;
    while (*link != peer)
        link = &(*link)->next;
    *link = peer->next;
    hal_close(&peer->fd);
    unlock_list();
    free(peer);
}

bool peer_is_connected(const struct tct_peer *peer)
{
    return peer->fd >= 0 && !hal_socket_has_ended(peer->fd);
}

static enum tct_status explain(const struct tct_peer *peer, int failure, struct tct_error *error)
{
    if (failure == EPIPE || failure == ECONNRESET)
        return FAIL(error, TCT_NOT_RUNNING, "runtime \"%s\" has closed, or its process has ended", peer->name);
    if (failure == EAGAIN)
        return FAIL(error, TCT_TIMED_OUT, "runtime \"%s\" has not answered; its process may be stopped", peer->name);
    return FAIL_OS(error, failure, "cannot talk to runtime \"%s\"", peer->name);
}

/* Takes the request over. A connection that has ended is no failure here, since a refusal may be waiting in it. */
static enum tct_status send_request(struct tct_peer *peer, int fd, json_t *request, struct tct_error *error)
{
    request = json_with(request, "id", json_integer(++peer->last_id));
    char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!text)
        return FAIL_NO_MEMORY(error);
    const size_t size = strlen(text);
    const int failure = size <= REQUEST_BYTES ? hal_socket_send(fd, &(struct hal_message){.bytes = text, size}) : 0;
    free(text);
    if (size > REQUEST_BYTES)
        return FAIL(error, TCT_TOO_BIG, "the request has %zu bytes, and the limit is %d", size, REQUEST_BYTES);
    return failure && failure != EPIPE ? explain(peer, failure, error) : TCT_OK;
}

static enum tct_status await_reply(const struct tct_peer *peer, int fd, json_int_t wanted, int64_t until_ns,
                                   struct reply *reply, struct tct_error *error)
{
    for (;;) {
        const int64_t left_ns = until_ns - hal_now();
        hal_poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, max_i64(left_ns, 0));
        json_int_t id = 0;
        struct tct_error refusal;
        const int failure = wire_receive_reply(fd, &id, reply, &refusal);
        if (failure && (failure != EAGAIN || left_ns <= 0))
            return explain(peer, failure, error);
        if (!failure && id == wanted && refusal.status == TCT_OK)
            return TCT_OK;
        reply_clear(reply);
        if (!failure && (id == wanted || id == 0) && refusal.status != TCT_OK)
            return error_pass(error, &refusal);
    }
}

enum tct_status peer_ask(struct tct_peer *peer, json_t *request, struct reply *reply, struct tct_error *error)
{
    return peer_ask_within(peer, request, PEER_ANSWER_NS, reply, error);
}

enum tct_status peer_ask_within(struct tct_peer *peer, json_t *request, int64_t timeout_ns, struct reply *reply,
                                struct tct_error *error)
{
    struct reply own = {0};
    const int64_t until_ns = hal_now() + timeout_ns;
    const int64_t void_ns = hal_now() + PEER_ANSWER_NS - MARGIN_NS + peer->clock_offset_ns;
    request = json_with(request, "until_ns", json_integer(void_ns));
    if (peer->fd < 0) {
        json_decref(request);
        return explain(peer, EPIPE, error);
    }
    enum tct_status status = send_request(peer, peer->fd, request, error);
    if (status == TCT_OK)
        status = await_reply(peer, peer->fd, peer->last_id, until_ns, &own, error);
    if (reply)
        *reply = own;
    else
        reply_clear(&own);
    return status;
}

struct greeting {
    struct hal_credentials owner;
    json_int_t id;
    int64_t asked_ns;
};

/* Begins a new connection. */
static enum tct_status say_hello(struct tct_peer *peer, struct greeting *greeting, struct tct_error *error)
{
    lock_list();
    const enum tct_status status =
        address_connect(peer->directory.text, peer->name, &peer->new_fd, &greeting->owner, error);
    unlock_list();
    if (status != TCT_OK)
        return status;
    char program[TCT_NAME_SIZE];
    text_format(program, sizeof program, "%s", program_invocation_short_name);
    json_t *hello =
        json_pack("{ss ss si ss}", "op", "hello", "version", tct_version(), "layout", PEERS_LAYOUT, "program", program);
    greeting->id = peer->last_id + 1;
    greeting->asked_ns = hal_now();
    return send_request(peer, peer->new_fd, hello, error);
}

/* Makes the new connection the peer's. */
static enum tct_status adopt(struct tct_peer *peer, struct tct_error *error)
{
    lock_list();
    const int fd = peer->fd < 0 ? fcntl(peer->new_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                : dup3(peer->new_fd, peer->fd, O_CLOEXEC);
    const int failure = fd < 0 ? errno : 0;
    peer->fd = failure ? peer->fd : fd;
    unlock_list();
    return failure ? explain(peer, failure, error) : TCT_OK;
}

static enum tct_status await_greeting(struct tct_peer *peer, const struct greeting *greeting, int64_t until_ns,
                                      struct tct_error *error)
{
    struct reply reply = {0};
    const enum tct_status status = await_reply(peer, peer->new_fd, greeting->id, until_ns, &reply, error);
    if (status != TCT_OK)
        return status;
    const int64_t owners_ns = max_i64(json_integer_value(json_object_get(reply.body, "now_ns")), 0);
    const int64_t opened_ns = json_integer_value(json_object_get(reply.body, "opened_ns"));
    reply_clear(&reply);
    const int64_t now_ns = hal_now();
    const bool is_same_clock = owners_ns >= greeting->asked_ns && owners_ns <= now_ns; /* or another time namespace */
    peer->clock_offset_ns = is_same_clock ? 0 : min_i64(owners_ns, INT64_MAX / 2) - now_ns;
    peer->restarts += peer->generation > 0 && opened_ns != peer->opened_ns;
    peer->opened_ns = opened_ns;
    peer->owner = greeting->owner;
    peer->generation++;
    return adopt(peer, error);
}

static void end_attempt(struct tct_peer *peer)
{
    lock_list();
    hal_close(&peer->new_fd);
    unlock_list();
}

enum tct_status peer_connect(struct tct_peer *peer, int64_t until_ns, struct tct_error *error)
{
    struct greeting greeting;
    enum tct_status status = say_hello(peer, &greeting, error);
    if (status == TCT_OK)
        status = await_greeting(peer, &greeting, until_ns, error);
    end_attempt(peer);
    return status;
}

/* What is sent stays in the socket for the runtime to read, even once this end has closed. */
enum tct_status peer_insist(struct tct_peer *peer, json_t *request, struct tct_error *error)
{
    const int64_t until_ns = hal_now() + PROMPT_NS;
    const bool is_new = !peer_is_connected(peer);
    struct greeting greeting = {0};
    struct reply reply = {0};
    enum tct_status status = is_new ? say_hello(peer, &greeting, error) : TCT_OK;
    if (status == TCT_OK)
        status = send_request(peer, is_new ? peer->new_fd : peer->fd, json_incref(request), error);
    const bool is_sent = status == TCT_OK;
    if (status == TCT_OK && is_new)
        status = await_greeting(peer, &greeting, until_ns, error);
    end_attempt(peer);
    if (status == TCT_OK)
        status = await_reply(peer, peer->fd, peer->last_id, until_ns, &reply, error);
    reply_clear(&reply);
    if (!is_sent || status != TCT_TIMED_OUT)
        return status;
    return FAIL(error, TCT_PENDING,
                "runtime \"%s\" has not answered, and its process may be stopped; the request is sent, and is carried "
                "out as soon as it runs again",
                peer->name);
}

static enum tct_status await_runtime(struct tct_peer *peer, int64_t until_ns, struct tct_error *error)
{
    for (;; hal_sleep(RETRY_NS)) {
        struct tct_error attempt = {0};
        const enum tct_status status = peer_connect(peer, max_i64(until_ns, hal_now() + PROMPT_NS), &attempt);
        const bool may_pass = status == TCT_NOT_FOUND || status == TCT_NOT_RUNNING || status == TCT_TIMED_OUT;
        if (!may_pass || hal_now() >= until_ns)
            return error_pass(error, &attempt);
    }
}

static enum tct_status prepare(const char *function, const char *name, struct tct_peer **peer, struct tct_error *error)
{
    if (!name || !peer)
        return FAIL(error, TCT_INVALID, "%s needs a name and a pointer for the peer", function);
    *peer = NULL;
    const enum tct_status status = context_may_block(function, error);
    return status != TCT_OK ? status : peer_create(name, peer, error);
}

enum tct_status tct_peer_prepare(const char *name, struct tct_peer **peer, struct tct_error *error)
{
    return prepare(__func__, name, peer, error);
}

enum tct_status tct_peer_open(const char *name, int64_t timeout_ns, struct tct_peer **peer, struct tct_error *error)
{
    enum tct_status status = prepare(__func__, name, peer, error);
    if (status != TCT_OK)
        return status;
    status = await_runtime(*peer, timeout_ends(hal_now(), timeout_ns), error);
    if (status != TCT_OK) {
        peer_destroy(*peer);
        *peer = NULL;
    }
    return status;
}

enum tct_status tct_peer_close(struct tct_peer *peer)
{
    const enum tct_status status = context_may_block(__func__, NULL);
    if (peer && status == TCT_OK)
        peer_destroy(peer);
    return status;
}
