/* A mutex for threads of either kernel. A pthread mutex will not do where its holder may wait, since the simulated
 * kernel's threads all share one pthread. All zeros is unlocked. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include "hal/kernel.h"

enum lock_state {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_WANTED, /* held, and another thread may be waiting */
};

struct lock {
    _Atomic uint32_t state;
};

static inline bool lock_try_acquire(struct lock *lock)
{
    return atomic_compare_exchange_strong(&lock->state, &(uint32_t){LOCK_FREE}, LOCK_HELD);
}

static inline void lock_acquire(struct lock *lock, struct kernel *kernel)
{
    if (lock_try_acquire(lock))
        return;
    while (atomic_exchange(&lock->state, LOCK_WANTED) != LOCK_FREE)
        kernel_wait(kernel, &lock->state, LOCK_WANTED, INT64_MAX);
}

static inline void lock_release(struct lock *lock, struct kernel *kernel)
{
    if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_WANTED)
        kernel->wake(kernel, &lock->state);
}

#endif
