/* Page-aligned regions: mapping, placing, locking and prefaulting them. Functions give 0 or an errno. */
#ifndef HAL_MEMORY_H
#define HAL_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

struct hal_region {
    void *base;
    size_t size;
};

size_t hal_page_round(size_t size);

/* Zeroed private memory. */
int hal_region_map(struct hal_region *region, size_t size);

/* The same with an inaccessible gap below it, so that an overflowing stack faults. */
int hal_stack_map(struct hal_region *stack, size_t size);
void hal_stack_unmap(struct hal_region stack);

/* A zeroed part of the in-memory file `fd`, whose space is reserved first so that no access can raise SIGBUS. */
int hal_region_map_file(struct hal_region *region, int fd, size_t offset, size_t size);

void hal_region_unmap(struct hal_region region);

/* Moves the region to a NUMA node, or leaves it where it is if the host will not. */
bool hal_region_place(struct hal_region region, int node);

/* Makes every page present and writable, even where the lock is then refused. Other threads may be using it. */
int hal_region_lock(struct hal_region region);

/* Makes the next `size` bytes of the calling thread's stack present, as far as it has them, and gives that part. */
struct hal_region hal_stack_prefault(size_t size);

/* Locks all present and future memory. Gives ENOMEM, with nothing changed, where a quota applies: there it would
 * make the program's later allocations and threads fail. */
int hal_lock_process(void);

/* Makes the code and static data of everything loaded present, for a process that cannot be locked whole. */
void hal_prefault_program(void);

/* What the C library takes from a new thread's stack for thread-local data. */
size_t hal_tls_size(void);

#endif
