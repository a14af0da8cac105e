/* A list of pointers that one thread at a time changes while others walk it. What is taken off the list may be freed
 * once no reader can have it any more, which for most lists is after an RCU grace period. */
#ifndef BASE_SLOTS_H
#define BASE_SLOTS_H

#include <stdatomic.h>
#include <stddef.h>

enum {
    SLOTS_LIMIT = 256
};

/* All zeros is empty. */
struct slots {
    _Atomic size_t used; /* no later slot has ever held anything */
    size_t count;        /* for the thread that changes it */
    _Atomic(void *) each[SLOTS_LIMIT];
};

/* There must be room. */
static inline void slots_add(struct slots *slots, void *item)
{
    size_t index = 0;
    while (atomic_load_explicit(&slots->each[index], memory_order_relaxed))
        index++;
    atomic_store(&slots->each[index], item);
    if (index == atomic_load(&slots->used))
        atomic_store(&slots->used, index + 1);
    slots->count++;
}

/* Does nothing if it is not there. */
static inline void slots_remove(struct slots *slots, const void *item)
{
    for (size_t index = 0; index < atomic_load(&slots->used); index++) {
        if (atomic_load_explicit(&slots->each[index], memory_order_relaxed) == item) {
            atomic_store(&slots->each[index], NULL);
            slots->count--;
        }
    }
}

/* Returns the next item from slot `*at` on, or NULL. A walk begins with `*at` at 0. */
static inline void *slots_next(const struct slots *slots, size_t *at)
{
    void *item = NULL;
    while (!item && *at < atomic_load(&slots->used))
        item = atomic_load(&slots->each[(*at)++]);
    return item;
}

#endif
