/* From a file to a struct tct_table that owns its memory, and that has passed the validator. */
#include "table/file.h"

#include "base/context.h"
#include "base/text.h"
#include "base/util.h"
#include "table/reader.h"
#include "table/validate.h"

#include <stdalign.h>

struct allocation {
    struct allocation *next;
    alignas(max_align_t) char bytes[];
};

struct owned_table {
    struct tct_table table;
    struct allocation *allocations;
};

struct origin {
    const void *field;
    const yaml_node_t *node;
};

void *reader_allocate(struct reader *reader, size_t size)
{
    struct owned_table *owned = reader->owned;
    struct allocation *allocation = calloc(1, sizeof *allocation + size);
    if (!allocation)
        return NULL;
    allocation->next = owned->allocations;
    owned->allocations = allocation;
    return allocation->bytes;
}

enum tct_status reader_note_origin(struct reader *reader, const void *field, const yaml_node_t *node)
{
    if (reader->origin_count == reader->origin_room) {
        size_t room = 2 * reader->origin_room + 64;
        struct origin *origins = reallocarray(reader->origins, room, sizeof *origins);
        if (!origins)
            return FAIL_NO_MEMORY(reader->error);
        reader->origins = origins;
        reader->origin_room = room;
    }
    reader->origins[reader->origin_count++] = (struct origin){field, node};
    return TCT_OK;
}

/* The latest note wins: a struct shares its address with its first field, and the field is the more exact. */
static yaml_mark_t origin_of(const struct reader *reader, const struct complaint *complaint)
{
    for (size_t i = reader->origin_count; i-- > 0;)
        if (reader->origins[i].field == complaint->field || reader->origins[i].field == complaint->rival)
            return reader->origins[i].node->start_mark;
    return (yaml_mark_t){0};
}

enum tct_status reader_store_text(struct reader *reader, const char **field, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = reader_allocate(reader, size);
    if (!copy)
        return FAIL_NO_MEMORY(reader->error);
    *field = memcpy(copy, text, size);
    return TCT_OK;
}

/* A relative path starts from the table's directory. It is made absolute, since the program may change its own. */
enum tct_status reader_store_path(struct reader *reader, const char **field, const char *path)
{
    char *table_path = *path && *path != '/' ? realpath(reader->path, NULL) : NULL;
    char *joined = NULL;
    if (table_path && asprintf(&joined, "%.*s%s", (int)(basename(table_path) - table_path), table_path, path) < 0) {
        free(table_path);
        return FAIL_NO_MEMORY(reader->error);
    }
    const enum tct_status status = reader_store_text(reader, field, joined ? joined : path);
    free(joined);
    free(table_path);
    return status;
}

/* Before all else, since a later format's keys would otherwise be reported as mistakes. */
static enum tct_status check_version(struct reader *reader, const yaml_node_t *root)
{
    if (root->type != YAML_MAPPING_NODE)
        return REFUSE(reader, root, "this is not a cycle table, which starts \"tactus: %d\"", TABLE_VERSION);
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++) {
        if (!word_matches(node_text(node_at(reader, pair->key)), "tactus"))
            continue;
        const yaml_node_t *value = node_at(reader, pair->value);
        int64_t version;
        if (quantity_parse(QUANTITY_COUNT, node_text(value), &version, NULL) == TCT_OK && version == TABLE_VERSION)
            return TCT_OK;
        return REFUSE(reader, value, "the table's format is \"%s\", and Tactus %s reads format %d", node_text(value),
                      TCT_VERSION, TABLE_VERSION);
    }
    return REFUSE(reader, root, "\"tactus: %d\" is missing; a cycle table starts with it", TABLE_VERSION);
}

static enum tct_status name_after_file(struct reader *reader)
{
    const char *file = basename(reader->path);
    file += strspn(file, " ");
    const char *dot = strrchr(file, '.');
    char stem[TCT_NAME_SIZE];
    text_format(stem, sizeof stem, "%.*s", (int)(dot ? (size_t)(dot - file) : strlen(file)), file);
    for (char *end = strchr(stem, '\0'); end > stem && end[-1] == ' ';)
        *--end = '\0';
    return *stem ? reader_store_text(reader, &reader->owned->table.name, stem) : TCT_OK;
}

static enum tct_status read_document(struct reader *reader, bool checks)
{
    struct tct_table *table = &reader->owned->table;
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    if (!root)
        return FAIL(reader->error, TCT_BAD_TABLE, "%s is empty", reader->path);
    enum tct_status status = check_version(reader, root);
    if (status == TCT_OK)
        status = reader_read_object(reader, reader->root, root, table);
    if (status == TCT_OK && !table->name)
        status = name_after_file(reader);

    struct complaint complaint = {0};
    if (status == TCT_OK && checks && reader->root->check(table, &complaint) != TCT_OK)
        return FAIL_AT(reader->error, reader->path, origin_of(reader, &complaint), "%s", complaint.error.message);
    return status;
}

/* Deletes the reader's document. */
static enum tct_status make_table(struct reader *reader, bool checks, struct tct_table **table)
{
    reader->owned = calloc(1, sizeof *reader->owned);
    const enum tct_status status = reader->owned ? read_document(reader, checks) : FAIL_NO_MEMORY(reader->error);
    yaml_document_delete(&reader->document);
    free(reader->origins);
    if (status == TCT_OK)
        *table = &reader->owned->table;
    else if (reader->owned)
        tct_table_free(&reader->owned->table);
    return status;
}

enum tct_status table_read(const struct section *root, const char *path, struct tct_table **table,
                           struct tct_error *error)
{
    struct reader reader = {root, path, .error = error};
    const enum tct_status status = document_load(path, &reader.document, error);
    return status != TCT_OK ? status : make_table(&reader, true, table);
}

enum tct_status table_parse(const struct section *root, const char *label, const char *text, struct tct_table **table,
                            struct tct_error *error)
{
    struct reader reader = {root, label, .error = error};
    const enum tct_status status = document_parse(label, text, &reader.document, error);
    return status != TCT_OK ? status : make_table(&reader, false, table);
}

enum tct_status tct_table_free(struct tct_table *table)
{
    enum tct_status status = context_may_block(__func__, NULL);
    if (!table || status != TCT_OK)
        return status;
    struct owned_table *owned = CONTAINER_OF(table, struct owned_table, table);
    for (struct allocation *allocation = owned->allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        free(allocation);
    }
    free(owned);
    return TCT_OK;
}
