/* What support/traps.h offers, for a sanitized build. A sanitizer has its own allocator and makes its own system calls,
 * so this counts only allocations, through its hooks, and the mutexes of the program and the library. */
#include "../support/traps.h"

#include <check.h>
#include <pthread.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *));
int __real_pthread_mutex_lock(pthread_mutex_t *mutex);

static _Thread_local struct caught caught;

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    caught.locks++;
    return __real_pthread_mutex_lock(mutex);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void count_allocation(const volatile void *memory, size_t size)
{
    caught.allocations++;
}

static void count_free(const volatile void *memory)
{
    caught.allocations++;
}

const char *need_traps(void)
{
    return NULL;
}

void traps_start_monitor(void)
{
    ck_assert(__sanitizer_install_malloc_and_free_hooks(count_allocation, count_free));
}

void traps_watch_this_thread(void)
{
}

void traps_arm(void)
{
    caught = (struct caught){0};
}

struct caught traps_disarm(void)
{
    return caught;
}
