/* The black box, in the process that owns it. See memory.h for how it works. */
#ifndef RECORD_BOX_BOX_H
#define RECORD_BOX_BOX_H

#include "base/context.h"
#include "record/box/definition.h"
#include "record/box/lane.h"

#include <jansson.h>
#include <pthread.h>

/* Which channels are recorded. */
struct box_choice {
    const char *const *names; /* if there are any, only these */
    size_t name_count;
    size_t ring_bytes;
};

/* The most that a value may have if it is to be recorded unasked, and the most that any entry may. */
size_t box_small_bytes(size_t ring_bytes);
size_t box_largest_bytes(size_t ring_bytes);

bool box_choice_has(const struct box_choice *choice, const char *channel, size_t size, bool has_type);

struct box {
    struct box_lanes lanes;
    struct hal_region region; /* this struct, then the names that the choice points to */
    struct box_choice choice;
    size_t largest_bytes;
    bool has_one_lane; /* for all threads, since on virtual time only that shows the order of what they do */

    pthread_mutex_t lock; /* guards the rest, and the end of the definitions */
    json_t *ids;          /* by the line that defines each */
    bool is_track_taken[ENTRY_TRACKS];
};

/* Takes the memory over, also if it fails. Returns 0 or an errno. */
int box_create(struct box_memory *memory, struct box_choice choice, bool is_virtual, struct box **box);
void box_destroy(struct box *box); /* takes NULL */

/* What a box with this choice keeps locked. */
size_t box_footprint(struct box_choice choice);

/* Returns its id, which is the same for the same definition; or 0 if there is no room, or `box` is NULL. It may
 * block. */
uint16_t box_define(struct box *box, const struct box_definition *definition);

/* A cycle has a track for as long as it exists, and on real time the lane with that number. There are enough. */
uint8_t box_take_track(struct box *box);
void box_give_back_track(struct box *box, uint8_t track);

static inline struct box_lane *box_lane_of_track(struct box *box, uint8_t track)
{
    return box->has_one_lane ? NULL : &box->lanes.each[track];
}

/* From any thread. rt-safe */
__attribute__((always_inline)) static inline void box_put(struct box *box, struct entry_parts parts)
{
    struct box_lane *own = thread_context.lane;
    lanes_put(&box->lanes, own && own->all == &box->lanes ? own : NULL, parts);
}

/* The same for an entry of only bytes, where speed does not matter. */
void box_put_bytes(struct box *box, struct entry head, const void *bytes, size_t size);

#endif
