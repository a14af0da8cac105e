/* Values over time, as lines of CSV or JSON. CSV has a column for every number and string that the type has room for.
 * Those past a sequence's count are left empty, and a string is always in quotes, so the two cannot be confused. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "data/types/printer.h"
#include "data/types/value.h"

/* `path` is the message's own, and is given back as it was. */
static void print_names(struct printer *printer, const struct type_message *message, char path[TYPE_PATH_SIZE])
{
    const size_t path_length = strlen(path);
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        for (size_t i = 0; i < field->length; i++) {
            text_join(path, TYPE_PATH_SIZE, ".", "%s", field->name);
            if (field->shape != SHAPE_SINGLE)
                text_append(path, TYPE_PATH_SIZE, "[%zu]", i);
            if (field->message) {
                print_names(printer, field->message, path);
            } else {
                printer_word(printer, ",");
                printer_word(printer, path);
                if (strcmp(path, "sequence") == 0 || strcmp(path, "time_ns") == 0)
                    printer_word(printer, "_"); /* which ends no field's name */
            }
            path[path_length] = '\0';
        }
    }
}

enum tct_status tct_rows_print_header(const struct tct_type *type, FILE *out, struct tct_error *error)
{
    if (!type || !out)
        return FAIL(error, TCT_INVALID, "%s needs a type and a stream", __func__);
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    struct printer printer;
    char path[TYPE_PATH_SIZE] = "";
    printer_begin(&printer, NOTATION_CSV, out);
    printer_word(&printer, "sequence,time_ns");
    print_names(&printer, type_root(type), path);
    printer_word(&printer, "\n");
    return printer_finish(&printer, error);
}

/* With a NULL value every cell is empty. */
static void print_cells(struct printer *printer, const struct type_message *message, const char *value)
{
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        const size_t count = value ? field_count(field, value) : 0;
        for (size_t i = 0; i < field->length; i++) {
            const char *item = i < count ? value + field_item_offset(field, i) : NULL;
            if (field->message) {
                print_cells(printer, field->message, item);
                continue;
            }
            printer_word(printer, ",");
            if (item)
                printer_item(printer, field, item);
        }
    }
}

/* What comes before the sequence number, before the time, before the value and after it. */
static const char *const punctuation[][4] = {
    [TCT_ROWS_CSV] = {"", ",", "", "\n"},
    [TCT_ROWS_JSON] = {"{\"sequence\": ", ", \"time_ns\": ", ", \"value\": ", "}\n"},
};

static void print_row(struct printer *printer, const struct type_message *root, const struct tct_rows *rows,
                      size_t index, enum tct_row_format format)
{
    printer_word(printer, punctuation[format][0]);
    printer_scalar(printer, ELEMENT_UINT64, &rows->sequences[index]);
    printer_word(printer, punctuation[format][1]);
    printer_scalar(printer, ELEMENT_INT64, &rows->times_ns[index]);
    printer_word(printer, punctuation[format][2]);
    const char *value = (const char *)rows->values + index * root->size;
    (format == TCT_ROWS_CSV ? print_cells : printer_message)(printer, root, value);
    printer_word(printer, punctuation[format][3]);
}

enum tct_status tct_rows_print(const struct tct_type *type, const struct tct_rows *rows, enum tct_row_format format,
                               FILE *out, struct tct_error *error)
{
    if (!type || !rows || !out || (format != TCT_ROWS_CSV && format != TCT_ROWS_JSON) ||
        (rows->count > 0 && (!rows->values || !rows->times_ns || !rows->sequences)))
        return FAIL(error, TCT_INVALID, "%s needs a type, rows with all their arrays, a format and a stream", __func__);
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    struct printer printer;
    printer_begin(&printer, format == TCT_ROWS_CSV ? NOTATION_CSV : NOTATION_JSON, out);
    for (size_t i = 0; i < rows->count; i++)
        print_row(&printer, type_root(type), rows, i, format);
    return printer_finish(&printer, error);
}
