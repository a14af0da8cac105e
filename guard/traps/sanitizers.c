/* Traps for the allocator of a sanitizer, which may come before the stand-ins and passes no call on to them. A
 * sanitizer's other wrappers do pass their calls on. */
#include "guard/traps/trap.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) int
__sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *memory, size_t size),
                                          void (*on_free)(const volatile void *memory));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void on_malloc(const volatile void *memory, size_t size)
{
    (void)memory, (void)size;
    if (trap_is_set())
        trap_spring(TRAP_ALLOCATES, "malloc");
}

static void on_free(const volatile void *memory)
{
    if (memory && trap_is_set())
        trap_spring(TRAP_FREES, "free");
}

/* Ahead of the constructor that tries the traps. */
__attribute__((constructor(101))) static void install_hooks(void)
{
    if (__sanitizer_install_malloc_and_free_hooks)
        __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

/* GCC's AddressSanitizer refuses to run behind a preloaded library, in case that keeps calls from it. These traps pass
 * every call on. */
STAND_IN(const char *, __asan_default_options, (void))
{
    return "verify_asan_link_order=0";
}
