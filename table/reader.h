/* What the two halves of reading a table share: file.c has the whole table and its memory, and reader.c its keys. */
#ifndef TABLE_READER_H
#define TABLE_READER_H

#include "table/document.h"
#include "table/schema.h"

struct reader {
    const struct section *root;
    const char *path;
    yaml_document_t document;
    struct owned_table *owned;
    struct origin *origins;
    size_t origin_count, origin_room;
    size_t visits;
    struct tct_error *error;
};

#define REFUSE(reader, node, ...) FAIL_AT((reader)->error, (reader)->path, (node)->start_mark, __VA_ARGS__)

static inline const yaml_node_t *node_at(struct reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

/* Zeroed memory that lasts as long as the table, or NULL. The next two keep their copies there. */
void *reader_allocate(struct reader *reader, size_t size);
enum tct_status reader_store_text(struct reader *reader, const char **field, const char *text);
enum tct_status reader_store_path(struct reader *reader, const char **field, const char *path);

enum tct_status reader_note_origin(struct reader *reader, const void *field, const yaml_node_t *node);

/* Fills a section's struct from a mapping. */
enum tct_status reader_read_object(struct reader *reader, const struct section *section, const yaml_node_t *node,
                                   void *object);

#endif
