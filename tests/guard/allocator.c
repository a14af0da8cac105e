/* An allocator that is built into a program, and so comes before any library's. */
#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define REPLACE(type, name, parameters, arguments)        \
    type libc_##name parameters __asm__("__libc_" #name); \
    type own_##name parameters __asm__(#name);            \
    type own_##name parameters                            \
    {                                                     \
        return libc_##name arguments;                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
REPLACE(void *, malloc, (size_t size), (size))
REPLACE(void *, calloc, (size_t count, size_t size), (count, size))
REPLACE(void *, realloc, (void *memory, size_t size), (memory, size))
REPLACE(void, free, (void *memory), (memory))
/* clang-format on */
