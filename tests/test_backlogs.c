/* A trigger's input that comes faster than it is read, or has been waiting. */
#include "support/device.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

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

TEST(only_always_tasks_run_until_the_backlog_of_the_start_is_worked_off)
{
    open_device(false, "timeout: 10ms");
    for (int i = 0; i < 200; i++)
        signal_once();
    assert_ok(tct_start(runtime, NULL));
    signal_for(100);
    ck_assert(signals_read == 300 && control.runs >= 85 && control.runs <= 100);
    ck_assert(control.ticks[0].slot >= 200 && control.ticks[0].is_first && !control.ticks[0].backlog);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

TEST(a_backlog_that_keeps_control_from_running_for_its_watchdog_is_a_fault)
{
    start_device(false, "timeout: 5ms");
    signal_for(10);
    assert_ok(tct_bind(runtime, "servo.read", do_nothing, NULL, NULL));
    signal_for(200);
    assert_ok(tct_fault_read(runtime, &fault));
    assert_has(fault.message, "has had only old input from its trigger for 100");
    ck_assert(fault.reason == TCT_FAULT_TIMEOUT && control.last.release_ns <= 16 * TCT_MS && damp.runs > 0);
    tct_close(runtime);
}

static int read_all(const struct tct_tick *tick, void *context)
{
    while (read(ends[0], &(char){0}, 1) == 1)
        signals_read++;
    return 0;
}

TEST_EACH(bursts_raise_an_event_unless_they_are_gathered, 2)
{
    start_device(false, _i ? "gather: 800us" : "timeout: 10ms");
    assert_ok(tct_bind(runtime, "servo.read", read_all, NULL, NULL));
    advance_us(1);
    for (int frame = 0; frame < 6 * 500; frame++) {
        signal_once();
        advance_us(frame % 6 < 5 ? 130 : 350);
    }
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_TIMEOUT, &event), !_i);
    ck_assert(signals_read == 3000 && control.runs == (_i ? 500 : 3000));
    if (_i)
        ck_assert(control.last.dt_ns == TCT_MS && stats_of(runtime, "servo").deadline_misses == 0);
    else
        assert_has(event.message, "released 600 ticks in 100ms, far more than its rate");
    tct_close(runtime);
}

static void send_bursts(int count)
{
    for (int frame = 0; frame < 6 * count; frame++) {
        signal_once();
        advance_us(frame % 6 < 5 ? 130 : 350);
    }
}

static int read_all_and_compute(const struct tct_tick *tick, void *context)
{
    read_all(tick, context);
    return (int)tct_sim_spend(runtime, 250 * TCT_US);
}

TEST(a_burst_that_begins_during_each_tick_is_no_backlog)
{
    start_device(false, "gather: 800us, deadline: 1ms");
    assert_ok(tct_bind(runtime, "servo.read", read_all_and_compute, NULL, NULL));
    advance_us(1);
    send_bursts(500);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    ck_assert_uint_ge(control.runs, 499);
    tct_close(runtime);
}

static int take_too_long(const struct tct_tick *tick, void *oldest)
{
    const int unread = (int)(tct_now(runtime) / 999900) - signals_read;
    *(int *)oldest = unread > *(int *)oldest ? unread : *(int *)oldest;
    return (int)tct_sim_spend(runtime, 1200 * TCT_US);
}

TEST(a_loop_that_is_slower_than_its_input_does_not_fall_ever_further_behind)
{
    int oldest = 0;
    start_device(false, "timeout: 10ms");
    assert_ok(tct_bind(runtime, "servo.control", take_too_long, &oldest, NULL));
    signal_for(2000);
    ck_assert(oldest > 0 && oldest <= 10);
    tct_close(runtime);
}

TEST(stopping_tasks_keep_running_beside_a_reader_that_takes_one_frame_a_tick)
{
    runtime = open_sim("wind_down: 500ms\ncycles: [{name: servo, rate: 1kHz, trigger: fd, tasks: [{name: read, when: "
                       "always}, {name: sit, when: stopping}]}]");
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    assert_ok(tct_bind(runtime, "servo.read", read_one, NULL, NULL));
    bind_probe(runtime, "servo.sit", &control);
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_start(runtime, NULL));
    tct_request_stop(runtime);
    for (int period = 0; period < 400; period++) {
        ck_assert_int_eq(write(ends[1], "abcdef", 6), 6);
        advance_us(1000);
    }
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    ck_assert(control.runs > 400 && tct_event_count(runtime, TCT_EVENT_TIMEOUT) > 0);
    tct_close(runtime);
}

TEST(what_waits_on_a_descriptor_that_is_bound_while_running_is_a_backlog)
{
    start_device(false, "timeout: 10ms");
    signal_for(10);
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    for (int i = 0; i < 200; i++)
        signal_once();
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    signal_for(50);
    ck_assert(signals_read == 260 && control.ticks[10].slot >= 210);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    tct_close(runtime);
}

TEST_EACH(the_last_packet_of_a_backlog_is_new_input_unless_the_socket_has_overflowed, EMULATED ? 1 : 2)
{
    open_device(false, "timeout: 10ms");
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    for (int end = 0; end < 2; end++)
        ends[end] = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    ck_assert_int_eq(setsockopt(ends[0], SOL_SOCKET, SO_RCVBUF, &(int){8192}, sizeof(int)), 0);
    ck_assert_int_eq(bind(ends[0], (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(getsockname(ends[0], (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    ck_assert_int_eq(connect(ends[1], (struct sockaddr *)&address, sizeof address), 0);
    for (int i = 0; i < (_i ? 200 : 3); i++)
        signal_once();
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_bind(runtime, "servo.read", read_all, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    advance_us(1000);
    ck_assert(signals_read > 0 && control.runs == !_i);
    signal_for(5);
    ck_assert_uint_eq(control.runs, 5 + !_i);
    tct_close(runtime);
}

TEST(a_callers_loop_gets_no_tick_of_a_backlog)
{
    open_device(false, "thread: caller");
    for (int i = 0; i < 100; i++)
        signal_once();
    struct tct_cycle *servo;
    struct tct_tick tick;
    assert_ok(tct_cycle_attach(runtime, "servo", &servo, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_cycle_wait(servo, &tick));
    ck_assert(signals_read == 100 && !tick.backlog && !tick.faulted);
    tct_close(runtime);
}

static int ask_again(const struct tct_tick *tick, void *context)
{
    signal_once();
    return (int)tct_sim_spend(runtime, 40 * TCT_US);
}

TEST(a_device_that_answers_within_the_tick_does_not_make_the_loop_spin)
{
    start_device(false, "timeout: 10ms");
    assert_ok(tct_bind(runtime, "servo.control", ask_again, NULL, NULL));
    advance_us(1);
    signal_once();
    advance_us(100000);
    ck_assert(ticks >= 200 && ticks <= 201);
    tct_close(runtime);
}
