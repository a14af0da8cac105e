/* The shared objects that --plugin names, and the standard output that a command shares with them. */
#ifndef CLI_RUN_PLUGINS_H
#define CLI_RUN_PLUGINS_H

#include "cli.h"

/* Has each bind its tasks, in order. They stay loaded until the process ends. */
enum exit_status plugins_load(struct tct_runtime *runtime, const char *const *names, size_t count);

/* Gives the command a stream of its own to standard output. With `is_exclusive`, as for a JSON document, whatever a
 * plugin prints goes to standard error instead. */
enum exit_status plugins_reserve_output(bool is_exclusive, FILE **out);

/* Call it before printing, so that what the plugins have printed comes first. */
void plugins_flush_output(void);

#endif
