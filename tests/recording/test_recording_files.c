/* What is written to a recording is read back: its head, its topics and its messages. */
#include "../support/types.h"
#include "sample.h"

enum {
    MANY = 100000 /* messages, which make several chunks */
};

static const char *write_sample(const char *name, uint64_t count)
{
    const char *path = scratch(name);
    struct recording_writer *writer = sample_begin(path);
    sample_put(writer, 0, count);
    assert_ok(recording_writer_close(writer, NULL, NULL));
    return path;
}

TEST(a_recording_gives_back_what_was_written)
{
    struct tct_recording *recording = open_recording(write_sample("sample.mcap", MANY));
    const struct tct_recording_info info = info_of(recording);
    ck_assert_str_eq(info.name, sample_head.name);
    ck_assert_str_eq(info.table, sample_head.table);
    ck_assert_str_eq(recording_head_of(recording)->types, sample_head.types);
    ck_assert(!info.is_virtual && !info.is_cut && info.wall_offset_ns == sample_head.wall_offset_ns);
    ck_assert(info.begin_ns == sample_written_ns(0) && info.end_ns == sample_written_ns(MANY - 1));
    ck_assert(info.topic_count == SAMPLE_TOPICS && info.progress == 0);
    ck_assert_uint_eq(total_count(recording), MANY);
    ck_assert_uint_eq(sample_read_rest(recording), MANY);
    ck_assert(info_of(recording).progress == 1 && info_of(recording).damaged_chunks == 0);
    tct_recording_close(recording);
}
