/* Values as CDR, and types as ROS 2 defines them. check_readers.py has other readers decode both. */
#include "../support/types.h"
#include "data/types/cdr.h"
#include "data/types/difference.h"

#define TABLE "tests/tables/recorded.yaml"
#define HEADER "00010000"
#define ONE "000000000000f03f" /* as a float64 */

static size_t from_hex(const char *hex, unsigned char *bytes)
{
    size_t size = 0;
    for (; *(hex += strspn(hex, " ")); hex += 2)
        bytes[size++] = (unsigned char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return size;
}

/* A type, a value, and its bytes after the header. */
static const char *const encodings[][3] = {
    {"float64", "1", ONE},
    {"tight", "{inner: {wide: 1, narrow: 2}, after: 3}", ONE "02 03"},
    {"hollow", "{after: 3}", "00000000 03"},
    {"hollow", "{items: [1], after: 3}", "01000000 00000000" ONE "03"},
    {"shifted", "{lead: 1, rows: [{a: 2, b: 3, c: 1}, {a: 4, b: 5, c: 1}]}",
     "01000000 02000000 03000000 00000000" ONE "04000000 05000000" ONE},
    {"worded", "{number: 1}", "01000000 00 000000" ONE},
    {"worded", "{text: abcé, number: 1}", "06000000 616263c3a900 000000000000" ONE},
    {"bool[2]", "[true, false]", "01 00"},
    {"std_msgs/Empty", "{}", "00"},
    {"std_msgs/Empty[<=3]", "[{}, {}]", "02000000 00 00"},
};

TEST_EACH(a_value_has_the_bytes_that_ros_gives_it, LENGTH(encodings))
{
    struct tct_type *type = type_in(TABLE, encodings[_i][0], 0);
    struct cdr_codec *codec = cdr_codec_create(type);
    unsigned char value[128], decoded[128], bytes[128], wanted[128] = {0};
    assert_ok(tct_value_parse(type, encodings[_i][1], value, NULL));
    const size_t size = from_hex(HEADER, wanted) + from_hex(encodings[_i][2], wanted + 4);
    memset(bytes, 0x55, sizeof bytes);
    ck_assert_uint_eq(cdr_encode(codec, value, bytes), size);
    ck_assert_mem_eq(bytes, wanted, size);

    for (size_t given = 0; given < size + 8; given++) {
        memset(decoded, 0x55, sizeof decoded);
        const bool is_whole = given >= size && given <= size + 3;
        ck_assert_int_eq(cdr_decode(codec, wanted, given, decoded), is_whole);
        ck_assert(!is_whole || memcmp(decoded, value, tct_type_identify(type).size) == 0);
    }
    cdr_codec_destroy(codec);
    tct_type_free(type);
}

static const struct {
    const char *type, *bytes;
    bool is_taken;
} inputs[] = {
    {"uint8", "00010003 07 000000", true},            /* the options count the padding */
    {"uint8", "00000000 07", false},                  /* big-endian */
    {"uint8", "00070000 07", false},                  /* XCDR2 */
    {"bool", HEADER "02", false},                     /* neither true nor false */
    {"uint8[<=2]", HEADER "03000000 010203", false},  /* past its bound */
    {"uint8[<=2]", HEADER "ffffffff", false},         /* the same, by far */
    {"string<=2", HEADER "00000000", true},           /* empty, as some writers have it */
    {"string<=2", HEADER "03000000 616200", true},    /* just within its bound */
    {"string<=2", HEADER "04000000 61626300", false}, /* just past it */
    {"string<=2", HEADER "04000000 6162ff00", false}, /* the same, by a byte that is not UTF-8 */
    {"string<=2", HEADER "02000000 6162", false},     /* without a terminator */
    {"string<=2", HEADER "03000000 006100", false},   /* with one too many */
    {"string<=2", HEADER "ffffffff 00", false},       /* longer than the message */
};

TEST_EACH(only_a_value_of_the_type_is_decoded, LENGTH(inputs))
{
    struct tct_type *type = type_in(NULL, inputs[_i].type, 0);
    struct cdr_codec *codec = cdr_codec_create(type);
    unsigned char bytes[32], value[32];
    ck_assert_int_eq(cdr_decode(codec, bytes, from_hex(inputs[_i].bytes, bytes), value), inputs[_i].is_taken);
    cdr_codec_destroy(codec);
    tct_type_free(type);
}

/* What a string holds, and what other readers see. */
static const char *const strays[][2] = {
    {"caf\xc3", "caf\U0010fec3"},
    {"\x80é\xff", "\U0010fe80é\U0010feff"},
    {"\U0010fe80", "\U0010fef4\U0010fe8f\U0010feba\U0010fe80"},
    {"\U0010fe7f\U0010ff00", "\U0010fe7f\U0010ff00"},
};

TEST_EACH(a_string_is_written_as_utf8_and_comes_back_whole, LENGTH(strays))
{
    struct tct_type *type = type_in(NULL, "string<=8", 0);
    struct cdr_codec *codec = cdr_codec_create(type);
    char value[9] = "", decoded[9], bytes[64];
    memcpy(value, strays[_i][0], strlen(strays[_i][0]));
    const size_t size = cdr_encode(codec, value, bytes);
    ck_assert_str_eq(bytes + 8, strays[_i][1]);
    ck_assert(cdr_decode(codec, bytes, size, decoded));
    ck_assert_mem_eq(decoded, value, sizeof value);
    cdr_codec_destroy(codec);
    tct_type_free(type);
}

/* Each buffer has its exact size, so that a sanitizer sees a step outside it. */
static void check_any_bytes(const struct tct_type *type, const struct cdr_codec *codec, uint64_t *seed)
{
    const size_t size = tct_type_identify(type).size;
    unsigned char *value = malloc(size), *decoded = malloc(size), *bytes = malloc(cdr_most_bytes(codec));
    const uint64_t zeros = random_below(seed, 10);
    for (size_t i = 0; i < size; i++)
        value[i] = random_below(seed, 10) < zeros ? 0 : (unsigned char)(random_below(seed, 256) | (zeros ? 0 : 0x80));
    const size_t length = cdr_encode(codec, value, bytes);
    ck_assert_uint_le(length, cdr_most_bytes(codec));
    bytes = realloc(bytes, length);
    ck_assert(cdr_decode(codec, bytes, length, decoded) && type_value_is_valid(type, decoded));
    ck_assert(!values_differ(type, value, decoded, NULL));

    bytes[random_below(seed, length)] = (unsigned char)random_below(seed, 256);
    ck_assert(!cdr_decode(codec, bytes, length, decoded) || type_value_is_valid(type, decoded));
    free(bytes);
    free(decoded);
    free(value);
}

static const char *const scribbled[] = {"mixed", "body", "string<=5[3]", "sensor_msgs/Imu", "dense[3]"};

TEST_EACH(any_bytes_are_encoded_and_any_damage_is_decoded_safely, LENGTH(scribbled))
{
    struct tct_type *type = type_in(TABLE, scribbled[_i], 0);
    struct cdr_codec *codec = cdr_codec_create(type);
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++)
        check_any_bytes(type, codec, &seed);
    cdr_codec_destroy(codec);
    tct_type_free(type);
}

/* A type, a package, and its name. Recordings carry these, so they stay the same from one version to the next. */
static const char *const names[][3] = {
    {"sensor_msgs/Imu", "arm", "sensor_msgs/msg/Imu"},
    {"leg1", "arm", "arm/msg/Leg1"},
    {"leg_1", "arm", "arm/msg/Leg1X6659b10a"},
    {"float64_array3", "arm", "arm/msg/Float64Array3"},
    {"float64[3]", "arm", "tactus_fields/msg/Float64Array3"},
    {"string<=31[<=4]", "arm", "tactus_fields/msg/String31Sequence4"},
    {"leg[2]", "arm", "arm/msg/LegArray2X12727319"},
    {"leg", "Left  Arm!", "left_arm/msg/Leg"},
    {"leg", "6dof", "tactus_6dof/msg/Leg"},
    {"leg", "-", "tactus/msg/Leg"},
};

TEST_EACH(a_type_has_a_name_that_ros_takes, LENGTH(names))
{
    struct tct_type *type = type_in(TABLE, names[_i][0], 0);
    const struct cdr_name name = cdr_type_name(type, names[_i][1]);
    ck_assert_str_eq(name.text, names[_i][2]);
    tct_type_free(type);
}

#define SEPARATOR "================================================================================\n"

TEST(a_definition_has_each_message_once_with_its_own_bounds_alone)
{
    const struct tct_bound_config bounds[] = {{"front.echoes", 2}, {"rear.echoes", 3}};
    struct tct_table *table;
    struct tct_type *type;
    assert_ok(tct_table_read(TABLE, &table, NULL));
    assert_ok(tct_type_resolve(table, "scans", bounds, 2, &type, NULL));
    char *definition = cdr_definition(type, "arm");
    ck_assert_str_eq(definition,
                     "sensor_msgs/LaserEcho front\nsensor_msgs/LaserEcho rear\nsensor_msgs/JoyFeedback range\n"
                     "arm/Worded[<=2] words\n" SEPARATOR "MSG: arm/Worded\nstring<=8 text\nfloat64 number\n" SEPARATOR
                     "MSG: sensor_msgs/JoyFeedback\nuint8 TYPE_LED=0\nuint8 TYPE_RUMBLE=1\nuint8 TYPE_BUZZER=2\n"
                     "uint8 type\nuint8 id\nfloat32 intensity\n" SEPARATOR
                     "MSG: sensor_msgs/LaserEcho\nfloat32[] echoes\n");
    free(definition);
    tct_type_free(type);
    tct_table_free(table);
}
