/* A table's C header: its own types, and then its channels, parameters and commands. */
#include "base/context.h"
#include "data/commands/commands.h"
#include "data/kinds/channels.h"
#include "data/params/params.h"
#include "data/types/header.h"
#include "runtime/table.h"

#include <alloca.h>

/* One that holds a message with an unbounded sequence has a layout only where a channel gives it bounds. */
static void add_own_types(struct header *header, const struct tct_table *table, struct catalog *catalog)
{
    for (size_t i = 0; i < table->type_count; i++) {
        struct tct_type *type = NULL;
        const struct type_request request = {.name = &table->types[i].name};
        if (catalog_resolve(catalog, request, &type, &(struct complaint){0}) == TCT_OK)
            header_add_type(header, type);
        type_release(type);
    }
}

static enum tct_status add_items(struct header *header, const struct tct_table *table, const struct key *key,
                                 struct catalog *catalog, struct complaint *complaint)
{
    const struct kind *kind = kind_of(key);
    const struct list list = key_get_list(key, table);
    void *effective = alloca(kind->section.size);
    for (size_t i = 0; i < list.count && kind->typed.resolved; i++) {
        if (item_resolve(kind, catalog, list.items + i * kind->section.size, effective, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        const struct tct_type *type = item_type(kind, effective);
        if (type && kind == &channel_kind)
            header_add_channel(header, config_name(effective), type);
        else if (kind == &param_kind)
            header_add_param(header, config_name(effective), type);
        else if (kind == &command_kind)
            header_add_command(header, config_name(effective), type);
        item_release_type(kind, effective);
    }
    return TCT_OK;
}

/* As Make and Ninja read a path. */
static void print_path(const char *path, FILE *out)
{
    for (; *path; path++) {
        if (*path == '$' || *path == ' ' || *path == '#')
            fputc(*path == '$' ? '$' : '\\', out);
        fputc(*path, out);
    }
}

static void print_prerequisite(const char *path, FILE *out)
{
    fputs(" \\\n  ", out);
    print_path(path, out);
}

static enum tct_status print_rule(const struct tct_table *table, const struct catalog *catalog,
                                  const struct tct_header_options *options, struct tct_error *error)
{
    print_path(options->target, options->depfile);
    fputc(':', options->depfile);
    for (size_t i = 0; i < table->base_count; i++)
        print_prerequisite(table->bases[i], options->depfile);
    for (const struct definition *each = catalog->definitions; each; each = each->next)
        if (each->path)
            print_prerequisite(each->path, options->depfile);
    fputc('\n', options->depfile);
    if (fflush(options->depfile) != 0 || ferror(options->depfile))
        return FAIL(error, TCT_IO_ERROR, "cannot write the header's dependencies");
    return TCT_OK;
}

enum tct_status tct_table_print_header(const struct tct_table *table, const struct tct_header_options *options,
                                       FILE *out, struct tct_error *error)
{
    const struct tct_header_options given = options ? *options : (struct tct_header_options){0};
    if (!table || !out || (given.depfile && !given.target))
        return FAIL(error, TCT_INVALID, "%s needs a table and a stream, and a target for a depfile", __func__);
    enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    struct complaint complaint = {0};
    ON_EXIT(catalog_close) struct catalog catalog = {0};
    if (table_section.check(table, &complaint) != TCT_OK || catalog_open(&catalog, table, &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);

    struct header header;
    header_begin(&header, given.prefix ? given.prefix : table_with_defaults(table).name);
    add_own_types(&header, table, &catalog);
    for (size_t i = 0; table_list(i); i++) {
        if (add_items(&header, table, table_list(i), &catalog, &complaint) != TCT_OK) {
            header_end(&header, NULL, NULL);
            return error_pass(error, &complaint.error);
        }
    }
    status = header_end(&header, out, error);
    return status == TCT_OK && given.depfile ? print_rule(table, &catalog, &given, error) : status;
}
