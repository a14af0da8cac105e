/* Making recordings of runtimes, and looking at what they hold. */
#include "recordings.h"

#include <stdlib.h>

static struct tct_recording *open_topic(const char *path, const char *name, size_t *index, struct tct_topic *topic)
{
    struct tct_recording *recording;
    struct tct_error error;
    ck_assert_msg(tct_recording_open(path, &recording, &error) == TCT_OK, "%s", error.message);
    ck_assert_msg(tct_recording_find(recording, name, index, &error) == TCT_OK, "%s", error.message);
    assert_ok(tct_recording_topic(recording, *index, topic));
    assert_ok(tct_recording_select(recording, index, 1, INT64_MIN, INT64_MAX, NULL));
    return recording;
}

struct topic_values topic_in(const char *path, const char *name)
{
    static struct topic_values found;
    size_t index;
    struct tct_topic topic;
    struct tct_recording *recording = open_topic(path, name, &index, &topic);
    found.size = tct_type_identify(topic.type).size;
    free(found.values), free(found.sequences), free(found.times_ns);
    found.values = malloc(topic.count * found.size + 1);
    found.sequences = malloc(topic.count * sizeof(uint64_t) + 1);
    found.times_ns = malloc(topic.count * sizeof(int64_t) + 1);
    found.count = 0;
    for (struct tct_message message; tct_recording_next(recording, &message, NULL) == TCT_OK; found.count++) {
        memcpy(found.values + found.count * found.size, message.value, found.size);
        found.sequences[found.count] = message.sequence;
        found.times_ns[found.count] = message.time_ns;
    }
    ck_assert_uint_eq(found.count, topic.count);
    tct_recording_close(recording);
    return found;
}

bool has_topic(const char *path, const char *topic)
{
    struct tct_recording *recording;
    assert_ok(tct_recording_open(path, &recording, NULL));
    const bool has = tct_recording_find(recording, topic, &(size_t){0}, NULL) == TCT_OK;
    tct_recording_close(recording);
    return has;
}

int64_t number_in(struct topic_values topic, size_t index)
{
    int64_t number = -1;
    if (index < topic.count)
        memcpy(&number, topic.values + index * topic.size, sizeof number);
    return number;
}

const char *lines_in(const char *path, const char *name)
{
    static char *text;
    free(text);
    FILE *out = open_memstream(&text, &(size_t){0});
    size_t index;
    struct tct_topic topic;
    struct tct_recording *recording = open_topic(path, name, &index, &topic);
    for (struct tct_message message; tct_recording_next(recording, &message, NULL) == TCT_OK; fputc('\n', out))
        tct_value_print(topic.type, message.value, TCT_FORMAT_JSON, out, NULL);
    tct_recording_close(recording);
    fclose(out);
    return text;
}

struct tct_recorder_stats dump(const char *name, unsigned previous, const char *path)
{
    struct tct_recorder *recorder;
    struct tct_recorder_stats stats;
    struct tct_error error;
    ck_assert_msg(tct_recorder_open(name, previous, &recorder, &error) == TCT_OK, "%s", error.message);
    assert_ok(tct_recorder_begin(recorder, path, true, NULL));
    assert_ok(tct_recorder_close(recorder, &stats, NULL));
    return stats;
}

struct tct_replay_result finish_replay(struct tct_runtime *replay)
{
    struct tct_replay_result result;
    struct tct_error error;
    ck_assert_msg(tct_start(replay, &error) == TCT_OK, "%s", error.message);
    assert_ok(tct_wait(replay, -1, NULL));
    assert_ok(tct_replay_result(replay, &result, NULL));
    assert_ok(tct_close(replay));
    ck_assert(result.has_ended);
    return result;
}

bool has_note(const struct tct_replay_result *result, const char *text)
{
    for (size_t i = 0; i < result->note_count; i++)
        if (strstr(result->notes[i], text))
            return true;
    return false;
}

void assert_identical_at(const struct tct_replay_result *result, int line)
{
    const struct tct_difference *first = &result->first_difference;
    ck_assert_msg(result->identical, "line %d: %s.%s in slot %llu: %s %s was %s and is %s; %s; %s", line, first->cycle,
                  first->task, (unsigned long long)first->slot, first->channel, first->field, first->recorded,
                  first->replayed, result->causes[0], result->notes[0]);
}
