/* The entries of the black box. Those that replay needs go into a recording as they are, so their numbers and layouts
 * are a released format: see docs/replay.md.
 *
 * An entry is a head, the struct of its kind if it has one, and then any bytes, padded to a multiple of eight. */
#ifndef RECORD_BOX_ENTRY_H
#define RECORD_BOX_ENTRY_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "entries are written as they lie in memory");

/* X(name, number, the size of its struct). The comment says what `id` names, and what the bytes are. */
#define ENTRY_KINDS(X)                                                                                         \
    X(ENTRY_DEFINITION, 1, 0)                      /* nothing; JSON, as in definition.h */                     \
    X(ENTRY_GAP, 2, sizeof(struct gap_entry))      /* nothing */                                               \
    X(ENTRY_SNAPSHOT, 3, sizeof(uint64_t))         /* the cycle. It has a snapshot_reason */                   \
    X(ENTRY_STATE, 4, 0)                           /* kept state; its bytes */                                 \
    X(ENTRY_PARAM, 5, 0)                           /* a parameter; the cycle's variable */                     \
    X(ENTRY_TASK, 6, sizeof(struct tick_entry))    /* the task that begins */                                  \
    X(ENTRY_COMMAND, 7, sizeof(struct tick_entry)) /* the command that begins; its fields */                   \
    X(ENTRY_RETURN, 8, sizeof(int64_t))            /* nothing. It has the return value */                      \
    X(ENTRY_READ, 9, sizeof(struct read_entry))    /* the channel; the value, if it is new */                  \
    X(ENTRY_WRITE, 10, sizeof(struct write_entry)) /* the channel; the value */                                \
    X(ENTRY_WROTE, 11, sizeof(struct wrote_entry)) /* the channel of the write before it */                    \
    X(ENTRY_ANSWER, 12, 0)                         /* a journal_call; what that gave */                        \
    X(ENTRY_INEXACT, 13, 0)                        /* a journal_omission */                                    \
    X(ENTRY_SETTING, 14, 0)                        /* a parameter; the value that it has */                    \
    X(ENTRY_CHANGE, 15, 0)                         /* a parameter; the value that it is given */               \
    X(ENTRY_OTHERS_VALUE, 16, sizeof(uint64_t))    /* a channel. It has the sequence number */                 \
    X(ENTRY_VALUE, 32, sizeof(struct value_entry)) /* a channel; the value */                                  \
    X(ENTRY_MISSED, 33, sizeof(uint64_t))          /* a channel. It has a count of values */                   \
    X(ENTRY_REPORT, 34, 0)                         /* nothing; the runtime's report */                         \
    X(ENTRY_OTHER_COMMAND, 35, 0)                  /* a command of a cycle that is not replayed; its fields */ \
    X(ENTRY_RESUMED, 36, sizeof(uint64_t))         /* a follower's own: see follower.c */

enum entry_kind {
#define ENTRY_ENUMERATOR(name, number, size) name = (number),
    ENTRY_KINDS(ENTRY_ENUMERATOR)
#undef ENTRY_ENUMERATOR
};

enum {
    ENTRY_TRACKS = 256,
    ENTRY_MOST_BYTES = 16 << 20, /* of a value */
};

struct entry {
    uint32_t size; /* of all that follows the head, without the padding */
    uint16_t id;   /* for most kinds that of a definition, or 0 for something that has none */
    uint8_t kind;
    uint8_t track; /* for replay's kinds: the cycle, by the number under which its latest snapshot came */
    int64_t time_ns;
};

enum snapshot_reason {
    SNAPSHOT_FIRST,   /* the cycle has never ticked */
    SNAPSHOT_RESTART, /* a later run is beginning */
    SNAPSHOT_ROUTINE,
};

/* The track's entries are missing from then until this one's time. */
struct gap_entry {
    int64_t from_ns;
    uint64_t was_overwritten; /* before the recorder came */
};

enum {
    TICK_FAULTED = 1,
    TICK_TIMED_OUT = 2,
    TICK_IS_FIRST = 4,
    TICK_STOPPING = 8,
    TICK_BACKLOG = 16,
};

struct tick_entry {
    uint64_t slot, skipped;
    int64_t release_ns, start_ns, deadline_ns, period_ns, dt_ns;
    uint64_t flags;
};

/* Without bytes, the value is the one that this reader gave last. */
struct read_entry {
    uint64_t sequence;
    int64_t time_ns, age_ns;
    uint32_t reader;
    uint16_t status;
    uint16_t is_new;
};

/* It comes before the write, so that it is ahead of any read of the value. */
struct write_entry {
    int64_t time_ns;
    uint64_t is_dated; /* the task gave that time */
};

struct wrote_entry {
    uint64_t sequence; /* 0 unless the value is in the channel's topic */
    uint64_t status;
};

struct value_entry {
    uint64_t sequence;
    int64_t time_ns;
};

static inline size_t entry_room(size_t size)
{
    return sizeof(struct entry) + ((size + 7) & ~(size_t)7);
}

static inline size_t entry_struct_size(unsigned kind)
{
#define ENTRY_STRUCT_SIZE(name, number, size) [name] = (size),
    static const uint8_t sizes[UINT8_MAX + 1] = {ENTRY_KINDS(ENTRY_STRUCT_SIZE)};
#undef ENTRY_STRUCT_SIZE
    return sizes[kind];
}

/* Whether a whole entry lies in that many bytes. They need not be trusted. */
static inline bool entry_is_whole(const struct entry *entry, size_t size)
{
    return size >= sizeof *entry && entry_room(entry->size) <= size && entry->size >= entry_struct_size(entry->kind);
}

static inline const void *entry_struct(const struct entry *entry)
{
    return entry + 1;
}

static inline const char *entry_bytes(const struct entry *entry)
{
    return (const char *)(entry + 1) + entry_struct_size(entry->kind);
}

static inline size_t entry_byte_count(const struct entry *entry)
{
    return entry->size - entry_struct_size(entry->kind);
}

/* Whether it stands for a value of a channel's topic. `fields` is its struct. */
static inline bool entry_is_value(unsigned kind, const void *fields)
{
    return kind == ENTRY_VALUE || (kind == ENTRY_WROTE && fields && *(const uint64_t *)fields != 0); /* its sequence */
}

#endif
