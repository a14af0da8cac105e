/* Traps for locks, whether or not another thread holds them at that moment. */
#include "guard/traps/trap.h"

#include <pthread.h>
#include <semaphore.h>
#include <threads.h>
#include <time.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LOCK(kind, name, type) TRAP(kind, int, name, (type * lock), (lock))
#define TIMED_LOCK(name, type) TRAP(TRAP_LOCKS, int, name, (type * lock, const struct timespec *until), (lock, until))
#define CLOCK_LOCK(name, type) \
    TRAP(TRAP_LOCKS, int, name, (type * lock, clockid_t clock, const struct timespec *until), (lock, clock, until))
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
LOCK(TRAP_LOCKS, pthread_mutex_lock, pthread_mutex_t)
LOCK(TRAP_LOCKS, pthread_rwlock_rdlock, pthread_rwlock_t)
LOCK(TRAP_LOCKS, pthread_rwlock_wrlock, pthread_rwlock_t)
LOCK(TRAP_LOCKS, pthread_spin_lock, pthread_spinlock_t)
LOCK(TRAP_LOCKS, mtx_lock, mtx_t)
LOCK(TRAP_LOCKS, sem_wait, sem_t)
TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t)
TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t)
TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t)
TIMED_LOCK(mtx_timedlock, mtx_t)
TIMED_LOCK(sem_timedwait, sem_t)
CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t)
CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t)
CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t)
CLOCK_LOCK(sem_clockwait, sem_t)
LOCK(TRAP_TRIES_LOCK, pthread_mutex_trylock, pthread_mutex_t)

/* These take locks inside the C library, where no stand-in sees them. */
LOCK(TRAP_LOCKS, pthread_cond_signal, pthread_cond_t)
LOCK(TRAP_LOCKS, pthread_cond_broadcast, pthread_cond_t)
LOCK(TRAP_LOCKS, cnd_signal, cnd_t)
LOCK(TRAP_LOCKS, cnd_broadcast, cnd_t)
TRAP(TRAP_LOCKS, int, rand, (void), ())
TRAP(TRAP_LOCKS, long, random, (void), ())
TRAP(TRAP_LOCKS, struct tm *, localtime, (const time_t *time), (time))
TRAP(TRAP_LOCKS, struct tm *, localtime_r, (const time_t *time, struct tm *parts), (time, parts))
TRAP(TRAP_LOCKS, struct tm *, gmtime, (const time_t *time), (time))
TRAP(TRAP_LOCKS, struct tm *, gmtime_r, (const time_t *time, struct tm *parts), (time, parts))
TRAP(TRAP_LOCKS, char *, ctime, (const time_t *time), (time))
TRAP(TRAP_LOCKS, time_t, mktime, (struct tm *parts), (parts))
/* clang-format on */
