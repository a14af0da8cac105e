/* A type is a list of messages, each a C struct. A message refers only to earlier ones, and the last is the type
 * itself. One that is nested in many places is there once, so a type is no larger than the text that declares it. */
#ifndef DATA_TYPES_TYPE_H
#define DATA_TYPES_TYPE_H

#include <stdatomic.h>
#include <tactus/type.h>

enum {
    TYPE_NAME_SIZE = 128,
    TYPE_MAX_BYTES = 256 << 20,
    TYPE_MAX_DEPTH = 12,
    TYPE_MAX_MESSAGES = 128,
    TYPE_MAX_CONSTANTS = 256, /* in one message */
    TYPE_MAX_MEMBERS = 1024,  /* fields and constants, in all its messages */
    TYPE_MAX_DESCRIPTION_BYTES = 48 * 1024,
    TYPE_PATH_SIZE = TYPE_MAX_DEPTH * (TCT_NAME_SIZE + 12), /* for "a[1].b" at the greatest depth */
    TYPE_DEFAULT_STRING_BOUND = 63,
    CONSTANT_VALUE_SIZE = 256,
};

/* ROS's `byte` and `char` are both a uint8_t in memory. They stay apart because its type hash tells them apart. */
enum element {
    ELEMENT_BOOL,
    ELEMENT_BYTE,
    ELEMENT_CHAR,
    ELEMENT_INT8,
    ELEMENT_UINT8,
    ELEMENT_INT16,
    ELEMENT_UINT16,
    ELEMENT_INT32,
    ELEMENT_UINT32,
    ELEMENT_INT64,
    ELEMENT_UINT64,
    ELEMENT_FLOAT32,
    ELEMENT_FLOAT64,
    ELEMENT_STRING,
    ELEMENT_MESSAGE,
};

struct element_facts {
    const char *name;
    const char *c_type;
    size_t size; /* which is its alignment too */
    bool is_signed;
    bool is_float;
};

/* For all but ELEMENT_MESSAGE. */
extern const struct element_facts element_facts[ELEMENT_MESSAGE];

/* Returns ELEMENT_MESSAGE for any other name. */
enum element element_named(const char *name);

enum shape {
    SHAPE_SINGLE,
    SHAPE_ARRAY,    /* T[N] */
    SHAPE_SEQUENCE, /* T[<=N]: a uint32_t count, and then the items */
};

struct type_field {
    char name[TCT_NAME_SIZE];
    enum element element;
    enum shape shape;
    size_t length;                      /* N, or 1 for a single element */
    size_t string_bound;                /* bytes, without the terminator */
    const struct type_message *message; /* for ELEMENT_MESSAGE */
    bool is_unbounded;                  /* as declared, so `length` came from `bounds` */
    bool is_string_unbounded;           /* the same for `string_bound` */

    /* Filled in by type_add. Both offsets count from the start of the message. */
    size_t offset, size;
    size_t items_offset, item_size;
};

struct type_constant {
    char name[TCT_NAME_SIZE];
    enum element element;
    char value[CONSTANT_VALUE_SIZE]; /* a string's text, or a number as tct_value_print writes it */
};

struct type_message {
    char name[TYPE_NAME_SIZE]; /* "joints", "sensor_msgs/msg/Imu", or "" around a bare field type */
    size_t field_count, constant_count;
    struct type_constant *constants;

    /* Filled in by type_add. */
    size_t index; /* in its type */
    size_t size, alignment;
    int depth;
    uint64_t hash;       /* of the fields alone */
    uint64_t identity;   /* of the names of messages and the origins of bounds too */
    bool can_be_invalid; /* it has a bool, a string or a sequence somewhere */

    struct type_field fields[];
};

struct tct_type {
    atomic_size_t references;
    char *description;
    size_t member_count;
    size_t message_count;
    struct type_message *messages[TYPE_MAX_MESSAGES];
};

static inline const struct type_message *type_root(const struct tct_type *type)
{
    return type->messages[type->message_count - 1];
}

/* Whether it was written as a field type, such as float64[3]. Its one field is `data`. */
static inline bool type_is_bare(const struct tct_type *type)
{
    return !*type_root(type)->name;
}

/* Both take NULL. */
struct tct_type *type_retain(const struct tct_type *type);
void type_release(struct tct_type *type);

/* Identifies the type or, if that is NULL, `size` plain bytes. */
static inline struct tct_type_id type_id_or_bytes(const struct tct_type *type, size_t size)
{
    return type ? tct_type_identify(type) : (struct tct_type_id){.size = size};
}

/* Returns TCT_OK, or TCT_INVALID naming the fields that differ. `what` is such as `channel "state"`.
 * `actual.description` is NULL for plain bytes. */
enum tct_status type_check_id(const char *what, struct tct_type_id actual, struct tct_type_id wanted,
                              struct tct_error *error);

/* Whether every count is within its bound, every string ends, and every bool is 0 or 1. Items past a count are not
 * looked at. It is rt-safe, and immediate for a type with none of these. */
bool type_value_is_valid(const struct tct_type *type, const void *value);

/* To build one: create it, add its messages innermost first, and describe it. The first two return NULL if memory runs
 * out. type_add takes the message over, lays it out, and gives back either it or an equal one that was there. */
struct tct_type *type_create(void);
struct type_message *message_create(const char *name, size_t field_count, size_t constant_count);
enum tct_status type_add(struct tct_type *type, struct type_message *message, const struct type_message **added,
                         struct tct_error *error);
enum tct_status type_describe(struct tct_type *type, struct tct_error *error);

/* NULL if it has none of that name. */
const struct type_field *message_find(const struct type_message *message, const char *name);

#endif
