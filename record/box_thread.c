/* The thread that looks after the black box. */
#include "record/box_thread.h"

#include "base/rcu.h"
#include "data/kinds/channel_requests.h"
#include "data/params/params.h"
#include "record/saver.h"

#include <errno.h>
#include <stdlib.h>

static const int64_t BEFORE_FAULT_NS = 10 * TCT_S;
static const int64_t AFTER_FAULT_NS = 2 * TCT_S;

/* Of the times around faults that come close together, so that the later has a snapshot to be replayed from. */
static const int64_t OVERLAP_NS = TCT_S;

static const int64_t IDLE_NS = 50 * TCT_MS;
static const int64_t BUSY_NS = 10 * TCT_MS;

struct rounds {
    struct black_box *black_box;
    struct keeping keeping;
    uint64_t faults;      /* that have been seen */
    bool is_another_owed; /* for a fault that came while the time around an earlier one was being kept */
    uint64_t params_progress;
    int64_t sweep_ns; /* between two looks at what peers have written */
    int64_t publication_due_ns;
    bool has_lost_name;
};

static int64_t now_of(const struct rounds *rounds)
{
    return kernel_now(rounds->black_box->runtime->kernel);
}

/* Often enough that the ring has them, but never in a ring that is standing still. */
static void tell_params(struct rounds *rounds, bool regardless)
{
    const struct box *box = rounds->black_box->box;
    struct params *params = params_of(rounds->black_box->runtime);
    const bool is_due = lanes_progress(&box->lanes) - rounds->params_progress >= box->choice.ring_bytes / 8;
    if (!regardless && !is_due)
        return;
    pthread_mutex_lock(&params->lock);
    params_tell_box(params);
    pthread_mutex_unlock(&params->lock);
    rounds->params_progress = lanes_progress(&box->lanes);
}

/* The runtime's own histories of misses, events and log lines will have moved on by the time of a dump. */
static void put_report(const struct rounds *rounds)
{
    struct black_box *black_box = rounds->black_box;
    json_t *report = black_box->report(black_box->runtime);
    char *text = json_dumps(report, JSON_COMPACT);
    if (text)
        box_put_bytes(black_box->box, (struct entry){.kind = ENTRY_REPORT, .time_ns = now_of(rounds)}, text,
                      strlen(text));
    free(text);
    json_decref(report);
}

static void begin_keeping(struct rounds *rounds, int64_t fault_ns, int64_t before_ns)
{
    keeping_open(&rounds->keeping, fault_ns - before_ns, fault_ns, now_of(rounds) + AFTER_FAULT_NS);
    keeping_advance(&rounds->keeping, now_of(rounds));
    tell_params(rounds, true);
    put_report(rounds);
}

static void finish_keeping(struct rounds *rounds)
{
    put_report(rounds);
    keeping_advance(&rounds->keeping, now_of(rounds));
    rounds->keeping.is_open = false;
    saver_ask(rounds->black_box, rounds->keeping.from_ns);
}

/* A crash counts also when a fault is latched already. */
static void look_for_fault(struct rounds *rounds)
{
    const struct fault_latch *latch = &rounds->black_box->runtime->fault;
    const uint64_t faults = fault_count(fault_state(latch));
    const bool is_new = faults != rounds->faults;
    const bool is_new_crash = atomic_load(&rounds->black_box->runtime->has_crashed) &&
                              !atomic_exchange(&rounds->black_box->has_kept_crash, true);
    if (!is_new && !is_new_crash)
        return;
    rounds->faults = faults;
    struct tct_fault_info fault;
    if (rounds->keeping.is_open)
        rounds->is_another_owed = true;
    else
        begin_keeping(rounds, is_new && fault_read(latch, &fault) ? fault.time_ns : now_of(rounds), BEFORE_FAULT_NS);
}

static void keep(struct rounds *rounds)
{
    look_for_fault(rounds);
    if (!rounds->keeping.is_open || !keeping_advance(&rounds->keeping, now_of(rounds)))
        return;
    finish_keeping(rounds);
    if (rounds->is_another_owed)
        begin_keeping(rounds, now_of(rounds), OVERLAP_NS);
    rounds->is_another_owed = false;
}

/* It looks as often as keeps the fullest feed about a quarter full. */
static void sweep(struct rounds *rounds)
{
    const double fullest = channels_sweep(rounds->black_box->runtime);
    if (fullest < 0)
        rounds->sweep_ns = IDLE_NS;
    else if (fullest > 0.25)
        rounds->sweep_ns = max_i64(min_i64(rounds->sweep_ns, BUSY_NS) / 4, TCT_MS / 2);
    else if (fullest < 0.1)
        rounds->sweep_ns = min_i64(rounds->sweep_ns + rounds->sweep_ns / 8, BUSY_NS);
}

static void keep_published(struct rounds *rounds)
{
    struct black_box *black_box = rounds->black_box;
    struct tct_error why;
    if (now_of(rounds) < rounds->publication_due_ns)
        return;
    const bool has_lost_name = publication_keep(&black_box->publication, &black_box->box->lanes.memory, &why) != TCT_OK;
    if (has_lost_name && !rounds->has_lost_name)
        black_box_complain(black_box, "the black box's file was removed, and no new reader can find it", &why);
    rounds->has_lost_name = has_lost_name;
    rounds->publication_due_ns = now_of(rounds) + (has_lost_name ? TCT_S : BUSY_NS);
}

static void run(void *argument)
{
    struct rounds *rounds = argument;
    struct black_box *black_box = rounds->black_box;
    struct tct_runtime *runtime = black_box->runtime;
    rcu_prepare_thread();
    tell_params(rounds, true);
    for (bool is_last = false; !is_last;) {
        const uint32_t alerts = atomic_load(&runtime->alerts);
        is_last = atomic_load(&black_box->thread_quits);
        sweep(rounds);
        keep(rounds);
        tell_params(rounds, false);
        keep_published(rounds);
        const int64_t pause_ns = min_i64(rounds->sweep_ns, rounds->keeping.is_open ? BUSY_NS : IDLE_NS);
        if (!is_last)
            kernel_wait(runtime->kernel, &runtime->alerts, alerts, now_of(rounds) + pause_ns);
    }
    if (rounds->keeping.is_open)
        finish_keeping(rounds);
    free(rounds);
}

int box_thread_start(struct black_box *black_box)
{
    struct rounds *rounds = calloc(1, sizeof *rounds);
    if (!rounds)
        return ENOMEM;
    rounds->black_box = black_box;
    rounds->keeping.memory = &black_box->box->lanes.memory;
    rounds->sweep_ns = BUSY_NS;
    const struct side_thread_setup setup = {"tct-box", BLACK_BOX_STACK_BYTES, .cpus = &black_box->cpus};
    const int failure = side_thread_start(&black_box->thread, black_box->runtime, setup, run, rounds);
    if (failure)
        free(rounds);
    return failure;
}

void box_thread_ask_to_end(struct black_box *black_box)
{
    atomic_store(&black_box->thread_quits, true);
    runtime_alert(black_box->runtime);
}
