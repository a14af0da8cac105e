/* Values to and from CDR.
 *
 * CDR aligns each number to its size, counted from the end of the header, and pads nothing else. C pads whole structs.
 * So neighbouring numbers with no padding between them in C, called a run here, are the same bytes in both, provided
 * that CDR meets the run at the same place in its alignment as C does. The longest run from each field on is worked out
 * once. Whether it is met so depends on the strings and sequences before it, and is one comparison as a value is
 * copied. If not, one field is copied alone, and the run from the next is tried. */
#include "data/types/cdr.h"

#include "base/error.h"
#include "data/types/cdr_string.h"
#include "data/types/value.h"

#include <stdlib.h>

enum {
    MOST_PADDING = 7,
    MOST_TRAILING = 3,
};

/* The first two bytes name the encoding. The other two are options, which a reader ignores. */
static const char header[4] = {0, 1, 0, 0};

struct run {
    size_t size; /* 0 if there is no run */
    size_t field_count;
    size_t first_alignment; /* of its first number */
    size_t alignment;       /* of its widest */
};

struct field_plan {
    struct run run;  /* from this field on */
    struct run item; /* one item of this field, if that is a run from end to end */
};

struct message_plan {
    struct field_plan *fields;
    struct run whole;
    size_t most_bytes;
};

struct cdr_codec {
    struct tct_type *type;
    struct message_plan messages[TYPE_MAX_MESSAGES];
    struct field_plan fields[];
};

static struct run item_run(const struct cdr_codec *codec, const struct type_field *field)
{
    if (field->message)
        return codec->messages[field->message->index].whole;
    if (field->element == ELEMENT_BOOL || field->element == ELEMENT_STRING)
        return (struct run){0};
    return (struct run){field->item_size, 1, field->item_size, field->item_size};
}

/* `next` is the run from the following field on, or NULL if there is none or padding comes first. */
static struct run field_run(const struct type_field *field, struct run item, const struct run *next)
{
    if (item.size == 0 || field->shape == SHAPE_SEQUENCE)
        return (struct run){0};
    struct run run = {field->size, 1, item.first_alignment, item.alignment};
    if (next) {
        run.size += next->size;
        run.field_count += next->field_count;
        run.alignment = next->alignment > run.alignment ? next->alignment : run.alignment;
    }
    return run;
}

static size_t most_field_bytes(const struct cdr_codec *codec, const struct type_field *field)
{
    const size_t count_bytes = 2 * sizeof(uint32_t) - 1; /* with its padding */
    size_t item_bytes = field->item_size;
    if (field->message)
        item_bytes = codec->messages[field->message->index].most_bytes;
    else if (field->element == ELEMENT_STRING)
        item_bytes = count_bytes + CDR_ESCAPE_BYTES * field->string_bound + 1;
    return (field->shape == SHAPE_SEQUENCE ? count_bytes : 0) + (field->message ? 0 : MOST_PADDING) +
           field->length * item_bytes;
}

static void plan_message(const struct cdr_codec *codec, const struct type_message *message, struct message_plan *plan)
{
    plan->most_bytes = message->field_count == 0;
    for (size_t i = message->field_count; i-- > 0;) {
        const struct type_field *field = &message->fields[i];
        const bool is_joined = i + 1 < message->field_count && field[1].offset == field->offset + field->size;
        plan->fields[i].item = item_run(codec, field);
        plan->fields[i].run = field_run(field, plan->fields[i].item, is_joined ? &plan->fields[i + 1].run : NULL);
        plan->most_bytes += most_field_bytes(codec, field);
    }
    if (message->field_count > 0 && plan->fields[0].run.size == message->size)
        plan->whole = plan->fields[0].run;
}

struct cdr_codec *cdr_codec_create(const struct tct_type *type)
{
    struct cdr_codec *codec = calloc(1, sizeof *codec + type->member_count * sizeof *codec->fields);
    if (!codec)
        return NULL;
    codec->type = type_retain(type);
    struct field_plan *fields = codec->fields;
    for (size_t i = 0; i < type->message_count; i++) {
        codec->messages[i].fields = fields;
        plan_message(codec, type->messages[i], &codec->messages[i]);
        fields += type->messages[i]->field_count;
    }
    return codec;
}

void cdr_codec_destroy(struct cdr_codec *codec)
{
    if (codec)
        type_release(codec->type);
    free(codec);
}

size_t cdr_most_bytes(const struct cdr_codec *codec)
{
    return sizeof header + codec->messages[type_root(codec->type)->index].most_bytes;
}

/* Every alignment is a power of two. */
static size_t align(size_t position, size_t alignment)
{
    return (position + alignment - 1) & ~(alignment - 1);
}

/* Whether a run that has this offset in its struct is the same bytes in CDR, if that has got to `position`. */
static bool is_in_step(const struct run *run, size_t offset, size_t position)
{
    return run->size > 0 && ((align(position, run->first_alignment) - offset) & (run->alignment - 1)) == 0;
}

struct encoder {
    const struct cdr_codec *codec;
    char *bytes; /* after the header */
    size_t position;
};

static void put(struct encoder *encoder, size_t alignment, const void *from, size_t size)
{
    while (encoder->position & (alignment - 1))
        encoder->bytes[encoder->position++] = 0;
    memcpy(encoder->bytes + encoder->position, from, size);
    encoder->position += size;
}

static void put_count(struct encoder *encoder, size_t count)
{
    put(encoder, sizeof(uint32_t), &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

/* Its length, which counts the terminator, comes first but is known last. */
static void put_string(struct encoder *encoder, const char *text, size_t bound)
{
    put_count(encoder, 0);
    char *start = encoder->bytes + encoder->position;
    const uint32_t size = (uint32_t)cdr_string_escape(text, strnlen(text, bound), start) + 1;
    start[size - 1] = '\0';
    memcpy(start - sizeof size, &size, sizeof size);
    encoder->position += size;
}

static void put_message(struct encoder *encoder, const struct type_message *message, const char *value);

/* An empty sequence is its count alone, with no padding for the items that it lacks. */
static void put_field(struct encoder *encoder, const struct type_field *field, const struct run *run, const char *value)
{
    const size_t count = field_count(field, value);
    if (field->shape == SHAPE_SEQUENCE)
        put_count(encoder, count);
    for (size_t i = 0; i < count; i++) {
        const char *item = value + field_item_offset(field, i);
        if (is_in_step(run, 0, encoder->position)) {
            put(encoder, run->first_alignment, item, (count - i) * run->size);
            return;
        }
        if (field->message)
            put_message(encoder, field->message, item);
        else if (field->element == ELEMENT_STRING)
            put_string(encoder, item, field->string_bound);
        else
            encoder->bytes[encoder->position++] = (char)(*item != 0);
    }
}

static void put_message(struct encoder *encoder, const struct type_message *message, const char *value)
{
    const struct field_plan *plans = encoder->codec->messages[message->index].fields;
    if (message->field_count == 0)
        encoder->bytes[encoder->position++] = 0;
    for (size_t i = 0; i < message->field_count;) {
        const struct type_field *field = &message->fields[i];
        const struct run *run = &plans[i].run;
        if (is_in_step(run, field->offset, encoder->position)) {
            put(encoder, run->first_alignment, value + field->offset, run->size);
            i += run->field_count;
        } else {
            put_field(encoder, field, &plans[i++].item, value);
        }
    }
}

size_t cdr_encode(const struct cdr_codec *codec, const void *value, void *bytes)
{
    struct encoder encoder = {codec, (char *)memcpy(bytes, header, sizeof header) + sizeof header, 0};
    put_message(&encoder, type_root(codec->type), value);
    return sizeof header + encoder.position;
}

struct decoder {
    const struct cdr_codec *codec;
    const char *bytes; /* after the header */
    size_t position, size;
    struct tct_error *error;
    bool is_past_bound; /* and `error` says where */
};

/* Returns the next bytes and moves past them, or returns NULL if there are too few. */
static const char *take(struct decoder *decoder, size_t alignment, size_t size)
{
    const size_t start = align(decoder->position, alignment);
    if (start + size > decoder->size)
        return NULL;
    decoder->position = start + size;
    return decoder->bytes + start;
}

static bool get(struct decoder *decoder, size_t alignment, void *to, size_t size)
{
    const char *bytes = take(decoder, alignment, size);
    if (bytes)
        memcpy(to, bytes, size);
    return bytes != NULL;
}

static bool refuse_length(struct decoder *decoder, const struct type_field *field, size_t length, const char *unit,
                          size_t bound)
{
    (void)FAIL(decoder->error, TCT_TOO_BIG, "\"%s\" has %zu %s, and its bound is %zu", field->name, length, unit,
               bound);
    decoder->is_past_bound = true;
    return false;
}

/* Some writers give an empty string no terminator. */
static bool get_string(struct decoder *decoder, const struct type_field *field, char *text)
{
    uint32_t size;
    if (!get(decoder, sizeof size, &size, sizeof size))
        return false;
    const size_t bound = field->string_bound;
    const char *bytes = take(decoder, 1, size);
    if (bytes && (size == 0 || (bytes[size - 1] == '\0' && cdr_string_unescape(bytes, size - 1, text, bound))))
        return true;
    return size > bound + 1 && refuse_length(decoder, field, size - 1, "bytes", bound);
}

static bool get_message(struct decoder *decoder, const struct type_message *message, char *value);

static bool get_item(struct decoder *decoder, const struct type_field *field, char *item)
{
    if (field->message)
        return get_message(decoder, field->message, item);
    if (field->element == ELEMENT_STRING)
        return get_string(decoder, field, item);
    return get(decoder, 1, item, 1) && (unsigned char)*item <= 1;
}

static bool get_field(struct decoder *decoder, const struct type_field *field, const struct run *run, char *value)
{
    if (field->shape == SHAPE_SEQUENCE && !get(decoder, sizeof(uint32_t), value + field->offset, sizeof(uint32_t)))
        return false;
    const size_t count = field_claimed_count(field, value);
    if (count > field->length)
        return refuse_length(decoder, field, count, "items", field->length);
    for (size_t i = 0; i < count; i++) {
        char *item = value + field_item_offset(field, i);
        if (is_in_step(run, 0, decoder->position))
            return get(decoder, run->first_alignment, item, (count - i) * run->size);
        if (!get_item(decoder, field, item))
            return false;
    }
    return true;
}

static bool get_message(struct decoder *decoder, const struct type_message *message, char *value)
{
    const struct field_plan *plans = decoder->codec->messages[message->index].fields;
    bool is_good = message->field_count > 0 || take(decoder, 1, 1);
    for (size_t i = 0; i < message->field_count && is_good;) {
        const struct type_field *field = &message->fields[i];
        const struct run *run = &plans[i].run;
        if (is_in_step(run, field->offset, decoder->position)) {
            is_good = get(decoder, run->first_alignment, value + field->offset, run->size);
            i += run->field_count;
        } else {
            is_good = get_field(decoder, field, &plans[i++].item, value);
        }
    }
    return is_good;
}

enum tct_status cdr_decode_or_explain(const struct cdr_codec *codec, const void *bytes, size_t size, void *value,
                                      struct tct_error *error)
{
    const struct type_message *root = type_root(codec->type);
    if (size < sizeof header || memcmp(bytes, header, 2) != 0)
        return FAIL(error, TCT_INVALID, "it is not little-endian CDR of version 1");
    if (codec->messages[root->index].whole.size == 0)
        memset(value, 0, root->size);
    struct decoder decoder = {codec, (const char *)bytes + sizeof header, 0, size - sizeof header, error, false};
    if (!get_message(&decoder, root, value))
        return decoder.is_past_bound ? TCT_TOO_BIG
                                     : FAIL(error, TCT_INVALID, "it is cut short, or has other fields than the type");
    return decoder.size - decoder.position <= MOST_TRAILING
               ? TCT_OK
               : FAIL(error, TCT_INVALID, "it is longer than the type, so it has other fields");
}
