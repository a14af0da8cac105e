/* What a runtime does to the program around it: to its stacks, the threads and processes that it starts, its forks and
 * its memory. This links the shared library, since only that wraps the calls that start threads. */
#include "support/rig.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define SERVO "cycles: [{name: servo, period: 2ms, tasks: [{name: a}]}]\n"
#define ATTACHED_SERVO "cycles: [{name: servo, period: 2ms, thread: caller, tasks: [{name: a}]}]\n"

static struct tct_runtime *runtime;

static const char *need_plain_build(void)
{
    if (EMULATED)
        return "an emulator has its own idea of memory and processes";
    return SANITIZED ? "a sanitizer has its own idea of stacks and memory" : NULL;
}

/* For a child that starts threads, or is forked among them. */
static const char *need_forks(void)
{
    return SANITIZED || EMULATED ? "sanitizers and emulators do not keep their own locks safe across a fork" : NULL;
}

/* Returns the exit status, or the signal negated. A child that hangs is killed, since it may have blocked signals. */
static int end_of(pid_t child)
{
    int status;
    for (int naps = 0; waitpid(child, &status, WNOHANG) == 0; naps++, nap())
        if (naps == 50000)
            kill(child, SIGKILL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Check's assertions write to a file that the parent shares, so a child has its own. */
#define child_assert(condition)                                                        \
    do {                                                                               \
        if (!(condition)) {                                                            \
            dprintf(STDERR_FILENO, "line %d, in a child: %s\n", __LINE__, #condition); \
            _exit(1);                                                                  \
        }                                                                              \
    } while (0)

static void start_servo(const char *table, tct_tick_fn *task)
{
    runtime = open_real(table);
    assert_ok(tct_bind(runtime, "servo.a", task, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
}

static int return_zero(void *context, const void *args, void *result)
{
    return 0;
}

/* Stacks */

static int check_guard(const struct tct_tick *tick, void *context)
{
    pthread_attr_t attributes;
    char *base;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&base, &(size_t){0});
    int ends[2];
    child_assert(pipe(ends) == 0);
    for (char *page = base - 8 * MIB; page < base; page += getpagesize()) {
        child_assert(mincore(page, 1, &(unsigned char){0}) == 0); /* taken, so nothing else can come to lie there */
        child_assert(write(ends[1], page, 1) < 0 && errno == EFAULT);
    }
    *(volatile char *)(base - MIB) = 1;
    _exit(2);
}

TEST_IF(a_frame_of_up_to_8_mib_cannot_step_over_a_loops_guard, need_plain_build)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        start_servo(SERVO, check_guard);
        pause();
    }
    ck_assert_int_eq(end_of(child), -SIGSEGV);
}

__attribute__((noinline)) static int use_200_kib(const struct tct_tick *tick, void *context)
{
    volatile char work[200 * KIB];
    work[0] = 0;
    __asm__ volatile("" : : "r"(work)); /* so that the compiler keeps all of it */
    return work[0];
}

static void attach_for_a_tick(void)
{
    struct tct_cycle *cycle;
    assert_ok(tct_cycle_attach(runtime, "servo", &cycle, NULL));
    assert_ok(tct_cycle_wait(cycle, NULL));
    tct_cycle_detach(cycle);
}

/* In the last two, it is the second attachment that uses the stack, after the first has locked a part of it. */
TEST_EACH_IF(the_report_has_a_loops_deepest_use_of_its_stack, 3, need_plain_build)
{
    const char *const tables[] = {SERVO, ATTACHED_SERVO, ("lock_memory: own\n" ATTACHED_SERVO)};
    start_servo(tables[_i], _i ? do_nothing : use_200_kib);
    if (_i) {
        attach_for_a_tick();
        assert_ok(tct_bind(runtime, "servo.a", use_200_kib, NULL, NULL));
        attach_for_a_tick();
    }
    await(stats_of(runtime, "servo").ticks > 0);
    assert_ok(tct_stop(runtime, NULL));
    json_t *report = report_of(runtime);
    ck_assert_int_eq(number_at(report, "cycles.0.stack_bytes"), 512 * KIB);
    ck_assert_int_ge(number_at(report, "cycles.0.stack_used_bytes"), 195 * KIB);
    ck_assert_int_le(number_at(report, "cycles.0.stack_used_bytes"), 240 * KIB);
    json_decref(report);
    assert_ok(tct_close(runtime));
}

TEST_IF(a_loop_has_the_stack_that_its_table_gives_it, need_plain_build)
{
    start_servo("cycles: [{name: servo, period: 2ms, stack: 224KiB, tasks: [{name: a}]}]", use_200_kib);
    await(stats_of(runtime, "servo").ticks > 0);
    assert_ok(tct_close(runtime));
}

/* The loader reads its tunables once, so this runs the test above in a new program. The second size is more than a
 * thread's default stack. */
TEST_EACH_IF(thread_local_data_takes_nothing_from_the_stacks, 2, need_plain_build)
{
    const pid_t child = fork();
    if (child == 0) {
        setenv("GLIBC_TUNABLES",
               _i ? "glibc.rtld.optional_static_tls=20480000" : "glibc.rtld.optional_static_tls=2048000", true);
        child_assert(freopen("/dev/null", "w", stdout));
        execl("/proc/self/exe", "test_process", "a_loop_has_the_stack_that_its_table_gives_it", NULL);
        _exit(2);
    }
    ck_assert_int_eq(end_of(child), 0);
}

/* Threads and processes that user code starts */

struct traits {
    int policy, rounding;
    bool keeps_denormals;
    cpu_set_t cpus;
    uint64_t blocked;
};

static void *read_traits(void *place)
{
    struct traits *traits = memset(place, 0, sizeof *traits);
    volatile double smallest = DBL_MIN;
    smallest = smallest / 2;
    traits->keeps_denormals = smallest > 0;
    traits->policy = policy_of(0);
    traits->rounding = fegetround();
    sched_getaffinity(0, sizeof traits->cpus, &traits->cpus);
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < 32; number++)
        traits->blocked |= (uint64_t)sigismember(&blocked, number) << (number - 1);
    return NULL;
}

static int read_traits_in_c11(void *place)
{
    return read_traits(place) != NULL;
}

static void assert_same_traits(const struct traits *got, const struct traits *wanted)
{
    ck_assert_int_eq(got->policy, wanted->policy);
    ck_assert_msg(CPU_EQUAL(&got->cpus, &wanted->cpus), "it has %d CPUs, not %d", CPU_COUNT(&got->cpus),
                  CPU_COUNT(&wanted->cpus));
    ck_assert_uint_eq(got->blocked, wanted->blocked);
    ck_assert_int_eq(got->rounding, wanted->rounding);
    ck_assert_int_eq(got->keeps_denormals, wanted->keeps_denormals);
}

/* What the kernel says of a program that is started with posix_spawn. */
static void read_spawned(char *text, size_t size)
{
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    ck_assert_int_eq(pipe(ends), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *arguments[] = {"grep", "-E", "SigBlk|Cpus_allowed:", "/proc/self/status", NULL};
    ck_assert_int_eq(posix_spawnp(&child, "grep", &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    ck_assert_int_gt(read(ends[0], text, size - 1), 0);
    close(ends[0]);
    ck_assert_int_eq(end_of(child), 0);
}

static void read_piped(char *text, size_t size)
{
    FILE *output = popen("exec grep -E 'SigBlk|Cpus_allowed:' /proc/self/status", "r"); /* NOLINT(cert-env33-c) */
    ck_assert_uint_gt(fread(text, 1, size - 1, output), 0);
    pclose(output);
}

struct offspring {
    struct traits starter_before, thread, c11_thread, forked, starter_after;
    char spawned[256], piped[256];
    atomic_bool has_begun, is_done;
};

static struct offspring *new_offspring(void)
{
    return mmap(NULL, sizeof(struct offspring), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void start_offspring(void *context)
{
    struct offspring *offspring = context;
    if (atomic_exchange(&offspring->has_begun, true))
        return;
    read_traits(&offspring->starter_before);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, read_traits, &offspring->thread), 0);
    pthread_join(thread, NULL);
    read_spawned(offspring->spawned, sizeof offspring->spawned);
    read_piped(offspring->piped, sizeof offspring->piped);
    if (!need_forks()) { /* nor do sanitizers know of C11's threads */
        thrd_t c11_thread;
        ck_assert_int_eq(thrd_create(&c11_thread, read_traits_in_c11, &offspring->c11_thread), thrd_success);
        thrd_join(c11_thread, NULL);
        const pid_t child = fork();
        if (child == 0)
            _exit(read_traits_in_c11(&offspring->forked));
        ck_assert_int_eq(end_of(child), 0);
    }
    read_traits(&offspring->starter_after);
    offspring->is_done = true;
}

static int start_from_tick(const struct tct_tick *tick, void *context)
{
    start_offspring(context);
    return 0;
}

static int start_from_task(void *context, const void *args, void *result)
{
    start_offspring(context);
    return 0;
}

static int start_from_worker(void *context, const struct tct_stop_token *stop)
{
    start_offspring(context);
    return 0;
}

static void start_from_handler(const struct tct_fault_info *fault, void *context)
{
    start_offspring(context);
}

static void start_from_callback(const struct tct_event *event, void *context)
{
    start_offspring(context);
}

enum starter {
    TICK,
    ATTACHED_THREAD,
    STOP_HOOK,
    FAULT_HANDLER,
    POOL_TASK,
    LOW_LATENCY_TASK,
    WORKER,
    EVENT_CALLBACK,
    STARTERS
};

static void have_offspring_started_by(enum starter starter, struct offspring *offspring)
{
    const struct tct_binding binding = {starter == TICK ? start_from_tick : do_nothing, offspring,
                                        .stop = starter == STOP_HOOK ? start_offspring : NULL};
    const struct tct_task task = {start_from_task, .context = offspring};
    assert_ok(tct_bind_hooks(runtime, "servo.a", &binding, NULL));
    if (starter == FAULT_HANDLER)
        assert_ok(tct_fault_handler(runtime, start_from_handler, offspring, NULL));
    assert_ok(tct_start(runtime, NULL));

    struct tct_cycle *cycle = NULL;
    if (starter == ATTACHED_THREAD) {
        assert_ok(tct_cycle_attach(runtime, "servo", &cycle, NULL));
        assert_ok(tct_cycle_wait(cycle, NULL));
        start_offspring(offspring);
        tct_cycle_detach(cycle);
    } else if (starter == STOP_HOOK) {
        tct_request_stop(runtime);
    } else if (starter == POOL_TASK) {
        assert_ok(tct_submit_auto(runtime, NULL, &task, NULL));
    } else if (starter == LOW_LATENCY_TASK) {
        ck_assert(
            tct_dispatch_auto(runtime, &(struct tct_task_options){TCT_INTENT_LOW_LATENCY, "fast"}, &task).accepted);
    } else if (starter == WORKER) {
        assert_ok(tct_start_worker(runtime, &(struct tct_worker_config){"w", start_from_worker, .context = offspring},
                                   NULL, NULL));
    } else if (starter == EVENT_CALLBACK) {
        assert_ok(tct_event_callback(runtime, start_from_callback, offspring));
        assert_ok(tct_log(runtime, "an event"));
    } else if (starter == FAULT_HANDLER) {
        assert_ok(tct_fault(runtime, 1, NULL));
    }
    await(offspring->is_done);
}

static void block_signal(int number)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

static const char *need_own_processes(void)
{
    return EMULATED ? "an emulated program's children are not emulated" : NULL;
}

/* The period is long so that no tick is overdue, which would change its thread's policy. */
TEST_EACH_IF(threads_and_processes_start_as_if_from_main, STARTERS, need_own_processes)
{
    block_signal(SIGUSR1);
    fesetround(FE_UPWARD);
    struct offspring *of_main = new_offspring();
    struct offspring *offspring = new_offspring();
    start_offspring(of_main);

    char table[256];
    snprintf(table, sizeof table,
             "low_latency: [{name: fast}]\n"
             "cycles: [{name: servo, period: 500ms, flush_denormals: true, thread: %s, tasks: [{name: a}]}]",
             _i == ATTACHED_THREAD ? "caller" : "own");
    runtime = open_real(table);
    have_offspring_started_by((enum starter)_i, offspring);
    assert_ok(tct_close(runtime));

    assert_same_traits(&offspring->thread, &of_main->thread);
    assert_same_traits(&offspring->c11_thread, &of_main->c11_thread);
    assert_same_traits(&offspring->forked, &of_main->forked);
    ck_assert_str_eq(offspring->spawned, of_main->spawned);
    ck_assert_str_eq(offspring->piped, of_main->piped);
    if (_i != STOP_HOOK) /* one that lasts is made an ordinary thread */
        assert_same_traits(&offspring->starter_after, &offspring->starter_before);
}

TEST_IF(a_signal_that_is_blocked_between_open_and_start_is_blocked_in_a_callbacks_thread, need_own_processes)
{
    struct offspring *offspring = new_offspring();
    runtime = open_real(SERVO);
    block_signal(SIGUSR1);
    have_offspring_started_by(EVENT_CALLBACK, offspring);
    assert_ok(tct_close(runtime));
    ck_assert_uint_ne(offspring->thread.blocked & UINT64_C(1) << (SIGUSR1 - 1), 0);
}

static void *do_nothing_in_thread(void *unused)
{
    return NULL;
}

static void *start_a_thread(void *unused)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_nothing_in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    return NULL;
}

/* The library's constructor calls this, with the loader's lock held. */
__attribute__((visibility("default"))) void on_huge_library_load(void)
{
    pthread_t thread;
    if (runtime && pthread_create(&thread, NULL, start_a_thread, NULL) == 0)
        pthread_join(thread, NULL);
}

TEST_IF(a_thread_can_start_another_while_a_library_is_being_loaded, need_plain_build)
{
    runtime = open_real("");
    ck_assert_ptr_nonnull(dlopen(BUILD_DIR "/tests/huge_library.so", RTLD_NOW));
    assert_ok(tct_close(runtime));
}

/* Forks */

#define FORKED                      \
    "low_latency: [{name: fast}]\n" \
    "channels: [{name: newest, kind: latest, size: 8}, {name: queue, kind: fifo, size: 8, readers: 4}]\n" SERVO

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1;
}

static void use_own_runtime(enum tct_time time)
{
    const struct tct_channel_config channel = {"c", TCT_CHANNEL_LATEST, 8};
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT, .channels = &channel, .channel_count = 1};
    struct tct_runtime *own;
    struct tct_future future;
    child_assert(tct_open_table(&table, time, &own, NULL) == TCT_OK);
    child_assert(tct_start(own, NULL) == TCT_OK);
    child_assert(tct_submit_auto(own, NULL, &(struct tct_task){return_zero}, &future) == TCT_OK);
    child_assert(tct_future_wait(own, future, -1, NULL, 0) == TCT_OK);
    child_assert(tct_channel_remove(own, "c", NULL) == TCT_OK);
    child_assert(tct_close(own) == TCT_OK);
}

TEST_EACH_IF(nothing_that_a_child_does_reaches_its_parent, 2, need_forks)
{
    struct tct_writer *writer;
    struct tct_reader *reader;
    int fd;
    int64_t value = 7;
    start_servo(FORKED, do_nothing);
    assert_ok(tct_writer_open(runtime, _i ? "queue" : "newest", 8, &writer, NULL));
    assert_ok(tct_reader_open(runtime, _i ? "queue" : "newest", 8, &reader, NULL));
    assert_ok(tct_reader_fd(reader, &fd, NULL));

    const pid_t child = fork();
    if (child == 0) {
        tct_writer_write(writer, &value);
        tct_submit_auto(runtime, NULL, &(struct tct_task){return_zero}, NULL);
        dispatch(runtime, "servo", (struct tct_task){return_zero});
        tct_log(runtime, "from the child");
        tct_fault(runtime, 1, "from the child");
        tct_request_stop(runtime);
        tct_reader_close(reader);
        exit(0);
    }
    ck_assert_int_eq(end_of(child), 0);

    struct tct_channel_stats channel;
    struct tct_pool_stats pool;
    assert_ok(tct_channel_stats_read(runtime, _i ? "queue" : "newest", &channel));
    assert_ok(tct_pool_stats_read(runtime, &pool));
    ck_assert_uint_eq(channel.written + channel.refused, 0);
    ck_assert_uint_eq(pool.accepted + pool.refused.not_running, 0);
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.dropped.not_running, 0);
    ck_assert_uint_eq(tct_event_count(runtime, TCT_EVENT_LOG), 0);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    assert_status(tct_wait(runtime, 0, NULL), TCT_TIMED_OUT);
    ck_assert(!is_readable(fd));
    assert_ok(tct_writer_write(writer, &value));
    ck_assert(is_readable(fd));
    assert_ok(tct_close(runtime));
}

static atomic_bool is_over;

static int run_until_over(void *context, const void *args, void *result)
{
    await(is_over);
    return 0;
}

TEST_IF(a_child_is_refused_whatever_needs_its_parents_threads, need_forks)
{
    struct tct_writer *writer;
    struct tct_reader *reader;
    struct tct_future future;
    int64_t value = 7;
    const struct tct_task task = {return_zero};
    start_servo(FORKED, do_nothing);
    assert_ok(tct_writer_open(runtime, "newest", 8, &writer, NULL));
    assert_ok(tct_reader_open(runtime, "newest", 8, &reader, NULL));
    assert_ok(tct_submit_auto(runtime, NULL, &(struct tct_task){run_until_over}, &future));

    const pid_t child = fork();
    if (child == 0) {
        child_assert(tct_writer_write(writer, &value) == TCT_INVALID);
        child_assert(tct_writer_borrow(writer) && tct_writer_publish(writer, TCT_NOW) == TCT_INVALID);
        child_assert(tct_reader_wait(reader, -1, &value, NULL) == TCT_INVALID);
        child_assert(tct_reader_fd(reader, &(int){0}, NULL) == TCT_INVALID);
        child_assert(tct_submit_auto(runtime, NULL, &task, NULL) == TCT_NOT_RUNNING);
        child_assert(dispatch(runtime, "servo", task).decision.status == TCT_NOT_RUNNING);
        child_assert(
            !tct_dispatch_auto(runtime, &(struct tct_task_options){TCT_INTENT_LOW_LATENCY, "fast"}, &task).accepted);
        child_assert(tct_future_wait(runtime, future, -1, NULL, 0) == TCT_INVALID);
        child_assert(tct_future_cancel(runtime, future) == TCT_INVALID);
        child_assert(tct_wait_for_completion(runtime, -1) == TCT_INVALID);
        child_assert(tct_timer_start(runtime, &(struct tct_timer_options){0}, &task, NULL) == TCT_INVALID);
        child_assert(tct_event_next(runtime, &(struct tct_event){0}) == TCT_INVALID);
        child_assert(tct_wait(runtime, -1, NULL) == TCT_INVALID);
        child_assert(tct_stop(runtime, NULL) == TCT_INVALID);
        child_assert(tct_reader_close(reader) == TCT_OK && tct_writer_close(writer) == TCT_OK);
        child_assert(tct_close(runtime) == TCT_OK);
        _exit(0);
    }
    ck_assert_int_eq(end_of(child), 0);
    is_over = true;
    assert_ok(tct_close(runtime));
}

static void *keep_reading(void *unused)
{
    while (!is_over)
        tct_executor_capabilities(runtime, NULL, 0);
    return NULL;
}

static void *keep_opening(void *unused)
{
    for (struct tct_reader *reader; !is_over; tct_reader_close(reader))
        tct_reader_open(runtime, "queue", 8, &reader, NULL);
    return NULL;
}

static void *keep_editing(void *out)
{
    while (!is_over) {
        tct_channel_add(runtime, &(struct tct_channel_config){"extra", TCT_CHANNEL_LATEST, 8}, NULL);
        tct_report_json(runtime, out);
        tct_channel_remove(runtime, "extra", NULL);
    }
    return NULL;
}

TEST_IF(a_child_does_not_hang_on_what_other_threads_were_doing, need_forks)
{
    void *(*const jobs[])(void *) = {keep_reading, keep_opening, keep_editing};
    pthread_t threads[LENGTH(jobs)];
    struct tct_writer *writer;
    FILE *out = fopen("/dev/null", "w");
    start_servo(FORKED, do_nothing);
    assert_ok(tct_writer_open(runtime, "queue", 8, &writer, NULL));
    for (int i = 0; i < LENGTH(jobs); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, jobs[i], out), 0);
    for (int round = 0; round < 20; round++) {
        const pid_t child = fork();
        if (child == 0) {
            use_own_runtime(round % 2 ? TCT_TIME_REAL : TCT_TIME_VIRTUAL);
            child_assert(tct_reader_open(runtime, "queue", 8, &(struct tct_reader *){NULL}, NULL) == TCT_INVALID);
            child_assert(tct_writer_close(writer) == TCT_OK);
            child_assert(tct_report_json(runtime, out) == TCT_OK);
            exit(0);
        }
        ck_assert_int_eq(end_of(child), 0);
    }
    is_over = true;
    for (int i = 0; i < LENGTH(jobs); i++)
        pthread_join(threads[i], NULL);
    assert_ok(tct_close(runtime));
}

static _Atomic pid_t forked_pid;

static int fork_in_task(void *context, const void *args, void *result)
{
    const pid_t child = fork();
    if (child == 0) {
        child_assert(!tct_task_cancelled());
        use_own_runtime(TCT_TIME_REAL);
        exit(0);
    }
    forked_pid = child;
    return 0;
}

static int fork_once_cancelled(void *has_begun, const void *args, void *result)
{
    *(atomic_bool *)has_begun = true;
    await(tct_task_cancelled());
    return fork_in_task(NULL, NULL, NULL);
}

TEST_EACH_IF(the_child_of_a_task_is_a_program_like_any_other, 2, need_forks)
{
    static atomic_bool has_begun;
    struct tct_future future;
    start_servo(SERVO, do_nothing);
    if (_i == 0) {
        ck_assert(dispatch(runtime, "servo", (struct tct_task){fork_in_task}).accepted);
    } else {
        assert_ok(tct_submit_auto(runtime, NULL, &(struct tct_task){fork_once_cancelled, NULL, &has_begun}, &future));
        await(has_begun);
        assert_status(tct_future_cancel(runtime, future), TCT_RUNNING);
    }
    await(forked_pid != 0);
    ck_assert_int_eq(end_of(forked_pid), 0);
    assert_ok(tct_close(runtime));
}

TEST_IF(the_child_of_an_attached_thread_can_attach_to_a_cycle_of_its_own, need_forks)
{
    struct tct_cycle *cycle;
    start_servo(ATTACHED_SERVO, do_nothing);
    assert_ok(tct_cycle_attach(runtime, "servo", &cycle, NULL));
    const pid_t child = fork();
    if (child == 0) {
        child_assert(tct_cycle_wait(cycle, NULL) == TCT_INVALID);
        child_assert(tct_cycle_attach(open_sim(ATTACHED_SERVO), "servo", &cycle, NULL) == TCT_OK);
        _exit(0);
    }
    ck_assert_int_eq(end_of(child), 0);
    assert_ok(tct_close(runtime));
}

TEST_IF(an_interrupt_ends_a_child_as_if_there_were_no_runtime, need_forks)
{
    signal(SIGINT, SIG_DFL);
    start_servo(SERVO, do_nothing);
    assert_ok(tct_handle_signals(runtime, NULL));
    const pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGINT));
    ck_assert_int_eq(end_of(child), -SIGINT);
    ck_assert(!tct_stop_is_pending(runtime));
    assert_ok(tct_close(runtime));
}

/* Locked memory */

static const char *const lock_tables[] = {SERVO, ("lock_memory: process\n" SERVO), ("lock_memory: own\n" SERVO)};

static const char *need_whole_lock(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    const size_t size = limit.rlim_cur == RLIM_INFINITY ? 1 : limit.rlim_cur + 1;
    void *excess = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (excess == MAP_FAILED)
        return "needs CAP_IPC_LOCK or an unlimited RLIMIT_MEMLOCK";
    munmap(excess, size);
    return need_plain_build();
}

static char *map_untouched(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memory;
}

static void *page_of(const void *address)
{
    return (char *)address - (uintptr_t)address % (uintptr_t)getpagesize();
}

static bool is_locked(const void *address)
{
    return msync(page_of(address), 1, MS_INVALIDATE) != 0 && errno == EBUSY;
}

/* Whether this process can use the page without a fault. mincore would tell of the page cache. */
static bool is_present(const void *address)
{
    uint64_t entry = 0;
    FILE *map = fopen("/proc/self/pagemap", "r");
    const off_t at = (off_t)((uintptr_t)address / (uintptr_t)getpagesize() * sizeof entry);
    ck_assert_int_eq(pread(fileno(map), &entry, sizeof entry, at), sizeof entry);
    fclose(map);
    return entry >> 63;
}

TEST_EACH_IF(only_lock_memory_process_loads_what_nothing_uses, 3, need_whole_lock)
{
    void *library = dlopen(BUILD_DIR "/tests/huge_library.so", RTLD_NOW);
    ck_assert_ptr_nonnull(library);
    const char *in_library = (char *)dlsym(library, "huge_data") + 16 * MIB;
    char *heap = map_untouched(32 * MIB);
    heap[0] = 1;
    start_servo(lock_tables[_i], do_nothing);
    ck_assert_int_eq(is_present(in_library), _i == 1);
    ck_assert_int_eq(is_present(heap + 16 * MIB), _i == 1);
    ck_assert_int_eq(is_locked(heap), _i != 2);
    json_t *report = report_of(runtime);
    ck_assert_str_eq(text_at(report, "memory.locked"), ((const char *[]){"touched", "process", "own"})[_i]);
    json_decref(report);
    assert_ok(tct_close(runtime));
}

/* As Linux before 5.14 does. */
static void refuse_to_populate(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, MADV_POPULATE_READ, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(filter), filter}), 0);
}

TEST_EACH_IF(the_program_and_a_huge_library_with_a_task_are_prefaulted, 2, need_whole_lock)
{
    static char own_data[4 * MIB];
    if (_i)
        refuse_to_populate();
    void *library = dlopen(BUILD_DIR "/tests/huge_library.so", RTLD_NOW);
    ck_assert_ptr_nonnull(library);
    start_servo(SERVO, (tct_tick_fn *)dlsym(library, "huge_task"));
    ck_assert(is_present(own_data + 2 * MIB));
    ck_assert(is_present((char *)dlsym(library, "huge_data") + 16 * MIB));
    assert_ok(tct_close(runtime));
}

TEST_EACH_IF(the_programs_own_lock_on_future_memory_stays, 6, need_whole_lock)
{
    const bool on_fault = _i >= 3;
    ck_assert_int_eq(mlockall(MCL_CURRENT | MCL_FUTURE | (on_fault ? MCL_ONFAULT : 0)), 0);
    start_servo(lock_tables[_i % 3], do_nothing);
    const char *later = map_untouched(MIB);
    ck_assert(is_locked(later));
    if (_i % 3 != 1)
        ck_assert_int_eq(is_present(later), !on_fault);
    assert_ok(tct_close(runtime));
}

static size_t own_stack_size(void)
{
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    return size;
}

/* Interpreters and garbage collectors ask this, to know when to refuse a recursion. */
TEST_EACH_IF(the_c_library_still_knows_the_size_of_mains_stack, 2, need_whole_lock)
{
    const size_t before = own_stack_size();
    start_servo(_i ? "lock_memory: process\n" ATTACHED_SERVO : ATTACHED_SERVO, do_nothing);
    attach_for_a_tick();
    ck_assert_uint_ge(own_stack_size() + 128 * KIB, before < 64 * MIB ? before : 64 * MIB);
    assert_ok(tct_close(runtime));
}

__attribute__((noinline)) static int recurse(int depth) /* NOLINT(misc-no-recursion) */
{
    volatile char frame[KIB] = {0};
    __asm__ volatile("" : : "r"(frame));
    return depth > 0 ? recurse(depth - 1) + frame[0] : 0;
}

static void give_up_privileges(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit_locked_memory(limit.rlim_cur);
}

/* The last three also attach, which locks a part of the main thread's stack. */
TEST_EACH_IF(memory_can_be_had_after_privileges_are_given_up, 6, need_whole_lock)
{
    char *early = malloc(MIB);
    start_servo(lock_tables[_i % 3], do_nothing);
    if (_i >= 3) {
        struct tct_cycle *cycle;
        const struct tct_cycle_config config = {"mine", .period_ns = TCT_S, .thread = TCT_THREAD_CALLER};
        assert_ok(tct_cycle_add(runtime, &config, NULL));
        assert_ok(tct_cycle_attach(runtime, "mine", &cycle, NULL));
        tct_cycle_detach(cycle);
    }
    give_up_privileges();

    char *grown = realloc(early, 32 * MIB);
    ck_assert_ptr_nonnull(grown);
    free(grown);
    munmap(map_untouched(32 * MIB), 32 * MIB);
    ck_assert_int_eq(brk((char *)sbrk(0) + 16 * MIB), 0);
    pthread_t thread;
    struct traits traits;
    ck_assert_int_eq(pthread_create(&thread, NULL, read_traits, &traits), 0);
    pthread_join(thread, NULL);
    ck_assert_int_eq(recurse(3000), 0);
    assert_ok(tct_close(runtime));
}

TEST_IF(a_refusal_after_privileges_are_given_up_names_lock_memory, need_whole_lock)
{
    const struct tct_channel_config channel = {"extra", TCT_CHANNEL_LATEST, 8};
    start_servo(SERVO, do_nothing);
    limit_locked_memory(4 * MIB);
    assert_ok(tct_channel_add(runtime, &channel, NULL));
    json_t *report = report_of(runtime);
    assert_has(json_dumps(json_at(report, "not_granted"), JSON_ENCODE_ANY), "lock_memory: own");
    json_decref(report);
    assert_ok(tct_close(runtime));
}

/* Throttling */

static const char *need_throttling(void)
{
    FILE *file = fopen("/proc/sys/kernel/sched_rt_runtime_us", "r");
    const bool is_off = file && fgetc(file) == '-';
    if (file)
        fclose(file);
    return is_off ? "needs kernel.sched_rt_runtime_us other than -1" : need_fifo();
}

static int64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * TCT_S + used.tv_nsec;
}

static struct {
    int64_t rest_ns;            /* how long before its next release it returns, or 0 to go on and on */
    int64_t second_ns, used_ns; /* when the present second began, and its CPU time by then */
    int seconds;                /* that have begun */
    bool would_be_throttled, was_demoted, is_back;
} planner;

/* Applies the kernel's default rule, of 950 ms in a second, until the planner has been demoted. */
static void watch_planner(int64_t now_ns)
{
    const bool is_real_time = policy_of(0) == SCHED_FIFO;
    if (now_ns - planner.second_ns >= TCT_S) {
        planner.second_ns = now_ns;
        planner.used_ns = own_cpu_ns();
        planner.seconds++;
    }
    planner.was_demoted |= !is_real_time;
    planner.is_back = planner.was_demoted && is_real_time;
    planner.would_be_throttled = !planner.was_demoted && own_cpu_ns() - planner.used_ns >= 950 * TCT_MS;
    is_over = planner.is_back || planner.would_be_throttled || planner.seconds > (planner.was_demoted ? 10 : 2);
}

static int plan(const struct tct_tick *tick, void *context)
{
    const int64_t until_ns = planner.rest_ns ? tick->release_ns + tick->period_ns - planner.rest_ns : TCT_FOREVER;
    for (int64_t now_ns; !is_over && (now_ns = tct_now(runtime)) < until_ns;)
        watch_planner(now_ns);
    return 0;
}

/* The second planner never overruns, and takes 97% of the CPU. A host that takes the CPU away leaves it less than that,
 * and then no demotion is due. So this holds the planner to the kernel's rule, and not to a time. */
TEST_EACH_IF(a_slow_loop_that_fills_its_cpu_yields_before_the_kernel_would_throttle, 2, need_throttling)
{
    planner.rest_ns = _i ? 10 * TCT_MS : 0;
    keep_one_cpu();
    runtime = open_real("cycles: [{name: servo, period: 20ms, spin: off, tasks: [{name: a}]},\n"
                        "         {name: slow, period: 400ms, spin: off, tasks: [{name: a}]}]");
    assert_ok(tct_bind(runtime, "servo.a", do_nothing, NULL, NULL));
    assert_ok(tct_bind(runtime, "slow.a", plan, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(is_over);
    assert_ok(tct_close(runtime));
    ck_assert(!planner.would_be_throttled);
    ck_assert_int_eq(planner.is_back, planner.was_demoted);
}
