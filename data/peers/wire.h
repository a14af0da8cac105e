/* What a peer and a runtime say to each other. Each message is one JSON object.
 *
 * A request has an "id" above 0, an "op", and what that operation takes. With "until_ns", on the runtime's clock, it is
 * void after that time, so that a runtime that was frozen does not act on what its peers have long given up on.
 *
 * A reply has the request's "id", and either a "body" or a "status" and a "message". Its id is 0 if the request's could
 * not be read, or if the connection itself is refused. A long reply travels in a file, which is the last descriptor of
 * a message that says only {"attached": true}.
 *
 * The first request is "hello", with "version", "layout" and "program". That request and the form of a refusal must
 * never change, so that any two versions can tell each other why they do not go together. Further requests may follow
 * it without waiting for its reply. */
#ifndef DATA_PEERS_WIRE_H
#define DATA_PEERS_WIRE_H

#include "base/json.h"

enum {
    PEERS_LAYOUT = 1, /* raise it with any change to the messages, or to the memory that peers share */
    REQUEST_BYTES = 64 << 10,
    REPLY_FDS = 4,
};

/* All zeros is empty. It owns its body and its descriptors. */
struct reply {
    json_t *body;
    int fds[REPLY_FDS];
    size_t fd_count;
};

/* Frees the body and closes each descriptor that is not -1, and leaves the reply empty. */
void reply_clear(struct reply *reply);

/* Gives a reply its body, which it takes over. NULL counts as a lack of memory. */
enum tct_status reply_fill(struct reply *reply, json_t *body, struct tct_error *error);

/* These two return 0 or an errno, and never wait. */
int wire_send_reply(int fd, json_int_t id, const struct reply *reply);
int wire_send_refusal(int fd, json_int_t id, const struct tct_error *refusal);

/* Takes one reply, or else a refusal, whose status is then not TCT_OK. Returns 0, EAGAIN if none has come, EPIPE once
 * none can, EPROTO for what is no reply, or another errno. */
int wire_receive_reply(int fd, json_int_t *id, struct reply *reply, struct tct_error *refusal);

/* As json_unpack, for a request. A mismatch is TCT_INVALID, and the error says what it is. */
enum tct_status request_unpack(json_t *request, struct tct_error *error, const char *format, ...);

#endif
