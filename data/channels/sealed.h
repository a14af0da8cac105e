/* A count in memory that any peer can overwrite. It is kept twice, the second time disguised by the word's place in its
 * page. So zeros, a fill pattern, random bytes and a copy of another such word do not pass for one. */
#ifndef DATA_CHANNELS_SEALED_H
#define DATA_CHANNELS_SEALED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t seal(const _Atomic uint64_t *place, uint64_t count)
{
    const uint32_t key = (uint32_t)((uintptr_t)place % 4096 + 1) * UINT32_C(0x9e3779b1);
    return (uint64_t)((uint32_t)count ^ key) << 32 | (uint32_t)count;
}

static inline bool is_sealed(const _Atomic uint64_t *place, uint64_t word)
{
    return word == seal(place, word);
}

static inline bool holds_seal(const _Atomic uint64_t *place)
{
    return is_sealed(place, atomic_load(place));
}

/* The count in a word that was read from `place`, or `least` if it is behind that or damaged. */
static inline uint64_t unseal(const _Atomic uint64_t *place, uint64_t word, uint64_t least)
{
    const uint32_t lead = (uint32_t)(word - least);
    return least + (is_sealed(place, word) && lead < UINT32_C(1) << 29 ? lead : 0);
}

static inline uint64_t sealed_load(const _Atomic uint64_t *place, uint64_t least)
{
    return unseal(place, atomic_load(place), least);
}

static inline void sealed_store(_Atomic uint64_t *place, uint64_t count)
{
    atomic_store(place, seal(place, count));
}

/* Unless it no longer holds that word. */
static inline bool sealed_try_replace(_Atomic uint64_t *place, uint64_t word, uint64_t count)
{
    return atomic_compare_exchange_strong(place, &word, seal(place, count));
}

#endif
