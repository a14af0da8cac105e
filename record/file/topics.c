/* The topics of a recording that is being read. */
#include "record/file/topics.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "record/file/names.h"

#include <stdlib.h>

/* Returns it printable and without a leading slash, for free(); or NULL. */
static char *copy_name(struct mcap_span span, bool has_slash)
{
    char name[TOPIC_NAME_SIZE + 16];
    if (has_slash && span.size > 1 && span.data[0] == '/')
        mcap_take(&span, 1);
    const int size = (int)(span.size < sizeof name ? span.size : sizeof name);
    text_format(name, sizeof name, "%.*s", size, size > 0 ? (const char *)span.data : "");
    return strdup(name);
}

static enum tct_status load_type(struct stored_topic *topic, struct mcap_span description, struct tct_error *error)
{
    if (description.size == 0)
        return TCT_OK;
    char *text = mcap_span_copy(description);
    struct tct_error cause;
    const enum tct_status status = text ? tct_type_load(text, &topic->type, &cause) : TCT_NO_MEMORY;
    free(text);
    if (status == TCT_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    if (status != TCT_OK)
        return FAIL(error, TCT_IO_ERROR, "topic \"%s\": %s", topic->name, cause.message);
    if (type_root(topic->type)->size > MCAP_MOST_MESSAGE_BYTES)
        return FAIL(error, TCT_IO_ERROR, "topic \"%s\": its values are larger than the limit of %dMiB", topic->name,
                    MCAP_MOST_MESSAGE_BYTES >> 20);
    topic->codec = cdr_codec_create(topic->type);
    return topic->codec ? TCT_OK : FAIL_NO_MEMORY(error);
}

static struct stored_topic *append(struct topics *topics, uint16_t channel)
{
    struct stored_topic *each = reallocarray(topics->each, power_of_two_from(topics->count + 1), sizeof *each);
    if (!each)
        return NULL;
    topics->each = each;
    each[topics->count] = (struct stored_topic){.channel = channel, .is_selected = true};
    topics->by_channel[channel] = (int32_t)++topics->count;
    return &each[topics->count - 1];
}

enum tct_status topics_add(struct topics *topics, struct mcap_span record, struct tct_error *error)
{
    const uint16_t channel = (uint16_t)mcap_take_number(&record, 2);
    mcap_take(&record, 2); /* its schema, which says less than the type's description */
    const struct mcap_span unique_name = mcap_take_string(&record);
    const bool is_cdr = mcap_span_is(mcap_take_string(&record), "cdr");
    const struct mcap_span metadata = mcap_take_string(&record);
    if (record.has_failed || topics->by_channel[channel] != CHANNEL_UNKNOWN)
        return TCT_OK;
    const struct mcap_span description = mcap_map_find(metadata, KEY_TYPE);
    if (!is_cdr || description.has_failed) {
        topics->by_channel[channel] = CHANNEL_FOREIGN;
        return TCT_OK;
    }
    struct stored_topic *topic = append(topics, channel);
    if (!topic)
        return FAIL_NO_MEMORY(error);
    const struct mcap_span name = mcap_map_find(metadata, KEY_TOPIC_NAME);
    topic->unique_name = copy_name(unique_name, true);
    topic->name = name.has_failed ? copy_name(unique_name, true) : copy_name(name, false);
    return topic->name && topic->unique_name ? load_type(topic, description, error) : FAIL_NO_MEMORY(error);
}

static int compare_channels(const void *left, const void *right)
{
    return ((const struct stored_topic *)left)->channel - ((const struct stored_topic *)right)->channel;
}

void topics_sort(struct topics *topics)
{
    if (topics->count > 0)
        qsort(topics->each, topics->count, sizeof *topics->each, compare_channels);
    for (size_t i = 0; i < topics->count; i++)
        topics->by_channel[topics->each[i].channel] = (int32_t)i + 1;
}

void topics_free(struct topics *topics)
{
    for (size_t i = 0; i < topics->count; i++) {
        struct stored_topic *topic = &topics->each[i];
        free(topic->name);
        free(topic->unique_name);
        cdr_codec_destroy(topic->codec);
        type_release(topic->type);
    }
    free(topics->each);
}
