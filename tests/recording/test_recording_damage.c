/* Recordings that are cut off, damaged, rewritten by other programs, or no recordings at all. */
#include "record/mcap/chunk.h"
#include "record/mcap/walk.h"
#include "sample.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATH scratch("walk.mcap")

enum {
    CHUNKS = 4,
    PER_CHUNK = 6,
    ALL = CHUNKS * PER_CHUNK,
    CHUNK_SIZE_AT = MCAP_PREFIX_BYTES + 16, /* where in its record a chunk has its size when unpacked */
};

/* A small file, and where its parts lie. */
static struct mcap_buffer file;
static size_t head_end, topics_end, data_end;
static struct {
    size_t start, end;
} chunks[CHUNKS];

static void make_file(void)
{
    struct recording_writer *writer = sample_begin(PATH);
    head_end = recording_writer_bytes(writer);
    topics_end = sample_end_chunk(writer);
    for (uint64_t i = 0; i < CHUNKS; i++) {
        sample_put(writer, i * PER_CHUNK, (i + 1) * PER_CHUNK);
        data_end = sample_end_chunk(writer);
    }
    assert_ok(recording_writer_close(writer, NULL, NULL));
    file = read_file(PATH);
    struct mcap_span rest = {file.data + MCAP_MAGIC_BYTES, data_end - MCAP_MAGIC_BYTES};
    enum mcap_opcode opcode;
    int count = 0;
    for (struct mcap_span content; mcap_take_record(&rest, &opcode, &content);) {
        if (opcode == MCAP_CHUNK) {
            chunks[count].start = (size_t)(content.data - file.data) - MCAP_PREFIX_BYTES;
            chunks[count++].end = (size_t)(rest.data - file.data);
        }
    }
    ck_assert_int_eq(count, CHUNKS);
}

struct outcome {
    bool opens;
    struct tct_recording_info info; /* after reading */
    uint64_t listed, read;
};

/* Whatever is read must be right: the head, the topics' names and each message. */
static struct outcome read_all(void)
{
    struct tct_recording *recording;
    const enum tct_status status = tct_recording_open(PATH, &recording, NULL);
    ck_assert(status == TCT_OK || status == TCT_IO_ERROR);
    if (status != TCT_OK)
        return (struct outcome){0};
    struct outcome outcome = {true, .listed = total_count(recording), .read = sample_read_rest(recording)};
    outcome.info = info_of(recording);
    ck_assert(strcmp(outcome.info.name, sample_head.name) == 0 &&
              outcome.info.wall_offset_ns == sample_head.wall_offset_ns);
    ck_assert(strcmp(outcome.info.table, sample_head.table) == 0 || outcome.info.damaged_chunks > 0);
    static const char *const names[] = {"numbers", "tactus/bytes", "idle"};
    struct tct_topic topic;
    for (size_t i = 0; tct_recording_topic(recording, i, &topic) == TCT_OK; i++)
        ck_assert(i < SAMPLE_TOPICS && strcmp(topic.name, names[i]) == 0);
    tct_recording_close(recording);
    return outcome;
}

static uint64_t messages_before(size_t offset)
{
    uint64_t count = 0;
    for (int i = 0; i < CHUNKS; i++)
        count += chunks[i].end <= offset ? PER_CHUNK : 0;
    return count;
}

static size_t past_zeros(size_t offset)
{
    while (offset < file.size && file.data[offset] == 0)
        offset++;
    return offset;
}

/* The second time zeros follow the cut, as after a power loss. */
TEST_EACH(a_file_cut_at_any_byte_opens_up_to_its_last_whole_chunk, 2)
{
    make_file();
    for (size_t size = 0; size < file.size; size++) {
        write_file(PATH, file.data, size);
        ck_assert(truncate(PATH, (off_t)(_i ? file.size + 5000 : size)) == 0);
        const size_t intact = _i ? past_zeros(size) : size;
        const struct outcome outcome = read_all();
        ck_assert_msg(outcome.opens || intact < head_end, "at %zu it does not open", size);
        ck_assert_msg(!outcome.opens || intact + 4 >= head_end, "at %zu it opens without its head", size);
        ck_assert_msg(outcome.read == messages_before(intact) && outcome.listed == outcome.read,
                      "at %zu, %lu are listed and %lu are read", size, outcome.listed, outcome.read);
        ck_assert_msg(outcome.info.damaged_chunks == 0 && outcome.info.is_cut == outcome.opens, "at %zu", size);
        ck_assert_msg(intact < topics_end || outcome.info.topic_count == SAMPLE_TOPICS, "at %zu a topic is lost", size);
    }
}

static bool is_in_chunk(size_t offset)
{
    for (int i = 0; i < CHUNKS; i++)
        if (offset >= chunks[i].start && offset < chunks[i].end)
            return true;
    return false;
}

/* The second time the file has no summary, and no second copy of its metadata. */
TEST_EACH(a_wrong_byte_anywhere_costs_at_most_its_chunk_and_is_never_read_as_data, 2)
{
    make_file();
    const size_t size = _i ? data_end : file.size;
    uint64_t seed = 1;
    int losses = 0;
    for (size_t offset = MCAP_MAGIC_BYTES; offset < size; offset++) {
        const uint8_t flip = (uint8_t)(1 << random_below(&seed, 8));
        file.data[offset] ^= flip;
        write_file(PATH, file.data, size);
        file.data[offset] ^= flip;
        const struct outcome outcome = read_all();
        if (_i && offset < head_end && !outcome.opens)
            continue;
        const bool has_lost = is_in_chunk(offset) && outcome.read == ALL - PER_CHUNK;
        ck_assert_msg(has_lost || outcome.read == ALL, "at %zu, %lu are read", offset, outcome.read);
        ck_assert_msg(outcome.listed >= outcome.read && outcome.listed <= ALL, "at %zu", offset);
        /* Without a summary, damage just before the last chunk cannot be told from the loss of a chunk. */
        const bool is_in_doubt = offset < head_end || (_i && offset >= chunks[CHUNKS - 2].end && !has_lost);
        ck_assert_msg(outcome.info.damaged_chunks == has_lost || (is_in_doubt && outcome.info.damaged_chunks == 1),
                      "at %zu, %lu count as damaged", offset, outcome.info.damaged_chunks);
        losses += has_lost;
    }
    ck_assert_int_gt(losses, 1000);
}

TEST_EACH(a_hole_over_several_chunks_counts_each, 4)
{
    make_file();
    memset(file.data + chunks[0].end, _i % 2 ? 0xff : 0, chunks[2].end - chunks[0].end);
    write_file(PATH, file.data, _i / 2 ? data_end : file.size);
    const struct outcome outcome = read_all();
    ck_assert(outcome.read == ALL - 2 * PER_CHUNK && outcome.info.damaged_chunks == 2);
}

TEST(a_chunk_that_is_not_selected_is_not_unpacked_and_one_read_twice_counts_once)
{
    make_file();
    file.data[chunks[0].end - 9] ^= 1;
    write_file(PATH, file.data, file.size);
    struct tct_recording *recording = open_recording(PATH);
    assert_ok(tct_recording_select(recording, NULL, 0, sample_written_ns(PER_CHUNK), INT64_MAX, NULL));
    ck_assert_uint_eq(sample_read_rest(recording), ALL - PER_CHUNK);
    assert_ok(tct_recording_select(recording, &(size_t){SAMPLE_IDLE}, 1, INT64_MIN, INT64_MAX, NULL));
    ck_assert(sample_read_rest(recording) == 0 && info_of(recording).damaged_chunks == 0);
    for (int i = 0; i < 2; i++) {
        assert_ok(tct_recording_select(recording, NULL, 0, INT64_MIN, INT64_MAX, NULL));
        ck_assert(sample_read_rest(recording) == ALL - PER_CHUNK && info_of(recording).damaged_chunks == 1);
    }
    tct_recording_close(recording);
}

TEST(a_chunk_that_claims_to_be_huge_is_damaged)
{
    make_file();
    mcap_store(file.data + chunks[1].start + CHUNK_SIZE_AT, UINT64_C(1) << 40, 8);
    mcap_store(file.data + chunks[2].start + 1, UINT64_MAX - 8, 8);
    write_file(PATH, file.data, data_end);
    const struct outcome outcome = read_all();
    ck_assert(outcome.read == ALL - 2 * PER_CHUNK && outcome.listed == outcome.read &&
              outcome.info.damaged_chunks == 2);
}

TEST(counts_that_the_file_is_too_small_for_are_not_believed)
{
    make_file();
    const size_t crc_at = file.size - MCAP_MAGIC_BYTES - 4;
    const uint8_t statistics[] = {MCAP_STATISTICS, 46 + 10 * SAMPLE_TOPICS, 0, 0, 0, 0, 0, 0, 0, ALL};
    uint8_t *record = memmem(file.data + data_end, file.size - data_end, statistics, sizeof statistics);
    ck_assert(record);
    record[MCAP_PREFIX_BYTES + 5] = record[MCAP_PREFIX_BYTES + 46 + 2 + 5] = 1; /* in all, and in the first channel */
    mcap_store(file.data + crc_at, 0, 4);                                       /* no checksum */
    write_file(PATH, file.data, file.size);
    const struct outcome outcome = read_all();
    ck_assert(outcome.listed == ALL && outcome.read == ALL && !outcome.info.is_cut);
}

TEST(a_file_that_shrinks_is_an_error)
{
    struct tct_recording *recording = open_recording(sample_write(PATH, SAMPLE_MANY));
    ck_assert(truncate(PATH, 1 << 20) == 0);
    struct tct_error error;
    while (tct_recording_next(recording, &(struct tct_message){0}, &error) == TCT_OK)
        continue;
    assert_status(error.status, TCT_IO_ERROR);
    assert_has(error.message, "has become shorter");
    tct_recording_close(recording);
}

static void put_record(struct mcap_buffer *out, enum mcap_opcode opcode, struct mcap_span content)
{
    const size_t start = mcap_begin_record(out, opcode);
    mcap_put(out, content.data, content.size);
    mcap_end_record(out, start);
}

static void put_plain_chunk(struct mcap_buffer *out, struct mcap_span records, const char *compression)
{
    const size_t start = mcap_begin_record(out, MCAP_CHUNK);
    mcap_put(out, (uint64_t[]){0, 0, records.size}, 24);
    mcap_put_number(out, 0, 4);
    mcap_put_string(out, compression);
    mcap_put_number(out, records.size, 8);
    mcap_put(out, records.data, records.size);
    mcap_end_record(out, start);
}

static void put_foreign_message(struct mcap_buffer *out)
{
    const size_t start = mcap_begin_record(out, MCAP_CHANNEL);
    mcap_put_number(out, 99, 4);
    mcap_put_string(out, "/chatter");
    mcap_put_string(out, "cdr");
    mcap_put_map(out, (const char *const[]){NULL});
    mcap_end_record(out, start);
    put_record(out, MCAP_MESSAGE, (struct mcap_span){(uint8_t[30]){99}, 30});
}

/* Rewrites the file as another library might: without seals, indexes or a summary, with channels only where they are
 * first used, with a topic of another program's, and with the head at the end. With NULL there are no chunks. */
static void rewrite(const char *compression, bool keeps_metadata)
{
    struct mcap_buffer out = {0};
    struct mcap_buffer head = {0};
    mcap_put(&out, MCAP_MAGIC, MCAP_MAGIC_BYTES);
    put_record(&out, MCAP_HEADER, (struct mcap_span){(const uint8_t *)"\4\0\0\0ros2\5\0\0\0other", 17});
    put_foreign_message(&out);
    put_record(&out, 0x99, mcap_span_of(&file)); /* a private record, which holds what looks like others */
    struct mcap_input input = {open(PATH, O_RDONLY), file.size};
    struct mcap_walk walk = {0};
    struct mcap_chunk chunk = {0};
    mcap_walk_begin(&walk, &input, MCAP_MAGIC_BYTES, data_end);
    for (struct mcap_item item; mcap_walk_next(&walk, &item);) {
        const enum mcap_opcode opcode = item.record.opcode;
        if (opcode == MCAP_ATTACHMENT || (opcode == MCAP_METADATA && keeps_metadata))
            put_record(&head, opcode, (struct mcap_span){file.data + item.record.content, item.record.length});
        if (opcode != MCAP_CHUNK || !mcap_chunk_load(&chunk, &input, &item.record))
            continue;
        if (compression)
            put_plain_chunk(&out, chunk.rest, compression);
        else
            mcap_put(&out, chunk.rest.data, chunk.rest.size);
    }
    mcap_put(&out, head.data, head.size);
    put_record(&out, MCAP_DATA_END, (struct mcap_span){(uint8_t[4]){0}, 4});
    put_record(&out, MCAP_FOOTER, (struct mcap_span){(uint8_t[20]){0}, 20});
    mcap_put(&out, MCAP_MAGIC, MCAP_MAGIC_BYTES);
    write_file(PATH, out.data, out.size);
    mcap_walk_free(&walk);
    mcap_chunk_free(&chunk);
    mcap_buffer_free(&head);
    mcap_buffer_free(&out);
}

TEST_EACH(a_recording_that_another_library_has_rewritten_opens, 2)
{
    make_file();
    rewrite(_i ? "" : NULL, true);
    const struct outcome outcome = read_all();
    ck_assert(outcome.listed == ALL && outcome.read == ALL && outcome.info.topic_count == 2);
    ck_assert(!outcome.info.is_cut && outcome.info.damaged_chunks == 0);
    ck_assert(outcome.info.begin_ns == sample_written_ns(0) && outcome.info.end_ns == sample_written_ns(ALL - 1));
}

TEST(lz4_is_refused_by_name)
{
    make_file();
    rewrite("lz4", true);
    assert_refused(PATH, "compressed with lz4");
}

TEST(another_programs_mcap_is_refused)
{
    make_file();
    rewrite("", false);
    assert_refused(PATH, "is an MCAP file, but no recording of Tactus's");
}

TEST(a_later_format_is_refused)
{
    make_file();
    rewrite("", true);
    mcap_buffer_free(&file);
    file = read_file(PATH);
    static const char format[] = "format\1\0\0\0001";
    for (uint8_t *at; (at = memmem(file.data, file.size, format, sizeof format - 1));)
        at[sizeof format - 2] = '2';
    write_file(PATH, file.data, file.size);
    assert_refused(PATH, "has recording format 2");
}

TEST(what_is_no_recording_is_named_for_what_it_is)
{
    static const char *const cases[][2] = {
        {"", "walk.mcap is empty"},
        {"{\"tactus\": 1}\n", "field log"},
        {"\x1f\x8b\x08", "gzip"},
        {"tactus: 1\n", "does not begin as an MCAP file does"},
        {"\x89MC", "has no whole beginning"},
        {MCAP_MAGIC "\x01\xff\xff\xff\xff\xff\xff\xff\x7f", "has no whole beginning"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        save("walk.mcap", "w", cases[i][0]);
        assert_refused(PATH, cases[i][1]);
    }
    assert_refused(scratch("missing"), "No such file or directory");
    assert_refused(scratch(""), "is a directory");
    ck_assert(mkfifo(scratch("fifo"), 0600) == 0);
    assert_refused(scratch("fifo"), "is a pipe or a device");
    assert_refused("/dev/zero", "is a pipe or a device");
}
