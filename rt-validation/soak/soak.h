/* The soak test: every backend at once, under constant change. */
#ifndef SOAK_H
#define SOAK_H

#include "../bench/bench.h"

#include <stdatomic.h>

/* Of one runtime's life, as its users saw it. */
struct books {
    _Atomic uint64_t accepted, cleaned; /* tasks with a cleanup, on any backend */
    _Atomic uint64_t servo_accepted, servo_run, pool_accepted, gpu_accepted;
};

struct soak {
    struct tct_runtime *runtime;
    struct books books;
    atomic_bool is_closing;
    uint64_t edits, restarts;
    _Atomic uint64_t faults;                    /* that reached the handler */
    _Atomic uint64_t starts, stops, wind_downs; /* of hooks; and wind-downs that had a tick */
};

enum {
    PRODUCERS = 3,
    CHANGES = 7, /* in a round, after which the runtime has what it had */
};

/* A thread that sends work to every backend of a soak until that is closing. */
void *produce(void *argument);

/* Before the first start. */
void disturb_prepare(struct soak *soak);

/* Makes the next of the changes, which come round in turn. */
void disturb(struct soak *soak);

void count_cleanup(void *soak, enum tct_status outcome);

#endif
