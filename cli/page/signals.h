/* Choosing which of a recording's numbers to plot, within limits that keep the page small. */
#ifndef CLI_PAGE_SIGNALS_H
#define CLI_PAGE_SIGNALS_H

#include "cli.h"

#include <tactus/recording.h>

enum {
    MOST_SIGNALS = 300,
    MOST_ITEMS = 128, /* of an array that has a line for each, unless it is asked for by name */
    MOST_DIMENSIONS = 13,
    FIELD_NAME_SIZE = 1024,
};

enum number {
    NUMBER_BOOL,
    NUMBER_INT8,
    NUMBER_UINT8,
    NUMBER_INT16,
    NUMBER_UINT16,
    NUMBER_INT32,
    NUMBER_UINT32,
    NUMBER_INT64,
    NUMBER_UINT64,
    NUMBER_FLOAT32,
    NUMBER_FLOAT64,
};

/* An array or a sequence on the way to a number. Offsets count from the item of the one around it, or from the value.
 */
struct dimension {
    bool is_sequence;
    size_t count_offset; /* of a sequence's uint32_t */
    size_t items_offset, stride;
    size_t first, count; /* the items that are plotted */
};

/* One numeric field, with all its items. */
struct field {
    char name[FIELD_NAME_SIZE]; /* such as "state.legs[].position" */
    enum number number;
    size_t offset; /* from the innermost dimension's item */
    size_t depth;
    struct dimension dimensions[MOST_DIMENSIONS];
    size_t items;
    bool is_folded;               /* its two signals are the least and the most of its items */
    size_t first_signal, signals; /* within its channel */
};

/* A channel, or the part of it that one entry of --signals names. */
struct channel {
    const char *name;
    size_t topic;
    const struct field *fields;
    size_t field_count, signal_count;
};

struct signals {
    struct channel channels[MOST_SIGNALS];
    struct field fields[MOST_SIGNALS];
    size_t channel_count, field_count;
    json_t *left_out; /* for each channel that did not fit whole, the name of its first field that did not */
    json_t *silent;   /* the names of the channels that have no values */
};

/* `wanted` is as --signals has it, or NULL for all. After a failure too, it has to be freed. */
enum exit_status signals_choose(struct signals *signals, struct tct_recording *recording, const char *wanted);
void signals_free(struct signals *signals);

#endif
