/* /diagnostics, from a thread of its own, so that it can also tell of a runtime that does not answer. */
#ifndef BRIDGE_DIAGNOSTICS_H
#define BRIDGE_DIAGNOSTICS_H

#include "network.h"

struct diagnostics;

/* `name` and `peer` must outlast it. Returns NULL on failure. */
struct diagnostics *diagnostics_start(const char *name, struct tct_peer *peer, const struct network *network,
                                      struct tct_error *error);

/* Takes NULL. */
void diagnostics_stop(struct diagnostics *diagnostics);

#endif
