/* The types of a recording's own topics. Within one format, fields are only ever added, and at the end. */
#include "record/notes/topics.h"

#include "base/error.h"
#include "base/text.h"
#include "data/types/catalog.h"

#include <string.h>
#include <tactus/stats.h>

enum {
    MOST_FIELDS = 24
};

struct note_field {
    const char *name, *type;
    const char *path[2]; /* to its member in the JSON entry, unless that has the field's name */
};

#define STRING_OF(bytes) "string<=" #bytes
#define STRING(bytes) STRING_OF(bytes)
#define NAME STRING(63)
#define SOURCE STRING(127)
#define MESSAGE STRING(383)
#define JSON STRING(NOTE_JSON_BYTES)
#define WORD STRING(15)
#define COUNTER(name, help) {#name, .type = "uint64"},

static const struct note_topic {
    const char *name, *type_name;
    struct note_field fields[MOST_FIELDS];
} topics[NOTE_COUNT] = {
    [NOTE_COUNTERS] = {"tactus/counters",
                       "counters",
                       {{"cycle", NAME, {"name"}},
                        {"latency_p99_ns", "int64", {"latency_ns", "p99"}},
                        {"latency_max_ns", "int64", {"latency_ns", "max"}},
                        {"exec_p99_ns", "int64", {"exec_ns", "p99"}},
                        {"exec_max_ns", "int64", {"exec_ns", "max"}},
                        {"queue_depth", "uint64", {"queue", "depth"}},
                        TCT_CYCLE_COUNTERS(COUNTER)}},
    [NOTE_MISS] = {"tactus/misses",
                   "miss",
                   {{"cycle", .type = NAME},
                    {"slot", .type = "uint64"},
                    {"late_ns", .type = "int64"},
                    {"cause", .type = WORD},
                    {"task", .type = NAME},
                    {"by", .type = SOURCE},
                    {"lost_before", .type = "uint64"}}},
    [NOTE_SKIP] = {"tactus/skips",
                   "skip",
                   {{"cycle", .type = NAME},
                    {"slot", .type = "uint64"},
                    {"count", .type = "uint64"},
                    {"cause", .type = WORD},
                    {"task", .type = NAME},
                    {"by", .type = SOURCE},
                    {"lost_before", .type = "uint64"}}},
    [NOTE_EVENT] = {"tactus/events",
                    "event",
                    {{"kind", .type = WORD},
                     {"source", .type = SOURCE},
                     {"count", .type = "uint64"},
                     {"message", .type = MESSAGE},
                     {"lost_before", .type = "uint64"}}},
    [NOTE_LOG] = {"tactus/log",
                  "log_line",
                  {{"source", .type = SOURCE}, {"message", .type = MESSAGE}, {"lost_before", .type = "uint64"}}},
    [NOTE_FAULT] = {"tactus/faults",
                    "fault",
                    {{"reason", .type = WORD},
                     {"cycle", .type = NAME},
                     {"task", .type = NAME},
                     {"code", .type = "int64"},
                     {"message", .type = MESSAGE}}},
    [NOTE_PARAM] =
        {"tactus/params",
         "param",
         {{"name", .type = NAME}, {"value", .type = JSON}, {"is_change", .type = "bool"}, {"is_cut", .type = "bool"}}},
    [NOTE_COMMAND] =
        {"tactus/commands",
         "command",
         {{"name", .type = NAME}, {"cycle", .type = NAME}, {"fields", .type = JSON}, {"is_cut", .type = "bool"}}},
    [NOTE_LOSS] = {"tactus/lost",
                   "loss",
                   {{"source", .type = NAME},
                    {"duration_ns", .type = "int64"},
                    {"values", .type = "uint64"},
                    {"was_overwritten", .type = "bool"}}},
    [NOTE_REPORT] = {.name = "tactus/report"},
};

const char *note_topic_name(enum note note)
{
    return topics[note].name;
}

enum tct_status note_make_type(enum note note, struct tct_type **type, struct tct_error *error)
{
    const struct note_topic *topic = &topics[note];
    *type = NULL;
    if (!topic->type_name)
        return TCT_OK;
    struct tct_field_config fields[MOST_FIELDS];
    size_t count = 0;
    for (; count < MOST_FIELDS && topic->fields[count].name; count++)
        fields[count] = (struct tct_field_config){topic->fields[count].name, topic->fields[count].type};
    const struct tct_table table = {.types = &(struct tct_type_config){topic->type_name, fields, count},
                                    .type_count = 1};
    struct complaint complaint = {0};
    struct catalog catalog;
    if (catalog_open(&catalog, &table, &complaint) == TCT_OK)
        catalog_resolve(&catalog, (struct type_request){.name = &topic->type_name}, type, &complaint);
    catalog_close(&catalog);
    return error_pass(error, &complaint.error);
}

static const json_t *member_for(const struct note_field *field, const json_t *entry)
{
    const json_t *member = json_object_get(entry, field->path[0] ? field->path[0] : field->name);
    return field->path[1] ? json_object_get(member, field->path[1]) : member;
}

/* Every number in these types has 64 bits. */
static void fill_field(const struct type_field *field, const json_t *member, char *at)
{
    const int64_t number = json_integer_value(member);
    if (field->element == ELEMENT_STRING)
        text_format(at, field->size, "%s", json_is_string(member) ? json_string_value(member) : "");
    else if (field->element == ELEMENT_BOOL)
        *at = json_is_true(member);
    else
        memcpy(at, &number, sizeof number);
}

void note_fill(enum note note, const struct tct_type *type, const json_t *entry, void *value)
{
    const struct type_message *message = type_root(type);
    for (size_t i = 0; i < message->field_count; i++)
        fill_field(&message->fields[i], member_for(&topics[note].fields[i], entry),
                   (char *)value + message->fields[i].offset);
}
