/* A value as YAML or JSON. Nothing here reads outside the value, whatever it holds. */
#include "data/types/printer.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/types/value.h"
#include "table/keys.h"
#include <stdlib.h>

void printer_begin(struct printer *printer, enum notation notation, FILE *out)
{
    printer->out = out;
    printer->notation = notation;
    printer->end = printer->bytes;
}

void printer_drain(struct printer *printer)
{
    fwrite(printer->bytes, 1, (size_t)(printer->end - printer->bytes), printer->out);
    printer->end = printer->bytes;
}

enum tct_status printer_finish(struct printer *printer, struct tct_error *error)
{
    printer_drain(printer);
    return ferror(printer->out) ? FAIL(error, TCT_IO_ERROR, "cannot print the value") : TCT_OK;
}

void printer_item(struct printer *printer, const struct type_field *field, const char *item)
{
    if (field->element != ELEMENT_STRING) {
        printer_scalar(printer, field->element, item);
        return;
    }
    printer_drain(printer);
    (printer->notation == NOTATION_CSV ? text_print_cell : text_print_quoted)(item, field->string_bound, printer->out);
}

static void print_field(struct printer *printer, const struct type_field *field, const char *value)
{
    const size_t count = field_count(field, value);
    if (field->shape != SHAPE_SINGLE)
        printer_word(printer, "[");
    for (size_t i = 0; i < count; i++) {
        const char *item = value + field_item_offset(field, i);
        if (i > 0)
            printer_word(printer, ", ");
        if (field->message)
            printer_message(printer, field->message, item);
        else
            printer_item(printer, field, item);
    }
    if (field->shape != SHAPE_SINGLE)
        printer_word(printer, "]");
}

/* Other programs' YAML readers take `on` for true, also as a key. */
static bool is_yaml_word(const char *name)
{
    const struct word *word = flag_words;
    while (word->text && strcmp(word->text, name) != 0)
        word++;
    return word->text || strcmp(name, "null") == 0;
}

static void print_key(struct printer *printer, const char *name)
{
    const bool is_quoted = printer->notation == NOTATION_JSON || is_yaml_word(name);
    if (is_quoted)
        printer_word(printer, "\"");
    printer_word(printer, name);
    printer_word(printer, is_quoted ? "\": " : ": ");
}

void printer_message(struct printer *printer, const struct type_message *message, const char *value)
{
    printer_word(printer, "{");
    for (size_t i = 0; i < message->field_count; i++) {
        if (i > 0)
            printer_word(printer, ", ");
        print_key(printer, message->fields[i].name);
        print_field(printer, &message->fields[i], value);
    }
    printer_word(printer, "}");
}

void value_print_unwrapped(const struct tct_type *type, const void *value, enum tct_format format, FILE *out)
{
    struct printer printer;
    printer_begin(&printer, notation_of(format), out);
    if (type_is_bare(type))
        print_field(&printer, type_root(type)->fields, value);
    else
        printer_message(&printer, type_root(type), value);
    printer_drain(&printer);
}

char *value_to_text(const struct tct_type *type, const void *value, enum tct_format format)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    value_print_unwrapped(type, value, format, out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

enum tct_status tct_value_print(const struct tct_type *type, const void *value, enum tct_format format, FILE *out,
                                struct tct_error *error)
{
    if (!type || !value || !out || (format != TCT_FORMAT_YAML && format != TCT_FORMAT_JSON))
        return FAIL(error, TCT_INVALID, "%s needs a type, a value, a format and a stream", __func__);
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    struct printer printer;
    printer_begin(&printer, notation_of(format), out);
    printer_message(&printer, type_root(type), value);
    return printer_finish(&printer, error);
}
