/* The public calls that read and print a table, and that give its types. */
#include "runtime/table_file.h"

#include "base/context.h"
#include "data/kinds/channels.h"
#include "runtime/plan.h"
#include "runtime/table.h"
#include "table/file.h"

#include <stdlib.h>

static enum tct_status read_for(const char *caller, const char *path, const char *const *settings, size_t setting_count,
                                struct tct_table **table, struct tct_error *error)
{
    if (!path || !table)
        return FAIL(error, TCT_INVALID, "%s needs a path and a pointer for the table", caller);
    *table = NULL;
    for (size_t i = 0; i < setting_count; i++)
        if (!settings || !settings[i])
            return FAIL(error, TCT_INVALID, "%s: setting %zu of %zu is NULL", caller, i + 1, setting_count);
    const enum tct_status status = context_may_block(caller, error);
    return status != TCT_OK ? status : table_read(&table_section, path, settings, setting_count, table, error);
}

enum tct_status tct_table_read(const char *path, struct tct_table **table, struct tct_error *error)
{
    return read_for(__func__, path, NULL, 0, table, error);
}

enum tct_status tct_table_read_with(const char *path, const char *const *settings, size_t setting_count,
                                    struct tct_table **table, struct tct_error *error)
{
    return read_for(__func__, path, settings, setting_count, table, error);
}

/* Some of a channel's defaults follow from the size of its type. YAML leaves that size out, as a table does. */
static enum tct_status resolve_channels(const struct tct_table *table, enum tct_format format,
                                        struct tct_channel_config *channels, struct tct_error *error)
{
    struct complaint complaint = {0};
    ON_EXIT(catalog_close) struct catalog catalog = {0};
    if (catalog_open(&catalog, table, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    for (size_t i = 0; i < table->channel_count; i++) {
        if (item_resolve(&channel_kind, &catalog, &table->channels[i], &channels[i], &complaint) != TCT_OK)
            return error_pass(error, &complaint.error);
        item_release_type(&channel_kind, &channels[i]);
        channels[i].resolved = NULL;
        if (channels[i].type && format == TCT_FORMAT_YAML)
            channels[i].size_bytes = 0;
    }
    return TCT_OK;
}

/* The default for a queue's `args` follows from its commands. */
static enum tct_status fit_queues(const struct tct_table *table, struct tct_cycle_config *cycles,
                                  struct tct_error *error)
{
    struct complaint complaint = {0};
    ON_EXIT(catalog_close) struct catalog catalog = {0};
    enum tct_status status = catalog_open(&catalog, table, &complaint);
    for (size_t i = 0; i < table->cycle_count && status == TCT_OK; i++)
        status = table_fit_commands(table, &catalog, &table->cycles[i], &cycles[i], &complaint);
    return error_pass(error, &complaint.error);
}

/* `plan` may be NULL, and otherwise gives each cycle its priority and its CPU. */
static enum tct_status print_in_effect(struct tct_table table, const struct plan *plan, enum tct_format format,
                                       FILE *out, struct tct_error *error)
{
    struct tct_channel_config *channels = malloc((table.channel_count + 1) * sizeof *channels);
    struct tct_cycle_config *cycles = malloc((table.cycle_count + 1) * sizeof *cycles);
    for (size_t i = 0; cycles && i < table.cycle_count; i++) {
        cycles[i] = table.cycles[i];
        if (plan) {
            cycles[i].priority = plan->placements[i].priority;
            cycles[i].cpu = (struct tct_optional)TCT_GIVEN(plan->placements[i].cpu);
        }
    }
    enum tct_status status = channels && cycles ? fit_queues(&table, cycles, error) : FAIL_NO_MEMORY(error);
    if (status == TCT_OK)
        status = resolve_channels(&table, format, channels, error);
    table.channels = channels;
    table.cycles = cycles;
    if (status == TCT_OK)
        status = table_print(&table_section, &table, format, out, error);
    free(channels);
    free(cycles);
    return status;
}

static struct tct_table with_ring(const struct tct_table *table, size_t ring_bytes)
{
    struct tct_table effective = *table;
    effective.record.memory_bytes = (int64_t)ring_bytes;
    return effective;
}

enum tct_status tct_table_print(const struct tct_table *table, enum tct_format format, FILE *out,
                                struct tct_error *error)
{
    if (!table || !out)
        return FAIL(error, TCT_INVALID, "%s needs a table and a stream", __func__);
    struct plan plan;
    struct table_sizes sizes;
    enum tct_status status = plan_make(table, (struct others){0}, __func__, &plan, error);
    if (status == TCT_OK)
        status = table_measure(table, &sizes, error);
    if (status != TCT_OK)
        return status;
    return print_in_effect(with_ring(table, record_ring_bytes(table, &sizes, false)), &plan, format, out, error);
}

enum tct_status table_to_text(const struct tct_table *table, size_t ring_bytes, char **text, struct tct_error *error)
{
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return FAIL_NO_MEMORY(error);
    enum tct_status status = print_in_effect(with_ring(table, ring_bytes), NULL, TCT_FORMAT_YAML, out, error);
    if (fclose(out) != 0 && status == TCT_OK)
        status = FAIL_NO_MEMORY(error);
    if (status != TCT_OK)
        free(*text);
    return status;
}

enum tct_status tct_type_resolve(const struct tct_table *table, const char *name, const struct tct_bound_config *bounds,
                                 size_t bound_count, struct tct_type **type, struct tct_error *error)
{
    if (!name || !type)
        return FAIL(error, TCT_INVALID, "%s needs a name and a pointer for the type", __func__);
    *type = NULL;
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    const struct tct_table empty = {0};
    table = table ? table : &empty;
    struct complaint complaint = {0};
    ON_EXIT(catalog_close) struct catalog catalog = {0};
    if (validate_fields(&table_section, table, &complaint) != TCT_OK ||
        catalog_open(&catalog, table, &complaint) != TCT_OK ||
        catalog_resolve(&catalog, (struct type_request){&name, bounds, bound_count}, type, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    return TCT_OK;
}
