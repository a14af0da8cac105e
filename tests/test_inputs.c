/* Cycles that channels trigger. */
#include "support/rig.h"

static struct tct_runtime *runtime;
static struct tct_error error;
static struct probe probe;

static enum tct_status put(struct tct_writer *writer, int64_t value)
{
    return tct_writer_write(writer, &value);
}

static void start_sim(const char *kind, const char *keys)
{
    char text[512];
    snprintf(
        text, sizeof text,
        "channels: [{name: a, kind: %s, size: 8}, {name: b, kind: latest, size: 8}]\n"
        "cycles: [{name: fuse, rate: 1kHz, trigger: channel, inputs: [a, b], %s, tasks: [{name: t, when: always}]}]",
        kind, keys);
    runtime = open_sim(text);
    bind_probe(runtime, "fuse.t", &probe);
    assert_ok(tct_start(runtime, NULL));
}

static void advance(int64_t duration_us)
{
    assert_ok(tct_sim_advance(runtime, duration_us * TCT_US));
}

static const char *const kinds[] = {"latest", "fifo", "topic"};

TEST_EACH(a_tick_is_released_at_the_time_of_each_write, 3)
{
    start_sim(kinds[_i], "timeout: off");
    struct tct_writer *writers[] = {open_writer(runtime, "a", 8), open_writer(runtime, "b", 8)};
    uint64_t seed = 1;
    for (uint64_t i = 0; i < 40; i++) {
        advance(600 + (int64_t)random_below(&seed, 300000));
        const int64_t now_ns = tct_now(runtime);
        assert_ok(tct_writer_write_at(writers[i % 2], &now_ns, 0)); /* its measurement's time makes no difference */
        advance(1);
        ck_assert_uint_eq(probe.runs, i + 1);
        ck_assert(probe.last.release_ns == now_ns && probe.last.start_ns == now_ns && probe.last.slot == i);
    }
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "cycles.0.trigger"), "channel");
    json_decref(report);
    tct_close(runtime);
}

TEST(writes_during_a_tick_release_one_more_as_of_the_first)
{
    probe.spend_ns[0] = 3 * TCT_MS;
    start_sim("latest", "timeout: off");
    struct tct_writer *writer = open_writer(runtime, "a", 8);
    for (int i = 0; i < 3; i++) {
        advance(1000);
        assert_ok(put(writer, i));
    }
    advance(50000);
    ck_assert_uint_eq(probe.runs, 2);
    ck_assert(probe.last.release_ns == 2 * TCT_MS && probe.last.start_ns == 4 * TCT_MS);
    ck_assert_uint_eq(stats_of(runtime, "fuse").deadline_misses, 2);
    tct_close(runtime);
}

TEST(gather_takes_several_inputs_in_one_tick)
{
    start_sim("fifo", "gather: 200us");
    advance(1000);
    assert_ok(put(open_writer(runtime, "a", 8), 1));
    advance(100);
    assert_ok(put(open_writer(runtime, "b", 8), 1));
    advance(900);
    ck_assert(probe.runs == 1 && probe.last.release_ns == 1200 * TCT_US);
    tct_close(runtime);
}

TEST(silence_is_a_timeout_and_the_timer_keeps_the_safe_tasks_going)
{
    start_sim("latest", "timeout: 5ms");
    advance(1000);
    assert_ok(put(open_writer(runtime, "a", 8), 1));
    advance(8500);
    struct tct_fault_info fault;
    assert_ok(tct_fault_read(runtime, &fault));
    ck_assert(fault.reason == TCT_FAULT_TIMEOUT && fault.time_ns == 6 * TCT_MS);
    ck_assert(probe.runs == 5 && probe.last.timed_out && probe.last.faulted);
    tct_close(runtime);
}

static int write_own_input(const struct tct_tick *tick, void *writer)
{
    probe.runs++;
    return put(writer, 1);
}

TEST(a_flood_of_writes_cannot_make_the_loop_spin)
{
    start_sim("latest", "timeout: off");
    struct tct_writer *writer = open_writer(runtime, "a", 8);
    advance(1000);
    assert_ok(put(writer, 0));
    advance(1);
    assert_ok(tct_stop(runtime, NULL));
    assert_ok(tct_bind(runtime, "fuse.t", write_own_input, writer, NULL));
    assert_ok(put(writer, 0)); /* before the start */
    assert_ok(tct_start(runtime, NULL));
    advance(100000);
    ck_assert(probe.runs > 200 && probe.runs < 210);
    tct_close(runtime);
}

static int write_after_a_while(const struct tct_tick *tick, void *writer)
{
    tct_sim_spend(runtime, 130 * TCT_US);
    return put(writer, 1);
}

static int hang(const struct tct_tick *tick, void *context)
{
    return tct_sim_spend(runtime, TCT_S);
}

TEST(one_cycle_releases_another)
{
    runtime = open_sim("channels: [{name: a, kind: topic, size: 8}]\ncycles:\n"
                       "- {name: bus, rate: 1kHz, tasks: [{name: t}]}\n"
                       "- {name: fuse, rate: 1kHz, trigger: channel, inputs: a, tasks: [{name: t}]}");
    assert_ok(tct_bind(runtime, "bus.t", write_after_a_while, open_writer(runtime, "a", 8), NULL));
    bind_probe(runtime, "fuse.t", &probe);
    assert_ok(tct_start(runtime, NULL));
    advance(50000);
    ck_assert_uint_eq(probe.runs, 50);
    for (int i = 0; i < 50; i++)
        ck_assert_int_eq(probe.ticks[i].release_ns, i * TCT_MS + 130 * TCT_US);
    tct_close(runtime);
}

TEST(the_watchdog_sees_a_loop_that_cannot_get_to_its_inputs)
{
    runtime =
        open_sim("channels: [{name: a, kind: latest, size: 8}]\ncycles:\n"
                 "- {name: hog, rate: 1Hz, offset: 30ms, cpu: 0, priority: 90, watchdog: off, tasks: [{name: t}]}\n"
                 "- {name: fuse, rate: 1kHz, cpu: 0, priority: 10, trigger: channel, inputs: a, timeout: off,\n"
                 "   watchdog: 20ms}");
    assert_ok(tct_bind(runtime, "hog.t", hang, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    advance(45000);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    advance(20000);
    struct tct_fault_info fault;
    assert_ok(tct_fault_read(runtime, &fault));
    ck_assert_int_eq(fault.reason, TCT_FAULT_WATCHDOG);
    tct_close(runtime);
}

TEST(mistakes_name_their_cause)
{
    static const char *const cases[][2] = {
        {"trigger: channel", "needs its inputs"},
        {"inputs: [a]", "applies only with trigger: channel"},
        {"trigger: channel, inputs: [typo]", "no channel \"typo\""},
        {"trigger: channel, inputs: [late]", "publishes at deadlines"},
        {"trigger: channel, inputs: [a], offset: 1us", "offset applies only with trigger: timer"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "tactus: 1\nchannels: [{name: a, kind: fifo, size: 8}, {name: late, kind: latest, size: 8, publish: "
                 "at-deadline}]\ncycles: [{name: fuse, rate: 1kHz, %s}]",
                 cases[i][0]);
        assert_status(tct_sim_open(table_with(text), &runtime, &error), TCT_BAD_TABLE);
        assert_has(error.message, cases[i][1]);
    }
    runtime = open_sim("channels: [{name: a, kind: fifo, size: 8}]");
    struct tct_cycle_config cycle = {"fuse", TCT_MS, .trigger = TCT_TRIGGER_CHANNEL,
                                     .inputs = (const char *[]){"a", "typo"}, .input_count = 2};
    assert_status(tct_cycle_add(runtime, &cycle, &error), TCT_NOT_FOUND);
    cycle.input_count = 1;
    assert_ok(tct_cycle_add(runtime, &cycle, NULL));
    assert_status(tct_trigger_bind(runtime, "fuse", 0, &error), TCT_INVALID);
    assert_status(tct_channel_remove(runtime, "a", &error), TCT_BUSY);
    assert_ok(tct_cycle_remove(runtime, "fuse", NULL));
    assert_ok(tct_channel_remove(runtime, "a", NULL));
    tct_close(runtime);
}

static struct tct_reader *reader;
static _Atomic int64_t newest, release_ns, written_ns;

static int read_all(const struct tct_tick *tick, void *context)
{
    struct tct_sample sample;
    for (int64_t value; tct_reader_read(reader, &value, &sample) == TCT_OK && sample.is_new; newest = value) {
        release_ns = tick->release_ns;
        written_ns = sample.time_ns;
    }
    return 0;
}

static struct tct_runtime *open_triggered(const char *name, const char *kind, const char *keys)
{
    char text[512];
    snprintf(text, sizeof text,
             "tactus: 1\nname: %s\nrealtime: best-effort\nchannels: [{name: a, kind: %s, type: int64, %s}]\n"
             "cycles: [{name: fuse, rate: 50kHz, trigger: channel, inputs: [a], timeout: off, watchdog: off, "
             "tasks: [{name: t}]}]",
             name, kind, keys);
    struct tct_runtime *opened;
    assert_ok(tct_open(table_with(text), &opened, NULL));
    assert_ok(tct_reader_open(opened, "a", 8, &reader, NULL));
    assert_ok(tct_bind(opened, "fuse.t", read_all, NULL, NULL));
    assert_ok(tct_start(opened, NULL));
    return opened;
}

/* A release can only be later than its write, if the loop has just looked. */
static void assert_each_write_ticks(struct tct_writer *writer, int64_t first)
{
    int exact = 0;
    for (int64_t value = first; value < first + 50; value++) {
        assert_ok(put(writer, value));
        await(newest == value);
        exact += release_ns == written_ns;
    }
    ck_assert_int_gt(exact, 0);
}

TEST_EACH(a_peers_write_releases_a_tick, 3)
{
    runtime = open_triggered("test", kinds[_i], "share: write");
    struct tct_peer *peer;
    struct tct_writer *writer;
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    for (int64_t round = 0; round < 2; round++) {
        assert_ok(tct_peer_writer_open(peer, "a", 8, &writer, NULL));
        assert_each_write_ticks(writer, 1 + 100 * round);
        assert_ok(tct_writer_close(writer));
        assert_each_write_ticks(writer = open_writer(runtime, "a", 8), 51 + 100 * round);
        assert_ok(tct_writer_close(writer));
    }
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_uint_le(stats_of(runtime, "fuse").ticks, 200);
    tct_peer_close(peer);
    tct_close(runtime);
}

TEST_EACH(so_does_one_to_another_runtimes_channel_through_its_restarts, 3)
{
    struct tct_runtime *user = open_triggered("user", kinds[_i], "from: test");
    for (int64_t round = 0; round < 2; round++) {
        char text[128];
        snprintf(text, sizeof text, "channels: [{name: a, kind: %s, type: int64}]", kinds[_i]);
        runtime = open_real(text);
        struct tct_writer *writer = open_writer(runtime, "a", 8);
        assert_ok(put(writer, -1 - round));
        while (newest != -1 - round) { /* a topic's first values may come before its reader is there */
            if (_i == 2)
                assert_ok(put(writer, -1 - round));
            nap();
        }
        assert_each_write_ticks(writer, 1);
        tct_close(runtime);
    }
    tct_close(user);
}
