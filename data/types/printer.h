/* Values on their way to a stream. Text is gathered here first, since a call of stdio costs as much as a number. */
#ifndef DATA_TYPES_PRINTER_H
#define DATA_TYPES_PRINTER_H

#include "data/types/scalar.h"

#include <string.h>

enum {
    PRINTER_BYTES = 8192
};

struct printer {
    FILE *out;
    enum notation notation;
    char *end; /* of what `bytes` holds */
    char bytes[PRINTER_BYTES];
};

void printer_begin(struct printer *printer, enum notation notation, FILE *out);

/* Hands what it holds to the stream. Call it last. */
void printer_drain(struct printer *printer);

/* The same, and returns TCT_IO_ERROR if the stream has failed. */
enum tct_status printer_finish(struct printer *printer, struct tct_error *error);

/* Returns where `size` more bytes can go. */
static inline char *printer_room(struct printer *printer, size_t size)
{
    if ((size_t)(printer->bytes + PRINTER_BYTES - printer->end) < size)
        printer_drain(printer);
    return printer->end;
}

/* For a name or punctuation, of at most PRINTER_BYTES. */
static inline void printer_word(struct printer *printer, const char *word)
{
    const size_t length = strlen(word);
    printer->end = mempcpy(printer_room(printer, length), word, length);
}

static inline void printer_scalar(struct printer *printer, enum element element, const void *value)
{
    printer->end = scalar_put(printer_room(printer, DECIMAL_ROOM), element, value, printer->notation);
}

/* One item of a field that holds no messages. */
void printer_item(struct printer *printer, const struct type_field *field, const char *item);

/* As a mapping of YAML or JSON. */
void printer_message(struct printer *printer, const struct type_message *message, const char *value);

#endif
