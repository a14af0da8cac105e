/* Replay with changed code and parameters, and what makes one inexact. */
#include "recordings.h"

#include <stdlib.h>
#include <unistd.h>

#define RECORDING scratch("run.mcap")
#define OUTCOME scratch("outcome.mcap")

static struct tct_runtime *runtime;
static struct tct_error error;

/* `sense` counts; `filter` scales that, and `act`, in a slower cycle, adds up what `filter` has written. */
static struct chain {
    struct tct_reader *raw, *filtered, *spare;
    struct tct_writer *raw_out, *filtered_out, *sum_out;
    double gain;
    int64_t sum;
    int starts, stops;
} chain;

/* What a test changes. `before` runs first in `filter`, and skips the rest by returning true. */
static bool (*before)(const struct tct_tick *tick);
static int64_t first_sum;

static int sense(const struct tct_tick *tick, void *context)
{
    return (int)tct_writer_write(chain.raw_out, &(int64_t){(int64_t)tick->slot});
}

static int filter(const struct tct_tick *tick, void *context)
{
    int64_t value = 0;
    if (before && before(tick))
        return 0;
    tct_reader_read(chain.raw, &value, NULL);
    tct_writer_write(chain.filtered_out, &(int64_t){value * (int64_t)chain.gain});
    return 0;
}

static int act(const struct tct_tick *tick, void *context)
{
    struct tct_sample sample;
    for (int64_t value; tct_reader_read(chain.filtered, &value, &sample) == TCT_OK && sample.is_new;)
        chain.sum += value;
    return (int)tct_writer_write(chain.sum_out, &chain.sum);
}

static int start(void *context)
{
    chain.starts++;
    return (int)tct_state_keep(runtime, "slow", "sum", &chain.sum, sizeof chain.sum, NULL);
}

static void stop(void *context)
{
    chain.stops++;
}

static void bind_chain(void)
{
    chain = (struct chain){open_reader(runtime, "raw", 8),
                           open_reader(runtime, "filtered", 8),
                           open_reader(runtime, "raw", 8),
                           open_writer(runtime, "raw", 8),
                           open_writer(runtime, "filtered", 8),
                           open_writer(runtime, "sum", 8),
                           .sum = first_sum};
    assert_ok(tct_param_bind(runtime, "fast", "gain", &chain.gain, sizeof chain.gain, NULL));
    assert_ok(tct_bind(runtime, "fast.sense", sense, NULL, NULL));
    assert_ok(tct_bind(runtime, "fast.filter", filter, NULL, NULL));
    assert_ok(tct_bind_hooks(runtime, "slow.act", &(struct tct_binding){act, NULL, start, stop}, NULL));
}

static const char *const kinds[] = {"latest", "fifo", "topic", "latest, publish: at-deadline"};

static void open_chain(struct tct_runtime *(*open)(const char *), const char *kind)
{
    char text[1024];
    snprintf(text, sizeof text,
             "record: {memory: 256KiB}\nparams: {gain: {type: float64, default: 2, max: 100}}\n"
             "channels: [{name: raw, kind: latest, type: int64}, {name: filtered, kind: %s, type: int64},\n"
             "  {name: sum, kind: latest, type: int64}]\n"
             "cycles: [{name: fast, rate: 1kHz, tasks: [{name: sense}, {name: filter, replay: true}]},\n"
             "  {name: slow, period: 5ms, offset: 500us, tasks: [{name: act, replay: true}]}]",
             kind);
    runtime = open(text);
    bind_chain();
}

static void begin_recording(const char *kind, const char *path)
{
    open_chain(open_sim, kind);
    assert_ok(tct_record_begin(runtime, path, true, NULL));
}

static void run_and_close(int64_t duration_ns)
{
    assert_ok(tct_start_for(runtime, duration_ns, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    assert_ok(tct_close(runtime));
}

static void record_chain(const char *kind)
{
    begin_recording(kind, RECORDING);
    run_and_close(100 * TCT_MS);
}

static void open_replay(const char *path)
{
    ck_assert_msg(tct_replay_open(path, &runtime, &error) == TCT_OK, "%s", error.message);
    bind_chain();
}

static struct tct_replay_result replay(const char *path)
{
    open_replay(path);
    return finish_replay(runtime);
}

static void assert_same_topic(const char *path, const char *other, const char *topic)
{
    char *lines = strdup(lines_in(path, topic));
    ck_assert_msg(*lines && strcmp(lines, lines_in(other, topic)) == 0, "the topics %s differ", topic);
    free(lines);
}

TEST(a_replay_can_be_stepped_and_looked_at_like_any_runtime)
{
    record_chain("latest");
    open_replay(RECORDING);
    ck_assert(tct_is_replay(runtime));
    struct tct_reader *sums = open_reader(runtime, "sum", 8);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 12 * TCT_MS));
    int64_t sum;
    struct tct_replay_result result;
    assert_ok(tct_reader_read(sums, &sum, NULL));
    assert_ok(tct_replay_result(runtime, &result, NULL));
    ck_assert(sum == 2 * (0 + 5 + 10) && !result.has_ended && !result.identical && result.compared == 12 + 3);
    assert_status(tct_bind(runtime, "fast.filter", filter, NULL, NULL), TCT_RUNNING);
    assert_ok(tct_wait(runtime, -1, NULL));
    assert_ok(tct_replay_result(runtime, &result, NULL));
    assert_identical(result);
    ck_assert(result.compared == 120 && chain.starts == 1 && chain.stops == 1);
    assert_status(tct_start(runtime, NULL), TCT_INVALID);
    assert_ok(tct_close(runtime));
}

static bool drop_some(const struct tct_tick *tick)
{
    return tick->slot % 10 == 5;
}

static bool add_some(const struct tct_tick *tick)
{
    return tick->slot % 10 == 5 && tct_writer_write(chain.filtered_out, &(int64_t){1000}) != TCT_OK;
}

/* The outcome has to be what a run of the changed program gives, and to replay as that. */
TEST_EACH(with_a_change_replayed_tasks_read_each_others_new_values, 3 * LENGTH(kinds))
{
    const char *kind = kinds[_i / 3];
    record_chain(kind);
    before = (bool (*[])(const struct tct_tick *)){NULL, drop_some, add_some}[_i % 3];
    const char *set = before ? "gain: 2" : "gain: 3";
    begin_recording(kind, scratch("truth.mcap"));
    assert_ok(tct_params_set(runtime, set, NULL));
    run_and_close(100 * TCT_MS);

    open_replay(RECORDING);
    assert_status(tct_record_begin(runtime, RECORDING, true, NULL), TCT_BUSY);
    assert_ok(tct_record_begin(runtime, OUTCOME, false, NULL));
    assert_ok(tct_params_set(runtime, set, NULL));
    const struct tct_replay_result result = finish_replay(runtime);
    const struct tct_difference *first = &result.first_difference;
    ck_assert(!result.identical && first->slot == (before ? 5 : 1));
    ck_assert(!strcmp(first->cycle, "fast") && !strcmp(first->channel, "filtered"));
    ck_assert_str_eq(first->recorded, before ? "10" : "2");
    ck_assert_str_eq(first->replayed, ((const char *[]){"3", "null", "1000"})[_i % 3]);
    for (const char *const *topic = ARGS("raw", "filtered", "sum"); *topic; topic++)
        assert_same_topic(OUTCOME, scratch("truth.mcap"), *topic);
    assert_same_topic(OUTCOME, RECORDING, "tactus/counters");
    const struct tct_replay_result again = replay(OUTCOME);
    assert_identical(again);
}

TEST(parameters_change_when_they_did_unless_the_program_has_set_them)
{
    begin_recording("latest", RECORDING);
    assert_ok(tct_params_set(runtime, "gain: 4", NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));
    assert_ok(tct_params_set(runtime, "gain: 5", NULL));
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));
    assert_ok(tct_close(runtime));

    open_replay(RECORDING);
    ck_assert(chain.gain == 4); /* as the program found it at its first tick */
    struct tct_replay_result result = finish_replay(runtime);
    assert_identical(result);
    open_replay(RECORDING);
    assert_ok(tct_params_set(runtime, "gain: 4", NULL));
    result = finish_replay(runtime);
    ck_assert(result.first_difference.slot == 20 && chain.gain == 4);
}

TEST(the_programs_own_first_state_counts_unless_it_is_to_be_restored)
{
    record_chain("latest");
    first_sum = 7;
    struct tct_replay_result result = replay(RECORDING);
    ck_assert(!result.identical && result.first_difference.slot == 0);
    assert_has(result.notes[0], "differed before its first tick");
    open_replay(RECORDING);
    assert_ok(tct_replay_configure(runtime, &(struct tct_replay_options){.restores_at_start = true}, NULL));
    result = finish_replay(runtime);
    assert_identical(result);
}

TEST(it_ends_with_the_slot_that_it_is_given)
{
    record_chain("latest");
    open_replay(RECORDING);
    assert_status(tct_replay_configure(runtime, &(struct tct_replay_options){true, 1, "no"}, NULL), TCT_NOT_FOUND);
    assert_ok(tct_replay_configure(runtime, &(struct tct_replay_options){true, 40}, NULL));
    const struct tct_replay_result result = finish_replay(runtime);
    assert_identical(result);
    ck_assert_uint_eq(result.compared, 41 + 9);
}

TEST(a_later_run_begins_from_kept_state)
{
    begin_recording("fifo", RECORDING);
    assert_ok(tct_start_for(runtime, 20 * TCT_MS, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    chain.sum = -50;
    run_and_close(20 * TCT_MS);
    const struct tct_replay_result result = replay(RECORDING);
    assert_identical(result);
    ck_assert_uint_eq(result.compared, 48);
}

static int start_without_state(void *context)
{
    return context ? (int)tct_state_keep(runtime, "slow", "sum", &chain.sum, 4, NULL) : 0;
}

TEST_EACH(state_that_the_program_does_not_keep_as_it_did_is_named, 2)
{
    open_chain(open_sim, "latest");
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 5 * TCT_S));
    assert_ok(tct_record_begin(runtime, RECORDING, false, NULL));
    assert_ok(tct_close(runtime));
    struct tct_replay_result result = replay(RECORDING);
    assert_identical(result);
    open_replay(RECORDING);
    assert_ok(
        tct_bind_hooks(runtime, "slow.act", &(struct tct_binding){act, _i ? &chain : NULL, start_without_state}, NULL));
    result = finish_replay(runtime);
    ck_assert(!result.identical);
    assert_has(result.causes[0], _i ? "has 8 bytes where the program keeps 4" : "where the program keeps 0");
}

static struct tally tally;

static bool dispatch_no_command(const struct tct_tick *tick)
{
    return tick->slot == 3 && !dispatch(runtime, "slow", tallied(&tally)).accepted;
}

static bool use_a_future(const struct tct_tick *tick)
{
    static struct tct_future future;
    const struct tct_task task = tallied(&tally);
    if (tick->slot == 3)
        tct_submit_auto(runtime, NULL, &task, &future);
    if (tick->slot == 9)
        tct_future_poll(runtime, future, NULL, 0);
    return false;
}

static bool read_once_more(const struct tct_tick *tick)
{
    int64_t value = -1;
    tct_reader_read(chain.spare, &value, NULL);
    return value != (int64_t)tick->slot;
}

static bool fault(const struct tct_tick *tick)
{
    return tick->slot == 99 && tct_fault(runtime, 1, NULL) != TCT_OK;
}

static const struct {
    bool (*recorded)(const struct tct_tick *), (*replayed)(const struct tct_tick *);
    const char *cause;
} inexact[] = {
    {dispatch_no_command, dispatch_no_command, "cycle \"slow\" near slot 1 ran a dispatched task that is no command"},
    {use_a_future, use_a_future, "\"fast.filter\" in slot 9 looked at a future"},
    {NULL, read_once_more, "in slot 0 reads channel \"raw\", and the recording has no such read"},
    {NULL, fault, "in slot 99 calls tct_fault, and the recording has no such call"},
    {fault, NULL, "in slot 99 no longer calls tct_fault"},
};

TEST_EACH(what_makes_it_inexact_is_named_though_every_value_agrees, LENGTH(inexact))
{
    before = inexact[_i].recorded;
    record_chain("latest");
    before = inexact[_i].replayed;
    const uint64_t runs = tally.runs;
    const struct tct_replay_result result = replay(RECORDING);
    ck_assert(!result.identical && result.differing == 0 && tally.runs == runs);
    assert_has(result.causes[0], inexact[_i].cause);
}

/* None of these may be in the way of an exact replay. */
static bool use_the_runtime(const struct tct_tick *tick)
{
    struct tct_cycle_stats stats;
    const struct tct_task task = tallied(&tally);
    tct_sim_spend(runtime, 10 * TCT_US);
    if (tick->slot == 50)
        tct_request_stop(runtime);
    return tct_submit_auto(runtime, NULL, &task, NULL) != TCT_OK ||
           tct_cycle_stats_read(runtime, "fast", &stats) != TCT_OK || stats.ticks != tick->slot ||
           tct_now(runtime) != tick->start_ns + 10 * TCT_US || tct_stop_is_pending(runtime) != (tick->slot == 50);
}

TEST(a_tasks_calls_give_what_they_gave_and_do_nothing)
{
    before = use_the_runtime;
    record_chain("latest");
    ck_assert_uint_eq(topic_in(RECORDING, "filtered").count, 51);
    const uint64_t runs = tally.runs;
    const struct tct_replay_result result = replay(RECORDING);
    assert_identical(result);
    ck_assert_uint_eq(tally.runs, runs);
}

/* Every later release has to read and replay this file, which was made as the one above is. */
TEST(a_recording_of_format_1_opens_whole_and_replays)
{
    const char *path = "tests/data/format-1.mcap";
    before = use_the_runtime;
    const struct tct_replay_result result = replay(path);
    assert_identical(result);
    ck_assert_uint_eq(result.compared, 61);
    const struct topic_values topic = topic_in(path, "filtered");
    ck_assert(topic.count == 51 && number_in(topic, 50) == 100 && topic.times_ns[50] == 50 * TCT_MS + 10 * TCT_US);
    assert_has(lines_in(path, "tactus/params"), "gain");
    assert_has(lines_in(path, "tactus/counters"), "\"ticks\": 51");
}

static bool spin(const struct tct_tick *tick)
{
    while (tct_now(runtime) < tick->start_ns + 100 * TCT_US)
        continue;
    return false;
}

/* Nothing drains the box, so it goes round, and from the first poll on that is a loss. */
TEST(a_gap_is_named_and_the_replay_goes_on_after_it)
{
    before = spin;
    open_chain(open_real, "topic");
    struct tct_recorder *recorder;
    struct tct_recorder_stats stats = {0};
    assert_ok(tct_recorder_open("test", 0, &recorder, NULL));
    assert_ok(tct_recorder_begin(recorder, RECORDING, false, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(tct_recorder_poll(recorder, NULL) == TCT_OK && stats_of(runtime, "fast").ticks > 20);
    const uint64_t ticks = stats_of(runtime, "fast").ticks;
    await(stats_of(runtime, "fast").ticks > ticks + (is_slow() ? 1200 : 600));
    assert_ok(tct_close(runtime));
    assert_ok(tct_recorder_close(recorder, &stats, NULL));
    const struct tct_replay_result result = replay(RECORDING);
    ck_assert(stats.lost > 0 && !result.identical && result.differing == 0 && result.compared > ticks + 20);
    assert_has(result.causes[0], "the recording has a gap after slot");
}

TEST(a_damaged_chunk_is_a_gap)
{
    begin_recording("latest", RECORDING);
    run_and_close(30 * TCT_S);
    FILE *file = fopen(RECORDING, "r+");
    fseek(file, 0, SEEK_END);
    fseek(file, ftell(file) / 3, SEEK_SET);
    for (int i = 0; i < 400000; i++)
        fputc(0x55, file);
    fclose(file);
    const struct tct_replay_result result = replay(RECORDING);
    ck_assert(!result.identical && result.differing == 0 && result.compared > 10000);
    assert_has(result.causes[0], "gap");
}

TEST(a_task_that_was_swapped_or_is_not_bound_is_named)
{
    begin_recording("latest", RECORDING);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));
    assert_ok(tct_bind(runtime, "fast.filter", do_nothing, NULL, NULL));
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));
    assert_ok(tct_close(runtime));
    assert_has(replay(RECORDING).causes[1], "\"fast.filter\" in slot 20 was given another function");

    assert_ok(tct_replay_open(RECORDING, &runtime, NULL));
    assert_status(tct_start(runtime, &error), TCT_UNBOUND);
    assert_has(error.message, "fast.filter, slow.act");
    assert_ok(tct_bind(runtime, "slow.act", do_nothing, NULL, NULL));
    const struct tct_replay_result result = finish_replay(runtime);
    assert_has(result.causes[0], "the task \"filter\" of cycle \"fast\" was recorded, and the program has given it no");
}

TEST(a_recording_without_a_replayed_task_is_refused)
{
    runtime = open_sim("channels: [{name: c, kind: latest, type: int64}]\nparams: {kp: {type: float64}}");
    ck_assert(!tct_is_replay(runtime));
    assert_ok(tct_record_begin(runtime, RECORDING, false, NULL));
    run_and_close(TCT_MS);
    assert_status(tct_replay_open(RECORDING, &runtime, &error), TCT_INVALID);
    assert_has(error.message, "nothing to replay");
}

static struct tct_writer *robots;

static bool write_to_a_peer(const struct tct_tick *tick)
{
    tct_writer_write(robots, &(int64_t){1});
    return false;
}

TEST(a_replayed_task_cannot_write_to_another_process)
{
    record_chain("latest");
    struct tct_runtime *robot = open_real("channels: [{name: c, kind: latest, type: int64, share: write}]");
    struct tct_peer *peer;
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    assert_ok(tct_peer_writer_open(peer, "c", 8, &robots, NULL));
    before = write_to_a_peer;
    assert_has(replay(RECORDING).causes[0], "used a channel of a peer");
    assert_status(tct_reader_read(open_reader(robot, "c", 8), &(int64_t){0}, NULL), TCT_EMPTY);
    tct_peer_close(peer);
    tct_close(robot);
}

TEST(state_that_would_crowd_the_box_is_refused)
{
    static char state[16 << 10];
    open_chain(open_sim, "latest");
    assert_ok(tct_state_keep(runtime, "fast", "a", state, sizeof state, NULL));
    assert_ok(tct_state_keep(runtime, "fast", "a", state, sizeof state, NULL));
    assert_status(tct_state_keep(runtime, "slow", "b", state, 1, &error), TCT_TOO_BIG);
    assert_has(error.message, "record.memory");
    assert_ok(tct_param_unbind(runtime, state, NULL));
    assert_ok(tct_state_keep(runtime, "slow", "b", state, 1, NULL));
    assert_status(tct_state_keep(runtime, "none", "b", state, 1, NULL), TCT_NOT_FOUND);
    tct_close(runtime);
}
