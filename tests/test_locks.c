/* Locked memory, and the kernel's throttling of real-time threads. */
#include "support/program.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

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

static void *do_nothing_in_thread(void *unused)
{
    return NULL;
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
    ck_assert_int_eq(pthread_create(&thread, NULL, do_nothing_in_thread, NULL), 0);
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

static atomic_bool is_over;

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
