/* What a table is read from, in the order in which it applies: the file that extends no other, each variant of it up to
 * the file that was named, and then each setting. Every layer is one YAML document, and is read over those before it.
 */
#ifndef TABLE_LAYERS_H
#define TABLE_LAYERS_H

#include "table/document.h"
#include "table/schema.h"

#define EXTENDS_KEY "extends"

enum layer_kind {
    LAYER_FILE,
    LAYER_SETTING,
    LAYER_PRINTED, /* a text that Tactus printed, which cannot extend a file */
};

struct layer {
    enum layer_kind kind;
    char *label;     /* for messages: the path by which a file was opened, or "--set WORD" */
    char *directory; /* where its relative paths start; NULL if it has no place, as a pipe has none */
    char *base;      /* the absolute path of the file that it extends, or NULL */
    yaml_document_t document;
    int root;
    int value_nodes; /* A setting's first nodes are its value, and the rest spell out its path. */
};

struct layers {
    struct layer *each;
    size_t count, file_count;
};

/* Whatever these return, the layers have to be freed. */
enum tct_status layers_load(struct layers *layers, const struct section *root, const char *path,
                            const char *const *settings, size_t setting_count, struct tct_error *error);
enum tct_status layers_parse(struct layers *layers, const char *label, const char *text, struct tct_error *error);
void layers_free(struct layers *layers);

/* Returns a path that the layer has, made absolute if the layer has a directory, for free(). NULL without memory. */
char *layer_path(const struct layer *layer, const char *path);

static inline const yaml_node_t *layer_node(const struct layer *layer, int index)
{
    return &layer->document.nodes.start[index - 1];
}

/* Sets "file:line:column: cause", or "--set WORD: cause", and returns TCT_BAD_TABLE. */
#define FAIL_IN(error, layer, node, ...) \
    FAIL_AT(error, (layer)->label, (layer)->kind == LAYER_SETTING ? NO_MARK : (node)->start_mark, __VA_ARGS__)

#endif
