/* What a runtime says of itself, arranged for people. `list` and `top` both show it. */
#ifndef CLI_PEERS_OVERVIEW_H
#define CLI_PEERS_OVERVIEW_H

#include "peers/remote.h"

/* Returns the runtime's description, or NULL with the error. In it this process is not among the peers, and each
 * `description` is an object. */
json_t *overview_ask(struct remote *remote, struct tct_error *error);

/* Each is a table that begins with an empty line, or nothing if it has no rows. */
void overview_print_channels(FILE *out, const json_t *overview);
void overview_print_params(FILE *out, const json_t *overview);
void overview_print_commands(FILE *out, const json_t *overview);
void overview_print_peers(FILE *out, const json_t *overview);

/* The fields of each named type that the channels, parameters and commands use. */
void overview_print_types(FILE *out, const json_t *overview);

#endif
