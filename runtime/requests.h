/* What other processes ask of a runtime, and the thread that answers them. That thread never takes the manager's lock,
 * whose holder may be in a long hook, so it finds things as a producer does: in an RCU section. */
#ifndef RUNTIME_REQUESTS_H
#define RUNTIME_REQUESTS_H

#include "data/peers/server.h"
#include "executor/side_thread.h"
#include "telemetry/events.h"

struct manager;

struct requests {
    struct server server;
    struct side_thread thread;
    uint64_t faults_asked; /* by peers, latched already or not; only that thread uses it */
    struct event_source unreachable;
    char unreachable_text[sizeof(struct tct_event){0}.message];
};

/* Makes the socket and starts its thread, for a runtime that has them. Where the host allows neither, that is an error
 * only if the table shares something, and otherwise an event. */
enum tct_status requests_start(struct manager *manager, const struct tct_table *table, struct tct_error *error);

/* For a runtime that is given something to share later, under the manager's lock. It may have its socket already. */
enum tct_status requests_start_late(struct manager *manager, struct tct_error *error);

/* As stop_thread_end. */
void requests_end(struct manager *manager, bool waits);

/* What the server is told, for a test that serves without the thread. */
struct server_setup requests_setup(struct manager *manager);

#endif
