/* Traps for allocating and freeing. What allocates inside the C library, such as strdup, comes here too. */
#include "guard/traps/trap.h"

#include <sys/types.h>

#define MMAP_PARAMETERS (void *address, size_t size, int rights, int flags, int fd, off_t offset)

/* clang-format off */
TRAP(TRAP_ALLOCATES, void *, calloc, (size_t count, size_t size), (count, size))
TRAP(TRAP_ALLOCATES, void *, realloc, (void *memory, size_t size), (memory, size))
TRAP(TRAP_ALLOCATES, void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
TRAP(TRAP_ALLOCATES, void *, memalign, (size_t alignment, size_t size), (alignment, size))
TRAP(TRAP_ALLOCATES, int, posix_memalign, (void **memory, size_t alignment, size_t size), (memory, alignment, size))
TRAP(TRAP_ALLOCATES, void *, valloc, (size_t size), (size))
TRAP(TRAP_ALLOCATES, void *, pvalloc, (size_t size), (size))
TRAP_IF(memory != NULL, TRAP_FREES, void, free, (void *memory), (memory))

TRAP(TRAP_ALLOCATES, void *, mmap, MMAP_PARAMETERS, (address, size, rights, flags, fd, offset))
TRAP_AS("mmap", true, TRAP_ALLOCATES, void *, mmap64, MMAP_PARAMETERS, (address, size, rights, flags, fd, offset))
TRAP(TRAP_FREES, int, munmap, (void *address, size_t size), (address, size))
/* clang-format on */

HAL_FIND_NEXT(malloc)

/* Each dlsym frees the message of an earlier failure, so a lookup from within dlsym or dlerror would free what they are
 * using. Such a message comes from malloc, which therefore looks up first all that they call. */
STAND_IN(void *, malloc, (size_t size))
{
    HAL_NEXT(void *, malloc, (size_t));
    hal_find_next(&next_calloc, "calloc");
    hal_find_next(&next_realloc, "realloc");
    hal_find_next(&next_free, "free");
    if (trap_is_set())
        trap_spring(TRAP_ALLOCATES, "malloc");
    return next(size);
}
