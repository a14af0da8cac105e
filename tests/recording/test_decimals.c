/* Numbers as decimal text, against the C library. */
#include "../support/harness.h"
#include "data/types/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *spelled(double number, bool is_single)
{
    static char text[DECIMAL_ROOM];
    *(is_single ? decimal_from_float(text, (float)number) : decimal_from_double(text, number)) = '\0';
    return text;
}

static const struct {
    double number;
    bool is_single;
    const char *text;
} spellings[] = {
    {0.0, false, "0.0"},
    {-0.0, false, "-0.0"},
    {60, false, "60.0"},
    {0.1 + 0.2, false, "0.30000000000000004"},
    {1e-4, false, "0.0001"},
    {-1e-5, false, "-1.0e-05"},
    {1e14, false, "100000000000000.0"},
    {1e15, false, "1.0e+15"},
    {12345678901234568.0, false, "12345678901234568.0"},
    {1e23, false, "1.0e+23"},
    {-DBL_MAX, false, "-1.7976931348623157e+308"},
    {DBL_MIN, false, "2.2250738585072014e-308"},
    {DBL_TRUE_MIN, false, "5.0e-324"},
    {0.1F, true, "0.1"},
    {1e6F, true, "1.0e+06"},
    {16777216, true, "16777216.0"},
    {FLT_MAX, true, "3.4028235e+38"},
};

TEST_EACH(a_float_is_laid_out_as_by_printf_but_with_a_point, LENGTH(spellings))
{
    ck_assert_str_eq(spelled(spellings[_i].number, spellings[_i].is_single), spellings[_i].text);
}

static bool reads_as(const char *text, double number, bool is_single)
{
    return (is_single ? strtof(text, NULL) : strtod(text, NULL)) == number;
}

static int significant_digits(const char *text)
{
    int count = 0, to_last = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        to_last = *text > '0' ? count : to_last;
    }
    return to_last;
}

/* Check's assertions are too slow to make one for each number. */
static void check_shortest(double number, bool is_single)
{
    if (!isfinite(number) || number == 0)
        return;
    const char *text = spelled(number, is_single);
    const int digits = significant_digits(text);
    char shorter[64], nearest[64];
    snprintf(shorter, sizeof shorter, "%.*e", digits - 2, number);
    snprintf(nearest, sizeof nearest, "%.*e", digits - 1, number);
    if (!reads_as(text, number, is_single) || (digits > 1 && reads_as(shorter, number, is_single)) ||
        (reads_as(nearest, number, is_single) && strtold(nearest, NULL) != strtold(text, NULL)))
        ck_abort_msg("%a was spelled %s", number, text);
}

static void check_bits(uint64_t wide_bits, uint32_t narrow_bits)
{
    double wide;
    float narrow;
    memcpy(&wide, &wide_bits, sizeof wide);
    memcpy(&narrow, &narrow_bits, sizeof narrow);
    check_shortest(wide, false);
    check_shortest(narrow, true);
}

TEST(the_floats_around_every_power_of_two_have_their_shortest_digits)
{
    for (uint32_t exponent = 0; exponent < 2048; exponent++)
        for (int step = -2; step <= 2; step++)
            check_bits(((uint64_t)exponent << 52) + step, (exponent << 23) + step);
}

TEST(random_floats_have_their_shortest_digits)
{
    uint64_t seed = 1;
    for (int i = 0; i < (is_slow() ? 3000 : 30000); i++) {
        const uint64_t bits = random_below(&seed, UINT64_C(1) << 32) << 32 | random_below(&seed, UINT64_C(1) << 32);
        check_bits(bits, (uint32_t)bits);
        check_shortest((double)(bits >> bits % 64) / 1000, false);
    }
}

TEST(integers_of_every_length_are_as_printf_has_them)
{
    char text[DECIMAL_ROOM], wanted[DECIMAL_ROOM];
    uint64_t power = 1;
    for (int i = 0; i < 20; i++, power *= 10) {
        const uint64_t numbers[] = {power - 1, power, UINT64_MAX / power, 0 - power, (uint64_t)INT64_MIN / power};
        for (int n = 0; n < LENGTH(numbers); n++) {
            *decimal_from_unsigned(text, numbers[n]) = '\0';
            snprintf(wanted, sizeof wanted, "%" PRIu64, numbers[n]);
            ck_assert_str_eq(text, wanted);
            *decimal_from_signed(text, (int64_t)numbers[n]) = '\0';
            snprintf(wanted, sizeof wanted, "%" PRId64, (int64_t)numbers[n]);
            ck_assert_str_eq(text, wanted);
        }
    }
}
