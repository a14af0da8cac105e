/* The changes that the soak test makes to a running runtime, and the loop and stage that live through them. */
#include "soak.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct tct_error error;
static struct tct_writer *states;
static struct tct_reader *actions;

/* Each value has its slot at both ends, which a torn one would not. */
static int control(const struct tct_tick *tick, void *runs)
{
    uint64_t value[8] = {tick->slot, [7] = tick->slot};
    ++*(uint64_t *)runs;
    tct_writer_write(states, value);
    if (tct_reader_read(actions, value, NULL) == TCT_OK && value[0] != value[7])
        abort();
    return 0;
}

static int pass_on(const void *input, void *output, void *context)
{
    (void)context;
    for (int i = 0; i < 8; i++)
        ((uint64_t *)output)[i] = ((const uint64_t *)input)[i];
    return 0;
}

static int idle(const struct tct_tick *tick, void *soak)
{
    if (tick->slot % 100 == 0)
        tct_log(((struct soak *)soak)->runtime, "slot %ju", (uintmax_t)tick->slot);
    return 0;
}

/* Every other wind-down is ended early, and the rest run out of time. */
static int sit(const struct tct_tick *tick, void *context)
{
    struct soak *soak = context;
    soak->wind_downs += tick->is_first;
    if (soak->wind_downs % 2 == 0 && !tick->is_first)
        tct_wind_down_done(soak->runtime);
    return 0;
}

static int count_start(void *soak)
{
    ((struct soak *)soak)->starts++;
    return 0;
}

/* Now and then it holds the stop up, so that the other cycles have to look after themselves. */
static void count_stop(void *soak)
{
    if (++((struct soak *)soak)->stops % 5 == 0)
        usleep(12000);
}

static struct tct_binding with_hooks(tct_tick_fn *run, struct soak *soak)
{
    return (struct tct_binding){run, soak, count_start, .stop = count_stop};
}

static int await_stop(void *context, const struct tct_stop_token *stop)
{
    (void)context;
    return poll(&(struct pollfd){tct_stop_fd(stop), POLLIN, 0}, 1, -1) != 1;
}

/* The old context is freed at once, so a sanitizer sees any later use of it. */
static void swap_task(struct soak *soak)
{
    static void *context;
    void *next = calloc(1, sizeof(uint64_t));
    must(tct_bind(soak->runtime, "servo.control", control, next, &error), &error);
    free(context);
    context = next;
}

static void add_extras(struct soak *soak)
{
    struct tct_runtime *runtime = soak->runtime;
    const struct tct_task_config task = {"extra", .binding = with_hooks(idle, soak)};
    const struct tct_stage_config stage = {
        "extra", "extra_gpu", "state", "action", .fallback = TCT_STAGE_FALLBACK_CPU, .binding.cpu = pass_on};
    must(tct_cycle_add(runtime,
                       &(struct tct_cycle_config){"extra_cycle", 2 * TCT_MS, .tasks = &task, .task_count = 1,
                                                  .watchdog_ns = 30 * TCT_S},
                       &error),
         &error);
    must(tct_task_add(runtime, "servo", &task, &error), &error);
    must(tct_low_latency_add(runtime, &(struct tct_low_latency_config){.name = "extra_link"}, &error), &error);
    must(tct_channel_add(runtime, &(struct tct_channel_config){"extra", TCT_CHANNEL_TOPIC, .size_bytes = 8}, &error),
         &error);
    must(tct_gpu_add(runtime, &(struct tct_gpu_config){"extra_gpu", .buffer_bytes = 64}, &error), &error);
    must(tct_stage_add(runtime, &stage, &error), &error);
    must(tct_pool_resize(runtime, 3, 4, &error), &error);
}

static void remove_extras(struct soak *soak)
{
    struct tct_runtime *runtime = soak->runtime;
    must(tct_cycle_remove(runtime, "extra_cycle", &error), &error);
    must(tct_task_remove(runtime, "servo.extra", &error), &error);
    must(tct_low_latency_remove(runtime, "extra_link", &error), &error);
    must(tct_channel_remove(runtime, "extra", &error), &error);
    must(tct_stage_remove(runtime, "extra", &error), &error);
    must(tct_gpu_remove(runtime, "extra_gpu", &error), &error);
    must(tct_pool_resize(runtime, 1, 1, &error), &error);
}

static int count_timer_run(void *soak, const void *args, void *result)
{
    (void)args;
    (void)result;
    return tct_log(((struct soak *)soak)->runtime, "timer") == TCT_INVALID;
}

static void use_timer_and_worker(struct soak *soak)
{
    struct tct_timer timer;
    struct tct_worker worker;
    const struct tct_task task = {count_timer_run, count_cleanup, .context = soak};
    must(tct_timer_start(soak->runtime, &(struct tct_timer_options){.period_ns = TCT_MS}, &task, &timer), NULL);
    soak->books.accepted++;
    must(tct_start_worker(soak->runtime, &(struct tct_worker_config){"io", .run = await_stop}, &worker, &error),
         &error);
    usleep(5000);
    must(tct_worker_stop(soak->runtime, worker, -1), NULL);
    tct_timer_cancel(soak->runtime, timer);
}

static void fault_and_rearm(struct soak *soak)
{
    must(tct_fault(soak->runtime, 1, "the soak test"), NULL);
    enum tct_status status = TCT_FAULTED;
    for (int tries = 0; tries < 5000 && status == TCT_FAULTED; tries++) { /* a busy host can keep a tick overdue */
        usleep(5000);
        status = tct_rearm(soak->runtime, &error);
    }
    must(status, &error);
}

/* By a call, by a signal, and by a signal whose wind-down a request cuts short, in turn. */
static void restart(struct soak *soak)
{
    const uint64_t way = soak->restarts++ % 3;
    if (way == 0)
        must(tct_stop(soak->runtime, &error), &error);
    if (way == 2)
        tct_request_stop(soak->runtime);
    if (way > 0)
        raise(SIGTERM);
    must(tct_wait(soak->runtime, -1, &error), &error);
    must(tct_handle_signals(soak->runtime, &error), &error); /* which lets it start again */
    must(tct_start(soak->runtime, &error), &error);
}

static void count_fault(const struct tct_fault_info *fault, void *soak)
{
    (void)fault;
    ((struct soak *)soak)->faults++;
}

void disturb_prepare(struct soak *soak)
{
    must(tct_fault_handler(soak->runtime, count_fault, soak, &error), &error);
    must(tct_handle_signals(soak->runtime, &error), &error);
    must(tct_writer_open(soak->runtime, "state", sizeof(uint64_t[8]), &states, &error), &error);
    must(tct_reader_open(soak->runtime, "action", sizeof(uint64_t[8]), &actions, &error), &error);
    must(tct_bind(soak->runtime, "servo.damp", idle, soak, &error), &error);
    const struct tct_binding sitting = with_hooks(sit, soak);
    must(tct_bind_hooks(soak->runtime, "servo.sit", &sitting, &error), &error);
    swap_task(soak);
}

void disturb(struct soak *soak)
{
    static void (*const changes[CHANGES])(struct soak * soak) = {
        add_extras, swap_task, use_timer_and_worker, restart, fault_and_rearm, remove_extras, swap_task};
    changes[soak->edits++ % CHANGES](soak);
}
