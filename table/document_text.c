/* A YAML tree as one line of text. */
#include "base/error.h"
#include "base/text.h"
#include "table/document.h"

#include <stdlib.h>
#include <string.h>

void scalar_print(const char *text, FILE *out)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";
    const char *start = text + strspn(text, "-."); /* these alone are YAML's own marks */
    if (*start && !text[strspn(text, plain)] && !text_reads_as_null(text))
        fputs(text, out);
    else
        text_print_quoted(text, SIZE_MAX, out);
}

enum {
    MAX_MERGED_KEYS = 512 /* twice the fields that a type can have */
};

static bool print_node(struct tree tree, struct tree base, int depth, FILE *out);

static struct tree subtree(struct tree tree, int index)
{
    return (struct tree){tree.document, yaml_document_get_node(tree.document, index)};
}

/* `tree` is a mapping or has no node. The result has no node if the key is not there. */
static struct tree value_under(struct tree tree, struct tree key)
{
    for (size_t i = 0; tree.node && i < node_length(tree.node); i++) {
        const yaml_node_pair_t pair = tree.node->data.mapping.pairs.start[i];
        if (strcmp(node_text(subtree(tree, pair.key).node), node_text(key.node)) == 0)
            return subtree(tree, pair.value);
    }
    return (struct tree){0};
}

static bool print_pair(struct tree key, struct tree value, struct tree base, int depth, size_t *count, FILE *out)
{
    fputs((*count)++ > 0 ? ", " : "", out);
    const bool fits = print_node(key, (struct tree){0}, depth + 1, out);
    fputs(": ", out);
    return fits && print_node(value, base, depth + 1, out);
}

/* The base's keys come first, and a null removes one of them. */
static bool print_pairs(struct tree tree, struct tree base, int depth, FILE *out)
{
    bool fits = true;
    size_t count = 0;
    for (size_t i = 0; fits && base.node && i < node_length(base.node); i++) {
        const struct tree key = subtree(base, base.node->data.mapping.pairs.start[i].key);
        if (!value_under(tree, key).node)
            fits = print_pair(key, subtree(base, base.node->data.mapping.pairs.start[i].value), (struct tree){0}, depth,
                              &count, out);
    }
    for (size_t i = 0; fits && i < node_length(tree.node); i++) {
        const struct tree key = subtree(tree, tree.node->data.mapping.pairs.start[i].key);
        const struct tree value = subtree(tree, tree.node->data.mapping.pairs.start[i].value);
        const struct tree old = value_under(base, key);
        if (!old.node || !node_is_null(value.node))
            fits = print_pair(key, value, old, depth, &count, out);
    }
    return fits;
}

/* Returns false once it is too long or too deep, as aliases can make it. */
static bool print_node(struct tree tree, struct tree base, int depth, FILE *out)
{
    const yaml_node_t *node = tree.node;
    if (depth > DOCUMENT_MAX_DEPTH || ftell(out) > DOCUMENT_MAX_BYTES)
        return false;
    if (base.node && base.node->type != YAML_MAPPING_NODE)
        base.node = NULL; /* only mappings merge */
    bool fits = true;
    if (node_is_null(node)) {
        fputs("null", out);
    } else if (node->type == YAML_SCALAR_NODE) {
        scalar_print(node_text(node), out);
    } else if (node->type == YAML_SEQUENCE_NODE) {
        fputc('[', out);
        for (size_t i = 0; fits && i < node_length(node); i++) {
            fputs(i > 0 ? ", " : "", out);
            fits = print_node(subtree(tree, node->data.sequence.items.start[i]), (struct tree){0}, depth + 1, out);
        }
        fputc(']', out);
    } else if (base.node && node_length(node) + node_length(base.node) > MAX_MERGED_KEYS) {
        return false;
    } else {
        fputc('{', out);
        fits = print_pairs(tree, base, depth, out);
        fputc('}', out);
    }
    return fits;
}

enum tct_status node_to_text(struct tree tree, struct tree base, char **text, struct tct_error *error)
{
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return FAIL_NO_MEMORY(error);
    const bool fits = print_node(tree, base, 0, out);
    const bool is_whole = !ferror(out);
    if (fclose(out) == 0 && is_whole && fits)
        return TCT_OK;
    free(*text);
    *text = NULL;
    return fits ? FAIL_NO_MEMORY(error)
                : FAIL(error, TCT_INVALID, "aliases here expand too far, or refer to themselves");
}
