/* The simulated kernel's calls. */
#include "hal/descriptor.h"
#include "hal/sim/scheduler.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* What a main thread has, so that code that works in a unit test's main works in its tasks. */
    LEAST_STACK_BYTES = 8 * 1024 * 1024,
    /* More for each thread, so that the tops of their stacks do not all compete for the same sets of the caches. */
    STAGGER_BYTES = 4096 + 7 * HAL_CACHE_LINE,
    /* Enough for a pool of the greatest capacity to run all that it holds at one instant. */
    MOST_BUSY_TURNS = 1 << 15,
};

static const int64_t LONGEST_PAUSE_NS = 50000;
static const int64_t REST_NS = 1000000;

/* A thread's id is its number plus one, since 0 stands for the caller. NULL for a thread that has been joined. */
static struct sim_thread *thread_of(struct kernel *kernel, pid_t tid)
{
    return tid == 0 ? sim_of(kernel)->running : sim_of(kernel)->threads[tid - 1];
}

static int64_t sim_now(const struct kernel *kernel)
{
    return scheduler_now(sim_of(kernel));
}

static struct sim_wait *own_wait(struct kernel *kernel)
{
    return &sim_of(kernel)->running->wait;
}

static void sleep_until(struct kernel *kernel, int64_t until_ns)
{
    struct sim *sim = sim_of(kernel);
    const bool ends_step = sim->running == &sim->stepper && sim->stepper.priority == 0;
    scheduler_sleep(sim, until_ns > sim_now(kernel) ? until_ns : sim_now(kernel), ends_step ? RANK_STEPPER : RANK_DUE);
}

/* Returns whether the calling thread had to rest. */
static bool rest_if_endless(struct kernel *kernel)
{
    struct sim *sim = sim_of(kernel);
    if (sim->busy_turns < MOST_BUSY_TURNS || sim->running == &sim->stepper || sim->running->priority > 0)
        return false;
    sleep_until(kernel, sim_now(kernel) + REST_NS);
    return true;
}

static void sim_yield(struct kernel *kernel)
{
    sim_of(kernel)->busy_turns++;
    rest_if_endless(kernel);
}

static void sim_wait(struct kernel *kernel, const _Atomic uint32_t *word, uint32_t expected, int64_t until_ns)
{
    if (atomic_load(word) != expected)
        sim_of(kernel)->busy_turns++;
    if (rest_if_endless(kernel) || atomic_load(word) != expected)
        return;
    *own_wait(kernel) = (struct sim_wait){.word = word, .expected = expected};
    sleep_until(kernel, until_ns);
}

static void sim_wait_for_release(struct kernel *kernel, const _Atomic uint32_t *word, uint32_t expected,
                                 int64_t until_ns)
{
    if (atomic_load(word) != expected)
        return;
    *own_wait(kernel) =
        (struct sim_wait){.word = word, .expected = expected, .may_be_late = until_ns > sim_now(kernel)};
    sleep_until(kernel, until_ns);
}

static void sim_wake(struct kernel *kernel, const _Atomic uint32_t *word)
{
    (void)word;
    atomic_store(&sim_of(kernel)->has_wakes, true);
}

static void sim_pause(struct kernel *kernel)
{
    own_wait(kernel)->is_pause = true;
    sleep_until(kernel, sim_now(kernel) + LONGEST_PAUSE_NS);
}

static void sim_poll(struct kernel *kernel, struct pollfd *fds, nfds_t count, int64_t timeout_ns)
{
    const int64_t until_ns = timeout_ns < SIM_HORIZON_NS ? sim_now(kernel) + timeout_ns : INT64_MAX;
    if (timeout_ns > 0) {
        *own_wait(kernel) = (struct sim_wait){.fds = fds, .fd_count = count};
        sleep_until(kernel, until_ns);
    }
    if (timeout_ns <= 0 || thread_of(kernel, 0)->cpu >= 0) /* more may have come while it waited for its CPU */
        hal_poll(fds, count, 0);
}

/* A fiber runs within the turn of whichever thread is stepping. */
static bool sim_try_take_turn(struct kernel *kernel)
{
    struct sim *sim = sim_of(kernel);
    void *caller = sim->setup.locals();
    void *owner = NULL;
    if (!atomic_compare_exchange_strong(&sim->turn_owner, &owner, caller) && owner != caller)
        return false;
    sim->turn_depth += sim->running == &sim->stepper;
    return true;
}

static void sim_end_turn(struct kernel *kernel)
{
    struct sim *sim = sim_of(kernel);
    if (sim->running == &sim->stepper && --sim->turn_depth == 0)
        atomic_store(&sim->turn_owner, NULL);
}

static pid_t sim_tid(struct kernel *kernel)
{
    return (pid_t)thread_of(kernel, 0)->number + 1;
}

static struct hal_usage sim_usage(struct kernel *kernel, int schedstat_fd)
{
    (void)schedstat_fd;
    return thread_of(kernel, 0)->usage;
}

static int64_t sim_cpu_ns(struct kernel *kernel)
{
    return thread_of(kernel, 0)->usage.cpu_ns;
}

static void run_thread(void *argument)
{
    struct sim_thread *thread = argument;
    thread->handle->run(thread->handle->argument);
    thread->has_ended = true;
    scheduler_sleep(thread->sim, INT64_MAX, RANK_DUE);
}

static int sim_thread_start(struct kernel *kernel, struct hal_thread *handle)
{
    struct sim *sim = sim_of(kernel);
    uint32_t number = 0;
    while (number < sim->thread_limit && sim->threads[number])
        number++;
    struct sim_thread *thread = number < AGENDA_THREADS ? malloc(sizeof *thread) : NULL;
    if (!thread)
        return EAGAIN;
    *thread = (struct sim_thread){.number = number, .cpu = -1, .sim = sim, .handle = handle};
    const size_t stack_bytes = handle->stack_bytes > LEAST_STACK_BYTES ? handle->stack_bytes : LEAST_STACK_BYTES;
    int failure = fiber_create(&thread->fiber, stack_bytes + (size_t)number * STAGGER_BYTES, run_thread, thread);
    if (failure) {
        free(thread);
        return failure;
    }
    sim->threads[number] = thread;
    sim->thread_limit += number == sim->thread_limit;
    handle->id = number;
    handle->stack = thread->fiber.bounds;
    scheduler_add(sim, thread, RANK_FOLLOWS);
    return 0;
}

static void sim_thread_join(struct kernel *kernel, struct hal_thread *handle)
{
    struct sim *sim = sim_of(kernel);
    struct sim_thread *thread = sim->threads[handle->id];
    while (!thread->has_ended)
        sim_pause(kernel);
    agenda_remove(&sim->agenda, thread->number);
    sim->threads[thread->number] = NULL;
    fiber_destroy(&thread->fiber);
    free(thread);
    handle->stack = (struct hal_region){0};
}

static int reschedule(struct kernel *kernel, struct sim_thread *thread, int priority, int cpu)
{
    if (thread->priority == priority && thread->cpu == cpu)
        return 0;
    const bool was_ready = thread->is_ready;
    if (was_ready)
        scheduler_remove(sim_of(kernel), thread);
    thread->priority = priority;
    thread->cpu = cpu;
    if (was_ready)
        scheduler_add(sim_of(kernel), thread, RANK_FOLLOWS);
    return 0;
}

static int sim_set_fifo(struct kernel *kernel, pid_t tid, int priority)
{
    struct sim_thread *thread = thread_of(kernel, tid);
    return thread ? reschedule(kernel, thread, priority, thread->cpu) : ESRCH;
}

static int sim_fifo_priority(struct kernel *kernel, pid_t tid)
{
    const struct sim_thread *thread = thread_of(kernel, tid);
    return thread ? thread->priority : 0;
}

static int sim_pin(struct kernel *kernel, pid_t tid, int cpu)
{
    struct sim_thread *thread = thread_of(kernel, tid);
    return thread ? reschedule(kernel, thread, thread->priority, cpu) : ESRCH;
}

static int sim_pinned_cpu(struct kernel *kernel, pid_t tid)
{
    const struct sim_thread *thread = thread_of(kernel, tid);
    return thread ? thread->cpu : -1;
}

/* There is always a free CPU to move to. */
static void sim_move(struct kernel *kernel, pid_t tid, const cpu_set_t *cpus)
{
    (void)cpus;
    sim_pin(kernel, tid, -1);
}

struct kernel *sim_create(struct sim_setup setup)
{
    struct sim *sim = calloc(1, sizeof *sim);
    if (!sim)
        return NULL;
    sim->kernel = (struct kernel){
        .now = sim_now,
        .wait = sim_wait,
        .wait_for_release = sim_wait_for_release,
        .wake = sim_wake,
        .pause = sim_pause,
        .yield = sim_yield,
        .account = sim_spin,
        .try_take_turn = sim_try_take_turn,
        .end_turn = sim_end_turn,
        .poll = sim_poll,
        .tid = sim_tid,
        .usage = sim_usage,
        .cpu_ns = sim_cpu_ns,
        .thread_start = sim_thread_start,
        .thread_join = sim_thread_join,
        .set_fifo = sim_set_fifo,
        .fifo_priority = sim_fifo_priority,
        .pin = sim_pin,
        .pinned_cpu = sim_pinned_cpu,
        .move = sim_move,
        .host = &sim_host,
        .is_virtual = true,
    };
    sim->setup = setup;
    sim->stepper = (struct sim_thread){.cpu = -1, .is_ready = true};
    sim->running = sim->threads[sim->thread_limit++] = &sim->stepper;
    return &sim->kernel;
}

void sim_destroy(struct kernel *kernel)
{
    free(sim_of(kernel));
}

void sim_spend(struct kernel *kernel, int64_t duration_ns)
{
    thread_of(kernel, 0)->usage.cpu_ns += duration_ns;
    if (duration_ns > 0)
        scheduler_spend(sim_of(kernel), duration_ns);
}

void sim_spin(struct kernel *kernel, const _Atomic uint32_t *word, uint32_t expected, int64_t duration_ns)
{
    struct hal_usage *usage = &thread_of(kernel, 0)->usage;
    const int64_t from_ns = sim_now(kernel);
    const int64_t queued_ns = usage->queued_ns;
    if (atomic_load(word) != expected || duration_ns == 0)
        return;
    *own_wait(kernel) = (struct sim_wait){.word = word, .expected = expected};
    scheduler_spend(sim_of(kernel), duration_ns);
    usage->cpu_ns += sim_now(kernel) - from_ns - (usage->queued_ns - queued_ns);
}

void sim_lose(struct kernel *kernel, enum sim_loss loss, int64_t duration_ns)
{
    struct hal_usage *usage = &thread_of(kernel, 0)->usage;
    usage->preemptions += loss == SIM_PREEMPTED;
    usage->queued_ns += loss == SIM_PREEMPTED ? duration_ns : 0;
    usage->major_faults += loss == SIM_PAGE_FAULT;
    if (loss == SIM_PREEMPTED)
        scheduler_spend(sim_of(kernel), duration_ns);
    else
        scheduler_sleep(sim_of(kernel), sim_now(kernel) + duration_ns, RANK_FOLLOWS);
}

void sim_skip_to(struct kernel *kernel, int64_t time_ns)
{
    atomic_store_explicit(&sim_of(kernel)->now_ns, time_ns, memory_order_relaxed);
}

void sim_set_wake_latency(struct kernel *kernel, int64_t latency_ns)
{
    atomic_store_explicit(&sim_of(kernel)->wake_latency_ns, latency_ns, memory_order_relaxed);
}
