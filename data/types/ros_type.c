/* The public calls for types and values as ROS 2 has them. */
#include "base/context.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "data/types/ros_names.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/ros.h>

struct tct_ros_type {
    struct tct_ros_facts facts;
    struct cdr_name package;
    struct cdr_codec *codec;
    struct tct_ros_message messages[TYPE_MAX_MESSAGES];
};

/* The numbers are those of ROS's type_description_interfaces/msg/FieldType, where a .msg file's char is a uint8. */
static const struct {
    int number;
    const char *message; /* of std_msgs, whose one field it is */
} elements[] = {
    [ELEMENT_BOOL] = {15, "Bool"},       [ELEMENT_BYTE] = {16, "Byte"},     [ELEMENT_CHAR] = {3, "Char"},
    [ELEMENT_INT8] = {2, "Int8"},        [ELEMENT_UINT8] = {3, "UInt8"},    [ELEMENT_INT16] = {4, "Int16"},
    [ELEMENT_UINT16] = {5, "UInt16"},    [ELEMENT_INT32] = {6, "Int32"},    [ELEMENT_UINT32] = {7, "UInt32"},
    [ELEMENT_INT64] = {8, "Int64"},      [ELEMENT_UINT64] = {9, "UInt64"},  [ELEMENT_FLOAT32] = {10, "Float32"},
    [ELEMENT_FLOAT64] = {11, "Float64"}, [ELEMENT_STRING] = {17, "String"}, [ELEMENT_MESSAGE] = {1, NULL},
};

enum {
    BOUNDED_STRING = 21,
    AS_ARRAY = 48, /* these three are added to the element's number */
    AS_BOUNDED_SEQUENCE = 96,
    AS_UNBOUNDED_SEQUENCE = 144,
};

static json_t *describe_field(const struct type_field *field, const char *package)
{
    const bool is_bounded_string = field->element == ELEMENT_STRING && !field->is_string_unbounded;
    int number = is_bounded_string ? BOUNDED_STRING : elements[field->element].number;
    if (field->shape == SHAPE_ARRAY)
        number += AS_ARRAY;
    else if (field->shape == SHAPE_SEQUENCE)
        number += field->is_unbounded ? AS_UNBOUNDED_SEQUENCE : AS_BOUNDED_SEQUENCE;
    const size_t capacity = field->shape == SHAPE_SINGLE || field->is_unbounded ? 0 : field->length;
    return json_pack("{ss s{si sI sI ss}}", "name", field->name, "type", "type_id", number, "capacity",
                     (json_int_t)capacity, "string_capacity", (json_int_t)(is_bounded_string ? field->string_bound : 0),
                     "nested_type_name", field->message ? ros_message_name(field->message, package, "/msg/").text : "");
}

static json_t *describe_message(const struct type_message *message, const char *name, const char *package)
{
    static const struct type_field placeholder = {ROS_PLACEHOLDER_FIELD, .element = ELEMENT_UINT8};
    json_t *fields = json_array();
    for (size_t i = 0; i < message->field_count; i++)
        fields = json_with_item(fields, describe_field(&message->fields[i], package));
    if (message->field_count == 0)
        fields = json_with_item(fields, describe_field(&placeholder, package));
    return json_pack("{ss so}", "type_name", name, "fields", fields);
}

static char *define_message(const struct type_message *message, const char *package)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    if (!out)
        return NULL;
    ros_print_members(message, package, out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

struct named_message {
    struct cdr_name name;
    const struct type_message *message;
};

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const struct named_message *)one)->name.text, ((const struct named_message *)other)->name.text);
}

/* The type's own comes first, and the others follow by name, as the hash wants them. Returns how many there are. */
static size_t list_messages(const struct tct_type *type, const char *package, struct named_message *list)
{
    size_t count = 0;
    for (size_t i = type->message_count; i-- > 0;)
        if (!ros_message_comes_again(type, type->messages[i]))
            list[count++] =
                (struct named_message){ros_message_name(type->messages[i], package, "/msg/"), type->messages[i]};
    qsort(list + 1, count - 1, sizeof *list, compare_names);
    return count;
}

/* Returns false if memory runs out. Jansson's plain form has the very separators that ROS hashes. */
static bool add_messages(struct tct_ros_type *ros, const struct named_message *list, size_t count)
{
    const char *package = ros->package.text;
    bool has_room = true;
    json_t *others = json_array();
    for (size_t i = 0; i < count; i++) {
        ros->messages[i] =
            (struct tct_ros_message){strdup(list[i].name.text), define_message(list[i].message, package)};
        has_room &= ros->messages[i].name && ros->messages[i].definition;
        if (i > 0)
            others = json_with_item(others, describe_message(list[i].message, list[i].name.text, package));
    }
    json_t *whole = json_pack("{so so}", "type_description", describe_message(list->message, list->name.text, package),
                              "referenced_type_descriptions", others);
    ros->facts.message_count = count;
    ros->facts.name = ros->messages[0].name;
    ros->facts.description = whole ? json_dumps(whole, 0) : NULL;
    json_decref(whole);
    return has_room && ros->facts.description;
}

static void find_stamp(const struct tct_type *type, struct tct_ros_facts *facts)
{
    const struct type_field *header = message_find(type_root(type), "header");
    if (!header || header->shape != SHAPE_SINGLE || !header->message ||
        strcmp(header->message->name, "std_msgs/msg/Header") != 0)
        return;
    const struct type_field *stamp = message_find(header->message, "stamp");
    facts->has_stamp = stamp && stamp->size == 2 * sizeof(uint32_t);
    facts->stamp_offset = facts->has_stamp ? header->offset + stamp->offset : 0;
}

static void destroy(struct tct_ros_type *ros)
{
    if (!ros)
        return;
    for (size_t i = 0; i < ros->facts.message_count; i++) {
        free((char *)ros->messages[i].name);
        free((char *)ros->messages[i].definition);
    }
    free((char *)ros->facts.description);
    cdr_codec_destroy(ros->codec);
    free(ros);
}

static enum tct_status create(const struct tct_type *type, const char *package, struct tct_ros_type **ros,
                              struct tct_error *error)
{
    struct tct_ros_type *made = calloc(1, sizeof *made);
    struct named_message *list = malloc(type->message_count * sizeof *list);
    if (made && list) {
        made->package = ros_package_name(package);
        made->facts = (struct tct_ros_facts){.package = made->package.text, .messages = made->messages};
        find_stamp(type, &made->facts);
        if (add_messages(made, list, list_messages(type, made->package.text, list)))
            made->codec = cdr_codec_create(type);
    }
    free(list);
    if (!made || !made->codec) {
        destroy(made);
        return FAIL_NO_MEMORY(error);
    }
    made->facts.most_bytes = cdr_most_bytes(made->codec);
    *ros = made;
    return TCT_OK;
}

enum tct_status tct_ros_type_create(const struct tct_type *type, const char *package, struct tct_ros_type **ros,
                                    struct tct_error *error)
{
    enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    if (!type || !package || !ros)
        return FAIL(error, TCT_INVALID, "%s needs a type, a package and a pointer for the result", __func__);
    *ros = NULL;
    const struct type_field *field = type_root(type)->fields;
    if (!type_is_bare(type) || field->shape != SHAPE_SINGLE || field->message)
        return create(type, package, ros, error);

    char name[TYPE_NAME_SIZE];
    text_format(name, sizeof name, "std_msgs/msg/%s", elements[field->element].message);
    const struct tct_bound_config bound = {"data", (int64_t)field->string_bound};
    struct tct_type *standard = NULL;
    status = tct_type_resolve(NULL, name, &bound, field->element == ELEMENT_STRING, &standard, error);
    if (status == TCT_OK)
        status = create(standard, package, ros, error);
    type_release(standard);
    return status;
}

enum tct_status tct_ros_type_free(struct tct_ros_type *ros)
{
    const enum tct_status status = context_may_block(__func__, NULL);
    if (status == TCT_OK)
        destroy(ros);
    return status;
}

const struct tct_ros_facts *tct_ros_type_facts(const struct tct_ros_type *ros)
{
    return ros ? &ros->facts : NULL;
}

size_t tct_ros_encode(const struct tct_ros_type *ros, const void *value, void *bytes)
{
    return ros && value && bytes ? cdr_encode(ros->codec, value, bytes) : 0;
}

enum tct_status tct_ros_decode(const struct tct_ros_type *ros, const void *bytes, size_t size, void *value,
                               struct tct_error *error)
{
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    if (!ros || !bytes || !value)
        return FAIL(error, TCT_INVALID, "%s needs a type, bytes and a place for the value", __func__);
    return cdr_decode_or_explain(ros->codec, bytes, size, value, error);
}
