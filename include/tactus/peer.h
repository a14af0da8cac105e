/* Another process's runtime, reached through its local socket. The table's `peers` says whose processes may.
 *
 * A peer outlasts the runtime: a call connects again if that has restarted, and otherwise gives TCT_NOT_FOUND. A call
 * gives TCT_NOT_RUNNING if the runtime ends before it has answered, and TCT_TIMED_OUT if it has not answered in 5 s.
 * Threads may share a peer. Text that a call gives back is the caller's, to free with free(). */
#ifndef TACTUS_PEER_H
#define TACTUS_PEER_H

#include <tactus/channel.h>

TCT_BEGIN_DECLS

struct tct_peer;

enum {
    TCT_MAX_PEERS = 64 /* that have opened channels of one runtime; others can still connect */
};

struct tct_peer_entry {
    char name[TCT_NAME_SIZE];
    int pid; /* 0 if it is not known, as in another PID namespace */
    unsigned user;
};

/* Describes up to `capacity` of the live runtimes that this process may reach, and counts them all. blocking */
TCT_API enum tct_status tct_peer_list(struct tct_peer_entry *list, size_t capacity, size_t *count,
                                      struct tct_error *error);

/* Waits up to `timeout_ns` for a runtime of that name to be open, and then gives TCT_NOT_FOUND. A negative timeout
 * waits without limit. Among several users' runtimes of one name, this user's is chosen. blocking */
TCT_API enum tct_status tct_peer_open(const char *name, int64_t timeout_ns, struct tct_peer **peer,
                                      struct tct_error *error);

/* As tct_peer_open, but it leaves connecting to the first call. So it needs no answer, and a fault or a stop can be
 * sent to a runtime that is frozen. blocking */
TCT_API enum tct_status tct_peer_prepare(const char *name, struct tct_peer **peer, struct tct_error *error);

/* Closes its readers and writers too. No other thread may be in a call on any of them. Takes NULL. blocking */
TCT_API enum tct_status tct_peer_close(struct tct_peer *peer);

/* As tct_reader_open, for a channel whose `share` is read or write. The reader follows the runtime's restarts, and
 * meanwhile a `latest` is TCT_STALE. It takes a fifo's values only until that runtime opens a reader of it, and
 * from then on gets copies. blocking */
TCT_API enum tct_status tct_peer_reader_open(struct tct_peer *peer, const char *channel, size_t size,
                                             struct tct_reader **reader, struct tct_error *error);

/* As tct_writer_open, for a channel with `share: write`. The writer is for one thread at a time. It follows the
 * runtime's restarts, and meanwhile a write gives TCT_NOT_RUNNING. blocking */
TCT_API enum tct_status tct_peer_writer_open(struct tct_peer *peer, const char *channel, size_t size,
                                             struct tct_writer **writer, struct tct_error *error);

/* As tct_peer_reader_open, with the check of tct_reader_open_as. blocking */
TCT_API enum tct_status tct_peer_reader_open_as(struct tct_peer *peer, const char *channel,
                                                const struct tct_type_id *type, struct tct_reader **reader,
                                                struct tct_error *error);

/* The same for a writer. blocking */
TCT_API enum tct_status tct_peer_writer_open_as(struct tct_peer *peer, const char *channel,
                                                const struct tct_type_id *type, struct tct_writer **writer,
                                                struct tct_error *error);

/* The same for a reader that never takes a value from a fifo, and gets a copy of each from then on. blocking */
TCT_API enum tct_status tct_peer_watcher_open(struct tct_peer *peer, const char *channel,
                                              const struct tct_type_id *type, struct tct_reader **reader,
                                              struct tct_error *error);

/* Returns TCT_OK if the runtime is there and has all of the peer's readers and writers attached. Otherwise it says why
 * not: TCT_NOT_RUNNING while the runtime is away, or what an open would give, as after a restart with other types.
 * blocking */
TCT_API enum tct_status tct_peer_check(struct tct_peer *peer, struct tct_error *error);

/* As tct_peer_check, for this reader alone. One of the program's own channels always gives TCT_OK. blocking */
TCT_API enum tct_status tct_reader_check(struct tct_reader *reader, struct tct_error *error);

/* The same for a writer. blocking */
TCT_API enum tct_status tct_writer_check(struct tct_writer *writer, struct tct_error *error);

/* Counts the times that the peer has found a new runtime, so that a restart shows however quick it was. blocking */
TCT_API enum tct_status tct_peer_restarts(struct tct_peer *peer, uint64_t *count);

/* Gives the runtime's name, process, state, peers, channels, parameters and commands, as JSON. In each of the last
 * three, `type` is the name of the type and `description` is the text for tct_type_load, or both are null.
 * `structs` spells out the fields of its named types as a table does. blocking */
TCT_API enum tct_status tct_peer_describe(struct tct_peer *peer, char **json, struct tct_error *error);

/* Gives every parameter's value, as a mapping by name. tct_peer_set takes it unchanged. blocking */
TCT_API enum tct_status tct_peer_get(struct tct_peer *peer, enum tct_format format, char **text,
                                     struct tct_error *error);

/* The same for the parameters that are named, in that order, or with a count of 0 for all. blocking */
TCT_API enum tct_status tct_peer_get_some(struct tct_peer *peer, const char *const *names, size_t count,
                                          enum tct_format format, char **text, struct tct_error *error);

/* Sets the parameters in a YAML mapping such as "{kp: 70, kd: [2, 2, 1]}", all or none, and returns once they are in
 * force. It is as tct_params_set, but waits 2 s for a cycle that is stuck. blocking */
TCT_API enum tct_status tct_peer_set(struct tct_peer *peer, const char *yaml, struct tct_error *error);

/* Sends a command, with its fields as a YAML mapping or with NULL for all zeros, and waits up to 2 s for it to run.
 * It does not wait for a cycle whose period is more than 1 s.
 *
 * TCT_OK: the command has returned 0. TCT_TASK_FAILED: it has returned an error.
 * TCT_PENDING: it was accepted and is still in the queue or running, so do not send it again.
 * TCT_FAULTED, TCT_NOT_RUNNING, TCT_FULL, TCT_UNBOUND, TCT_NOT_FOUND and TCT_INVALID say why it was refused or dropped.
 * blocking */
TCT_API enum tct_status tct_peer_call(struct tct_peer *peer, const char *command, const char *yaml,
                                      struct tct_error *error);

/* As tct_fault. The fault says who asked, and then the note, which may be NULL.
 *
 * TCT_PENDING: the runtime has not answered in 2 s, but has the request, and carries it out however late. blocking */
TCT_API enum tct_status tct_peer_fault(struct tct_peer *peer, const char *note, struct tct_error *error);

/* Requests a stop, and does not wait for the wind-down. Asking again changes nothing. TCT_PENDING is as for a fault.
 * blocking */
TCT_API enum tct_status tct_peer_stop(struct tct_peer *peer, struct tct_error *error);

/* The same, but the wind-down ends at once, whether or not it has begun. blocking */
TCT_API enum tct_status tct_peer_cut_short(struct tct_peer *peer, struct tct_error *error);

/* As tct_rearm. Returns TCT_INVALID unless the table has `rearm: operator`. blocking */
TCT_API enum tct_status tct_peer_rearm(struct tct_peer *peer, struct tct_error *error);

TCT_END_DECLS

#endif
