/* The commands that watch a runtime, run as a user would: in a terminal, into Prometheus's checker and a browser. */
#include "support/child.h"
#include "support/rig.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ODD_NAME "<img src=x>\"'&\\ 腕"
#define ODD_TABLE                                                                                                \
    "cycles: [{name: '<img src=x>\"''&\\ 腕', rate: 100Hz, tasks: [{name: <b>, budget: 1ms, when: always}]}]\n" \
    "channels: [{name: pose, kind: latest, size: 8}]"

static struct tct_runtime *runtime;

static const char *need_promtool(void)
{
    return need_program("promtool", "needs promtool");
}

static const char *need_browser(void)
{
    return SANITIZED ? "the plain build opens the browser" : need_program("chromium", "needs Chromium");
}

static atomic_bool misses_next;

static int misbehave(const struct tct_tick *tick, void *context)
{
    if (atomic_exchange(&misses_next, false)) {
        tct_log(runtime, "</table><script>%s", "\033[2J\033]0;x\a");
        usleep(30000);
    }
    return 0;
}

static void miss_once(void)
{
    const uint64_t misses = stats_of(runtime, ODD_NAME).deadline_misses;
    misses_next = true;
    await(!misses_next && stats_of(runtime, ODD_NAME).deadline_misses > misses);
}

/* An outage between ticks, which skips slots and need not make any tick late. */
static void freeze(pid_t pid, useconds_t duration_us)
{
    kill(pid, SIGSTOP);
    usleep(duration_us);
    kill(pid, SIGCONT);
}

static void start_odd(void)
{
    runtime = open_real(ODD_TABLE);
    assert_ok(tct_bind(runtime, ODD_NAME ".<b>", misbehave, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    miss_once();
}

TEST(without_a_name_the_only_runtime_is_taken_or_they_are_listed)
{
    run(2, ARGS(TACTUS, "stats"));
    assert_has(child.err, "there is no runtime");
    start_odd();
    run(0, ARGS(TACTUS, "stats"));
    assert_has(child.out, "test: running");
    assert_has(child.out, "<script>?[2J?]0;x?");
    run(0, ARGS(TACTUS, "stats", "--json"));
    json_t *report = output_json();
    ck_assert_str_eq(text_at(report, "cycles.0.name"), ODD_NAME);
    json_decref(report);
    run(2, ARGS(TACTUS, "top"));
    assert_has(child.err, "needs a terminal");
    run(3, ARGS(TACTUS, "run", table_with("tactus: 1\nname: test\ncycles: [{name: c, rate: 1Hz}]")));
    assert_has(child.err, "is open already");

    struct tct_runtime *other;
    assert_ok(tct_open("configs/minimal.yaml", &other, NULL));
    run(2, ARGS(TACTUS, "top"));
    assert_has(child.err, "minimal, test\n");
    run(0, ARGS(TACTUS, "trace", "test", "-o", "-"));
    assert_has(child.out, "\"missed tick\"");
    json_decref(output_json());
    tct_close(other);
    tct_close(runtime);
}

TEST_IF(promtool_accepts_the_metrics, need_promtool)
{
    start_odd();
    assert_ok(tct_low_latency_add(runtime, &(struct tct_low_latency_config){"uplink"}, NULL));
    assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){"bus", TCT_S, .sync.enabled = true}, NULL));
    tct_fault(runtime, 1, NULL);
    run(0, ARGS(TACTUS, "stats", "--prometheus"));
    assert_has(child.out,
               "tactus_task_misses_total{runtime=\"test\",cycle=\"<img src=x>\\\"'&\\\\ 腕\",task=\"<b>\"} ");
    assert_has(child.out, "tactus_fault{runtime=\"test\",reason=\"user\"} 1\n");
    assert_has(child.out, "tactus_cycle_period_seconds{runtime=\"test\",cycle=\"bus\"} 1.000000000\n");
    assert_has(child.out, "tactus_cycle_skip_causes_total{runtime=\"test\",cycle=\"bus\",cause=\"stop\"} 0\n");
    assert_has(child.out, "tactus_cycle_stop_ticks_total{runtime=\"test\",cycle=\"bus\"} 0\n");
    assert_has(child.out, "tactus_cycle_stack_bytes{runtime=\"test\",cycle=\"bus\"} ");
    assert_has(child.out, "tactus_stopping{runtime=\"test\"} 0\n");
    save("metrics", "w", child.out);
    run(0, ARGS("sh", "-c", "promtool check metrics <\"$0\"", scratch("metrics")));
    tct_close(runtime);
}

static int lines_with(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Across a restart, and a fault. */
static void record_a_field_test(void)
{
    launch(ARGS(TACTUS, "record", "test", "-o", scratch("log"), "--interval", "20ms"), -1);
    await(strstr(read_output(), "waiting"));
    for (int round = 1; round <= 2; round++) {
        start_odd();
        await(lines_with(contents("log"), "\"type\":\"start\"") == round);
        miss_once();
        tct_fault(runtime, round, "<script>");
        tct_close(runtime);
        await(lines_with(read_output(), "has ended") == round);
    }
    kill(child.pid, SIGINT);
    expect_exit(0);
}

TEST(a_field_log_has_each_event_once_and_opens_when_cut_off)
{
    record_a_field_test();
    const char *log = contents("log");
    ck_assert(lines_with(log, "\"type\":\"log\"") == 4 && lines_with(log, "\"kind\":\"fault\"") == 2);
    ck_assert_int_ge(lines_with(log, "\"type\":\"miss\""), 4);
    ck_assert_int_ge(lines_with(log, "\"type\":\"skip\""), 4);
    ck_assert(!strstr(log, "recent_skips"));
    for (const char *line = log; *line; line = strchr(line, '\n') + 1) {
        json_t *entry = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        struct tm wall = {0};
        ck_assert(number_at(entry, "tactus") == 1 && strptime(text_at(entry, "wall"), "%FT%T", &wall));
        ck_assert_int_lt(llabs(timegm(&wall) - time(NULL)), 100);
        json_decref(entry);
    }

    const off_t size = (off_t)strlen(log);
    ck_assert(truncate(scratch("log"), size - 100) == 0 &&
              truncate(scratch("log"), size + 4000) == 0); /* as a power loss leaves it */
    for (int again = 0; again < 2; again++) {
        run(0, ARGS(TACTUS, "report", scratch("log"), "-o", "-"));
        assert_has(child.err, "lines left out: 1");
        assert_has(child.out, "opened 2 times");
        ck_assert_int_eq(lines_with(child.out, "<td>fault<td>"), 2);
        run(0, ARGS(TACTUS, "record", "test", "-o", scratch("log"), "--for", "1ms"));
    }
}

TEST_IF(in_a_browser_the_page_has_its_charts_and_names_stay_text, need_browser)
{
    record_a_field_test();
    run(0, ARGS(TACTUS, "report", scratch("log"), "-o", scratch("page.html")));
    char profile[300], address[300];
    snprintf(profile, sizeof profile, "--user-data-dir=%s", scratch("profile"));
    snprintf(address, sizeof address, "file://%s", scratch("page.html"));
    run(0, ARGS("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                "--disable-background-networking", "--disable-component-update", "--disable-sync", profile,
                "--dump-dom", address, geteuid() == 0 ? "--no-sandbox" : NULL));
    ck_assert(!strstr(child.out, "<script") && !strstr(child.out, "<b>") && !strchr(child.out, '\033'));
    assert_has(child.out, "<td>&lt;img src=x&gt;\"'&amp;\\ 腕.&lt;b&gt;</td>");
    assert_has(child.out, "&lt;/table&gt;&lt;script&gt;?[2J");
    assert_has(child.out, "Tasks against their budgets");
    ck_assert(lines_with(child.out, "<div class=\"frame\">") == 1 && lines_with(child.out, "<svg role=") == 10);
    ck_assert_int_gt(lines_with(child.out, "</rect>"), 20);
}

TEST(a_page_is_made_from_a_runs_json_and_other_files_are_refused)
{
    run(0, ARGS(TACTUS, "run", "configs/quadruped.yaml", "--sim", "--for", "1s", "--json", "--inject",
                "servo.control:page-fault=1ms@100", "--trace", scratch("trace")));
    save("run", "w", "\ufeff");
    save("run", "a", child.out);
    assert_has(contents("trace"), "\"cause\":\"page_fault\"");
    run(0, ARGS(TACTUS, "report", scratch("run"), "-o", scratch("page")));
    assert_has(contents("page"), "<td>page_fault<td>control");

    const char *const files[][2] = {{"", "holds neither"},
                                    {"{\"a\": 1}", "holds neither"},
                                    {"tactus: 1\n", ":1:"},
                                    {"{\"tactus\":1,\"state\":1,\"cycles\":[]}\n{}", "has more after its first report"},
                                    {"{\"tactus\":2,\"type\":\"start\"}\n", "has format 2"}};
    for (int i = 0; i < LENGTH(files); i++) {
        save("other", "w", files[i][0]);
        run(2, ARGS(TACTUS, "report", scratch("other"), "-o", scratch("page")));
        assert_has(child.err, files[i][1]);
    }
    run(2, ARGS(TACTUS, "report", scratch("run"), "-o", scratch("run")));
    run(2, ARGS(TACTUS, "record", "test", "-o", scratch("page")));
    run(1, ARGS(TACTUS, "report", scratch("run"), "-o", "/dev/full"));
    assert_has(contents("page"), "</html>");
}

TEST(a_page_shows_skipped_slots_with_their_times_and_causes)
{
    run(0, ARGS(TACTUS, "run", "configs/minimal.yaml", "--sim", "--for", "1s", "--json", "--inject",
                "servo.control:block=81ms@100"));
    save("run", "w", child.out);
    run(0, ARGS(TACTUS, "report", scratch("run"), "-o", "-"));
    assert_has(child.out, "<title>80 skipped slots from ");
    assert_has(child.out, "<h3>Why slots were skipped</h3>");
    assert_has(child.out, "<tr><td>servo<td>0<td>0<td>0<td>80<td>0<td>0<td>0<td>0\n");
    assert_has(child.out, "<tr><td>0.101s<td>servo<td>101<td>80<td>blocked<td>control<td>-\n");
}

TEST(each_skip_of_a_field_log_is_listed_once_even_if_the_log_is_joined_to_itself)
{
    record_a_field_test();
    char *log = strdup(contents("log"));
    save("log", "a", log);
    run(0, ARGS(TACTUS, "report", scratch("log"), "-o", "-"));
    char *list = strstr(child.out, "<h2>The longest runs of skipped slots");
    ck_assert_ptr_nonnull(list);
    *strstr(list, "</table>") = '\0';
    const int skips = lines_with(log, "\"type\":\"skip\"");
    ck_assert_int_eq(lines_with(list, "<tr>") - 1, skips < 25 ? skips : 25);
    free(log);
}

TEST_EACH(files_from_release_0_1_open_whole_and_show_their_skipped_slots, 2)
{
    run(0, ARGS(TACTUS, "report", _i ? "tests/data/report.json" : "tests/data/field-log.jsonl", "-o", "-"));
    ck_assert_str_eq(child.err, "");
    assert_has(child.out, _i ? ">skipped slots: 1, at unknown times<" : "<title>1 skipped slots from ");
    assert_has(child.out, "Skipped slots: 1. ");
    assert_has(child.out, "<h2>The worst misses</h2>");
    assert_has(child.out, "FAULT (error)");
}

TEST(a_page_names_the_lock_the_stack_use_and_a_crash_outside_any_task)
{
    save("run", "w",
         "{\"tactus\":1,\"state\":\"dead\",\"realtime\":true,\"memory\":{\"locked\":\"touched\"},"
         "\"crash\":{\"signal\":\"SIGSEGV\",\"thread\":\"main\",\"cycle\":null,\"task\":null},"
         "\"cycles\":[{\"name\":\"c\",\"stack_bytes\":2097152,\"stack_used_bytes\":9216,"
         "\"unfinished\":{\"task\":\"bystander\",\"since_ns\":0}}]}");
    run(0, ARGS(TACTUS, "report", scratch("run"), "-o", "-"));
    assert_has(child.out, "with the memory that it has touched locked");
    assert_has(child.out, "CRASHED: SIGSEGV in thread main, outside any task");
    assert_has(child.out, "<tr><td>c<td>9KiB<td>2MiB\n");
    ck_assert(!strstr(child.out, "bystander"));
}

TEST(a_crash_keeps_its_last_words_on_the_page_however_logs_are_joined)
{
    ck_assert(tct_open("configs/minimal.yaml", &runtime, NULL) == TCT_OK && tct_fault(runtime, 1, NULL) == TCT_OK);
    tct_close(runtime); /* which leaves an old runtime behind */
    launch(ARGS(TACTUS, "record", "-o", scratch("log"), "--interval", "20ms"), -1);
    await(strstr(read_output(), "waiting"));
    if (fork() == 0) {
        runtime = open_real("");
        await(strstr(contents("log"), "snapshot"));
        tct_log(runtime, "last words");
        raise(SIGKILL);
    }
    await(strstr(read_output(), "has ended (dead)"));
    runtime = open_real("");
    for (int i = 0; i < 300; i++)
        tct_log(runtime, "chatter %d", i);
    await(strstr(contents("log"), "chatter 299"));
    tct_close(runtime);
    await(lines_with(read_output(), "has ended") == 2);
    kill(child.pid, SIGINT);
    expect_exit(0);

    const char *log = contents("log");
    save("joined", "w", strstr(log + 1, "{\"tactus\":1,\"type\":\"start\""));
    save("joined", "a", log);
    save("joined", "a", log);
    run(0, ARGS(TACTUS, "report", scratch("joined"), "-o", "-"));
    ck_assert_int_eq(lines_with(child.out, "last words"), 1);
    ck_assert_int_eq(lines_with(child.out, "<td>death<td>"), 1);
    assert_has(child.out, "</h1>\n<pre>test: stopped");
    assert_has(child.out, "opened 2 times");

    run(2, ARGS(TACTUS, "trace", "minimal", "-o", scratch("log")));
    run(0, ARGS(TACTUS, "record", "minimal", "-o", scratch("log"), "--for", "1ms"));
    run(2, ARGS(TACTUS, "report", scratch("log"), "-o", "-"));
    assert_has(child.err, "logs of both \"test\" and \"minimal\"");
}

TEST(a_controller_that_is_frozen_does_not_read_as_healthy)
{
    const pid_t pid = fork();
    if (pid == 0 && open_real(""))
        raise(SIGSTOP);
    waitpid(pid, NULL, WUNTRACED);
    do
        run(0, ARGS(TACTUS, "stats"));
    while (!strstr(child.out, "SILENT for") && usleep(100000) == 0);
    ck_assert_int_eq(kill(pid, SIGKILL), 0);
}

TEST(a_long_run_of_zeros_in_a_log_costs_one_line_and_nothing_after_it)
{
    char path[] = "/tmp/tactus-log-XXXXXX"; /* sparse, and not in shared memory */
    const int fd = mkstemp(path);
    run(0, ARGS("cat", "tests/data/field-log.jsonl"));
    const size_t first = strcspn(child.out, "\n") + 1;
    ck_assert(write(fd, child.out, first) > 0 &&
              pwrite(fd, child.out + first - 1, strlen(child.out + first - 1), 70 << 20) > 0);
    run(0, ARGS(TACTUS, "report", path, "-o", "-"));
    unlink(path);
    assert_has(child.err, "lines left out: 1");
    assert_has(child.out, "FAULT (error)");
}

/* Most snapshots of a long log are passed over, but not the last of a runtime, and no count is lost. */
TEST(a_long_log_keeps_its_totals)
{
    FILE *log = fopen(scratch("log"), "w");
    for (int i = 0; i < 40000; i++) {
        const char *head = "{\"tactus\":1,\"type\":\"%s\",\"wall\":\"2027-01-02T%02d:%02d:%02d.000Z\",";
        if (i % 20000 == 0 && fprintf(log, head, "start", i / 3600, i / 60 % 60, i % 60))
            fprintf(log, "\"pid\":%d}\n", i / 20000);
        fprintf(log, head, "snapshot", i / 3600, i / 60 % 60, i % 60);
        fprintf(log,
                "\"report\":{\"pid\":%d,\"cycles\":[{\"name\":\"c\",\"ticks\":%d}],\"events\":{\"counts\":{\"miss\":%d}"
                "}}}\n",
                i / 20000, i, i % 20000 > 7777 ? 5 : 0);
    }
    fclose(log);
    run(0, ARGS(TACTUS, "report", scratch("log"), "-o", "-"));
    ck_assert(strstr(child.out, "<td>19999<") && strstr(child.out, "<td>39999<"));
    ck_assert_int_eq(lines_with(child.out, "<title>5 misses from"), 2);
}

/* The tick after an outage runs the latest slot, and so is on time. */
TEST(top_marks_an_outage_that_missed_no_deadline)
{
    launch(
        ARGS(TACTUS, "run", "--for", "1min",
             table_with("tactus: 1\nname: test\nrealtime: best-effort\ncycles: [{name: c, rate: 5Hz, watchdog: off}]")),
        -1);
    const pid_t pid = child.pid;
    TMUX("new-session", "-d", "-x", "100", "-y", "40", "sh", "-c",
         "timeout --foreground -k 1 60 \"$0\" top test --interval 300ms", TACTUS);
    await_screen("stack of");
    freeze(pid, 700000);
    await_screen("skips of");
    *strstr(child.out, "latency p50") = '\0'; /* which leaves the table with the history */
    ck_assert_msg(strchr(child.out, 'x'), "no mark in:\n%s", child.out);
    TMUX("kill-server");
    kill(pid, SIGINT);
    waitpid(pid, NULL, 0);
}

TEST(top_survives_a_resize_256_cycles_and_a_restart)
{
    start_odd();
    setenv("LC_ALL", "C.UTF-8", true);
    /* The time limit ends the terminal even if this test fails. */
    TMUX("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c",
         "timeout --foreground -k 1 60 \"$0\" top --interval 50ms; echo status $?; sleep 5", TACTUS);
    await_screen("skips");
    assert_has(child.out, ODD_NAME);
    await_screen("<script>?[2J?]0;x?");
    miss_once();
    await_screen("!");
    TMUX("resize-window", "-x", "12", "-y", "3");
    TMUX("resize-window", "-x", "200", "-y", "40");
    await_screen("drops  latency p50");
    TMUX("resize-window", "-x", "80", "-y", "24");
    tct_close(runtime);
    await_screen("test: stopped");

    runtime = open_real("telemetry: {history: 64}");
    for (int i = 0; i < TCT_MAX_CYCLES; i++) {
        char name[16];
        snprintf(name, sizeof name, "cycle%d", i);
        assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){name, TCT_S}, NULL));
    }
    await_screen("of 516");
    TMUX("send-keys", "End");
    await_screen("cycle255");
    TMUX("send-keys", "q");
    await_screen("status 0");
    TMUX("kill-server");
    tct_close(runtime);
}
