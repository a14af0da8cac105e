/* The channels that release a cycle's ticks. The loop learns that one has been written, and when, without reading it.
 * Nothing here allocates or locks. */
#ifndef DATA_CHANNELS_INPUTS_H
#define DATA_CHANNELS_INPUTS_H

#include "data/channels/port.h"

struct input {
    struct port *port; /* whose edges are open */
    uint64_t writes;   /* these two say what had been written at the latest mark */
    uint64_t next[FEEDS];
    uint64_t writers[FEEDS]; /* see feed_resume */
    bool has_unseen;         /* a value was there before this began to watch the store */
    bool has_edge;           /* as of the latest wait */
};

struct inputs {
    size_t count;
    struct input each[TCT_MAX_INPUTS];
};

/* Takes the port over, also after a failure. These two may block. */
enum tct_status inputs_add(struct inputs *inputs, struct port *port, struct tct_error *error);
void inputs_close(struct inputs *inputs);

/* Before a tick, whose tasks will see all that has been written so far. */
void inputs_mark(struct inputs *inputs);

/* The time of the first write since the mark, or TCT_FOREVER. A peer's word for it may be anything. */
int64_t inputs_written_ns(struct inputs *inputs);

/* Waits until there may have been a write, or for `other`, whose `revents` it fills in. Returns false if it waited and
 * no writer signalled. */
bool inputs_wait(struct inputs *inputs, struct kernel *kernel, struct pollfd *other, int64_t timeout_ns);

#endif
