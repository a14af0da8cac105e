/* The table's `record` section, and the black box that follows from a table. */
#include "runtime/record_config.h"

#include "base/text.h"
#include "cycle/config.h"
#include "record/box/box.h"
#include "runtime/table.h"
#include "table/keys.h"

#define RECORD(field) offsetof(struct tct_record_config, field)

enum {
    DEFAULT_RING_BYTES = 16 << 20,
    LEAST_RING_BYTES = 256 << 10,
    RING_UNIT_BYTES = 256 << 10,
    LOCKED_BESIDE_BYTES = 1 << 20, /* an allowance for what the runtime locks beside the table's items */
};

const struct word record_words[] = {{"on", TCT_RECORD_ON},
                                    {"off", TCT_RECORD_OFF},
                                    {"true", TCT_RECORD_ON},
                                    {"false", TCT_RECORD_OFF},
                                    {"yes", TCT_RECORD_ON},
                                    {"no", TCT_RECORD_OFF},
                                    {0}};

static const struct key record_keys[] = {
    {"memory", KEY_NUMBER, RECORD(memory_bytes), SIZE(LEAST_RING_BYTES, 2 * GIB)},
    {"channels", KEY_NAMES, RECORD(channels), .max = TCT_MAX_CHANNELS, .count_offset = RECORD(channel_count),
     .names_items = true},
    {"save", KEY_PATH, .offset = RECORD(save)},
};

const struct section record_section = {"record", "under record", SECTION_OF(struct tct_record_config, record_keys)};

static const struct tct_task_config *find_replayed_task(const struct tct_table *table)
{
    for (size_t c = 0; c < table->cycle_count; c++)
        for (size_t t = 0; t < table->cycles[c].task_count; t++)
            if (table->cycles[c].tasks[t].replay)
                return &table->cycles[c].tasks[t];
    return NULL;
}

static bool is_typed(const struct tct_channel_config *channel)
{
    return channel->type || channel->resolved;
}

static bool has_black_box(const struct tct_table *table)
{
    const struct tct_record_config *record = &table->record;
    bool is_wanted = record->memory_bytes || record->channel_count || record->save || find_replayed_task(table);
    for (size_t i = 0; i < table->channel_count; i++)
        is_wanted |= is_typed(&table->channels[i]);
    return record->use == TCT_RECORD_AUTO ? is_wanted : record->use == TCT_RECORD_ON;
}

/* Returns 0 if the table has none of that name. */
static size_t size_of_channel(const struct tct_table *table, const struct table_sizes *sizes, const char *name)
{
    const struct tct_channel_config *channel = find_named(table->channels, table->channel_count, sizeof *channel, name);
    return channel ? sizes->channel_bytes[channel - table->channels] : 0;
}

static size_t most_ring_bytes(const struct tct_record_config *record)
{
    return record->memory_bytes ? (size_t)record->memory_bytes : DEFAULT_RING_BYTES;
}

enum tct_status record_check(const struct tct_table *table, const struct table_sizes *sizes,
                             struct complaint *complaint)
{
    const struct tct_record_config *record = &table->record;
    if ((unsigned)record->use > TCT_RECORD_OFF)
        return COMPLAIN(complaint, record, "record: %d is none of its choices", (int)record->use);
    for (size_t i = 0; i < record->channel_count; i++) {
        const char *name = record->channels[i];
        const size_t size = size_of_channel(table, sizes, name);
        if (size == 0)
            return COMPLAIN(complaint, &record->channels, "record: there is no channel \"%s\"", name);
        if (size > box_largest_bytes(most_ring_bytes(record)))
            return COMPLAIN(complaint, &record->channels,
                            "record: a value of channel \"%s\" has %zu bytes, and may have at most an eighth of "
                            "`memory`, which is %s, and at most %dMiB",
                            name, size, quantity_format(QUANTITY_SIZE, (int64_t)most_ring_bytes(record)).text,
                            ENTRY_MOST_BYTES >> 20);
    }
    complaint->field = record;
    return validate_memory(sizes->footprint + (has_black_box(table) ? most_ring_bytes(record) : 0), "record",
                           &complaint->error);
}

/* The default takes half of what the lock limit leaves, and a quarter of the free shared memory. Where not even the
 * rest of the runtime can be locked, a smaller box would not help. */
static size_t affordable_bytes(const struct table_sizes *sizes)
{
    const size_t quota = hal_lock_quota();
    const size_t needed = sizes->footprint + LOCKED_BESIDE_BYTES;
    size_t lockable = quota > needed ? (quota - needed) / 2 : 0;
    if (quota < sizes->footprint)
        lockable = SIZE_MAX;
    const size_t shareable = hal_segment_room(hal_segment_directory()) / 4;
    return (lockable < shareable ? lockable : shareable) / RING_UNIT_BYTES * RING_UNIT_BYTES;
}

size_t record_ring_bytes(const struct tct_table *table, const struct table_sizes *sizes, bool is_virtual)
{
    const struct tct_record_config *record = &table->record;
    if (!has_black_box(table))
        return 0;
    if (record->memory_bytes || is_virtual)
        return most_ring_bytes(record);
    const size_t affordable = affordable_bytes(sizes);
    size_t bytes = affordable < DEFAULT_RING_BYTES ? affordable : DEFAULT_RING_BYTES;
    bytes = bytes > LEAST_RING_BYTES ? bytes : LEAST_RING_BYTES;
    for (size_t i = 0; i < record->channel_count; i++)
        while (size_of_channel(table, sizes, record->channels[i]) > box_largest_bytes(bytes))
            bytes += RING_UNIT_BYTES;
    return bytes;
}

/* A replayed task is taken to read and write about one value of the mean size. */
static int64_t estimate_hold_ns(const struct tct_table *table, const struct table_sizes *sizes,
                                const struct tct_black_box_plan *plan)
{
    double values = 0;
    double count = 0;
    for (size_t i = 0; i < table->channel_count; i++) {
        values += plan->is_recorded[i] ? (double)entry_room(sizeof(struct value_entry) + sizes->channel_bytes[i]) : 0;
        count += plan->is_recorded[i];
    }
    const double run = (double)(entry_room(sizeof(struct tick_entry)) + 3 * entry_room(sizeof(struct read_entry))) +
                       (count > 0 ? values / count : 0);
    double fastest = 0;
    double journals = 0;
    for (const struct tct_cycle_config *cycle = table->cycles; cycle && cycle < table->cycles + table->cycle_count;
         cycle++) {
        const double rate = (double)TCT_S / (double)period_whole_ns(period_of(cycle));
        fastest = rate > fastest ? rate : fastest;
        for (const struct tct_task_config *task = cycle->tasks; task && task < cycle->tasks + cycle->task_count; task++)
            if (task->replay && (task->when == TCT_WHEN_NORMAL || task->when == TCT_WHEN_ALWAYS))
                journals += run * rate / (double)task_with_defaults(task).every;
    }
    const double seconds = (double)plan->memory_bytes / (values * fastest + journals + 1e-9);
    return seconds < 1e9 ? (int64_t)(seconds * (double)TCT_S) : TCT_FOREVER;
}

enum tct_status tct_black_box_plan(const struct tct_table *table, struct tct_black_box_plan *plan,
                                   struct tct_error *error)
{
    if (!table || !plan)
        return FAIL(error, TCT_INVALID, "%s needs a table and a pointer for the plan", __func__);
    struct table_sizes sizes;
    enum tct_status status = context_may_block(__func__, error);
    if (status == TCT_OK)
        status = table_measure(table, &sizes, error);
    if (status != TCT_OK)
        return status;
    const struct box_choice choice = {table->record.channels, table->record.channel_count,
                                      record_ring_bytes(table, &sizes, false)};
    *plan = (struct tct_black_box_plan){(int64_t)choice.ring_bytes,
                                        .largest_bytes = (int64_t)box_small_bytes(choice.ring_bytes)};
    for (size_t i = 0; i < table->channel_count && choice.ring_bytes > 0; i++)
        plan->is_recorded[i] =
            box_choice_has(&choice, table->channels[i].name, sizes.channel_bytes[i], is_typed(&table->channels[i]));
    plan->holds_ns = choice.ring_bytes > 0 ? estimate_hold_ns(table, &sizes, plan) : 0;
    return TCT_OK;
}
