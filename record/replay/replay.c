/* Opening, starting and closing a replay. */
#include "base/error.h"
#include "record/notes/topics.h"
#include "record/own_recording.h"
#include "record/replay/channels.h"

enum tct_status replay_open(const char *path, struct replay **replay, struct tct_error *error)
{
    *replay = calloc(1, sizeof **replay);
    return *replay ? script_open(&(*replay)->script, path, error) : FAIL_NO_MEMORY(error);
}

void replay_destroy(struct replay *replay)
{
    if (!replay)
        return;
    replayed_channels_close(replay);
    for (size_t i = 0; i < replay->actor_count; i++) {
        buffer_free(&replay->actors[i].left);
        buffer_free(&replay->actors[i].args);
    }
    free(replay->actors);
    free(replay->topics_channels);
    buffer_free(&replay->overrides);
    script_close(&replay->script);
    free(replay);
}

/* A program may work things out from its parameters when it binds its tasks, or in a start hook. */
enum tct_status replay_attach(struct replay *replay, struct run *run, struct black_box *black_box,
                              struct tct_error *error)
{
    replay->runtime = run->runtime;
    replay->run = run;
    replay->black_box = black_box;
    const struct entry *entry;
    for (; (entry = script_peek(&replay->script)) && entry->kind != ENTRY_SNAPSHOT; script_pop(&replay->script))
        if (entry->kind == ENTRY_SETTING || entry->kind == ENTRY_CHANGE)
            memory_set_param(replay, entry);
    if (entry || replay->script.failure.status != TCT_OK)
        return error_pass(error, &replay->script.failure);
    return FAIL(error, TCT_INVALID, SCRIPT_IS_EMPTY);
}

static bool is_note(const struct tct_topic *topic, enum note note)
{
    return topic->is_own && strcmp(topic->name, note_topic_name(note)) == 0;
}

/* The outcome's parameters and commands are those of the replay itself. */
static bool is_copied(const struct tct_topic *topic)
{
    return strcmp(topic->name, REPLAY_TOPIC) != 0 && !is_note(topic, NOTE_PARAM) && !is_note(topic, NOTE_COMMAND);
}

static void take_message(void *context, const struct tct_message *message)
{
    struct replay *replay = context;
    const struct tct_topic *topic = &replay->script.topics[message->topic];
    struct replayed_channel *channel = replay->topics_channels[message->topic];
    if (is_note(topic, NOTE_FAULT))
        replay->fault_ns = max_i64(replay->fault_ns, message->time_ns);
    if (topic->is_own)
        own_recording_copy(replay->black_box, topic, message);
    if (!channel)
        return;
    replay_reach(replay, message->written_ns);
    if (!replay->is_over)
        replayed_channel_inject(channel, message);
}

/* A channel's values are needed only if something here reads it, or for the outcome. */
static enum tct_status select_topics(struct replay *replay, struct tct_error *error)
{
    struct script *script = &replay->script;
    const bool is_recorded = atomic_load(&replay->black_box->recording.is_taken);
    replay->topics_channels = calloc(script->topic_count, sizeof(struct replayed_channel *));
    if (!replay->topics_channels)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < script->topic_count; i++) {
        const struct tct_topic *topic = &script->topics[i];
        struct replayed_channel *channel = replay->topics_channels[i] =
            topic->is_own ? NULL : replayed_channel_named(replay, topic->name, tct_type_identify(topic->type).size);
        const bool is_read = channel && atomic_load(&channel->item->channel->store.header->own_readers);
        if ((is_read || is_note(topic, NOTE_FAULT) || (is_recorded && is_copied(topic))) &&
            json_object_set_new(script->selected, topic->name, json_true()) != 0)
            return FAIL_NO_MEMORY(error);
    }
    script->take_message = take_message;
    script->context = replay;
    return script_rewind(script, error);
}

enum tct_status replay_start(struct replay *replay, struct tct_error *error)
{
    replay->has_started = true;
    replay->fault_ns = -1;
    enum tct_status status = replayed_channels_open(replay, error);
    if (status == TCT_OK)
        status = select_topics(replay, error);
    return status != TCT_OK ? status : actors_start(replay, error);
}
