/* A replay's result. */
#ifndef RECORD_REPLAY_VERDICT_H
#define RECORD_REPLAY_VERDICT_H

#include <tactus/replay.h>

enum remark_kind {
    REMARK_CAUSE, /* of the replay's being inexact */
    REMARK_NOTE,
    REMARK_HINT, /* a note that matters only if something differs */
    REMARK_KINDS,
};

struct remarks {
    size_t count;
    uint64_t keys[TCT_REPLAY_REMARKS];
    char texts[TCT_REPLAY_REMARKS][sizeof(struct tct_replay_result){0}.causes[0]];
};

/* All zeros is that of a replay which has not begun. */
struct verdict {
    bool has_ended;
    uint64_t runs, compared, differing;
    struct tct_difference first;
    struct remarks remarks[REMARK_KINDS];
};

/* Keeps only the first remark with this format about that subject, which may be NULL. */
__attribute__((format(printf, 4, 5))) void verdict_remark(struct verdict *verdict, enum remark_kind kind,
                                                          const void *subject, const char *format, ...);

/* Counts a difference. Returns where to describe it if it is the first, and otherwise NULL. */
struct tct_difference *verdict_count_difference(struct verdict *verdict);

void verdict_read(const struct verdict *verdict, struct tct_replay_result *result);

#endif
