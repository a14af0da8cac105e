/* Following another clock: by a descriptor, and by trimming the grid. */
#include "support/rig.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

static struct tct_runtime *runtime;
static struct tct_error error;
static struct tct_fault_info fault;
static struct probe control, damp;
static int ends[2];
static const char *rate = "1kHz";
static _Atomic int ticks, signals_read;

static int read_one(const struct tct_tick *tick, void *context)
{
    signals_read += read(ends[0], &(char){0}, 1) == 1;
    ticks++;
    return 0;
}

static void signal_once(void)
{
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
}

static void open_device(bool real, const char *keys)
{
    char text[512];
    snprintf(text, sizeof text,
             "cycles: [{name: servo, rate: %s, trigger: fd, %s, tasks: [{name: read, when: always}, "
             "{name: control}, {name: damp, when: fault}]}]",
             rate, keys);
    runtime = (real ? open_real : open_sim)(text);
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    assert_ok(tct_bind(runtime, "servo.read", read_one, NULL, NULL));
    bind_probe(runtime, "servo.control", &control);
    bind_probe(runtime, "servo.damp", &damp);
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
}

static void start_device(bool real, const char *keys)
{
    open_device(real, keys);
    assert_ok(tct_start(runtime, NULL));
}

static void signal_for(int count)
{
    for (int i = 0; i < count; i++) {
        signal_once();
        assert_ok(tct_sim_advance(runtime, 999900));
    }
}

TEST(a_trigger_has_to_be_bound_to_something_that_can_be_waited_for)
{
    runtime = open_real("cycles: [{name: a, rate: 1kHz, trigger: fd}, {name: b, rate: 1kHz}]");
    assert_status(tct_start(runtime, &error), TCT_UNBOUND);
    assert_has(error.message, "call tct_trigger_bind");
    assert_status(tct_trigger_bind(runtime, "b", 0, &error), TCT_INVALID);
    assert_status(tct_trigger_bind(runtime, "c", 0, &error), TCT_NOT_FOUND);
    assert_status(tct_trigger_bind(runtime, "a", -1, &error), TCT_INVALID);
    assert_has(error.message, "is not open");
    assert_status(tct_trigger_bind(runtime, "a", open("README.md", O_RDONLY), &error), TCT_INVALID);
    assert_has(error.message, "plain file");

    assert_ok(tct_trigger_bind(runtime, "a", TCT_TRIGGER_STAND_IN, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_status(tct_trigger_bind(runtime, "a", eventfd(0, 0), NULL), TCT_RUNNING);
    const struct tct_cycle_config added = {"added", 3600 * TCT_S, .trigger = TCT_TRIGGER_FD,
                                           .trigger_fd = TCT_GIVEN(eventfd(1, 0))};
    assert_ok(tct_cycle_add(runtime, &added, NULL));
    await(stats_of(runtime, "added").ticks == 1 && stats_of(runtime, "a").ticks > 1);
    assert_ok(tct_stop(runtime, NULL)); /* which does not wait for the ten hours of its timeout */
    tct_close(runtime);
}

TEST(ten_thousand_signals_at_1000_1_hz_give_ten_thousand_ticks)
{
    start_device(false, "timeout: 5ms");
    signal_for(10000);
    const struct tct_cycle_stats stats = stats_of(runtime, "servo");
    ck_assert(stats.ticks == 10000 && stats.skipped == 0 && stats.overruns == 0 && signals_read == 10000);
    ck_assert(control.ticks[0].dt_ns == TCT_MS && control.last.dt_ns == 999900 && control.last.slot == 9999);
    ck_assert_int_eq(control.last.release_ns, 9999 * INT64_C(999900));
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

static void *be_the_device(void *unused)
{
    for (int i = 0; i < 10000; i++) {
        signal_once();
        usleep(i % 7 ? 30 : 0);
    }
    return NULL;
}

/* The device outruns the loop now and then, so this also works backlogs off. */
TEST_EACH(so_they_do_on_real_time_in_either_thread, 2)
{
    rate = "10kHz";
    open_device(true, _i ? "timeout: 1h, thread: caller" : "timeout: 1h");
    pthread_t device;
    struct tct_cycle *servo = NULL;
    assert_ok(tct_start(runtime, NULL));
    pthread_create(&device, NULL, be_the_device, NULL);
    if (_i)
        assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
    while (servo && signals_read < 10000)
        assert_ok(tct_cycle_wait(servo, NULL));
    tct_cycle_detach(servo);
    await(signals_read == 10000);
    pthread_join(device, NULL);
    assert_ok(tct_stop(runtime, NULL));
    ck_assert(stats_of(runtime, "servo").ticks == 10000 && stats_of(runtime, "servo").skipped == 0);
    tct_close(runtime);
}

TEST(signals_during_a_long_tick_are_worked_off_after_it)
{
    start_device(false, "timeout: 5ms");
    control.spend_ns[2] = 8500 * TCT_US;
    signal_for(30);
    ck_assert(ticks == 30 && signals_read == 30);
    ck_assert_uint_eq(control.ticks[3].slot, 10); /* the first tick that finds no more waiting */
    ck_assert_int_eq(control.ticks[3].dt_ns, control.ticks[3].release_ns - control.ticks[2].release_ns);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

TEST(a_descriptor_that_is_never_emptied_is_paced_and_reported)
{
    open_device(false, "timeout: 5ms");
    assert_ok(tct_bind(runtime, "servo.read", do_nothing, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    signal_for(200);
    ck_assert(control.runs == 0 && damp.runs == 0 && stats_of(runtime, "servo").ticks <= 16 * 200);
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_TIMEOUT, &event), 1);
    assert_has(event.message, "no task reads it");
    tct_close(runtime);
}

TEST(silence_is_a_fault_and_then_the_timer_keeps_the_fault_tasks_running)
{
    start_device(false, "timeout: 5ms");
    signal_for(3);
    assert_ok(tct_sim_advance(runtime, 14 * TCT_MS));
    assert_ok(tct_fault_read(runtime, &fault));
    ck_assert(fault.reason == TCT_FAULT_TIMEOUT && fault.time_ns == 2 * 999900 + 5 * TCT_MS);
    ck_assert_str_eq(fault.message, "cycle \"servo\" has had nothing from its trigger for 5ms");
    ck_assert(control.runs == 3 && damp.runs == 10 && damp.last.timed_out && damp.last.dt_ns == TCT_MS);
    assert_status(tct_rearm(runtime, &error), TCT_FAULTED);
    assert_has(error.message, "its trigger is still silent");

    signal_for(2);
    ck_assert(!damp.last.timed_out && control.runs == 3);
    assert_ok(tct_rearm(runtime, NULL));
    signal_for(2);
    ck_assert_uint_eq(control.runs, 5);
    tct_close(runtime);
}

static const char *const endings[] = {"has been closed", "has been closed", "has been closed", "no task is reading it"};

TEST_EACH(a_closed_or_unread_descriptor_is_reported_and_the_loop_does_not_spin, 2 * LENGTH(endings))
{
    const bool real = _i % 2;
    open_device(real, "timeout: 20ms");
    if (_i / 2 == 1) { /* a stream that has ended stays readable */
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    }
    if (_i / 2 == 3)
        assert_ok(tct_bind(runtime, "servo.read", do_nothing, NULL, NULL));
    signal_once();
    if (_i / 2 == 2) /* a number that nothing will take again */
        assert_ok(tct_trigger_bind(runtime, "servo", dup2(ends[0], 900), NULL));
    if (_i / 2 < 3)
        close(_i / 2 == 2 ? 900 : ends[1]);
    const clock_t cpu_before = clock();
    assert_ok(tct_start_for(runtime, 400 * TCT_MS, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));

    assert_ok(tct_fault_read(runtime, &fault));
    assert_has(fault.message, endings[_i / 2]);
    ck_assert(damp.runs > 0 && stats_of(runtime, "servo").ticks <= 16 * 20 + 380 + 2);
    ck_assert(SANITIZED || clock() - cpu_before < CLOCKS_PER_SEC / 5); /* a spin would take all 400 ms */
    tct_close(runtime);
}

TEST(a_device_that_comes_back_on_another_descriptor_is_followed)
{
    start_device(true, "timeout: 1h");
    signal_once();
    await(ticks == 1);
    assert_ok(tct_bind(runtime, "servo.read", do_nothing, NULL, NULL));
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    assert_ok(tct_bind(runtime, "servo.read", read_one, NULL, NULL));
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    signal_once();
    await(signals_read == 2);
    tct_close(runtime);
}

/* A bus whose clock is `ppm` fast and counts from far back. Its cycle starts where its time is a multiple of the
 * period. */
static struct {
    double ppm;
    int64_t offset_ns, noise_ns, silent_from_ns, silent_until_ns;
    uint64_t seed, every;
    int64_t cycle, slips, worst_ns, locked_ns, shortest_ns, longest_ns;
    enum tct_sync_state state;
} bus;

static int exchange(const struct tct_tick *tick, void *context)
{
    const int64_t bus_ns = INT64_C(850000000) * TCT_S + bus.offset_ns + tick->release_ns +
                           llround((double)tick->release_ns * bus.ppm * 1e-6);
    const int64_t cycle = (bus_ns + tick->period_ns / 2) / tick->period_ns;
    bus.slips += tick->slot > 0 && cycle != bus.cycle + 1 + (int64_t)tick->skipped;
    bus.cycle = cycle;
    if (bus.locked_ns && llabs(bus_ns - cycle * tick->period_ns) > bus.worst_ns)
        bus.worst_ns = llabs(bus_ns - cycle * tick->period_ns);
    bus.shortest_ns = tick->slot == 0 || tick->dt_ns < bus.shortest_ns ? tick->dt_ns : bus.shortest_ns;
    bus.longest_ns = tick->dt_ns > bus.longest_ns ? tick->dt_ns : bus.longest_ns;

    if ((tick->release_ns >= bus.silent_from_ns && tick->release_ns < bus.silent_until_ns) ||
        (bus.every && tick->slot % bus.every))
        return 0;
    const int64_t noise_ns = (int64_t)random_below(&bus.seed, 2 * (uint64_t)bus.noise_ns + 1) - bus.noise_ns;
    tct_sync_report(runtime, bus_ns + noise_ns, &bus.state);
    if (!bus.locked_ns && bus.state == TCT_SYNC_LOCKED)
        bus.locked_ns = tick->release_ns;
    return 0;
}

static void start_bus(double ppm, const char *keys)
{
    char text[256];
    snprintf(text, sizeof text, "cycles: [{name: servo, %s, tasks: [{name: exchange, when: always}]}]", keys);
    runtime = open_sim(text);
    bus.ppm = ppm;
    bus.noise_ns = 3464; /* 2 us rms */
    assert_ok(tct_bind(runtime, "servo.exchange", exchange, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
}

#define SYNCED "rate: 1kHz, sync: {max_trim: 500ppm, lock_within: 5us, holdover: 100ms}"

TEST_EACH(the_lock_holds_for_an_hour_at_100_ppm_either_way, 2)
{
    bus.offset_ns = _i ? 400 * TCT_US : -400 * TCT_US;
    start_bus(_i ? 100 : -100, SYNCED);
    assert_ok(tct_sim_advance(runtime, (SANITIZED ? 360 : 3600) * TCT_S));
    ck_assert(bus.slips == 0 && bus.locked_ns > 0 && bus.locked_ns < 2 * TCT_S && bus.worst_ns <= 5 * TCT_US);
    ck_assert(bus.shortest_ns >= 999499 && bus.longest_ns <= 1000501); /* the clamp */
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);

    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "cycles.0.sync.state"), "locked");
    ck_assert_int_lt(llabs(number_at(report, "cycles.0.sync.trim_ppb") + (int64_t)(bus.ppm * 1000)), 4000);
    ck_assert_int_lt(llabs(number_at(report, "cycles.0.sync.error_ns")), 2000);
    ck_assert_int_eq(number_at(report, "cycles.0.skipped"), 0);
    json_decref(report);
    tct_close(runtime);
}

TEST(without_sync_it_slips_while_no_counter_moves)
{
    start_bus(100, "rate: 1kHz");
    assert_ok(tct_sim_advance(runtime, 60 * TCT_S));
    ck_assert(bus.slips == 6 && stats_of(runtime, "servo").overruns == 0 && bus.state == TCT_SYNC_OFF);
    assert_status(tct_sync_report(runtime, 0, NULL), TCT_INVALID);
    tct_close(runtime);
}

static const struct {
    const char *keys;
    uint64_t every;
} rates[] = {
    {"rate: 8kHz, sync: {}"}, {"rate: 4kHz, sync: on"}, {"rate: 100Hz, sync: on"}, {"rate: 1kHz, sync: on", 10}};

TEST_EACH(the_defaults_lock_at_any_rate_of_ticks_and_reports, LENGTH(rates))
{
    bus.offset_ns = 60 * TCT_US;
    bus.every = rates[_i].every;
    start_bus(-100, rates[_i].keys);
    assert_ok(tct_sim_advance(runtime, 30 * TCT_S));
    ck_assert_int_eq(stats_of(runtime, "servo").sync.state, TCT_SYNC_LOCKED);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

/* A wound-up integral would carry the phase far past zero. */
TEST(a_long_pull_in_does_not_overshoot)
{
    bus.offset_ns = 490 * TCT_US;
    start_bus(0, SYNCED);
    assert_ok(tct_sim_advance(runtime, 950 * TCT_MS));
    ck_assert_int_lt(llabs(stats_of(runtime, "servo").sync.trim_ppb), 50000);
    assert_ok(tct_sim_advance(runtime, 5 * TCT_S));
    ck_assert(bus.locked_ns > 0 && bus.worst_ns <= 5 * TCT_US);
    tct_close(runtime);
}

TEST_EACH(a_gap_is_ridden_out_within_the_holdover_and_a_fault_beyond, 2)
{
    bus.silent_from_ns = 5 * TCT_S;
    bus.silent_until_ns = bus.silent_from_ns + (_i ? 105 : 95) * TCT_MS;
    start_bus(100, SYNCED);
    assert_ok(tct_sim_advance(runtime, 5090 * TCT_MS));
    ck_assert_int_eq(stats_of(runtime, "servo").sync.state, TCT_SYNC_HOLDOVER);
    assert_ok(tct_sim_advance(runtime, 20 * TCT_MS));
    assert_status(tct_fault_read(runtime, &fault), _i ? TCT_OK : TCT_EMPTY);
    if (_i) {
        ck_assert_str_eq(fault.message,
                         "cycle \"servo\" has been out of lock for its holdover of 100ms: no phase error was reported");
        assert_status(tct_rearm(runtime, NULL), TCT_FAULTED);
    }
    assert_ok(tct_sim_advance(runtime, 250 * TCT_MS));
    assert_ok(tct_rearm(runtime, NULL));
    ck_assert(bus.state == TCT_SYNC_LOCKED && bus.worst_ns <= 5 * TCT_US); /* untrimmed, it would have drifted 10 us */
    tct_close(runtime);
}

TEST(one_wild_report_keeps_the_lock_and_a_step_of_the_clock_loses_it)
{
    start_bus(100, SYNCED);
    assert_ok(tct_sim_advance(runtime, 5 * TCT_S));
    bus.noise_ns = 400 * TCT_US;
    assert_ok(tct_sim_advance(runtime, TCT_MS));
    bus.noise_ns = 3464;
    assert_ok(tct_sim_advance(runtime, TCT_S));
    ck_assert_int_le(bus.worst_ns, 5 * TCT_US);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);

    bus.offset_ns += 200 * TCT_US;
    assert_ok(tct_sim_advance(runtime, 150 * TCT_MS));
    assert_ok(tct_fault_read(runtime, &fault));
    assert_has(fault.message, "its phase error is past lock_within");
    tct_close(runtime);
}

TEST(skipped_slots_are_trimmed_for_too)
{
    start_bus(400, SYNCED);
    assert_ok(tct_sim_advance(runtime, 10 * TCT_S));
    bus.worst_ns = 0;
    assert_ok(tct_sim_wake_latency(runtime, 4500 * TCT_US));
    assert_ok(tct_sim_advance(runtime, 5 * TCT_S));
    ck_assert(stats_of(runtime, "servo").skipped > 3000 && bus.slips == 0 && bus.worst_ns <= 5 * TCT_US);
    tct_close(runtime);
}

TEST(a_clock_beyond_the_trim_is_reported)
{
    start_bus(900, SYNCED);
    assert_ok(tct_sim_advance(runtime, 11 * TCT_S));
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_TIMEOUT, &event), 1);
    assert_has(event.message, "sync has not locked");
    tct_close(runtime);
}
