/* What `tactus bridge` shares with the program that it runs. */
#ifndef CLI_PEERS_BRIDGE_H
#define CLI_PEERS_BRIDGE_H

#include "cli.h"

/* Leaves `interface` alone if none is given. */
enum exit_status bridge_read_arguments(int argc, char **argv, const char **name, const char **interface);

#endif
