/* Saying how the type that a program was built for differs from the one that it meets. */
#include "base/error.h"
#include "base/text.h"
#include "data/types/spelling.h"

#include <string.h>

enum {
    MOST_SHOWN = 4
};

struct differences {
    int count;
    char text[sizeof((struct tct_error *)NULL)->message];
};

__attribute__((format(printf, 4, 5))) static void note(struct differences *found, const char *path, const char *name,
                                                       const char *format, ...)
{
    char how[sizeof found->text];
    va_list values;
    va_start(values, format);
    text_vformat(how, sizeof how, format, values);
    va_end(values);
    if (++found->count <= MOST_SHOWN)
        text_join(found->text, sizeof found->text, "; ", "\"%s%s\" %s", path, name, how);
}

static bool have_same_outline(const struct type_field *a, const struct type_field *b)
{
    return a->element == b->element && a->shape == b->shape && a->length == b->length &&
           a->string_bound == b->string_bound;
}

/* It enters only messages that differ, each of which adds a difference, so it ends soon however deep the types are. */
static void compare(const struct type_message *actual, const struct type_message *wanted, const char *path,
                    struct differences *found)
{
    const int earlier = found->count;
    for (size_t i = 0; i < actual->field_count && found->count <= MOST_SHOWN; i++) {
        const struct type_field *field = &actual->fields[i];
        const struct type_field *other = message_find(wanted, field->name);
        if (!other) {
            note(found, path, field->name, "is not in the program's");
        } else if (!have_same_outline(field, other)) {
            note(found, path, field->name, "is %s, but %s in the program's", field_spell_type(field).text,
                 field_spell_type(other).text);
        } else if (field->message && field->message->hash != other->message->hash) {
            char inner[TYPE_PATH_SIZE];
            text_format(inner, sizeof inner, "%s%s.", path, field->name);
            compare(field->message, other->message, inner, found);
        }
    }
    for (size_t i = 0; i < wanted->field_count; i++)
        if (!message_find(actual, wanted->fields[i].name))
            note(found, path, wanted->fields[i].name, "is only in the program's");
    for (size_t i = 0; i < actual->field_count && found->count == earlier; i++)
        if (strcmp(actual->fields[i].name, wanted->fields[i].name) != 0)
            note(found, path, actual->fields[i].name, "comes before \"%s\", but after it in the program's",
                 wanted->fields[i].name);
}

enum tct_status type_check_id(const char *what, struct tct_type_id actual, struct tct_type_id wanted,
                              struct tct_error *error)
{
    if (!wanted.description && actual.size != wanted.size)
        return FAIL(error, TCT_INVALID, "%s has values of %zu bytes, not %zu", what, actual.size, wanted.size);
    if (!wanted.description)
        return TCT_OK;
    if (!actual.description)
        return FAIL(error, TCT_INVALID, "%s has plain bytes, but the program was built for a type", what);
    if (actual.size == wanted.size && actual.hash == wanted.hash)
        return TCT_OK;

    struct tct_type *types[2] = {0};
    struct differences found = {0};
    if (tct_type_load(actual.description, &types[0], NULL) == TCT_OK &&
        tct_type_load(wanted.description, &types[1], NULL) == TCT_OK)
        compare(type_root(types[0]), type_root(types[1]), "", &found);
    type_release(types[0]);
    type_release(types[1]);
    return FAIL(error, TCT_INVALID, "%s has another type than the program was built for: %s%s", what,
                found.count > 0 ? found.text : "the size or the hash differs",
                found.count > MOST_SHOWN ? "; and more" : "");
}
