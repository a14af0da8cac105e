/* Sleeping, on futexes: an absolute wait is as prompt as clock_nanosleep, and a wake can end it. */
#include "hal/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static void futex_wait(const _Atomic uint32_t *word, int scope, uint32_t expected, int64_t until_ns)
{
    const struct timespec until = {.tv_sec = until_ns / HAL_NS_PER_S, .tv_nsec = until_ns % HAL_NS_PER_S};
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET | scope, expected, until_ns == INT64_MAX ? NULL : &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

static void futex_wake(const _Atomic uint32_t *word, int scope)
{
    int interrupted_errno = errno;
    syscall(SYS_futex, word, FUTEX_WAKE | scope, INT_MAX, NULL, NULL, 0);
    errno = interrupted_errno;
}

void hal_wait(const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    futex_wait(word, FUTEX_PRIVATE_FLAG, expected, until_ns);
}

void hal_wake(const _Atomic uint32_t *word)
{
    futex_wake(word, FUTEX_PRIVATE_FLAG);
}

void hal_wait_shared(const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    futex_wait(word, 0, expected, until_ns);
}

void hal_wake_shared(const _Atomic uint32_t *word)
{
    futex_wake(word, 0);
}

void hal_sleep(int64_t duration_ns)
{
    const _Atomic uint32_t nobody_wakes = 0;
    for (int64_t until_ns = hal_now() + duration_ns; hal_now() < until_ns;)
        hal_wait(&nobody_wakes, 0, until_ns);
}
