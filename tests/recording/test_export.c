/* tactus export. python/tests/test_recordings.py holds it to random types. */
#include "../support/child.h"
#include "../support/types.h"
#include "record/file/writer.h"

#include <tactus/recording.h>

#include <sys/stat.h>
#include <unistd.h>

#define TABLE "tests/tables/recorded.yaml"
#define RECORDING scratch("in.mcap")
#define EXPORT(status, ...) run(status, ARGS(TACTUS, "export", __VA_ARGS__))

static struct recording_writer *writer;
static struct tct_type *type;
static size_t topic;

/* The recording has the one channel "state". Without a type's name it is of plain bytes. */
static void begin(const char *type_name)
{
    const struct recording_head head = {"arm", true, 0, "{tactus: 1, name: arm}", "{}"};
    type = type_name ? type_in(TABLE, type_name, 0) : NULL;
    assert_ok(recording_writer_open(RECORDING, false, &head, &writer, NULL));
    assert_ok(recording_writer_add_topic(writer, "state", type, &topic, NULL));
}

/* Number 1 is at one second, and each next a millisecond later. */
static void put_bytes(uint64_t sequence, const void *value, size_t size)
{
    const int64_t time_ns = TCT_S + (int64_t)(sequence - 1) * TCT_MS;
    recording_writer_put(writer, &(struct tct_message){topic, sequence, time_ns, time_ns, value, size});
}

static void put(uint64_t sequence, const char *yaml)
{
    char value[512];
    assert_ok(tct_value_parse(type, yaml, value, NULL));
    put_bytes(sequence, value, 0);
}

static void end(void)
{
    assert_ok(recording_writer_close(writer, NULL, NULL));
    tct_type_free(type);
}

/* Each value is its sequence number. */
static void record_count(uint64_t count)
{
    begin("uint64");
    for (uint64_t sequence = 1; sequence <= count; sequence++)
        put_bytes(sequence, &sequence, 0);
    end();
}

TEST(csv_has_a_column_for_all_that_the_type_has_room_for)
{
    begin("body");
    put(1, "{label: hip, legs: [{torque: [0.1, -0, 1e20], is_down: true}]}");
    put(2, "{legs: [{}, {torque: [.nan, .inf, -.inf]}]}");
    end();
    EXPORT(0, RECORDING, "state");
    ck_assert_str_eq(child.out,
                     "sequence,time_ns,label,legs[0].torque[0],legs[0].torque[1],legs[0].torque[2],"
                     "legs[0].is_down,legs[1].torque[0],legs[1].torque[1],legs[1].torque[2],legs[1].is_down\n"
                     "1,1000000000,\"hip\",0.1,-0.0,1.0e+20,1,,,,\n"
                     "2,1001000000,\"\",0.0,0.0,0.0,0,NaN,Infinity,-Infinity,0\n");
    ck_assert_str_eq(child.err, "");
}

TEST(no_two_columns_have_one_name)
{
    begin("clashing");
    put(1, "{time_ns: 3, sequence: -4}");
    end();
    EXPORT(0, RECORDING, "/state");
    ck_assert_str_eq(child.out, "sequence,time_ns,time_ns_,sequence_\n1,1000000000,3,-4\n");
}

/* A string, and its cell. */
static const char *const cells[][2] = {
    {"a,\"b\"\nc\\d\té", "\"a,\"\"b\"\"\nc\\d\té\""},
    {"=1+1", "\"'=1+1\""},
    {"+1", "\"'+1\""},
    {"-1", "\"'-1\""},
    {" \t@SUM(A1)", "\"' \t@SUM(A1)\""},
    {"a=1", "\"a=1\""},
    {"\r\033[2J\xc2\x9b\xff", "\"\\u000d\\u001b[2J\\u009b\\ufffd\""},
};

TEST_EACH(a_string_stays_text, LENGTH(cells))
{
    char value[16] = "", wanted[128];
    memcpy(value, cells[_i][0], strlen(cells[_i][0]));
    begin("string<=15");
    put_bytes(1, value, 0);
    end();
    EXPORT(0, RECORDING, "state");
    snprintf(wanted, sizeof wanted, "sequence,time_ns,data\n1,1000000000,%s\n", cells[_i][1]);
    ck_assert_str_eq(child.out, wanted);
}

TEST(plain_bytes_are_hexadecimal)
{
    begin(NULL);
    put_bytes(1, "\x1e\xf0", 2);
    end();
    EXPORT(0, RECORDING, "state");
    ck_assert_str_eq(child.out, "sequence,time_ns,data\n1,1000000000,\"1ef0\"\n");
    EXPORT(0, RECORDING, "state", "--json");
    ck_assert_str_eq(child.out, "{\"sequence\": 1, \"time_ns\": 1000000000, \"value\": \"1ef0\"}\n");
}

TEST(a_span_counts_from_the_beginning)
{
    record_count(10);
    EXPORT(0, RECORDING, "state", "--from", "2ms", "--until", "3ms", "--json");
    ck_assert_str_eq(child.out, "{\"sequence\": 3, \"time_ns\": 1002000000, \"value\": {\"data\": 3}}\n"
                                "{\"sequence\": 4, \"time_ns\": 1003000000, \"value\": {\"data\": 4}}\n");
    ck_assert_str_eq(child.err, "");
    EXPORT(0, RECORDING, "state", "--from", "1s");
    ck_assert_str_eq(child.out, "sequence,time_ns,data\n");
    assert_has(child.err, "has no values in that time; the recording is 0.009s long");
    EXPORT(2, RECORDING, "state", "--from", "3ms", "--until", "2ms");
    assert_has(child.err, "--until is before --from");
}

/* Returns how many lines follow the header, having checked that each is whole and after the one before. */
static uint64_t count_lines_in_order(const char *path)
{
    FILE *file = fopen(path, "r");
    char line[128];
    ck_assert_ptr_nonnull(fgets(line, sizeof line, file));
    uint64_t count = 0;
    for (uint64_t latest = 0; fgets(line, sizeof line, file); count++) {
        const uint64_t sequence = strtoull(line, NULL, 10);
        if (sequence <= latest || strtoull(strrchr(line, ',') + 1, NULL, 10) != sequence)
            ck_abort_msg("after number %lu comes %s", latest, line);
        latest = sequence;
    }
    fclose(file);
    return count;
}

enum {
    MANY = 200000 /* for many batches and several chunks */
};

TEST(many_batches_are_written_in_order)
{
    record_count(MANY);
    EXPORT(0, RECORDING, "state", "-o", scratch("out.csv"));
    ck_assert_uint_eq(count_lines_in_order(scratch("out.csv")), MANY);
    ck_assert_str_eq(child.err, "");
    EXPORT(1, RECORDING, "state", "-o", "/dev/full");
    ck_assert_str_eq(child.err, "tactus: cannot write /dev/full: No space left on device\n");
}

TEST(lost_values_are_counted)
{
    begin("uint8");
    const uint64_t kept[] = {5, 6, 9, 10, 14};
    for (int i = 0; i < LENGTH(kept); i++)
        put(kept[i], "0");
    end();
    EXPORT(0, RECORDING, "state");
    assert_has(child.err,
               "values of \"state\" that were lost or overwritten: 5, in 2 gaps; the first is after number 6\n");
}

TEST(what_is_left_of_a_cut_and_damaged_file_is_exported_and_said_to_be_that)
{
    record_count(MANY);
    struct stat file;
    ck_assert_int_eq(stat(RECORDING, &file), 0);
    ck_assert_int_eq(truncate(RECORDING, file.st_size * 9 / 10), 0);
    EXPORT(0, RECORDING, "state", "-o", scratch("cut.csv"));
    assert_has(child.err, "is cut off");
    const uint64_t left = count_lines_in_order(scratch("cut.csv"));
    ck_assert(left > MANY / 2 && left <= MANY);

    FILE *stream = fopen(RECORDING, "r+");
    fseek(stream, 4096, SEEK_SET);
    fputs("damage", stream);
    fclose(stream);
    EXPORT(0, RECORDING, "state", "-o", scratch("damaged.csv"));
    assert_has(child.err, "chunks that were passed over: 1");
    const uint64_t undamaged = count_lines_in_order(scratch("damaged.csv"));
    ck_assert(undamaged > 0 && undamaged < left);
}

TEST(a_file_is_replaced_only_when_asked_and_the_recording_never)
{
    record_count(1);
    save("out.csv", "w", "precious");
    EXPORT(2, RECORDING, "state", "-o", scratch("out.csv"));
    assert_has(child.err, "--force");
    EXPORT(2, RECORDING, "stat", "-o", scratch("out.csv"), "--force");
    assert_has(child.err, "state");
    ck_assert_str_eq(contents("out.csv"), "precious");
    EXPORT(2, RECORDING, "state", "-o", RECORDING, "--force");
    EXPORT(0, RECORDING, "state", "-o", scratch("out.csv"), "--force");
    ck_assert_str_eq(contents("out.csv"), "sequence,time_ns,data\n1,1000000000,1\n");
}

TEST(without_a_channel_it_lists_them)
{
    begin("float64[3]");
    put(1, "[1, 2, 3]");
    assert_ok(recording_writer_add_topic(writer, "state", NULL, &topic, NULL));
    end();
    EXPORT(0, RECORDING);
    ck_assert_str_eq(child.out, "channel         type  values\n"
                                "state     float64[3]       1\n"
                                "state/v2       bytes       0\n");
    EXPORT(0, RECORDING, "state/v2");
    assert_has(child.err, "has no values");
    EXPORT(0, RECORDING, "--json");
    json_t *listed = output_json();
    char *text = json_dumps(listed, 0);
    ck_assert_str_eq(text, "[{\"name\": \"state\", \"type\": \"float64[3]\", \"values\": 1}, "
                           "{\"name\": \"state/v2\", \"type\": null, \"values\": 0}]");
    free(text);
    json_decref(listed);
}

TEST(another_sort_of_file_is_refused)
{
    EXPORT(2, TABLE, "state");
    assert_has(child.err, TABLE);
    ck_assert_str_eq(child.out, "");
}
