/* The longest that a 1 kHz servo goes without a tick or the beginning of its stop hook, when SIGTERM comes while some
 * other part of the program is holding the stop up. */
#include "bench.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    TRIALS = 10, /* of each trouble, half of them with a fault task in the servo */
    TROUBLE_US = 40000,
};

enum trouble {
    NOTHING,
    SOLVE,
    STOP_HOOK,
    CALLBACK,
    EDIT,
    TROUBLES
};

static enum trouble trouble;
static atomic_bool is_armed, is_in_trouble;
static _Atomic int64_t heard_ns, worst_ns;

static void hear(void *context)
{
    (void)context;
    const int64_t time_ns = now_ns();
    if (is_in_trouble && time_ns - heard_ns > worst_ns)
        worst_ns = time_ns - heard_ns;
    heard_ns = time_ns;
}

static int tick_servo(const struct tct_tick *tick, void *context)
{
    (void)tick;
    hear(context);
    return 0;
}

static void sleep_in(enum trouble place)
{
    if (trouble != place)
        return;
    is_in_trouble = true;
    for (const int64_t until_ns = now_ns() + TROUBLE_US * TCT_US; now_ns() < until_ns;)
        usleep(1000);
}

static int solve(const struct tct_tick *tick, void *context)
{
    (void)tick, (void)context;
    if (trouble != SOLVE || !atomic_exchange(&is_armed, false))
        return 0;
    is_in_trouble = true;
    for (const int64_t until_ns = now_ns() + TROUBLE_US * TCT_US; now_ns() < until_ns;)
        continue;
    return 0;
}

static void stop_planner(void *context)
{
    (void)context;
    sleep_in(STOP_HOOK);
}

static void on_event(const struct tct_event *event, void *context)
{
    (void)context;
    if (event->kind == TCT_EVENT_LOG)
        sleep_in(CALLBACK);
}

static int start_slowly(void *context)
{
    (void)context;
    sleep_in(EDIT);
    return 0;
}

static void *edit(void *runtime)
{
    const struct tct_task_config task = {"added", .binding = {solve, .start = start_slowly}};
    if (trouble == EDIT)
        tct_task_add(runtime, "planner", &task, NULL);
    return NULL;
}

static struct tct_runtime *open_robot(bool damps)
{
    const struct tct_task_config servo[] = {{"control", .binding = {tick_servo, .stop = hear}},
                                            {"damp", .binding = {.run = tick_servo}, .when = TCT_WHEN_FAULT}};
    const struct tct_task_config planner = {"solve", .binding = {solve, .stop = stop_planner}};
    const struct tct_cycle_config cycles[] = {{"servo", TCT_MS, .tasks = servo, .task_count = damps ? 2 : 1},
                                              {"planner", 10 * TCT_MS, .tasks = &planner, .task_count = 1}};
    struct tct_runtime *runtime;
    struct tct_error error;
    use_all_cpus(true);
    must(tct_open_table(&(struct tct_table){LOOP_RUNTIME, .cycles = cycles, .cycle_count = 2}, TCT_TIME_REAL, &runtime,
                        &error),
         &error);
    use_all_cpus(false);
    must(tct_handle_signals(runtime, &error), &error);
    must(tct_event_callback(runtime, on_event, NULL), NULL);
    return runtime;
}

static double trial_ms(bool damps)
{
    struct tct_error error;
    struct tct_runtime *runtime = open_robot(damps);
    is_in_trouble = false;
    heard_ns = worst_ns = 0;
    must(tct_start(runtime, &error), &error);
    while (heard_ns == 0)
        usleep(1000);

    pthread_t editor;
    is_armed = true;
    tct_log(runtime, "for the callback");
    if (pthread_create(&editor, NULL, edit, runtime) != 0)
        die("cannot start a thread");
    while (!is_in_trouble && trouble != NOTHING && trouble != STOP_HOOK)
        usleep(500);
    is_in_trouble = true;
    kill(getpid(), SIGTERM);
    must(tct_wait(runtime, -1, &error), &error);
    pthread_join(editor, NULL);
    must(tct_close(runtime), NULL);
    return (double)worst_ns / 1e6;
}

static void one_round(json_t *figures)
{
    static const char *const names[TROUBLES] = {"nothing", "a solve", "a stop hook", "the callback", "an edit"};
    double of_all_ms = 0;
    for (trouble = NOTHING; trouble < TROUBLES; trouble++) {
        double longest_ms = 0;
        for (int i = 0; i < TRIALS; i++)
            longest_ms = fmax(longest_ms, trial_ms(i % 2));
        add_figure(figures, names[trouble], "worst gap ms", longest_ms);
        of_all_ms = fmax(of_all_ms, longest_ms);
    }
    add_figure(figures, "any", "worst gap ms", of_all_ms);
}

const struct benchmark stop_gap = {
    "stop",    "the servo's longest silence in a stop that is held up by",          true,
    one_round, (const struct target[]){{"any worst gap ms", NULL, 10, false}, {0}},
};
