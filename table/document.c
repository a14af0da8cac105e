/* A YAML file as libyaml's tree. libyaml has no limits of its own, and takes quadratic time over nesting, anchors and
 * directives, so its tokens are looked over before it builds anything. */
#include "table/document.h"

#include "base/error.h"
#include "base/text.h"

enum {
    MAX_BYTES = 1024 * 1024,
    MAX_DEPTH = 32,
    MAX_ANCHORS = 512,
    MAX_SCALAR_BYTES = 200,
    MAX_PATH_SHOWN = 200,
};

struct source {
    const char *path;
    unsigned char *bytes;
    size_t size;
    struct tct_error *error;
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
    error_set(error, TCT_BAD_TABLE, 0, "%s:%zu:%zu: %s", shown(path), mark.line + 1, mark.column + 1, cause);
}

static enum tct_status read_file(struct source *source)
{
    FILE *file = fopen(source->path, "rbe");
    int failure = file ? 0 : errno;
    if (file) {
        source->size = fread(source->bytes, 1, MAX_BYTES + 1, file);
        failure = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (failure) {
        error_set(source->error, TCT_IO_ERROR, failure, "%s: cannot read the table", shown(source->path));
        return TCT_IO_ERROR;
    }
    if (source->size > MAX_BYTES)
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
                       "this is not text in UTF-8 (%s); save the table as UTF-8", parser->problem);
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
};

/* Why the token is not acceptable, or NULL. */
static const char *objection_to(const yaml_token_t *token, struct tally *tally)
{
    switch (token->type) {
    case YAML_BLOCK_SEQUENCE_START_TOKEN:
    case YAML_BLOCK_MAPPING_START_TOKEN:
    case YAML_FLOW_SEQUENCE_START_TOKEN:
    case YAML_FLOW_MAPPING_START_TOKEN:
        return ++tally->depth > MAX_DEPTH ? "nested deeper than the limit of 32" : NULL;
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
        if (token->data.scalar.length > MAX_SCALAR_BYTES)
            return "longer than the limit of 200 bytes for a key or value";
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
            status = FAIL_AT(source->error, source->path, next.start_mark, "a second document; a file holds one table");
        yaml_document_delete(&next);
    }
    if (found && status != TCT_OK)
        yaml_document_delete(kept);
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

enum tct_status document_load(const char *path, yaml_document_t *document, struct tct_error *error)
{
    struct source source = {path, malloc(MAX_BYTES + 1), 0, error};
    if (!source.bytes)
        return FAIL_NO_MEMORY(error);
    enum tct_status status = read_file(&source);
    if (status == TCT_OK)
        status = parse(&source, NULL);
    if (status == TCT_OK)
        status = parse(&source, document);
    free(source.bytes);
    return status;
}
