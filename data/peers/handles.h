/* A peer's readers and writers, and keeping them attached to a runtime that comes and goes.
 *
 * The peer's lock is held to open, attach and close one, and so through a request. Their list, stores and troubles are
 * also under a lock of their own, which is never held for long. */
#ifndef DATA_PEERS_HANDLES_H
#define DATA_PEERS_HANDLES_H

#include "data/channels/port.h"

#include <pthread.h>

struct tct_peer;

enum handle_role {
    HANDLE_READER,
    HANDLE_WATCHER, /* a reader that takes nothing from a fifo */
    HANDLE_WRITER,
    HANDLE_INPUT, /* of a cycle; only its port is used */
};

struct handle {
    union {
        struct port port;
        struct tct_reader reader;
        struct tct_writer writer;
    };
    struct tct_peer *peer;
    struct handle *next;
    enum handle_role role;
    unsigned number; /* among the peer's on this channel */
    char name[TCT_NAME_SIZE];
    struct hal_region region; /* this struct, then a reader's copies */

    /* What the channel must be. Where the first attachment finds more, later ones must find the same. */
    enum tct_channel_kind kind; /* or 0 */
    size_t size;
    struct tct_type *type; /* or NULL */

    struct store *newest;     /* that has been offered */
    struct store *earlier;    /* the one before that, until its user is seen to have left it */
    uint64_t generation;      /* of the connection through which it is attached, or 0 */
    struct tct_error trouble; /* why it is not */
};

struct handles {
    pthread_mutex_t lock;
    struct handle *list;
    struct port_host host; /* for those that no runtime has opened */
    int wake_fd;           /* of the thread that keeps them, or -1 */
    atomic_bool quitting;
    bool has_own_thread;
    struct hal_thread thread;
};

struct handle_request {
    const char *channel;
    enum handle_role role;
    struct tct_type_id type;

    /* For a runtime's channel that is `from` the peer. The owner then need not be there yet. */
    enum tct_channel_kind kind;
    struct port_host *host;
    struct channel_counts *counts;
    int64_t max_age_ns;
};

void handles_init(struct handles *handles);

/* All of these may block. */
enum tct_status handle_open(struct tct_peer *peer, const struct handle_request *request, struct handle **opened,
                            struct tct_error *error);

/* With the peer's lock: notices a runtime that has gone, and tries to attach what is not attached. Returns whether the
 * peer is connected. */
bool handles_mend(struct tct_peer *peer);

/* Has the waiting users of all of them look again. */
void handles_wake(struct handles *handles);
bool handles_have_open(struct handles *handles, const char *channel);
void handles_find_trouble(struct handles *handles, const char *channel,
                          struct tct_error *trouble);               /* if any has some */
void handles_close_all(struct tct_peer *peer, const char *channel); /* which nobody is using any more */

/* Frees them all, once no thread keeps or uses them. It tells the runtime that the writers have not died. */
void handles_free(struct tct_peer *peer);

/* In a forked child, which must not use its parent's. */
void handles_leave_to_parent(struct handles *handles);

#endif
