/* The whole table. */
#include "runtime/table.h"

#include "base/text.h"
#include "cycle/config.h"
#include "data/commands/commands.h"
#include "data/kinds/channels.h"
#include "data/params/params.h"
#include "executor/backends/backends.h"
#include "executor/pool/pool.h"
#include "gpu/gpus.h"
#include "table/keys.h"

#include <alloca.h>
#include <assert.h>
#include <errno.h>

#define MAX_MEMORY ((size_t)3 << 30)

#define TABLE(field) offsetof(struct tct_table, field)
#define TELEMETRY(field) offsetof(struct tct_telemetry_config, field)

enum {
    DEFAULT_STOP_TIMEOUT_NS = 2 * TCT_S,
    DEFAULT_HISTORY = 1024,
    DEFAULT_HISTORY_SPANS = 16384,
};

static const struct word realtime_words[] = {
    {"required", TCT_REALTIME_REQUIRED}, {"best-effort", TCT_REALTIME_BEST_EFFORT}, {0}};
static const struct word lock_words[] = {
    {"touched", TCT_LOCK_TOUCHED}, {"process", TCT_LOCK_PROCESS}, {"own", TCT_LOCK_OWN}, {0}};
static const struct word readers_words[] = {{"owner", TCT_READERS_OWNER},
                                            {"group", TCT_READERS_GROUP},
                                            {"all", TCT_READERS_ALL},
                                            {"none", TCT_READERS_NONE},
                                            {0}};
static const struct word peers_words[] = {{"owner", TCT_PEERS_OWNER}, {"group", TCT_PEERS_GROUP}, {0}};
static const struct word rearm_words[] = {{"program", TCT_REARM_PROGRAM}, {"operator", TCT_REARM_OPERATOR}, {0}};
static const struct key telemetry_keys[] = {
    {"readers", KEY_CHOICE, TELEMETRY(readers), .words = readers_words},
    {"history", KEY_NUMBER, TELEMETRY(history), COUNT(RECORDER_KEPT_TICKS, 1 << 18)}, /* a record's size has 32 bits */
};
static const struct section telemetry_section = {"telemetry", "under telemetry",
                                                 SECTION_OF(struct tct_telemetry_config, telemetry_keys)};

static const struct key table_keys[] = {
    {"tactus", .type = KEY_VERSION},
    {"name", KEY_NAME, .offset = TABLE(name)},
    {"realtime", KEY_CHOICE, TABLE(realtime), .words = realtime_words},
    {"cpu_latency", KEY_OPTIONAL, TABLE(cpu_latency_ns), DURATION(0, TCT_S)},
    {"lock_memory", KEY_CHOICE, TABLE(lock_memory), .words = lock_words},
    {"drop_capabilities", KEY_FLAG, TABLE(drop_capabilities), .words = flag_words},
    {"wind_down", KEY_NUMBER, TABLE(wind_down_ns), DURATION(1, HOUR)},
    {"stop_timeout", KEY_NUMBER, TABLE(stop_timeout_ns), DURATION(10 * TCT_MS, HOUR)},
    {"peers", KEY_CHOICE, TABLE(peers), .words = peers_words},
    {"rearm", KEY_CHOICE, TABLE(rearm), .words = rearm_words},
    {"telemetry", KEY_SECTION, TABLE(telemetry), .section = &telemetry_section},
    {"record", KEY_SECTION, TABLE(record), .words = record_words, .section = &record_section, TABLE(record.use),
     .is_optional = true, .has_auto = true},
    {"ros", KEY_SECTION, TABLE(ros), .section = &ros_section},
    {"pool", KEY_SECTION, TABLE(pool), .section = &pool_section},
    {"msg_path", KEY_PATHS, TABLE(msg_path), .max = TCT_MAX_MSG_PATHS, .count_offset = TABLE(msg_path_count)},
    {"types", KEY_LIST, TABLE(types), .max = TCT_MAX_TYPES, .section = &type_section, TABLE(type_count),
     .by_name = true},

    /* The kinds, in the order in which they are created and started. A later one may use the earlier. */
    {"low_latency", KEY_LIST, TABLE(low_latency), .max = TCT_MAX_LOW_LATENCY, .section = &low_latency_kind.section,
     TABLE(low_latency_count)},
    {"channels", KEY_LIST, TABLE(channels), .max = TCT_MAX_CHANNELS, .section = &channel_kind.section,
     TABLE(channel_count)},
    {"gpus", KEY_LIST, TABLE(gpus), .max = TCT_MAX_GPUS, .section = &gpu_kind.section, TABLE(gpu_count)},
    {"stages", KEY_LIST, TABLE(stages), .max = TCT_MAX_STAGES, .section = &stage_kind.section, TABLE(stage_count)},
    {"params", KEY_LIST, TABLE(params), .max = TCT_MAX_PARAMS, .section = &param_kind.section, TABLE(param_count),
     .by_name = true},
    {"commands", KEY_LIST, TABLE(commands), .max = TCT_MAX_COMMANDS, .section = &command_kind.section,
     TABLE(command_count)},
    {"cycles", KEY_LIST, TABLE(cycles), .max = TCT_MAX_CYCLES, .section = &cycle_kind.section, TABLE(cycle_count)},
};

static_assert((int)TCT_MAX_CYCLES <= (int)SLOTS_LIMIT && (int)TCT_MAX_CHANNELS <= (int)SLOTS_LIMIT &&
                  (int)TCT_MAX_PARAMS <= (int)SLOTS_LIMIT && (int)TCT_MAX_COMMANDS <= (int)SLOTS_LIMIT,
              "the longest lists must fit their slots");

const struct key *table_list(size_t index)
{
    for (const struct key *key = table_keys; key < table_keys + COUNT_OF(table_keys); key++)
        if (key->type == KEY_LIST && key->section != &type_section && index-- == 0)
            return key;
    return NULL;
}

struct record_types table_record_types(void)
{
    struct record_types types = {2, {&pool_record_type, &worker_record_type}};
    for (size_t i = 0; table_list(i); i++)
        if (kind_of(table_list(i))->record)
            types.each[types.count++] = kind_of(table_list(i))->record;
    types.each[types.count++] = &ros_record_type;
    return types;
}

static const void *field_at(const void *config, size_t offset)
{
    return (const char *)config + offset;
}

const struct tct_type *item_type(const struct kind *kind, const void *effective)
{
    return kind->typed.resolved ? *(const struct tct_type *const *)field_at(effective, kind->typed.resolved) : NULL;
}

void item_release_type(const struct kind *kind, void *effective)
{
    type_release((struct tct_type *)item_type(kind, effective));
}

/* Returns a reference to the type that the config names or holds, or NULL if it has none. */
static enum tct_status find_type(const struct kind *kind, struct catalog *catalog, const void *config,
                                 struct tct_type **type, struct complaint *complaint)
{
    const struct type_fields *at = &kind->typed;
    struct type_request request = {.name = field_at(config, at->type)};
    if (!at->type || !*request.name) {
        *type = type_retain(item_type(kind, config));
        return TCT_OK;
    }
    if (at->bounds) {
        request.bounds = *(const struct tct_bound_config *const *)field_at(config, at->bounds);
        request.bound_count = *(const size_t *)field_at(config, at->bound_count);
    }
    return catalog_resolve(catalog, request, type, complaint);
}

enum tct_status item_resolve(const struct kind *kind, struct catalog *catalog, const void *config, void *effective,
                             struct complaint *complaint)
{
    struct tct_type *type = NULL;
    if (find_type(kind, catalog, config, &type, complaint) != TCT_OK ||
        (kind->check_with_type && kind->check_with_type(config, type, complaint) != TCT_OK)) {
        type_release(type);
        return complaint_within(&kind->section, config_name(config), complaint);
    }
    memcpy(effective, config, kind->section.size);
    if (type)
        *(const struct tct_type **)(void *)((char *)effective + kind->typed.resolved) = type;
    if (type && kind->typed.size_bytes)
        *(int64_t *)(void *)((char *)effective + kind->typed.size_bytes) = (int64_t)type_root(type)->size;
    if (kind->section.fill_defaults)
        kind->section.fill_defaults(effective);
    return TCT_OK;
}

/* Shorter where a cycle has so many tasks that its history would outweigh all else. */
static int64_t default_history(const struct tct_table *table)
{
    int64_t most_tasks = 1;
    for (size_t i = 0; i < table->cycle_count; i++)
        most_tasks = max_i64(most_tasks, (int64_t)table->cycles[i].task_count);
    return min_i64(DEFAULT_HISTORY, max_i64(DEFAULT_HISTORY_SPANS / most_tasks, RECORDER_KEPT_TICKS));
}

static void fill_defaults(void *config)
{
    struct tct_table *table = config;
    table->name = table->name ? table->name : program_invocation_short_name;
    if (text_objection_to_name(table->name, '/'))
        table->name = "tactus";
    fill(&table->telemetry.history, default_history(table));
    fill(&table->stop_timeout_ns, DEFAULT_STOP_TIMEOUT_NS);
    pool_section.fill_defaults(&table->pool);
}

struct tct_table table_with_defaults(const struct tct_table *table)
{
    struct tct_table effective = *table;
    fill_defaults(&effective);
    return effective;
}

enum tct_status validate_memory(size_t bytes, const char *name, struct tct_error *error)
{
    if (bytes <= MAX_MEMORY)
        return TCT_OK;
    return FAIL(error, TCT_BAD_TABLE,
                "\"%s\" brings the memory needed to %zuMiB; the limit is %zuMiB, so shrink stacks, queues, channels or "
                "the history",
                name, bytes >> 20, MAX_MEMORY >> 20);
}

/* Against the items before it in its list, and for an executor against those of the earlier lists too. */
static enum tct_status check_name_is_free(const struct tct_table *table, const struct key *own, size_t index,
                                          struct complaint *complaint)
{
    const struct list list = key_get_list(own, table);
    const char *item = list.items + index * own->section->size;
    const char *name = config_name(item);
    if (find_named(list.items, index, own->section->size, name))
        return COMPLAIN(complaint, item, "two %s are named \"%s\"", kind_of(own)->plural, name);
    for (const struct key *key = table_list(0); key < own && own->section->is_executor; key++) {
        const struct list earlier = key_get_list(key, table);
        const void *other = find_named(earlier.items, earlier.count, key->section->size, name);
        if (other && key->section->is_executor)
            return COMPLAIN(complaint, other, "two executors are named \"%s\"", name);
    }
    return TCT_OK;
}

enum tct_status table_fit_commands(const struct tct_table *table, struct catalog *catalog,
                                   const struct tct_cycle_config *written, struct tct_cycle_config *effective,
                                   struct complaint *complaint)
{
    for (size_t i = 0; i < table->command_count; i++) {
        struct tct_command_config command = {0};
        if (strcmp(table->commands[i].cycle, written->name) != 0)
            continue;
        if (item_resolve(&command_kind, catalog, &table->commands[i], &command, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        const size_t bytes = command_size(command.resolved);
        item_release_type(&command_kind, &command);
        if (cycle_fit_command(written, effective, command.name, bytes, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
    }
    return TCT_OK;
}

/* One request has to be able to set them all. */
static enum tct_status check_params_fit(const struct tct_table *table, struct catalog *catalog,
                                        struct complaint *complaint)
{
    size_t bytes = 0;
    for (size_t i = 0; i < table->param_count; i++) {
        struct tct_param_config param = {0};
        if (item_resolve(&param_kind, catalog, &table->params[i], &param, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        bytes += param_longest_text(param.name, param.resolved);
        item_release_type(&param_kind, &param);
        if (bytes > PARAMS_TEXT_BYTES)
            return COMPLAIN(complaint, &table->params[i],
                            "with \"%s\" the parameters could take more than %dKiB as text; use a channel for long "
                            "arrays",
                            param.name, PARAMS_TEXT_BYTES >> 10);
    }
    return TCT_OK;
}

/* Adds its items to `sizes`. */
static enum tct_status check_list(const struct tct_table *table, struct catalog *catalog, const struct key *key,
                                  struct table_sizes *sizes, struct complaint *complaint)
{
    const struct section *section = key->section;
    const struct tct_telemetry_config telemetry = table_with_defaults(table).telemetry;
    const struct list list = key_get_list(key, table);
    void *effective = alloca(section->size);
    for (size_t i = 0; i < list.count; i++) {
        const char *item = list.items + i * section->size;
        if (validate_item(section, item, complaint) != TCT_OK || check_name_is_free(table, key, i, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (section->check_in_table && section->check_in_table(table, item, complaint) != TCT_OK)
            return complaint_within(section, config_name(item), complaint);
        if (item_resolve(kind_of(key), catalog, item, effective, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        if (kind_of(key) == &cycle_kind &&
            table_fit_commands(table, catalog, (const void *)item, effective, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        sizes->footprint += kind_of(key)->footprint(effective, &telemetry);
        if (item_type(kind_of(key), effective))
            sizes->description_bytes += strlen(item_type(kind_of(key), effective)->description);
        if (kind_of(key) == &channel_kind)
            sizes->channel_bytes[i] = (size_t)((const struct tct_channel_config *)effective)->size_bytes;
        item_release_type(kind_of(key), effective);
        complaint->field = item;
        if (validate_memory(sizes->footprint, config_name(item), &complaint->error) != TCT_OK)
            return TCT_BAD_TABLE;
    }
    return TCT_OK;
}

static enum tct_status check_and_measure(const struct tct_table *table, struct table_sizes *sizes,
                                         struct complaint *complaint)
{
    const char *objection = table->name ? text_objection_to_name(table->name, '/') : NULL;
    if (objection)
        return COMPLAIN(complaint, &table->name, "the name \"%.64s\" %s", table->name, objection);
    if (validate_fields(&table_section, table, complaint) != TCT_OK ||
        pool_section.check(&table->pool, complaint) != TCT_OK || ros_section.check(&table->ros, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (table->cpu_latency_ns.value % TCT_US != 0)
        return COMPLAIN(complaint, &table->cpu_latency_ns, "cpu_latency must be a whole number of microseconds");

    const struct tct_pool_config pool = table_with_defaults(table).pool;
    *sizes = (struct table_sizes){0};
    ON_EXIT(catalog_close) struct catalog catalog = {0};
    if (catalog_open(&catalog, table, complaint) != TCT_OK || catalog_check(&catalog, table, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    for (size_t i = 0; table_list(i); i++)
        if (check_list(table, &catalog, table_list(i), sizes, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
    if (check_params_fit(table, &catalog, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    complaint->field = &table->pool;
    sizes->footprint += pool_footprint(&pool);
    if (validate_memory(sizes->footprint + (size_t)(pool.threads.max * pool.stack_bytes), "pool", &complaint->error) !=
        TCT_OK)
        return TCT_BAD_TABLE;
    return record_check(table, sizes, complaint);
}

static enum tct_status check(const void *table, struct complaint *complaint)
{
    return check_and_measure(table, &(struct table_sizes){0}, complaint);
}

enum tct_status table_measure(const struct tct_table *table, struct table_sizes *sizes, struct tct_error *error)
{
    struct complaint complaint = {0};
    return check_and_measure(table, sizes, &complaint) == TCT_OK ? TCT_OK : error_pass(error, &complaint.error);
}

const struct section table_section = {"table", "at the top level", SECTION_OF(struct tct_table, table_keys),
                                      .fill_defaults = fill_defaults, .check = check};
