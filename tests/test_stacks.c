/* Stacks: their guards, sizes and high-water marks. */
#include "support/program.h"

#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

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
        execl("/proc/self/exe", "test_stacks", "a_loop_has_the_stack_that_its_table_gives_it", NULL);
        _exit(2);
    }
    ck_assert_int_eq(end_of(child), 0);
}

static void note_stop(void *has_stopped)
{
    *(bool *)has_stopped = true;
}

static void *overflow(void *prepares)
{
    await(stats_of(runtime, "servo").ticks > 0);
    if (prepares)
        tct_thread_prepare();
    for (size_t i = 0; i < SIZE_MAX; i++)
        *(volatile char *)alloca(1024) = 0;
    return NULL;
}

/* The second thread is older than the call of tct_handle_signals. */
TEST_EACH_IF(an_overflow_in_one_of_the_programs_own_threads_has_the_stop_hooks_run, 2, need_plain_build)
{
    bool *has_stopped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        runtime = open_real(SERVO);
        if (_i)
            pthread_create(&(pthread_t){0}, NULL, overflow, runtime);
        tct_handle_signals(runtime, NULL);
        if (!_i)
            pthread_create(&(pthread_t){0}, NULL, overflow, NULL);
        tct_bind_hooks(runtime, "servo.a", &(struct tct_binding){do_nothing, has_stopped, .stop = note_stop}, NULL);
        tct_start(runtime, NULL);
        pause();
    }
    ck_assert(end_of(child) == -SIGSEGV && *has_stopped);
}
