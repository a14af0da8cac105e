/* Values as text, and back. tests/types/check_layouts.py does the same for random types. */
#include "data/types/value.h"
#include "support/child.h"
#include "support/types.h"

#include <locale.h>

static char *printed(const struct tct_type *type, const void *value, enum tct_format format)
{
    static char text[1 << 16];
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_ok(tct_value_print(type, value, format, out, NULL));
    fclose(out);
    return text;
}

/* A type, what is typed, and how that prints as JSON. */
static const char *const readings[][3] = {
    {"float64", "{data: 0.1}", "{\"data\": 0.1}"},
    {"float64", "60", "{\"data\": 60.0}"},
    {"float64", "", "{\"data\": 0.0}"},
    {"float32[4]", "[0.1, -0, 1e20, 1e-45]", "{\"data\": [0.1, -0.0, 1.0e+20, 1.0e-45]}"},
    {"float64[5]", "[.nan, .inf, -.INF, \"NaN\", -Infinity]",
     "{\"data\": [\"NaN\", \"Infinity\", \"-Infinity\", \"NaN\", \"-Infinity\"]}"},
    {"uint64", "18446744073709551615", "{\"data\": 18446744073709551615}"},
    {"int64", "-9223372036854775808", "{\"data\": -9223372036854775808}"},
    {"int8[5]", "[-128, +127, 0x7f, 010, 0b11]", "{\"data\": [-128, 127, 127, 10, 3]}"},
    {"bool[4]", "[True, off, 1, 0]", "{\"data\": [true, false, true, false]}"},
    {"string<=9", "\"\\e[2J\\n\\x9b\"", "{\"data\": \"\\u001b[2J\\n\\u009b\"}"},
    {"string<=4[<=3]", "[12, é, '']", "{\"data\": [\"12\", \"é\", \"\"]}"},
    {"gait", "steps:\n- {foot: 2}\nstamp: {sec: -1}",
     "{\"label\": \"\", \"steps\": [{\"foot\": 2, \"at\": [0.0, 0.0, 0.0], \"class\": 0}], "
     "\"stamp\": {\"sec\": -1, \"nanosec\": 0}}"},
    {"std_msgs/Empty", "{}", "{}"},
};

TEST_EACH(a_value_reads_and_prints, LENGTH(readings))
{
    struct tct_type *type = type_in(TYPED_TABLE, readings[_i][0], 0);
    char value[256], again[256];
    memset(value, 0x55, sizeof value);
    struct tct_error error;
    ck_assert_msg(tct_value_parse(type, readings[_i][1], value, &error) == TCT_OK, "%s", error.message);
    ck_assert_str_eq(printed(type, value, TCT_FORMAT_JSON), readings[_i][2]);
    ck_assert(type_value_is_valid(type, value));
    for (enum tct_format format = TCT_FORMAT_YAML; format <= TCT_FORMAT_JSON; format++) {
        assert_ok(tct_value_parse(type, printed(type, value, format), again, NULL));
        ck_assert_mem_eq(value, again, tct_type_identify(type).size);
    }
    tct_type_free(type);
}

static const char *const refusals[][3] = {
    {"gait", "{lable: a}", "there is no field \"lable\"; did you mean \"label\"?"},
    {"gait", "{stamp: {zzzzzz: 1}}", "stamp: there is no field \"zzzzzz\"; it has sec, nanosec"},
    {"gait", "{label:a}", "YAML needs a space after the colon"},
    {"gait", "{label: a, label: b}", "\"label\" is given twice"},
    {"gait", "{label: 0123456789abcdef}", "label: the text has 16 bytes; the limit is 15"},
    {"gait", "{label: }", "label: has no value"},
    {"gait", "{label: [a]}", "label: takes a single string"},
    {"gait", "{steps: [{}, {foot: 256}]}",
     "steps[1].foot: \"256\" is out of range for uint8; the limits are 0 and 255"},
    {"gait", "{steps: [{}, {}, {}, {}, {}, {}, {}, {}, {}]}", "steps: too many items; it takes at most 8, not 9"},
    {"gait", "{steps: [{at: [1, 2]}]}", "steps[0].at: too few items; it takes exactly 3, not 2"},
    {"gait", "{steps: 3}", "steps: is step[<=8], so it takes a list"},
    {"gait", "[1]", "a value of gait is a mapping of its fields, as in {label: ...}"},
    {"gait", "{label: a\n", "the value:2:1: while parsing a flow mapping"},
    {"gait", "&a {stamp: *a}", "stamp: there is no field \"stamp\""},
    {"uint8", "-1", "out of range"},
    {"int8", "-129", "the limits are -128 and 127"},
    {"uint64", "18446744073709551616", "out of range"},
    {"int32", "1.5", "\"1.5\" is not a whole number"},
    {"int32", "--1", "not a whole number"},
    {"int32", "0x", "not a whole number"},
    {"float32", "1e39", "out of range for float32"},
    {"float64", "0,5", "\"0,5\" is not a number"},
    {"bool", "2", "is not true or false"},
};

TEST_EACH(a_wrong_value_is_refused_and_changes_nothing, LENGTH(refusals))
{
    struct tct_type *type = type_in(TYPED_TABLE, refusals[_i][0], 0);
    char value[256], before[256];
    memset(value, 0x55, sizeof value);
    memcpy(before, value, sizeof value);
    struct tct_error error;
    assert_status(tct_value_parse(type, refusals[_i][1], value, &error), TCT_INVALID);
    assert_has(error.message, refusals[_i][2]);
    ck_assert_mem_eq(value, before, sizeof value);
    tct_type_free(type);
}

TEST(aliases_cannot_multiply_a_short_text)
{
    struct tct_type *type = type_in(table_with("{tactus: 1, types: {a: {x: 'int8[2000]'}}}"), "a[2000]", 0);
    static char text[1 << 15];
    char *end = text + sprintf(text, "[&a {x: [0");
    for (int i = 1; i < 4000; i++)
        end += sprintf(end, i < 2000 ? ", 0" : i == 2000 ? "]}" : ", *a");
    sprintf(end, "]");
    char *value = malloc(tct_type_identify(type).size);
    struct tct_error error;
    assert_status(tct_value_parse(type, text, value, &error), TCT_INVALID);
    assert_has(error.message, "aliases here expand too far");
    free(value);
    tct_type_free(type);
}

TEST(any_bytes_print_as_one_line_of_json)
{
    struct tct_type *type = type_in(TYPED_TABLE, "robot_msgs/Motors", 4);
    const size_t size = tct_type_identify(type).size;
    unsigned char *value = malloc(size); /* exactly, so that a sanitizer sees a read past it */
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        for (size_t i = 0; i < size; i++)
            value[i] = (unsigned char)(round == 0 ? 0xe2 : random_below(&seed, 256));
        const char *text = printed(type, value, TCT_FORMAT_JSON);
        for (const char *at = text; *at; at++)
            if ((unsigned char)*at < ' ' || *at == 0x7f)
                ck_abort_msg("a control character in %s", text);
        json_t *json = json_loads(text, 0, NULL);
        ck_assert_msg(json_array_size(json_object_get(json, "motors")) == 4, "%s", text);
        json_decref(json);
        ck_assert(!type_value_is_valid(type, value));
    }
    free(value);
    tct_type_free(type);
}

TEST(a_value_is_valid_only_with_counts_strings_and_bools_in_order)
{
    struct tct_type *type = type_in(table_with("{tactus: 1, types: {a: {on: bool, text: string<=2}}}"), "a[<=2]", 0);
    struct {
        uint32_t count;
        char items[2][4];
    } value = {1, {"\1ab", {2, 'a', 'b', 'c'}}};
    ck_assert(type_value_is_valid(type, &value)); /* the second is not in use */
    value.count = 2;
    value.items[1][0] = 0;
    ck_assert(!type_value_is_valid(type, &value));
    value.items[1][3] = '\0';
    ck_assert(type_value_is_valid(type, &value));
    value.items[1][0] = 2;
    ck_assert(!type_value_is_valid(type, &value));
    value.items[1][0] = 1;
    value.count = 3;
    ck_assert(!type_value_is_valid(type, &value));
    tct_type_free(type);
}

static enum tct_status note_number(void *text, const char *path, enum element element, size_t offset)
{
    sprintf((char *)text + strlen(text), "%s %s at %zu; ", path, element_facts[element].name, offset);
    return TCT_OK;
}

TEST(a_walk_gives_each_number_in_use_with_its_path)
{
    struct tct_type *gait = type_in(TYPED_TABLE, "gait", 0), *bare = type_in(NULL, "int8[2]", 0);
    char value[256], text[512] = "";
    assert_ok(tct_value_parse(gait, "{steps: [{foot: 1, at: [2, 3, 4], class: -5}]}", value, NULL));
    assert_ok(value_walk_numbers(gait, NULL, value, note_number, text));
    assert_ok(value_walk_numbers(bare, "kd", "\x01\xff", note_number, text));
    ck_assert_str_eq(text, "steps[0].foot uint8 at 20; steps[0].at[0] float32 at 24; steps[0].at[1] float32 at 28; "
                           "steps[0].at[2] float32 at 32; steps[0].class int16 at 36; stamp.sec int32 at 180; "
                           "stamp.nanosec uint32 at 184; kd[0] int8 at 0; kd[1] int8 at 1; ");
    tct_type_free(gait);
    tct_type_free(bare);
}

TEST(words_become_one_mapping)
{
    const char *const words[] = {"position=[0.5,1]",
                                 "header.stamp.sec=3",
                                 "header.frame_id=a, b: c #1",
                                 "header.stamp.nanosec=4",
                                 "empty=",
                                 "quoted='x y'",
                                 "none=\"\"",
                                 "word=null",
                                 "m={a: -1}"};
    char *yaml;
    assert_ok(tct_value_from_words(words, LENGTH(words), &yaml, NULL));
    ck_assert_str_eq(yaml, "{position: [0.5, 1], header: {stamp: {sec: 3, nanosec: 4}, frame_id: \"a, b: c #1\"}, "
                           "empty: \"\", quoted: \"x y\", none: \"\", word: \"null\", m: {a: -1}}");
    free(yaml);

    static const char *const wrong[][3] = {
        {"a=1", "a=2", "\"a\" is given twice"},    {"a.b=1", "a.b.c=2", "\"a.b\" is given twice"},
        {"a=[0.5,", "1]", "a:2:1: while parsing"}, {"a=1", "2", "\"2\" is not name=value"},
        {"a=1", "b[0]=2", "names one item"},       {"a=1", "b=\xff", "not text in UTF-8"},
        {"a=1", "b=[&x [*x]]", "expand too far"}};
    for (int i = 0; i < LENGTH(wrong); i++) {
        struct tct_error error;
        assert_status(tct_value_from_words(wrong[i], 2, &yaml, &error), TCT_INVALID);
        assert_has(error.message, wrong[i][2]);
    }
}

static const char *need_localedef(void)
{
    return EMULATED ? "an emulator cannot run localedef" : need_program("localedef", "needs localedef");
}

TEST_IF(a_locale_with_a_decimal_comma_changes_nothing, need_localedef)
{
    save("comma.def", "w", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    save("ascii.map", "w", "<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
    char root[256];
    snprintf(root, sizeof root, "%s", scratch(""));
    run(0, ARGS("sh", "-c", "cd \"$0\" && localedef -c -i ./comma.def -f ./ascii.map ./comma; test -f comma/LC_NUMERIC",
                root));
    setenv("LOCPATH", root, 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
    unsetenv("LOCPATH");
    ck_assert_str_eq(localeconv()->decimal_point, ",");

    struct tct_type *type = type_in(NULL, "float64", 0);
    double value;
    assert_ok(tct_value_parse(type, "0.5", &value, NULL));
    ck_assert(value == 0.5);
    ck_assert_str_eq(printed(type, &value, TCT_FORMAT_YAML), "{data: 0.5}");
    tct_type_free(type);
    end_without_leak_check(); /* the C library keeps what it loaded */
}
