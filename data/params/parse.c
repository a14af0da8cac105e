/* From a mapping by name, as people type it, to a copy of the parameters' values. */
#include "base/error.h"
#include "base/text.h"
#include "data/params/params.h"
#include "data/types/value.h"
#include "table/document.h"

struct parser {
    struct params *params;
    unsigned copy;
    yaml_document_t document;
    json_t *keys;     /* true for each that has been given, and false for each that has a given field */
    yaml_mark_t mark; /* of what is being read */
};

/* Refuses a key that is an earlier one, a field of one, or has one as a field. */
static enum tct_status claim(struct parser *parser, const char *key, struct tct_error *error)
{
    char part[TCT_NAME_SIZE + TYPE_PATH_SIZE];
    for (const char *end = strchrnul(key, '.');; end = strchrnul(end + 1, '.')) {
        text_format(part, sizeof part, "%.*s", (int)(end - key), key);
        const json_t *earlier = json_object_get(parser->keys, part);
        if (json_is_true(earlier) || (earlier && !*end))
            return FAIL(error, TCT_INVALID, "\"%.200s\" is given twice", part);
        if (json_object_set_new_nocheck(parser->keys, part, json_boolean(!*end)) != 0)
            return FAIL_NO_MEMORY(error);
        if (!*end)
            return TCT_OK;
    }
}

/* A key is a parameter's name, which has no dot, and then perhaps the path of a field. */
static enum tct_status parse_pair(struct parser *parser, const yaml_node_pair_t *pair, struct tct_error *error)
{
    const yaml_node_t *key = yaml_document_get_node(&parser->document, pair->key);
    const char *text = node_text(key);
    const char *dot = strchrnul(text, '.');
    char name[2 * TCT_NAME_SIZE]; /* so that one which is cut is no parameter's */
    text_format(name, sizeof name, "%.*s", (int)(dot - text), text);
    parser->mark = key->start_mark;
    struct param *param;
    if (params_find(parser->params->runtime, name, &param, error) != TCT_OK)
        return TCT_NOT_FOUND;
    enum tct_status status =
        value_update(param->type, name, *dot ? dot + 1 : NULL, &parser->document,
                     yaml_document_get_node(&parser->document, pair->value), param_copy(param, parser->copy), error);
    if (status == TCT_OK)
        status = claim(parser, text, error);
    if (status != TCT_OK)
        counter_add(&param->record->refusals, 1);
    return status;
}

/* This comes first, since a line that is indented with no-break spaces leaves the one above it without a value. */
static enum tct_status check_spelling(struct parser *parser, const yaml_node_pair_t *pair, struct tct_error *error)
{
    const yaml_node_t *key = yaml_document_get_node(&parser->document, pair->key);
    parser->mark = key->start_mark;
    return *node_hint(key)
               ? FAIL(error, TCT_NOT_FOUND, "there is no parameter \"%.64s\"%s", node_text(key), node_hint(key))
               : TCT_OK;
}

static enum tct_status parse_root(struct parser *parser, const yaml_node_t *root, struct tct_error *error)
{
    parser->mark = root->start_mark;
    if (root->type != YAML_MAPPING_NODE)
        return FAIL(error, TCT_INVALID, "parameters are set by a mapping from their names, as in {kp: 70}%s",
                    node_hint(root));
    const yaml_node_pair_t *first = root->data.mapping.pairs.start;
    const yaml_node_pair_t *end = root->data.mapping.pairs.top;
    enum tct_status status = TCT_OK;
    for (const yaml_node_pair_t *pair = first; pair < end && status == TCT_OK; pair++)
        status = check_spelling(parser, pair, error);
    for (const yaml_node_pair_t *pair = first; pair < end && status == TCT_OK; pair++)
        status = parse_pair(parser, pair, error);
    return status;
}

/* A command line's words and Python's values come as one line in braces, which nobody has seen. */
static bool has_places(const yaml_node_t *root)
{
    return root->type != YAML_MAPPING_NODE || root->data.mapping.style != YAML_FLOW_MAPPING_STYLE ||
           root->end_mark.line > 0;
}

static enum tct_status check_limits(const struct parser *parser, struct tct_error *error)
{
    size_t at = 0;
    for (struct param *param; (param = slots_next(parser->params->list, &at));) {
        if (json_object_get(parser->keys, param->name) &&
            limits_check(&param->limits, param->type, param->name, param_copy(param, parser->copy), error) != TCT_OK) {
            counter_add(&param->record->refusals, 1);
            return TCT_INVALID;
        }
    }
    return TCT_OK;
}

enum tct_status params_parse(struct params *params, const char *yaml, unsigned copy, struct tct_error *error)
{
    static const char label[] = "the parameters";
    struct parser parser = {params, .copy = copy};
    enum tct_status status = document_parse(label, yaml, &parser.document, error);
    if (status != TCT_OK)
        return status;
    const yaml_node_t *root = yaml_document_get_root_node(&parser.document);
    struct tct_error cause = {0};
    parser.keys = json_object();
    if (!parser.keys)
        status = FAIL_NO_MEMORY(error);
    else if (!root)
        status = FAIL(error, TCT_INVALID, "nothing was set: the text is empty, or has only comments");
    else if (parse_root(&parser, root, &cause) == TCT_OK)
        status = check_limits(&parser, error);
    else if (has_places(root))
        status = FAIL(error, cause.status, "%s:%zu:%zu: %s", label, parser.mark.line + 1, parser.mark.column + 1,
                      cause.message);
    else
        status = error_pass(error, &cause);
    json_decref(parser.keys);
    yaml_document_delete(&parser.document);
    return status;
}
