/* A way to pass values between two processes. Each of the two opens its own end. */
#ifndef RT_VALIDATION_BENCH_TRANSPORT_H
#define RT_VALIDATION_BENCH_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>

enum {
    TRANSPORT_MAX_SIZE = 4096
};

/* The caller sends first, and the echo sends each value back. */
enum side {
    CALLER,
    ECHO
};

struct end {
    enum side side;
    size_t size;
    bool blocks; /* otherwise it polls */
    int variant;
    void *in, *out;
};

struct transport {
    const char *name;
    bool blocks;
    int variant;
    void (*open)(struct end *end);
    void (*send)(const struct end *end, const void *value);
    void (*receive)(const struct end *end, void *value);
};

/* The daemon runs between the first two, which are for the parent of both processes. */
void iceoryx_start(void);
void iceoryx_stop(void);
void iceoryx_open(struct end *end);
void iceoryx_send(const struct end *end, const void *value);
void iceoryx_receive(const struct end *end, void *value);

#endif
