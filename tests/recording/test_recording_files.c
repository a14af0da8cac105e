/* What is written to a recording is read back: its head, its topics and its messages. */
#include "../support/types.h"
#include "record/mcap/summary.h"
#include "sample.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#define PATH scratch("walk.mcap")

static struct tct_topic topic_at(struct tct_recording *recording, size_t index)
{
    struct tct_topic topic;
    assert_ok(tct_recording_topic(recording, index, &topic));
    return topic;
}

static struct tct_message next_of(struct tct_recording *recording)
{
    struct tct_message message;
    assert_ok(tct_recording_next(recording, &message, NULL));
    return message;
}

static size_t add_topic(struct recording_writer *writer, const char *name, const char *type_name)
{
    struct tct_type *type = type_name ? type_in(NULL, type_name, 0) : NULL;
    size_t topic;
    assert_ok(recording_writer_add_topic(writer, name, type, &topic, NULL));
    tct_type_free(type);
    return topic;
}

/* With `is_cut` the file loses its last byte, so that the reader cannot use the summary. */
static struct tct_recording *close_and_open(struct recording_writer *writer, bool is_cut)
{
    uint64_t size;
    assert_ok(recording_writer_close(writer, &size, NULL));
    ck_assert(truncate(PATH, (off_t)size - is_cut) == 0);
    struct tct_recording *recording = open_recording(PATH);
    ck_assert(info_of(recording).is_cut == is_cut);
    return recording;
}

TEST_EACH(a_recording_gives_back_what_was_written, 2)
{
    struct recording_writer *writer = sample_begin(PATH);
    sample_put(writer, 0, SAMPLE_MANY);
    struct tct_recording *recording = close_and_open(writer, _i);
    const struct tct_recording_info info = info_of(recording);
    ck_assert_str_eq(info.name, sample_head.name);
    ck_assert_str_eq(info.table, sample_head.table);
    ck_assert_str_eq(recording_head_of(recording)->definitions, sample_head.definitions);
    ck_assert(!info.is_virtual && info.wall_offset_ns == sample_head.wall_offset_ns);
    ck_assert(info.begin_ns == sample_written_ns(0) && info.end_ns == sample_written_ns(SAMPLE_MANY - 1));
    ck_assert(info.topic_count == SAMPLE_TOPICS && info.progress == 0);

    const struct tct_topic numbers = topic_at(recording, SAMPLE_NUMBERS);
    const struct tct_topic bytes = topic_at(recording, SAMPLE_BYTES);
    struct tct_type *type = type_in(NULL, "uint64[4]", 0);
    ck_assert_str_eq(tct_type_identify(numbers.type).description, tct_type_identify(type).description);
    ck_assert(strcmp(numbers.name, "numbers") == 0 && numbers.count == SAMPLE_MANY / 2 && !numbers.is_own);
    ck_assert(strcmp(bytes.name, "tactus/bytes") == 0 && !bytes.type && bytes.is_own);
    ck_assert_uint_eq(topic_at(recording, SAMPLE_IDLE).count, 0);
    assert_status(tct_recording_topic(recording, SAMPLE_TOPICS, &(struct tct_topic){0}), TCT_NOT_FOUND);

    ck_assert_uint_eq(sample_read_rest(recording), SAMPLE_MANY);
    ck_assert(info_of(recording).progress == 1 && info_of(recording).damaged_chunks == 0);
    tct_type_free(type);
    tct_recording_close(recording);
}

TEST(a_recording_of_nothing_opens)
{
    struct recording_writer *writer;
    assert_ok(recording_writer_open(PATH, false, &(struct recording_head){"sim", true, 0, "", ""}, &writer, NULL));
    struct tct_recording *recording = close_and_open(writer, false);
    const struct tct_recording_info info = info_of(recording);
    ck_assert(info.is_virtual && info.topic_count == 0 && info.end_ns == 0 && info.damaged_chunks == 0);
    ck_assert_uint_eq(sample_read_rest(recording), 0);
    tct_recording_close(recording);
}

TEST(progress_rises_evenly)
{
    struct tct_recording *recording = open_recording(sample_write(PATH, SAMPLE_MANY));
    for (int tenth = 1; tenth <= 10; tenth++) {
        for (int i = 0; i < SAMPLE_MANY / 10; i++)
            tct_recording_next(recording, &(struct tct_message){0}, NULL);
        ck_assert_double_eq_tol(info_of(recording).progress, tenth / 10.0, 0.02);
    }
    tct_recording_close(recording);
}

TEST_EACH(a_name_that_is_added_again_is_another_topic, 2)
{
    struct recording_writer *writer = sample_begin(PATH);
    const size_t first = add_topic(writer, "état \"1\"", "float64");
    recording_writer_put(writer, &(struct tct_message){first, 1, .value = &(double){0.5}});
    sample_end_chunk(writer);
    const size_t second = add_topic(writer, "état \"1\"", "int16");
    recording_writer_put(writer, &(struct tct_message){second, 1, .value = &(int16_t){-3}});
    struct tct_recording *recording = close_and_open(writer, _i);

    ck_assert_str_eq(topic_at(recording, second).name, "état \"1\"");
    struct tct_message message = next_of(recording);
    ck_assert(message.topic == first && *(const double *)message.value == 0.5);
    message = next_of(recording);
    ck_assert(message.topic == second && message.size == 2 && *(const int16_t *)message.value == -3);
    size_t index;
    ck_assert(tct_recording_find(recording, "/état \"1\"", &index, NULL) == TCT_OK && index == first);
    ck_assert(tct_recording_find(recording, "état \"1\"/v2", &index, NULL) == TCT_OK && index == second);
    struct tct_error error;
    assert_status(tct_recording_find(recording, "state", &index, &error), TCT_NOT_FOUND);
    assert_has(error.message, "it has numbers, idle, état \"1\", état \"1\"/v2, tactus/bytes");
    tct_recording_close(recording);
}

TEST(sequence_numbers_and_times_keep_all_their_bits)
{
    static const struct tct_message messages[] = {
        {SAMPLE_BYTES, UINT32_MAX, -5, 0},
        {SAMPLE_BYTES, UINT64_C(1) << 32, INT64_MIN, INT64_MAX},
        {SAMPLE_BYTES, UINT64_MAX, INT64_MAX, INT64_MIN},
        {SAMPLE_BYTES, 1, 3, 4},
    };
    struct recording_writer *writer = sample_begin(PATH);
    for (int i = 0; i < LENGTH(messages); i++)
        recording_writer_put(writer, &messages[i]);
    struct tct_recording *recording = close_and_open(writer, false);
    for (const struct tct_message *wanted = messages; wanted < messages + LENGTH(messages); wanted++) {
        const struct tct_message got = next_of(recording);
        ck_assert(got.sequence == wanted->sequence && got.time_ns == wanted->time_ns);
        ck_assert(got.written_ns == wanted->written_ns && got.size == 0);
    }
    tct_recording_close(recording);
}

TEST(the_largest_values_fit_and_larger_ones_are_refused)
{
    const size_t size = 16 << 20;
    uint8_t *value = malloc(size + 1);
    for (size_t i = 0; i <= size; i++)
        value[i] = (uint8_t)(i * i >> 9);
    struct recording_writer *writer = sample_begin(PATH);
    const size_t image = add_topic(writer, "image", "uint64[2097152]");
    recording_writer_put(writer, &(struct tct_message){image, 1, .value = value + 1});
    recording_writer_put(writer, &(struct tct_message){SAMPLE_BYTES, 1, .value = value + 1, .size = size});

    struct tct_error error;
    struct tct_type *huge = type_in(NULL, "uint64[16777216]", 0);
    assert_status(recording_writer_add_topic(writer, "huge", huge, &(size_t){0}, &error), TCT_TOO_BIG);
    assert_status(recording_writer_add_topic(writer, "a\nb", NULL, &(size_t){0}, &error), TCT_INVALID);
    recording_writer_put(writer, &(struct tct_message){SAMPLE_BYTES, 2, .value = value, .size = SIZE_MAX});
    sample_put(writer, 0, 1);
    assert_status(recording_writer_poll(writer, NULL), TCT_TOO_BIG);
    assert_status(recording_writer_close(writer, NULL, &error), TCT_TOO_BIG);
    assert_has(error.message, "limit of 80MiB");

    struct tct_recording *recording = open_recording(PATH);
    ck_assert(info_of(recording).is_cut && total_count(recording) == 2);
    for (int i = 0; i < 2; i++) {
        const struct tct_message message = next_of(recording);
        ck_assert(message.size == size && memcmp(message.value, value + 1, size) == 0);
    }
    tct_recording_close(recording);
    tct_type_free(huge);
    free(value);
}

TEST(a_selection_gives_only_its_topics_and_times)
{
    struct tct_recording *recording = open_recording(sample_write(PATH, SAMPLE_MANY));
    const size_t bytes = SAMPLE_BYTES;
    assert_ok(tct_recording_select(recording, &bytes, 1, sample_written_ns(30001), sample_written_ns(70001), NULL));
    const struct tct_message first = next_of(recording);
    ck_assert_uint_eq(sample_check(&first), 30001);
    ck_assert_uint_eq(sample_read_rest(recording), 20000);
    assert_status(tct_recording_select(recording, &(size_t){SAMPLE_TOPICS}, 1, 0, 0, NULL), TCT_NOT_FOUND);
    assert_ok(tct_recording_select(recording, &bytes, 0, INT64_MIN, INT64_MAX, NULL));
    ck_assert_uint_eq(sample_read_rest(recording), 0);
    assert_ok(tct_recording_select(recording, NULL, 0, INT64_MIN, INT64_MAX, NULL));
    ck_assert_uint_eq(sample_read_rest(recording), SAMPLE_MANY);
    tct_recording_close(recording);
}

TEST(columns_are_filled_and_nothing_is_lost_when_they_are_full)
{
    struct tct_recording *recording = open_recording(sample_write(PATH, 20));
    uint64_t values[10][4];
    int64_t times_ns[10];
    uint64_t sequences[10];
    struct tct_columns columns[SAMPLE_TOPICS] = {{values, times_ns, sequences, .capacity = 4}};
    struct tct_error error;
    assert_status(tct_recording_fill(recording, columns, 100, &error), TCT_INVALID);
    assert_has(error.message, "\"tactus/bytes\" has no type");

    columns->count = 0;
    assert_ok(tct_recording_select(recording, &(size_t){SAMPLE_NUMBERS}, 1, INT64_MIN, INT64_MAX, NULL));
    ck_assert(tct_recording_fill(recording, columns, 3, NULL) == TCT_OK && columns->count == 3);
    ck_assert(tct_recording_fill(recording, columns, 100, NULL) == TCT_FULL && columns->count == 4);
    columns->capacity = 10;
    ck_assert(tct_recording_fill(recording, columns, 100, NULL) == TCT_EMPTY && columns->count == 10);
    for (uint64_t i = 0; i < 10; i++) {
        const struct tct_message row = {0, sequences[i], times_ns[i], sample_written_ns(2 * i), values[i], 32};
        ck_assert_uint_eq(sample_check(&row), 2 * i);
    }

    columns[0] = (struct tct_columns){.capacity = 10};
    assert_ok(tct_recording_select(recording, &(size_t){SAMPLE_NUMBERS}, 1, INT64_MIN, INT64_MAX, NULL));
    ck_assert(tct_recording_fill(recording, columns, 100, NULL) == TCT_EMPTY && columns->count == 10);
    tct_recording_close(recording);
}

/* Returns the content of the record at that offset, which must have the opcode. */
static struct mcap_span record_at(struct mcap_span bytes, uint64_t offset, enum mcap_opcode wanted)
{
    enum mcap_opcode opcode;
    struct mcap_span content;
    mcap_take(&bytes, offset);
    if (!mcap_take_record(&bytes, &opcode, &content) || opcode != wanted)
        ck_abort_msg("no record with opcode %d is at %lu", wanted, offset);
    return content;
}

/* Returns how many messages its message indexes have. */
static uint64_t follow_chunk_index(struct mcap_span file, struct mcap_span index)
{
    const struct mcap_span times = mcap_take(&index, 16);
    const struct mcap_span chunk = record_at(file, mcap_take_number(&index, 8), MCAP_CHUNK);
    ck_assert(mcap_take_number(&index, 8) == MCAP_PREFIX_BYTES + chunk.size && memcmp(chunk.data, times.data, 16) == 0);
    uint64_t count = 0;
    for (struct mcap_span offsets = mcap_take_string(&index); offsets.size > 0;) {
        const uint64_t channel = mcap_take_number(&offsets, 2);
        struct mcap_span messages = record_at(file, mcap_take_number(&offsets, 8), MCAP_MESSAGE_INDEX);
        count += mcap_take_number(&messages, 2) == channel ? mcap_take_string(&messages).size / 16 : 0;
    }
    return count;
}

/* Tactus's own reader needs no chunk index, but the others do. */
TEST(a_long_recording_keeps_its_index_out_of_memory_and_writes_all_of_it)
{
    enum {
        TOPICS = 250,
        CHUNKS = 400, /* whose indexes take a megabyte */
    };
    struct recording_writer *writer = sample_begin(PATH);
    for (int i = 0; i < TOPICS; i++)
        add_topic(writer, "many", NULL);
    size_t heap_bytes = 0;
    for (uint64_t chunk = 0; chunk < CHUNKS; chunk++) {
        for (size_t i = 0; i < TOPICS; i++)
            recording_writer_put(writer, &(struct tct_message){SAMPLE_TOPICS + i, chunk + 1, 0, (int64_t)chunk});
        sample_end_chunk(writer);
        if (chunk == CHUNKS / 3)
            heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
    }
    ck_assert(SANITIZED || mallinfo2().uordblks + mallinfo2().hblkhd < heap_bytes + (128 << 10));
    ck_assert_int_eq(scratch_file_count(), 1);
    assert_ok(recording_writer_close(writer, NULL, NULL));

    struct mcap_buffer file = read_file(PATH);
    struct mcap_input input = {open(PATH, O_RDONLY), file.size};
    struct mcap_summary summary;
    mcap_summary_read(&summary, &input, "tactus");
    ck_assert(summary.is_believable && summary.chunk_count == CHUNKS);
    uint64_t count = 0;
    enum mcap_opcode opcode;
    struct mcap_span rest = {file.data + summary.offset, file.size - summary.offset};
    for (struct mcap_span content; mcap_take_record(&rest, &opcode, &content);)
        count += opcode == MCAP_CHUNK_INDEX ? follow_chunk_index(mcap_span_of(&file), content) : 0;
    ck_assert_uint_eq(count, (uint64_t)TOPICS * CHUNKS);
    mcap_summary_free(&summary);
    mcap_buffer_free(&file);
}
