/* Numbers with units. A number is held as digits × 10^exponent, so nothing is ever rounded. */
#include "table/quantity.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"

#include <inttypes.h>
#include <string.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    GIB = 1024 * MIB
};

struct unit {
    const char *name;
    int64_t scale;
};

static const struct unit count_units[] = {{"", 1}, {0}};
static const struct unit rate_units[] = {{"Hz", TCT_HZ}, {"kHz", 1000 * TCT_HZ}, {0}};
static const struct unit size_units[] = {{"", 1},      {"B", 1},     {"bytes", 1}, {"KiB", KIB},
                                         {"MiB", MIB}, {"GiB", GIB}, {0}};
static const struct unit ratio_units[] = {{"ppb", 1}, {"ppm", 1000}, {"%", 10000000}, {0}};
/* The micro sign and the Greek mu look alike and differ. */
static const struct unit duration_units[] = {
    {"ns", 1},
    {"nsec", 1},
    {"us", TCT_US},
    {"usec", TCT_US},
    {"\u00b5s", TCT_US},
    {"\u03bcs", TCT_US},
    {"ms", TCT_MS},
    {"msec", TCT_MS},
    {"s", TCT_S},
    {"sec", TCT_S},
    {"min", 60 * TCT_S},
    {"h", 3600 * TCT_S},
    {0},
};

static const struct {
    const char *noun;
    const char *advice;
    const char *whole;
    const struct unit *units;
} kinds[] = {
    [QUANTITY_COUNT] = {"a number", "write digits only", "a whole number", count_units},
    [QUANTITY_DURATION] = {"a duration", "use ns, us, ms, s, min or h", "a whole number of nanoseconds",
                           duration_units},
    [QUANTITY_RATE] = {"a rate", "use Hz or kHz", "a whole number of microhertz", rate_units},
    [QUANTITY_SIZE] = {"a size", "use bytes, KiB, MiB or GiB", "a whole number of bytes", size_units},
    [QUANTITY_RATIO] = {"a ratio", "use ppm, ppb or %", "a whole number of ppb", ratio_units},
};

struct decimal {
    int64_t digits;
    int exponent;
    bool negative;
    bool too_long;
};

char word_fold(char letter)
{
    if (letter == '-')
        return '_';
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

bool word_matches(const char *typed, const char *word)
{
    while (*word && word_fold(*typed) == word_fold(*word))
        typed++, word++;
    return !*typed && !*word;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Besides ASCII's, the no-break and thin spaces that documents put before a unit. */
static const char *skip_spaces(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u2009", "\u202f"};
    for (size_t i = 0; i < COUNT_OF(spaces);) {
        size_t length = strlen(spaces[i]);
        bool found = strncmp(text, spaces[i], length) == 0;
        text += found ? length : 0;
        i = found ? 0 : i + 1;
    }
    return text;
}

static const char *read_digits(const char *text, struct decimal *number, bool fraction)
{
    for (; is_digit(*text); text += text[1] == '_' && is_digit(text[2]) ? 2 : 1) {
        if (number->digits < INT64_MAX / 10) {
            number->digits = number->digits * 10 + (*text - '0');
            number->exponent -= fraction;
        } else {
            number->exponent += !fraction;
            number->too_long |= *text != '0';
        }
    }
    return text;
}

static const char *read_exponent(const char *text, struct decimal *number)
{
    if (word_fold(*text) != 'e')
        return text;
    const char *digits = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!is_digit(*digits))
        return text;
    int exponent = 0;
    for (; is_digit(*digits); digits++)
        exponent = exponent < 1000 ? exponent * 10 + (*digits - '0') : exponent;
    number->exponent += text[1] == '-' ? -exponent : exponent;
    return digits;
}

/* Returns the text after the number, or NULL if there is no number. */
static const char *read_decimal(const char *text, struct decimal *number)
{
    *number = (struct decimal){.negative = *text == '-'};
    text += *text == '-' || *text == '+';
    if (!is_digit(text[*text == '.']))
        return NULL;
    text = read_digits(text, number, false);
    if (*text == '.')
        text = read_digits(text + 1, number, true);
    return read_exponent(text, number);
}

static const struct unit *find_unit(enum quantity quantity, const char *text)
{
    char name[8] = "";
    size_t length = strcspn(text, " \t");
    if (length >= sizeof name || *skip_spaces(text + length))
        return NULL;
    memcpy(name, text, length);
    for (const struct unit *unit = kinds[quantity].units; unit->name; unit++)
        if (word_matches(name, unit->name))
            return unit;
    return NULL;
}

static enum tct_status scale(enum quantity quantity, const char *text, struct decimal number, const struct unit *unit,
                             int64_t *value, struct tct_error *error)
{
    __extension__ __int128 exact = (__int128)number.digits * unit->scale;
    for (; number.exponent < 0 && exact % 10 == 0; number.exponent++)
        exact /= 10;
    for (; number.exponent > 0 && exact <= INT64_MAX; number.exponent--)
        exact *= 10;
    if (number.exponent >= 0 && exact > INT64_MAX)
        return FAIL(error, TCT_INVALID, "\"%s\" is out of range", text);
    if (number.exponent < 0 || number.too_long)
        return FAIL(error, TCT_INVALID, "\"%s\" is not %s", text, kinds[quantity].whole);
    *value = (int64_t)(number.negative ? -exact : exact);
    return TCT_OK;
}

static enum tct_status refuse_comma(const char *text, const char *comma, struct tct_error *error)
{
    int before = (int)(comma - text);
    if (strspn(comma + 1, "0123456789") == 3 && *text != '0')
        return FAIL(error, TCT_INVALID, "\"%s\" is ambiguous; write %.*s%s or %.*s.%s", text, before, text, comma + 1,
                    before, text, comma + 1);
    return FAIL(error, TCT_INVALID, "\"%s\" has a decimal comma; write %.*s.%s", text, before, text, comma + 1);
}

enum tct_status quantity_parse(enum quantity quantity, const char *text, int64_t *value, struct tct_error *error)
{
    struct decimal number;
    const char *rest = read_decimal(skip_spaces(text), &number);
    if (!rest)
        return FAIL(error, TCT_INVALID, "\"%s\" is not %s", text, kinds[quantity].noun);
    if (rest[0] == ',' && is_digit(rest[1]) && quantity != QUANTITY_COUNT)
        return refuse_comma(text, rest, error);

    rest = skip_spaces(rest);
    const struct unit *unit = find_unit(quantity, rest);
    if (unit)
        return scale(quantity, text, number, unit, value, error);
    if (!*rest && number.digits == 0) /* the same in every unit */
        return scale(quantity, text, number, kinds[quantity].units, value, error);
    if (!*rest)
        return FAIL(error, TCT_INVALID, "\"%s\": %s needs a unit; %s", text, kinds[quantity].noun,
                    kinds[quantity].advice);
    return FAIL(error, TCT_INVALID, "\"%s\" is not %s; %s", text, kinds[quantity].noun, kinds[quantity].advice);
}

static struct tct_duration_text format_rate(int64_t rate_uhz)
{
    uint64_t size = rate_uhz < 0 ? -(uint64_t)rate_uhz : (uint64_t)rate_uhz;
    struct tct_duration_text spelled;
    text_format(spelled.text, sizeof spelled.text, "%s%" PRIu64 ".%06" PRIu64, rate_uhz < 0 ? "-" : "", size / TCT_HZ,
                size % TCT_HZ);
    char *last = strchr(spelled.text, '\0') - 1;
    while (*last == '0')
        last--;
    memcpy(last + (*last != '.'), "Hz", sizeof "Hz");
    return spelled;
}

struct tct_duration_text quantity_format(enum quantity quantity, int64_t value)
{
    if (quantity == QUANTITY_DURATION)
        return tct_duration_format(value);
    if (quantity == QUANTITY_RATE)
        return format_rate(value);

    const struct unit *largest = kinds[quantity].units;
    for (const struct unit *unit = largest; unit->name && value != 0; unit++)
        if (unit->scale > largest->scale && value % unit->scale == 0)
            largest = unit;
    struct tct_duration_text spelled;
    text_format(spelled.text, sizeof spelled.text, "%" PRId64 "%s", value / largest->scale, largest->name);
    return spelled;
}

enum tct_status tct_duration_parse(const char *text, int64_t *duration_ns, struct tct_error *error)
{
    if (!text || !duration_ns)
        return FAIL(error, TCT_INVALID, "%s needs a text and a pointer for the result", __func__);
    enum tct_status status = context_may_block(__func__, error);
    return status != TCT_OK ? status : quantity_parse(QUANTITY_DURATION, text, duration_ns, error);
}
