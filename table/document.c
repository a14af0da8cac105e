/* A YAML file as libyaml's tree. libyaml has no limits of its own, and takes quadratic time over nesting, anchors and
 * directives, so its tokens are looked over before it builds anything. */
#include "table/document.h"

#include "base/error.h"
#include "base/text.h"
#include "table/quantity.h"

enum {
    MAX_ANCHORS = 512,
    MAX_PATH_SHOWN = 200,
};

struct source {
    const char *path;
    const unsigned char *bytes;
    size_t size;
    struct tct_error *error;
    bool is_value; /* and not a table's file */
};

/* The end of a very long path, so that the cause still fits in the message. */
static const char *shown(const char *path)
{
    size_t length = strlen(path);
    return length > MAX_PATH_SHOWN ? path + length - MAX_PATH_SHOWN : path;
}

void document_complain(struct tct_error *error, const char *path, yaml_mark_t mark, const char *format, ...)
{
    char cause[sizeof error->message];
    va_list values;
    va_start(values, format);
    text_vformat(cause, sizeof cause, format, values);
    va_end(values);
    if (mark.line == NO_MARK.line)
        error_set(error, TCT_BAD_TABLE, 0, "%s: %s", shown(path), cause);
    else
        error_set(error, TCT_BAD_TABLE, 0, "%s:%zu:%zu: %s", shown(path), mark.line + 1, mark.column + 1, cause);
}

static enum tct_status read_file(struct source *source, unsigned char *bytes)
{
    FILE *file = fopen(source->path, "rbe");
    int failure = file ? 0 : errno;
    if (file) {
        source->size = fread(bytes, 1, DOCUMENT_MAX_BYTES + 1, file);
        failure = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (failure) {
        error_set(source->error, TCT_IO_ERROR, failure, "%s: cannot read the table", shown(source->path));
        return TCT_IO_ERROR;
    }
    if (source->size > DOCUMENT_MAX_BYTES)
        return FAIL_AT(source->error, source->path, (yaml_mark_t){0}, "the file is larger than the limit of 1MiB");
    return TCT_OK;
}

/* For bytes that it cannot decode libyaml gives only an offset. */
static yaml_mark_t mark_at(const struct source *source, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset && i < source->size; i++) {
        mark.line += source->bytes[i] == '\n';
        mark.column = source->bytes[i] == '\n' ? 0 : mark.column + 1;
    }
    return mark;
}

static enum tct_status refuse_syntax(const struct source *source, const yaml_parser_t *parser)
{
    if (!parser->problem)
        return FAIL_NO_MEMORY(source->error);
    if (parser->error == YAML_READER_ERROR)
        return FAIL_AT(source->error, source->path, mark_at(source, parser->problem_offset),
                       "this is not text in UTF-8 (%s)%s", parser->problem,
                       source->is_value ? "" : "; save the table as UTF-8");
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return FAIL_AT(source->error, source->path, parser->problem_mark, "YAML takes no tab here; use spaces");
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '`')
        return FAIL_AT(source->error, source->path, parser->problem_mark,
                       "a backtick is not YAML; remove the code fence");
    const unsigned char *lookalike = memmem(source->bytes, source->size, "\u00a0", 2);
    if (lookalike)
        return FAIL_AT(source->error, source->path, parser->problem_mark,
                       "%s; line %zu has a no-break space, which YAML does not take for a space", parser->problem,
                       mark_at(source, (size_t)(lookalike - source->bytes)).line + 1);
    const char *advice = strstr(parser->problem, "mapping values") || strstr(parser->problem, "expected ':'")
                             ? "; check the indentation, and that each colon has a space after it"
                             : "";
    if (!parser->context)
        return FAIL_AT(source->error, source->path, parser->problem_mark, "%s%s", parser->problem, advice);
    return FAIL_AT(source->error, source->path, parser->problem_mark, "%s (line %zu): %s%s", parser->context,
                   parser->context_mark.line + 1, parser->problem, advice);
}

struct tally {
    int depth;
    int anchors;
    size_t word_end; /* where the last token ended, if it was a word without quotes; else 0 */
};

/* Why the token is not acceptable, or NULL. */
static const char *objection_to(const yaml_token_t *token, struct tally *tally)
{
    const bool follows_word = tally->word_end > 0 && token->start_mark.index == tally->word_end;
    const bool is_word = token->type == YAML_SCALAR_TOKEN && token->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    tally->word_end = is_word ? token->end_mark.index : 0;
    if (follows_word && token->type == YAML_FLOW_SEQUENCE_START_TOKEN)
        return "between braces YAML ends a value at '['; quote the value, as in \"float64[12]\"";

    switch (token->type) {
    case YAML_BLOCK_SEQUENCE_START_TOKEN:
    case YAML_BLOCK_MAPPING_START_TOKEN:
    case YAML_FLOW_SEQUENCE_START_TOKEN:
    case YAML_FLOW_MAPPING_START_TOKEN:
        return ++tally->depth > DOCUMENT_MAX_DEPTH ? "nested deeper than the limit of 32" : NULL;
    case YAML_BLOCK_END_TOKEN:
    case YAML_FLOW_SEQUENCE_END_TOKEN:
    case YAML_FLOW_MAPPING_END_TOKEN:
        return --tally->depth < 0 ? "this closes nothing" : NULL;
    case YAML_ANCHOR_TOKEN:
        return ++tally->anchors > MAX_ANCHORS ? "more anchors than the limit of 512" : NULL;
    case YAML_TAG_TOKEN:
    case YAML_TAG_DIRECTIVE_TOKEN:
        return "YAML tags have no meaning in a table; remove it, or quote a value that starts with '!'";
    case YAML_SCALAR_TOKEN:
        return memchr(token->data.scalar.value, 0, token->data.scalar.length) ? "has a NUL character" : NULL;
    default:
        return NULL;
    }
}

static enum tct_status check_tokens(const struct source *source, yaml_parser_t *parser)
{
    struct tally tally = {0};
    for (yaml_token_t token; yaml_parser_scan(parser, &token);) {
        const char *objection = objection_to(&token, &tally);
        const yaml_mark_t mark = token.start_mark;
        bool last = token.type == YAML_STREAM_END_TOKEN;
        yaml_token_delete(&token);
        if (objection)
            return FAIL_AT(source->error, source->path, mark, "%s", objection);
        if (last)
            return TCT_OK;
    }
    return refuse_syntax(source, parser);
}

static bool is_blank(yaml_document_t *document)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    return !root || (root->type == YAML_SCALAR_NODE && root->data.scalar.length == 0);
}

/* Keeps the one document that has content; a stray `---` makes a blank one. */
static enum tct_status load_only_document(const struct source *source, yaml_parser_t *parser, yaml_document_t *kept)
{
    bool found = false;
    enum tct_status status = TCT_OK;
    for (bool more = true; more && status == TCT_OK;) {
        yaml_document_t next;
        if (!yaml_parser_load(parser, &next)) {
            status = refuse_syntax(source, parser);
            break;
        }
        more = yaml_document_get_root_node(&next) != NULL;
        if (!is_blank(&next) && !found) {
            *kept = next;
            found = true;
            continue;
        }
        if (!is_blank(&next))
            status = FAIL_AT(source->error, source->path, next.start_mark, "a second document; %s",
                             source->is_value ? "a value is one" : "a file holds one table");
        yaml_document_delete(&next);
    }
    if (found && status != TCT_OK)
        yaml_document_delete(kept);
    if (!found && status == TCT_OK && source->is_value)
        return yaml_document_initialize(kept, NULL, NULL, NULL, 1, 1) ? TCT_OK : FAIL_NO_MEMORY(source->error);
    if (!found && status == TCT_OK)
        return FAIL_AT(source->error, source->path, (yaml_mark_t){0},
                       "the file is empty; a table starts \"tactus: 1\"");
    return status;
}

/* With no document, only checks the tokens. */
static enum tct_status parse(const struct source *source, yaml_document_t *document)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return FAIL_NO_MEMORY(source->error);
    yaml_parser_set_input_string(&parser, source->bytes, source->size);
    enum tct_status status = document ? load_only_document(source, &parser, document) : check_tokens(source, &parser);
    yaml_parser_delete(&parser);
    return status;
}

enum tct_status document_load(const char *path, yaml_document_t *document, size_t *size, struct tct_error *error)
{
    unsigned char *bytes = malloc(DOCUMENT_MAX_BYTES + 1);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    struct source source = {path, bytes, .error = error};
    enum tct_status status = read_file(&source, bytes);
    if (status == TCT_OK)
        status = parse(&source, NULL);
    if (status == TCT_OK)
        status = parse(&source, document);
    free(bytes);
    *size = source.size;
    return status;
}

enum tct_status document_parse(const char *label, const char *text, yaml_document_t *document, struct tct_error *error)
{
    struct tct_error cause;
    const struct source source = {label, (const unsigned char *)text, strnlen(text, DOCUMENT_MAX_BYTES + 1), &cause,
                                  true};
    if (source.size > DOCUMENT_MAX_BYTES)
        return FAIL(error, TCT_INVALID, "%s is longer than the limit of 1MiB", label);
    enum tct_status status = parse(&source, NULL);
    if (status == TCT_OK)
        status = parse(&source, document);
    if (status == TCT_BAD_TABLE)
        return FAIL(error, TCT_INVALID, "%s", cause.message);
    return status == TCT_OK ? TCT_OK : FAIL_NO_MEMORY(error);
}

size_t node_length(const yaml_node_t *node)
{
    if (node->type == YAML_SEQUENCE_NODE)
        return (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
    return node->type == YAML_MAPPING_NODE ? (size_t)(node->data.mapping.pairs.top - node->data.mapping.pairs.start)
                                           : 0;
}

bool text_reads_as_null(const char *text)
{
    return !*text || word_matches(text, "~") || word_matches(text, "null");
}

bool node_is_null(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           text_reads_as_null(node_text(node));
}

const char *node_hint(const yaml_node_t *node)
{
    const char *colon = strchr(node_text(node), ':');
    if (strstr(node_text(node), "\u00a0"))
        return "; it has a no-break space, which YAML does not take for a space";
    return colon && colon[1] != ' ' ? "; YAML needs a space after the colon" : "";
}
