/* Ticks that a descriptor releases. */
#include "runtime/manager.h"
#include "support/device.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static struct tct_error error;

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

static int signal_and_keep_the_cpu(const struct tct_tick *tick, void *context)
{
    signal_once();
    return (int)tct_sim_spend(runtime, 8 * TCT_MS);
}

TEST_EACH(deadline_watchdog_and_latency_count_from_the_arrival, 2)
{
    rate = "25Hz";
    open_device(false, _i ? "cpu: 0, priority: 9, deadline: 2ms, watchdog: 4ms" : "cpu: 0, priority: 9, deadline: 2ms");
    const struct tct_task_config task = {"t", .binding = {signal_and_keep_the_cpu}, .when = TCT_WHEN_ALWAYS};
    const struct tct_cycle_config hog = {
        "hog", 40 * TCT_MS, .offset_ns = TCT_MS, .priority = 10, .cpu = TCT_GIVEN(0), .tasks = &task, .task_count = 1};
    assert_ok(tct_cycle_add(runtime, &hog, NULL));
    assert_ok(tct_start(runtime, NULL));
    advance_us(400000);
    const struct tct_cycle_stats stats = stats_of(runtime, "servo");
    assert_status(tct_fault_read(runtime, &fault), _i ? TCT_OK : TCT_EMPTY);
    ck_assert_uint_eq(stats.ticks, 10);
    ck_assert_int_eq(stats.latency_ns.min, 8 * TCT_MS);
    ck_assert_uint_eq(stats.miss_causes[TCT_MISS_PREEMPTED], 10);
    ck_assert(!_i || (fault.time_ns == 5 * TCT_MS && control.runs == 0));
    tct_close(runtime);
}

static int signal_and_spin(const struct tct_tick *tick, void *context)
{
    signal_once();
    for (const int64_t rung_ns = tct_now(runtime); tct_now(runtime) < rung_ns + 8 * TCT_MS;)
        continue;
    return 0;
}

TEST_IF(they_do_on_real_time_too, need_fifo)
{
    rate = "25Hz";
    open_device(true, "priority: 9, deadline: 2ms, timeout: off");
    const struct tct_task_config task = {"t", .binding = {signal_and_spin}};
    assert_ok(tct_start(runtime, NULL));
    const struct tct_cycle_config hog = {"hog",          40 * TCT_MS,
                                         .priority = 10, .cpu = TCT_GIVEN(stats_of(runtime, "servo").cpu),
                                         .tasks = &task, .task_count = 1};
    assert_ok(tct_cycle_add(runtime, &hog, NULL));
    await(stats_of(runtime, "servo").miss_causes[TCT_MISS_PREEMPTED] >= 3);
    tct_close(runtime);
}

/* The device is a timer of the kernel's, which goes on while the process is frozen. */
static int read_timer(const struct tct_tick *tick, void *context)
{
    return read(ends[0], &(uint64_t){0}, 8) < 0 && !tick->timed_out;
}

static int count_in(const struct tct_tick *tick, void *count)
{
    ++*(_Atomic int *)count;
    return 0;
}

TEST(the_looks_that_bound_a_freeze_are_closer_together_than_the_watchdog)
{
    start_device(false, "timeout: off, watchdog: 4ms");
    advance_us(20500);
    ck_assert_int_le(manager_of(runtime)->run.arrivals_due_ns - tct_now(runtime), 2 * TCT_MS);
    tct_close(runtime);
}

TEST(a_process_that_was_frozen_does_not_take_the_input_it_finds_for_new)
{
    _Atomic int *runs = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
        open_device(true, "timeout: off, watchdog: 200ms");
        ends[0] = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
        timerfd_settime(ends[0], 0, &(struct itimerspec){{0, TCT_MS}, {0, TCT_MS}}, NULL);
        tct_trigger_bind(runtime, "servo", ends[0], NULL);
        tct_bind(runtime, "servo.read", read_timer, NULL, NULL);
        tct_bind(runtime, "servo.control", count_in, (void *)runs, NULL);
        tct_start(runtime, NULL);
        await(tct_fault_read(runtime, &fault) == TCT_OK);
        _exit(fault.reason != TCT_FAULT_WATCHDOG);
    }
    int status;
    await(*runs > 10);
    kill(child, SIGSTOP);
    waitpid(child, &status, WUNTRACED);
    const int before = *runs;
    usleep(500000);
    kill(child, SIGCONT);
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    ck_assert_int_le(*runs, before + 1);
}

static const char *const first_timeouts[] = {"first_timeout: 10s", "first_timeout: off", "first_timeout: 4s"};

TEST_EACH(a_late_robot_has_first_timeout_and_from_then_on_timeout, LENGTH(first_timeouts))
{
    start_device(false, first_timeouts[_i]);
    advance_us(5000000);
    signal_for(250);
    ck_assert_uint_eq(control.runs, _i < 2 ? 250 : 0);
    ck_assert(_i == 2 || control.ticks[0].dt_ns == TCT_MS);
    advance_us(11000);
    assert_ok(tct_fault_read(runtime, &fault));
    assert_has(fault.message, _i < 2 ? "for 10ms" : "for 4s: nothing has come since the start");
    tct_close(runtime);
}

TEST(sporadic_input_is_no_fault_and_no_backlog_and_fault_tasks_do_not_wait_for_it)
{
    start_device(false, "timeout: off");
    for (int i = 0; i < 5; i++) {
        advance_us(430000);
        signal_for(1);
    }
    advance_us(60000000);
    ck_assert(control.runs == 5 && tct_event_count(runtime, TCT_EVENT_TIMEOUT) == 0);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);

    tct_fault(runtime, 0, NULL);
    advance_us(10000);
    ck_assert(damp.runs == 10 && damp.last.timed_out && stats_of(runtime, "servo").deadline_misses == 0);
    assert_ok(tct_rearm(runtime, NULL));
    advance_us(10000);
    ck_assert(damp.runs == 10 && control.runs == 5);
    tct_close(runtime);
}

TEST_EACH(a_device_that_hangs_up_is_a_fault_even_if_its_input_is_sporadic, 2)
{
    open_device(false, "timeout: off, watchdog: off");
    if (_i) {
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    }
    assert_ok(tct_start(runtime, NULL));
    signal_for(3);
    close(ends[1]);
    advance_us(12000);
    assert_ok(tct_fault_read(runtime, &fault));
    assert_has(fault.message, "the descriptor has been closed");
    ck_assert_uint_gt(damp.runs, 0);
    tct_close(runtime);
}

TEST(a_blocking_socket_does_not_keep_the_fault_tasks_from_running)
{
    open_device(true, "timeout: 20ms");
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_start(runtime, NULL));
    await(damp.runs > 5);
    assert_ok(tct_close(runtime));
    ck_assert_int_eq(fcntl(ends[0], F_GETFL) & O_NONBLOCK, 0);
}

static void connect_on_loopback(int type)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    ends[0] = socket(AF_INET, type, 0);
    ends[1] = socket(AF_INET, type, 0);
    ck_assert(bind(ends[0], (void *)&address, sizeof address) == 0 &&
              getsockname(ends[0], (void *)&address, &(socklen_t){sizeof address}) == 0);
    listen(ends[0], 1);
    ck_assert_int_eq(connect(ends[1], (void *)&address, sizeof address), 0);
    ends[0] = type == SOCK_STREAM ? accept(ends[0], NULL, NULL) : ends[0];
}

enum descriptor_kind {
    UDP,
    URGENT_BYTE, /* which signals with POLLPRI, as a GPIO does */
    TERMINAL,
    SEMAPHORE,
    MESSAGE_QUEUE,
    KINDS
};

static void open_kind(enum descriptor_kind kind)
{
    char name[32];
    snprintf(name, sizeof name, "/tactus-test-%d", getpid());
    if (kind == UDP || kind == URGENT_BYTE) {
        connect_on_loopback(kind == UDP ? SOCK_DGRAM : SOCK_STREAM);
    } else if (kind == TERMINAL) {
        ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
        unlockpt(ends[0]);
        ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
    } else if (kind == SEMAPHORE) {
        ends[0] = ends[1] = eventfd(0, EFD_SEMAPHORE);
    } else {
        ends[0] = ends[1] = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &(struct mq_attr){0, 1, 8});
        mq_unlink(name);
    }
}

static int read_kind(const struct tct_tick *tick, void *kind)
{
    char bytes[8];
    ticks++;
    if (*(enum descriptor_kind *)kind == URGENT_BYTE)
        return recv(ends[0], bytes, 1, MSG_OOB) != 1;
    return (*(enum descriptor_kind *)kind == MESSAGE_QUEUE ? mq_receive(ends[0], bytes, 8, NULL)
                                                           : read(ends[0], bytes, 8)) <= 0;
}

TEST_EACH(each_kind_of_descriptor_ticks_once_for_each_signal, EMULATED ? MESSAGE_QUEUE : KINDS)
{
    enum descriptor_kind kind = _i;
    open_device(true, "timeout: off");
    open_kind(kind);
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_bind(runtime, "servo.read", read_kind, &kind, NULL));
    assert_ok(tct_start(runtime, NULL));
    for (int i = 1; i <= 20; i++) {
        const uint64_t one = 1;
        ck_assert(kind == URGENT_BYTE     ? send(ends[1], "x", 1, MSG_OOB) == 1
                  : kind == MESSAGE_QUEUE ? mq_send(ends[1], "x", 1, 0) == 0
                                          : write(ends[1], &one, kind == SEMAPHORE ? 8 : 1) > 0);
        await(stats_of(runtime, "servo").ticks >= (uint64_t)i);
        usleep(2000);
    }
    assert_ok(tct_stop(runtime, NULL));
    ck_assert(ticks == 20 && tct_fault_read(runtime, NULL) == TCT_EMPTY);
    tct_close(runtime);
}

static const char *need_sysfs(void)
{
    return access("/sys/devices/system/cpu/online", R_OK) == 0 ? NULL : "needs /sys";
}

static int read_attribute(const struct tct_tick *tick, void *context)
{
    return pread(ends[0], (char[64]){0}, 64, 0) <= 0;
}

TEST_IF(an_attribute_in_sys_does_not_tick_for_being_readable, need_sysfs)
{
    open_device(false, "timeout: off");
    ends[0] = open("/sys/devices/system/cpu/online", O_RDONLY);
    ck_assert_int_eq(read_attribute(NULL, NULL), 0);
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
    assert_ok(tct_bind(runtime, "servo.read", read_attribute, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    advance_us(100000);
    ck_assert_uint_eq(stats_of(runtime, "servo").ticks, 0);
    tct_close(runtime);
}

TEST(descriptors_that_cannot_tick_once_for_each_signal_are_refused)
{
    runtime = open_real("channels: [{name: c, kind: fifo, size: 8}]\ncycles: [{name: a, rate: 1kHz, trigger: fd}]");
    struct tct_reader *reader;
    int fd;
    assert_ok(tct_reader_open(runtime, "c", 8, &reader, NULL));
    assert_ok(tct_reader_fd(reader, &fd, NULL));
    assert_status(tct_trigger_bind(runtime, "a", dup(fd), &error), TCT_INVALID);
    assert_has(error.message, "is a channel's");
    assert_status(tct_trigger_bind(runtime, "a", open("/proc/self/mounts", O_RDONLY), NULL), TCT_INVALID);
    assert_status(tct_trigger_bind(runtime, "a", open("/dev/null", O_RDONLY), NULL), TCT_INVALID);
    tct_close(runtime);
}
