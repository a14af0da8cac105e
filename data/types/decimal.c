/* Numbers as decimal text.
 *
 * The digits of a float are found by Raffaello Giulietti's method, Schubfach. The reals that round to the float make an
 * interval. It is scaled by the power of ten that makes it between 1 and 10 wide, so that it holds at least one integer
 * and at most one multiple of ten. That multiple, or else the nearest integer, is the answer. Giulietti proves that 128
 * bits of each power are enough to decide both. */
#include "data/types/decimal.h"

#include "base/util.h"

#include <assert.h>
#include <float.h>
#include <stdbool.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "eight digits are stored as one word, the first lowest");

__extension__ typedef unsigned __int128 uint128;

enum {
    LEAST_POWER = -292,
    MOST_POWER = 324,
    LIMBS = 20, /* of 64 bits: room for 10^324, and for 128 bits of 10^-292 */
    MOST_DIGITS = DBL_DECIMAL_DIG,
};

/* Left to itself GCC calls these, and passes their structs through memory, which costs a third more. */
#define INLINE __attribute__((always_inline)) inline

#define EIGHT_ZEROS UINT64_C(0x3030303030303030)
#define TEN_TO_8 UINT64_C(100000000)

/* The leading 128 bits of each power of ten, rounded up. */
static uint128 powers[MOST_POWER - LEAST_POWER + 1];
static uint64_t small_powers[20];

static uint128 leading_bits(const uint64_t limbs[LIMBS])
{
    int top = LIMBS - 1;
    while (limbs[top] == 0)
        top--;
    const int shift = __builtin_clzll(limbs[top]);
    const uint128 third = (uint128)limbs[top - 2] << shift;
    bool has_more = (uint64_t)third != 0;
    for (int i = 0; i < top - 2; i++)
        has_more |= limbs[i] != 0;
    return (((uint128)limbs[top] << 64 | limbs[top - 1]) << shift | third >> 64) + has_more;
}

static void multiply_by_ten(uint64_t limbs[LIMBS])
{
    uint128 carry = 0;
    for (int i = 0; i < LIMBS; i++, carry >>= 64)
        limbs[i] = (uint64_t)(carry += (uint128)limbs[i] * 10);
}

static void divide_by_ten(uint64_t limbs[LIMBS])
{
    uint128 rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--, rest %= 10)
        limbs[i] = (uint64_t)((rest = rest << 64 | limbs[i]) / 10);
}

/* It takes some tens of microseconds. The priority puts it before a static program's own constructors. */
__attribute__((constructor(101))) static void compute_powers(void)
{
    uint64_t rising[LIMBS] = {[2] = 1};
    for (int power = 0; power <= MOST_POWER; power++, multiply_by_ten(rising))
        powers[power - LEAST_POWER] = leading_bits(rising);
    uint64_t falling[LIMBS] = {[LIMBS - 1] = 1};
    for (int power = -1; power >= LEAST_POWER; power--) {
        divide_by_ten(falling);
        powers[power - LEAST_POWER] = leading_bits(falling);
    }
    for (size_t i = 0; i < COUNT_OF(small_powers); i++)
        small_powers[i] = i == 0 ? 1 : 10 * small_powers[i - 1];
}

/* The product's integer part, made odd if it has a fraction, so that it compares with even numbers as the exact one
 * does. The lowest bit of the fraction may be only the power's rounding. */
static INLINE uint64_t scale(uint128 power, uint64_t number)
{
    const uint128 product = (power >> 64) * number + ((uint128)(uint64_t)power * number >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* A significand times a power of two, or of ten. */
struct scaled {
    uint64_t significand;
    int exponent;
};

/* At a power of two the float below is half as far away as the one above, and the interval `is_lopsided`. Everything is
 * in quarters, so that the interval's ends are integers. The constants are log10(2), log10(4/3) and log2(10). */
static INLINE struct scaled shortest(struct scaled binary, bool is_lopsided)
{
    const int exponent = (binary.exponent * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    const int shift = binary.exponent + (-exponent * 1741647 >> 19) + 1;
    const uint128 power = powers[-exponent - LEAST_POWER];
    const uint64_t quarters = 4 * binary.significand;
    const uint64_t is_open = binary.significand & 1; /* since a tie rounds to the even one */
    const uint64_t low = scale(power, (quarters - 2 + is_lopsided) << shift) + is_open;
    const uint64_t middle = scale(power, quarters << shift);
    const uint64_t high = scale(power, (quarters + 2) << shift) - is_open;

    /* Each choice is as likely as not, so both answers are worked out and none is branched on. */
    const uint64_t below = middle / 4;
    const bool is_above_nearer = middle + (below & 1) > 4 * below + 2;
    const uint64_t nearest = below + ((low > 4 * below) | ((4 * below + 4 <= high) & is_above_nearer));
    const uint64_t ten = high / 40 * 10;
    const uint64_t if_ten_fits = 0 - (uint64_t)(low <= 4 * ten);
    return (struct scaled){nearest ^ ((nearest ^ ten) & if_ten_fits), exponent};
}

static INLINE int count_digits(uint64_t number)
{
    const int at_least = (64 - __builtin_clzll(number | 1)) * 1233 >> 12;
    return at_least + ((number | 1) >= small_powers[at_least]);
}

/* Returns a digit's value in each byte. It splits the number into halves three times over, all parts at once.
 * Each step multiplies to divide, and then leaves the quotient in the lower half and the remainder in the upper. */
static INLINE uint64_t eight_digits(uint64_t number)
{
    const uint64_t fours = (number << 32) - (number * 109951163 >> 40) * ((UINT64_C(10000) << 32) - 1);
    const uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x7f0000007f);
    const uint64_t twos = (fours << 16) - hundreds * ((100 << 16) - 1);
    const uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return (twos << 8) - tens * ((10 << 8) - 1);
}

static INLINE char *put_digits(char *to, uint64_t values, int count)
{
    values |= EIGHT_ZEROS;
    memcpy(to, &values, sizeof values);
    return to + count;
}

char *decimal_from_unsigned(char *to, uint64_t number)
{
    if (number >= TEN_TO_8)
        return put_digits(decimal_from_unsigned(to, number / TEN_TO_8), eight_digits(number % TEN_TO_8), 8);
    const int count = count_digits(number);
    return put_digits(to, eight_digits(number) >> 8 * (8 - count), count);
}

char *decimal_from_signed(char *to, int64_t number)
{
    *to = '-';
    return decimal_from_unsigned(to + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

/* Seventeen digits' values, with zeros at the end. */
struct digits {
    uint64_t first;
    uint128 rest;
    int count;    /* without those zeros */
    int exponent; /* of the first */
};

static INLINE struct digits digits_of(struct scaled decimal)
{
    const int length = count_digits(decimal.significand);
    const uint64_t all = decimal.significand * small_powers[MOST_DIGITS - length];
    const uint64_t first = all / (TEN_TO_8 * TEN_TO_8);
    const uint64_t upper = eight_digits(all / TEN_TO_8 - first * TEN_TO_8);
    const uint64_t lower = eight_digits(all % TEN_TO_8);
    int zeros = MOST_DIGITS - 1;
    if (lower)
        zeros = __builtin_clzll(lower) / 8;
    else if (upper)
        zeros = 8 + __builtin_clzll(upper) / 8;
    return (struct digits){first, (uint128)lower << 64 | upper, MOST_DIGITS - zeros, decimal.exponent + length - 1};
}

static INLINE void put_sixteen(char *to, uint128 values)
{
    put_digits(put_digits(to, (uint64_t)values, 8), (uint64_t)(values >> 64), 8);
}

/* With `whole` digits before the point, and at least one after it. */
static INLINE char *put_pointed(char *to, const struct digits *digits, int whole)
{
    put_sixteen(put_digits(to, digits->first, 1), digits->rest);
    to[whole] = '.';
    put_sixteen(to + whole + 1, whole < MOST_DIGITS ? digits->rest >> 8 * (whole - 1) : 0);
    return to + 1 + (digits->count > whole ? digits->count : whole + 1);
}

/* `precision` is the least that %g would be given. */
static INLINE char *lay_out(char *to, struct digits digits, int precision)
{
    if (digits.exponent < -4 || (digits.exponent >= precision && digits.exponent >= digits.count)) {
        const int magnitude = digits.exponent < 0 ? -digits.exponent : digits.exponent;
        to = put_pointed(to, &digits, 1);
        memcpy(to, digits.exponent < 0 ? "e-0" : "e+0", 4);
        return decimal_from_unsigned(to + 2 + (magnitude < 10), (uint64_t)magnitude);
    }
    if (digits.exponent >= 0)
        return put_pointed(to, &digits, digits.exponent + 1);
    memcpy(to, "0.00000", 8);
    to += 1 - digits.exponent;
    put_sixteen(put_digits(to, digits.first, 1), digits.rest);
    return to + digits.count;
}

struct float_format {
    int fraction_bits, exponent_bits, precision;
};

static INLINE char *put_float(char *to, uint64_t bits, struct float_format format)
{
    const uint64_t hidden = UINT64_C(1) << format.fraction_bits;
    const uint64_t fraction = bits & (hidden - 1);
    const int biased = (int)(bits >> format.fraction_bits) & ((1 << format.exponent_bits) - 1);
    const int bias = (1 << (format.exponent_bits - 1)) - 1 + format.fraction_bits;
    *to = '-';
    to += bits >> (format.fraction_bits + format.exponent_bits);
    if (biased == 0 && fraction == 0)
        return (char *)memcpy(to, "0.0", 4) + 3;
    const struct scaled binary =
        biased == 0 ? (struct scaled){fraction, 1 - bias} : (struct scaled){hidden | fraction, biased - bias};
    return lay_out(to, digits_of(shortest(binary, fraction == 0 && biased > 1)), format.precision);
}

char *decimal_from_double(char *to, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return put_float(to, bits, (struct float_format){DBL_MANT_DIG - 1, 11, DBL_DIG});
}

char *decimal_from_float(char *to, float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return put_float(to, bits, (struct float_format){FLT_MANT_DIG - 1, 8, FLT_DIG});
}
