/* Page-aligned regions: mapping, placing, locking and prefaulting them. Functions give 0 or an errno. */
#ifndef HAL_MEMORY_H
#define HAL_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

struct hal_region {
    void *base;
    size_t size;
};

/* How much of the process is locked. */
enum memory_lock {
    MEMORY_UNLOCKED,
    MEMORY_OWN_LOCKED, /* the regions that the runtime has mapped */
    MEMORY_TOUCHED_LOCKED,
    MEMORY_PROCESS_LOCKED
};

size_t hal_page_round(size_t size);

/* Zeroed private memory. */
int hal_region_map(struct hal_region *region, size_t size);

/* A zeroed part of the in-memory file `fd`, whose space is reserved first so that no access can raise SIGBUS. */
int hal_region_map_file(struct hal_region *region, int fd, size_t offset, size_t size);

/* Makes the empty in-memory file `fd` that long, and maps it. A part must be reserved before it is written. */
int hal_region_map_sparse(struct hal_region *region, int fd, size_t size);
int hal_file_reserve(int fd, size_t offset, size_t size);

/* Turns a part of a file into a private copy, at the same address. */
void hal_region_make_private(struct hal_region region, int fd, size_t offset);

void hal_region_unmap(struct hal_region region);

/* Moves the region to a NUMA node, or leaves it where it is if the host will not. */
bool hal_region_place(struct hal_region region, int node);

/* Makes every page present and writable, even where the lock is then refused. Other threads may be using it. */
int hal_region_lock(struct hal_region region);

/* Whether its first page is. */
bool hal_region_is_locked(struct hal_region region);

/* How much the process may lock, or SIZE_MAX. */
size_t hal_lock_quota(void);

/* Locks the process's present mappings: `whole`, or each page once it has been touched. Only a whole lock, and only
 * without RLIMIT_MEMLOCK, takes in later mappings too, since otherwise they could come to fail. A lock that the program
 * has put on later mappings stays. Returns ENOMEM, with nothing changed, where a quota applies. */
int hal_lock_process(bool whole);

typedef bool hal_has_code_fn(struct hal_region pages, void *context);

/* Makes loaded code and static data present: all of the program's and of each library with wanted code, and of other
 * libraries what is not huge. */
void hal_prefault_program(hal_has_code_fn *has_wanted_code, void *context);

#endif
