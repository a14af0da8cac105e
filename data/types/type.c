/* Building a type: its layout, which is C's on every 64-bit Linux, its limits and its hashes. */
#include "data/types/type.h"

#include "base/context.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/util.h"

#include <stdlib.h>

const struct element_facts element_facts[ELEMENT_MESSAGE] = {
    [ELEMENT_BOOL] = {"bool", "bool", .size = 1},
    [ELEMENT_BYTE] = {"byte", "uint8_t", .size = 1},
    [ELEMENT_CHAR] = {"char", "uint8_t", .size = 1},
    [ELEMENT_INT8] = {"int8", "int8_t", 1, .is_signed = true},
    [ELEMENT_UINT8] = {"uint8", "uint8_t", .size = 1},
    [ELEMENT_INT16] = {"int16", "int16_t", 2, .is_signed = true},
    [ELEMENT_UINT16] = {"uint16", "uint16_t", .size = 2},
    [ELEMENT_INT32] = {"int32", "int32_t", 4, .is_signed = true},
    [ELEMENT_UINT32] = {"uint32", "uint32_t", .size = 4},
    [ELEMENT_INT64] = {"int64", "int64_t", 8, .is_signed = true},
    [ELEMENT_UINT64] = {"uint64", "uint64_t", .size = 8},
    [ELEMENT_FLOAT32] = {"float32", "float", 4, .is_float = true},
    [ELEMENT_FLOAT64] = {"float64", "double", 8, .is_float = true},
    [ELEMENT_STRING] = {"string", "char", .size = 1},
};

enum element element_named(const char *name)
{
    enum element element = ELEMENT_BOOL;
    while (element < ELEMENT_MESSAGE && strcmp(element_facts[element].name, name) != 0)
        element++;
    return element;
}

const struct type_field *message_find(const struct type_message *message, const char *name)
{
    for (size_t i = 0; i < message->field_count; i++)
        if (strcmp(message->fields[i].name, name) == 0)
            return &message->fields[i];
    return NULL;
}

struct tct_type *type_create(void)
{
    struct tct_type *type = calloc(1, sizeof *type);
    if (type)
        atomic_init(&type->references, 1);
    return type;
}

struct type_message *message_create(const char *name, size_t field_count, size_t constant_count)
{
    struct type_message *message = calloc(1, sizeof *message + field_count * sizeof(struct type_field) +
                                                 constant_count * sizeof(struct type_constant));
    if (!message)
        return NULL;
    text_copy(message->name, sizeof message->name, name);
    message->field_count = field_count;
    message->constant_count = constant_count;
    message->constants = (struct type_constant *)(void *)(message->fields + field_count);
    return message;
}

/* Places the field after the message's earlier ones. Lengths and sizes are at most TYPE_MAX_BYTES, so no product
 * overflows. A sequence is a struct of its own, and so is padded like one. */
static void lay_out_field(struct type_message *message, struct type_field *field)
{
    const struct type_message *inner = field->message;
    const size_t item_alignment = inner ? inner->alignment : element_facts[field->element].size;
    const bool has_count = field->shape == SHAPE_SEQUENCE;
    const size_t least_alignment = has_count ? sizeof(uint32_t) : 1;
    const size_t alignment = item_alignment > least_alignment ? item_alignment : least_alignment;
    field->item_size = inner ? inner->size : element_facts[field->element].size + field->string_bound;
    field->offset = round_up(message->size, alignment);
    field->items_offset = field->offset + (has_count ? alignment : 0);
    message->size = round_up(field->items_offset + field->length * field->item_size, alignment);
    field->size = message->size - field->offset;

    if (alignment > message->alignment)
        message->alignment = alignment;
    if (inner && inner->depth >= message->depth)
        message->depth = inner->depth + 1;
    message->can_be_invalid |= has_count || field->element == ELEMENT_BOOL || field->element == ELEMENT_STRING ||
                               (inner && inner->can_be_invalid);
}

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    for (int shift = 0; shift < 64; shift += 8)
        hash = hash_step(hash, (number >> shift) & 0xff);
    return hash;
}

/* Programs carry `hash` in their generated headers, so it must stay the same from one version to the next. */
static void hash_message(struct type_message *message)
{
    uint64_t hash = HASH_START;
    uint64_t identity = hash_text(HASH_START, message->name);
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        const struct type_message *inner = field->message;
        hash = hash_step(hash_text(hash, field->name), 0);
        hash = inner ? hash_number(hash, inner->hash) : hash_text(hash, element_facts[field->element].name);
        hash = hash_number(hash_number(hash_step(hash, field->shape), field->length), field->string_bound);
        identity = hash_step(hash_step(identity, field->is_unbounded), field->is_string_unbounded);
        identity = hash_number(identity, inner ? inner->identity : 0);
    }
    message->hash = hash;
    message->identity = hash_number(identity, hash);
}

static enum tct_status lay_out(struct type_message *message, struct tct_error *error)
{
    message->alignment = 1;
    message->depth = 1;
    for (struct type_field *field = message->fields; field < message->fields + message->field_count; field++) {
        lay_out_field(message, field);
        if (message->size > TYPE_MAX_BYTES)
            return FAIL(error, TCT_INVALID, "the field \"%s\" brings its size past the limit of %dMiB", field->name,
                        TYPE_MAX_BYTES >> 20);
    }
    if (message->depth > TYPE_MAX_DEPTH)
        return FAIL(error, TCT_INVALID, "it is nested deeper than the limit of %d", TYPE_MAX_DEPTH);
    /* C has no empty struct. ROS too gives an empty message one byte. */
    message->size = message->field_count > 0 ? round_up(message->size, message->alignment) : 1;
    hash_message(message);
    return TCT_OK;
}

static const struct type_message *find_equal(const struct tct_type *type, const struct type_message *message)
{
    for (size_t i = 0; i < type->message_count; i++)
        if (type->messages[i]->identity == message->identity)
            return type->messages[i];
    return NULL;
}

static enum tct_status append(struct tct_type *type, struct type_message *message, struct tct_error *error)
{
    type->member_count += message->field_count + message->constant_count;
    if (type->message_count == TYPE_MAX_MESSAGES)
        return FAIL(error, TCT_INVALID, "it is made of more types than the limit of %d", TYPE_MAX_MESSAGES);
    if (type->member_count > TYPE_MAX_MEMBERS)
        return FAIL(error, TCT_INVALID, "it and the types in it have more fields and constants than the limit of %d",
                    TYPE_MAX_MEMBERS);
    message->index = type->message_count;
    type->messages[type->message_count++] = message;
    return TCT_OK;
}

enum tct_status type_add(struct tct_type *type, struct type_message *message, const struct type_message **added,
                         struct tct_error *error)
{
    enum tct_status status = lay_out(message, error);
    *added = status == TCT_OK ? find_equal(type, message) : NULL;
    if (status == TCT_OK && !*added && (status = append(type, message, error)) == TCT_OK)
        *added = message;
    else
        free(message);
    return status;
}

struct tct_type *type_retain(const struct tct_type *type)
{
    struct tct_type *counted = (struct tct_type *)type; /* only the count ever changes */
    if (counted)
        atomic_fetch_add_explicit(&counted->references, 1, memory_order_relaxed);
    return counted;
}

void type_release(struct tct_type *type)
{
    /* Acquire and release: every holder's reads come before the last one's free. */
    if (!type || atomic_fetch_sub_explicit(&type->references, 1, memory_order_acq_rel) > 1)
        return;
    for (size_t i = 0; i < type->message_count; i++)
        free(type->messages[i]);
    free(type->description);
    free(type);
}

enum tct_status tct_type_free(struct tct_type *type)
{
    const enum tct_status status = context_may_block(__func__, NULL);
    if (status == TCT_OK)
        type_release(type);
    return status;
}

struct tct_type_id tct_type_identify(const struct tct_type *type)
{
    if (!type)
        return (struct tct_type_id){0};
    return (struct tct_type_id){type_root(type)->size, type_root(type)->hash, type->description};
}
