/* What a peer with a stray pointer does to the channels that it has mapped. */
#include "data/peers/peer.h"
#include "storm.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_MAPPINGS = 4 * CHANNELS * 2
};

enum garbage {
    ZEROS,
    PATTERN,
    NOISE,
    ONE_BIT,
    ONE_BYTE,
    FROM_ELSEWHERE,
    FROM_EARLIER,
    GARBAGES
};

struct mapping {
    unsigned char *bytes;
    size_t size;
};

static size_t find_writable(struct mapping found[MOST_MAPPINGS])
{
    char line[512], rights[8];
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (unsigned char *from, *to; count < MOST_MAPPINGS && fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:tactus.") && sscanf(line, "%p-%p %7s", (void **)&from, (void **)&to, rights) == 3 &&
            rights[1] == 'w')
            found[count++] = (struct mapping){from, (size_t)(to - from)};
    fclose(maps);
    return count;
}

/* Small numbers are as likely as large ones, since what matters most lies at the start of a mapping. */
static size_t skewed_below(uint64_t *seed, size_t limit)
{
    const size_t scale = (size_t)32 << random_below(seed, 12);
    return random_below(seed, scale < limit ? scale : limit);
}

/* Returns what the mapping held at the previous call for it, which the caller frees, or NULL. */
static unsigned char *swap_snapshot(struct mapping mapping)
{
    static struct snapshot {
        struct mapping of;
        unsigned char *bytes;
    } snapshots[MOST_MAPPINGS];
    struct snapshot *snapshot = &snapshots[(uintptr_t)mapping.bytes / 4096 % MOST_MAPPINGS];
    unsigned char *earlier = snapshot->bytes;
    if (snapshot->of.bytes != mapping.bytes || snapshot->of.size != mapping.size) {
        free(earlier);
        earlier = NULL;
    }
    *snapshot = (struct snapshot){mapping, memcpy(malloc(mapping.size), mapping.bytes, mapping.size)};
    return earlier;
}

static void overwrite(struct mapping mapping, enum garbage garbage, uint64_t *seed)
{
    const bool is_whole = garbage != FROM_ELSEWHERE && random_below(seed, 3) == 0;
    const size_t words = mapping.size / 8;
    const size_t at = is_whole ? 0 : 8 * (skewed_below(seed, mapping.size) / 8);
    const size_t size = is_whole ? mapping.size : 8 + 8 * (skewed_below(seed, mapping.size - at) / 8);
    unsigned char *earlier = swap_snapshot(mapping);
    if (garbage == ZEROS || garbage == PATTERN)
        memset(mapping.bytes + at, garbage == ZEROS ? 0 : (int)random_below(seed, 256), size);
    for (size_t i = 0; garbage == NOISE && i < size; i++)
        mapping.bytes[at + i] = (unsigned char)random_below(seed, 256);
    if (garbage == ONE_BIT || garbage == ONE_BYTE)
        mapping.bytes[skewed_below(seed, mapping.size)] ^= garbage == ONE_BIT ? 1 << random_below(seed, 8) : 0xff;
    if (garbage == FROM_ELSEWHERE)
        memmove(mapping.bytes + at, mapping.bytes + 8 * skewed_below(seed, words - size / 8 + 1), size);
    if (garbage == FROM_EARLIER && earlier)
        memcpy(mapping.bytes + at, earlier + at, size);
    free(earlier);
}

/* The lock keeps the peer's own thread from unmapping a channel meanwhile. */
void scribble(struct tct_peer *peer, uint64_t *seed)
{
    struct mapping found[MOST_MAPPINGS];
    pthread_mutex_lock(&peer->lock);
    const size_t count = find_writable(found);
    for (size_t i = 0; i < count; i++) {
        if (random_below(seed, 3) == 0) {
            overwrite(found[i], (enum garbage)random_below(seed, GARBAGES), seed);
            storm->scribbles++;
        }
    }
    pthread_mutex_unlock(&peer->lock);
}
