/* The monotonic clock, and sleeping on a word until a time or a wake. */
#ifndef HAL_CLOCK_H
#define HAL_CLOCK_H

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

enum {
    HAL_CACHE_LINE = 64
};

#define HAL_NS_PER_S INT64_C(1000000000)

static inline int64_t hal_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * HAL_NS_PER_S + now.tv_nsec;
}

/* For a loop that spins on memory: lets a sibling hardware thread run. */
static inline void hal_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Sleeps while *word is `expected`, at most until the monotonic time `until_ns`. May return early, as after a signal,
 * so callers loop on their own condition. */
void hal_wait(const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns);

/* Wakes every sleeper on the word. Never blocks, and is safe in a signal handler. */
void hal_wake(const _Atomic uint32_t *word);

/* The same two for a word in memory that other processes have mapped. */
void hal_wait_shared(const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns);
void hal_wake_shared(const _Atomic uint32_t *word);

/* Sleeps for at least this long. */
void hal_sleep(int64_t duration_ns);

/* For a word that only counts wakes. */
static inline void hal_signal(_Atomic uint32_t *word)
{
    atomic_fetch_add(word, 1);
    hal_wake(word);
}

#endif
