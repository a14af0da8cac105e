/* What the ids in entries stand for. Each definition is a line of JSON, and its id is that line's number. Line 0 is
 * the runtime itself, with its table. */
#ifndef RECORD_BOX_DEFINITION_H
#define RECORD_BOX_DEFINITION_H

#include "data/types/type.h"

enum definition_kind {
    DEFINES_RUNTIME,
    DEFINES_CHANNEL,
    DEFINES_CYCLE,
    DEFINES_TASK,
    DEFINES_PARAM,
    DEFINES_COMMAND,
    DEFINES_STATE,
    DEFINES_UNKNOWN,
};

enum {
    MOST_DEFINITIONS = UINT16_MAX + 1
};

struct box_definition {
    enum definition_kind kind;
    const char *name;
    const char *cycle; /* of a task, a command or kept state; otherwise NULL */
    const char *table; /* of the runtime; otherwise NULL */
    size_t size;
    const struct tct_type *type; /* or NULL */
    bool is_recorded;            /* a channel has a topic */
    uint8_t track;               /* of a cycle */
};

/* Returns the line, without a newline, for free(); or NULL. */
char *definition_print(const struct box_definition *definition);

/* Gives a reference to the type, or if that is NULL to an array of that many bytes. */
enum tct_status definition_type(const struct tct_type *type, size_t size, struct tct_type **given,
                                struct tct_error *error);

/* A reader's list. All zeros is empty. What it gives lasts until it is freed. */
struct definitions {
    struct loaded_definition **each;
    size_t count;
};

/* Appends those in some whole lines, which need not be trusted. */
enum tct_status definitions_load(struct definitions *definitions, const char *text, size_t size,
                                 struct tct_error *error);
void definitions_free(struct definitions *definitions);

/* Returns NULL unless there is one with that id, and of that kind. */
const struct box_definition *definitions_get(const struct definitions *definitions, size_t id,
                                             enum definition_kind kind);

/* Returns the first with that name, or NULL. */
const struct box_definition *definitions_find(const struct definitions *definitions, enum definition_kind kind,
                                              const char *name);

#endif
