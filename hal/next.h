/* For a function that stands in for one of another library: finding the one that it stands in for. */
#ifndef HAL_NEXT_H
#define HAL_NEXT_H

#include <dlfcn.h>
#include <stdatomic.h>

/* On x86-64, glibc before 2.36 answers with the condition variables that it keeps for programs from before 2003. */
static inline void *hal_look_up_next(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
#ifdef __x86_64__
    if (__builtin_strncmp(name, "pthread_cond_", 13) == 0 && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    return found;
}

static inline void *hal_find_next(void *_Atomic *found, const char *name)
{
    if (!atomic_load(found))
        atomic_store(found, hal_look_up_next(name));
    return atomic_load(found);
}

/* dlsym takes the loader's lock, which another thread may hold while it waits for this one. So each function is looked
 * up as the library is loaded, or earlier if another library's constructor calls it first. */
#define HAL_FIND_NEXT(name)                                    \
    static void *_Atomic next_##name;                          \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        hal_find_next(&next_##name, #name);                    \
    }

/* Inside the stand-in: declares `next`, which points to that function. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HAL_NEXT(type, name, parameters) \
    type(*next) parameters = __extension__(type(*) parameters) hal_find_next(&next_##name, #name)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
