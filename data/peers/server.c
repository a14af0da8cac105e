/* Accepting clients, and reading and answering their requests. */
#include "data/peers/server.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "hal/clock.h"
#include "hal/descriptor.h"

#include <assert.h>
#include <stdlib.h>
#include <tactus/units.h>
#include <unistd.h>

enum {
    MOST_UNREAD = 8 /* replies; a client that leaves more is dropped */
};

static const int64_t JOB_NS = TCT_MS;
static const int64_t ROUND_NS = 50 * TCT_MS;
static const int64_t FILE_NS = 200 * TCT_MS; /* between looks at whether the socket's file is still there */
static const int64_t HELLO_NS = 5 * TCT_S;

static mode_t mode_of(const struct server *server)
{
    return server->setup.admits_group ? 0660 : 0600;
}

enum tct_status server_open(struct server *server, const struct server_setup *setup, struct tct_error *error)
{
    *server =
        (struct server){.setup = *setup, .group = getegid(), .opened_ns = hal_now(), .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < SERVER_CONNECTIONS; i++)
        server->connections[i].fd = -1;
    const int failure = hal_eventfd_open(&server->wake_fd);
    if (failure)
        return FAIL_OS(error, failure, "cannot make a descriptor for the socket's thread");
    const enum tct_status status = address_take(&setup->name, mode_of(server), &server->listener, error);
    server->is_open = status == TCT_OK;
    server->spare_fd = -1;
    if (server->is_open)
        hal_eventfd_open(&server->spare_fd);
    else
        hal_close(&server->wake_fd);
    return status;
}

static enum tct_status greet(const struct server *server, struct connection *connection, json_t *request,
                             struct reply *reply, struct tct_error *error)
{
    const char *version = "";
    const char *program = "";
    int layout = 0;
    if (request_unpack(request, error, "{ss si ss}", "version", &version, "layout", &layout, "program", &program))
        return TCT_INVALID;
    if (strcmp(version, tct_version()) != 0 || layout != PEERS_LAYOUT)
        return FAIL(error, TCT_INVALID,
                    "runtime \"%s\" has Tactus %s (layout %d) and this peer has %.32s (layout %d); use one version for "
                    "both",
                    server->setup.name.name, tct_version(), PEERS_LAYOUT, version, layout);
    struct client *client = &connection->client;
    text_format(client->program, sizeof client->program, "%s", program);
    text_format(client->text, sizeof client->text, "%s (pid %d, uid %u)", client->program, client->pid, client->user);
    connection->has_greeted = true;
    return reply_fill(reply,
                      json_pack("{sI sI}", "now_ns", (json_int_t)hal_now(), "opened_ns", (json_int_t)server->opened_ns),
                      error);
}

static const struct operation *find_operation(const struct server *server, const char *name)
{
    const struct operation *operation = server->setup.operations;
    while (operation->name && strcmp(operation->name, name) != 0)
        operation++;
    return operation->name ? operation : NULL;
}

static enum tct_status give_place(struct server *server, struct client *client, struct tct_error *error)
{
    static_assert(TCT_MAX_PEERS == 64, "each place has a bit");
    if (server->places == UINT64_MAX)
        return FAIL(error, TCT_FULL,
                    "runtime \"%s\" has %d peers with channels, which is the limit; others can do all but open one",
                    server->setup.name.name, TCT_MAX_PEERS);
    client->has_place = true;
    client->number = (unsigned)__builtin_ctzll(~server->places);
    server->places |= UINT64_C(1) << client->number;
    return TCT_OK;
}

/* Returns TCT_PENDING once a job has begun, and TCT_EXPIRED for a request that nobody is waiting for. */
static enum tct_status carry_out(struct server *server, struct connection *connection, json_t *request,
                                 struct reply *reply, struct tct_error *error)
{
    const char *name = "";
    json_int_t id = 0;
    json_int_t until_ns = TCT_FOREVER;
    if (request_unpack(request, error, "{sI ss s?I}", "id", &id, "op", &name, "until_ns", &until_ns))
        return TCT_INVALID;
    if (!connection->has_greeted)
        return strcmp(name, "hello") == 0 ? greet(server, connection, request, reply, error)
                                          : FAIL(error, TCT_INVALID, "the first request must be \"hello\"");
    const struct operation *operation = find_operation(server, name);
    if (!operation)
        return FAIL(error, TCT_INVALID, "there is no request \"%.64s\"", name);
    if (!operation->never_expires && (hal_now() > until_ns || hal_socket_has_ended(connection->fd)))
        return TCT_EXPIRED;
    connection->heard_ns = hal_now();
    if (operation->needs_place && !connection->client.has_place && give_place(server, &connection->client, error))
        return TCT_FULL;
    if (operation->run)
        return operation->run(server->setup.context, &connection->client, request, reply, error);
    if (connection->job)
        return FAIL(error, TCT_BUSY, "this peer's previous request is still in progress");
    const enum tct_status status =
        operation->begin(server->setup.context, &connection->client, request, &connection->job, error);
    connection->job_id = id;
    return status == TCT_OK ? TCT_PENDING : status;
}

/* The request is given also with an error, if it could be read, for the sake of its id. */
static enum tct_status parse_request(const struct hal_message *message, json_t **request, struct tct_error *error)
{
    if (message->size > REQUEST_BYTES)
        return FAIL(error, TCT_TOO_BIG, "the request has %zu bytes, and the limit is %d", message->size, REQUEST_BYTES);
    json_error_t mistake;
    *request = json_loadb(message->bytes, message->size, JSON_REJECT_DUPLICATES, &mistake);
    if (message->has_lost_fds)
        return FAIL(error, TCT_INVALID, "a request cannot carry descriptors");
    return *request ? TCT_OK : FAIL(error, TCT_INVALID, "the request is not JSON: %s", mistake.text);
}

struct outcome {
    json_int_t id;
    bool is_due; /* an answer, as opposed to a job or a void request */
    struct reply reply;
    struct tct_error error;
};

/* Carries out the client's next request. Returns 0 or an errno, as hal_socket_receive does. */
static int receive(struct server *server, struct connection *connection, struct outcome *outcome)
{
    char bytes[REQUEST_BYTES];
    struct hal_message message = {.bytes = bytes, .size = sizeof bytes};
    const int failure = hal_socket_receive(connection->fd, &message);
    if (failure)
        return failure;
    json_t *request = NULL;
    enum tct_status status = parse_request(&message, &request, &outcome->error);
    if (status == TCT_OK)
        status = carry_out(server, connection, request, &outcome->reply, &outcome->error);
    outcome->is_due = status != TCT_PENDING && (status != TCT_EXPIRED || outcome->error.status != TCT_OK);
    outcome->error.status = status;
    outcome->id = json_integer_value(json_object_get(request, "id"));
    json_decref(request);
    return 0;
}

static void end_job(struct connection *connection)
{
    if (connection->job && connection->job->end)
        connection->job->end(connection->job);
    free(connection->job);
    connection->job = NULL;
}

/* A fault or a stop that the client has sent is carried out first, since it has been told that it will be. */
static void drop(struct server *server, struct connection *connection)
{
    if (connection->fd < 0)
        return;
    hal_socket_refuse_more(connection->fd);
    for (struct outcome last = {0}; receive(server, connection, &last) == 0; last = (struct outcome){0})
        reply_clear(&last.reply);
    end_job(connection);
    if (connection->client.has_place) {
        if (server->setup.on_leave)
            server->setup.on_leave(server->setup.context, &connection->client);
        server->places &= ~(UINT64_C(1) << connection->client.number);
    }
    pthread_mutex_lock(&server->lock);
    hal_close(&connection->fd);
    *connection = (struct connection){.fd = -1};
    pthread_mutex_unlock(&server->lock);
}

/* Sends the reply, or the error if there is one. A client that cannot be answered is dropped, unless it has closed its
 * end: what it sent before that is still to be read. */
static void answer(struct server *server, struct connection *connection, json_int_t id, struct reply *reply,
                   struct tct_error *error)
{
    connection->unread = hal_socket_has_unread(connection->fd) ? connection->unread + 1 : 1;
    if (connection->unread > MOST_UNREAD)
        error_set(error, TCT_FULL, 0, "this peer is dropped, since it has left %d replies unread", MOST_UNREAD);
    int failure = error->status == TCT_OK ? wire_send_reply(connection->fd, id, reply) : 0;
    if (failure)
        error_set(error, status_of_errno(failure), failure, "the runtime cannot send its reply");
    if (error->status != TCT_OK)
        failure = wire_send_refusal(connection->fd, id, error);
    reply_clear(reply);
    if ((failure && failure != EPIPE) || connection->unread > MOST_UNREAD)
        drop(server, connection);
}

static void poll_job(struct server *server, struct connection *connection)
{
    struct reply reply = {0};
    struct tct_error error = {0};
    error.status = connection->job->poll(connection->job, &reply, &error);
    if (error.status == TCT_PENDING)
        return;
    end_job(connection);
    answer(server, connection, connection->job_id, &reply, &error);
}

static void take_request(struct server *server, struct connection *connection)
{
    struct outcome outcome = {0};
    const int failure = receive(server, connection, &outcome);
    if (failure && failure != EAGAIN)
        drop(server, connection);
    else if (outcome.is_due)
        answer(server, connection, outcome.id, &outcome.reply, &outcome.error);
}

/* Among the clients without a place, of which there are always some: the one that has been silent for longest. Those
 * that have not said hello go first, unless they are so few that they may all have only just come. */
static struct connection *find_least_needed(struct server *server)
{
    struct connection *quietest[2] = {0}; /* by `has_greeted` */
    int strangers = 0;
    for (struct connection *each = server->connections; each < server->connections + SERVER_CONNECTIONS; each++) {
        struct connection **rival = &quietest[each->has_greeted];
        strangers += !each->has_greeted;
        if (!each->client.has_place && (!*rival || each->heard_ns < (*rival)->heard_ns))
            *rival = each;
    }
    return quietest[strangers <= SERVER_RESERVE / 2];
}

/* There is always room, since the newcomer may have a fault to send. */
static struct connection *make_room(struct server *server)
{
    for (struct connection *each = server->connections; each < server->connections + SERVER_CONNECTIONS; each++)
        if (each->fd < 0)
            return each;
    struct connection *room = find_least_needed(server);
    struct tct_error notice;
    error_set(&notice, TCT_FULL, 0,
              "runtime \"%s\" has %d connections, and gave this one to a newer peer before it had answered",
              server->setup.name.name, SERVER_CONNECTIONS);
    wire_send_refusal(room->fd, 0, &notice);
    drop(server, room);
    return room;
}

static bool is_admitted(const struct server *server, int fd, const struct hal_credentials *other)
{
    return other->user == server->setup.name.user || other->user == 0 ||
           (server->setup.admits_group && hal_socket_has_group(fd, server->group));
}

/* With the lock held. */
static void place_client(struct server *server, struct connection *room, int fd, const struct hal_credentials *other)
{
    if (is_admitted(server, fd, other)) {
        *room =
            (struct connection){.client = {.pid = other->pid, .user = other->user}, .fd = fd, .heard_ns = hal_now()};
        return;
    }
    struct tct_error refusal;
    error_set(&refusal, TCT_HOST_REFUSED, 0, "runtime \"%s\" does not admit user %u: its table has \"peers: %s\"",
              server->setup.name.name, other->user, server->setup.admits_group ? "group" : "owner");
    wire_send_refusal(fd, 0, &refusal);
    hal_close(&fd);
}

/* With the lock held: the spare one, or else that of the quietest client which holds nothing. */
static void free_descriptor(struct server *server)
{
    struct connection *quietest = NULL;
    for (struct connection *each = server->connections; each < server->connections + SERVER_CONNECTIONS; each++)
        if (each->fd >= 0 && each->has_greeted && !each->client.has_place && !each->job &&
            !hal_poll(&(struct pollfd){each->fd, POLLIN, 0}, 1, 0) &&
            (!quietest || each->heard_ns < quietest->heard_ns))
            quietest = each;
    if (server->spare_fd >= 0 || !quietest) {
        hal_close(&server->spare_fd);
        return;
    }
    hal_close(&quietest->fd);
    *quietest = (struct connection){.fd = -1};
}

static void accept_client(struct server *server)
{
    int fd;
    struct hal_credentials other;
    struct connection *room = make_room(server);
    pthread_mutex_lock(&server->lock);
    int failure = hal_socket_accept(&server->listener, &fd, &other);
    if (failure == EMFILE) {
        free_descriptor(server);
        failure = hal_socket_accept(&server->listener, &fd, &other);
    }
    if (!failure)
        place_client(server, room, fd, &other);
    pthread_mutex_unlock(&server->lock);
    if (failure) /* as for lack of descriptors, when the listener stays ready */
        server->accept_from_ns = hal_now() + ROUND_NS;
}

/* A logout can remove the file. Connections outlast that, and new ones need a new socket. */
static void keep_file(struct server *server)
{
    if (address_is_held(&server->setup.name, &server->listener))
        return;
    struct hal_listener fresh;
    pthread_mutex_lock(&server->lock);
    if (address_take(&server->setup.name, mode_of(server), &fresh, NULL) == TCT_OK) {
        hal_close(&server->listener.fd);
        server->listener = fresh;
    }
    pthread_mutex_unlock(&server->lock);
}

static void keep_spare(struct server *server)
{
    pthread_mutex_lock(&server->lock);
    if (server->spare_fd < 0)
        hal_eventfd_open(&server->spare_fd);
    pthread_mutex_unlock(&server->lock);
}

/* Returns when there is more to do. */
static int64_t do_chores(struct server *server, int64_t now_ns)
{
    if (now_ns >= server->file_due_ns) {
        keep_file(server);
        keep_spare(server);
        server->file_due_ns = now_ns + FILE_NS;
    }
    int64_t next_ns = now_ns < server->accept_from_ns ? server->accept_from_ns : server->file_due_ns;
    for (struct connection *each = server->connections; each < server->connections + SERVER_CONNECTIONS; each++) {
        if (each->job)
            poll_job(server, each);
        if (each->job)
            next_ns = now_ns + JOB_NS;
        if (each->fd >= 0 && !each->has_greeted && now_ns - each->heard_ns > HELLO_NS)
            drop(server, each);
    }
    if (!server->setup.on_round || !server_next_client(server, &(size_t){0}))
        return next_ns;
    if (now_ns >= server->round_due_ns) {
        server->setup.on_round(server->setup.context);
        server->round_due_ns = now_ns + ROUND_NS;
    }
    return min_i64(next_ns, server->round_due_ns);
}

/* Only open descriptors are listed, since poll refuses more entries than the process may have descriptors. */
void server_turn(struct server *server, int64_t until_ns)
{
    const int64_t now_ns = hal_now();
    until_ns = min_i64(until_ns, do_chores(server, now_ns));
    struct pollfd fds[3 + SERVER_CONNECTIONS] = {
        {.fd = server->wake_fd, .events = POLLIN},
        {.fd = now_ns >= server->accept_from_ns ? server->listener.fd : -1, .events = POLLIN},
        {.fd = server->setup.on_readable ? server->setup.other_fd : -1, .events = POLLIN},
    };
    struct connection *polled[COUNT_OF(fds)];
    nfds_t count = 3;
    for (struct connection *each = server->connections; each < server->connections + SERVER_CONNECTIONS; each++) {
        if (each->fd < 0)
            continue;
        polled[count] = each;
        fds[count++] = (struct pollfd){.fd = each->fd, .events = POLLIN};
    }
    if (!hal_poll(fds, count, max_i64(until_ns - now_ns, 0)))
        return;
    if (fds[2].revents && server->setup.on_readable)
        server->setup.on_readable(server->setup.context);
    for (nfds_t i = 3; i < count; i++)
        if (fds[i].revents)
            take_request(server, polled[i]);
    if (fds[1].revents)
        accept_client(server);
}

static void stop_serving(struct server *server)
{
    pthread_mutex_lock(&server->lock);
    address_release(&server->setup.name, &server->listener);
    pthread_mutex_unlock(&server->lock);
    for (size_t i = 0; i < SERVER_CONNECTIONS; i++)
        drop(server, &server->connections[i]);
}

void server_serve(struct server *server)
{
    while (!atomic_load(&server->quitting))
        server_turn(server, TCT_FOREVER);
    do_chores(server, hal_now()); /* answers the jobs that the stop has settled */
    stop_serving(server);
}

void server_quit(struct server *server)
{
    atomic_store(&server->quitting, true);
    if (server->is_open)
        hal_eventfd_signal(server->wake_fd);
}

void server_close(struct server *server)
{
    if (!server->is_open)
        return;
    stop_serving(server);
    hal_close(&server->wake_fd);
    hal_close(&server->spare_fd);
    server->is_open = false;
}

void server_before_fork(struct server *server)
{
    if (server->is_open)
        pthread_mutex_lock(&server->lock);
}

void server_after_fork(struct server *server, bool is_child)
{
    if (!server->is_open)
        return;
    pthread_mutex_unlock(&server->lock);
    if (!is_child)
        return;
    for (size_t i = 0; i < SERVER_CONNECTIONS; i++)
        hal_close(&server->connections[i].fd);
    hal_close(&server->listener.fd);
    hal_close(&server->wake_fd);
    hal_close(&server->spare_fd);
    server->is_open = false;
}

const struct client *server_next_client(const struct server *server, size_t *at)
{
    while (*at < SERVER_CONNECTIONS)
        if (server->connections[(*at)++].has_greeted)
            return &server->connections[*at - 1].client;
    return NULL;
}
