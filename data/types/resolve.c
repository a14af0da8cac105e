/* From a name and its bounds to a type. A definition is turned into a message once and then shared, unless a bound
 * names a field inside it on the path at hand. So the work grows with the text, and not with what that expands to. */
#include "base/text.h"
#include "data/types/catalog.h"
#include "table/schema.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_VISITS = 4 * TYPE_MAX_MEMBERS /* of fields; only bounds by path have one visited more than once */
};

struct resolution {
    struct catalog *catalog;
    struct type_request request;
    struct complaint *complaint;
    struct tct_type *type;
    size_t sequence_bound, string_bound; /* for those that no bound names; the first is 0 if there is none */
    char sequence[TYPE_PATH_SIZE];       /* the path of the first such sequence, or "" */
    bool has_strings;                    /* of that sort */
    bool is_used[TCT_MAX_BOUNDS];
    size_t visits;
    char unbounded[200];    /* the first of the paths that a bound could name */
    struct nearest nearest; /* among all of them, if `typed` is set */
    char nearest_path[TYPE_PATH_SIZE];
    char path[TYPE_PATH_SIZE];
};

/* Returns the bound for the present path, or 0. */
static size_t take_bound(struct resolution *resolution)
{
    text_join(resolution->unbounded, sizeof resolution->unbounded, ", ", "%s", resolution->path);
    if (resolution->nearest.typed)
        nearest_consider(&resolution->nearest, resolution->path);
    if (resolution->nearest.found == resolution->path)
        resolution->nearest.found = memcpy(resolution->nearest_path, resolution->path, sizeof resolution->path);

    const struct type_request *request = &resolution->request;
    const struct tct_bound_config *bound = FIND_NAMED(request->bounds, request->bound_count, resolution->path);
    if (!bound)
        return 0;
    resolution->is_used[bound - request->bounds] = true;
    return (size_t)bound->most;
}

static bool has_bound_inside(const struct resolution *resolution)
{
    const size_t length = strlen(resolution->path);
    for (size_t i = 0; i < resolution->request.bound_count; i++) {
        const char *field = resolution->request.bounds[i].field;
        if (strncmp(field, resolution->path, length) == 0 && field[length] == '.')
            return true;
    }
    return false;
}

/* A sequence without any bound gets 1 for now. */
static void apply_bounds(struct resolution *resolution, struct type_field *field)
{
    if (field->is_unbounded && (field->length = take_bound(resolution)) == 0) {
        field->length = resolution->sequence_bound > 0 ? resolution->sequence_bound : 1;
        if (!*resolution->sequence)
            text_copy(resolution->sequence, sizeof resolution->sequence, resolution->path);
    }
    if (!field->is_string_unbounded)
        return;
    if (field->shape == SHAPE_SEQUENCE)
        text_append(resolution->path, sizeof resolution->path, ".items");
    if ((field->string_bound = take_bound(resolution)) == 0) {
        resolution->has_strings = true;
        field->string_bound = resolution->string_bound;
    }
}

static enum tct_status refuse_whole(struct resolution *resolution, const char *cause)
{
    return COMPLAIN(resolution->complaint, resolution->request.name, "%s: %s", *resolution->request.name, cause);
}

static enum tct_status refuse_field(struct resolution *resolution, const struct definition *definition,
                                    const struct declaration *declaration, const char *cause)
{
    const void *origin = declaration->origin ? declaration->origin : resolution->request.name;
    if (definition->path)
        return COMPLAIN(resolution->complaint, origin, "%s:%zu:%zu: %s", definition->path, declaration->line,
                        declaration->column, cause);
    if (!*definition->name)
        return COMPLAIN(resolution->complaint, origin, "%s", cause);
    return COMPLAIN(resolution->complaint, origin, "%s.%s: %s", definition->name, declaration->field.name, cause);
}

static enum tct_status make_message(struct resolution *resolution, struct definition *definition, int depth,
                                    const struct type_message **made);

static enum tct_status make_field(struct resolution *resolution, const struct definition *definition,
                                  struct declaration *declaration, int depth, struct type_field *field)
{
    *field = declaration->field;
    apply_bounds(resolution, field);
    if (field->element != ELEMENT_MESSAGE)
        return TCT_OK;

    struct tct_error cause;
    if (!declaration->inner)
        declaration->inner = catalog_find(resolution->catalog, declaration->inner_name, &cause);
    if (!declaration->inner)
        return refuse_field(resolution, definition, declaration, cause.message);
    if (declaration->inner->is_entered)
        error_set(&cause, TCT_INVALID, 0, "%s contains itself, by way of \"%s\"", declaration->inner->name,
                  resolution->path);
    else if (depth == TYPE_MAX_DEPTH)
        error_set(&cause, TCT_INVALID, 0, "this is nested deeper than the limit of %d", TYPE_MAX_DEPTH);
    else
        return make_message(resolution, declaration->inner, depth + 1, &field->message);
    return refuse_field(resolution, definition, declaration, cause.message);
}

static enum tct_status make_fields(struct resolution *resolution, struct definition *definition, int depth,
                                   struct type_message *message)
{
    const size_t path_length = strlen(resolution->path);
    enum tct_status status = TCT_OK;
    definition->is_entered = true;
    for (size_t i = 0; i < definition->field_count && status == TCT_OK; i++) {
        text_join(resolution->path, sizeof resolution->path, ".", "%s", definition->fields[i].field.name);
        status = make_field(resolution, definition, &definition->fields[i], depth, &message->fields[i]);
        resolution->path[path_length] = '\0';
    }
    definition->is_entered = false;
    return status;
}

static enum tct_status make_message(struct resolution *resolution, struct definition *definition, int depth,
                                    const struct type_message **made)
{
    const bool is_shared = !has_bound_inside(resolution);
    if (is_shared && definition->shared) {
        *made = definition->shared;
        return TCT_OK;
    }
    resolution->visits += definition->field_count;
    if (resolution->visits > MAX_VISITS)
        return refuse_whole(resolution, "its bounds name fields in too many nested messages");
    struct type_message *message =
        message_create(definition->name, definition->field_count, definition->constant_count);
    if (!message)
        return refuse_whole(resolution, "out of memory");
    for (size_t i = 0; i < definition->constant_count; i++)
        message->constants[i] = definition->constants[i];
    if (make_fields(resolution, definition, depth, message) != TCT_OK) {
        free(message);
        return TCT_BAD_TABLE;
    }
    struct tct_error cause;
    if (type_add(resolution->type, message, made, &cause) != TCT_OK)
        return refuse_whole(resolution, cause.message);
    if (is_shared)
        definition->shared = *made;
    return TCT_OK;
}

/* Replaces `resolution->type`, which has to be released after a failure too. */
static enum tct_status make_type(struct resolution *resolution)
{
    resolution->visits = 0;
    resolution->unbounded[0] = '\0';
    type_release(resolution->type);
    resolution->type = type_create();
    if (!resolution->type)
        return refuse_whole(resolution, "out of memory");
    for (struct definition *each = resolution->catalog->definitions; each; each = each->next)
        each->shared = NULL;

    struct declaration data = {0};
    struct definition bare = {.field_count = 1, .fields = &data};
    struct definition *root = &bare;
    struct tct_error cause;
    if (declaration_read("data", *resolution->request.name, &data, &cause) != TCT_OK ||
        (data.field.element == ELEMENT_MESSAGE && data.field.shape == SHAPE_SINGLE &&
         !(root = catalog_find(resolution->catalog, data.inner_name, &cause))))
        return COMPLAIN(resolution->complaint, resolution->request.name, "%s", cause.message);
    return make_message(resolution, root, 1, &(const struct type_message *){NULL});
}

static enum tct_status describe(struct resolution *resolution)
{
    struct tct_error cause;
    return type_describe(resolution->type, &cause) == TCT_OK ? TCT_OK : refuse_whole(resolution, cause.message);
}

static enum tct_status check_bounds(struct type_request request, struct complaint *complaint)
{
    if (request.bound_count > TCT_MAX_BOUNDS || (request.bound_count > 0 && !request.bounds))
        return COMPLAIN(complaint, request.name, "bounds is NULL, or has more than the limit of %d", TCT_MAX_BOUNDS);
    for (size_t i = 0; i < request.bound_count; i++) {
        const struct tct_bound_config *bound = &request.bounds[i];
        if (!bound->field || bound->most < 1 || bound->most > TYPE_MAX_BYTES)
            return COMPLAIN(complaint, bound, "a bound needs a field and a number from 1 to %d", TYPE_MAX_BYTES);
        if (FIND_NAMED(request.bounds, i, bound->field))
            return COMPLAIN(complaint, bound, "bounds: \"%.200s\" is given twice", bound->field);
    }
    return TCT_OK;
}

static enum tct_status refuse_unused(struct resolution *resolution, const struct tct_bound_config *bound)
{
    const char *name = *resolution->request.name;
    if (strcmp(bound->field, ANY_NAME) == 0 || !*resolution->unbounded)
        return COMPLAIN(resolution->complaint, bound, "bounds: %s leaves nothing unbounded for it to limit", name);
    resolution->nearest.typed = bound->field;
    if (make_type(resolution) == TCT_OK && resolution->nearest.found)
        return COMPLAIN(resolution->complaint, bound,
                        "bounds: %s has no unbounded field \"%.64s\"; did you mean \"%s\"?", name, bound->field,
                        resolution->nearest.found);
    return COMPLAIN(resolution->complaint, bound, "bounds: %s has no unbounded field \"%.64s\"; it has %s", name,
                    bound->field, resolution->unbounded);
}

/* A mistyped bound is reported before the sequence that it was meant for. */
static enum tct_status check_bounds_fit(struct resolution *resolution)
{
    for (size_t i = 0; i < resolution->request.bound_count; i++) {
        const struct tct_bound_config *bound = &resolution->request.bounds[i];
        const bool is_any = strcmp(bound->field, ANY_NAME) == 0;
        if (is_any ? !*resolution->sequence && !resolution->has_strings : !resolution->is_used[i])
            return refuse_unused(resolution, bound);
    }
    if (*resolution->sequence && resolution->sequence_bound == 0)
        return COMPLAIN(resolution->complaint, resolution->request.name,
                        "the field \"%s\" of %s has no limit on its length; give one, as in \"bounds: 12\" or "
                        "\"bounds: {%s: 12}\"",
                        resolution->sequence, *resolution->request.name, resolution->sequence);
    return TCT_OK;
}

enum tct_status catalog_resolve(struct catalog *catalog, struct type_request request, struct tct_type **type,
                                struct complaint *complaint)
{
    if (check_bounds(request, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    const struct tct_bound_config *any = FIND_NAMED(request.bounds, request.bound_count, ANY_NAME);
    struct resolution resolution = {catalog, request, complaint, .sequence_bound = any ? (size_t)any->most : 0,
                                    .string_bound = TYPE_DEFAULT_STRING_BOUND};
    enum tct_status status = make_type(&resolution);
    /* A single number is for the sequences. Only where it has none to limit is it for the strings. */
    if (status == TCT_OK && any && !*resolution.sequence) {
        resolution.string_bound = (size_t)any->most;
        status = make_type(&resolution);
    }
    if (status == TCT_OK)
        status = check_bounds_fit(&resolution);
    if (status == TCT_OK)
        status = describe(&resolution);
    if (status == TCT_OK)
        *type = resolution.type;
    else
        type_release(resolution.type);
    return status;
}

enum tct_status catalog_check(struct catalog *catalog, const struct tct_table *table, struct complaint *complaint)
{
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < table->type_count && status == TCT_OK; i++) {
        /* The sequences of the ROS messages in it may lack bounds, which are for each channel to give. */
        struct resolution resolution = {
            catalog, {.name = &table->types[i].name}, complaint, .string_bound = TYPE_DEFAULT_STRING_BOUND};
        status = make_type(&resolution);
        if (status == TCT_OK)
            status = describe(&resolution);
        type_release(resolution.type);
    }
    return status;
}
