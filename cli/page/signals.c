/* Choosing which numbers to plot, by walking the descriptions of the channels' types. The library has checked those, so
 * their offsets lie within a value and their structs nest no deeper than there are dimensions. */
#include "page/signals.h"

#include "fields.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS = 100000 /* in one channel; a few structs that hold each other many times have millions of fields */
};

static const struct number_type {
    const char *name;
    enum number number;
    size_t size;
} number_types[] = {
    {"bool", NUMBER_BOOL, 1},       {"byte", NUMBER_UINT8, 1},    {"char", NUMBER_UINT8, 1},
    {"int8", NUMBER_INT8, 1},       {"uint8", NUMBER_UINT8, 1},   {"int16", NUMBER_INT16, 2},
    {"uint16", NUMBER_UINT16, 2},   {"int32", NUMBER_INT32, 4},   {"uint32", NUMBER_UINT32, 4},
    {"int64", NUMBER_INT64, 8},     {"uint64", NUMBER_UINT64, 8}, {"float32", NUMBER_FLOAT32, 4},
    {"float64", NUMBER_FLOAT64, 8},
};

/* NULL for a string or a struct. */
static const struct number_type *number_type_of(const json_t *member)
{
    for (size_t i = 0; i < sizeof number_types / sizeof *number_types; i++)
        if (text_is(member, "type", number_types[i].name))
            return &number_types[i];
    return NULL;
}

struct walk {
    struct signals *signals; /* NULL while only counting */
    const json_t *structs;
    size_t room;       /* for the channel's signals */
    size_t most_items; /* of a field that is not folded */
    size_t used, steps;
    size_t matches; /* numeric fields, whether or not they fitted */
    bool is_full;
};

static void leave_out(struct walk *walk, const struct field *field)
{
    if (walk->signals)
        json_array_append_new(walk->signals->left_out, json_string(field->name));
    walk->is_full = true;
}

static void add_field(struct walk *walk, struct field *field)
{
    const size_t left = walk->room - walk->used;
    field->is_folded = field->items > 2 && (field->items > walk->most_items || field->items > left);
    field->first_signal = walk->used;
    field->signals = field->is_folded ? 2 : field->items;
    walk->matches++;
    if (field->signals > left) {
        leave_out(walk, field);
        return;
    }
    walk->used += field->signals;
    if (walk->signals)
        walk->signals->fields[walk->signals->field_count++] = *field;
}

/* A path is what remains of an entry of --signals, such as ".legs[2].position". At its end everything matches. */
static bool is_at_end(const char *path)
{
    return *path == '\0' || *path == ',';
}

/* Each of these takes its part off the path, and returns whether the field matches so far. */
static bool take_name(const char **path, const char *name)
{
    const size_t length = strlen(name);
    if (is_at_end(*path))
        return true;
    if (**path != '.' || strcspn(*path + 1, ".[,") != length || strncmp(*path + 1, name, length) != 0)
        return false;
    *path += 1 + length;
    return true;
}

static bool take_index(const char **path, struct dimension *dimension)
{
    if (strncmp(*path, "[]", 2) == 0)
        *path += 2;
    else if (**path == '[') {
        char *end;
        dimension->first = strtoul(*path + 1, &end, 10);
        if (!isdigit((unsigned char)(*path)[1]) || *end != ']' || dimension->first >= dimension->count)
            return false;
        dimension->count = 1;
        *path = end + 1;
    }
    return true;
}

__attribute__((format(printf, 2, 3))) static void extend_name(struct field *field, const char *format, ...)
{
    const size_t length = strlen(field->name);
    va_list values;
    va_start(values, format);
    vsnprintf(field->name + length, sizeof field->name - length, format, values);
    va_end(values);
}

static bool enter_list(struct field *field, const json_t *member, size_t item_size, const char **path)
{
    const size_t bound = (size_t)number_at(member, "bound");
    const size_t length = bound + (size_t)number_at(member, "length");
    if (length == 0)
        return true;
    const size_t before_items = (size_t)number_at(member, "items_offset");
    struct dimension dimension = {bound > 0, field->offset, field->offset + before_items, item_size, 0, length};
    if (!take_index(path, &dimension))
        return false;
    if (dimension.count < length)
        extend_name(field, "[%zu]", dimension.first);
    else if (value_at(member, "struct"))
        extend_name(field, "[]");
    field->dimensions[field->depth++] = dimension;
    field->items *= dimension.count;
    field->offset = 0;
    return true;
}

static void walk_struct(struct walk *walk, const json_t *description, const struct field *outer, const char *path);

static void walk_member(struct walk *walk, const json_t *member, struct field *field, const char *path)
{
    const struct number_type *type = number_type_of(member);
    const json_t *inner =
        value_at(member, "struct") ? json_array_get(walk->structs, (size_t)number_at(member, "struct")) : NULL;
    field->offset += (size_t)number_at(member, "offset");
    if (!enter_list(field, member, type ? type->size : (size_t)number_at(inner, "size"), &path))
        return;
    if (inner) {
        walk_struct(walk, inner, field, path);
    } else if (type && is_at_end(path)) {
        field->number = type->number;
        add_field(walk, field);
    }
}

/* The one field around a bare type needs no name. */
static void walk_struct(struct walk *walk, const json_t *description, const struct field *outer, const char *path)
{
    const bool is_bare = !*text_at(description, "name");
    const json_t *members = value_at(description, "fields");
    for (size_t i = 0; i < json_array_size(members) && !walk->is_full; i++) {
        const json_t *member = json_array_get(members, i);
        const char *rest = path;
        if (!take_name(&rest, text_at(member, "name")) && !is_bare)
            continue;
        struct field field = *outer;
        if (!is_bare)
            extend_name(&field, ".%s", text_at(member, "name"));
        if (++walk->steps > MOST_STEPS)
            leave_out(walk, &field);
        else
            walk_member(walk, member, &field, rest);
    }
}

/* One channel, or part of one, that is to be plotted. */
struct request {
    struct tct_topic topic;
    size_t index;
    const char *path;
    size_t wanted; /* signals, if it had all the room */
};

struct requests {
    struct request *each;
    size_t count;
    bool are_by_name;
};

static struct walk walk_request(const struct requests *requests, const struct request *request, size_t room,
                                struct signals *signals)
{
    json_t *description = json_loads(tct_type_identify(request->topic.type).description, 0, NULL);
    struct walk walk = {signals, value_at(description, "structs"), room,
                        .most_items = requests->are_by_name ? MOST_SIGNALS : MOST_ITEMS};
    struct field root = {.items = 1};
    extend_name(&root, "%s", request->topic.name);
    walk_struct(&walk, json_array_get(walk.structs, json_array_size(walk.structs) - 1), &root, request->path);
    json_decref(description);
    return walk;
}

static enum exit_status add_request(struct requests *requests, struct request request)
{
    const struct walk walk = walk_request(requests, &request, MOST_SIGNALS, NULL);
    if (walk.matches == 0 && !requests->are_by_name)
        return EXIT_DONE;
    if (walk.matches == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus report: --signals: \"%s\" has no number at \"%s%.*s\"", request.topic.name,
                        request.topic.name, (int)strcspn(request.path, ","), request.path);
    struct request *each = reallocarray(requests->each, requests->count + 1, sizeof request);
    if (!each)
        return CLI_NO_MEMORY;
    request.wanted = walk.used;
    requests->each = each;
    each[requests->count++] = request;
    return EXIT_DONE;
}

static enum exit_status request_all(struct requests *requests, struct tct_recording *recording)
{
    enum exit_status status = EXIT_DONE;
    struct request request = {.path = ""};
    for (; status == EXIT_DONE && tct_recording_topic(recording, request.index, &request.topic) == TCT_OK;
         request.index++)
        if (!request.topic.is_own && request.topic.type)
            status = add_request(requests, request);
    return status;
}

/* A channel's name may have dots and commas, so this takes the longest that the entry begins with. */
static bool find_channel(struct tct_recording *recording, const char *entry, struct request *request)
{
    struct tct_topic topic;
    *request = (struct request){0};
    for (size_t index = 0; tct_recording_topic(recording, index, &topic) == TCT_OK; index++) {
        const size_t length = strlen(topic.name);
        if (topic.type && strncmp(entry, topic.name, length) == 0 && strchr(".[,", entry[length]) &&
            (!request->path || entry + length > request->path))
            *request = (struct request){topic, index, entry + length, 0};
    }
    return request->path != NULL;
}

static enum exit_status refuse_channel(struct tct_recording *recording, const char *entry)
{
    char name[2 * TCT_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, ".[,"), entry);
    struct tct_error error;
    if (tct_recording_find(recording, name, &(size_t){0}, &error) == TCT_OK)
        return CLI_FAIL(EXIT_USAGE, "tactus report: --signals: \"%s\" has no type, and so no numbers", name);
    return CLI_FAIL(EXIT_USAGE, "tactus report: --signals: %s", error.message);
}

static enum exit_status request_by_name(struct requests *requests, struct tct_recording *recording, const char *list)
{
    enum exit_status status = EXIT_DONE;
    for (const char *entry = list; entry && status == EXIT_DONE;) {
        struct request request;
        entry += strspn(entry, " /");
        if (!find_channel(recording, entry, &request))
            return refuse_channel(recording, entry);
        status = add_request(requests, request);
        entry = strchr(request.path, ',');
        entry = entry ? entry + 1 : NULL;
    }
    return status;
}

/* The most signals that any request gets, so that a large type does not crowd out the others. */
static size_t fair_share(const struct requests *requests)
{
    size_t share = MOST_SIGNALS;
    for (; share > 2; share--) {
        size_t total = 0;
        for (const struct request *request = requests->each; request < requests->each + requests->count; request++)
            if (request->topic.count > 0)
                total += request->wanted < share ? request->wanted : share;
        if (total <= MOST_SIGNALS)
            break;
    }
    return share;
}

static void grant(struct signals *signals, const struct requests *requests)
{
    const size_t share = fair_share(requests);
    size_t left = MOST_SIGNALS;
    for (const struct request *request = requests->each; request < requests->each + requests->count; request++) {
        if (request->topic.count == 0) {
            json_array_append_new(signals->silent, json_string(request->topic.name));
            continue;
        }
        const size_t first = signals->field_count;
        const size_t used = walk_request(requests, request, share < left ? share : left, signals).used;
        if (used > 0)
            signals->channels[signals->channel_count++] = (struct channel){
                request->topic.name, request->index, &signals->fields[first], signals->field_count - first, used};
        left -= used;
    }
}

enum exit_status signals_choose(struct signals *signals, struct tct_recording *recording, const char *wanted)
{
    signals->left_out = json_array();
    signals->silent = json_array();
    struct requests requests = {.are_by_name = wanted != NULL};
    const enum exit_status status =
        wanted ? request_by_name(&requests, recording, wanted) : request_all(&requests, recording);
    if (status == EXIT_DONE && requests.count > 0)
        grant(signals, &requests);
    free(requests.each);
    return status;
}

void signals_free(struct signals *signals)
{
    json_decref(signals->left_out);
    json_decref(signals->silent);
}
