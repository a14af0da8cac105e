/* Tables that extend others, settings, and the user's own keys. */
#include "support/child.h"
#include "support/types.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define WALKER "tests/variants/tables/walker.yaml"
#define SERVO_HAS(keys) "cycles: [{name: servo, " keys "}]"
#define TASKS(list) SERVO_HAS("tasks: [" list "]")

enum {
    MOST_WORDS = 3
};

static char walker[4096];
static struct tct_error error;

/* From here on the test is in its own directory, where the walker is base.yaml. */
static void enter(void)
{
    FILE *file = fopen(WALKER, "r");
    ck_assert(fread(walker, 1, sizeof walker - 1, file) > 0 && fclose(file) == 0);
    ck_assert_int_eq(chdir(scratch(".")), 0);
    save("base.yaml", "w", walker);
}

/* Its keys begin on line 2. */
static const char *variant(const char *keys)
{
    save("variant.yaml", "w", "extends: base.yaml\n");
    save("variant.yaml", "a", keys);
    return "variant.yaml";
}

/* `words` is NULL, or ends with NULL. */
static enum tct_status read_with(const char *path, const char *const *words, struct tct_table **table)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return tct_table_read_with(path, words, count, table, &error);
}

static struct tct_table *table_of(const char *path, const char *const *words)
{
    struct tct_table *table;
    ck_assert_msg(read_with(path, words, &table) == TCT_OK, "%s", error.message);
    return table;
}

static void assert_same(struct tct_table *got, struct tct_table *wanted)
{
    char *got_text = table_text(got, TCT_FORMAT_YAML);
    char *wanted_text = table_text(wanted, TCT_FORMAT_YAML);
    size_t same = 0;
    while (got_text[same] && got_text[same] == wanted_text[same])
        same++;
    ck_assert_msg(got_text[same] == wanted_text[same], "\"%.80s\" is not \"%.80s\"", got_text + same,
                  wanted_text + same);
    free(got_text);
    free(wanted_text);
    tct_table_free(got);
    tct_table_free(wanted);
}

static void assert_refused(const char *path, const char *const *words, const char *start)
{
    struct tct_table *table;
    ck_assert_msg(read_with(path, words, &table) == TCT_BAD_TABLE && !table, "not refused with \"%s\"", start);
    ck_assert_msg(strncmp(error.message, start, strlen(start)) == 0, "\"%s\" does not begin \"%s\"", error.message,
                  start);
}

/* The walker as one file, with a piece of its text replaced. */
static struct tct_table *edited(const char *old, const char *new)
{
    char text[2 * sizeof walker];
    const char *at = strstr(walker, old);
    ck_assert_msg(at, "the walker has no \"%s\"", old);
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - walker), walker, new, at + strlen(old));
    save("edited.yaml", "w", text);
    return table_of("edited.yaml", NULL);
}

#define SLOW "  - name: slow\n    period: 20ms\n    trigger: channel\n    inputs: [raw]\n"

/* Each change three times: as a variant, as settings, and as an edit of the base's text. */
static const struct {
    const char *keys, *words[MOST_WORDS + 1], *old, *new;
} changes[] = {
    {"", {NULL}, "", ""},
    {"tactus: 1\nname: other", {"name=other"}, "name: walker", "name: other"},
    {SERVO_HAS("rate: 500Hz"), {"cycles.servo.rate=500Hz"}, "rate: 1kHz", "rate: 500Hz"},
    {SERVO_HAS("period: 2ms"), {"cycles.servo.period=2ms"}, "rate: 1kHz", "period: 2ms"},
    {SERVO_HAS("period: 2ms, rate: null"), {"cycles.servo={rate: ~, period: 2ms}"}, "rate: 1kHz", "period: 2ms"},
    {SERVO_HAS("period: null"), {"cycles.servo.period=1s", "cycles.servo.rate=1kHz"}, "", ""},
    {"cycles: [{name: slow, rate: 3Hz}]", {"cycles.slow.rate=3Hz"}, "period: 20ms", "rate: 3Hz"},
    {"channels: [{name: raw, type: \"int8[2]\"}]", {"channels.raw.type=int8[2]"}, "size: 16", "type: \"int8[2]\""},
    {"channels: [{name: state, size: 4}]", {"channels.state.size=4"}, "type: joints", "size: 4"},
    {SERVO_HAS("deadline: null"), {"cycles.servo.deadline=null"}, "deadline: 800us", ""},
    {SERVO_HAS("queue: {capacity: 5}"), {"cycles.servo.queue.capacity=5"}, "capacity: 10", "capacity: 5"},
    {SERVO_HAS("queue: {capacity: ~}"), {"cycles.servo.queue.capacity=~"}, "capacity: 10,", ""},
    {SERVO_HAS("queue: null"), {"cycles.servo.queue=null"}, "queue: {capacity: 10, per_tick: 2}", ""},
    {SERVO_HAS("sync: off"), {"cycles.servo.sync=off"}, "sync: {holdover: 1s}", ""},
    {SERVO_HAS("sync: null"), {"cycles.servo.sync=null"}, "sync: {holdover: 1s}", ""},
    {SERVO_HAS("sync: on"), {"cycles.servo.sync=on"}, "", ""},
    {"cycles: [{name: slow, sync: {holdover: null}}]", {"cycles.slow.sync.holdover=null"}, "", ""},
    {"record: off", {"record=off"}, "record: {memory: 8MiB}", "record: off"},
    {"record: {memory: 1MiB}", {"record=off", "record.memory=1MiB"}, "8MiB", "1MiB"},
    {"realtime: null", {"realtime=null"}, "realtime: best-effort", ""},
    {"pool: {threads: {max: 3}}", {"pool.threads.max=3"}, "threads: 2", "threads: {min: 2, max: 3}"},
    {"cycles: [{name: slow, inputs: [state]}]", {"cycles.slow.inputs=[state]"}, "[raw]", "[state]"},
    {"cycles: [{name: slow, trigger: timer, inputs: null}]",
     {"cycles.slow.trigger=timer", "cycles.slow.inputs=null"},
     "trigger: channel\n    inputs: [raw]",
     ""},
    {TASKS("{name: control, budget: 1us}"), {"cycles.servo.tasks.control.budget=1us"}, "100us", "1us"},
    {TASKS("{name: write, remove: yes}"), {"cycles.servo.tasks.write=null"}, "- {name: write, budget: 50us}", ""},
    {TASKS("{name: write, remove: false}"), {"cycles.servo.tasks.write.remove=false"}, "", ""},
    {"cycles: [{name: slow, remove: true}]", {"cycles.slow.remove=true"}, SLOW, ""},
    {"cycles: [{name: new, rate: 1Hz, tasks: [{name: t}]}]",
     {"cycles.new={rate: 1Hz}", "cycles.new.tasks.t={}"},
     SLOW,
     SLOW "  - {name: new, rate: 1Hz, tasks: [{name: t}]}"},
    {"gpus: [{name: g}]", {"gpus.g={device: 0}"}, "pool:", "gpus: [{name: g}]\npool:"},
    {"params: {kp: {default: 70}}", {"params.kp.default=70"}, "default: 60", "default: 70"},
    {"params: {kd: {default: [1, 2, 3]}}", {"params.kd.default=[1, 2, 3]"}, "[2, 2, 1]", "[1, 2, 3]"},
    {"params: {kp: {max: null}}", {"params.kp.max=null"}, ", max: 100", ""},
    {"params: {kp: null}", {"params.kp=null"}, "kp: {type: float64, default: 60, min: 0, max: 100}", ""},
    {"params: {x-ki: {type: int8}}", {"params.x-ki={type: int8}"}, "1]}", "1]}\n  x-ki: {type: int8}"},
    {"types: {joints: {position: int8}}", {"types.joints.position=int8"}, "\"float64[12]\"", "int8"},
    {"types: {joints: {mode: int8, position: \"float64[12]\", contact: null}}",
     {"types.joints.contact=null", "types.joints.mode=int8"},
     "contact: \"bool[4]\"",
     "mode: int8"},
    {"channels: [{name: named, bounds: 3}]",
     {"channels.named.bounds.name=5", "channels.named.bounds=3"},
     "bounds: 12",
     "bounds: 3"},
    {"channels: [{name: named, bounds: {header.frame_id: 8}}]",
     {"channels.named.bounds.header.frame_id=8"},
     "bounds: 12",
     "bounds: {\"*\": 12, header.frame_id: 8}"},
    {"Wind-Down: 1 s\nCYCLES: [{NAME: servo}]", {" Wind-Down = 1 s "}, "3s", "1s"},
    {"name: 'a=b #c'", {"name=a=b #c"}, "name: walker", "name: 'a=b #c'"},
    {"name: 'null'", {"name='null'"}, "name: walker", "name: 'null'"},
    {"channels:\npool:\ncycles:\n- name: servo\n  tasks:\n  # - name: log\n", {NULL}, "", ""},
};

TEST_EACH(a_variant_and_settings_mean_what_an_edit_of_the_base_does, LENGTH(changes))
{
    enter();
    assert_same(table_of(variant(changes[_i].keys), NULL), edited(changes[_i].old, changes[_i].new));
    assert_same(table_of("base.yaml", changes[_i].words), edited(changes[_i].old, changes[_i].new));
}

TEST(a_variant_that_changes_one_gain_keeps_the_others_and_their_limits)
{
    enter();
    save("leg.yaml", "w",
         "{tactus: 1, types: {pd: {kp: int8, kd: int8}, leg: {hip: pd, knee: pd}}, params: {leg: {type: leg, "
         "default: {hip: {kp: 5, kd: 2}, knee: {kp: 4}}, max: {hip: 9, knee: 8}}}}");
    struct tct_table *table =
        table_of("leg.yaml", (const char *[]){"params.leg.default.hip.kp=7", "params.leg={max: {hip: 7}}",
                                              "params.leg.default.knee=null", NULL});
    ck_assert_str_eq(table->params[0].default_value, "{hip: {kd: 2, kp: 7}}");
    ck_assert_str_eq(table->params[0].max, "{knee: 8, hip: 7}");
    tct_table_free(table);
}

static const char *const orders[][2] = {
    {TASKS("{name: a}, {name: b}"), "read control write a b"},
    {TASKS("{name: write}, {name: read}"), "read control write"},
    {TASKS("{name: read}, {name: a}, {name: b}, {name: control}, {name: c}"), "read a b control write c"},
    {TASKS("{name: a}, {name: control, remove: true}"), "read write a"},
    {TASKS("{name: a, before: read}, {name: b, before: read}"), "a b read control write"},
    {TASKS("{name: a, after: read}, {name: b, after: read}, {name: c, after: b}"), "read a b c control write"},
    {TASKS("{name: a, after: control}, {name: control, remove: true}"), "read a write"},
    {TASKS("{name: read, after: write}"), "control write read"},
    {TASKS("{name: a}, {name: write, before: read}"), "write read control a"},
    {"x-a: &a {name: a, before: write}\n" TASKS("*a, {<<: [*a], name: b}"), "read control a b write"},
    {SERVO_HAS("tasks: null"), ""},
};

TEST_EACH(tasks_go_where_the_variant_puts_them, LENGTH(orders))
{
    enter();
    struct tct_table *table = table_of(variant(orders[_i][0]), NULL);
    char names[128] = "";
    for (size_t i = 0; i < table->cycles[0].task_count; i++) {
        const struct tct_task_config *task = &table->cycles[0].tasks[i];
        sprintf(strchr(names, '\0'), "%s%s", i ? " " : "", task->name);
        ck_assert_int_eq(task->budget_ns > 0, strlen(task->name) > 1); /* the base's keep their keys */
    }
    ck_assert_str_eq(names, orders[_i][1]);
    tct_table_free(table);
}

static const char *const bad_variants[][2] = {
    {SERVO_HAS("prioirty: 5"), "variant.yaml:2:24: unknown key \"prioirty\"; did you mean \"priority\"?"},
    {SERVO_HAS("remvoe: true"), "variant.yaml:2:24: unknown key \"remvoe\"; did you mean \"remove\"?"},
    {SERVO_HAS("rate: 2kHz, period: 1ms"), "variant.yaml:2:44: cycle \"servo\": has both a period and a rate"},
    {SERVO_HAS("rate: null"), "variant.yaml:2:17: cycle \"servo\": needs a period or a rate"},
    {SERVO_HAS("deadline: "), "variant.yaml:2:34: deadline has no value"},
    {SERVO_HAS("deadline: 2ms"), "variant.yaml:2:34: cycle \"servo\": the deadline 2ms is longer"},
    {SERVO_HAS("tasks: []"), "variant.yaml:2:31: tasks is merged with the base's, so an empty one"},
    {SERVO_HAS("remove: maybe"), "variant.yaml:2:32: remove: \"maybe\" is not one of true, false"},
    {SERVO_HAS("remove: true, sync: on"), "variant.yaml:2:32: a cycle that is removed takes only its name"},
    {SERVO_HAS("before: [slow]"), "variant.yaml:2:32: before takes a single value"},
    {SERVO_HAS("before: slow, after: slow"), "variant.yaml:2:45: give only one of before and after"},
    {SERVO_HAS("after: slow, after: slow"), "variant.yaml:2:37: \"after\" was given on line 2 already"},
    {SERVO_HAS("after: servo"), "variant.yaml:2:31: a cycle cannot go beside itself"},
    {SERVO_HAS("extends: base.yaml"), "variant.yaml:2:24: \"extends\" belongs at the top level"},
    {TASKS("{name: a, after: raed}"),
     "variant.yaml:2:49: the base has no task \"raed\" for this to go after; it has read,"},
    {TASKS("{name: contrl, remove: true}"),
     "variant.yaml:2:39: the base has no task \"contrl\" to remove; did you mean \"control\"?"},
    {TASKS("{name: read}, {name: read}"), "variant.yaml:2:53: two tasks are named \"read\""},
    {"cycles: [{rate: 1Hz}]", "variant.yaml:2:10: a cycle needs a name"},
    {"cycles: [{name: null}]", "variant.yaml:2:10: a cycle needs a name"},
    {"cycles: [{name: [a]}]", "variant.yaml:2:17: a cycle's name must be a word"},
    {"cycles: {servo: {rate: 1Hz}}", "variant.yaml:2:9: cycles must be a list"},
    {"cycles: [&a {<<: *a}]", "variant.yaml:2:10: aliases and merges here expand too far"},
    {"params: {ki: null}", "variant.yaml:2:10: the base has no parameter \"ki\" to remove"},
    {"params: {kp: {remove: true}}", "variant.yaml:2:15: \"remove\" applies only to an item of a list; null"},
    {"extends: base.yaml", "variant.yaml:2:1: \"extends\" was given on line 1 already"},
    {"<<: {extends: base.yaml}", "variant.yaml:2:6: \"extends\" belongs at the top level"},
    {"tactus: 2", "variant.yaml:2:9: the table's format is \"2\""},
    {SERVO_HAS("rate: 2kHz"), "base.yaml:23:15: cycle \"servo\": the deadline 800us is longer than the period 500us "
                              "(once variant.yaml is applied)"},
    {"channels: [{name: raw, remove: true}]\ncycles: [{name: slow, before: servo}]",
     "base.yaml:34:13: cycle \"slow\": inputs: there is no channel \"raw\" (once variant.yaml is applied)"},
};

TEST(a_bad_variant_is_refused_with_its_place_and_cause)
{
    enter();
    for (int i = 0; i < LENGTH(bad_variants); i++)
        assert_refused(variant(bad_variants[i][0]), NULL, bad_variants[i][1]);
}

static const char *const bad_settings[][2] = {
    {"cycles.srevo.rate=2kHz", "base.yaml has no cycle \"srevo\"; did you mean \"servo\"?"},
    {"cycles.0.rate=2kHz", "base.yaml has no cycle \"0\"; it has servo, slow"},
    {"cycles.servo.tasks.log.every=2", "base.yaml has no task \"log\""},
    {"cycles.servo.tasks.log=null", "base.yaml has no task \"log\" to remove"},
    {"params.kpp.default=1", "base.yaml has no parameter \"kpp\"; did you mean \"kp\"?"},
    {"types.joint.x=int8", "base.yaml has no type \"joint\""},
    {"cylces.servo.rate=2kHz", "unknown key \"cylces\"; did you mean \"cycles\"?"},
    {"cycles.servo.rate=2", "rate: \"2\""},
    {"cycles.servo.rate.x=2Hz", "rate takes a single value"},
    {"cycles.servo.deadline=2ms", "cycle \"servo\": the deadline 2ms is longer"},
    {"cycles.servo=2kHz", "name one of the cycle's keys"},
    {"params.kp=70", "name one of the parameter's keys, as in kp.KEY=VALUE; they are type, bounds, default,"},
    {"cycles.servo.name=fast", "a cycle cannot be renamed"},
    {"cycles.servo={name: fast}", "\"name\" is given twice"},
    {"cycles.slow.inputs=[raw", "the value:"},
    {"params.kd.default.0=1", "a list is replaced as a whole"},
    {"cycles.srevo={rate: 2kHz}", "this would add an empty cycle; did you mean \"servo\"?"},
    {"cycles.servo.tasks=", "there is no value"},
    {"cycles.servo.rate", "a setting is KEY=VALUE"},
    {"=1", "a setting is KEY=VALUE"},
    {"extends=base.yaml", "\"extends\" can be given only in a file"},
    {"tactus=1", "\"tactus\" can be given only in a file"},
    {"x-rate=1kHz", "Tactus does not read \"x-rate\""},
};

TEST(a_bad_setting_is_refused_with_its_word_and_cause)
{
    enter();
    for (int i = 0; i < LENGTH(bad_settings); i++) {
        char message[256];
        snprintf(message, sizeof message, "--set %s: %s", bad_settings[i][0], bad_settings[i][1]);
        assert_refused("base.yaml", ARGS("name=a", bad_settings[i][0], "name=b"), message);
    }
}

TEST(the_setting_that_spoils_a_key_is_named_among_many)
{
    enter();
    for (int bad = 0; bad < 7; bad++) {
        const char *words[8] = {0};
        for (int i = 0; i < 7; i++)
            words[i] = i == bad ? "cycles.servo.rate=2kHz" : "cycles.servo.priority=5";
        assert_refused(variant(""), words, "base.yaml:23:15: ");
        assert_has(error.message, " (once --set cycles.servo.rate=2kHz is applied)");
    }
    assert_refused("base.yaml", ARGS("name=\033[2J"), "--set name=?[2J: this is not printable");
    assert_status(tct_table_read_with("base.yaml", NULL, 1, &(struct tct_table *){NULL}, NULL), TCT_INVALID);
}

static const char *const bad_bases[][2] = {
    {"tactus: 1\nname: a/b", "base.yaml:2:7: the name \"a/b\" cannot have a '/'"},
    {"tactus: 1\nwind_down: 3", "base.yaml:2:12: wind_down: "}, /* although the variant replaces it */
    {"tactus: 1\ncycles: [{name: c, rate: 1Hz, grace: 2s}]", "base.yaml:2:38: cycle \"c\": the grace 2s is longer"},
    {"tactus: 1\ncycles: [{name: c, rate: 1Hz}, {rate: 1Hz}]", "base.yaml:2:32: a cycle needs a name"},
    {"tactus: 1\ncycles: [{name: c, remove: true}]", "base.yaml:2:20: \"remove\" applies only in a table that extends"},
    {"tactus: 1\ncycles: [{name: c, period: null}]", "base.yaml:2:28: period has no value"},
    {"tactus: 1\nextend: a.yaml", "base.yaml:2:1: unknown key \"extend\"; did you mean \"extends\"?"},
    {"tactus: 1\n\tname: a", "base.yaml:2:1: "},
    {"name: a", "base.yaml:1:1: \"tactus: 1\" is missing"},
    {"", "base.yaml:1:1: the file is empty"},
    {"extends: none.yaml", "base.yaml:1:10: extends: cannot read none.yaml: No such file or directory"},
    {"extends: ..\\a.yaml", "base.yaml:1:10: extends: cannot read ..\\a.yaml: No such file or directory; write /"},
    {"extends: .", "base.yaml:1:10: extends: . is not a plain file"},
    {"extends: pipe", "base.yaml:1:10: extends: pipe is not a plain file"},
    {"extends: [a, b]", "base.yaml:1:10: extends takes the path of one file"},
    {"extends:", "base.yaml:1:9: extends takes the path of one file"},
    {"extends: base.yaml", "base.yaml:1:10: extends: this is a loop: base.yaml extends base.yaml"},
    {"extends: link", "base.yaml:1:10: extends: this is a loop: variant.yaml extends base.yaml, which extends link"},
};

TEST_EACH(a_fault_in_the_base_is_the_bases, LENGTH(bad_bases))
{
    enter();
    ck_assert(mkfifo("pipe", 0600) == 0 && symlink("variant.yaml", "link") == 0);
    save("base.yaml", "w", bad_bases[_i][0]);
    assert_refused(variant("wind_down: 1s\ncycles: [{name: new, rate: 1Hz}, {name: c, priority: 5}]"), NULL,
                   bad_bases[_i][1]);
    ck_assert_ptr_null(strstr(error.message, "is applied"));
}

TEST(a_base_may_leave_to_its_variants_what_it_needs)
{
    enter();
    save("base.yaml", "w", "tactus: 1\ncycles: [{name: servo}]");
    struct tct_table *table = table_of(variant(SERVO_HAS("rate: 1kHz")), NULL);
    ck_assert_str_eq(table->name, "variant");
    tct_table_free(table);
    tct_table_free(table_of("base.yaml", ARGS("cycles.servo.rate=1kHz")));
}

static void assert_path(const char *path, const char *in_directory)
{
    char here[PATH_MAX];
    ck_assert(getcwd(here, sizeof here) && strncmp(path, here, strlen(here)) == 0);
    ck_assert_str_eq(path + strlen(here), in_directory);
}

TEST(a_relative_path_starts_from_the_file_that_has_it)
{
    enter();
    ck_assert(mkdir("common", 0700) == 0 && mkdir("robots", 0700) == 0 && symlink("robots/b.yaml", "link") == 0);
    save("common/all.yaml", "w", "tactus: 1\nmsg_path: [msgs, /opt]\nrecord: {save: falls}");
    save("robots/a.yaml", "w", "extends: ../common/all.yaml\nmsg_path: [/opt, own]");
    save("robots/b.yaml", "w", "extends: a.yaml");
    struct tct_table *table = table_of("link", ARGS("msg_path=here"));
    ck_assert(table->msg_path_count == 4 && table->base_count == 2);
    assert_path(table->msg_path[0], "/here");
    ck_assert_str_eq(table->msg_path[1], "/opt");
    assert_path(table->msg_path[2], "/robots/own");
    assert_path(table->msg_path[3], "/common/msgs");
    assert_path(table->record.save, "/common/falls");
    assert_path(table->bases[0], "/robots/a.yaml");
    assert_path(table->bases[1], "/robots/../common/all.yaml");
    tct_table_free(table);

    save("common/all.yaml", "a", "\nnmae: a");
    assert_refused("robots/b.yaml", NULL, "robots/../common/all.yaml:4:1: ");
}

/* Files 0 to count - 1, of which each extends the one before and has a comment of that length. */
static const char *chain(int count, size_t comment_bytes)
{
    static char name[16];
    char *comment = memset(calloc(1, comment_bytes + 1), '#', comment_bytes);
    for (int i = 0; i < count; i++) {
        char text[128];
        snprintf(name, sizeof name, "%d", i);
        snprintf(text, sizeof text, "%s: %d\ncycles: [{name: c%d, rate: 1Hz, tasks: [{name: t}]}]\n",
                 i ? "extends" : "tactus", i ? i - 1 : 1, i);
        save(name, "w", text);
        save(name, "a", comment);
    }
    free(comment);
    return name;
}

TEST(files_and_settings_past_a_limit_are_refused)
{
    enter();
    struct tct_table *table = table_of(chain(16, 0), NULL);
    ck_assert(table->cycle_count == 16 && table->base_count == 15);
    tct_table_free(table);
    assert_refused(chain(17, 0), NULL, "1:1:10: extends: the table has more files than the limit of 16");
    assert_refused(chain(3, 700000), NULL,
                   "1:1:10: extends: with 0 the table's files are larger than the limit of 2MiB");

    const char *words[TCT_MAX_SETTINGS + 2] = {0};
    for (int i = 0; i < TCT_MAX_SETTINGS; i++)
        words[i] = "cycles.servo.tasks.read.every=3";
    tct_table_free(table_of("base.yaml", words));
    words[TCT_MAX_SETTINGS] = words[0];
    assert_status(read_with("base.yaml", words, &table), TCT_INVALID);
    assert_has(error.message, "more settings than the limit of 256");

    save("base.yaml", "w",
         "tactus: 1\ngpus: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}, {name: g}, {name: h}]");
    tct_table_free(table_of(variant("gpus: [{name: i}, {name: a, remove: true}]"), NULL));
    assert_refused(variant("gpus: [{name: i}]"), NULL,
                   "variant.yaml:2:7: with the base's there are more GPUs than the limit of 8");
}

TEST(aliases_that_multiply_in_a_variant_are_cut_off)
{
    enter();
    char text[4096] = "x-0: &a0 {name: servo}\n";
    for (int i = 1; i < 30; i++)
        sprintf(strchr(text, '\0'), "x-%d: &a%d {<<: [*a%d, *a%d, *a%d]}\n", i, i, i - 1, i - 1, i - 1);
    sprintf(strchr(text, '\0'), "cycles: [*a29]");
    assert_refused(variant(text), NULL, "variant.yaml:");
    assert_has(error.message, "expand too far");
}

TEST(keys_that_begin_with_x_are_the_users)
{
    enter();
    char text[1024];
    snprintf(text, sizeof text, "x-long: &long %0300d\nX-Any: [{a: &fast {rate: 2kHz, x-why: 1}}]\n%s", 0,
             "cycles: [{<<: *fast, name: c, x-a: 1, queue: {x-b: }, tasks: [{name: t, x-c: [2]}]}]\n");
    save("own.yaml", "w", "tactus: 1\nname: a\n");
    save("own.yaml", "a", text);
    const char *plain = table_with("tactus: 1\nname: a\ncycles: [{name: c, rate: 2kHz, tasks: [{name: t}]}]");
    assert_same(table_of("own.yaml", NULL), table_of(plain, NULL));
    save("own.yaml", "a", "msg_path: [*long]");
    assert_refused("own.yaml", NULL, "own.yaml:3:9: longer than the limit of 200 bytes");
}

static const char *const typed_benches[] = {
    "\xef\xbb\xbf---\r\nExtends: \"./base.yaml\"  # the robot\r\nX-Light: &light {budget: 20 us, every: 10}\r\nname: "
    "bench\r\n"
    "params: {kp: {Default: 20, MAX: Null}}\r\ncycles:\r\n- name: slow\r\n  Remove: Yes\r\n- name: servo\r\n"
    "  period: 2 MS\r\n  sync: OFF\r\n  tasks:\r\n  - {<<: *light, name: filter, After: 'read'}\r\n"
    "  - {name: write, remove: on}\r\n...\r\n",
    "{\"cycles\": [{\"name\": \"servo\", \"period\": \"2ms\", \"sync\": false, \"tasks\": [{\"after\": \"read\", "
    "\"budget\": \"20us\", \"every\": 10, \"name\": \"filter\"}, {\"name\": \"write\", \"remove\": true}]}, "
    "{\"name\": \"slow\", \"remove\": true}], \"extends\": \"base.yaml\", \"name\": \"bench\", "
    "\"params\": {\"kp\": {\"default\": 20, \"max\": null}}}",
};

TEST_EACH(a_variant_as_people_type_it_reads_like_the_clean_one, LENGTH(typed_benches))
{
    struct tct_table *clean = table_of("tests/variants/tables/bench.yaml", NULL);
    enter();
    save("typed.yaml", "w", typed_benches[_i]);
    assert_same(table_of("typed.yaml", NULL), clean);
}

static const char *const typed_tables[] = {"anchors", "clean", "letter-case", "units", "windows"};

TEST_EACH(tables_as_people_type_them_can_be_extended, LENGTH(typed_tables))
{
    char path[PATH_MAX], real[PATH_MAX];
    snprintf(path, sizeof path, "tests/tables/as-typed/%s.yaml", typed_tables[_i]);
    ck_assert(realpath(path, real) && symlink(real, scratch("base.yaml")) == 0);
    variant("cycles: [{name: right, rate: 1kHz}]");
    assert_same(table_of(scratch("variant.yaml"), NULL),
                table_of("tests/tables/as-typed/clean.yaml", ARGS("cycles.right.period=1ms")));
}
