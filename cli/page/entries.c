/* The messages of a recording's own topics as entries. docs/recording-topics.md has their fields. */
#include "page/entries.h"

#include <string.h>

static json_t *with_blame(json_t *what, const json_t *entry)
{
    const char *task = text_at(entry, "task");
    const char *by = text_at(entry, "by");
    json_t *message = json_sprintf("%s: %s%s%s%s%s", what ? json_string_value(what) : "", text_at(entry, "cause"),
                                   *task ? " in " : "", task, *by ? " by " : "", by);
    json_decref(what);
    return message;
}

static json_t *describe_miss(const json_t *miss)
{
    return with_blame(json_sprintf("%s %s late", text_at(miss, "cycle"), rounded(number_at(miss, "late_ns")).text),
                      miss);
}

static json_t *describe_skip(const json_t *skip)
{
    return with_blame(json_sprintf("%s skipped %lld", text_at(skip, "cycle"), (long long)number_at(skip, "count")),
                      skip);
}

static const char *ellipsis_if_cut(const json_t *entry)
{
    return json_is_true(value_at(entry, "is_cut")) ? "\u2026" : "";
}

static json_t *describe_param(const json_t *param)
{
    return json_sprintf("%s = %s%s", text_at(param, "name"), text_at(param, "value"), ellipsis_if_cut(param));
}

static json_t *describe_command(const json_t *command)
{
    return json_sprintf("%s %s%s", text_at(command, "name"), text_at(command, "fields"), ellipsis_if_cut(command));
}

static json_t *describe_loss(const json_t *loss)
{
    const char *source = text_at(loss, "source");
    char count[32] = "";
    if (number_at(loss, "values") > 0)
        snprintf(count, sizeof count, "%lld ", (long long)number_at(loss, "values"));
    return json_sprintf("%svalues%s%s were %s", count, *source ? " of " : "", source,
                        json_is_true(value_at(loss, "was_overwritten")) ? "overwritten" : "lost");
}

static const struct {
    const char *topic;
    const char *kind;                         /* or NULL if the entry has its own */
    const char *source;                       /* the member that stands for that, if any */
    json_t *(*describe)(const json_t *entry); /* or NULL if the entry has a message */
} kinds[ENTRY_KIND_COUNT] = {
    [ENTRY_MISS] = {"tactus/misses", "miss", "cycle", describe_miss},
    [ENTRY_SKIP] = {"tactus/skips", "skip", "cycle", describe_skip},
    [ENTRY_EVENT] = {.topic = "tactus/events"},
    [ENTRY_LOG] = {.topic = "tactus/log", .kind = "log"},
    [ENTRY_FAULT] = {"tactus/faults", "fault", "cycle", NULL},
    [ENTRY_PARAM] = {"tactus/params", "param", NULL, describe_param},
    [ENTRY_COMMAND] = {"tactus/commands", "command", "cycle", describe_command},
    [ENTRY_LOSS] = {"tactus/lost", "lost", NULL, describe_loss},
    [ENTRY_REPORT] = {.topic = "tactus/report"},
};

static json_t *fields_of(const struct tct_type *type)
{
    json_t *description = type ? json_loads(tct_type_identify(type).description, 0, NULL) : NULL;
    const json_t *structs = value_at(description, "structs");
    json_t *fields = json_incref(value_at(json_array_get(structs, json_array_size(structs) - 1), "fields"));
    json_decref(description);
    return fields;
}

void entry_topics_find(struct entry_topics *topics, struct tct_recording *recording)
{
    for (enum entry_kind kind = 0; kind < ENTRY_KIND_COUNT; kind++) {
        struct tct_topic topic = {0};
        if (tct_recording_find(recording, kinds[kind].topic, &topics->topics[kind], NULL) != TCT_OK ||
            tct_recording_topic(recording, topics->topics[kind], &topic) != TCT_OK)
            topics->topics[kind] = SIZE_MAX;
        topics->fields[kind] = fields_of(topic.type);
    }
}

void entry_topics_free(struct entry_topics *topics)
{
    for (enum entry_kind kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        json_decref(topics->fields[kind]);
}

enum entry_kind entry_kind_of(const struct entry_topics *topics, size_t topic)
{
    enum entry_kind kind = 0;
    while (kind < ENTRY_KIND_COUNT && topics->topics[kind] != topic)
        kind++;
    return kind;
}

/* NULL for an empty string, as a report has it, and for a kind of field that format 1 does not have. */
static json_t *member_of(const json_t *field, const char *value)
{
    const char *at = value + number_at(field, "offset");
    const char *type = text_at(field, "type");
    if (value_at(field, "bound"))
        return NULL;
    if (strcmp(type, "string") == 0)
        return *at ? json_string(at) : NULL;
    if (strcmp(type, "bool") == 0)
        return json_boolean(*at);
    if (strcmp(type, "int64") != 0 && strcmp(type, "uint64") != 0)
        return NULL;
    int64_t number;
    memcpy(&number, at, sizeof number);
    return json_integer(number);
}

json_t *entry_make(const struct entry_topics *topics, enum entry_kind kind, const struct tct_message *message)
{
    json_t *entry = json_object();
    size_t index;
    const json_t *field;
    json_array_foreach(topics->fields[kind], index, field)
        json_object_set_new_nocheck(entry, text_at(field, "name"), member_of(field, message->value));
    json_object_set_new(entry, "time_ns", json_integer(message->time_ns));
    if (kinds[kind].kind)
        json_object_set_new(entry, "kind", json_string(kinds[kind].kind));
    if (kinds[kind].source)
        json_object_set(entry, "source", value_at(entry, kinds[kind].source));
    if (kinds[kind].describe)
        json_object_set_new(entry, "message", kinds[kind].describe(entry));
    return entry;
}
