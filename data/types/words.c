/* From a command line's `field=value` words to one YAML mapping. The words are first gathered in a tree, whose leaves
 * are their values, so that `a.b=1 a.c=2` gives `a` once. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/types/type.h"
#include "table/document.h"

#include <jansson.h>

/* A value that starts with a bracket, a brace or a quote is YAML, and its leaf is an array of that text. Any other is
 * a scalar as it stands, and its leaf a string, so that `note=a: b #1` loses nothing. */
static json_t *leaf_of(const char *path, const char *value, struct tct_error *error)
{
    char *text = NULL;
    value += strspn(value, " ");
    if (*value && strchr("[{\"'", *value)) {
        yaml_document_t document;
        if (document_parse(path, value, &document, error) != TCT_OK)
            return NULL;
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        /* Only an empty string in quotes leaves the document without a root. */
        const enum tct_status status =
            root ? node_to_text((struct tree){&document, root}, (struct tree){0}, &text, error) : TCT_OK;
        value = "";
        yaml_document_delete(&document);
        if (status != TCT_OK)
            return NULL;
    }
    json_t *leaf = text ? json_pack("[s]", text) : json_string(value);
    free(text);
    if (!leaf)
        error_set(error, TCT_INVALID, 0, "%s: the value is not text in UTF-8", path);
    return leaf;
}

static enum tct_status plant(json_t *tree, const char *path, json_t *leaf, struct tct_error *error)
{
    char names[TYPE_PATH_SIZE];
    text_copy(names, sizeof names, path);
    char *rest = names;
    for (int depth = 0; depth <= TYPE_MAX_DEPTH; depth++) {
        const char *name = strsep(&rest, ".");
        json_t *member = json_object_get(tree, name);
        if (member && (!rest || !json_is_object(member)))
            return FAIL(error, TCT_INVALID, "\"%.*s\" is given twice", (int)(strchr(name, '\0') - names), path);
        if (!rest)
            return json_object_set(tree, name, leaf) == 0 ? TCT_OK : FAIL_NO_MEMORY(error);
        if (!member && json_object_set_new(tree, name, member = json_object()) != 0)
            return FAIL_NO_MEMORY(error);
        tree = member;
    }
    return FAIL(error, TCT_INVALID, "\"%.200s\" is nested deeper than any type", path);
}

static enum tct_status add_word(json_t *tree, const char *word, struct tct_error *error)
{
    char path[TYPE_PATH_SIZE];
    const size_t length = word ? strcspn(word, "=") : 0;
    if (length == 0 || !word[length] || length >= sizeof path)
        return FAIL(error, TCT_INVALID,
                    "\"%.64s\" is not name=value; put a word that has spaces in quotes, as 'position=[0.5, 1]'",
                    word ? word : "");
    text_format(path, sizeof path, "%.*s", (int)length, word);
    if (strchr(path, '['))
        return FAIL(error, TCT_INVALID, "\"%.64s\" names one item; give the whole list, as 'position=[0.5, 1]'", path);
    json_t *leaf = leaf_of(path, word + length + 1, error);
    if (!leaf)
        return TCT_INVALID;
    const enum tct_status status = plant(tree, path, leaf, error);
    json_decref(leaf);
    return status;
}

static void print_tree(json_t *tree, FILE *out)
{
    const char *name, *separator = "";
    json_t *member;
    fputc('{', out);
    json_object_foreach(tree, name, member) {
        fputs(separator, out);
        scalar_print(name, out);
        fputs(": ", out);
        if (json_is_object(member))
            print_tree(member, out);
        else if (json_is_array(member))
            fputs(json_string_value(json_array_get(member, 0)), out);
        else
            scalar_print(json_string_value(member), out);
        separator = ", ";
    }
    fputc('}', out);
}

static enum tct_status tree_to_text(json_t *tree, char **yaml, struct tct_error *error)
{
    size_t size;
    FILE *out = open_memstream(yaml, &size);
    if (!out)
        return FAIL_NO_MEMORY(error);
    print_tree(tree, out);
    const bool is_whole = !ferror(out);
    if (fclose(out) == 0 && is_whole)
        return TCT_OK;
    free(*yaml);
    *yaml = NULL;
    return FAIL_NO_MEMORY(error);
}

enum tct_status tct_value_from_words(const char *const *words, size_t count, char **yaml, struct tct_error *error)
{
    if ((!words && count > 0) || !yaml)
        return FAIL(error, TCT_INVALID, "%s needs words and a pointer for the text", __func__);
    *yaml = NULL;
    enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    json_t *tree = json_object();
    status = tree ? TCT_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count && status == TCT_OK; i++)
        status = add_word(tree, words[i], error);
    if (status == TCT_OK)
        status = tree_to_text(tree, yaml, error);
    json_decref(tree);
    return status;
}
