/* The topics of a recording that is being read, from its MCAP channels. */
#ifndef RECORD_FILE_TOPICS_H
#define RECORD_FILE_TOPICS_H

#include "data/types/cdr.h"
#include "record/mcap/fields.h"

struct stored_topic {
    uint16_t channel;
    char *name;
    char *unique_name; /* MCAP's topic without its slash, which differs if an earlier topic has the name */
    struct tct_type *type;
    struct cdr_codec *codec;
    uint64_t count;
    bool is_selected;
};

enum {
    CHANNEL_UNKNOWN = 0,
    CHANNEL_FOREIGN = -1, /* another program's, in a file that was merged with ours */
};

/* All zeros is empty. */
struct topics {
    struct stored_topic *each;
    size_t count;
    int32_t by_channel[MCAP_CHANNEL_IDS]; /* one of the two above, or one more than an index */
};

/* Takes a channel record's content. A channel that is known already is left as it is. */
enum tct_status topics_add(struct topics *topics, struct mcap_span record, struct tct_error *error);

/* NULL unless the channel is a topic. */
static inline struct stored_topic *topic_of_channel(const struct topics *topics, uint16_t channel)
{
    const int32_t entry = topics->by_channel[channel];
    return entry > 0 ? &topics->each[entry - 1] : NULL;
}

/* Puts them in the order in which the writer added them. */
void topics_sort(struct topics *topics);

void topics_free(struct topics *topics);

#endif
