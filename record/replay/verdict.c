/* A replay's result. */
#include "record/replay/verdict.h"

#include "base/hash.h"
#include "base/text.h"

void verdict_remark(struct verdict *verdict, enum remark_kind kind, const void *subject, const char *format, ...)
{
    struct remarks *remarks = &verdict->remarks[kind];
    const uint64_t key = hash_step(hash_step(HASH_START, (uintptr_t)subject), (uintptr_t)format);
    for (size_t i = 0; i < remarks->count; i++)
        if (remarks->keys[i] == key)
            return;
    if (remarks->count == TCT_REPLAY_REMARKS)
        return;
    va_list values;
    va_start(values, format);
    text_vformat(remarks->texts[remarks->count], sizeof remarks->texts[0], format, values);
    va_end(values);
    remarks->keys[remarks->count++] = key;
}

struct tct_difference *verdict_count_difference(struct verdict *verdict)
{
    return verdict->differing++ == 0 ? &verdict->first : NULL;
}

static void add(char texts[TCT_REPLAY_REMARKS][sizeof(struct remarks){0}.texts[0]], size_t *count,
                const struct remarks *remarks)
{
    for (size_t i = 0; i < remarks->count && *count < TCT_REPLAY_REMARKS; i++)
        text_copy(texts[(*count)++], sizeof texts[0], remarks->texts[i]);
}

void verdict_read(const struct verdict *verdict, struct tct_replay_result *result)
{
    *result = (struct tct_replay_result){.has_ended = verdict->has_ended,
                                         .runs = verdict->runs,
                                         .compared = verdict->compared,
                                         .differing = verdict->differing,
                                         .first_difference = verdict->first};
    add(result->causes, &result->cause_count, &verdict->remarks[REMARK_CAUSE]);
    if (verdict->differing > 0)
        add(result->notes, &result->note_count, &verdict->remarks[REMARK_HINT]);
    add(result->notes, &result->note_count, &verdict->remarks[REMARK_NOTE]);
    result->identical = verdict->has_ended && verdict->compared > 0 && !verdict->differing && !result->cause_count;
}
