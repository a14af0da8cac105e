/* Reading a .msg file. Each line is a field, `type name` with an optional default, or a constant, `type NAME=value`.
 * A default is checked, since it may be a second field on the line, and then dropped: left-out fields are zero. */
#include "data/types/msg.h"

#include "base/text.h"
#include "data/types/scalar.h"
#include "data/types/spelling.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

struct line {
    size_t number;
    char *start;
    char *type, *name, *value; /* each ends in a terminator; `value` may be empty */
    bool is_constant;
    const char *fault; /* which of them a refusal is about */
};

#define REFUSE(line, at, error, ...) ((line)->fault = (at), FAIL(error, TCT_INVALID, __VA_ARGS__))

/* Cuts off the comment, the blanks before it, and the quotes around a value. A '#' between those is no comment. */
static char *trim_value(char *value, bool is_string)
{
    const char quote = *value;
    if (is_string && (quote == '"' || quote == '\'')) {
        char *end = value + 1;
        while (*end && *end != quote)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        if (*end) {
            char *to = value;
            for (const char *from = value + 1; from < end; from++)
                if (from[0] != '\\' || from[1] != quote)
                    *to++ = *from;
            *to = '\0';
            return value;
        }
    }
    char *end = value + strcspn(value, "#");
    while (end > value && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    return value;
}

/* Returns false for a line that has only blanks and a comment. */
static bool split(struct line *line)
{
    line->type = line->start + strspn(line->start, BLANKS);
    char *type_end = line->type + strcspn(line->type, BLANKS "#");
    line->name = type_end + strspn(type_end, BLANKS);
    char *name_end = line->name + strcspn(line->name, BLANKS "=#");
    char *rest = name_end + strspn(name_end, BLANKS);
    line->is_constant = *rest == '=';
    rest += line->is_constant;
    line->value = trim_value(rest + strspn(rest, BLANKS), strncmp(line->type, "string", 6) == 0);
    *type_end = *name_end = '\0';
    return *line->type != '\0';
}

static enum tct_status read_constant(struct line *line, struct definition *definition, struct tct_error *error)
{
    if (definition->constant_count == TYPE_MAX_CONSTANTS)
        return REFUSE(line, line->type, error, "more constants than the limit of %d", TYPE_MAX_CONSTANTS);
    for (size_t i = 0; i < definition->constant_count; i++)
        if (strcmp(definition->constants[i].name, line->name) == 0)
            return REFUSE(line, line->name, error, "two constants are named \"%s\"", line->name);
    struct type_constant *constants =
        reallocarray(definition->constants, definition->constant_count + 1, sizeof *constants);
    if (!constants)
        return FAIL_NO_MEMORY(error);
    definition->constants = constants;
    line->fault = line->name;
    return constant_read(line->name, line->type, line->value, &constants[definition->constant_count++], error);
}

static enum tct_status check_default(struct line *line, const struct type_field *field, struct tct_error *error)
{
    uint64_t number;
    struct tct_error cause;
    if (!*line->value || field->element == ELEMENT_STRING)
        return TCT_OK;
    if (field->element == ELEMENT_MESSAGE || (field->shape != SHAPE_SINGLE && *line->value != '['))
        return REFUSE(line, line->value, error, "\"%.64s\" is no default for %s; write one field on each line",
                      line->value, field->name);
    if (field->shape == SHAPE_SINGLE && scalar_parse(field->element, line->value, &number, &cause) != TCT_OK)
        return REFUSE(line, line->value, error, "the default of %s: %s", field->name, cause.message);
    return TCT_OK;
}

/* A name without a package is in the message's own. */
static enum tct_status qualify(struct line *line, const struct definition *definition, char inner[TYPE_NAME_SIZE],
                               struct tct_error *error)
{
    if (strchr(inner, '/'))
        return TCT_OK;
    if (strcmp(inner, "time") == 0 || strcmp(inner, "duration") == 0)
        return REFUSE(line, line->type, error, "%s is ROS 1's; write builtin_interfaces/%s", inner,
                      *inner == 't' ? "Time" : "Duration");
    char name[2 * TYPE_NAME_SIZE];
    text_format(name, sizeof name, "%.*s/msg/%s", (int)strcspn(definition->name, "/"), definition->name, inner);
    if (objection_to_ros_name(name)) {
        line->fault = line->type;
        return catalog_refuse_unknown(&(struct catalog){0}, inner, error);
    }
    text_copy(inner, TYPE_NAME_SIZE, name);
    return TCT_OK;
}

static enum tct_status read_field(struct line *line, struct definition *definition, struct tct_error *error)
{
    if (definition->field_count == TCT_MAX_FIELDS)
        return REFUSE(line, line->type, error, "more fields than the limit of %d", TCT_MAX_FIELDS);
    struct declaration declaration = {.line = line->number, .column = (size_t)(line->type - line->start) + 1};
    line->fault = line->type;
    if (field_read_type(line->type, &declaration.field, declaration.inner_name, error) != TCT_OK ||
        (declaration.field.element == ELEMENT_MESSAGE &&
         qualify(line, definition, declaration.inner_name, error) != TCT_OK))
        return TCT_INVALID;

    const char *objection = strchr(line->name, '[') ? "has a length, which goes after the type, as in float64[3] x"
                                                    : objection_to_snake_case(line->name);
    if (objection)
        return REFUSE(line, line->name, error, "the field's name \"%.64s\" %s", line->name, objection);
    for (size_t i = 0; i < definition->field_count; i++)
        if (strcmp(definition->fields[i].field.name, line->name) == 0)
            return REFUSE(line, line->name, error, "two fields are named \"%s\"", line->name);
    text_copy(declaration.field.name, sizeof declaration.field.name, line->name);

    struct declaration *fields = reallocarray(definition->fields, definition->field_count + 1, sizeof *fields);
    if (!fields)
        return FAIL_NO_MEMORY(error);
    definition->fields = fields;
    fields[definition->field_count++] = declaration;
    return check_default(line, &declaration.field, error);
}

static enum tct_status read_line(struct line *line, struct definition *definition, struct tct_error *error)
{
    if (!split(line))
        return TCT_OK;
    if (strcmp(line->type, "---") == 0)
        return REFUSE(line, line->type, error, "--- belongs in a service or an action, not in a message");
    if (!*line->name)
        return REFUSE(line, line->type, error, "a line is a type, a space and a name, as in \"float64 x\"");
    return (line->is_constant ? read_constant : read_field)(line, definition, error);
}

/* It cuts `text` into words. */
static enum tct_status read_lines(char *text, struct definition *definition, struct tct_error *error)
{
    char *next = text + (strncmp(text, "\ufeff", 3) == 0 ? 3 : 0);
    for (size_t number = 1; *next; number++) {
        struct line line = {number, next, .fault = next};
        char *end = next + strcspn(next, "\r\n");
        next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        struct tct_error cause;
        if (read_line(&line, definition, &cause) != TCT_OK)
            return FAIL(error, cause.status, "%s:%zu:%zu: %s", definition->path ? definition->path : definition->name,
                        number, (size_t)(line.fault - line.start) + 1, cause.message);
    }
    return TCT_OK;
}

enum tct_status msg_read(const char *name, const char *path, const char *text, size_t size,
                         struct definition **definition, struct tct_error *error)
{
    if (memchr(text, '\0', size))
        return FAIL(error, TCT_INVALID, "%s: this is not text in UTF-8; save it as UTF-8", path ? path : name);
    char *copy = strndup(text, size);
    struct definition *read = calloc(1, sizeof *read);
    enum tct_status status = TCT_OK;
    if (!copy || !read || (path && !(read->path = strdup(path))))
        status = FAIL_NO_MEMORY(error);
    if (status == TCT_OK) {
        text_copy(read->name, sizeof read->name, name);
        status = read_lines(copy, read, error);
    }
    free(copy);
    if (status == TCT_OK)
        *definition = read;
    else
        definition_free(read);
    return status;
}
