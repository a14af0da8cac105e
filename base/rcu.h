/* Read-side sections and grace periods, on liburcu's "bulletproof" flavour: it takes readers from any thread, and a
 * reader makes no system call. A grace period briefly interrupts running loops, so only removals have one.
 * The protected pointers are C11 atomics, since rcu_dereference is a plain load unless it is inlined. */
#ifndef BASE_RCU_H
#define BASE_RCU_H

#include "hal/sanitizers.h"

#include <urcu/urcu-bp.h>

/* ThreadSanitizer cannot see into liburcu, so it is told that a grace period follows every section that ended. */
#if HAL_THREAD_SANITIZER
#define RCU_ANNOTATE(edge) __tsan_##edge((void *)urcu_bp_synchronize_rcu) /* any one address will do */
#else
#define RCU_ANNOTATE(edge) ((void)0)
#endif

/* Takes the lock that a thread's first rcu_enter would otherwise take. */
static inline void rcu_prepare_thread(void)
{
    urcu_bp_register_thread();
}

static inline void rcu_enter(void)
{
    urcu_bp_read_lock();
}

static inline void rcu_leave(void)
{
    RCU_ANNOTATE(release);
    urcu_bp_read_unlock();
}

/* No user code runs inside a section, so a stuck task cannot hold this up. */
static inline void rcu_wait_for_readers(void)
{
    urcu_bp_synchronize_rcu();
    RCU_ANNOTATE(acquire);
}

#endif
