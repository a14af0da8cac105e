/* The soak test's producers. They take every refusal in their stride, and check every result. */
#include "soak.h"

#include <unistd.h>

enum {
    BURST = 200
};

void count_cleanup(void *soak, enum tct_status outcome)
{
    (void)outcome;
    ((struct soak *)soak)->books.cleaned++;
}

static int count_run(void *soak, const void *is_servo, void *result)
{
    (void)result;
    ((struct soak *)soak)->books.servo_run += *(const bool *)is_servo;
    return 0;
}

static int square(void *soak, const void *args, void *result)
{
    (void)soak;
    *(int *)result = *(const int *)args * *(const int *)args;
    return 0;
}

static int launch_nothing(const struct tct_gpu_job *job, void *soak)
{
    (void)job;
    (void)soak;
    return 0;
}

static void dispatch_burst(struct soak *soak, enum tct_intent intent, const char *name, bool is_servo)
{
    struct tct_task_options options = {.intent = intent, .preferred_executor = name};
    const struct tct_task task = {count_run, count_cleanup, soak, &is_servo, sizeof is_servo, .result_size = 0};
    for (int i = 0; i < BURST; i++) {
        options.deadline_ns = i % 50 == 49; /* long past */
        if (!tct_dispatch_auto(soak->runtime, &options, &task).accepted)
            return;
        soak->books.accepted++;
        soak->books.servo_accepted += is_servo;
    }
}

/* Some wait for the one before them, some are cancelled, and some are meant for a GPU. */
static bool submit(struct soak *soak, int number, struct tct_future *futures, bool *is_on_gpu)
{
    static const struct tct_gpu_work work = {launch_nothing, .output_size = sizeof(int)};
    static const struct tct_task_options to_gpu = {TCT_INTENT_CPU_OR_GPU, "extra_gpu", "square",
                                                   .fallback = TCT_FALLBACK_ALLOW_CPU, .prefer_gpu = true};
    const bool wants_gpu = number % 64 == 63;
    const struct tct_task task = {square,        count_cleanup,           soak, &number, sizeof number,
                                  sizeof number, wants_gpu ? &work : NULL};
    if (tct_submit_after(soak->runtime, wants_gpu ? &to_gpu : NULL, &task, &futures[number - (number > 0)],
                         number % 4 == 3, &futures[number]) != TCT_OK)
        return false;
    *is_on_gpu = tct_last_routing_decision().backend == TCT_BACKEND_GPU;
    soak->books.accepted++;
    soak->books.pool_accepted += !*is_on_gpu;
    soak->books.gpu_accepted += *is_on_gpu;
    if (number % 37 == 36)
        tct_future_cancel(soak->runtime, futures[number]);
    return true;
}

static void submit_burst(struct soak *soak)
{
    struct tct_future futures[BURST];
    bool is_on_gpu[BURST];
    int count = 0;
    while (count < BURST && submit(soak, count, futures, &is_on_gpu[count]))
        count++;
    for (int i = 0, result; i < count; i++) {
        const enum tct_status outcome = tct_future_wait(soak->runtime, futures[i], 60 * TCT_S, &result, sizeof result);
        if (outcome == TCT_OK ? !is_on_gpu[i] && result != i * i
                              : outcome != TCT_CANCELLED && outcome != TCT_DEPENDENCY_FAILED)
            die("task %d ended with %s and the result %d", i, tct_status_name(outcome), result);
        must(tct_future_release(soak->runtime, futures[i]), NULL);
    }
    if (count == 0)
        usleep(1000);
}

void *produce(void *argument)
{
    struct soak *soak = argument;
    while (!soak->is_closing) {
        dispatch_burst(soak, TCT_INTENT_REALTIME_QUEUE, "servo", true);
        dispatch_burst(soak, TCT_INTENT_REALTIME_QUEUE, "extra_cycle", false);
        dispatch_burst(soak, TCT_INTENT_LOW_LATENCY, "uplink", false);
        dispatch_burst(soak, TCT_INTENT_LOW_LATENCY, "extra_link", false);
        submit_burst(soak);
    }
    return NULL;
}
