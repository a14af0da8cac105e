/* A recording that a test writes value by value. */
#include "synthetic.h"

#include <stdlib.h>

struct notes *notes;
static struct recording_writer *writer;
static struct tct_table *table;
static const char *runtime_name;

void synthetic_begin(const char *name, const char *types, int64_t wall_offset_ns)
{
    char *yaml;
    ck_assert(
        asprintf(&yaml, "tactus: 1\ntypes: %s\ncycles: [{name: servo, period: 1ms, tasks: [{name: a}]}]\n", types) > 0);
    struct tct_error error;
    ck_assert_msg(tct_table_read(table_with(yaml), &table, &error) == TCT_OK, "%s", error.message);
    const struct recording_head head = {runtime_name = name, wall_offset_ns == 0, wall_offset_ns, yaml, "{}"};
    assert_ok(recording_writer_open(scratch(SYNTHETIC_FILE), true, &head, &writer, NULL));
    ck_assert_msg(notes_open(writer, &notes, &error) == TCT_OK, "%s", error.message);
    free(yaml);
}

size_t synthetic_channel(const char *name, const char *type_name)
{
    struct tct_type *type;
    struct tct_error error;
    size_t topic;
    ck_assert_msg(tct_type_resolve(table, type_name, NULL, 0, &type, &error) == TCT_OK, "%s", error.message);
    assert_ok(recording_writer_add_topic(writer, name, type, &topic, NULL));
    tct_type_free(type);
    return topic;
}

void synthetic_put(size_t channel, uint64_t sequence, int64_t time_ns, const void *value)
{
    recording_writer_put(writer, &(struct tct_message){channel, sequence, time_ns, time_ns, value, 0});
}

void synthetic_report(int64_t now_ns, json_t *members)
{
    json_t *report = json_pack("{si ss ss sn si sI s[]}", "tactus", 1, "name", runtime_name, "state", "running",
                               "fault", "pid", 4711, "now_ns", (json_int_t)now_ns, "cycles");
    json_object_update_new(report, members);
    notes_take_report(notes, report, false);
}

void synthetic_fault(int64_t time_ns, const char *message)
{
    synthetic_report(time_ns, json_pack("{ss s{ss sI ss}}", "state", "faulted", "fault", "reason", "user", "time_ns",
                                        (json_int_t)time_ns, "message", message));
}

void synthetic_end(void)
{
    notes_close(notes);
    assert_ok(recording_writer_close(writer, NULL, NULL));
    tct_table_free(table);
}
