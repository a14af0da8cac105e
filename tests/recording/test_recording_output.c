/* Where a recording is written: files that exist, pipes, and disks that are full, slow or failing. */
#include "sample.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH scratch("walk.mcap")

static _Atomic uint64_t synced_bytes;
static atomic_bool is_sync_stuck;
static atomic_int sync_failure;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_fdatasync(int fd)
{
    const off_t size = lseek(fd, 0, SEEK_CUR);
    await(!is_sync_stuck);
    synced_bytes = (uint64_t)size;
    errno = sync_failure;
    return errno ? -1 : 0;
}

static void assert_open_fails(const char *path, bool overwrites, enum tct_status status, const char *message)
{
    struct recording_writer *writer;
    struct tct_error error;
    assert_status(recording_writer_open(path, overwrites, &sample_head, &writer, &error), status);
    assert_has(error.message, message);
}

static void assert_holds(const char *path, uint64_t count, bool is_cut)
{
    struct tct_recording *recording = open_recording(path);
    ck_assert_uint_eq(total_count(recording), count);
    ck_assert_uint_eq(sample_read_rest(recording), count);
    ck_assert(info_of(recording).is_cut == is_cut && info_of(recording).damaged_chunks == 0);
    tct_recording_close(recording);
}

TEST(an_existing_file_is_overwritten_only_when_asked)
{
    sample_write(PATH, 1000);
    assert_open_fails(PATH, false, TCT_BUSY, "walk.mcap exists already");
    ck_assert(symlink(scratch("nowhere"), scratch("link")) == 0);
    assert_open_fails(scratch("link"), false, TCT_BUSY, "exists already");
    assert_holds(PATH, 1000, false);

    struct recording_writer *writer;
    assert_ok(recording_writer_open(PATH, true, &sample_head, &writer, NULL));
    assert_ok(recording_writer_close(writer, NULL, NULL));
    assert_holds(PATH, 0, false);
}

TEST(a_path_that_cannot_be_written_is_named)
{
    assert_open_fails(scratch("no/walk.mcap"), false, TCT_IO_ERROR, "no/walk.mcap: No such file or directory");
    assert_open_fails(scratch(""), true, TCT_IO_ERROR, "Is a directory");
    assert_open_fails("/dev/full", false, TCT_IO_ERROR, "cannot write /dev/full: No space left on device");
    assert_open_fails("", false, TCT_INVALID, "empty");
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && unlockpt(terminal) == 0);
    assert_open_fails(ptsname(terminal), false, TCT_INVALID, "terminal");
}

TEST(a_file_that_is_being_written_can_be_read_but_not_overwritten)
{
    struct recording_writer *writer = sample_begin(PATH);
    sample_put(writer, 0, 10);
    sample_end_chunk(writer);
    sample_put(writer, 10, 20);
    assert_open_fails(PATH, true, TCT_BUSY, "is being written by another recorder");
    struct tct_recording *other = open_recording(sample_write(scratch("other.mcap"), 1));
    assert_status(tct_recording_repair(other, PATH, true, NULL, NULL, NULL), TCT_BUSY);
    tct_recording_close(other);
    assert_holds(PATH, 10, true);
    assert_ok(recording_writer_close(writer, NULL, NULL));
    assert_holds(PATH, 20, false);
}

TEST(two_writers_can_share_dev_null)
{
    struct recording_writer *first = sample_begin("/dev/null");
    sample_write("/dev/null", 10);
    uint64_t size;
    ck_assert(recording_writer_close(first, &size, NULL) == TCT_OK && size > 0);
}

TEST(a_forked_child_neither_writes_nor_keeps_the_file_locked)
{
    struct recording_writer *writer = sample_begin(PATH);
    sample_put(writer, 0, 10);
    int gate[2];
    ck_assert(pipe(gate) == 0);
    const pid_t pid = fork();
    if (pid == 0) {
        close(gate[1]);
        (SANITIZED ? _exit : exit)((int)read(gate[0], &(char){0}, 1)); /* the writer would count as a leak */
    }
    assert_ok(recording_writer_close(writer, NULL, NULL));
    assert_holds(PATH, 10, false);
    assert_ok(recording_writer_open(PATH, true, &sample_head, &writer, NULL));
    assert_ok(recording_writer_close(writer, NULL, NULL));
    close(gate[1]);
    int status;
    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
    assert_holds(PATH, 0, false);
}

/* Check keeps its own notes in a file, so the limit is above their size. */
TEST(a_full_disk_is_an_error_and_leaves_a_file_that_opens)
{
    ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2 << 20, 2 << 20}) == 0);
    struct recording_writer *writer = sample_begin(PATH);
    sample_put(writer, 0, SAMPLE_MANY);
    struct tct_error error;
    await(recording_writer_poll(writer, &error) != TCT_OK);
    ck_assert(error.status == TCT_IO_ERROR && error.os_errno == EFBIG);
    sample_put(writer, 0, SAMPLE_MANY);
    uint64_t size;
    assert_status(recording_writer_close(writer, &size, &error), TCT_IO_ERROR);
    assert_has(error.message, "walk.mcap: File too large");
    ck_assert_uint_eq(size, 2 << 20);

    struct tct_recording *recording = open_recording(PATH);
    const uint64_t count = total_count(recording);
    tct_recording_close(recording);
    ck_assert(count > SAMPLE_MANY / 10 && count < SAMPLE_MANY);
    assert_holds(PATH, count, true);
}

/* Makes standard output a pipe that does not block, and returns its other end. */
static int pipe_from_standard_output(void)
{
    int ends[2];
    ck_assert(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0 && fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0);
    close(ends[1]);
    return ends[0];
}

static void *write_to_standard_output(void *unused)
{
    sample_write("-", SAMPLE_MANY);
    close(STDOUT_FILENO);
    return NULL;
}

TEST(a_pipe_gets_a_whole_recording)
{
    const int from = pipe_from_standard_output();
    const int to = creat(PATH, 0600);
    pthread_t thread;
    pthread_create(&thread, NULL, write_to_standard_output, NULL);
    char piece[4096];
    for (ssize_t size; (size = read(from, piece, sizeof piece)) > 0 && write(to, piece, (size_t)size) == size;)
        continue;
    pthread_join(thread, NULL);
    assert_holds(PATH, SAMPLE_MANY, false);
}

TEST(a_pipe_that_is_closed_is_an_error_and_no_signal)
{
    const int from = pipe_from_standard_output();
    struct recording_writer *writer = sample_begin("-");
    close(from);
    sample_put(writer, 0, SAMPLE_MANY);
    struct tct_error error;
    assert_status(recording_writer_close(writer, NULL, &error), TCT_IO_ERROR);
    assert_has(error.message, "cannot write standard output: Broken pipe");
}

static atomic_int megabytes_put;

static void *put_megabytes(void *writer)
{
    static uint8_t value[1 << 20];
    for (uint64_t seed = 1, i = 0; i < sizeof value; i++)
        value[i] = (uint8_t)random_below(&seed, 256);
    for (; megabytes_put < 1000; megabytes_put++)
        recording_writer_put(writer, &(struct tct_message){SAMPLE_BYTES, 1, .value = value, .size = sizeof value});
    return NULL;
}

TEST(a_stuck_disk_holds_the_caller_up_only_once_the_queue_is_full)
{
    const int from = pipe_from_standard_output();
    struct recording_writer *writer = sample_begin("-");
    pthread_t thread;
    pthread_create(&thread, NULL, put_megabytes, writer);
    await(megabytes_put >= 200);
    usleep(100000);
    ck_assert_int_le(megabytes_put, 256);
    close(from);
    pthread_join(thread, NULL);
    assert_status(recording_writer_close(writer, NULL, NULL), TCT_IO_ERROR);
}

TEST(what_is_written_is_synced_unasked_and_a_slow_sync_holds_no_write_up)
{
    struct recording_writer *writer = sample_begin(PATH);
    sample_put(writer, 0, 10);
    const uint64_t size = sample_end_chunk(writer);
    await(synced_bytes == size);

    is_sync_stuck = true;
    for (uint64_t number = 10; number < 40; number++) { /* which takes longer than the time between two syncs */
        sample_put(writer, number, number + 1);
        sample_end_chunk(writer);
        usleep(10000);
    }
    ck_assert_uint_eq(synced_bytes, size);
    is_sync_stuck = false;
    uint64_t whole_size;
    assert_ok(recording_writer_close(writer, &whole_size, NULL));
    ck_assert_uint_eq(synced_bytes, whole_size);
}

TEST(a_sync_that_fails_is_an_error)
{
    struct recording_writer *writer = sample_begin(PATH);
    sync_failure = EIO;
    struct tct_error error;
    assert_status(recording_writer_close(writer, NULL, &error), TCT_IO_ERROR);
    ck_assert_int_eq(error.os_errno, EIO);
}
