/* Included ahead of the library's own sources for the interleaving tests. Every atomic operation names its order, so
 * this puts a call before each of them without a line of the library knowing. */
#ifndef TESTS_SUPPORT_PREEMPTIBLE_H
#define TESTS_SUPPORT_PREEMPTIBLE_H

#include <stdatomic.h>

void preemption_point(void);

#define memory_order_relaxed (preemption_point(), memory_order_relaxed)
#define memory_order_acquire (preemption_point(), memory_order_acquire)
#define memory_order_release (preemption_point(), memory_order_release)
#define memory_order_acq_rel (preemption_point(), memory_order_acq_rel)

#endif
