/* A type's name and definition as ROS 2 writes them, for readers that have no Tactus. */
#include "base/hash.h"
#include "base/text.h"
#include "data/types/c_names.h"
#include "data/types/ros_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "================================================================================"

/* For field types of numbers and strings, which are the same in every table. */
#define FIELDS_PACKAGE "tactus_fields"

/* A package's name is lower snake case. rosbags takes one that starts like a bool for the default of the field above.
 */
struct cdr_name ros_package_name(const char *text)
{
    struct c_name name = c_name_format("%s", text);
    name.text[TCT_NAME_SIZE - 1] = '\0';
    for (char *at = name.text; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    const bool is_fit = *name.text >= 'a' && strncmp(name.text, "true", 4) != 0 && strncmp(name.text, "false", 5) != 0;
    struct cdr_name fit;
    text_copy(fit.text, sizeof fit.text, c_name_format("%s%s", is_fit ? "" : "tactus_", name.text).text);
    return fit;
}

/* Appends "left_leg" as "LeftLeg". Returns false if that loses an underscore, as one before a digit is lost. */
static bool append_camel_case(struct cdr_name *name, const char *snake)
{
    bool is_reversible = true;
    for (const char *at = snake; *at; at++) {
        const bool begins_word = at == snake || at[-1] == '_';
        if (*at != '_')
            text_append(name->text, sizeof name->text, "%c", begins_word && *at >= 'a' ? *at - 'a' + 'A' : *at);
        is_reversible &= !begins_word || *at >= 'a';
    }
    return is_reversible;
}

static void append_hash(struct cdr_name *name, const char *text)
{
    text_append(name->text, sizeof name->text, "X%08" PRIx64, hash_text(HASH_START, text) >> 32);
}

/* Such as Float64Array3, String31 and JointsSequence4, with a hash after one of messages. */
static void append_bare(struct cdr_name *name, const struct type_field *field)
{
    const char *inner = field->message ? field->message->name : element_facts[field->element].name;
    append_camel_case(name, strchr(inner, '/') ? strrchr(inner, '/') + 1 : inner);
    if (field->element == ELEMENT_STRING && !field->is_string_unbounded)
        text_append(name->text, sizeof name->text, "%zu", field->string_bound);
    if (field->shape != SHAPE_SINGLE)
        text_append(name->text, sizeof name->text, "%s", field->shape == SHAPE_ARRAY ? "Array" : "Sequence");
    if (field->shape != SHAPE_SINGLE && !field->is_unbounded)
        text_append(name->text, sizeof name->text, "%zu", field->length);
    if (field->message)
        append_hash(name, inner);
}

struct cdr_name ros_message_name(const struct type_message *message, const char *package, const char *middle)
{
    struct cdr_name name;
    const char *slash = strchr(message->name, '/');
    if (slash) {
        text_format(name.text, sizeof name.text, "%.*s%s%s", (int)(slash - message->name), message->name, middle,
                    strrchr(slash, '/') + 1);
        return name;
    }
    name = ros_package_name(package);
    text_append(name.text, sizeof name.text, "%s", middle);
    if (!*message->name)
        append_bare(&name, message->fields);
    else if (!append_camel_case(&name, message->name))
        append_hash(&name, message->name);
    return name;
}

struct cdr_name cdr_type_name(const struct tct_type *type, const char *package)
{
    const bool is_in_every_table = type_is_bare(type) && !type_root(type)->fields[0].message;
    return ros_message_name(type_root(type), is_in_every_table ? FIELDS_PACKAGE : package, "/msg/");
}

/* Without quotes an empty string, a '#' or a blank at either end would be lost. */
static void print_string_constant(const char *text, FILE *out)
{
    const bool is_plain = *text && !strpbrk(text, "\"'\\#= ");
    fputs(is_plain ? "" : "\"", out);
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    fputs(is_plain ? "" : "\"", out);
}

/* The readers agree on no spelling for a number that is not finite, so such a constant is a comment. */
static void print_constant(const struct type_constant *constant, FILE *out)
{
    const struct element_facts *facts = &element_facts[constant->element];
    const bool is_comment = facts->is_float && strchr(constant->value, 'n');
    fprintf(out, "%s%s %s=", is_comment ? "# " : "", facts->name, constant->name);
    if (constant->element == ELEMENT_STRING)
        print_string_constant(constant->value, out);
    else
        fputs(constant->value, out);
    fputc('\n', out);
}

static void print_field(const struct type_field *field, const char *package, FILE *out)
{
    if (field->message)
        fputs(ros_message_name(field->message, package, "/").text, out);
    else
        fputs(element_facts[field->element].name, out);
    if (field->element == ELEMENT_STRING && !field->is_string_unbounded)
        fprintf(out, "<=%zu", field->string_bound);
    if (field->is_unbounded)
        fputs("[]", out);
    else if (field->shape != SHAPE_SINGLE)
        fprintf(out, "[%s%zu]", field->shape == SHAPE_SEQUENCE ? "<=" : "", field->length);
    fprintf(out, " %s\n", field->name);
}

/* Foxglove passes over a message of constants that lacks the placeholder. */
void ros_print_members(const struct type_message *message, const char *package, FILE *out)
{
    for (size_t i = 0; i < message->constant_count; i++)
        print_constant(&message->constants[i], out);
    for (size_t i = 0; i < message->field_count; i++)
        print_field(&message->fields[i], package, out);
    if (message->field_count == 0)
        fputs("uint8 " ROS_PLACEHOLDER_FIELD "\n", out);
}

bool ros_message_comes_again(const struct tct_type *type, const struct type_message *message)
{
    for (size_t i = message->index + 1; i < type->message_count; i++)
        if (strcmp(type->messages[i]->name, message->name) == 0)
            return true;
    return false;
}

char *cdr_definition(const struct tct_type *type, const char *package)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    ros_print_members(type_root(type), package, out);
    for (size_t i = type->message_count - 1; i-- > 0;) {
        if (ros_message_comes_again(type, type->messages[i]))
            continue;
        fprintf(out, SEPARATOR "\nMSG: %s\n", ros_message_name(type->messages[i], package, "/").text);
        ros_print_members(type->messages[i], package, out);
    }
    const bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return text;
    free(text);
    return NULL;
}
