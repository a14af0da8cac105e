/* A runtime that a command has reached through its socket, and what it says of itself. */
#ifndef CLI_PEERS_REMOTE_H
#define CLI_PEERS_REMOTE_H

#include "cli.h"
#include "fields.h"

struct remote {
    const char *name;
    struct tct_peer *peer;
    json_t *about; /* from the latest remote_describe, which leaves NULL when it fails */
};

/* Checks that from `least` to `most` arguments are left after the options, and connects to the runtime that the first
 * names. `wanted` is how a mistake describes them. Close the remote whatever this returns. */
enum exit_status remote_open(struct remote *remote, const struct command *command, int argc, char **argv, int least,
                             int most, const char *wanted);
void remote_close(struct remote *remote);

/* As remote_open, without connecting. */
enum exit_status remote_take_name(struct remote *remote, const struct command *command, int argc, char **argv,
                                  int least, int most, const char *wanted);

/* Says how things stand after an error from a "fault" or a "stop". */
enum exit_status remote_report_unconfirmed(const char *request, const struct tct_error *error);

enum tct_status remote_describe(struct remote *remote, struct tct_error *error);

/* What a command needs to read or write a channel. */
struct remote_channel {
    struct tct_type *type; /* NULL for plain bytes */
    struct tct_type_id id;
    bool is_latest;
    unsigned char *value; /* room for one, all zeros */
};

/* Describes the runtime again, and looks the channel up. Free it whatever this returns. */
enum tct_status remote_channel(struct remote *remote, const char *name, struct remote_channel *channel,
                               struct tct_error *error);
void remote_channel_free(struct remote_channel *channel);

#endif
