/* The processes of test_storm, and the memory through which they tell the test what they have seen. */
#ifndef TESTS_SUPPORT_STORM_H
#define TESTS_SUPPORT_STORM_H

#include "harness.h"

#include <stdatomic.h>

enum channel_number {
    STATE,  /* a latest that the owner writes */
    JOBS,   /* a fifo that peers take from */
    ORDERS, /* a fifo that the owner takes from */
    NEWS,   /* a topic */
    POSE,   /* a latest that peers write */
    CHANNELS
};

/* Those that last through a storm, though the owner is restarted. */
enum listener {
    OWNER,
    USER, /* the runtime that has the channels by `from` */
    SLEEPER,
    POLLER,
    LISTENERS
};

enum {
    PLACES = 4,          /* for peers that write to a queue */
    MOST_AUTHORS = 4096, /* a thread that writes is a new author each time it opens its writers */
    VALUE_WORDS = 510,
};

/* Each word follows from the first three fields. */
struct value {
    uint32_t author, count;
    uint64_t probe; /* 0 in the storm; in the calm, the number of a value that everyone must get */
    uint64_t words[VALUE_WORDS];
};

extern struct storm {
    char tables[2][256]; /* the paths of the owner's and the user's */
    bool has_traps;
    atomic_bool is_calm; /* so nothing is written but probes, and answers to them */
    atomic_bool must_close[2];

    _Atomic uint32_t authors;
    _Atomic uint32_t counts[MOST_AUTHORS]; /* of the latest value that each has begun to write */
    _Atomic uint64_t scribbles;

    _Atomic uint64_t probes;
    _Atomic uint64_t asked_of_owner[CHANNELS]; /* the probe that it is to write, or 0 */
    _Atomic uint64_t heard[LISTENERS][CHANNELS];

    atomic_bool has_failed;
    char failure[512];
} * storm;

extern const char *const channel_names[CHANNELS];

/* Each is the whole life of a process, which exits with 1 after it has described a failure. */
typedef void role_fn(uint64_t seed);
role_fn be_owner, be_user;
role_fn be_waiters; /* the sleeper and the poller, who wait without a time limit */
role_fn be_victim;  /* a peer that reads, writes, may scribble, and has itself stopped and killed in mid-call */
role_fn be_auditor; /* takes every free place, and sends a probe through each */

/* Writes garbage over some of the mappings of channels that this process can write. */
void scribble(struct tct_peer *peer, uint64_t *seed);

#endif
