/* A YAML file as libyaml's tree, within limits that keep any input quick to read or to refuse. */
#ifndef TABLE_DOCUMENT_H
#define TABLE_DOCUMENT_H

#include <tactus/status.h>
#include <yaml.h>

enum {
    DOCUMENT_MAX_BYTES = 1024 * 1024,
    DOCUMENT_MAX_DEPTH = 32,
};

/* On success the document has a root, and the caller deletes it. `size` gets the file's, in bytes. */
enum tct_status document_load(const char *path, yaml_document_t *document, size_t *size, struct tct_error *error);

/* The same for a value that is given as text. A blank text gives a document without a root.
 * A refusal is TCT_INVALID, and reads "label:line:column: cause". */
enum tct_status document_parse(const char *label, const char *text, yaml_document_t *document, struct tct_error *error);

/* "" for a list or a mapping. */
static inline const char *node_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* The number of a list's items or of a mapping's pairs. 0 for a scalar. */
size_t node_length(const yaml_node_t *node);

bool text_reads_as_null(const char *text);
bool node_is_null(const yaml_node_t *node);

/* For a scalar that has been refused: how it may have been mistyped, as a clause from "; " on, or else "". */
const char *node_hint(const yaml_node_t *node);

/* Prints a scalar so that it reads back the same between braces, in quotes if it needs them. */
void scalar_print(const char *text, FILE *out);

struct tree {
    yaml_document_t *document;
    const yaml_node_t *node;
};

/* Gives a node as one line of YAML without aliases, for free(). Where both it and `base` are mappings, it is merged
 * over that key by key; `base` may be all zeros. Returns TCT_INVALID if it expands past 1MiB. */
enum tct_status node_to_text(struct tree tree, struct tree base, char **text, struct tct_error *error);

#define NO_MARK ((yaml_mark_t){.line = SIZE_MAX})

/* Sets "path:line:column: cause", or "path: cause" for NO_MARK. The macro returns TCT_BAD_TABLE. */
__attribute__((format(printf, 4, 5))) void document_complain(struct tct_error *error, const char *path,
                                                             yaml_mark_t mark, const char *format, ...);
#define FAIL_AT(error, path, mark, ...) (document_complain(error, path, mark, __VA_ARGS__), TCT_BAD_TABLE)

#endif
