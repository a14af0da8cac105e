/* The owner's end of the socket. One thread serves every client, a request from each in turn, and never waits for any
 * of them. A request that takes time becomes a job, which the thread looks at between other requests. What the requests
 * mean is up to a table of operations; all of its functions run on that thread. */
#ifndef DATA_PEERS_SERVER_H
#define DATA_PEERS_SERVER_H

#include "data/peers/address.h"
#include "data/peers/wire.h"

#include <pthread.h>
#include <stdatomic.h>
#include <tactus/peer.h>

/* It is allocated with malloc, as the first part of a larger struct, and the server frees it. */
struct job {
    /* Called about every millisecond until it returns something other than TCT_PENDING, which it must in the end. */
    enum tct_status (*poll)(struct job *job, struct reply *reply, struct tct_error *error);
    void (*end)(struct job *job); /* optional: before it is freed, whether it finished or its client left */
};

enum {
    SERVER_RESERVE = 8, /* connections beyond those of the clients that have a place */
    SERVER_CONNECTIONS = TCT_MAX_PEERS + SERVER_RESERVE,
};

struct client {
    bool has_place;  /* from its first operation that needs one until it leaves */
    unsigned number; /* of that place, below TCT_MAX_PEERS */
    pid_t pid;       /* these two are the kernel's word */
    uid_t user;
    char program[16];         /* its own word, made printable */
    char text[TCT_NAME_SIZE]; /* all three, as in "tactus (pid 7, uid 1000)" */
};

/* The server clears the reply, so put duplicates of descriptors in it. */
typedef enum tct_status operation_run_fn(void *context, const struct client *client, json_t *request,
                                         struct reply *reply, struct tct_error *error);

/* It sets `*job` only with TCT_OK. The client outlasts the job, and the request does not. */
typedef enum tct_status operation_begin_fn(void *context, const struct client *client, json_t *request,
                                           struct job **job, struct tct_error *error);

struct operation {
    const char *name;
    operation_run_fn *run; /* exactly one of these two */
    operation_begin_fn *begin;
    bool never_expires; /* it is carried out even if its client has given up, or left */
    bool needs_place;
};

struct server_setup {
    struct block_name name;
    bool admits_group;
    const struct operation *operations; /* they end with a NULL name */
    void *context;

    /* Both are optional. The first is for a client with a place, and the second is called every 50 ms while there are
     * clients. */
    void (*on_leave)(void *context, const struct client *client);
    void (*on_round)(void *context);

    /* Optional: it is called when that descriptor polls readable. */
    void (*on_readable)(void *context);
    int other_fd;
};

struct connection {
    struct client client;
    int fd; /* or -1 */
    bool has_greeted;
    int64_t heard_ns; /* its latest request; before its hello, when it was accepted */
    unsigned unread;  /* replies since it was last seen to have taken them all */
    struct job *job;  /* or NULL */
    json_int_t job_id;
};

/* All zeros is closed. */
struct server {
    struct server_setup setup;
    gid_t group;
    bool is_open;
    atomic_bool quitting;
    uint64_t places; /* a bit for each that is taken */
    int64_t opened_ns, accept_from_ns, round_due_ns, file_due_ns;
    pthread_mutex_t lock; /* held while a descriptor is made or closed, so that a forked child knows which it has */
    int wake_fd;
    int spare_fd; /* given up for a client when the process has no descriptor left; or -1 */
    struct hal_listener listener;
    struct connection connections[SERVER_CONNECTIONS];
};

/* After a failure it is closed. */
enum tct_status server_open(struct server *server, const struct server_setup *setup, struct tct_error *error);

/* The thread's work. After server_quit it sees all clients off, removes the socket, and returns. */
void server_serve(struct server *server);
void server_quit(struct server *server);

/* One turn of that: serves what is ready by `until_ns`. */
void server_turn(struct server *server, int64_t until_ns);

/* Once no thread serves it. */
void server_close(struct server *server);

/* Around a fork. The child closes its copies of the descriptors, and leaves the file alone. */
void server_before_fork(struct server *server);
void server_after_fork(struct server *server, bool is_child);

/* For an operation: the clients that have said hello, in turn. Start with `*at` at 0. */
const struct client *server_next_client(const struct server *server, size_t *at);

#endif
