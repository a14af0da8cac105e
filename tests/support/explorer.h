/* Runs a few threads of the real code through every order of their atomic operations, on one real thread. A state is
 * the shared memory and each thread's stack and registers, and none is explored twice. Memory is sequentially
 * consistent here; weaker orders are for ThreadSanitizer and for review. */
#ifndef TESTS_SUPPORT_EXPLORER_H
#define TESTS_SUPPORT_EXPLORER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    EXPLORER_THREADS = 4
};

struct scenario {
    void (*set_up)(void);
    void (*threads[EXPLORER_THREADS])(void);
    bool (*is_right)(void); /* once every thread has returned */
    struct {
        const void *base;
        size_t size;
    } shared[6];

    /* With this, the first thread is also killed before each of its steps. The function then runs as one step. */
    void (*after_kill)(void);
};

struct exploration {
    size_t states;
    size_t endings;
    size_t kills; /* endings in which the first thread had been killed */
    size_t wrong_endings;
    size_t deadlocks; /* some threads are asleep without a time limit, and no other is left */
};

struct exploration explore(const struct scenario *scenario);
void assert_always_right(struct scenario scenario);

#endif
