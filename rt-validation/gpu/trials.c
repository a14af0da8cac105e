/* Runs of the policy, each output of which is compared with the CPU twin's. */
#include "check.h"
#include "kernels.h"

#include <math.h>
#include <string.h>

enum {
    EVERY = 10,
    MOST_INPUTS = 1000,
    SATURATING_TASKS = 4,
    TASKS_AT_ONCE = 32,
};

static struct mlp mlp;
static struct tct_error error;

static struct exchange {
    float input[MLP_INPUTS], output[MLP_OUTPUTS];
    int64_t time_ns; /* 0 until it is sent */
    struct tct_future future;
} exchanges[MOST_INPUTS];

struct run {
    const struct trial *trial;
    struct tct_runtime *runtime;
    struct tct_writer *inputs;
    size_t sent;
    int64_t end_ns;
};

static void draw_inputs(void)
{
    static uint32_t seed = 7;
    for (struct exchange *exchange = exchanges; exchange < exchanges + MOST_INPUTS; exchange++) {
        *exchange = (struct exchange){0};
        for (int i = 0; i < MLP_INPUTS; i++)
            exchange->input[i] = 2 * mlp_random(&seed);
    }
}

void compare_with_twin(const char *name, struct mlp *network, const float *input, const float *output)
{
    float expected[MLP_OUTPUTS];
    mlp_on_cpu(input, expected, network);
    for (int i = 0; i < MLP_OUTPUTS; i++)
        if (!(fabsf(output[i] - expected[i]) <= 1e-4F))
            die("%s: %g differs from the CPU twin's %g", name, (double)output[i], (double)expected[i]);
}

static int send_input(const struct tct_tick *tick, void *context)
{
    struct run *run = context;
    if (tick->slot % EVERY != 0 || !run->inputs)
        return 0;
    struct exchange *exchange = &exchanges[run->sent++];
    memcpy(tct_writer_borrow(run->inputs), exchange->input, sizeof exchange->input);
    return tct_writer_publish(run->inputs, exchange->time_ns = now_ns()) != TCT_OK;
}

/* Outputs, each with the time of its input. */
struct answers {
    size_t count;
    struct {
        int64_t time_ns;
        float output[MLP_OUTPUTS];
    } each[MOST_INPUTS];
};

static void collect_from_stage(struct run *run, struct answers *answers)
{
    struct tct_reader *reader;
    must(tct_reader_open(run->runtime, "out", sizeof answers->each->output, &reader, &error), &error);
    for (struct tct_sample sample;
         tct_reader_wait(reader, -1, answers->each[answers->count].output, &sample) == TCT_OK;)
        answers->each[answers->count++].time_ns = sample.time_ns;
}

/* Returns false once the run is over. */
static bool await_input(const struct run *run, struct tct_reader *reader, float *input, struct tct_sample *sample)
{
    if (!run->trial->spins)
        return tct_reader_wait(reader, -1, input, sample) == TCT_OK;
    while (now_ns() < run->end_ns)
        if (tct_reader_read(reader, input, sample) == TCT_OK && sample->is_new)
            return true;
    return false;
}

/* It runs on this thread, which is placed as a stage's is. */
static void run_plain_loop(struct run *run, struct plain_loop *loop, struct answers *answers, double *latencies_ns)
{
    struct tct_reader *reader;
    float input[MLP_INPUTS];
    must(tct_reader_open(run->runtime, "in", sizeof input, &reader, &error), &error);
    for (struct tct_sample sample; await_input(run, reader, input, &sample);) {
        if (plain_step(input, answers->each[answers->count].output, loop) != 0)
            die("the plain loop failed");
        latencies_ns[answers->count] = (double)(now_ns() - sample.time_ns);
        answers->each[answers->count++].time_ns = sample.time_ns;
    }
}

static void check_answers(const char *name, const struct run *run, const struct answers *answers)
{
    if (answers->count == 0)
        die("%s: none of %zu inputs was answered", name, run->sent);
    struct exchange *exchange = exchanges;
    for (size_t i = 0; i < answers->count; i++) {
        while (exchange->time_ns != answers->each[i].time_ns)
            if (++exchange == exchanges + run->sent)
                die("%s: an output is out of order, or has no input's time", name);
        compare_with_twin(name, &mlp, exchange->input, answers->each[i].output);
    }
}

static int keep_saturated(void *context, const struct tct_stop_token *stop)
{
    const struct tct_gpu_work work = {.run = saturate};
    const struct tct_task_options options = {.intent = TCT_INTENT_CPU_OR_GPU};
    struct tct_future futures[SATURATING_TASKS] = {0};
    for (size_t at = 0; !tct_stop_requested(stop); at = (at + 1) % SATURATING_TASKS) {
        if (futures[at].id) {
            must(tct_future_wait(context, futures[at], -1, NULL, 0), NULL);
            tct_future_release(context, futures[at]);
        }
        must(tct_submit_auto(context, &options, &(struct tct_task){.gpu = &work}, &futures[at]), NULL);
    }
    return 0;
}

static void add_gpu(struct tct_runtime *runtime)
{
    must(tct_gpu_add(runtime, &(struct tct_gpu_config){.name = "cuda0"}, &error), &error);
}

void add_gpu_and_channels(struct tct_runtime *runtime)
{
    const struct tct_channel_config in = {"in", TCT_CHANNEL_LATEST, .size_bytes = sizeof exchanges->input};
    const struct tct_channel_config out = {"out", TCT_CHANNEL_LATEST, .size_bytes = sizeof exchanges->output};
    add_gpu(runtime);
    must(tct_channel_add(runtime, &in, &error), &error);
    must(tct_channel_add(runtime, &out, &error), &error);
}

struct tct_runtime *open_gpu(void)
{
    struct tct_runtime *runtime;
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT, .telemetry.readers = TCT_READERS_NONE};
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    add_gpu(runtime);
    return runtime;
}

static void declare(struct run *run)
{
    const struct trial *trial = run->trial;
    struct tct_runtime *runtime = run->runtime =
        open_loop((struct tct_cycle_config){.period_ns = TCT_MS}, send_input, run);
    struct tct_stage_config stage = {
        "policy", "cuda0", "in", "out", .transfer = trial->transfer, .binding = mlp_init(&mlp)};
    stage.binding.no_graph = trial->no_graph;
    add_gpu_and_channels(runtime);
    if (!trial->is_plain)
        must(tct_stage_add(runtime, &stage, &error), &error);
    if (!trial->is_idle)
        must(tct_writer_open(runtime, "in", sizeof exchanges->input, &run->inputs, &error), &error);
}

struct outcome run_trial(const struct trial *trial, size_t slots)
{
    static struct answers answers;
    static double latencies_ns[MOST_INPUTS];
    struct run run = {.trial = trial};
    struct plain_loop loop = {.mlp = &mlp};
    answers.count = 0;
    draw_inputs();
    declare(&run);
    if (trial->is_plain && (plain_open(&loop) != 0 || plain_step(exchanges->input, exchanges->output, &loop) != 0))
        die("the plain loop cannot start");
    must(tct_start_for(run.runtime, (int64_t)slots * TCT_MS, &error), &error);
    run.end_ns = now_ns() + (int64_t)slots * TCT_MS;
    if (trial->is_saturated)
        must(tct_start_worker(run.runtime,
                              &(struct tct_worker_config){"saturate", keep_saturated, .context = run.runtime}, NULL,
                              &error),
             &error);
    if (trial->is_plain)
        run_plain_loop(&run, &loop, &answers, latencies_ns);
    else
        collect_from_stage(&run, &answers);
    must(tct_wait(run.runtime, -1, &error), &error);

    struct tct_stage_stats stage = {0};
    struct tct_cycle_stats servo;
    tct_stage_stats_read(run.runtime, "policy", &stage);
    must(tct_cycle_stats_read(run.runtime, "servo", &servo), NULL);
    tct_close(run.runtime);
    if (!trial->is_idle)
        check_answers(trial->name, &run, &answers);
    struct outcome outcome = {(double)stage.total_ns.p50, (double)stage.total_ns.p99, (double)servo.latency_ns.p99,
                              stage.is_graph, servo.priority > 0};
    if (trial->is_plain) {
        plain_close(&loop);
        outcome.p50_ns = quantile(latencies_ns, answers.count, 0.5);
        outcome.p99_ns = quantile(latencies_ns, answers.count, 0.99);
    } else if (stage.backend != TCT_STAGE_GPU || stage.errors > 0 || stage.is_graph == trial->no_graph) {
        die("%s: the stage did not run as it was asked to", trial->name);
    }
    return outcome;
}

void check_tasks(size_t count)
{
    draw_inputs();
    mlp_init(&mlp);
    struct tct_runtime *runtime = open_gpu();
    must(tct_start(runtime, &error), &error);
    if (mlp_upload(&mlp) != 0)
        die("cannot upload the weights");
    for (struct exchange *exchange = exchanges; exchange < exchanges + count; exchange++) {
        const struct tct_gpu_work work = {mlp_on_gpu,       exchange->input,         sizeof exchange->input,
                                          exchange->output, sizeof exchange->output, 0};
        must(tct_submit_auto(runtime, &(struct tct_task_options){.intent = TCT_INTENT_CPU_OR_GPU},
                             &(struct tct_task){.context = &mlp, .gpu = &work}, &exchange->future),
             NULL);
        if (exchange - exchanges >= TASKS_AT_ONCE)
            must(tct_future_wait(runtime, exchange[-TASKS_AT_ONCE].future, -1, NULL, 0), NULL);
    }
    for (size_t i = 0; i < count; i++) {
        must(tct_future_wait(runtime, exchanges[i].future, -1, NULL, 0), NULL);
        compare_with_twin("tasks", &mlp, exchanges[i].input, exchanges[i].output);
    }
    mlp_unload(&mlp);
    tct_close(runtime);
}
