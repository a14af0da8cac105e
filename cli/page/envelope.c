/* Thinning a channel's values. Each value becomes a row of doubles, which is merged into its column in loops that the
 * compiler vectorises. */
#include "page/envelope.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FOLD_BLOCK = 256
};

static const uint64_t SIGN = UINT64_C(1) << 63;
static const uint64_t EXACT_IN_A_DOUBLE = UINT64_C(1) << 53;

/* In a row, an item past its sequence's count. It is a NaN that no arithmetic gives. */
static const uint64_t ABSENT = UINT64_C(0x7ffcab5e27ab5e27);

bool envelope_init(struct envelope *envelope, const struct channel *channel)
{
    const size_t cells = AXIS_COLUMNS * channel->signal_count;
    *envelope = (struct envelope){.channel = channel,
                                  .least = calloc(cells, sizeof(double)),
                                  .most = calloc(cells, sizeof(double)),
                                  .last = calloc(cells, sizeof(double)),
                                  .oddities = calloc(cells, 1),
                                  .origins = calloc(channel->field_count, sizeof(struct origin)),
                                  .row = calloc(channel->signal_count, sizeof(double))};
    if (!envelope->least || !envelope->most || !envelope->last || !envelope->oddities || !envelope->origins ||
        !envelope->row)
        return false;
    for (size_t i = 0; i < cells; i++) {
        envelope->least[i] = INFINITY;
        envelope->most[i] = -INFINITY;
    }
    return true;
}

void envelope_free(struct envelope *envelope)
{
    free(envelope->least);
    free(envelope->most);
    free(envelope->last);
    free(envelope->oddities);
    free(envelope->origins);
    free(envelope->row);
}

/* Flipping an int64's sign bit puts it in the order of a uint64. This is what zero then is. */
static uint64_t zero_of(enum number number)
{
    return number == NUMBER_INT64 ? SIGN : 0;
}

static double distance(uint64_t from, uint64_t to)
{
    return to >= from ? (double)(to - from) : -(double)(from - to);
}

long double envelope_origin(const struct envelope *envelope, size_t field)
{
    const struct origin *origin = &envelope->origins[field];
    return origin->is_set ? (long double)origin->bits - zero_of(envelope->channel->fields[field].number) : 0;
}

/* Numbers of one field, evenly spaced in memory. */
struct run {
    const char *at;
    size_t stride, count;
};

static void convert_wide(enum number number, struct origin *origin, struct run run, double *out)
{
    const uint64_t zero = zero_of(number);
    for (size_t i = 0; i < run.count; i++) {
        uint64_t bits;
        memcpy(&bits, run.at + i * run.stride, sizeof bits);
        bits ^= zero;
        if (!origin->is_set)
            *origin = (struct origin){true, fabs(distance(zero, bits)) < (double)EXACT_IN_A_DOUBLE ? zero : bits};
        out[i] = distance(origin->bits, bits);
    }
}

#define CONVERT(type)                                         \
    for (size_t i = 0; i < run.count; i++) {                  \
        type item;                                            \
        memcpy(&item, run.at + i * run.stride, sizeof(type)); \
        out[i] = item;                                        \
    }

static inline void convert(enum number number, struct origin *origin, struct run run, double *restrict out)
{
    switch (number) {
    case NUMBER_BOOL:
    case NUMBER_UINT8:
        CONVERT(uint8_t)
        break;
    case NUMBER_INT8:
        CONVERT(int8_t)
        break;
    case NUMBER_INT16:
        CONVERT(int16_t)
        break;
    case NUMBER_UINT16:
        CONVERT(uint16_t)
        break;
    case NUMBER_INT32:
        CONVERT(int32_t)
        break;
    case NUMBER_UINT32:
        CONVERT(uint32_t)
        break;
    case NUMBER_FLOAT32:
        CONVERT(float)
        break;
    case NUMBER_FLOAT64:
        CONVERT(double)
        break;
    default:
        convert_wide(number, origin, run, out);
    }
}

static enum oddity oddity_of(double value)
{
    if (isnan(value))
        return ODD_NAN;
    return value > 0 ? ODD_ABOVE : ODD_BELOW;
}

/* One field on its way into the row. */
struct gathering {
    const struct field *field;
    struct origin *origin;
    double *row;       /* from the field's first signal on */
    uint8_t *oddities; /* the same in the column */
};

/* The least and the most of the finite items. A row's absent ones are NaN, which compares as false. */
static void fold(const struct gathering *gathering, struct run run)
{
    double least = gathering->row[0];
    double most = gathering->row[1];
    for (size_t done = 0; done < run.count; done += FOLD_BLOCK) {
        double block[FOLD_BLOCK];
        const size_t count = run.count - done < FOLD_BLOCK ? run.count - done : FOLD_BLOCK;
        convert(gathering->field->number, gathering->origin,
                (struct run){run.at + done * run.stride, run.stride, count}, block);
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(block[i])) {
                gathering->oddities[block[i] > 0] |= (uint8_t)oddity_of(block[i]);
                continue;
            }
            least = least < block[i] ? least : block[i];
            most = most > block[i] ? most : block[i];
        }
    }
    gathering->row[0] = least;
    gathering->row[1] = most;
}

static size_t items_present(const struct dimension *dimension, const char *outer)
{
    if (!dimension->is_sequence)
        return dimension->count;
    uint32_t count;
    memcpy(&count, outer + dimension->count_offset, sizeof count);
    const size_t from_first = count > dimension->first ? count - dimension->first : 0;
    return from_first < dimension->count ? from_first : dimension->count;
}

/* `place` counts the items of the dimensions around this one. */
static void gather(const struct gathering *gathering, size_t level, const char *outer, size_t place)
{
    const struct field *field = gathering->field;
    const struct dimension *dimension = &field->dimensions[level];
    struct run run = {outer + dimension->items_offset + dimension->first * dimension->stride, dimension->stride,
                      items_present(dimension, outer)};
    place *= dimension->count;
    if (level + 1 < field->depth) {
        for (size_t i = 0; i < run.count; i++)
            gather(gathering, level + 1, run.at + i * run.stride, place + i);
        return;
    }
    run.at += field->offset;
    if (field->is_folded)
        fold(gathering, run);
    else
        convert(field->number, gathering->origin, run, gathering->row + place);
}

static bool may_be_absent(const struct field *field)
{
    for (size_t level = 0; level < field->depth; level++)
        if (field->dimensions[level].is_sequence)
            return true;
    return field->is_folded;
}

static void gather_items(const struct gathering *gathering, const char *value)
{
    for (size_t i = may_be_absent(gathering->field) ? gathering->field->signals : 0; i-- > 0;)
        memcpy(&gathering->row[i], &ABSENT, sizeof ABSENT);
    gather(gathering, 0, value, 0);
}

static void fill_row(const struct envelope *envelope, const char *value, uint8_t *oddities)
{
    const struct channel *channel = envelope->channel;
    for (size_t i = 0; i < channel->field_count; i++) {
        const struct field *field = &channel->fields[i];
        double *row = envelope->row + field->first_signal;
        if (field->depth == 0)
            convert(field->number, &envelope->origins[i], (struct run){value + field->offset, 0, 1}, row);
        else
            gather_items(&(struct gathering){field, &envelope->origins[i], row, oddities + field->first_signal}, value);
    }
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Only an exponent of all ones carries into the sign. On integers, the loop is vectorised without -ffast-math. */
static bool are_finite(const double *row, size_t count)
{
    const uint64_t exponent = UINT64_C(0x7ff) << 52;
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++)
        carries |= (bits_of(row[i]) & exponent) + (UINT64_C(1) << 52);
    return !(carries & SIGN);
}

static void merge(const double *restrict row, size_t count, double *restrict least, double *restrict most,
                  double *restrict last)
{
    for (size_t i = 0; i < count; i++) {
        least[i] = row[i] < least[i] ? row[i] : least[i];
        most[i] = row[i] > most[i] ? row[i] : most[i];
        last[i] = row[i];
    }
}

static void merge_row(const struct envelope *envelope, size_t first)
{
    const size_t count = envelope->channel->signal_count;
    const double *row = envelope->row;
    if (are_finite(row, count)) {
        merge(row, count, envelope->least + first, envelope->most + first, envelope->last + first);
        return;
    }
    for (size_t i = 0, cell = first; i < count; i++, cell++) {
        if (isfinite(row[i]))
            merge(row + i, 1, envelope->least + cell, envelope->most + cell, envelope->last + cell);
        else if (bits_of(row[i]) != ABSENT)
            envelope->oddities[cell] |= (uint8_t)oddity_of(row[i]);
    }
}

static void note_loss(struct envelope *envelope, size_t column)
{
    for (size_t lost = envelope->column + 1; lost < column; lost++)
        envelope->columns[lost].is_lost = true;
    if (column <= envelope->column + 1)
        envelope->columns[column].is_lost = true;
    if (column > envelope->column)
        envelope->columns[column].follows_loss = true;
}

void envelope_add(struct envelope *envelope, size_t column, const struct tct_message *message)
{
    if (envelope->sequence > 0 && message->sequence > envelope->sequence + 1)
        note_loss(envelope, column);
    envelope->sequence = message->sequence;
    envelope->column = column;
    envelope->columns[column].has_values = true;
    const size_t first = column * envelope->channel->signal_count;
    fill_row(envelope, message->value, envelope->oddities + first);
    merge_row(envelope, first);
}
