/* From a table's layers to a struct tct_table that owns its memory, and that has passed the validator. */
#include "table/file.h"

#include "base/context.h"
#include "base/text.h"
#include "base/util.h"
#include "table/reader.h"

#include <stdalign.h>

struct allocation {
    struct allocation *next;
    alignas(max_align_t) char bytes[];
};

struct owned_table {
    struct tct_table table;
    struct allocation *allocations;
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

enum tct_status reader_store_text(struct reader *reader, const char **field, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = reader_allocate(reader, size);
    if (!copy)
        return FAIL_NO_MEMORY(reader->error);
    *field = memcpy(copy, text, size);
    return TCT_OK;
}

/* A relative path is made absolute, since the program may change its own directory. */
enum tct_status reader_store_path(struct reader *reader, const char **field, const char *path)
{
    char *whole = layer_path(reader->layer, path);
    const enum tct_status status = whole ? reader_store_text(reader, field, whole) : FAIL_NO_MEMORY(reader->error);
    free(whole);
    return status;
}

static enum tct_status name_after_file(struct reader *reader)
{
    const char *file = basename(reader_path(reader));
    file += strspn(file, " ");
    const char *dot = strrchr(file, '.');
    char stem[TCT_NAME_SIZE];
    text_format(stem, sizeof stem, "%.*s", (int)(dot ? (size_t)(dot - file) : strlen(file)), file);
    for (char *end = strchr(stem, '\0'); end > stem && end[-1] == ' ';)
        *--end = '\0';
    return *stem ? reader_store_text(reader, &reader->owned->table.name, stem) : TCT_OK;
}

static enum tct_status list_bases(struct reader *reader)
{
    const size_t count = reader->layers->file_count - 1;
    const char **bases = reader_allocate(reader, count * sizeof *bases);
    enum tct_status status = bases ? TCT_OK : FAIL_NO_MEMORY(reader->error);
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = reader_store_text(reader, &bases[i], reader->layers->each[count - i].base);
    reader->owned->table.bases = bases;
    reader->owned->table.base_count = count;
    return status;
}

/* Reads the first `count` layers into a new table. Whatever this returns, the reader has to be closed. */
static enum tct_status read_layers(struct reader *reader, size_t count)
{
    reader->owned = calloc(1, sizeof *reader->owned);
    if (!reader->owned)
        return FAIL_NO_MEMORY(reader->error);
    enum tct_status status = list_bases(reader);
    for (size_t i = 0; i < count && status == TCT_OK; i++) {
        reader->layer = &reader->layers->each[i];
        const yaml_node_t *root = node_at(reader, reader->layer->root);
        status = reader_read_mapping(reader, reader->root, MAPPING_OF_TABLE, root, &reader->owned->table);
    }
    return status == TCT_OK && !reader->owned->table.name ? name_after_file(reader) : status;
}

static void free_owned(struct owned_table *owned)
{
    for (struct allocation *allocation = owned ? owned->allocations : NULL, *next; allocation; allocation = next) {
        next = allocation->next;
        free(allocation);
    }
    free(owned);
}

static void reader_close(struct reader *reader)
{
    free(reader->origins.each);
    free_owned(reader->owned);
}

/* Whether the first `count` layers alone draw the same complaint. */
static bool is_refused_alike(const struct reader *whole, size_t count, const struct complaint *complaint)
{
    ON_EXIT(reader_close) struct reader reader = {whole->root, .layers = whole->layers};
    struct complaint own = {0};
    return read_layers(&reader, count) == TCT_OK && reader.root->check(&reader.owned->table, &own) != TCT_OK &&
           strcmp(own.error.message, complaint->error.message) == 0;
}

/* A key can be right in its own layer and wrong after a later one, as a deadline is once the period is shortened.
 * Returns the layer from `first` on with which the complaint begins, by bisection. */
static const struct layer *find_cause(const struct reader *reader, const struct layer *first,
                                      const struct complaint *complaint)
{
    const struct layer *each = reader->layers->each;
    size_t low = (size_t)(first - each);
    size_t high = reader->layers->count - 1;
    for (size_t probe = low; low < high; probe = low + (high - low) / 2) {
        if (is_refused_alike(reader, probe + 1, complaint))
            high = probe;
        else
            low = probe + 1;
    }
    return &each[low];
}

static enum tct_status check_table(const struct reader *reader)
{
    struct complaint complaint = {0};
    if (reader->root->check(&reader->owned->table, &complaint) == TCT_OK)
        return TCT_OK;
    const struct origin *origin = origins_find(&reader->origins, &complaint);
    if (!origin)
        return FAIL_AT(reader->error, reader_path(reader), (yaml_mark_t){0}, "%s", complaint.error.message);
    const struct layer *cause = find_cause(reader, origin->layer, &complaint);
    if (cause == origin->layer)
        return FAIL_IN(reader->error, origin->layer, origin->node, "%s", complaint.error.message);
    return FAIL_IN(reader->error, origin->layer, origin->node, "%s (once %s is applied)", complaint.error.message,
                   cause->label);
}

static enum tct_status make_table(const struct section *root, const struct layers *layers, bool checks,
                                  struct tct_table **table, struct tct_error *error)
{
    struct reader reader = {root, layers, .error = error};
    enum tct_status status = read_layers(&reader, layers->count);
    if (status == TCT_OK && checks)
        status = check_table(&reader);
    if (status == TCT_OK) {
        *table = &reader.owned->table;
        reader.owned = NULL;
    }
    reader_close(&reader);
    return status;
}

enum tct_status table_read(const struct section *root, const char *path, const char *const *settings,
                           size_t setting_count, struct tct_table **table, struct tct_error *error)
{
    ON_EXIT(layers_free) struct layers layers = {0};
    const enum tct_status status = layers_load(&layers, root, path, settings, setting_count, error);
    return status != TCT_OK ? status : make_table(root, &layers, true, table, error);
}

enum tct_status table_parse(const struct section *root, const char *label, const char *text, struct tct_table **table,
                            struct tct_error *error)
{
    ON_EXIT(layers_free) struct layers layers = {0};
    const enum tct_status status = layers_parse(&layers, label, text, error);
    return status != TCT_OK ? status : make_table(root, &layers, false, table, error);
}

enum tct_status tct_table_free(struct tct_table *table)
{
    const enum tct_status status = context_may_block(__func__, NULL);
    if (table && status == TCT_OK)
        free_owned(CONTAINER_OF(table, struct owned_table, table));
    return status;
}
