/* Repairing a recording. */
#include "sample.h"

#include <sys/resource.h>
#include <unistd.h>

#define BROKEN scratch("broken.mcap")
#define WHOLE scratch("whole.mcap")

/* It has lost a chunk in the middle, and its end. */
static struct tct_recording *open_broken(void)
{
    struct mcap_buffer file = read_file(sample_write(BROKEN, 2 * SAMPLE_MANY));
    memset(file.data + 400000, 0xff, 100);
    write_file(BROKEN, file.data, file.size * 9 / 10);
    mcap_buffer_free(&file);
    return open_recording(BROKEN);
}

struct watcher {
    int calls, cancels_at;
    double share;
};

static int watch(double share, void *context)
{
    struct watcher *watcher = context;
    ck_assert(share >= watcher->share && share <= 1);
    watcher->share = share;
    return ++watcher->calls == watcher->cancels_at;
}

TEST(a_repair_keeps_all_that_can_be_read_and_the_count_of_what_cannot)
{
    struct tct_recording *broken = open_broken();
    assert_ok(tct_recording_select(broken, &(size_t){SAMPLE_IDLE}, 1, 0, 0, NULL));
    struct watcher watcher = {0};
    assert_ok(tct_recording_repair(broken, WHOLE, false, watch, &watcher, NULL));
    ck_assert(watcher.calls > 2 && watcher.share == 1);
    const uint64_t count = sample_read_rest(broken);
    ck_assert(count > SAMPLE_MANY && count < total_count(broken) && info_of(broken).damaged_chunks == 1);
    tct_recording_close(broken);

    for (int i = 0; i < 2; i++) {
        struct tct_recording *whole = open_recording(i == 0 ? WHOLE : BROKEN);
        const struct tct_recording_info info = info_of(whole);
        ck_assert(!info.is_cut && info.damaged_chunks == 1 && info.topic_count == SAMPLE_TOPICS);
        ck_assert(strcmp(info.table, sample_head.table) == 0 && info.wall_offset_ns == sample_head.wall_offset_ns);
        ck_assert(total_count(whole) == count && sample_read_rest(whole) == count);
        if (i == 0)
            assert_ok(tct_recording_repair(whole, BROKEN, true, NULL, NULL, NULL));
        tct_recording_close(whole);
    }
    ck_assert_int_eq(scratch_file_count(), 2);
}

TEST(a_repair_never_writes_over_its_input_nor_unasked_over_another_file)
{
    struct tct_recording *recording = open_recording(sample_write(BROKEN, 10));
    ck_assert(symlink(BROKEN, scratch("soft")) == 0 && link(BROKEN, scratch("hard")) == 0);
    static const char *const names[] = {"broken.mcap", "soft", "hard"};
    for (int i = 0; i < LENGTH(names); i++) {
        struct tct_error error;
        assert_status(tct_recording_repair(recording, scratch(names[i]), true, NULL, NULL, &error), TCT_INVALID);
        assert_has(error.message, "is the file that is being repaired");
    }
    save("whole.mcap", "w", "precious");
    assert_status(tct_recording_repair(recording, WHOLE, false, NULL, NULL, NULL), TCT_BUSY);
    ck_assert_str_eq(contents("whole.mcap"), "precious");
    ck_assert_uint_eq(sample_read_rest(recording), 10);
    tct_recording_close(recording);
}

TEST(a_repair_through_a_link_replaces_the_file_and_not_the_link)
{
    struct tct_recording *recording = open_recording(sample_write(BROKEN, 10));
    save("whole.mcap", "w", "old");
    ck_assert(symlink(WHOLE, scratch("latest")) == 0);
    assert_ok(tct_recording_repair(recording, scratch("latest"), true, NULL, NULL, NULL));
    assert_ok(tct_recording_repair(recording, "/dev/null", false, NULL, NULL, NULL));
    tct_recording_close(recording);
    recording = open_recording(WHOLE);
    ck_assert_uint_eq(sample_read_rest(recording), 10);
    tct_recording_close(recording);
}

TEST(a_repair_that_is_cancelled_or_fails_changes_no_file)
{
    struct tct_recording *recording = open_broken();
    assert_status(tct_recording_repair(recording, WHOLE, false, watch, &(struct watcher){.cancels_at = 2}, NULL),
                  TCT_CANCELLED);
    ck_assert_int_eq(scratch_file_count(), 1);

    save("whole.mcap", "w", "precious");
    ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2 << 20, 2 << 20}) == 0);
    struct tct_error error;
    assert_status(tct_recording_repair(recording, WHOLE, true, NULL, NULL, &error), TCT_IO_ERROR);
    assert_has(error.message, "File too large");
    ck_assert_str_eq(contents("whole.mcap"), "precious");
    ck_assert_int_eq(scratch_file_count(), 2);
    tct_recording_close(recording);
}
