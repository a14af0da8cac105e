/* How names and field types are written, in a table and in a .msg file alike. */
#ifndef DATA_TYPES_SPELLING_H
#define DATA_TYPES_SPELLING_H

#include "base/json.h"
#include "data/types/type.h"

/* Each returns what is wrong with the name, in words that follow it, or NULL. */
const char *objection_to_snake_case(const char *name);
const char *objection_to_constant_name(const char *name);
const char *objection_to_ros_name(const char *name); /* "package/msg/Name" */

/* Reads a type such as "float64[<=12]" into the field. `inner` gets the name of a message, as it is written.
 * What is unbounded gets a bound of 0. Returns TCT_OK or TCT_INVALID. */
enum tct_status field_read_type(const char *text, struct type_field *field, char inner[TYPE_NAME_SIZE],
                                struct tct_error *error);

struct type_text {
    char text[TYPE_NAME_SIZE + 32];
};

/* The other way, with the bounds that it has now. */
struct type_text field_spell_type(const struct type_field *field);

/* As a table names it: "joints", or "float64[3]". */
struct type_text type_spell(const struct tct_type *type);

/* As json_with, for an entry of tct_peer_describe: adds `type`, `description` and `structs`. The type may be NULL. */
json_t *json_with_type(json_t *entry, const struct tct_type *type);

#endif
