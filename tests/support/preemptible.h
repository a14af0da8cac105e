/* Included ahead of the library's own sources for the interleaving tests. Every atomic operation names its order, so
 * this puts a call before each of them without a line of the library knowing. */
#ifndef TESTS_SUPPORT_PREEMPTIBLE_H
#define TESTS_SUPPORT_PREEMPTIBLE_H

#include <stdatomic.h>

void preemption_point(void);

#define memory_order_relaxed (preemption_point(), memory_order_relaxed)
#define memory_order_acquire (preemption_point(), memory_order_acquire)
#define memory_order_release (preemption_point(), memory_order_release)
#define memory_order_seq_cst (preemption_point(), memory_order_seq_cst)
#define memory_order_acq_rel (preemption_point(), memory_order_acq_rel)

#undef atomic_load
#undef atomic_store
#undef atomic_exchange
#undef atomic_fetch_add
#undef atomic_fetch_sub
#define atomic_load(object) atomic_load_explicit(object, memory_order_seq_cst)
#define atomic_store(object, value) atomic_store_explicit(object, value, memory_order_seq_cst)
#define atomic_exchange(object, value) atomic_exchange_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_add(object, value) atomic_fetch_add_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_sub(object, value) atomic_fetch_sub_explicit(object, value, memory_order_seq_cst)

#endif
