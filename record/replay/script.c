/* Reading a recording for a replay. See record/transcript.c for the order of its messages. */
#include "record/replay/script.h"

#include "base/error.h"
#include "hal/sim/sim.h"
#include "record/transcript.h"

static enum tct_status list_topics(struct script *script, struct tct_error *error)
{
    struct tct_recording_info info;
    tct_recording_describe(script->recording, &info);
    script->topics = calloc(info.topic_count + 1, sizeof *script->topics);
    script->selected = json_object();
    if (!script->topics || !script->selected)
        return FAIL_NO_MEMORY(error);
    for (; script->topic_count < info.topic_count; script->topic_count++)
        tct_recording_topic(script->recording, script->topic_count, &script->topics[script->topic_count]);
    if (tct_recording_find(script->recording, REPLAY_TOPIC, &script->replay_topic, NULL) == TCT_OK)
        return TCT_OK;
    return FAIL(error, TCT_INVALID, SCRIPT_IS_EMPTY);
}

enum tct_status script_open(struct script *script, const char *path, struct tct_error *error)
{
    enum tct_status status = tct_recording_open(path, &script->recording, error);
    if (status == TCT_OK)
        status = list_topics(script, error);
    if (status != TCT_OK)
        return status;
    const char *text = recording_head_of(script->recording)->definitions;
    struct tct_error why;
    if (definitions_load(&script->definitions, text, strlen(text), &why) != TCT_OK)
        return FAIL(error, TCT_IO_ERROR, "%s: %s", path, why.message);
    return script_rewind(script, error);
}

void script_close(struct script *script)
{
    definitions_free(&script->definitions);
    buffer_free(&script->batch);
    free(script->topics);
    json_decref(script->selected);
    tct_recording_close(script->recording);
}

enum tct_status script_rewind(struct script *script, struct tct_error *error)
{
    size_t *topics = malloc(script->topic_count * sizeof *topics);
    if (!topics)
        return FAIL_NO_MEMORY(error);
    size_t count = 0;
    for (size_t i = 0; i < script->topic_count; i++)
        if (json_object_get(script->selected, script->topics[i].name) || i == script->replay_topic)
            topics[count++] = i;
    const enum tct_status status = tct_recording_select(script->recording, topics, count, INT64_MIN, INT64_MAX, error);
    free(topics);
    script->batch.size = script->at = script->batches = 0;
    script->has_gap = script->has_lost_definitions = script->has_ahead = false;
    return status;
}

static const struct entry *entry_at(const struct script *script, size_t at)
{
    const struct entry *entry = at < script->batch.size ? (const void *)(script->batch.bytes + at) : NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the batch is filled up to its size */
    const bool is_sound = entry && entry_is_whole(entry, script->batch.size - at) && entry->time_ns >= 0 &&
                          entry->time_ns < SIM_HORIZON_NS / 2;
    return is_sound ? entry : NULL;
}

const struct entry *script_look_ahead(const struct script *script, size_t *at)
{
    const struct entry *entry = entry_at(script, script->at + *at);
    *at += entry ? entry_room(entry->size) : 0;
    return entry;
}

/* Returns the next message without taking it, or NULL at the end. */
static const struct tct_message *look_at_message(struct script *script)
{
    if (!script->has_ahead && script->failure.status == TCT_OK) {
        struct tct_error why;
        const enum tct_status status = tct_recording_next(script->recording, &script->ahead, &why);
        script->has_ahead = status == TCT_OK;
        if (status != TCT_OK && status != TCT_EMPTY)
            script->failure = why;
    }
    return script->has_ahead ? &script->ahead : NULL;
}

/* Gives away messages as far as the next batch, or until that value of a topic is next. Returns whether it is. */
static bool pass_messages(struct script *script, const char *topic, uint64_t sequence)
{
    for (const struct tct_message *message;
         (message = look_at_message(script)) && message->topic != script->replay_topic; script->has_ahead = false) {
        if (message->sequence == sequence && strcmp(script->topics[message->topic].name, topic) == 0)
            return true;
        script->take_message(script->context, message);
    }
    return false;
}

/* Both kinds begin with the value's sequence number. */
static void meet_value(struct script *script, const struct entry *entry)
{
    const struct box_definition *channel = definitions_get(&script->definitions, entry->id, DEFINES_CHANNEL);
    const uint64_t sequence = *(const uint64_t *)entry_struct(entry);
    if (sequence == 0 || !channel || !json_object_get(script->selected, channel->name) ||
        !pass_messages(script, channel->name, sequence))
        return;
    if (entry->kind == ENTRY_OTHERS_VALUE)
        script->take_message(script->context, &script->ahead);
    script->has_ahead = false;
}

/* Ahead of their turn, since the batch's values may need them. */
static void load_definitions(struct script *script)
{
    size_t at = 0;
    for (const struct entry *entry; (entry = script_look_ahead(script, &at));)
        if (entry->kind == ENTRY_DEFINITION && script->failure.status == TCT_OK && !script->has_lost_definitions)
            definitions_load(&script->definitions, entry_bytes(entry), entry->size, &script->failure);
}

static bool load_batch(struct script *script)
{
    script->has_gap |= script->at < script->batch.size;
    pass_messages(script, "", 0);
    const struct tct_message *message = look_at_message(script);
    script->has_ahead = false;
    script->batch.size = script->at = 0;
    if (!message)
        return false;
    script->has_gap |= message->sequence != script->batches + 1;
    script->has_lost_definitions |= script->has_gap;
    script->batches = message->sequence;
    if (!buffer_append(&script->batch, message->value, message->size))
        (void)FAIL_NO_MEMORY(&script->failure);
    if (script->take_message)
        load_definitions(script);
    return true;
}

const struct entry *script_peek(struct script *script)
{
    const struct entry *entry;
    while (!(entry = entry_at(script, script->at)))
        if (!load_batch(script))
            return NULL;
    return entry;
}

void script_pop(struct script *script)
{
    const struct entry *entry = entry_at(script, script->at);
    script->at += entry_room(entry->size);
    if (entry->kind == ENTRY_WROTE || entry->kind == ENTRY_OTHERS_VALUE)
        meet_value(script, entry);
}
