/* A recording's own topics, as a reader gets them back. */
#include "synthetic.h"

#include <stdlib.h>
#include <string.h>

/* The messages of one topic, each with its fields and its `time_ns`. */
static json_t *messages_of(const char *name)
{
    struct tct_recording *recording;
    struct tct_topic topic;
    size_t index;
    assert_ok(tct_recording_open(scratch(SYNTHETIC_FILE), &recording, NULL));
    assert_ok(tct_recording_find(recording, name, &index, NULL));
    assert_ok(tct_recording_topic(recording, index, &topic));
    assert_ok(tct_recording_select(recording, &index, 1, INT64_MIN, INT64_MAX, NULL));
    ck_assert(topic.is_own);
    json_t *messages = json_array();
    for (struct tct_message message; tct_recording_next(recording, &message, NULL) == TCT_OK;) {
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        if (topic.type)
            assert_ok(tct_value_print(topic.type, message.value, TCT_FORMAT_JSON, out, NULL));
        else
            fwrite(message.value, 1, message.size, out);
        fclose(out);
        ck_assert_int_eq(json_array_append_new(messages, json_loads(text, 0, NULL)), 0);
        free(text);
        ck_assert_uint_eq(message.sequence, json_array_size(messages));
        json_object_set_new(json_array_get(messages, message.sequence - 1), "time_ns", json_integer(message.time_ns));
    }
    tct_recording_close(recording);
    return messages;
}

/* Holds a topic to these messages, which are JSON with single quotes. */
static void assert_messages(const char *topic, const char *wanted)
{
    json_t *messages = messages_of(topic);
    char *text = json_dumps(messages, JSON_COMPACT);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    ck_assert_str_eq(text, wanted);
    free(text);
    json_decref(messages);
}

static struct tct_runtime *runtime;

static int misbehave(const struct tct_tick *tick, void *context)
{
    if (tick->slot == 150) {
        tct_log(runtime, "foot %d slipped", 3);
        tct_sim_spend(runtime, 2500 * TCT_US);
    }
    return tick->slot == 2250 ? 7 : 0;
}

static int miss_always(const struct tct_tick *tick, void *context)
{
    tct_log(runtime, "tick");
    tct_sim_spend(runtime, 600 * TCT_US);
    return 0;
}

/* Returns the run's epoch. */
static int64_t follow(tct_tick_fn *task, int looks, int64_t between_ns)
{
    runtime = open_sim("cycles: [{name: servo, period: 1ms, deadline: 500us, tasks: [{name: control}]}]\n");
    assert_ok(tct_bind(runtime, "servo.control", task, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    synthetic_begin("test", "{}", 0);
    for (int i = 0; i < looks; i++) {
        notes_take_report(notes, report_of(runtime), false);
        tct_sim_advance(runtime, between_ns);
    }
    json_t *last = report_of(runtime);
    const int64_t epoch_ns = number_at(last, "epoch_ns");
    notes_take_report(notes, last, true);
    synthetic_end();
    tct_close(runtime);
    return epoch_ns;
}

TEST(each_miss_skip_line_and_fault_is_written_once_at_its_own_time)
{
    const long long epoch_ns = follow(misbehave, 25, 100 * TCT_MS);
    char wanted[512];
    snprintf(wanted, sizeof wanted,
             "[{'cycle':'servo','slot':150,'late_ns':2000000,'cause':'compute','task':'control','by':'',"
             "'lost_before':0,'time_ns':%lld}]",
             epoch_ns + 150500000);
    assert_messages("tactus/misses", wanted);
    snprintf(wanted, sizeof wanted,
             "[{'cycle':'servo','slot':151,'count':2,'cause':'compute','task':'control','by':'','lost_before':0,"
             "'time_ns':%lld}]",
             epoch_ns + 151000000);
    assert_messages("tactus/skips", wanted);
    snprintf(wanted, sizeof wanted,
             "[{'source':'servo.control','message':'foot 3 slipped','lost_before':0,'time_ns':%lld}]",
             epoch_ns + 150000000);
    assert_messages("tactus/log", wanted);

    json_t *faults = messages_of("tactus/faults");
    ck_assert(json_array_size(faults) == 1 && number_at(faults, "0.code") == 7);
    ck_assert_str_eq(text_at(faults, "0.reason"), "error");
    ck_assert_int_eq(number_at(faults, "0.time_ns"), epoch_ns + 2250 * TCT_MS);
    json_t *events = messages_of("tactus/events");
    ck_assert_uint_eq(json_array_size(events), 4); /* the miss, the skip, the task's error and the fault */
    json_decref(faults);
    json_decref(events);
}

TEST(the_counters_and_the_report_come_each_second_at_a_fault_and_at_the_end)
{
    follow(misbehave, 25, 100 * TCT_MS);
    json_t *reports = messages_of("tactus/report");
    json_t *counters = messages_of("tactus/counters");
    const int64_t times_ms[] = {0, 1000, 2000, 2300, 2500};
    ck_assert(json_array_size(reports) == LENGTH(times_ms) && json_array_size(counters) == LENGTH(times_ms));
    for (size_t i = 0; i < LENGTH(times_ms); i++) {
        json_t *report = json_array_get(reports, i);
        ck_assert_int_eq(number_at(report, "time_ns") - number_at(reports, "0.time_ns"), times_ms[i] * TCT_MS);
        ck_assert_int_eq(number_at(json_array_get(counters, i), "ticks"), number_at(report, "cycles.0.ticks"));
    }
    ck_assert(number_at(counters, "4.skipped") == 2 && number_at(counters, "4.exec_max_ns") == 2500 * TCT_US);
    ck_assert_str_eq(text_at(reports, "4.state"), "faulted");
    ck_assert(!json_object_get(json_at(reports, "4.cycles.0"), "recent_misses"));
    json_decref(reports);
    json_decref(counters);
}

TEST_EACH(entries_that_went_by_unseen_are_counted, 2)
{
    follow(miss_always, 3, TCT_S);
    json_t *reports = messages_of("tactus/report");
    json_t *entries = messages_of(_i ? "tactus/log" : "tactus/misses");
    int64_t total = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        total += 1 + number_at(json_array_get(entries, i), "lost_before");
    ck_assert_int_eq(total, number_at(reports, _i ? "3.log.written" : "3.cycles.0.deadline_misses"));
    ck_assert(total >= 2999 && json_array_size(entries) <= 3 * 512);
    json_decref(reports);
    json_decref(entries);
}

TEST(parameters_commands_and_losses_have_their_documented_fields)
{
    synthetic_begin("test", "{}", 0);
    notes_put_param(notes, 10, "kp", "[1, 2]", false);
    notes_put_param(notes, 20, "kp", "[3, 4]", true);
    notes_put_command(notes, 30, "home", "servo", "{}");
    notes_put_loss(notes, &(struct loss){40, 100, 6, "servo", true});
    synthetic_end();
    assert_messages("tactus/params", "[{'name':'kp','value':'[1, 2]','is_change':false,'is_cut':false,'time_ns':10},"
                                     "{'name':'kp','value':'[3, 4]','is_change':true,'is_cut':false,'time_ns':20}]");
    assert_messages("tactus/commands", "[{'name':'home','cycle':'servo','fields':'{}','is_cut':false,'time_ns':30}]");
    assert_messages("tactus/lost",
                    "[{'source':'servo','duration_ns':60,'values':6,'was_overwritten':true,'time_ns':100}]");
}

TEST(a_long_value_is_cut_to_whole_characters_and_says_so)
{
    static char value[6000];
    for (size_t i = 0; i + 2 < sizeof value; i += 2)
        strcpy(value + i, "\u00e9"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    synthetic_begin("test", "{}", 0);
    notes_put_param(notes, 10, "map", value, true);
    synthetic_end();
    json_t *params = messages_of("tactus/params");
    ck_assert(json_is_true(json_at(params, "0.is_cut")));
    ck_assert(strncmp(text_at(params, "0.value"), value, 4094) == 0);
    ck_assert_str_eq(text_at(params, "0.value") + 4094, "?");
    json_decref(params);
}

TEST(every_field_of_every_topic_is_in_the_manual)
{
    static char manual[1 << 14];
    FILE *file = fopen("docs/recording-topics.md", "re");
    ck_assert(file && fread(manual, 1, sizeof manual - 1, file) > 0);
    fclose(file);
    synthetic_begin("test", "{}", 0);
    synthetic_end();
    struct tct_recording *recording;
    struct tct_topic topic;
    size_t count = 0;
    assert_ok(tct_recording_open(scratch(SYNTHETIC_FILE), &recording, NULL));
    for (; tct_recording_topic(recording, count, &topic) == TCT_OK; count++) {
        const char *section = strstr(strstr(manual, "## tactus/"), topic.name);
        ck_assert_msg(section, "%s has no section", topic.name);
        json_t *type = topic.type ? json_loads(tct_type_identify(topic.type).description, 0, NULL) : NULL;
        const json_t *fields = type ? json_at(type, "structs.0.fields") : NULL;
        for (size_t i = 0; i < json_array_size(fields); i++) {
            char name[TCT_NAME_SIZE + 2];
            snprintf(name, sizeof name, "`%s`", text_at(json_array_get(fields, i), "name"));
            ck_assert_msg(strstr(section, name) && strstr(section, name) < strstr(section, "\n## "), "%s lacks %s",
                          topic.name, name);
        }
        json_decref(type);
    }
    ck_assert_uint_eq(count, 10);
    tct_recording_close(recording);
}

TEST_EACH(record_refuses_an_option_that_is_not_for_the_format, 2)
{
    run(2, ARGS(TACTUS, "record", "test", "-o", scratch(_i ? "walk.MCap" : "walk.jsonl"), "--for", "10ms",
                _i ? "--interval=1s" : "--force"));
    assert_has(child.err, _i ? "--interval is for field logs" : "--force is for a recording");
}
