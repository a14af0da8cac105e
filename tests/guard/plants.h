/* Tasks with a mistake planted in each, and tasks that only look as if they had one. */
#ifndef TESTS_GUARD_PLANTS_H
#define TESTS_GUARD_PLANTS_H

#include <tactus/tactus.h>

TCT_BEGIN_DECLS

/* Defines a task that is named as its function, which is static. */
#define PLANT(name)                                           \
    static tct_tick_fn name;                                  \
    __attribute__((constructor)) static void name##_add(void) \
    {                                                         \
        plants_register(#name, name);                         \
    }                                                         \
    static int name(const struct tct_tick *tick, void *runtime)

void plants_register(const char *name, tct_tick_fn *run);

/* Adds those to the cycle `servo` whose names match this shell pattern, which may have @(a|b). */
enum tct_status plants_add(struct tct_runtime *runtime, const char *pattern, struct tct_error *error);

/* In a shared library that knows nothing of Tactus. */
void *vendor_allocate(void);
void vendor_log(int value);
void vendor_wait(void);
void vendor_lock(void);

TCT_END_DECLS

#endif
