/* Reading the black box's lanes, and merging their entries by time.
 *
 * Each lane's bytes are copied to a buffer. Where blocks are missing, the buffer gets an ENTRY_RESUMED with the lane's
 * count of values at that point. What is missing at the first fetch had been overwritten before: the lanes reach back
 * unequally far, and only the time around a fault is kept. All lanes' entries from such a time are left out, so that a
 * recording is complete wherever it has anything. */
#include "record/follower.h"

#include "base/buffer.h"
#include "base/util.h"

struct followed_lane {
    struct buffer buffer;
    size_t at;               /* the next entry in it */
    uint64_t number, offset; /* how far it has been fetched: the block, and the bytes of that */
    int64_t until_ns;        /* of that block */
    uint64_t values;         /* that have been given or lost */
    int64_t given_ns;        /* the time of the entry that was given last */
};

struct stretch {
    int64_t from_ns, until_ns;
};

struct follower {
    const struct box_memory *memory;
    bool has_fetched;
    int64_t settled_ns; /* every entry up to then has been fetched */
    int64_t given_ns;   /* or INT64_MIN */
    int64_t first_ns;   /* that was given since the box's count of unrecorded entries was looked at */
    uint64_t unrecorded;
    struct followed_lane lanes[BOX_LANES];
    struct block_facts blocks[2 * BOX_MOST_BLOCKS];

    /* The times that had been overwritten, in order, and how many of them have been passed. */
    struct stretch holes[2 * BOX_MOST_BLOCKS + 1];
    size_t hole_count, holes_passed;
};

enum {
    RESUMED_ROOM = sizeof(struct entry) + sizeof(uint64_t),
    RESUMED_AT_FIRST = 1, /* its id, if it is from the first fetch */
};

struct follower *follower_create(const struct box_memory *memory, int64_t since_ns)
{
    struct follower *follower = calloc(1, sizeof *follower);
    if (!follower)
        return NULL;
    follower->memory = memory;
    follower->settled_ns = follower->given_ns = INT64_MIN;
    follower->holes[follower->hole_count++] = (struct stretch){INT64_MIN, since_ns};
    for (size_t i = 0; i < BOX_LANES; i++)
        follower->lanes[i].offset = box_block_room(memory);
    return follower;
}

void follower_destroy(struct follower *follower)
{
    for (size_t i = 0; follower && i < BOX_LANES; i++)
        buffer_free(&follower->lanes[i].buffer);
    free(follower);
}

/* Returns the entry at that place if all of it has been fetched, or NULL. */
static const struct entry *entry_at(const struct followed_lane *lane, size_t at)
{
    const struct entry *entry = at < lane->buffer.size ? (const void *)(lane->buffer.bytes + at) : NULL;
    return entry && entry_is_whole(entry, lane->buffer.size - at) ? entry : NULL;
}

/* Returns where the whole entries end, and raises `*newest_ns` to their times. */
static size_t find_end(const struct followed_lane *lane, int64_t *newest_ns)
{
    size_t at = lane->at;
    for (const struct entry *entry; (entry = entry_at(lane, at)); at += entry_room(entry->size))
        *newest_ns = max_i64(*newest_ns, entry->time_ns);
    return at;
}

static int compare_blocks(const void *one, const void *other)
{
    const struct block_facts *a = one;
    const struct block_facts *b = other;
    if (a->stamp != b->stamp)
        return a->stamp < b->stamp ? -1 : 1;
    return (a->used < b->used) - (a->used > b->used);
}

/* Lists the blocks that may have something new, each lane's in order. One that was begun during the first look could
 * be seen without the one before it, so the second look goes only as far as the first. */
static size_t list_blocks(struct follower *follower)
{
    const struct box_memory *memory = follower->memory;
    const _Atomic uint64_t *stamps = box_head(memory)->stamps;
    uint64_t newest[BOX_LANES] = {0};
    for (size_t i = 0; i < 2 * memory->shape.block_count; i++) {
        const uint64_t stamp = atomic_load(&stamps[i]);
        if (stamp_lane(stamp) < BOX_LANES && stamp > newest[stamp_lane(stamp)])
            newest[stamp_lane(stamp)] = stamp;
    }
    size_t count = 0;
    for (size_t i = 0; i < 2 * memory->shape.block_count; i++) {
        const uint64_t stamp = atomic_load(&stamps[i]);
        const size_t lane = stamp_lane(stamp);
        if (stamp_number(stamp) > 0 && lane < BOX_LANES && stamp <= newest[lane] &&
            stamp_number(stamp) >= follower->lanes[lane].number)
            count += box_read_facts(memory, i, stamp, &follower->blocks[count]);
    }
    qsort(follower->blocks, count, sizeof *follower->blocks, compare_blocks);
    return count;
}

/* The new bytes lie after the buffer's end, and after room for the mark. An entry that was cut off goes. */
static void resume(struct follower *follower, struct followed_lane *lane, const struct block_facts *block, size_t size)
{
    const size_t end = find_end(lane, &(int64_t){0});
    const struct entry mark = {sizeof(uint64_t), follower->has_fetched ? 0 : RESUMED_AT_FIRST, ENTRY_RESUMED,
                               .time_ns = block->from_ns};
    char *to = lane->buffer.bytes + end;
    memmove(to + RESUMED_ROOM, lane->buffer.bytes + lane->buffer.size + RESUMED_ROOM, size);
    memcpy(mempcpy(to, &mark, sizeof mark), &block->values_before, sizeof block->values_before);
    lane->buffer.size = end + RESUMED_ROOM;
    if (lane->number == 0)
        lane->given_ns = lane->until_ns = block->lane_began_ns;
    if (!follower->has_fetched)
        follower->holes[follower->hole_count++] = (struct stretch){lane->until_ns, block->from_ns};
}

static bool fetch_block(struct follower *follower, const struct block_facts *block)
{
    struct followed_lane *lane = &follower->lanes[stamp_lane(block->stamp)];
    const uint64_t number = stamp_number(block->stamp);
    const bool is_same = number == lane->number;
    const bool follows = is_same || (number == lane->number + 1 && lane->offset == box_block_room(follower->memory));
    size_t from = is_same ? lane->offset : 0;
    if (!follows)
        from = block->first_entry;
    if (from > block->used)
        return true;
    const size_t size = block->used - from;
    char *end = buffer_reserve(&lane->buffer, RESUMED_ROOM + size);
    if (!end)
        return false;
    if (!box_read_bytes(follower->memory, block, from, follows ? end : end + RESUMED_ROOM))
        return true;
    if (!follows)
        resume(follower, lane, block, size);
    lane->buffer.size += size;
    lane->until_ns = is_same ? max_i64(lane->until_ns, block->until_ns) : block->until_ns;
    lane->number = number;
    lane->offset = block->used;
    return true;
}

static int compare_stretches(const void *one, const void *other)
{
    const struct stretch *a = one;
    const struct stretch *b = other;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

/* A damaged size would have the lane wait for the rest of its entry for good. */
static void drop_if_damaged(struct followed_lane *lane, size_t end)
{
    if (lane->buffer.size - end > 2 * (size_t)ENTRY_MOST_BYTES) {
        lane->buffer.size = end;
        lane->offset = UINT64_MAX;
    }
}

bool follower_fetch(struct follower *follower)
{
    for (struct followed_lane *lane = follower->lanes; lane < follower->lanes + BOX_LANES; lane++) {
        drop_if_damaged(lane, find_end(lane, &follower->settled_ns));
        if (lane->at > 0)
            memmove(lane->buffer.bytes, lane->buffer.bytes + lane->at, lane->buffer.size -= lane->at);
        lane->at = 0;
    }
    const size_t count = list_blocks(follower);
    bool has_room = true;
    for (size_t i = 0; i < count && has_room; i++)
        has_room = fetch_block(follower, &follower->blocks[i]);
    if (!follower->has_fetched)
        qsort(follower->holes, follower->hole_count, sizeof *follower->holes, compare_stretches);
    follower->has_fetched = true;
    return has_room;
}

/* Tells the transcript of any hole that lies between the entry that it got last and this time. */
static bool is_in_hole(struct follower *follower, struct transcript *transcript, int64_t time_ns)
{
    size_t next = follower->holes_passed;
    while (next < follower->hole_count && follower->holes[next].until_ns < time_ns)
        next++;
    if (next < follower->hole_count && follower->holes[next].from_ns <= time_ns)
        return true;
    if (next > follower->holes_passed && follower->given_ns != INT64_MIN)
        transcript_note_loss(transcript, BOX_LANES,
                             (struct loss){follower->given_ns, time_ns, .was_overwritten = true});
    follower->holes_passed = next;
    return false;
}

/* A replayed task's value counts at the end of its write, and is in the entry before that. */
static bool begins_with_half_a_write(const struct followed_lane *lane)
{
    const struct entry *next = entry_at(lane, lane->at + RESUMED_ROOM);
    return next && next->kind == ENTRY_WROTE && entry_is_value(next->kind, entry_struct(next));
}

static void give(struct follower *follower, struct transcript *transcript, size_t index, const struct entry *entry)
{
    struct followed_lane *lane = &follower->lanes[index];
    if (entry->kind == ENTRY_RESUMED) {
        const uint64_t values = *(const uint64_t *)entry_struct(entry);
        const uint64_t lost = values - lane->values + begins_with_half_a_write(lane);
        if (entry->id != RESUMED_AT_FIRST)
            transcript_note_loss(transcript, index, (struct loss){lane->given_ns, entry->time_ns, .values = lost});
        lane->values = values;
    } else {
        lane->values += entry_is_value(entry->kind, entry_struct(entry));
        if (follower->holes_passed == follower->hole_count || !is_in_hole(follower, transcript, entry->time_ns)) {
            transcript_take(transcript, index, entry);
            follower->given_ns = entry->time_ns;
            follower->first_ns = min_i64(follower->first_ns, entry->time_ns);
        }
    }
    lane->given_ns = entry->time_ns;
    lane->at += entry_room(entry->size);
}

/* Where a coarse clock gives both the same time, a write comes before what may have read it. */
static bool comes_before(const struct entry *entry, const struct entry *other)
{
    return entry->time_ns < other->time_ns || (entry->time_ns == other->time_ns && other->kind == ENTRY_READ);
}

static void merge(struct follower *follower, struct transcript *transcript, int64_t until_ns)
{
    struct {
        size_t lane;
        const struct entry *entry;
    } heads[BOX_LANES];
    size_t count = 0;
    for (size_t i = 0; i < BOX_LANES; i++) {
        heads[count].lane = i;
        heads[count].entry = entry_at(&follower->lanes[i], follower->lanes[i].at);
        count += heads[count].entry != NULL;
    }
    while (count > 0) {
        size_t first = 0;
        for (size_t i = 1; i < count; i++)
            first = comes_before(heads[i].entry, heads[first].entry) ? i : first;
        if (heads[first].entry->time_ns > until_ns)
            return;
        const struct followed_lane *lane = &follower->lanes[heads[first].lane];
        give(follower, transcript, heads[first].lane, heads[first].entry);
        if (!(heads[first].entry = entry_at(lane, lane->at)))
            heads[first] = heads[--count];
    }
}

void follower_drain(struct follower *follower, struct transcript *transcript, bool takes_all)
{
    const struct box_head *head = box_head(follower->memory);
    const bool has_given = follower->given_ns != INT64_MIN;
    follower->first_ns = has_given ? follower->given_ns : INT64_MAX;
    merge(follower, transcript, takes_all ? INT64_MAX : follower->settled_ns);
    const uint64_t unrecorded = atomic_load(&head->unrecorded);
    if (unrecorded != follower->unrecorded && (has_given || atomic_load(&head->unrecorded_ns) >= follower->first_ns))
        transcript_note_loss(
            transcript, BOX_LANES,
            (struct loss){follower->first_ns, follower->given_ns, .values = unrecorded - follower->unrecorded});
    follower->unrecorded = unrecorded;
}
