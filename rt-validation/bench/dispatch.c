/* Dispatching 32 bytes to a 1 kHz cycle on another CPU in bursts of 32, beside a bare ck_ring that the same cycle
 * drains. The producer sleeps between bursts. Every other burst is timed call by call, less one clock read, and the
 * rest as a whole, which resolves finer than the clock does. */
#include "bench.h"

#include <ck_ring.h>
#include <stdatomic.h>

enum {
    BURST = 32,
    BURSTS = 500,
    CAPACITY = 1024
};

struct arguments {
    uint64_t words[4];
};

struct entry {
    int (*run)(void *context, const void *args, void *result);
    void *context;
    struct arguments arguments;
};

CK_RING_PROTOTYPE(entry, entry)

static struct {
    _Alignas(64) ck_ring_t ring;
    _Alignas(64) struct entry entries[CAPACITY];
    _Alignas(64) _Atomic uint64_t sum; /* of the tasks that ran; the loop is its only writer */
    _Alignas(64) struct tct_runtime *runtime;
    struct tct_executor_handle handle;
} shared;

static int add(void *context, const void *args, void *result)
{
    (void)context, (void)result;
    uint64_t sum = atomic_load_explicit(&shared.sum, memory_order_relaxed);
    atomic_store_explicit(&shared.sum, sum + ((const struct arguments *)args)->words[3], memory_order_relaxed);
    return 0;
}

static int drain_ring(const struct tct_tick *tick, void *context)
{
    (void)tick, (void)context;
    for (struct entry entry; ck_ring_dequeue_mpsc_entry(&shared.ring, shared.entries, &entry);)
        entry.run(entry.context, &entry.arguments, NULL);
    return 0;
}

static bool by_ring(const struct arguments *arguments)
{
    return ck_ring_enqueue_mpsc_entry(&shared.ring, shared.entries, &(struct entry){add, NULL, *arguments});
}

static bool by_name(const struct arguments *arguments)
{
    const struct tct_task_options options = {.intent = TCT_INTENT_REALTIME_QUEUE, .preferred_executor = "servo"};
    const struct tct_task task = {.run = add, .args = arguments, .args_size = sizeof *arguments};
    return tct_dispatch_auto(shared.runtime, &options, &task).accepted;
}

static bool by_handle(const struct arguments *arguments)
{
    const struct tct_task task = {.run = add, .args = arguments, .args_size = sizeof *arguments};
    return tct_dispatch_to(shared.runtime, shared.handle, NULL, &task) == TCT_OK;
}

typedef bool send_fn(const struct arguments *arguments);

/* Always inlined, so that the ring is too, as it would be in a user's program. */
__attribute__((always_inline)) static inline void measure(json_t *figures, const char *side, send_fn *send)
{
    static double calls[BURSTS * BURST];
    static double means[BURSTS];
    const double clock_ns = clock_read_ns();
    uint64_t expected = atomic_load(&shared.sum);
    bool accepted = true;
    for (uint64_t burst = 0; burst < 2 * (uint64_t)BURSTS; burst++) {
        do /* which also means that a stalled loop cannot fill the queue */
            nanosleep(&(struct timespec){0, TCT_MS}, NULL);
        while (atomic_load(&shared.sum) != expected);
        const struct arguments arguments = {{1, 2, 3, burst + 1}};
        expected += BURST * (burst + 1);

        int64_t times_ns[BURST + 1];
        now_ns();
        times_ns[0] = now_ns();
        for (int i = 1; i <= BURST; i++) {
            accepted &= send(&arguments);
            if (burst % 2 == 0 || i == BURST)
                times_ns[i] = now_ns();
        }
        if (!accepted)
            die("%s: a task was refused", side);
        for (size_t i = 0; i < BURST && burst % 2 == 0; i++)
            calls[burst / 2 * BURST + i] = (double)(times_ns[i + 1] - times_ns[i]) - clock_ns;
        means[burst / 2] = ((double)(times_ns[BURST] - times_ns[0]) - clock_ns) / BURST;
    }
    while (atomic_load(&shared.sum) != expected)
        nanosleep(&(struct timespec){0, TCT_MS}, NULL);

    add_figure(figures, side, "call p50 ns", quantile(calls, (size_t)BURSTS * BURST, 0.5));
    add_figure(figures, side, "call p99 ns", quantile(calls, (size_t)BURSTS * BURST, 0.99));
    add_figure(figures, side, "burst mean p50 ns", quantile(means, BURSTS, 0.5));
    add_figure(figures, side, "burst mean p99 ns", quantile(means, BURSTS, 0.99));
}

static void add_idle_cycles(void)
{
    for (int i = 1; i < TCT_MAX_CYCLES; i++) {
        char name[TCT_NAME_SIZE];
        snprintf(name, sizeof name, "joint_%d", i);
        const struct tct_cycle_config idle = {
            .name = name,
            .period_ns = 3600 * TCT_S,
            .offset_ns = 3600 * TCT_S,
            .cpu = TCT_GIVEN(host.last_cpu),
            .stack_bytes = 128 << 10,
        };
        struct tct_error error;
        must(tct_cycle_add(shared.runtime, &idle, &error), &error);
    }
}

static void one_round(json_t *figures)
{
    ck_ring_init(&shared.ring, CAPACITY);
    shared.runtime = open_loop((struct tct_cycle_config){.period_ns = TCT_MS, .queue.capacity = TCT_GIVEN(CAPACITY)},
                               drain_ring, NULL);
    struct tct_error error;
    must(tct_start(shared.runtime, &error), &error);
    must(tct_executor_resolve(shared.runtime, "servo", &shared.handle), NULL);
    measure(figures, "ck_ring", by_ring);
    measure(figures, "by name", by_name);
    measure(figures, "by handle", by_handle);
    add_idle_cycles();
    measure(figures, "by name of 256", by_name);
    tct_close(shared.runtime);
}

const struct benchmark dispatch_cost = {
    "dispatch",
    "32 bytes to a 1 kHz cycle, in bursts of 32",
    true,
    one_round,
    (const struct target[]){
        {"by name call p50 ns", "ck_ring call p50 ns", 2, false},
        {"by name call p99 ns", "ck_ring call p99 ns", 1, false},
        {"by handle call p50 ns", "ck_ring call p50 ns", 1, false},
        {"by name burst mean p50 ns", "ck_ring burst mean p50 ns", 2, false},
        {"by name burst mean p99 ns", "ck_ring burst mean p99 ns", 1, false},
        {"by handle burst mean p50 ns", "ck_ring burst mean p50 ns", 1, false},
        {"by name of 256 burst mean p50 ns", "by name burst mean p50 ns", 1.1, false},
        {0},
    },
};
