/* What the host grants and refuses, on the real one and on fakes. */
#include "support/fake_host.h"
#include "support/gate.h"

#include "hal/clock.h"
#include "hal/cpus.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#define CYCLE(keys) "cycles: [{name: servo, rate: 1kHz, " keys "tasks: [{name: control}]}]"
#define REQUIRED "realtime: required\n"

static struct tct_runtime *runtime;
static struct probe probe;
static struct tct_error error;

static enum tct_status try_start(const char *text)
{
    runtime = open_real(text);
    bind_probe(runtime, "servo.control", &probe);
    return tct_start(runtime, &error);
}

static const struct {
    struct fake_host host;
    const char *message;
} fifo_refusals[] = {
    {{.rtprio_limit = 0}, "cycle \"servo\": SCHED_FIFO 90 refused: RLIMIT_RTPRIO is 0; add \"@realtime - rtprio 95\""},
    {{.rtprio_limit = 89}, "RLIMIT_RTPRIO is 89"},
    {{.is_root = true}, "this root process lacks CAP_SYS_NICE"},
    {{.has_sys_nice = true, .files = {{"/proc/self/uid_map", "0 1000 1\n"}}}, "inside a user namespace"},
    {{.has_sys_nice = true,
      .files = {{"/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/robot\n"},
                {"/sys/fs/cgroup/cpu/robot/cpu.rt_runtime_us", "0\n"}}},
     "(cpu.rt_runtime_us is 0)"},
    {{.rtprio_limit = 90}, "its cgroup has no real-time budget or a sandbox"},
};

TEST_EACH(each_cause_of_a_fifo_refusal_has_its_message_and_no_task_runs, 2 * LENGTH(fifo_refusals))
{
    memcpy(&fake_host, &fifo_refusals[_i / 2].host, sizeof fake_host);
    fake_host.has_identity = true;
    fake_host.fifo_errno = EPERM;
    assert_status(try_start(_i % 2 ? REQUIRED CYCLE("thread: caller, ") : REQUIRED CYCLE("")), TCT_HOST_REFUSED);
    assert_has(error.message, fifo_refusals[_i / 2].message);
    ck_assert_int_eq(error.os_errno, EPERM);
    tct_close(runtime);
    ck_assert(probe.starts == 0 && probe.runs == 0);
}

TEST(a_priority_that_does_not_read_back_is_a_refusal)
{
    fake_host.fifo_is_ignored = true;
    assert_status(try_start(REQUIRED CYCLE("")), TCT_HOST_REFUSED);
    tct_close(runtime);
}

TEST(best_effort_runs_and_says_what_it_did_not_get)
{
    give_up_fifo();
    assert_ok(try_start(CYCLE("")));
    await(probe.runs > 2);
    assert_ok(tct_stop(runtime, NULL));
    json_t *report = report_of(runtime);
    ck_assert(json_is_false(json_at(report, "realtime")));
    ck_assert_str_eq(text_at(report, "cycles.0.policy"), "other");
    ck_assert_int_eq(number_at(report, "cycles.0.spin_ns"), 0);
    json_t *refusals = json_at(report, "not_granted");
    assert_has(json_string_value(json_array_get(refusals, json_array_size(refusals) - 1)), "SCHED_FIFO 90 refused");
    struct tct_event event;
    ck_assert_int_eq(drain_events(runtime, TCT_EVENT_NOT_GRANTED, &event), json_array_size(refusals));
    json_decref(report);
    tct_close(runtime);
}

TEST(a_refused_attach_leaves_the_thread_as_it_was)
{
    give_up_fifo();
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    runtime = open_real(REQUIRED CYCLE("thread: caller, "));
    struct tct_cycle *servo;
    assert_status(tct_cycle_attach(runtime, "servo", &servo, NULL), TCT_HOST_REFUSED);
    sched_getaffinity(0, sizeof after, &after);
    ck_assert(!servo && CPU_EQUAL(&before, &after));
    tct_close(runtime);
}

TEST(an_offline_cpu_is_refused_with_the_allowed_list)
{
    fake_host.allowed_cpus = fake_host.inherited_cpus = "0,2";
    assert_status(try_start(REQUIRED CYCLE("cpu: 1, ")), TCT_HOST_REFUSED);
    assert_has(error.message,
               "CPU 1 refused: it is offline or outside this process's cpuset; the allowed CPUs are 0,2");
    tct_close(runtime);
    assert_ok(try_start(CYCLE("")));
    ck_assert_int_eq(stats_of(runtime, "servo").cpu, 2);
    tct_close(runtime);
}

static const char *const missing_cpus[] = {"pool: {cpus: 1000}", "low_latency: [{name: up, cpu: 1000}]"};

TEST_EACH(another_executors_missing_cpu_is_refused_or_reported, 2)
{
    char text[128];
    snprintf(text, sizeof text, REQUIRED "%s", missing_cpus[_i]);
    runtime = open_real(text);
    assert_status(tct_start(runtime, &error), TCT_HOST_REFUSED);
    assert_has(error.message, "CPU 1000 refused: it is offline");
    tct_close(runtime);
    runtime = open_real(missing_cpus[_i]);
    assert_ok(tct_start(runtime, NULL));
    json_t *report = report_of(runtime);
    json_t *refusals = json_at(report, "not_granted");
    assert_has(json_string_value(json_array_get(refusals, json_array_size(refusals) - 1)), "CPU 1000 refused");
    json_decref(report);
    tct_close(runtime);
}

TEST(an_isolated_cpu_is_taken_first_unless_the_cpuset_lacks_it)
{
    fake_host = (struct fake_host){
        .allowed_cpus = "0-3", .inherited_cpus = "0,2-3", .files = {{"/sys/devices/system/cpu/isolated", "1,7\n"}}};
    assert_ok(try_start(CYCLE("")));
    ck_assert_int_eq(stats_of(runtime, "servo").cpu, 1);
    tct_close(runtime);
}

/* What a thread of the runtime finds itself to be. */
struct sighting {
    int policy, priority, rounding;
    cpu_set_t cpus;
    char name[16];
    bool blocks_sigint, blocks_sigsegv, flushes_denormals, has_sys_nice;
    size_t stack_size;
    atomic_bool taken;
};

static struct sighting loop, service;

static void look(struct sighting *sighting)
{
    struct sched_param parameters;
    sched_getparam(0, &parameters);
    sighting->priority = parameters.sched_priority;
    sighting->policy = policy_of(0);
    sighting->rounding = fegetround();
    sched_getaffinity(0, sizeof sighting->cpus, &sighting->cpus);
    pthread_getname_np(pthread_self(), sighting->name, sizeof sighting->name);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sighting->blocks_sigint = sigismember(&blocked, SIGINT);
    sighting->blocks_sigsegv = sigismember(&blocked, SIGSEGV);
    volatile float smallest = FLT_MIN;
    sighting->flushes_denormals = smallest / 4 == 0;
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &sighting->stack_size);
    pthread_attr_destroy(&attributes);
    cap_t held = cap_get_proc();
    cap_flag_value_t value;
    cap_get_flag(held, CAP_SYS_NICE, CAP_PERMITTED, &value);
    cap_free(held);
    sighting->has_sys_nice = value == CAP_SET;
    sighting->taken = true;
}

static int look_at_loop(void *context, const void *args, void *result)
{
    look(&loop);
    return 0;
}

static void look_at_service(void *context, enum tct_status outcome)
{
    look(&service);
}

static void look_at_threads(void)
{
    service.taken = false;
    ck_assert(dispatch(runtime, "servo", (struct tct_task){look_at_loop, look_at_service}).accepted);
    await(service.taken);
}

TEST_EACH(pinning_works_without_numa, 2)
{
    fake_host.numa_errno = _i ? EPERM : ENOSYS;
    assert_ok(try_start(CYCLE("")));
    look_at_threads();
    const cpu_set_t planned = cpus_only(stats_of(runtime, "servo").cpu);
    ck_assert(CPU_EQUAL(&loop.cpus, &planned));
    json_t *report = report_of(runtime);
    ck_assert(json_is_null(json_at(report, "cycles.0.numa_node")));
    json_decref(report);
    tct_close(runtime);
}

TEST_IF(a_cpu_outside_the_inherited_mask_works, need_two_cpus)
{
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    const cpu_set_t first = cpus_only(cpus_next(&all, 0));
    int second = cpus_next(&all, cpus_next(&all, 0) + 1);
    sched_setaffinity(0, sizeof first, &first);
    char text[128];
    snprintf(text, sizeof text, CYCLE("cpu: %d, "), second);
    assert_ok(try_start(text));
    look_at_threads();
    ck_assert(CPU_COUNT(&loop.cpus) == 1 && cpus_has(&loop.cpus, second));
    sched_getaffinity(0, sizeof all, &all);
    ck_assert(CPU_EQUAL(&all, &first));
    tct_close(runtime);
}

TEST(threads_inherit_nothing_and_get_what_the_table_says)
{
    fesetround(FE_UPWARD);
    assert_ok(try_start(CYCLE("stack: 2MiB, flush_denormals: true, ")));
    look_at_threads();
    ck_assert_str_eq(loop.name, "servo");
    ck_assert(loop.stack_size >= 2 << 20 && loop.flushes_denormals && !service.flushes_denormals);
    ck_assert(loop.blocks_sigint && service.blocks_sigint && !loop.blocks_sigsegv);
    ck_assert(loop.rounding == FE_TONEAREST && service.rounding == FE_TONEAREST);
    tct_close(runtime);
}

TEST_IF(opened_from_a_pinned_fifo_thread_the_service_is_ordinary_and_elsewhere, need_fifo)
{
    keep_one_cpu();
    const cpu_set_t here = cpus_only(sched_getcpu());
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){95});
    assert_ok(try_start(REQUIRED CYCLE("priority: 70, ")));
    look_at_threads();
    ck_assert(loop.policy == SCHED_FIFO && loop.priority == 70 && CPU_EQUAL(&loop.cpus, &here));
    ck_assert(service.policy == SCHED_OTHER && !cpus_has(&service.cpus, cpus_next(&here, 0)));
    tct_close(runtime);
}

TEST_IF(a_more_urgent_cycle_added_later_goes_above_the_running_one, need_fifo)
{
    assert_ok(try_start(REQUIRED CYCLE("")));
    assert_ok(tct_cycle_add(runtime, &(struct tct_cycle_config){"fast", 500 * TCT_US}, NULL));
    look_at_threads();
    ck_assert_int_eq(loop.priority, 89);
    ck_assert(stats_of(runtime, "servo").priority == 89 && stats_of(runtime, "fast").priority == 90);
    tct_close(runtime);
}

static const char *need_sys_nice(void)
{
    struct sighting self;
    look(&self);
    return self.has_sys_nice ? need_fifo() : "needs CAP_SYS_NICE";
}

TEST_EACH_IF(capabilities_are_dropped_on_request_and_a_restart_still_works, 2, need_sys_nice)
{
    assert_ok(try_start(_i ? REQUIRED "drop_capabilities: true\n" CYCLE("") : REQUIRED CYCLE("")));
    assert_ok(tct_stop(runtime, NULL));
    assert_ok(tct_start(runtime, NULL));
    look_at_threads();
    ck_assert(loop.policy == SCHED_FIFO && loop.has_sys_nice == !_i && service.has_sys_nice == !_i);
    tct_close(runtime);
}

/* Counts the threads that write a recording and have no capability but CAP_IPC_LOCK. */
static int count_unprivileged_writers(void)
{
    glob_t paths;
    int count = 0;
    ck_assert_int_eq(glob("/proc/self/task/*/status", 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char status[4096] = "";
        FILE *file = fopen(paths.gl_pathv[i], "re");
        ck_assert(file && fread(status, 1, sizeof status - 1, file) > 0 && fclose(file) == 0);
        const bool writes = strstr(status, "tct-record") || strstr(status, "tct-write") || strstr(status, "tct-sync");
        const uint64_t capabilities = strtoull(strstr(status, "CapEff:") + strlen("CapEff:"), NULL, 16);
        count += writes && (capabilities & ~(1ULL << CAP_IPC_LOCK)) == 0;
    }
    globfree(&paths);
    return count;
}

TEST_IF(a_recording_s_threads_drop_their_capabilities_too, need_sys_nice)
{
    assert_ok(try_start(REQUIRED "drop_capabilities: true\nrecord: on\n" CYCLE("")));
    assert_ok(tct_record_begin(runtime, "/dev/null", true, NULL));
    await(count_unprivileged_writers() == 4);
    tct_close(runtime);
}

static int32_t cpu_latency_us(void)
{
    int32_t value = -1;
    int fd = open("/dev/cpu_dma_latency", O_RDONLY);
    ck_assert_int_eq(read(fd, &value, sizeof value), sizeof value);
    close(fd);
    return value;
}

TEST_IF(the_cpu_latency_request_is_held_while_running, need_cpu_latency)
{
    int32_t before = cpu_latency_us();
    assert_ok(try_start("cpu_latency: 7us\n" CYCLE("")));
    ck_assert_int_eq(cpu_latency_us(), before < 7 ? before : 7);
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_int_eq(cpu_latency_us(), before);
    tct_close(runtime);
}

static long status_kib(const char *field)
{
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    ck_assert_int_gt(read(fd, text, sizeof text - 1), 0);
    close(fd);
    return strtol(strstr(text, field) + strlen(field), NULL, 10);
}

static void *allocate_much(void *context)
{
    char *volatile memory = malloc(64 << 20);
    ck_assert_ptr_nonnull(memory);
    free(memory);
    return NULL;
}

TEST_IF(under_a_quota_three_cycles_lock_less_than_8MiB_and_the_program_can_still_grow, need_real_locking)
{
    limit_locked_memory(8 << 20);
    assert_ok(try_start("cycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}, {name: b, rate: 10Hz},"
                        " {name: c, rate: 1Hz}]"));
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "memory.locked"), "own");
    long own_kib = (long)number_at(report, "memory.own_bytes") >> 10;
    ck_assert_int_lt(own_kib, 8 << 10);
    ck_assert_int_le(labs(status_kib("VmLck:") - own_kib), own_kib / 10);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, allocate_much, NULL), 0);
    pthread_join(thread, NULL);
    json_decref(report);
    tct_close(runtime);
    ck_assert_int_eq(status_kib("VmLck:"), 0);
}

TEST_IF(too_small_a_quota_is_named_with_the_need, need_real_locking)
{
    limit_locked_memory(64 << 10);
    assert_ok(try_start(CYCLE("")));
    json_t *report = report_of(runtime);
    char expected[128];
    snprintf(expected, sizeof expected, "needs %dKiB and RLIMIT_MEMLOCK is 64KiB",
             (int)(number_at(report, "memory.own_bytes") >> 10));
    assert_has(text_at(report, "not_granted.0"), expected);
    ck_assert_str_eq(text_at(report, "memory.locked"), "none");
    ck_assert(json_is_false(json_at(report, "realtime")));
    allocate_much(NULL);
    json_decref(report);
    tct_close(runtime);
}

TEST_IF(too_small_a_quota_fails_a_required_start, need_fifo)
{
    limit_locked_memory(64 << 10);
    assert_status(try_start(REQUIRED CYCLE("")), TCT_HOST_REFUSED);
    assert_has(error.message, "RLIMIT_MEMLOCK is 64KiB");
    ck_assert_int_eq(probe.starts, 0);
    tct_close(runtime);
}

static int overrun(const struct tct_tick *tick, void *context)
{
    while (tct_now(runtime) < tick->start_ns + 1100 * TCT_US)
        continue;
    return 0;
}

static const char *const always_late[] = {
    REQUIRED CYCLE("grace: 1ms, "),
    REQUIRED CYCLE("overrun: catch-up, "),
    REQUIRED CYCLE("overrun: rebase, "),
};

TEST_EACH_IF(a_loop_that_always_overruns_survives_rlimit_rttime, LENGTH(always_late), need_fifo)
{
    ck_assert_int_eq(setrlimit(RLIMIT_RTTIME, &(struct rlimit){200000, 200000}), 0);
    runtime = open_real(always_late[_i]);
    assert_ok(tct_bind(runtime, "servo.control", overrun, NULL, NULL));
    assert_ok(tct_start_for(runtime, 2 * TCT_S, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    const struct tct_cycle_stats stats = stats_of(runtime, "servo");
    ck_assert(stats.ticks > 0 && stats.overruns == stats.ticks);
    tct_close(runtime);
}

TEST(a_sleep_until_a_whole_second_ends_no_sooner)
{
    const _Atomic uint32_t word = 0;
    int64_t second_ns = (hal_now() / TCT_S + 1) * TCT_S;
    hal_wait(&word, 0, second_ns);
    ck_assert_int_ge(hal_now(), second_ns);
}

static int entries_in(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int compute_nothing(const void *input, void *output, void *context)
{
    return 0;
}

/* It has no assertion, since Check allocates too. */
static enum tct_status use_every_backend(const char *path, int trigger_fd, FILE *out, struct tally *tally)
{
    struct tct_task_config task = {"t", .binding = probe_binding(NULL, &probe)};
    task.binding.run = do_nothing;
    const struct tct_stage_binding on_cpu = {.cpu = compute_nothing};
    const struct tct_task timed = tallied(tally);
    struct tct_reader *reader;
    enum tct_status status;
    (void)((status = tct_open(path, &runtime, &error)) ||
           (status = tct_bind_hooks(runtime, "servo.control", &task.binding, &error)) ||
           (status = tct_task_add(runtime, "servo", &task, &error)) ||
           (status = tct_trigger_bind(runtime, "bus", trigger_fd, &error)) ||
           (status = tct_stage_bind(runtime, "policy", &on_cpu, &error)) || (status = tct_start(runtime, &error)) ||
           (status = tct_cycle_add(runtime, &(struct tct_cycle_config){"extra", TCT_MS, .tasks = &task, 1}, &error)) ||
           (status = tct_low_latency_add(runtime, &(struct tct_low_latency_config){"extra_link"}, &error)) ||
           (status = tct_channel_add(runtime, &(struct tct_channel_config){"extra", TCT_CHANNEL_LATEST, 8}, &error)) ||
           (status = tct_gpu_add(runtime, &(struct tct_gpu_config){"extra_gpu"}, &error)) ||
           (status = tct_stage_add(runtime,
                                   &(struct tct_stage_config){"extra", "extra_gpu", "b", "extra",
                                                              .fallback = TCT_STAGE_FALLBACK_CPU, .binding = on_cpu},
                                   &error)) ||
           (status = tct_reader_open(runtime, "t", 8, &reader, &error)) ||
           (status = tct_reader_fd(reader, &(int){0}, &error)) ||
           (status = tct_start_worker(runtime, &(struct tct_worker_config){"io", poll_token}, NULL, &error)) ||
           (status = tct_pool_resize(runtime, 3, 4, &error)));
    if (status == TCT_OK && ((status = tct_timer_start(runtime, &(struct tct_timer_options){TCT_S}, &timed, NULL)) ||
                             (status = tct_report_json(runtime, out)) || (status = tct_trace_json(runtime, out))))
        error = (struct tct_error){status, 0, "these three give a status alone"};
    return status;
}

TEST(whichever_call_of_open_start_or_an_edit_fails_all_is_undone)
{
    const char *path = table_with("tactus: 1\nrealtime: best-effort\nlow_latency: [{name: uplink}]\ngpus: [{name: g}]\n"
                                  "channels: [{name: a, kind: latest, size: 8}, {name: b, kind: latest, size: 8}, "
                                  "{name: t, kind: topic, size: 8}]\n"
                                  "stages: [{name: policy, gpu: g, input: a, output: b, fallback: cpu}]\n"
                                  "cycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}, {name: bus, rate: "
                                  "1Hz, trigger: fd, timeout: 1h}]");
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    FILE *out = fopen("/dev/null", "w");
    tct_close(open_real("")); /* a sanitizer starts a thread of its own along with the first */
    const int descriptors = entries_in("/proc/self/fd");
    const int threads = entries_in("/proc/self/task");
    int failures = 0;
    for (int nth = 1, left = 0; left == 0; nth++) {
        struct tally tally = {0};
        fake_host.fail_nth = nth;
        const enum tct_status status = use_every_backend(path, ends[0], out, &tally);
        left = atomic_exchange(&fake_host.fail_nth, 0);
        failures += status != TCT_OK;
        ck_assert_msg(status == TCT_OK || (!left && error.status == status && strlen(error.message) > 10),
                      "call %d: %s", nth, error.message);
        tct_close(runtime);
        ck_assert(probe.starts == probe.stops &&
                  (status != TCT_OK || tally.cleanups[TCT_CANCELLED] + tally.cleanups[TCT_OK] == 1));
        ck_assert_int_eq(entries_in("/proc/self/fd"), descriptors);
        ck_assert_int_eq(entries_in(getenv("TACTUS_SHM_DIR")), 2);
        await(entries_in("/proc/self/task") <= threads);
    }
    ck_assert_int_ge(failures, 100);
    fclose(out);
}

TEST_EACH(a_full_tmpfs_is_an_error_and_no_sigbus, 2)
{
    fake_host.shm_bytes = _i ? 400 << 10 : 4096;
    struct tct_runtime *opened;
    struct tct_error why;
    assert_status(tct_open("configs/quadruped.yaml", &opened, &why), TCT_HOST_REFUSED);
    assert_has(why.message, "--shm-size");
    ck_assert_int_eq(why.os_errno, ENOSPC);
    ck_assert_int_eq(rmdir(getenv("TACTUS_SHM_DIR") ?: ""), 0); /* nothing is left */
}
