/* Stacks: mapping them with a guard, and finding how much of one has been used. Functions return 0 or an errno. */
#ifndef HAL_STACK_H
#define HAL_STACK_H

#include "hal/memory.h"

#include <stdatomic.h>

/* Zeroed memory with an inaccessible guard below it, so that an overflow faults. */
int hal_stack_map(struct hal_region *stack, size_t size);
void hal_stack_unmap(struct hal_region stack);

/* What the C library takes from a new thread's stack for thread-local data. */
size_t hal_tls_size(void);

/* Fills the next `size` bytes of the calling thread's stack with a pattern, as far as it has them, which also makes
 * them present. Returns that part. */
struct hal_region hal_stack_paint(size_t size);

/* How far down from its top a painted part has been written to. Its thread may be running meanwhile. */
size_t hal_stack_used(struct hal_region painted);

/* Lets the calling thread run a signal handler after its stack has overflowed. Leaves `signal_stack` empty if the
 * thread has a stack for that already. The same thread takes it away again. */
int hal_signal_stack_install(struct hal_region *signal_stack);
void hal_signal_stack_remove(struct hal_region signal_stack);

/* The same for the rest of the thread's life. While the flag is set, each thread that the program starts does this. */
int hal_signal_stack_keep(void);
extern atomic_bool hal_threads_want_signal_stacks;

#endif
