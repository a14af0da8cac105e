/* A depth-first search over schedules. Each is run from the start, replaying the choices that lead to its frontier. */
#include "explorer.h"

#include <check.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 32 * 1024,
    STACK_CLEARED = 2048,
    MAX_STEPS = 1024,
    SEEN_BITS = 23,
    KILL = EXPLORER_THREADS, /* a choice, beside each thread's step */
};

static struct thread {
    ucontext_t context;
    ucontext_t initial; /* so that every run starts with the same registers */
    bool returned;
    const void *asleep_on;
    const char *deepest;
    _Alignas(16) char stack[STACK_BYTES];
} threads[EXPLORER_THREADS], *running;

static ucontext_t scheduler;
static const struct scenario *explored;
static uint64_t *seen;
static bool has_killed;

void preemption_point(void);

void preemption_point(void)
{
    if (!running)
        return;
    __builtin_unwind_init();
    const char *volatile here = (const char *)&here;
    running->deepest = here < (const char *)__builtin_frame_address(0) ? here : __builtin_frame_address(0);
    swapcontext(&running->context, &scheduler);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void __wrap_hal_wait(const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    preemption_point();
    running->asleep_on = *word == expected && until_ns == INT64_MAX ? word : NULL;
    preemption_point();
}

void __wrap_hal_wake(const _Atomic uint32_t *word)
{
    preemption_point();
    for (size_t i = 0; i < EXPLORER_THREADS; i++)
        threads[i].asleep_on = threads[i].asleep_on == word ? NULL : threads[i].asleep_on;
}

void __wrap_hal_wait_shared(const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    __wrap_hal_wait(word, expected, until_ns);
}

void __wrap_hal_wake_shared(const _Atomic uint32_t *word)
{
    __wrap_hal_wake(word);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    *now = (struct timespec){1, 0};
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void enter(void)
{
    explored->threads[running - threads]();
    running->returned = true;
}

static void step(size_t index)
{
    if (index == KILL) {
        has_killed = threads[0].returned = true;
        threads[0].asleep_on = NULL;
        explored->after_kill();
        return;
    }
    running = &threads[index];
    swapcontext(&scheduler, &running->context);
    running = NULL;
}

static void restart(void)
{
    has_killed = false;
    explored->set_up();
    for (size_t i = 0; i < EXPLORER_THREADS; i++) {
        struct thread *thread = &threads[i];
        thread->returned = !explored->threads[i];
        thread->asleep_on = NULL;
        if (thread->returned)
            continue;
        memset(thread->stack + STACK_BYTES - STACK_CLEARED, 0, STACK_CLEARED);
        thread->context = thread->initial;
        thread->context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
        thread->context.uc_link = &scheduler;
        makecontext(&thread->context, enter, 0);
        thread->deepest = NULL;
    }
}

static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

/* preemption_point has its caller's registers saved on the stack, so the stack is all of a thread's state. */
static bool is_new_state(void)
{
    uint64_t hash = 1 + has_killed;
    for (size_t i = 0; i < 6; i++)
        hash = mix(hash, explored->shared[i].base, explored->shared[i].size);
    for (const struct thread *thread = threads; thread < threads + EXPLORER_THREADS; thread++) {
        hash = mix(hash, (uintptr_t[]){thread->returned, (uintptr_t)thread->asleep_on}, 2 * sizeof(uintptr_t));
        if (!thread->returned && thread->deepest)
            hash = mix(hash, thread->deepest, (size_t)(thread->stack + STACK_BYTES - thread->deepest));
    }
    size_t at = hash >> (64 - SEEN_BITS);
    for (; seen[at] != 0; at = (at + 1) % (1U << SEEN_BITS))
        if (seen[at] == hash)
            return false;
    seen[at] = hash;
    return true;
}

static unsigned runnable(bool *any_asleep)
{
    unsigned mask = 0;
    for (size_t i = 0; i < EXPLORER_THREADS; i++) {
        mask |= (unsigned)(!threads[i].returned && !threads[i].asleep_on) << i;
        *any_asleep |= threads[i].asleep_on != NULL;
    }
    return mask | (unsigned)(explored->after_kill && !threads[0].returned) << KILL;
}

struct exploration explore(const struct scenario *scenario)
{
    explored = scenario;
    seen = calloc(1U << SEEN_BITS, sizeof *seen);
    for (size_t i = 0; i < EXPLORER_THREADS; i++) {
        getcontext(&threads[i].context);
        threads[i].initial = threads[i].context;
    }
    struct exploration found = {0};
    unsigned
        untried[MAX_STEPS]; /* at each step: the lowest bit is the thread chosen, and the others are still to try */
    size_t depth = 0;
    do {
        restart();
        for (size_t i = 0; i < depth; i++)
            step((size_t)__builtin_ctz(untried[i]));
        while (is_new_state()) {
            if (++found.states > 1U << (SEEN_BITS - 1) || depth == MAX_STEPS)
                abort();
            bool any_asleep = false;
            unsigned mask = runnable(&any_asleep);
            if (mask == 0) {
                found.endings++;
                found.kills += has_killed;
                found.deadlocks += any_asleep;
                found.wrong_endings += !any_asleep && !scenario->is_right();
                break;
            }
            untried[depth++] = mask;
            step((size_t)__builtin_ctz(mask));
        }
        while (depth > 0 && (untried[depth - 1] &= untried[depth - 1] - 1) == 0)
            depth--;
    } while (depth > 0);
    free(seen);
    return found;
}

void assert_always_right(struct scenario scenario)
{
    const struct exploration found = explore(&scenario);
    printf("%zu states, %zu endings, %zu after a kill\n", found.states, found.endings, found.kills);
    ck_assert_uint_gt(found.endings, 1);
    ck_assert(!scenario.after_kill || found.kills > 1);
    ck_assert_uint_eq(found.wrong_endings, 0);
    ck_assert_uint_eq(found.deadlocks, 0);
}
