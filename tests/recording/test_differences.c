/* Finding where two values differ. */
#include "../support/types.h"
#include "data/types/difference.h"

#include <jansson.h>

#define TABLE "tests/tables/recorded.yaml"
#define TEN "0123456789"

static const struct {
    const char *type, *one, *other;
    struct value_difference first;
} cases[] = {
    {"float64", "0", "-0", {"data", "0.0", "-0.0"}},
    {"body",
     "{legs: [{}, {torque: [0, 0, 1], is_down: true}]}",
     "{legs: [{}, {}]}",
     {"legs[1].torque[2]", "1.0", "0.0"}},
    {"body", "{legs: [{is_down: true}]}", "{legs: [{}]}", {"legs[0].is_down", "true", "false"}},
    {"body", "{legs: [{}]}", "{}", {"legs", "\"a list of 1\"", "\"a list of 0\""}},
    {"body", "{label: é}", "{label: \"é\\e\"}", {"label", "\"é\"", "\"é\\\\x1b\""}},
    {"body",
     "{label: " TEN TEN TEN TEN TEN "a" TEN TEN "xxxxx}",
     "{label: " TEN TEN TEN TEN TEN "b}",
     {"label", "\"...89" TEN "a" TEN TEN "xxx...\"", "\"...89" TEN "b\""}},
};

TEST_EACH(the_first_difference_is_named, LENGTH(cases))
{
    struct tct_type *type = type_in(TABLE, cases[_i].type, 0);
    char one[256], other[256];
    assert_ok(tct_value_parse(type, cases[_i].one, one, NULL));
    assert_ok(tct_value_parse(type, cases[_i].other, other, NULL));
    struct value_difference first;
    ck_assert(values_differ(type, one, other, &first) && values_differ(type, one, other, NULL));
    ck_assert_str_eq(first.field, cases[_i].first.field);
    ck_assert_str_eq(first.one, cases[_i].first.one);
    ck_assert_str_eq(first.other, cases[_i].first.other);
    tct_type_free(type);
}

TEST(two_nans_are_told_apart_by_their_bits)
{
    struct tct_type *type = type_in(NULL, "float32[2]", 0);
    const uint32_t one[] = {0x7fc00000, 0x7fc00000}, other[] = {0x7fc00000, 0xffc00001};
    struct value_difference first;
    ck_assert(values_differ(type, one, other, &first));
    ck_assert_str_eq(first.field, "data[1]");
    ck_assert_str_eq(first.one, "\"NaN(0x7fc00000)\"");
    ck_assert_str_eq(first.other, "\"NaN(0xffc00001)\"");
    tct_type_free(type);
}

static void assert_json(const char *text)
{
    json_t *json = json_loads(text, JSON_DECODE_ANY, NULL);
    ck_assert_msg(json, "%s is not JSON", text);
    json_decref(json);
}

struct body {
    char label[81];
    uint32_t count;
    struct {
        float torque[3];
        bool is_down;
    } legs[2];
};

static bool is_in_use(size_t offset)
{
    return offset <= strlen("knee") ||
           (offset >= offsetof(struct body, count) && offset <= offsetof(struct body, legs[0].is_down));
}

TEST(every_bit_in_use_counts_and_no_other)
{
    struct tct_type *type = type_in(TABLE, "body", 0);
    struct body one, other;
    ck_assert_uint_eq(tct_type_identify(type).size, sizeof one);
    assert_ok(tct_value_parse(type, "{label: knee, legs: [{torque: [1, 2, 3]}]}", &one, NULL));
    for (size_t bit = 0; bit < 8 * sizeof one; bit++) {
        memcpy(&other, &one, sizeof one);
        ((unsigned char *)&other)[bit / 8] ^= 1 << bit % 8;
        struct value_difference first;
        ck_assert_msg(values_differ(type, &one, &other, &first) == is_in_use(bit / 8), "bit %zu", bit);
        if (!is_in_use(bit / 8))
            continue;
        ck_assert_str_ne(first.one, first.other);
        assert_json(first.one);
        assert_json(first.other);
    }
    tct_type_free(type);
}
