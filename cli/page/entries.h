/* The messages of a recording's own topics as the entries that a field log has, so that one page shows both. */
#ifndef CLI_PAGE_ENTRIES_H
#define CLI_PAGE_ENTRIES_H

#include "fields.h"

#include <tactus/recording.h>

enum entry_kind {
    ENTRY_MISS,
    ENTRY_SKIP,
    ENTRY_EVENT,
    ENTRY_LOG,
    ENTRY_FAULT,
    ENTRY_PARAM,
    ENTRY_COMMAND,
    ENTRY_LOSS,
    ENTRY_REPORT,
    ENTRY_KIND_COUNT
};

struct entry_topics {
    size_t topics[ENTRY_KIND_COUNT];  /* SIZE_MAX for one that the recording lacks */
    json_t *fields[ENTRY_KIND_COUNT]; /* from their types' descriptions, since a later release may add some */
};

void entry_topics_find(struct entry_topics *topics, struct tct_recording *recording);
void entry_topics_free(struct entry_topics *topics);

/* ENTRY_KIND_COUNT for any other topic. */
enum entry_kind entry_kind_of(const struct entry_topics *topics, size_t topic);

/* Not for a report. It has the message's fields and `time_ns`; and a `kind`, `source` and `message` for people. */
json_t *entry_make(const struct entry_topics *topics, enum entry_kind kind, const struct tct_message *message);

#endif
