/* For the tests of recordings as files: a sample whose every message follows from its number, and files as bytes. */
#ifndef TESTS_RECORDING_SAMPLE_H
#define TESTS_RECORDING_SAMPLE_H

#include "../support/child.h"
#include "record/file/reader.h"
#include "record/mcap/fields.h"

/* Message n is of topic n % 2. The third topic is never written. */
enum {
    SAMPLE_NUMBERS,
    SAMPLE_BYTES,
    SAMPLE_IDLE,
    SAMPLE_TOPICS,

    SAMPLE_MANY = 100000, /* messages, which make several chunks */
};

extern const struct recording_head sample_head;

struct recording_writer *sample_begin(const char *path);
void sample_put(struct recording_writer *writer, uint64_t from, uint64_t until);
int64_t sample_written_ns(uint64_t number);

/* Moves this thread's clock on by half a second, polls, and waits until the file has grown. Returns its size. */
uint64_t sample_end_chunk(struct recording_writer *writer);

/* Writes a whole file of that many messages, and returns the path. */
const char *sample_write(const char *path, uint64_t count);

/* Returns its number, and fails the test unless it is exactly what was put. */
uint64_t sample_check(const struct tct_message *message);

struct tct_recording *open_recording(const char *path);
struct tct_recording_info info_of(struct tct_recording *recording);
uint64_t total_count(struct tct_recording *recording);
void assert_refused(const char *path, const char *message);

/* Checks the rest of the messages and that their numbers rise, and returns how many there were. */
uint64_t sample_read_rest(struct tct_recording *recording);

int scratch_file_count(void);
struct mcap_buffer read_file(const char *path);
void write_file(const char *path, const void *bytes, size_t size);

#endif
