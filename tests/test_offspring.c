/* The threads and processes that the program's code starts from the runtime's threads. */
#include "support/program.h"

#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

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
