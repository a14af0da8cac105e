/* Swapping a task's function while it runs. */
#include "support/rig.h"

#include <stdlib.h>

static struct tct_runtime *runtime;
static struct tct_error error;
static struct probe old, new;

#define SERVO "stop_timeout: 50ms\ncycles: [{name: servo, rate: 1kHz, tasks: [{name: control}]}]"

static int refuse_to_start(void *context)
{
    return 7;
}

TEST(a_swap_comes_between_two_ticks_with_its_hooks_around_it)
{
    runtime = open_sim(SERVO);
    bind_probe(runtime, "servo.control", &old);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_sim_advance(runtime, 3 * TCT_MS));
    assert_status(
        tct_bind_hooks(runtime, "servo.control", &(struct tct_binding){do_nothing, .start = refuse_to_start}, NULL),
        TCT_TASK_FAILED);
    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
    ck_assert(old.runs == 5 && old.stops == 0);

    struct probe passed_over = {0};
    bind_probe(runtime, "servo.control", &passed_over);
    bind_probe(runtime, "servo.control", &new);
    ck_assert(old.stops == 1 && passed_over.starts == 1 && passed_over.stops == 1 && new.starts == 1);
    assert_ok(tct_sim_advance(runtime, 5 * TCT_MS));
    assert_ok(tct_stop(runtime, NULL));
    ck_assert(old.runs == 5 && passed_over.runs == 0 && new.runs == 5 && old.stops == 1 && new.stops == 1);
    ck_assert(new.ticks[0].slot == 5 && new.ticks[0].dt_ns == TCT_MS &&stats_of(runtime, "servo").skipped == 0);
    tct_close(runtime);
}

static _Atomic uint64_t runs;

static int use_context(const struct tct_tick *tick, void *context)
{
    while (tct_now(runtime) < tick->start_ns + 30 * TCT_US)
        ++*(volatile int *)context;
    runs++;
    return 0;
}

/* The sanitizers see any use of a context after its swap has returned. */
TEST(the_old_context_is_free_on_return_and_every_tick_runs_one_function)
{
    runtime = open_real("cycles: [{name: servo, rate: 5kHz, spin: off, tasks: [{name: control}]}]");
    int *context = calloc(1, sizeof *context);
    assert_ok(tct_bind(runtime, "servo.control", use_context, context, NULL));
    assert_ok(tct_start(runtime, NULL));
    while (runs < 2000) {
        int *next = calloc(1, sizeof *next);
        if (tct_bind(runtime, "servo.control", use_context, next, NULL) != TCT_OK)
            ck_abort();
        free(context);
        context = next;
    }
    assert_ok(tct_stop(runtime, NULL));
    ck_assert_uint_eq(runs, stats_of(runtime, "servo").ticks);
    free(context);
    tct_close(runtime);
}

static atomic_bool let_go;

static int hang(const struct tct_tick *tick, void *context)
{
    runs++;
    await(let_go);
    return 0;
}

TEST(a_stuck_task_keeps_its_function)
{
    runtime = open_real(SERVO);
    assert_ok(tct_bind(runtime, "servo.control", hang, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    await(runs == 1);
    const struct tct_binding binding = probe_binding(runtime, &new);
    assert_status(tct_bind_hooks(runtime, "servo.control", &binding, &error), TCT_STUCK);
    assert_has(error.message, "\"servo.control\" has not returned");
    let_go = true;
    await(runs > 3);
    ck_assert(new.runs == 0 && new.starts == 1 && new.stops == 1);
    tct_close(runtime);
}
