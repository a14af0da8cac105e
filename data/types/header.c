/* Writing a C header for some types. Every name is claimed before it is used, so that two things which would get the
 * same one are refused here, with both named, and not by the user's compiler. */
#include "data/types/header.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "data/types/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LITERAL_WIDTH = 100
};

static void lack_memory(struct header *header)
{
    if (header->failure.status == TCT_OK)
        error_set(&header->failure, TCT_NO_MEMORY, 0, "out of memory");
}

void header_begin(struct header *header, const char *prefix)
{
    *header = (struct header){.prefix = c_name_format("%.63s", prefix), .owners = json_object()};
    if (header->prefix.text[0] < 'A') /* it is empty, or starts with a digit */
        header->prefix = c_name_format("table_%.63s", prefix);
    header->macro_prefix = c_name_upper(header->prefix);
    header->structs.stream = open_memstream(&header->structs.text, &header->structs.size);
    header->functions.stream = open_memstream(&header->functions.text, &header->functions.size);
    header->overloads.stream = open_memstream(&header->overloads.text, &header->overloads.size);
    header->tags = malloc(TYPE_MAX_MESSAGES * sizeof *header->tags);
    if (!header->owners || !header->structs.stream || !header->functions.stream || !header->overloads.stream ||
        !header->tags)
        lack_memory(header);
}

/* Returns whether the name is new, so that what it names is yet to be written. `variant` tells apart owners that are
 * described alike. */
static bool claim(struct header *header, struct c_name name, const char *noun, const char *owner, uint64_t variant)
{
    if (header->failure.status != TCT_OK)
        return false;
    char text[2 * TYPE_NAME_SIZE];
    const int variant_length = 16;
    text_format(text, sizeof text, "%0*" PRIx64 "%s \"%s\"", variant_length, variant, noun, owner);
    const char *earlier = json_string_value(json_object_get(header->owners, name.text));
    if (earlier && strcmp(earlier, text) != 0)
        error_set(&header->failure, TCT_INVALID, 0, "the %s and the %s would both be %s in C; rename one of them",
                  earlier + variant_length, text + variant_length, name.text);
    if (!earlier && json_object_set_new(header->owners, name.text, json_string(text)) != 0)
        lack_memory(header);
    return !earlier;
}

/* As a string literal, in pieces on lines of their own if it is long. A '?' could begin a trigraph. */
static void print_literal(const char *text, const char *line_break, FILE *out)
{
    fputc('"', out);
    for (int width = 0; *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '?')
            width += fprintf(out, "\\%c", *text);
        else
            width += fprintf(out, *text >= ' ' && *text <= '~' ? "%c" : "\\%03o", (unsigned char)*text);
        if (line_break && width >= LITERAL_WIDTH && text[1]) {
            fprintf(out, "\"%s\"", line_break);
            width = 0;
        }
    }
    fputc('"', out);
}

static void print_constant_value(const struct type_constant *constant, FILE *out)
{
    const struct element_facts *facts = &element_facts[constant->element];
    const char *value = constant->value;
    const char *suffix = constant->element == ELEMENT_FLOAT32 ? "f" : "";
    if (constant->element == ELEMENT_STRING)
        print_literal(value, NULL, out);
    else if (strcmp(value, ".nan") == 0)
        fprintf(out, "__builtin_nan%s(\"\")", suffix);
    else if (strstr(value, ".inf"))
        fprintf(out, "(%s__builtin_inf%s())", *value == '-' ? "-" : "", suffix);
    else if (strcmp(value, "-9223372036854775808") == 0) /* whose digits alone fit no signed type */
        fputs("INT64_MIN", out);
    else if (facts->size == sizeof(int64_t) && !facts->is_float)
        fprintf(out, "(%sINT64_C(%s))", facts->is_signed ? "" : "U", value);
    else
        fprintf(out, *value == '-' ? "(%s%s)" : "%s%s", value, constant->element == ELEMENT_UINT32 ? "u" : suffix);
}

static void add_constants(struct header *header, const struct type_message *message)
{
    FILE *out = header->structs.stream;
    for (const struct type_constant *each = message->constants; each < message->constants + message->constant_count;
         each++) {
        const struct c_name name =
            c_name_upper(c_name_format("%s_%s_%s", header->prefix.text, c_name_stem(message).text, each->name));
        if (!claim(header, name, "constant of", message->name, 0))
            continue;
        fprintf(out, "#define %s ", name.text);
        print_constant_value(each, out);
        fputc('\n', out);
    }
}

/* As in "double items[12];". */
static void print_items(const struct header *header, const struct type_field *field, const char *name, FILE *out)
{
    if (field->message)
        fprintf(out, "struct %s %s", header->tags[field->message->index].text, name);
    else
        fprintf(out, "%s %s", element_facts[field->element].c_type, name);
    if (field->shape != SHAPE_SINGLE)
        fprintf(out, "[%zu]", field->length);
    if (field->element == ELEMENT_STRING)
        fprintf(out, "[%zu]", field->item_size);
    fputs(";\n", out);
}

static void print_declaration(const struct header *header, const struct type_field *field, const char *name,
                              const char *indent, FILE *out)
{
    if (field->shape != SHAPE_SEQUENCE) {
        print_items(header, field, name, out);
        return;
    }
    fprintf(out, "struct {\n%s    uint32_t count;\n%s    ", indent, indent);
    print_items(header, field, "items", out);
    fprintf(out, "%s} %s;\n", indent, name);
}

static void print_assertions(const struct header *header, const struct type_message *message, FILE *out)
{
    const char *macro = header->macro_prefix.text;
    const char *tag = header->tags[message->index].text;
    fprintf(out, "%s_ASSERT(sizeof(struct %s) == %zu);\n", macro, tag, message->size);
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        const struct c_name name = c_name_of_field(field);
        fprintf(out, "%s_ASSERT(offsetof(struct %s, %s) == %zu);\n", macro, tag, name.text, field->offset);
        if (field->shape == SHAPE_SEQUENCE)
            fprintf(out, "%s_ASSERT(offsetof(struct %s, %s.items) == %zu);\n", macro, tag, name.text,
                    field->items_offset);
    }
}

/* Prints the initializer of a struct tct_type_id. `__extension__` lets the description be longer than the 4095 bytes
 * that C promises. */
static void print_id_fields(const char *c_type, const struct tct_type *type, FILE *out)
{
    fprintf(out, "{\n        sizeof(%s), UINT64_C(0x%016" PRIx64 "),\n        __extension__ ", c_type,
            type_root(type)->hash);
    print_literal(type->description, "\n        ", out);
    fputc('}', out);
}

/* <tactus/type.hpp> finds a type's fields by this overload. It is a template so that it needs no header of Tactus. */
static void add_overload(struct header *header, const char *c_type, const struct tct_type *type)
{
    FILE *out = header->overloads.stream;
    fprintf(out, "\ntemplate <typename Id> constexpr Id tct_type_id_of(const %s *, Id *)\n{\n    return ", c_type);
    print_id_fields(c_type, type, out);
    fputs(";\n}\n", out);
}

/* Adds a message to `type`, after those in it. `copies` has the ones that are there already, by their old index. */
static bool copy_message(struct tct_type *type, const struct type_message *message, const struct type_message **copies)
{
    if (copies[message->index])
        return true;
    for (size_t i = 0; i < message->field_count; i++)
        if (message->fields[i].message && !copy_message(type, message->fields[i].message, copies))
            return false;
    struct type_message *copy = message_create(message->name, message->field_count, message->constant_count);
    if (!copy)
        return false;
    for (size_t i = 0; i < message->field_count; i++) {
        copy->fields[i] = message->fields[i];
        if (copy->fields[i].message)
            copy->fields[i].message = copies[copy->fields[i].message->index];
    }
    for (size_t i = 0; i < message->constant_count; i++)
        copy->constants[i] = message->constants[i];
    return type_add(type, copy, &copies[message->index], NULL) == TCT_OK;
}

/* A struct that is only a field here may be the whole of another table's channel, so each gets a description. */
static void add_struct_overload(struct header *header, const struct type_message *message)
{
    const struct type_message *copies[TYPE_MAX_MESSAGES] = {0};
    struct tct_type *type = type_create();
    struct c_name c_type;
    text_format(c_type.text, sizeof c_type.text, "struct %s", header->tags[message->index].text);
    if (type && copy_message(type, message, copies) && type_describe(type, NULL) == TCT_OK)
        add_overload(header, c_type.text, type);
    else
        lack_memory(header);
    type_release(type);
}

static void add_struct(struct header *header, const struct type_message *message)
{
    FILE *out = header->structs.stream;
    const struct c_name *tag = &header->tags[message->index];
    if (!claim(header, *tag, "type", *message->name ? message->name : field_spell_type(message->fields).text,
               message->identity))
        return;
    fputc('\n', out);
    if (strchr(message->name, '/'))
        fprintf(out, "/* %s */\n", message->name);
    fprintf(out, "struct %s {\n", tag->text);
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        fputs("    ", out);
        print_declaration(header, field, c_name_of_field(field).text, "    ", out);
    }
    fprintf(out, "%s};\n", message->field_count == 0 ? "    uint8_t unused; /* C has no empty struct */\n" : "");
    print_assertions(header, message, out);
    add_constants(header, message);
    add_struct_overload(header, message);
}

/* The first `count` of a type's. */
static void add_structs(struct header *header, const struct tct_type *type, size_t count)
{
    if (header->failure.status != TCT_OK)
        return;
    c_names_of_structs(header->prefix.text, type, header->tags);
    for (size_t i = 0; i < count; i++)
        add_struct(header, type->messages[i]);
}

void header_add_type(struct header *header, const struct tct_type *type)
{
    add_structs(header, type, type->message_count);
}

static void print_identity(const char *function, const char *value, const struct tct_type *type, FILE *out)
{
    fprintf(out, "\nstatic inline const struct tct_type_id *%s(void)\n{\n    static const struct tct_type_id id = ",
            function);
    print_id_fields(value, type, out);
    fputs(";\n    return &id;\n}\n", out);
}

static void add_open_function(struct header *header, const char *channel, const char *identity, bool is_peer,
                              const char *handle)
{
    FILE *out = header->functions.stream;
    const char *side = is_peer ? "peer_" : "";
    const char *owner = is_peer ? "peer" : "runtime";
    const struct c_name name = c_name_format("%s_%s_%s%s_open", header->prefix.text, channel, side, handle);
    if (!claim(header, name, "channel", channel, 0))
        return;
    fprintf(out,
            "\nstatic inline enum tct_status %s(\n    struct tct_%s *%s, struct tct_%s **%s, struct tct_error *error)\n"
            "{\n    return tct_%s%s_open_as(%s, ",
            name.text, owner, owner, handle, handle, side, handle, owner);
    print_literal(channel, NULL, out);
    fprintf(out, ", %s(), %s, error);\n}\n", identity, handle);
}

void header_add_channel(struct header *header, const char *name, const struct tct_type *type)
{
    const struct c_name value = c_name_format("%s_%s_value", header->prefix.text, name);
    const struct c_name identity = c_name_format("%s_%s_type_id", header->prefix.text, name);
    header_add_type(header, type);
    if (!claim(header, value, "channel", name, 0) || !claim(header, identity, "channel", name, 0))
        return;
    fprintf(header->structs.stream, "\ntypedef struct %s %s;\n", header->tags[type_root(type)->index].text, value.text);
    print_identity(identity.text, value.text, type, header->functions.stream);
    for (int is_peer = 0; is_peer <= 1; is_peer++) {
        add_open_function(header, name, identity.text, is_peer, "reader");
        add_open_function(header, name, identity.text, is_peer, "writer");
    }
}

/* Whether the name of a bare type is the first for a C type of this header's own. Each sequence is a struct of its own,
 * and equal arrays of a struct are one type. C++ knows the types of numbers and their arrays without an overload. */
static bool needs_overload(struct header *header, const struct type_message *bare)
{
    if (bare->fields->shape == SHAPE_SEQUENCE)
        return true;
    if (!bare->fields->message)
        return false;
    struct c_name array;
    text_format(array.text, sizeof array.text, "[%zu]%s", bare->fields->length,
                header->tags[bare->fields->message->index].text);
    return claim(header, array, "type", array.text, 0);
}

/* Names an item's type, and adds the function that identifies it. Returns that function's name. */
static struct c_name add_alias(struct header *header, const char *noun, const char *name, struct c_name alias,
                               const struct tct_type *type)
{
    const struct type_message *root = type_root(type);
    const struct c_name identity = c_name_format("%s_type_id", alias.text);
    FILE *out = header->structs.stream;
    add_structs(header, type, type->message_count - type_is_bare(type));
    if (!claim(header, alias, noun, name, 0) || !claim(header, identity, noun, name, 0))
        return identity;
    fputs("\ntypedef ", out);
    if (type_is_bare(type))
        print_declaration(header, root->fields, alias.text, "", out);
    else
        fprintf(out, "struct %s %s;\n", header->tags[root->index].text, alias.text);
    fprintf(out, "%s_ASSERT(sizeof(%s) == %zu);\n", header->macro_prefix.text, alias.text, root->size);
    print_identity(identity.text, alias.text, type, header->functions.stream);
    if (type_is_bare(type) && needs_overload(header, root))
        add_overload(header, alias.text, type);
    return identity;
}

void header_add_param(struct header *header, const char *name, const struct tct_type *type)
{
    FILE *out = header->functions.stream;
    const struct c_name alias = c_name_format("%s_%s_param", header->prefix.text, name);
    const struct c_name identity = add_alias(header, "param", name, alias, type);
    const struct c_name bind = c_name_format("%s_bind", alias.text);
    if (!claim(header, bind, "param", name, 0))
        return;
    fprintf(out,
            "\nstatic inline enum tct_status %s(\n"
            "    struct tct_runtime *runtime, const char *cycle, %s *variable, struct tct_error *error)\n"
            "{\n    return tct_param_bind_as(runtime, cycle, ",
            bind.text, alias.text);
    print_literal(name, NULL, out);
    fprintf(out, ", variable, %s(), error);\n}\n", identity.text);
}

void header_add_command(struct header *header, const char *name, const struct tct_type *type)
{
    FILE *out = header->functions.stream;
    const struct c_name alias = c_name_format("%s_%s_command", header->prefix.text, name);
    const struct c_name identity = type ? add_alias(header, "command", name, alias, type) : (struct c_name){"NULL"};
    const struct c_name args = c_name_format("%s_args", alias.text);
    const struct c_name bind = c_name_format("%s_bind", alias.text);
    if (type && claim(header, args, "command", name, 0))
        fprintf(out, "\nstatic inline const %s *%s(const void *args)\n{\n    return (const %s *)args;\n}\n", alias.text,
                args.text, alias.text);
    if (!claim(header, bind, "command", name, 0))
        return;
    fprintf(
        out,
        "\nstatic inline enum tct_status %s(\n"
        "    struct tct_runtime *runtime, int (*run)(void *context, const void *args, void *result), void *context,\n"
        "    struct tct_error *error)\n"
        "{\n    return tct_command_bind_as(runtime, ",
        bind.text);
    print_literal(name, NULL, out);
    fprintf(out, ", run, context, %s%s, error);\n}\n", identity.text, type ? "()" : "");
}

/* The guard has a hash of the contents, so that two different headers with one prefix never hide each other. */
static void print_whole(const struct header *header, FILE *out)
{
    const char *macro = header->macro_prefix.text;
    const uint64_t hash = hash_text(hash_text(HASH_START, header->structs.text), header->functions.text);
    const struct c_name guard = c_name_format("%s_TYPES_%016" PRIX64, macro, hash);
    fprintf(out,
            "/* Made by `tactus header` from a table. Change the table, and not this file. */\n"
            "#ifndef %s\n#define %s\n\n"
            "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
            "#ifdef __cplusplus\n"
            "#define %s_ASSERT(condition) static_assert(condition, \"the layout is not that of Tactus\")\n"
            "#else\n"
            "#define %s_ASSERT(condition) _Static_assert(condition, \"the layout is not that of Tactus\")\n"
            "#endif\n"
            "%s\n#undef %s_ASSERT\n",
            guard.text, guard.text, macro, macro, header->structs.text, macro);
    if (header->overloads.size > 0)
        fprintf(out, "\n#ifdef __cplusplus\nextern \"C++\" {\n%s}\n#endif\n", header->overloads.text);
    if (header->functions.size > 0)
        fprintf(out,
                "\n#if __STDC_HOSTED__\n"
                "#include <tactus/channel.h>\n#include <tactus/params.h>\n#include <tactus/peer.h>\n#include "
                "<tactus/type.h>\n"
                "%s#endif\n",
                header->functions.text);
    fputs("\n#endif\n", out);
}

static void close_part(struct header *header, struct header_part *part)
{
    const bool has_failed = !part->stream || ferror(part->stream);
    if ((part->stream && fclose(part->stream) != 0) || has_failed)
        lack_memory(header);
}

enum tct_status header_end(struct header *header, FILE *out, struct tct_error *error)
{
    close_part(header, &header->structs);
    close_part(header, &header->functions);
    close_part(header, &header->overloads);
    if (out && header->failure.status == TCT_OK) {
        print_whole(header, out);
        if (fflush(out) != 0 || ferror(out))
            error_set(&header->failure, TCT_IO_ERROR, errno, "cannot write the header");
    }
    free(header->structs.text);
    free(header->functions.text);
    free(header->overloads.text);
    free(header->tags);
    json_decref(header->owners);
    return error_pass(error, &header->failure);
}
