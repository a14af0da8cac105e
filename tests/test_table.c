/* Reading, validating and printing tables. */
#include "support/rig.h"

#include <stdlib.h>
#include <string.h>

#define CYCLE(keys) "tactus: 1\ncycles:\n- {name: c, " keys "}\n"

static char *printed(const char *path)
{
    struct tct_table *table;
    struct tct_error error;
    ck_assert_msg(tct_table_read(path, &table, &error) == TCT_OK, "%s", error.message);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_ok(tct_table_print(table, TCT_FORMAT_YAML, out, NULL));
    fclose(out);
    tct_table_free(table);
    return text;
}

static void assert_refused(const char *path, const char *message)
{
    struct tct_table *table;
    struct tct_error error;
    assert_status(tct_table_read(path, &table, &error), TCT_BAD_TABLE);
    ck_assert_ptr_null(table);
    assert_has(error.message, path);
    assert_has(error.message, message);
}

#define STAGES(list)                                                                                                \
    "tactus: 1\ngpus: [{name: g}]\nchannels: [{name: a, kind: latest, size: 1}, {name: b, kind: latest, size: 1}, " \
    "{name: f, kind: fifo, size: 1}]\nstages: [" list "]"

static const char *const refusals[][2] = {
    {"", ":1:1: the file is empty"},
    {"# nothing\n---\n", ":1:1: the file is empty"},
    {"\x7f"
     "ELF\x02\x01",
     ":1:1: this is not text"},
    {"tactus: 1\nname: caf\xe9\n", ":2:10: this is not text in UTF-8"},
    {"tactus: 1\nchannels: [{name: c, size: 8}]", ":2:19: channel \"c\": needs a kind"},
    {"tactus: 1\nchannels: [{name: c, kind: fifo}]", "channel \"c\": needs the size"},
    {"tactus: 1\nchannels: [{name: c, kind: latest, size: 8, capacity: 2}]",
     ":2:55: channel \"c\": a latest keeps one"},
    {"tactus: 1\nchannels: [{name: c, kind: topic, size: 8, when_full: reject}]", "when_full applies only"},
    {"tactus: 1\nchannels: [{name: c, kind: fifo, size: 8, publish: at-deadline}]", "publish applies only"},
    {"tactus: 1\nchannels: [&c {name: c, kind: fifo, size: 8}, *c]", "two channels are named"},
    {"tactus: 1\nchannels: [{name: c, kind: topic, size: 256MiB, capacity: 131072}]", "brings the memory needed to"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, timeout: 5ms}]", ":2:41: cycle \"c\": timeout applies only"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, trigger: fd, timeout: 1ms}]", "must be longer than the period"},
    {"tactus: 1\nchannels: [{name: c, kind: fifo, size: 8, from: a, capacity: 2}]",
     "belongs in the table of the runtime"},
    {"tactus: 1\nchannels: [{name: c, kind: fifo, size: 8, from: a, share: read}]",
     "belongs in the table of the runtime"},
    {"tactus: 1\nchannels: [{name: c, kind: fifo, size: 8, from: a/b}]", "from: the name"},
    {"tactus: 1\nname: a\nchannels: [{name: c, kind: fifo, size: 8, from: a}]", "this runtime itself"},
    {"tactus: 1\nchannels: [{name: c, kind: latest, size: 8, publish: at-deadline, share: write}]", "no deadline here"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, trigger: fd, sync: {}}]", "has both a trigger and sync"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, trigger: fd, overrun: rebase}]", "applies only with trigger: timer"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, sync: on, overrun: rebase}]", "would throw away the phase"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, sync: {max_trim: 500}}]", "a ratio needs a unit; use ppm"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, sync: maybe}]", "sync: \"maybe\" is not one of true, false"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, fault_after: {misses: 3, in: 2}}]", "more misses than ticks"},
    {"tactus: 1\ncycles: [{name: c, rate: 1kHz, fault_after: {in: 2}}]", "needs its misses"},
    {"just words", ":1:1: this is not a cycle table"},
    {"cycles: []", ":1:1: \"tactus: 1\" is missing"},
    {"future: x\ntactus: 2", ":2:9: the table's format is \"2\""},
    {"tactus: 1\n---\ntactus: 1", ":2:1: a second document"},
    {"tactus: 1\ncycles:\n\t- name: c", ":3:1: YAML takes no tab"},
    {"tactus: 1\ncycles: [{name: c", "while parsing a flow mapping (line 2)"},
    {"tactus:\u00a01\nname: x", "line 1 has a no-break space"},
    {"```yaml\ntactus: 1", ":1:1: a backtick"},
    {"tactus: 1\nname: !!str x", ":2:7: YAML tags"},
    {"tactus: 1\nname: \"a\\0b\"", ":2:7: has a NUL"},
    {"tactus: 1\nname: *nothing", ":2:7: found undefined alias"},
    {"tactus: 1\nname: \"a\\e[2J\"", ":2:7: the name \"a?[2J\" has a control character"},
    {"tactus: 1\n\"\\e[2J\": 1", ":2:1: unknown key \"?[2J\""},
    {"tactus: 1\nname: a/b", "cannot have a '/'"},
    {"tactus: 1\n[a]: 1", ":2:1: a key must be a word"},
    {"tactus: 1\ncycles: {name: c}", ":2:9: cycles must be a list"},
    {"tactus: 1\ncycles: [servo]", ":2:10: a cycle is made of"},
    {"tactus: 1\ncycles: [&a {<<: *a}]", "refer to themselves"},
    {"tactus: 1\ncycles:\n- period: 1ms", ":3:3: a cycle needs a name"},
    {"tactus: 1\ncycles:\n- name: a.b\n  period: 1ms", ":3:9: the name \"a.b\" cannot have a '.'"},
    {"tactus: 1\ncycles: [{name: default, period: 1ms}]", "is reserved"},
    {"tactus: 1\ncpu_latency: 500ns", ":2:14: cpu_latency must be a whole number of microseconds"},
    {"tactus: 1\ndrop_capabilities: flase", "\"flase\" is not one of true, false"},
    {"tactus: 1\npool: {threads: {min: 3, max: 2}}", ":2:31: the pool's max is below its min"},
    {"tactus: 1\npool: {cpu: 0}", "did you mean \"cpus\""},
    {"tactus: 1\npool: {cpus: [1, 3-2]}", "cpus: \"1,3-2\" is not a list of CPUs"},
    {"tactus: 1\npool: {capacity: 1000000, result: 64KiB}", "the limit is 3072MiB"},
    {CYCLE("period: 1ms") "low_latency: [{name: c}]", ":4:22: two executors are named \"c\""},
    {CYCLE("rate: 1ms"), "a duration goes under \"period\""},
    {CYCLE("rate: 1Hz, irqs: [eth0, eth0]"), "irqs: the name \"eth0\" is there twice"},
    {CYCLE("rate: 1Hz, irqs: [[eth0]]"), "irqs takes a list of names"},
    {CYCLE("rate: 1Hz, irqs: [../eth0]"), "irqs: the name \"../eth0\""},
    {CYCLE("rate: 1Hz, irqs: [a, b, c, d, e, f, g, h, i]"), "more irqs than the limit of 8"},
    {CYCLE("rate: 1Hz, cpu: auto"), "leave the key out"},
    {CYCLE("offset: 1ms"), ":3:10: cycle \"c\": needs a period or a rate"},
    {CYCLE("rate: 1Hz, period: 1s"), ":3:32: cycle \"c\": has both"},
    {CYCLE("period: 1ms, PERIOD: 1ms"), ":3:26: \"PERIOD\" was given on line 3"},
    {CYCLE("period: 1ms") "- {name: c, period: 2ms}", ":4:10: two cycles are named \"c\""},
    {CYCLE("period: 1ms, tasks: [{name: t}, {name: t}]"), ":3:52: cycle \"c\": two tasks are named"},
    {CYCLE("period: 9us"), ":3:21: period: 9us is out of range; the limits are 10us and 1h"},
    {CYCLE("period: 61min"), "out of range"},
    {CYCLE("period: -1ms"), "-1ms is out of range"},
    {CYCLE("period: [1ms]"), "period takes a single value"},
    {CYCLE("period: "), "period has no value"},
    {CYCLE("period: 0,5ms"), "decimal comma"},
    {CYCLE("period_us: 5"), "did you mean \"period\""},
    {CYCLE("period:1ms"), "space after the colon"},
    {CYCLE("period: 1ms, budget: 1us"), "\"budget\" belongs under a task"},
    {CYCLE("period: 1ms, deadline: 0us"), "deadline: 0ns is out of range"},
    {CYCLE("period: 1ms, priority: 99"), "the limits are 1 and 98"},
    {CYCLE("period: 1ms, overrun: drop"), "not one of skip, catch-up, rebase"},
    {CYCLE("period: 1ms, overrun: rebase, grace: 0us"), "grace applies only with overrun: skip"},
    {CYCLE("period: 1ms, max_catch_up: 2"), "applies only with overrun: catch-up"},
    {CYCLE("period: 1ms, spin: 1ms"), "leaves no time to sleep"},
    {CYCLE("period: 1ms, queue: {capacity: 0}"), "capacity: 0 is out of range"},
    {CYCLE("period: 1ms, queue: {capacity: 18446744073709551615}"), "is out of range"},
    {CYCLE("period: 1ms, queue: {capacity: 1000000, args: 64KiB}"), "the limit is 3072MiB"},
    {CYCLE("period: 1kHz"), "a frequency goes under \"rate\""},
    {CYCLE("period: 1ms, spin: on"), "it also takes auto or off"},
    {CYCLE("period: 1ms, sync: "), "write on, off, or its keys"},
    {"tactus: 1\ngpus: [{name: a}, {name: a}]", "two executors are named \"a\""},
    {STAGES("{name: s, gpu: h, input: a, output: b}"), "there is no GPU \"h\""},
    {STAGES("{name: s, gpu: g, input: a, output: f}"), "no channel \"f\" with kind: latest"},
    {STAGES("{name: s, gpu: g, input: a, output: a}"), "its output is its own input"},
    {STAGES("{name: s, gpu: g, input: a}"), "needs an input and an output"},
    {STAGES("{name: s, gpu: g, input: a, output: b, deadline: 1ms, budget: 2ms}"), "longer than its deadline"},
    {STAGES("{name: s, gpu: g, input: a, output: b}, {name: s, gpu: g, input: b, output: a}"), "two stages are named"},
    {STAGES("{name: s, gpu: g, input: a, output: b}, {name: t, gpu: g, input: a, output: b}"),
     "writes that channel already"},
};

TEST_EACH(a_bad_table_is_refused_with_its_place_and_cause, LENGTH(refusals))
{
    assert_refused(table_with(refusals[_i][0]), refusals[_i][1]);
}

static const char *repeated(const char *head, const char *format, int times, const char *tail)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs(head, out);
    for (int i = 0; i < times; i++)
        fprintf(out, format, i);
    fputs(tail, out);
    fclose(out);
    const char *path = file_with(text, size);
    free(text);
    return path;
}

TEST(input_past_a_limit_is_refused)
{
    assert_refused("/dev/zero", "larger than the limit of 1MiB");
    assert_refused(repeated("", "[", 1000000, ""), "deeper than the limit of 32");
    assert_refused(repeated("", "- ", 500000, ""), "deeper than the limit of 32");
    assert_refused(repeated("", "- &a%d x\n", 70000, ""), "more anchors than");
    assert_refused(repeated("", "%%TAG !a%d! x\n", 60000, "---\n"), "tags");
    assert_refused(repeated("tactus: 1\nname: ", "x", 201, ""), "limit of 200 bytes");
    assert_refused(repeated("tactus: 1\nname: ", "x", 64, ""), "1 to 63 bytes");
    assert_refused(repeated("tactus: 1\ncycles:\n", "- {name: c%d, period: 1s}\n", 257, ""), ":259:3: more cycles");
    assert_refused(repeated("tactus: 1\ncycles:\n- name: c\n  tasks:\n", "  - name: t%d\n", 257, ""), "more tasks");
}

TEST(merges_that_multiply_are_cut_off)
{
    char text[4096] = "tactus: 1\ncycles:\n- &a0 {name: c, period: 1s}\n";
    for (int i = 1; i < 30; i++)
        sprintf(text + strlen(text), "- &a%d {<<: [*a%d, *a%d, *a%d, *a%d]}\n", i, i - 1, i - 1, i - 1, i - 1);
    assert_refused(table_with(text), "expand too far");
}

TEST(the_largest_table_is_read_whole)
{
    char head[8192] = "tactus: 1\ncycles:\n- &c\n  name: first\n  period: 1s\n  tasks:\n";
    for (int i = 0; i < TCT_MAX_TASKS; i++)
        sprintf(head + strlen(head), "  - {name: t%d, every: 2}\n", i);
    struct tct_table *table;
    assert_ok(tct_table_read(repeated(head, "- {<<: *c, name: c%d}\n", TCT_MAX_CYCLES - 1, ""), &table, NULL));
    ck_assert_uint_eq(table->cycle_count, TCT_MAX_CYCLES);
    ck_assert_str_eq(table->cycles[255].tasks[255].name, "t255");
    tct_table_free(table);
}

TEST(a_missing_file_or_a_folder_is_named)
{
    struct tct_runtime *runtime;
    struct tct_error error;
    assert_status(tct_open("/no/such.yaml", &runtime, &error), TCT_IO_ERROR);
    ck_assert_str_eq(error.message, "/no/such.yaml: cannot read the table: No such file or directory");
    ck_assert_ptr_null(runtime);
    assert_status(tct_open("/", &runtime, &error), TCT_IO_ERROR);
    assert_has(error.message, "Is a directory");
}

static const char every_key[] =
    "tactus: 1\n"
    "name: 'a: \"b\" #c'\n"
    "realtime: best-effort\n"
    "cpu_latency: 0ns\n"
    "lock_memory: own\n"
    "drop_capabilities: true\n"
    "wind_down: 3s\n"
    "stop_timeout: 500ms\n"
    "peers: group\n"
    "rearm: operator\n"
    "telemetry: {readers: group, history: 4096}\n"
    "record:\n"
    "  memory: 1MiB\n"
    "  channels: [state]\n"
    "  save: /var/falls\n"
    "pool:\n"
    "  threads: {min: 2, max: 3}\n"
    "  capacity: 100\n"
    "  args: 8\n"
    "  result: 1KiB\n"
    "  cpus: 0,2-3\n"
    "  stack: 1MiB\n"
    "  queue_timeout: 2s\n"
    "  on_stop: cancel\n"
    "low_latency:\n"
    "- {name: uplink, capacity: 5, args: 0, cpu: 0, spin: off}\n"
    "channels:\n"
    "- {name: state, kind: latest, size: 192, readers: 2, max_age: 5ms, publish: at-deadline, share: read}\n"
    "- {name: in, kind: fifo, size: 1KiB, readers: 1, capacity: 3, writers: 2, when_full: drop-oldest, share: write}\n"
    "- {name: out, kind: latest, size: 8, readers: 1, publish: at-once, share: none}\n"
    "- {name: far, kind: topic, size: 8, share: none, from: power}\n"
    "gpus:\n"
    "- {name: cuda0, device: 1, streams: 3, capacity: 9, buffer: 1MiB}\n"
    "stages:\n"
    "- {name: s, gpu: cuda0, input: state, output: out, deadline: 8ms, budget: 1ms, in_flight: 2, fallback: cpu, "
    "transfer: mapped, spin: off}\n"
    "params:\n"
    "  kp: {type: float64, default: 60, min: 0, max: 100}\n"
    "commands: []\n"
    "cycles:\n"
    "- name: \"null\"\n"
    "  rate: 333.3Hz\n"
    "  deadline: 400us\n"
    "  offset: 50us\n"
    "  priority: 92\n"
    "  cpu: 0\n"
    "  irqs: [eth0, timers]\n"
    "  thread: caller\n"
    "  overrun: skip\n"
    "  grace: 0ns\n"
    "  spin: 40us\n"
    "  stack: 1MiB\n"
    "  flush_denormals: true\n"
    "  trigger: timer\n"
    "  sync: {max_trim: 250ppm, lock_within: 2us, holdover: 1s}\n"
    "  watchdog: 5ms\n"
    "  fault_after: {misses: 3, in: 10}\n"
    "  queue: {capacity: 100, per_tick: 8, args: 0, budget: 30us}\n"
    "  tasks:\n"
    "  - {name: 腕, budget: 1.5us, every: 10, when: always, on_error: count, replay: true}\n"
    "- name: bus\n"
    "  period: 1ms\n"
    "  deadline: 1ms\n"
    "  offset: 0ns\n"
    "  priority: 80\n"
    "  cpu: 0\n"
    "  thread: own\n"
    "  overrun: skip\n"
    "  spin: auto\n"
    "  stack: 512KiB\n"
    "  flush_denormals: false\n"
    "  trigger: fd\n"
    "  timeout: off\n"
    "  first_timeout: 10s\n"
    "  gather: 300us\n"
    "  watchdog: off\n"
    "  queue: {capacity: 256, per_tick: 64, args: 64}\n"
    "  tasks:\n"
    "  - {name: sit, every: 1, when: stopping, on_error: fault, replay: false}\n";

TEST(a_printed_table_reads_back_as_itself)
{
    char *text = printed(table_with(every_key));
    ck_assert_str_eq(text, every_key);
    free(text);
}

TEST(defaults_are_as_documented)
{
    char *text = printed("configs/minimal.yaml");
    const char *const lines[] = {"name: minimal\n", "stop_timeout: 2s\n",
                                 "deadline: 1ms\n", "priority: 90\n",
                                 "thread: own\n",   "overrun: skip\n",
                                 "grace: 250us\n",  "spin: auto\n",
                                 "stack: 512KiB\n", "{capacity: 256, per_tick: 64, args: 64}"};
    for (int i = 0; i < LENGTH(lines); i++)
        assert_has(text, lines[i]);
    free(text);
}

static const char *const same_tables[] = {
    "{\"tactus\": 1, \"name\": \"n\", \"cycles\": [{\"name\": \"c\", \"period\": \"1ms\", \"spin\": \"off\"}]}",
    "%YAML 1.1\n---\nTactus: '1'\nNAME: n\ncycles: [{name: c, rate: 1 KHZ, spin: false, tasks: , queue: }]\n...\n",
    "tactus: 1.0\rname: n\rcycles: [{name: c, period: 1e-3s, spin: 0, offset: 0, flush-denormals: No}]\r---\r",
    "tactus: 1\nname: n\ncycles:\n- <<: [{period: 1ms}, {period: 2ms, spin: off, name: x}]\n  name: c",
};

TEST_EACH(other_spellings_mean_the_same, LENGTH(same_tables))
{
    char *clean = printed(table_with("tactus: 1\nname: n\ncycles: [{name: c, period: 1ms, spin: off}]"));
    char *other = printed(table_with(same_tables[_i]));
    ck_assert_str_eq(other, clean);
    free(clean);
    free(other);
}

TEST(one_number_of_threads_is_both_bounds_and_cpus_may_be_a_list)
{
    char *text = printed(table_with("tactus: 1\npool: {threads: 3, cpus: [0, 2-3]}"));
    assert_has(text, "threads: {min: 3, max: 3}");
    assert_has(text, "cpus: 0,2-3");
    free(text);
}

TEST(a_table_saved_as_utf16_reads_the_same)
{
    const uint16_t wide[] = u"\ufefftactus: 1\r\nname: 腕\r\n";
    char *text = printed(file_with(wide, sizeof wide - sizeof *wide));
    assert_has(text, "name: 腕\n");
    free(text);
}

TEST(no_damage_to_a_table_does_more_than_get_it_refused)
{
    uint64_t seed = 7;
    int refused = 0;
    for (int round = 0; round < 600; round++) {
        char text[sizeof every_key];
        memcpy(text, every_key, sizeof text);
        for (int edits = 0; edits <= round % 2; edits++)
            text[random_below(&seed, sizeof text - 1)] = "\n :-[]{},&*09e.\"\xff"[random_below(&seed, 17)];
        struct tct_runtime *runtime;
        enum tct_status status = tct_sim_open(table_with(text), &runtime, NULL);
        ck_assert(status == TCT_OK || status == TCT_BAD_TABLE);
        refused += status != TCT_OK;
        tct_close(runtime);
    }
    ck_assert(refused > 300 && refused < 600);
}

static const struct {
    struct tct_cycle_config config;
    const char *message;
} bad_structs[] = {
    {{.period_ns = TCT_MS}, "needs a name"},
    {{"there", TCT_MS}, "there is an executor \"there\" already"},
    {{"c", TCT_MS, .deadline_ns = 2 * TCT_MS}, "longer than the period"},
    {{"c", TCT_MS, .overrun = 7}, "overrun: 7 is none of its choices"},
    {{"c", TCT_MS, .spin_ns = -2}, "spin: -2ns is out of range"},
    {{"c", TCT_MS, .queue.capacity = TCT_GIVEN(0)}, "capacity: 0 is out of range"},
    {{"c", TCT_MS, .queue.capacity = TCT_GIVEN((int64_t)SIZE_MAX)}, "capacity: -1 is out of range"},
    {{"c", TCT_MS, .task_count = 1}, "tasks is NULL"},
    {{"c", TCT_MS, .stack_bytes = 1 << 30}, "the limit is 3072MiB"},
};

TEST_EACH(structs_meet_the_same_validator, LENGTH(bad_structs))
{
    struct tct_runtime *runtime = open_sim("cycles: [&c {name: there, period: 1s, stack: 1GiB}, {<<: *c, name: too}]");
    struct tct_error error;
    assert_status(tct_cycle_add(runtime, &bad_structs[_i].config, &error), TCT_BAD_TABLE);
    assert_has(error.message, bad_structs[_i].message);
    ck_assert_uint_eq(tct_executor_capabilities(runtime, NULL, 0), 3);
    tct_close(runtime);
}
