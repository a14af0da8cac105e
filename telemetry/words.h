/* Structs that one thread may overwrite while others copy them, kept as atomic words. A reader checks afterwards, by a
 * count that the writer raises before it reuses the place, whether its copy is whole. Release and acquire: a reader
 * that sees any word of the new contents also sees that count. */
#ifndef TELEMETRY_WORDS_H
#define TELEMETRY_WORDS_H

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#define WORDS_IN(type) (sizeof(type) / sizeof(uint64_t))

static inline void words_store(_Atomic uint64_t *words, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)from + i * sizeof word, sizeof word);
        atomic_store_explicit(&words[i], word, memory_order_release);
    }
}

static inline void words_load(void *to, const _Atomic uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word = atomic_load_explicit(&words[i], memory_order_acquire);
        memcpy((char *)to + i * sizeof word, &word, sizeof word);
    }
}

#endif
