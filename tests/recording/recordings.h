/* Making recordings of runtimes, and looking at what they hold. */
#ifndef TESTS_RECORDING_RECORDINGS_H
#define TESTS_RECORDING_RECORDINGS_H

#include "../support/child.h"
#include "../support/rig.h"

/* A topic's messages. */
struct topic_values {
    size_t count, size;
    char *values;
    uint64_t *sequences;
    int64_t *times_ns;
};

/* They last until the next call. */
struct topic_values topic_in(const char *path, const char *name);
bool has_topic(const char *path, const char *name);

/* Of a value that begins with an int64. */
int64_t number_in(struct topic_values topic, size_t index);

/* All of a topic's messages as lines of JSON, until the next call. */
const char *lines_in(const char *path, const char *name);

/* As `tactus dump`, over any file that is there. */
struct tct_recorder_stats dump(const char *name, unsigned previous, const char *path);

/* Starts a replay that has been bound, lets it run to its end, and closes it. */
struct tct_replay_result finish_replay(struct tct_runtime *replay);
bool has_note(const struct tct_replay_result *result, const char *text);
void assert_identical_at(const struct tct_replay_result *result, int line);
#define assert_identical(result) assert_identical_at(&(result), __LINE__)

#endif
