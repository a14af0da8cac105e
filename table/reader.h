/* What the parts of reading a table share. file.c has the whole table and its memory, mapping.c its keys, reader.c
 * their values, and variant.c the lists of a layer that is read over another. */
#ifndef TABLE_READER_H
#define TABLE_READER_H

#include "table/origins.h"

enum {
    MAX_SCALAR_BYTES = 200
};

struct reader {
    const struct section *root;
    const struct layers *layers;
    const struct layer *layer; /* the one that is being read */
    struct owned_table *owned;
    struct origins origins;
    size_t visits; /* in all layers */
    struct tct_error *error;
};

#define REFUSE(reader, node, ...) FAIL_IN((reader)->error, (reader)->layer, node, __VA_ARGS__)

static inline const yaml_node_t *node_at(const struct reader *reader, int index)
{
    return layer_node(reader->layer, index);
}

/* Whether there is a layer under the one that is being read. */
static inline bool reader_is_in_variant(const struct reader *reader)
{
    return reader->layer > reader->layers->each;
}

/* The path of the file that was named. */
static inline const char *reader_path(const struct reader *reader)
{
    return reader->layers->each[reader->layers->file_count - 1].label;
}

static inline enum tct_status reader_note_origin(struct reader *reader, const void *field, const yaml_node_t *node)
{
    return origins_add(&reader->origins, (struct origin){field, reader->layer, .node = node}, reader->error);
}

/* Zeroed memory that lasts as long as the table, or NULL. The next two keep their copies there. */
void *reader_allocate(struct reader *reader, size_t size);
enum tct_status reader_store_text(struct reader *reader, const char **field, const char *text);
enum tct_status reader_store_path(struct reader *reader, const char **field, const char *path);

/* Counts `work` against the table's limit. `depth` is the number of merge keys that led to the node. */
enum tct_status reader_visit(struct reader *reader, const yaml_node_t *node, size_t work, int depth);

/* Refuses a scalar that is too long to be a key or a value. */
enum tct_status reader_check_length(struct reader *reader, const yaml_node_t *node);

enum mapping_role {
    MAPPING_OF_TABLE,
    MAPPING_OF_SECTION,
    MAPPING_OF_ITEM,
    MAPPING_OF_ENTRY, /* an item that is named by the key that the mapping is under */
};

/* Fills a section's struct from a mapping. */
enum tct_status reader_read_mapping(struct reader *reader, const struct section *section, enum mapping_role role,
                                    const yaml_node_t *node, void *object);

/* Fills the key's field of `object`. */
enum tct_status reader_read_value(struct reader *reader, const struct key *key, const yaml_node_t *node, void *object);

/* Fills an item of a list that is `by_name`. */
enum tct_status reader_read_entry(struct reader *reader, const struct section *section, const yaml_node_t *name,
                                  const yaml_node_t *value, void *item);

#endif
