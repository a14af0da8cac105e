/* How names and field types are written. The rules for names are ROS 2's, so every type can be a ROS message. */
#include "data/types/spelling.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* `allowed` has the 26 letters first. */
static bool is_snake_case(const char *name, size_t length, const char *allowed)
{
    return length > 0 && memchr(allowed, name[0], 26) && strspn(name, allowed) >= length && name[length - 1] != '_' &&
           !memmem(name, length, "__", 2);
}

const char *objection_to_snake_case(const char *name)
{
    if (strlen(name) >= TCT_NAME_SIZE)
        return "is longer than 63 bytes";
    return is_snake_case(name, strlen(name), LOWER DIGITS "_") ? NULL : "is not lower snake case, as joint_angle_2 is";
}

const char *objection_to_constant_name(const char *name)
{
    if (strlen(name) >= TCT_NAME_SIZE)
        return "is longer than 63 bytes";
    return is_snake_case(name, strlen(name), UPPER DIGITS "_") ? NULL : "is not upper snake case, as MAX_SPEED is";
}

const char *objection_to_ros_name(const char *name)
{
    static const char objection[] = "is not the name of a ROS 2 message, as sensor_msgs/msg/Imu is";
    const size_t package_length = strcspn(name, "/");
    if (strlen(name) >= TYPE_NAME_SIZE || !is_snake_case(name, package_length, LOWER DIGITS "_") ||
        strncmp(name + package_length, "/msg/", 5) != 0)
        return objection;
    const char *own = name + package_length + 5;
    return strspn(own, UPPER) > 0 && !own[strspn(own, UPPER LOWER DIGITS)] ? NULL : objection;
}

/* These two skip spaces, and move past what they find. */
static bool take(const char **at, const char *mark)
{
    *at += strspn(*at, " ");
    const bool found = strncmp(*at, mark, strlen(mark)) == 0;
    *at += found ? strlen(mark) : 0;
    return found;
}

static bool take_number(const char **at, size_t *number)
{
    *at += strspn(*at, " ");
    const size_t digits = strspn(*at, DIGITS);
    *number = digits > 0 ? strtoul(*at, NULL, 10) : 0; /* which saturates */
    *at += digits;
    return digits > 0;
}

/* What follows the element's name. Returns whether it is well formed. */
static bool read_suffixes(const char *at, struct type_field *field)
{
    if (field->element == ELEMENT_STRING) {
        field->is_string_unbounded = !take(&at, "<=");
        if (!field->is_string_unbounded && !take_number(&at, &field->string_bound))
            return false;
    }
    if (!take(&at, "["))
        return !*at;
    field->is_unbounded = take(&at, "]");
    field->shape = field->is_unbounded || take(&at, "<=") ? SHAPE_SEQUENCE : SHAPE_ARRAY;
    field->length = 0;
    return (field->is_unbounded || (take_number(&at, &field->length) && take(&at, "]"))) && !*at;
}

static bool is_in_range(size_t length)
{
    return length >= 1 && length <= TYPE_MAX_BYTES;
}

enum tct_status field_read_type(const char *text, struct type_field *field, char inner[TYPE_NAME_SIZE],
                                struct tct_error *error)
{
    const size_t length = strspn(text, LOWER UPPER DIGITS "_/");
    if (length >= TYPE_NAME_SIZE)
        return FAIL(error, TCT_INVALID, "\"%.64s...\" is longer than %d bytes", text, TYPE_NAME_SIZE - 1);
    text_copy(inner, length + 1, text);
    if (strcmp(inner, "wstring") == 0)
        return FAIL(error, TCT_INVALID, "wstring is not supported; use string, which holds UTF-8");
    *field = (struct type_field){.element = element_named(inner), .length = 1};
    if (strstr(text, "]["))
        return FAIL(error, TCT_INVALID,
                    "\"%.160s\" has two dimensions; give it one, or make its rows a type of their own", text);
    if (length == 0 || !read_suffixes(text + length, field))
        return FAIL(error, TCT_INVALID,
                    "\"%.160s\" is not a type; the forms are float64, float64[12], float64[<=12] and string<=31", text);
    if ((!field->is_unbounded && !is_in_range(field->length)) ||
        (field->element == ELEMENT_STRING && !field->is_string_unbounded && !is_in_range(field->string_bound)))
        return FAIL(error, TCT_INVALID, "\"%.160s\" has a length that is out of range; the limits are 1 and %d", text,
                    TYPE_MAX_BYTES);
    return TCT_OK;
}

struct type_text field_spell_type(const struct type_field *field)
{
    struct type_text spelled;
    text_format(spelled.text, sizeof spelled.text, "%s",
                field->message ? field->message->name : element_facts[field->element].name);
    if (field->element == ELEMENT_STRING)
        text_append(spelled.text, sizeof spelled.text, "<=%zu", field->string_bound);
    if (field->shape != SHAPE_SINGLE)
        text_append(spelled.text, sizeof spelled.text, "[%s%zu]", field->shape == SHAPE_SEQUENCE ? "<=" : "",
                    field->length);
    return spelled;
}

struct type_text type_spell(const struct tct_type *type)
{
    if (type_is_bare(type))
        return field_spell_type(type_root(type)->fields);
    struct type_text spelled;
    text_copy(spelled.text, sizeof spelled.text, type_root(type)->name);
    return spelled;
}

static json_t *spell_struct(const struct type_message *message)
{
    json_t *fields = json_object();
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++)
        fields = json_with(fields, field->name, json_string(field_spell_type(field).text));
    return json_pack("{ss so}", "name", message->name, "fields", fields);
}

json_t *json_with_type(json_t *entry, const struct tct_type *type)
{
    json_t *structs = json_array();
    for (size_t i = type ? type->message_count : 0; i-- > 0;)
        if (*type->messages[i]->name)
            structs = json_with_item(structs, spell_struct(type->messages[i]));
    entry = json_with(entry, "type", type ? json_string(type_spell(type).text) : json_null());
    entry = json_with(entry, "description", type ? json_string(type->description) : json_null());
    return json_with(entry, "structs", structs);
}
