/* A count in memory that any peer can overwrite. It is kept twice, the second time disguised, so that neither zeros, a
 * fill pattern nor random bytes pass for one. */
#ifndef DATA_CHANNELS_SEALED_H
#define DATA_CHANNELS_SEALED_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t seal(uint64_t count)
{
    const uint32_t low = (uint32_t)count;
    return (uint64_t)(low ^ UINT32_C(0x7ac705e1)) << 32 | low;
}

static inline bool is_sealed(uint64_t word)
{
    return word == seal(word);
}

/* How far a sealed count is past `count`, or 0 if it is behind or damaged. */
static inline uint64_t sealed_lead(uint64_t word, uint64_t count)
{
    const uint32_t lead = (uint32_t)(word - count);
    return is_sealed(word) && lead < UINT32_C(1) << 29 ? lead : 0;
}

#endif
