/* The commands that write recordings, run as a user would: record, run --record, dump and repair. */
#include "bot.h"
#include "support/rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MINIMAL "configs/minimal.yaml"

static int64_t written_states(const char *name)
{
    struct tct_monitor *monitor;
    if (tct_monitor_open(name, false, &monitor, NULL) != TCT_OK)
        return 0;
    bool is_live;
    json_t *report = report_through(monitor, &is_live);
    const int64_t count =
        is_live && json_array_size(json_at(report, "channels")) == 2 ? number_at(report, "channels.1.written") : 0;
    json_decref(report);
    tct_monitor_close(monitor);
    return count;
}

static void await_more_states(int64_t count)
{
    const int64_t before = written_states("bot");
    await(written_states("bot") >= before + count);
}

static pid_t start_bot(const char *more)
{
    launch(ARGS(TACTUS, "run", bot_table("bot.yaml", more), "--plugin", BOT_PLUGIN, "--for", "50s"), -1);
    await_more_states(20);
    return child.pid;
}

/* Returns its exit status, or the signal negated. */
static int end(pid_t pid, int signal_number)
{
    int status;
    kill(pid, signal_number);
    waitpid(pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* What it says goes to the file "said", since other programs are run meanwhile. */
static pid_t start_recorder(const char *const *arguments)
{
    const int fd = open(scratch("said"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    launch(arguments, fd);
    close(fd);
    return child.pid;
}

#define await_saying(text) await(strstr(contents("said"), text))

TEST_EACH(record_waits_for_the_runtime_and_has_every_value_of_its_run, 2)
{
    const pid_t recorder = start_recorder(ARGS(TACTUS, "record", "-o", scratch("walk.mcap"), _i ? "bot" : NULL));
    await_saying("waiting, since there is no runtime");
    ck_assert(!exists("walk.mcap"));
    const pid_t bot = start_bot("");
    await_saying("recording bot, process");
    ck_assert_int_eq(end(bot, SIGTERM), 0);
    await_saying("waiting for a restart");
    ck_assert_int_eq(end(recorder, _i ? SIGINT : SIGTERM), 0);
    const struct bot_recording walk = bot_read("walk.mcap");
    ck_assert(walk.states >= 20 && walk.missed == 0 && !walk.is_cut);
    char summary[100];
    snprintf(summary, sizeof summary, "walk.mcap has %llu values", 2 * (unsigned long long)walk.states);
    assert_has(contents("said"), summary);
    assert_has(contents("said"), "none was lost");
}

TEST(each_restart_gets_a_file_of_its_own_and_none_is_overwritten)
{
    save("walk.mcap", "w", "old");
    save("walk.2.mcap", "w", "kept");
    pid_t bot = start_bot("");
    const pid_t recorder = start_recorder(ARGS(TACTUS, "record", "bot", "-o", scratch("walk.mcap"), "--force"));
    await_saying("recording bot");
    const int64_t seen = written_states("bot");
    end(bot, SIGKILL);
    await_saying("waiting for a restart");
    bot = start_bot("");
    await_saying("walk.3.mcap");
    end(bot, SIGTERM);
    bot = start_bot("record: off\n");
    await_saying("waiting, since runtime \"bot\" has no black box");
    ck_assert_int_eq(end(recorder, SIGINT), 0);
    end(bot, SIGKILL);
    const struct bot_recording first = bot_read("walk.mcap");
    const struct bot_recording second = bot_read("walk.3.mcap");
    ck_assert((int64_t)first.states >= seen - 1 && first.missed == 0 && !first.is_cut);
    ck_assert(second.states >= 19 && second.missed == 0 && !second.is_cut);
    ck_assert_str_eq(contents("walk.2.mcap"), "kept");
}

TEST_EACH(record_leaves_a_dead_runtime_to_dump, 2)
{
    end(start_bot(""), SIGKILL);
    run(1, ARGS(TACTUS, "record", "-o", scratch("walk.mcap"), "--for", "50ms", _i ? "bot" : NULL));
    assert_has(child.err, "\"bot\" has ended; tactus dump");
    assert_has(child.err, "nothing was recorded");
    ck_assert(!exists("walk.mcap"));
}

TEST(record_finds_a_runtime_that_shares_no_telemetry_by_its_name)
{
    launch(ARGS(TACTUS, "run", bot_table("bot.yaml", "telemetry: {readers: none}\n"), "--plugin", BOT_PLUGIN, "--for",
                "50s"),
           -1);
    const pid_t bot = child.pid;
    const pid_t recorder = start_recorder(ARGS(TACTUS, "record", "bot", "-o", scratch("walk.mcap")));
    await_saying("recording bot");
    end(bot, SIGKILL);
    await_saying("waiting for a restart");
    run(0, ARGS(TACTUS, "dump", "bot", "-o", scratch("fall.mcap")));
    assert_has(child.err, "which has ended");
    ck_assert_int_eq(end(recorder, SIGINT), 0);
    ck_assert_uint_eq(bot_read("walk.mcap").states, bot_read("fall.mcap").states);
    ck_assert(!exists("walk.2.mcap"));
}

TEST(a_runtime_without_a_black_box_is_refused)
{
    const pid_t bot = start_bot("record: off\n");
    run(2, ARGS(TACTUS, "record", "bot", "-o", scratch("walk.mcap")));
    assert_has(child.err, "black box");
    end(bot, SIGKILL);
    run(2, ARGS(TACTUS, "dump", "bot", "-o", scratch("walk.mcap")));
    assert_has(child.err, "black box");
    ck_assert(!exists("walk.mcap"));
    run(0, ARGS(TACTUS, "stats", "bot"));
    ck_assert_ptr_null(strstr(child.err, "tactus dump"));
}

TEST(a_recorder_that_is_killed_leaves_a_file_that_repair_makes_whole)
{
    const pid_t bot = start_bot("");
    const pid_t recorder = start_recorder(ARGS(TACTUS, "record", "bot", "-o", scratch("cut.mcap")));
    do {
        await_more_states(100);
        launch(ARGS(TACTUS, "export", scratch("cut.mcap"), "state"), -1);
        waitpid(child.pid, NULL, 0);
        read_output();
    } while (!strstr(child.out, "18446744073709551615"));
    end(recorder, SIGKILL);
    await_more_states(20);
    ck_assert_int_eq(end(bot, SIGTERM), 0);

    const struct bot_recording cut = bot_read("cut.mcap");
    run(0, ARGS(TACTUS, "repair", scratch("cut.mcap"), "-o", scratch("whole.mcap")));
    assert_has(child.err, "is cut off");
    const struct bot_recording whole = bot_read("whole.mcap");
    ck_assert(cut.is_cut && !whole.is_cut && whole.states == cut.states && whole.states > 0);
}

TEST(a_recorder_that_is_frozen_says_what_it_lost)
{
    const pid_t bot = start_bot("record: {memory: 256KiB}\n");
    const pid_t recorder = start_recorder(ARGS(TACTUS, "record", "bot", "-o", scratch("walk.mcap")));
    await_saying("recording bot");
    await_more_states(50);
    kill(recorder, SIGSTOP);
    await_more_states(1500);
    kill(recorder, SIGCONT);
    await_saying("values were LOST, since the recorder fell behind");
    ck_assert_int_eq(end(recorder, SIGINT), 0);
    end(bot, SIGKILL);
    assert_has(contents("said"), "more were LOST");
    ck_assert_uint_gt(bot_read("walk.mcap").missed, 0);
}

TEST(a_full_disk_is_a_clear_failure_of_record_and_dump)
{
    const pid_t bot = start_bot("");
    ck_assert(symlink("/dev/full", scratch("full.mcap")) == 0);
    run(1, ARGS(TACTUS, "record", "bot", "-o", scratch("full.mcap")));
    assert_has(child.err, "No space left");
    run(1, ARGS(TACTUS, "dump", "bot", "-o", scratch("full.mcap")));
    assert_has(child.err, "No space left");
    ck_assert_int_eq(end(bot, SIGTERM), 0);
}

/* `record` would otherwise wait for a runtime, and `run` would start one. */
TEST_EACH(a_file_that_is_there_or_cannot_be_made_is_refused_at_once, 4)
{
    save("old.mcap", "w", "precious");
    const char *const commands[][3] = {
        {"record", "bot", "-o"}, {"dump", "bot", "-o"}, {"repair", MINIMAL, "-o"}, {"run", MINIMAL, "--record"}};
    const char *const *words = commands[_i];
    run(2, ARGS(TACTUS, words[0], words[1], words[2], scratch("old.mcap")));
    assert_has(child.err, "old.mcap is there already");
    assert_has(child.err, "--force");
    ck_assert_str_eq(contents("old.mcap"), "precious");
    run(1, ARGS(TACTUS, words[0], words[1], words[2], scratch("nowhere/new.mcap")));
    assert_has(child.err, "No such file or directory");
}

TEST_EACH(run_records_every_value, 2)
{
    save("a b\033.mcap", "w", "old");
    run(0, ARGS(TACTUS, "run", bot_table("bot.yaml", ""), "--plugin", BOT_PLUGIN, "--json", "--record",
                scratch("a b\033.mcap"), "--force", "--for", _i ? "100s" : "100ms", _i ? "--sim" : NULL));
    json_t *report = output_json();
    assert_has(child.err, "a b?.mcap has ");
    const struct bot_recording walk = bot_read("a b\033.mcap");
    ck_assert_int_eq(walk.states, number_at(report, "channels.1.written"));
    ck_assert(walk.states > 0 && walk.missed == 0 && !walk.is_cut);
    json_decref(report);
}

TEST(run_gives_a_table_a_black_box_unless_it_says_no)
{
    run(0, ARGS(TACTUS, "run", MINIMAL, "--sim", "--for", "1s", "--record", scratch("plain.mcap")));
    run(0, ARGS(TACTUS, "report", scratch("plain.mcap"), "-o", "-"));
    assert_has(child.out, "minimal");
    run(2, ARGS(TACTUS, "run", bot_table("bot.yaml", "record: off\n"), "--sim", "--record", scratch("off.mcap")));
    assert_has(child.err, "record: off");
    ck_assert(!exists("off.mcap"));
}

TEST(a_run_that_does_not_start_leaves_no_recording)
{
    setenv("BOT_MODE", "refuse", true);
    run(1, ARGS(TACTUS, "run", bot_table("bot.yaml", ""), "--plugin", BOT_PLUGIN, "--record", scratch("walk.mcap")));
    run(2, ARGS(TACTUS, "run", MINIMAL, "--record", scratch("walk.mcap"), "--trace", scratch("walk.mcap")));
    assert_has(child.err, "the same file");
    ck_assert(!exists("walk.mcap"));
    run(2, ARGS(TACTUS, "run", MINIMAL, "--record", "-"));
    run(2, ARGS(TACTUS, "run", scratch("bot.yaml"), "--record", scratch("bot.yaml"), "--force"));
    assert_has(contents("bot.yaml"), "tactus: 1");
}

/* The limit on a file's size stands for a disk that fills in mid-run. */
TEST(a_disk_that_fills_does_not_stop_the_run)
{
    signal(SIGXFSZ, SIG_IGN);
    ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){500000, 500000}) == 0);
    run(1, ARGS(TACTUS, "run", bot_table("bot.yaml", "record: {memory: 256KiB}\n"), "--plugin", BOT_PLUGIN, "--json",
                "--sim", "--for", "100s", "--record", scratch("walk.mcap")));
    assert_has(child.err, "File too large");
    json_t *report = output_json();
    ck_assert_int_eq(number_at(report, "cycles.0.ticks"), 100000);
    json_decref(report);
    const struct bot_recording walk = bot_read("walk.mcap");
    ck_assert(walk.is_cut && walk.states > 0 && walk.missed == 0);
}

TEST(a_disk_that_is_full_already_does_not_keep_the_run_from_starting)
{
    run(1, ARGS(TACTUS, "run", MINIMAL, "--json", "--sim", "--for", "1s", "--record", "/dev/full"));
    assert_has(child.err, "No space left");
    json_t *report = output_json();
    ck_assert_int_gt(number_at(report, "cycles.0.ticks"), 0);
    json_decref(report);
}

TEST(a_crash_points_to_dump_which_has_the_last_tick)
{
    setenv("BOT_MODE", "crash", true);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    launch(ARGS(TACTUS, "run", bot_table("bot.yaml", ""), "--plugin", BOT_PLUGIN, "--for", "50s"), -1);
    ck_assert_int_eq(end(child.pid, 0), -SIGABRT);
    assert_has(read_output(), "tactus dump bot -o fall.mcap");
    run(0, ARGS(TACTUS, "dump", "bot", "-o", scratch("fall.mcap")));
    assert_has(child.err, "its fault (crash)");
    ck_assert_double_ge(bot_read("fall.mcap").last.torque[1], 2 * 30);
}

TEST(a_dump_that_fails_leaves_the_file_that_it_was_to_replace)
{
    const pid_t bot = start_bot("");
    save("old.mcap", "w", "precious");
    run(1, ARGS("sh", "-c", "ulimit -f 1; exec \"$0\" dump bot -o \"$1\" --force", TACTUS, scratch("old.mcap")));
    ck_assert_str_eq(contents("old.mcap"), "precious");
    run(0, ARGS(TACTUS, "dump", "bot", "-o", scratch("old.mcap"), "--force"));
    assert_has(contents("old.mcap"), "MCAP");
    ck_assert_int_eq(end(bot, SIGTERM), 0);
}

TEST(a_report_replaces_only_a_report_unless_it_is_forced)
{
    bot_record("walk.mcap", "10ms");
    save("page", "w", "precious");
    run(2, ARGS(TACTUS, "report", scratch("walk.mcap"), "-o", scratch("page")));
    ck_assert_str_eq(contents("page"), "precious");
    run(0, ARGS(TACTUS, "report", scratch("walk.mcap"), "-o", scratch("page"), "--force"));
    run(0, ARGS(TACTUS, "report", scratch("walk.mcap"), "-o", scratch("page")));
}

TEST(no_other_output_replaces_a_recording)
{
    bot_record("walk.mcap", "10ms");
    run(2, ARGS(TACTUS, "run", MINIMAL, "--sim", "--for", "1s", "--trace", scratch("walk.mcap")));
    assert_has(child.err, "is a recording, and this would replace it");
    ck_assert_uint_eq(bot_read("walk.mcap").states, 10);
}

TEST_EACH(dump_saves_a_live_a_frozen_and_a_dead_runtime, 3)
{
    const pid_t bot = start_bot("");
    const int64_t seen = written_states("bot");
    if (_i == 1)
        kill(bot, SIGSTOP);
    if (_i == 2)
        end(bot, SIGKILL);
    run(0, ARGS(TACTUS, "dump", "-o", scratch("fall.mcap")));
    assert_has(child.err, _i == 2 ? "which ended" : "which is live");
    assert_has(child.err, "fall.mcap has ");
    const struct bot_recording fall = bot_read("fall.mcap");
    ck_assert((int64_t)fall.states >= seen - 1 && fall.missed == 0 && !fall.is_cut);
    if (_i < 2)
        end(bot, SIGKILL);
}

TEST(a_fault_points_to_dump_and_dump_to_what_a_restart_has_set_aside)
{
    setenv("BOT_MODE", "fault", true);
    run(1, ARGS(TACTUS, "run", bot_table("it's.yaml", ""), "--plugin", BOT_PLUGIN, "--for", "200ms"));
    assert_has(child.err, "tactus dump 'it'\\''s' -o fall.mcap");
    run(0, ARGS(TACTUS, "stats"));
    assert_has(child.err, "tactus dump 'it'\\''s' -o fall.mcap");
    run(0, ARGS(TACTUS, "dump", "it's", "-o", scratch("fall.mcap")));
    assert_has(child.err, "it fell");

    unsetenv("BOT_MODE");
    run(0, ARGS(TACTUS, "run", scratch("it's.yaml"), "--plugin", BOT_PLUGIN, "--for", "10ms"));
    run(2, ARGS(TACTUS, "dump", "it's", "-o", scratch("earlier.mcap")));
    assert_has(child.err, "--previous=1");
    run(0, ARGS(TACTUS, "stats", "it's", "--previous"));
    assert_has(child.err, "--previous=1 -o fall.mcap");
    run(0, ARGS(TACTUS, "dump", "it's", "--previous", "-o", scratch("earlier.mcap")));
    ck_assert_uint_gt(bot_read("fall.mcap").states, 0);
    ck_assert_uint_eq(bot_read("earlier.mcap").states, bot_read("fall.mcap").states);
}

/* The time limits end the terminal even if this test fails. */
TEST(on_a_terminal_record_shows_its_progress_and_top_points_to_dump)
{
    const pid_t bot = start_bot("");
    TMUX("new-session", "-d", "-x", "100", "-y", "30", TACTUS, "record", "bot", "--for=60s", "-o",
         scratch("walk.mcap"));
    await_screen("0 lost");
    TMUX("new-window", "timeout", "--foreground", "60", TACTUS, "top", "bot");
    end(bot, SIGKILL);
    await_screen("to save its black box: tactus dump bot");
    TMUX("kill-server");
}

TEST(dump_says_when_there_is_no_such_runtime)
{
    const char *const names[] = {"bot", "", NULL};
    for (int i = 0; i < LENGTH(names); i++) {
        run(2, ARGS(TACTUS, "dump", "-o", scratch("fall.mcap"), names[i]));
        assert_has(child.err, "there is no runtime");
    }
    ck_assert(!exists("fall.mcap"));
}

TEST(repair_passes_over_a_damaged_chunk_and_counts_what_went_with_it)
{
    bot_record("walk.mcap", "100s");
    damage_a_chunk("walk.mcap");
    run(0, ARGS(TACTUS, "repair", scratch("walk.mcap"), "-o", scratch("whole.mcap")));
    assert_has(child.err, "chunks that were passed over: 1");
    const long saved = strtol(strstr(child.err, "saved ") + strlen("saved "), NULL, 10);
    const long lost = strtol(strrchr(child.err, ':') + 1, NULL, 10);
    ck_assert(saved > 0 && lost > 0 && saved + lost == 200000);
    ck_assert_uint_gt(bot_read("whole.mcap").missed, 0);

    bot_record("sound.mcap", "10ms");
    run(0, ARGS(TACTUS, "repair", scratch("sound.mcap"), "-o", scratch("whole.mcap"), "--force"));
    assert_has(child.err, "was whole");
}

TEST(repair_refuses_what_is_no_recording_and_never_replaces_its_input)
{
    save("empty.mcap", "w", "");
    const char *const inputs[] = {MINIMAL, "/", "absent.mcap", scratch("empty.mcap")};
    for (int i = 0; i < LENGTH(inputs); i++) {
        run(2, ARGS(TACTUS, "repair", inputs[i], "-o", scratch("whole.mcap")));
        assert_has(child.err, inputs[i]);
    }
    ck_assert(!exists("whole.mcap"));
    bot_record("walk.mcap", "10ms");
    run(2, ARGS(TACTUS, "repair", scratch("walk.mcap"), "-o", scratch("walk.mcap"), "--force"));
    run(1, ARGS(TACTUS, "repair", scratch("walk.mcap"), "-o", "/dev/full"));
    assert_has(child.err, "No space left");
    ck_assert_uint_eq(bot_read("walk.mcap").states, 10);
}

#define CAMERA                                                                                         \
    "tactus: 1\nname: eye\ncycles: [{name: c, rate: 1kHz}]\n"                                          \
    "channels: [{name: pose, kind: latest, type: 'float64[7]'}, {name: raw, kind: latest, size: 8},\n" \
    "           {name: image, kind: latest, type: 'uint8[500000]'}]\n"

static const char *const plans[][3] = {
    {CAMERA "record: {memory: 1MiB}", "# It records pose.\n", "image, since its values are larger than"},
    {CAMERA "record: {memory: 4MiB, channels: [image]}", "# It records image.\n",
     "pose, since record.channels does not"},
    {CAMERA "record: off", "# eye has no black box", "since the table says \"record: off\""},
};

TEST_EACH(check_says_what_the_black_box_records_and_is_still_a_table, LENGTH(plans))
{
    run(0, ARGS(TACTUS, "check", table_with(plans[_i][0])));
    assert_has(child.out, plans[_i][1]);
    assert_has(child.out, plans[_i][2]);
    save("checked.yaml", "w", child.out);
    run(0, ARGS(TACTUS, "check", scratch("checked.yaml"), "--json"));
    json_t *checked = output_json();
    json_t *box = json_at(checked, "analysis.black_boxes.0");
    ck_assert_int_eq(number_at(box, "memory_bytes"), ((int[]){1 << 20, 4 << 20, 0})[_i]);
    ck_assert_int_eq(number_at(box, "holds_ns") > 0, _i < 2);
    ck_assert_uint_eq(json_array_size(json_at(box, "recorded")), _i < 2);
    ck_assert_str_eq(text_at(box, "left_out.0.name"), _i ? "pose" : "image");
    json_decref(checked);
}
