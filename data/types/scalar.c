/* One bool or number, between memory and text. */
#include "data/types/scalar.h"

#include "base/error.h"
#include "base/text.h"
#include "data/types/spelling.h"
#include "table/keys.h"

#include <assert.h>
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an integer's low bytes are copied as a narrower one");
static_assert(LDBL_MANT_DIG >= 64, "see scalar_load");

/* The C library keeps one "C" locale for the process, so these two allocate nothing and cannot fail. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t earlier)
{
    freelocale(uselocale(earlier));
}

static enum tct_status parse_bool(const char *text, uint8_t *value, struct tct_error *error)
{
    const struct word *word = flag_words;
    while (word->text && !word_matches(text, word->text))
        word++;
    if (!word->text && strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
        return FAIL(error, TCT_INVALID, "\"%.64s\" is not true or false", text);
    *value = (uint8_t)(word->text ? word->value : *text - '0');
    return TCT_OK;
}

/* Decimal, or with 0x, 0o or 0b. A leading zero does not mean octal. */
static enum tct_status parse_integer(const struct element_facts *facts, const char *text, void *value,
                                     struct tct_error *error)
{
    const bool is_negative = *text == '-';
    const char *digits = text + (is_negative || *text == '+');
    int base = 10;
    if (digits[0] == '0' && digits[1] && strchr("xob", word_fold(digits[1]))) {
        static const int bases[] = {['x'] = 16, ['o'] = 8, ['b'] = 2};
        base = bases[(int)word_fold(digits[1])];
        digits += 2;
    }
    char *end;
    errno = 0;
    const uint64_t magnitude = strtoull(digits, &end, base);
    if (!*digits || *end || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return FAIL(error, TCT_INVALID, "\"%.64s\" is not a whole number", text);

    const uint64_t most = UINT64_MAX >> (64 - 8 * facts->size + facts->is_signed);
    const uint64_t most_negative = facts->is_signed ? most + 1 : 0;
    if (errno == ERANGE || magnitude > (is_negative ? most_negative : most))
        return FAIL(error, TCT_INVALID, "\"%.64s\" is out of range for %s; the limits are %s%" PRIu64 " and %" PRIu64,
                    text, facts->name, facts->is_signed ? "-" : "", most_negative, most);
    const uint64_t bits = is_negative ? 0 - magnitude : magnitude;
    memcpy(value, &bits, facts->size);
    return TCT_OK;
}

static enum tct_status parse_float(const struct element_facts *facts, const char *text, void *value,
                                   struct tct_error *error)
{
    const bool is_single = facts->size == sizeof(float);
    const char *number = text;
    const char *digits = text + (*text == '-' || *text == '+');
    if (word_matches(digits, ".nan"))
        number = "nan";
    if (word_matches(digits, ".inf"))
        number = *text == '-' ? "-inf" : "inf";

    char *end;
    const locale_t earlier = enter_c_locale();
    errno = 0;
    const double wide = is_single ? strtof(number, &end) : strtod(number, &end);
    const bool overflows = errno == ERANGE && isinf(wide);
    leave_c_locale(earlier);
    if (end == number || *end)
        return FAIL(error, TCT_INVALID, "\"%.64s\" is not a number", text);
    if (overflows)
        return FAIL(error, TCT_INVALID, "\"%.64s\" is out of range for %s", text, facts->name);
    const float narrow = is_single ? (float)wide : 0;
    memcpy(value, is_single ? (const void *)&narrow : &wide, facts->size);
    return TCT_OK;
}

enum tct_status scalar_parse(enum element element, const char *text, void *value, struct tct_error *error)
{
    const struct element_facts *facts = &element_facts[element];
    if (element == ELEMENT_BOOL)
        return parse_bool(text, value, error);
    return (facts->is_float ? parse_float : parse_integer)(facts, text, value, error);
}

long double scalar_load(enum element element, const void *value)
{
    const struct element_facts *facts = &element_facts[element];
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } loaded = {0};
    memcpy(&loaded, value, facts->size);
    if (facts->is_float)
        return element == ELEMENT_FLOAT32 ? loaded.narrow : loaded.wide;
    const uint64_t sign = facts->is_signed ? UINT64_C(1) << (8 * facts->size - 1) : 0;
    return (long double)(loaded.bits ^ sign) - (long double)sign;
}

/* JSON has no such numbers, so there they are the strings that JavaScript's Number and Python's float take. */
static char *put_not_finite(char *to, double number, enum notation notation)
{
    static const char *const words[][3] = {
        [NOTATION_YAML] = {".nan", ".inf", "-.inf"},
        [NOTATION_JSON] = {"\"NaN\"", "\"Infinity\"", "\"-Infinity\""},
        [NOTATION_CSV] = {"NaN", "Infinity", "-Infinity"},
    };
    return stpcpy(to, words[notation][isnan(number) ? 0 : 1 + (number < 0)]);
}

static char *put_integer(char *to, const struct element_facts *facts, const void *value)
{
    uint64_t bits = 0;
    memcpy(&bits, value, facts->size);
    if (!facts->is_signed)
        return decimal_from_unsigned(to, bits);
    const uint64_t sign = UINT64_C(1) << (8 * facts->size - 1);
    return decimal_from_signed(to, (int64_t)((bits ^ sign) - sign));
}

/* In CSV a bool is a number, so that it can be plotted. */
static char *put_bool(char *to, bool is_true, enum notation notation)
{
    if (notation == NOTATION_CSV)
        return decimal_from_unsigned(to, is_true);
    return stpcpy(to, is_true ? "true" : "false");
}

char *scalar_put(char *to, enum element element, const void *value, enum notation notation)
{
    double wide;
    float narrow;
    switch (element) {
    case ELEMENT_FLOAT64:
        memcpy(&wide, value, sizeof wide);
        return isfinite(wide) ? decimal_from_double(to, wide) : put_not_finite(to, wide, notation);
    case ELEMENT_FLOAT32:
        memcpy(&narrow, value, sizeof narrow);
        return isfinite(narrow) ? decimal_from_float(to, narrow) : put_not_finite(to, narrow, notation);
    case ELEMENT_BOOL:
        return put_bool(to, *(const char *)value != 0, notation);
    default:
        return put_integer(to, &element_facts[element], value);
    }
}

struct scalar_text scalar_format(enum element element, const void *value, enum tct_format format)
{
    struct scalar_text spelled;
    *scalar_put(spelled.text, element, value, notation_of(format)) = '\0';
    return spelled;
}

enum tct_status constant_read(const char *name, const char *type, const char *value, struct type_constant *constant,
                              struct tct_error *error)
{
    const char *objection = objection_to_constant_name(name);
    if (objection)
        return FAIL(error, TCT_INVALID, "the constant's name \"%.64s\" %s", name, objection);
    text_copy(constant->name, sizeof constant->name, name);
    constant->element = element_named(type);
    if (constant->element == ELEMENT_MESSAGE)
        return FAIL(error, TCT_INVALID, "a constant is a bool, a number or a string, not \"%.64s\"", type);
    if (constant->element == ELEMENT_STRING && (strlen(value) >= sizeof constant->value || !text_is_printable(value)))
        return FAIL(error, TCT_INVALID, "a string constant is at most %d bytes of printable UTF-8",
                    CONSTANT_VALUE_SIZE - 1);

    uint64_t number = 0;
    if (constant->element == ELEMENT_STRING)
        text_copy(constant->value, sizeof constant->value, value);
    else if (scalar_parse(constant->element, value, &number, error) == TCT_OK)
        text_copy(constant->value, sizeof constant->value,
                  scalar_format(constant->element, &number, TCT_FORMAT_YAML).text);
    else
        return TCT_INVALID;
    return TCT_OK;
}
