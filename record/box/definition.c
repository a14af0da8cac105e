/* Definitions as JSON, and back. */
#include "record/box/definition.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "data/types/value.h"

#include <stdlib.h>
#include <string.h>

static const char *const kind_words[DEFINES_UNKNOWN] = {"runtime", "channel", "cycle", "task",
                                                        "param",   "command", "state"};

struct loaded_definition {
    struct box_definition definition;
    json_t *json; /* which holds its texts */
};

char *definition_print(const struct box_definition *definition)
{
    json_t *json = json_pack("{ss ss ss* ss* sI ss* sb si}", "kind", kind_words[definition->kind], "name",
                             definition->name, "cycle", definition->cycle, "table", definition->table, "size",
                             (json_int_t)definition->size, "type", tct_type_identify(definition->type).description,
                             "recorded", definition->is_recorded, "track", definition->track);
    char *line = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return line;
}

enum tct_status definition_type(const struct tct_type *type, size_t size, struct tct_type **given,
                                struct tct_error *error)
{
    char bytes[32];
    text_format(bytes, sizeof bytes, "uint8[%zu]", size);
    *given = type_retain(type);
    return type ? TCT_OK : tct_type_resolve(NULL, bytes, NULL, 0, given, error);
}

static bool is_name(const char *text)
{
    return *text && strlen(text) < TCT_NAME_SIZE && text_is_printable(text);
}

static enum tct_status load(struct loaded_definition *loaded, struct tct_error *error)
{
    struct box_definition *definition = &loaded->definition;
    const char *kind = "";
    const char *description = NULL;
    json_int_t size = 0;
    int is_recorded = 0;
    int track = 0;
    if (json_unpack(loaded->json, "{ss ss s?s s?s sI s?s sb si}", "kind", &kind, "name", &definition->name, "cycle",
                    &definition->cycle, "table", &definition->table, "size", &size, "type", &description, "recorded",
                    &is_recorded, "track", &track) != 0 ||
        size < 0 || size > TYPE_MAX_BYTES || !is_name(definition->name) ||
        (definition->cycle && !is_name(definition->cycle)))
        return FAIL(error, TCT_IO_ERROR, "a definition is damaged");
    while (definition->kind < DEFINES_UNKNOWN && strcmp(kind_words[definition->kind], kind) != 0)
        definition->kind++;
    definition->size = (size_t)size;
    definition->is_recorded = is_recorded;
    definition->track = (uint8_t)track;
    definition->cycle = definition->cycle ? definition->cycle : "";

    struct tct_type *type = NULL;
    const enum tct_status status = description ? tct_type_load(description, &type, error) : TCT_OK;
    definition->type = type;
    if (status == TCT_OK && type && type_root(type)->size != definition->size)
        return FAIL(error, TCT_IO_ERROR, "the definition of \"%s\" is damaged", definition->name);
    return status;
}

static void free_loaded(struct loaded_definition *loaded)
{
    type_release((struct tct_type *)loaded->definition.type);
    json_decref(loaded->json);
    free(loaded);
}

static enum tct_status append(struct definitions *definitions, const char *line, size_t size, struct tct_error *error)
{
    if (definitions->count == MOST_DEFINITIONS)
        return FAIL(error, TCT_IO_ERROR, "there are more than %d definitions", MOST_DEFINITIONS);
    if (!definitions->each)
        definitions->each = calloc(MOST_DEFINITIONS, sizeof(struct loaded_definition *));
    struct loaded_definition *loaded = definitions->each ? calloc(1, sizeof *loaded) : NULL;
    if (!loaded)
        return FAIL_NO_MEMORY(error);
    loaded->json = json_loadb(line, size, 0, NULL);
    const enum tct_status status = load(loaded, error);
    if (status == TCT_OK)
        definitions->each[definitions->count++] = loaded;
    else
        free_loaded(loaded);
    return status;
}

enum tct_status definitions_load(struct definitions *definitions, const char *text, size_t size,
                                 struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (const char *line = text, *end; status == TCT_OK && (end = memchr(line, '\n', size - (size_t)(line - text)));
         line = end + 1)
        status = append(definitions, line, (size_t)(end - line), error);
    return status;
}

void definitions_free(struct definitions *definitions)
{
    for (size_t id = 0; id < definitions->count; id++)
        free_loaded(definitions->each[id]);
    free(definitions->each);
    *definitions = (struct definitions){0};
}

const struct box_definition *definitions_get(const struct definitions *definitions, size_t id,
                                             enum definition_kind kind)
{
    const struct box_definition *definition = id < definitions->count ? &definitions->each[id]->definition : NULL;
    return definition && definition->kind == kind ? definition : NULL;
}

const struct box_definition *definitions_find(const struct definitions *definitions, enum definition_kind kind,
                                              const char *name)
{
    for (size_t id = 0; id < definitions->count; id++)
        if (definitions_get(definitions, id, kind) && strcmp(definitions->each[id]->definition.name, name) == 0)
            return &definitions->each[id]->definition;
    return NULL;
}
