/* A process's connection to another's runtime. It outlasts that runtime, and can be made again after a restart. */
#ifndef DATA_PEERS_PEER_H
#define DATA_PEERS_PEER_H

#include "data/peers/address.h"
#include "data/peers/handles.h"
#include "data/peers/wire.h"

#include <pthread.h>
#include <tactus/peer.h>
#include <tactus/units.h>

/* How long a request waits for its reply. No job takes nearly as long. */
#define PEER_ANSWER_NS (5 * TCT_S)

struct tct_peer {
    char name[TCT_NAME_SIZE];
    struct hal_path directory;
    struct tct_peer *next; /* of the process's */

    pthread_mutex_t lock; /* for the rest, and held from a request until its reply */

    /* It is -1 until the first connection, and again in a forked child. Otherwise it keeps its number through later
     * connections, so a thread may poll it for POLLRDHUP without the lock. */
    int fd;
    int new_fd;          /* of a connection that is being made, so that a forked child can close it; or -1 */
    uint64_t generation; /* connections so far; the runtime has forgotten what was opened through earlier ones */
    uint64_t restarts;   /* those of them that found another runtime than the one before */
    int64_t opened_ns;   /* which tells runtimes of one name apart */
    struct hal_credentials owner;
    int64_t clock_offset_ns; /* the owner's clock is ahead of this process's by at least this */
    json_int_t last_id;

    struct handles handles;
};

/* It is not yet connected. */
enum tct_status peer_create(const char *name, struct tct_peer **peer, struct tct_error *error);
void peer_destroy(struct tct_peer *peer);

/* The rest needs the lock. */

bool peer_is_connected(const struct tct_peer *peer);

/* Makes one attempt at a new connection, and waits for the runtime's greeting until `until_ns`. After TCT_NOT_FOUND,
 * TCT_NOT_RUNNING or TCT_TIMED_OUT a later attempt may well succeed. */
enum tct_status peer_connect(struct tct_peer *peer, int64_t until_ns, struct tct_error *error);

/* Sends a request, such as {"op": "describe"}, and waits for its reply. It takes the request over, and NULL counts as a
 * lack of memory. `reply` may be NULL; otherwise clear it after TCT_OK.
 *
 * Returns the runtime's refusal, TCT_NOT_RUNNING if the connection has ended, or TCT_TIMED_OUT. The connection is still
 * good after that, and a reply that comes late is thrown away. */
enum tct_status peer_ask(struct tct_peer *peer, json_t *request, struct reply *reply, struct tct_error *error);

/* The same with less patience, for a request that does no harm if it is carried out after all. */
enum tct_status peer_ask_within(struct tct_peer *peer, json_t *request, int64_t timeout_ns, struct reply *reply,
                                struct tct_error *error);

/* For a request that is carried out however late. It connects if need be, sends the request without waiting for the
 * greeting, and leaves it the caller's. TCT_PENDING: it is sent and not answered. TCT_TIMED_OUT: it is not sent. */
enum tct_status peer_insist(struct tct_peer *peer, json_t *request, struct tct_error *error);

#endif
