/* A robot on virtual time. */
#include "parts.h"

#include "executor/runtime.h"

#include <string.h>

struct tct_runtime *runtime;
struct tct_error error;
char order[64];

struct part servo = {'s'}, damp = {'d'}, sit = {'t'}, planner = {'p'}, logger = {'l'};

void sleep_for(int64_t duration_ns)
{
    const _Atomic uint32_t word = 0;
    if (duration_ns > 0)
        kernel_wait(runtime->kernel, &word, 0, tct_now(runtime) + duration_ns);
}

static void hear(struct part *part)
{
    const int64_t gap_ns = tct_now(runtime) - part->heard_ns;
    part->worst_gap_ns = gap_ns > part->worst_gap_ns ? gap_ns : part->worst_gap_ns;
    part->heard_ns = tct_now(runtime);
}

int run_part(const struct tct_tick *tick, void *context)
{
    struct part *part = context;
    ck_assert_msg(part->stops < part->starts, "%c ran after its stop hook", part->letter);
    hear(part);
    if (part == &damp || part == &sit)
        hear(&servo);
    part->runs++;
    part->last = *tick;
    tct_sim_spend(runtime, part->tick_ns);
    return 0;
}

int start_part(void *context)
{
    struct part *part = context;
    part->starts++;
    part->heard_ns = tct_now(runtime);
    return 0;
}

void stop_part(void *context)
{
    struct part *part = context;
    hear(part);
    order[strlen(order)] = part->letter;
    part->stops++;
    part->stopped_ns = tct_now(runtime);
    sleep_for(part->hook_ns);
}

struct tct_binding binding_of(struct part *part)
{
    return (struct tct_binding){run_part, part, start_part, stop_part};
}

void bind_if_there(const char *task, struct part *part)
{
    const struct tct_binding binding = binding_of(part);
    tct_bind_hooks(runtime, task, &binding, NULL);
}

void open_robot(const char *keys, const char *servo_tasks)
{
    char text[512];
    snprintf(text, sizeof text,
             "%s\ncycles:\n- {name: servo, rate: 1kHz, tasks: [{name: control}%s]}\n"
             "- {name: planner, rate: 10Hz, watchdog: off, tasks: [{name: plan}]}\n"
             "- {name: logger, rate: 100Hz, tasks: [{name: log}]}",
             keys, servo_tasks);
    runtime = open_sim(text);
    bind_if_there("servo.control", &servo);
    bind_if_there("servo.damp", &damp);
    bind_if_there("servo.sit", &sit);
    bind_if_there("planner.plan", &planner);
    bind_if_there("logger.log", &logger);
}

void start_robot(const char *keys, const char *servo_tasks)
{
    open_robot(keys, servo_tasks);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, MS(95)));
}

void advance(int64_t duration_ns)
{
    assert_ok(tct_sim_advance(runtime, duration_ns));
}

enum tct_status stop(bool by_request)
{
    if (by_request)
        tct_request_stop(runtime);
    return by_request ? tct_wait(runtime, -1, &error) : tct_stop(runtime, &error);
}
