/* A sample recording, and files as bytes. */
#include "sample.h"

#include "../support/types.h"

#include <fcntl.h>
#include <glob.h>
#include <time.h>
#include <unistd.h>

const struct recording_head sample_head = {
    .name = "Sample arm",
    .wall_offset_ns = 1700000000 * TCT_S,
    .table = "tactus: 1\nname: sample\n",
    .definitions = "{}",
};

static _Thread_local int64_t skipped_ns;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    const int result = __real_clock_gettime(clock, time);
    const int64_t ns = time->tv_nsec + skipped_ns;
    *time = (struct timespec){time->tv_sec + ns / TCT_S, ns % TCT_S};
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int scratch_file_count(void)
{
    glob_t files = {0};
    glob(scratch("*"), GLOB_PERIOD, NULL, &files);
    const int count = (int)files.gl_pathc - 2;
    globfree(&files);
    return count;
}

struct recording_writer *sample_begin(const char *path)
{
    struct recording_writer *writer;
    struct tct_error error;
    ck_assert_msg(recording_writer_open(path, false, &sample_head, &writer, &error) == TCT_OK, "%s", error.message);
    struct tct_type *type = type_in(NULL, "uint64[4]", 0);
    assert_ok(recording_writer_add_topic(writer, "numbers", type, &(size_t){0}, NULL));
    assert_ok(recording_writer_add_topic(writer, "tactus/bytes", NULL, &(size_t){0}, NULL));
    assert_ok(recording_writer_add_topic(writer, "idle", type, &(size_t){0}, NULL));
    tct_type_free(type);
    return writer;
}

int64_t sample_written_ns(uint64_t number)
{
    return TCT_S + (int64_t)number * TCT_MS;
}

static struct tct_message sample_message(uint64_t number, uint64_t value[4])
{
    for (uint64_t i = 0; i < 4; i++)
        value[i] = (number * 4 + i + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (struct tct_message){
        .topic = number % 2,
        .sequence = number / 2 + 1,
        .time_ns = sample_written_ns(number) - 7,
        .written_ns = sample_written_ns(number),
        .value = value,
        .size = number % 2 == SAMPLE_BYTES ? number % 33 : 32,
    };
}

void sample_put(struct recording_writer *writer, uint64_t from, uint64_t until)
{
    for (uint64_t number = from; number < until; number++) {
        uint64_t value[4];
        const struct tct_message message = sample_message(number, value);
        recording_writer_put(writer, &message);
    }
}

uint64_t sample_end_chunk(struct recording_writer *writer)
{
    const uint64_t before = recording_writer_bytes(writer);
    skipped_ns += 500 * TCT_MS;
    assert_ok(recording_writer_poll(writer, NULL));
    await(recording_writer_bytes(writer) > before);
    return recording_writer_bytes(writer);
}

const char *sample_write(const char *path, uint64_t count)
{
    struct recording_writer *writer = sample_begin(path);
    sample_put(writer, 0, count);
    assert_ok(recording_writer_close(writer, NULL, NULL));
    return path;
}

/* Check's assertions cost a system call even when they pass, so the common case goes round them. */
uint64_t sample_check(const struct tct_message *message)
{
    const uint64_t number = (message->sequence - 1) * 2 + message->topic;
    uint64_t value[4];
    const struct tct_message wanted = sample_message(number, value);
    if (message->topic != wanted.topic || message->time_ns != wanted.time_ns ||
        message->written_ns != wanted.written_ns || message->size != wanted.size ||
        memcmp(message->value, value, wanted.size) != 0)
        ck_abort_msg("message %lu is not what was written", number);
    return number;
}

uint64_t sample_read_rest(struct tct_recording *recording)
{
    struct tct_message message;
    struct tct_error error;
    enum tct_status status;
    uint64_t count = 0;
    for (uint64_t least = 0; (status = tct_recording_next(recording, &message, &error)) == TCT_OK; count++) {
        const uint64_t number = sample_check(&message);
        if (number < least)
            ck_abort_msg("message %lu is out of order", number);
        least = number + 1;
    }
    ck_assert_msg(status == TCT_EMPTY, "%s", error.message);
    return count;
}

struct tct_recording *open_recording(const char *path)
{
    struct tct_recording *recording;
    struct tct_error error;
    ck_assert_msg(tct_recording_open(path, &recording, &error) == TCT_OK, "%s", error.message);
    return recording;
}

struct tct_recording_info info_of(struct tct_recording *recording)
{
    struct tct_recording_info info;
    assert_ok(tct_recording_describe(recording, &info));
    return info;
}

uint64_t total_count(struct tct_recording *recording)
{
    uint64_t count = 0;
    struct tct_topic topic;
    for (size_t i = 0; tct_recording_topic(recording, i, &topic) == TCT_OK; i++)
        count += topic.count;
    return count;
}

void assert_refused(const char *path, const char *message)
{
    struct tct_error error;
    assert_status(tct_recording_open(path, &(struct tct_recording *){NULL}, &error), TCT_IO_ERROR);
    assert_has(error.message, message);
}

struct mcap_buffer read_file(const char *path)
{
    struct mcap_buffer bytes = {0};
    const int fd = open(path, O_RDONLY);
    ck_assert(fd >= 0);
    for (ssize_t size; (size = read(fd, mcap_reserve(&bytes, 1 << 16), 1 << 16)) > 0;)
        bytes.size += (size_t)size;
    close(fd);
    return bytes;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ck_assert(write(fd, bytes, size) == (ssize_t)size);
    close(fd);
}
