/* The supervisor's rounds, and leaving the safe state. */
#include "cycle/safety/supervisor.h"

#include "runtime/core/context.h"
#include "runtime/core/error.h"
#include "runtime/core/poll.h"
#include "runtime/core/rcu.h"
#include "runtime/core/text.h"

#include <tactus/units.h>

/* So that a fault is handled even if whoever latched it is frozen before its wake. */
static const int64_t LONGEST_SLEEP_NS = 100 * TCT_MS;

/* How often it looks whether a loop that it demoted has come back. */
static const int64_t OVERDUE_POLL_NS = TCT_MS;

static HAL_THREAD_LOCAL const struct supervisor *current;

void supervisor_init(struct supervisor *supervisor, struct tct_runtime *runtime, const struct run *run)
{
    supervisor->runtime = runtime;
    supervisor->run = run;
    supervisor->next_round_ns = TCT_FOREVER;
    pthread_mutex_init(&supervisor->rearm_lock, NULL);
    event_source_init(&supervisor->faults, &runtime->events, TCT_EVENT_FAULT, event_describe_by_text,
                      runtime->telemetry.run->head.name);
    supervisor->faults.text = supervisor->reported.message;
}

void supervisor_destroy(struct supervisor *supervisor)
{
    pthread_mutex_destroy(&supervisor->rearm_lock);
}

/* What a look at every cycle finds. */
struct survey {
    int64_t next_ns;
    bool all_on_time;
    bool needs_tending;
};

static struct survey survey_cycles(struct supervisor *supervisor, int64_t now_ns)
{
    const bool is_virtual = supervisor->runtime->clock.is_virtual;
    struct survey survey = {is_virtual ? TCT_FOREVER : now_ns + LONGEST_SLEEP_NS, true, false};
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = roster_next(&supervisor->run->roster, &at));) {
        const struct debt debt = watch_debt(cycle, now_ns);
        survey.next_ns = min_i64(survey.next_ns, watch_raise_alarms(cycle, debt, now_ns));
        /* A tick that is not owed yet, as one that a descriptor will release, cannot be overdue any sooner than this.
         */
        if (!is_virtual && (cycle->config.trigger == TCT_TRIGGER_FD || cycle->config.thread == TCT_THREAD_CALLER))
            survey.next_ns = min_i64(survey.next_ns, now_ns + cycle->watch.alarm_ns);
        survey.all_on_time &= now_ns - debt.due_ns <= max_i64(cycle->config.deadline_ns, supervisor->heartbeat_ns);
        survey.needs_tending |= watch_is_past_alarm(&cycle->watch, debt, now_ns) ||
                                atomic_load_explicit(&cycle->demoted, memory_order_relaxed);
    }
    rcu_leave();
    return survey;
}

static void tend_priorities(struct supervisor *supervisor)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = roster_next(&supervisor->run->roster, &at));)
        watch_tend_priority(cycle);
    rcu_leave();
}

static void handle_fault(struct supervisor *supervisor)
{
    struct tct_fault_info fault;
    if (fault_read(supervisor->runtime->fault, NULL) == supervisor->taken_up)
        return;
    const uint64_t number = fault_read(supervisor->runtime->fault, &fault);
    if (number == 0)
        return;
    supervisor->taken_up = number;
    if (event_source_is_idle(&supervisor->faults))
        supervisor->reported = fault;
    event_raise(&supervisor->faults, &(struct occurrence){.status = TCT_FAULTED, .code = fault.code});
    if (supervisor->handler)
        supervisor->handler(&fault, supervisor->handler_context);
    atomic_store(&supervisor->handled, number);
}

/* Gives the time of the next. */
static int64_t beat(struct supervisor *supervisor, bool all_on_time, int64_t now_ns)
{
    const struct run *run = supervisor->run;
    if (!supervisor->heartbeat || atomic_load(&run->stop_ns) != TCT_FOREVER || now_ns >= atomic_load(&run->end_ns))
        return TCT_FOREVER;
    if (now_ns < supervisor->next_beat_ns)
        return supervisor->next_beat_ns;
    if (all_on_time && !fault_is_latched(supervisor->runtime->fault))
        supervisor->heartbeat(supervisor->heartbeat_context);
    const int64_t beats = (now_ns - supervisor->next_beat_ns) / supervisor->heartbeat_ns + 1;
    return supervisor->next_beat_ns += beats * supervisor->heartbeat_ns;
}

void supervisor_round(struct supervisor *supervisor)
{
    struct tct_runtime *runtime = supervisor->runtime;
    supervisor->alerts_seen = atomic_load(&runtime->alerts);
    supervisor->next_round_ns = TCT_FOREVER;
    if (!atomic_load(&supervisor->on_duty))
        return;
    const struct supervisor *outer = current;
    const struct tct_runtime *served = context_serving;
    current = supervisor;
    context_serving = runtime;

    const int64_t now_ns = clock_now(&runtime->clock);
    struct survey survey = survey_cycles(supervisor, now_ns);
    /* Before the handler, which may take its time, or wait for a thread that is being starved. */
    if (survey.needs_tending && !runtime->clock.is_virtual) {
        tend_priorities(supervisor);
        survey.next_ns = min_i64(survey.next_ns, now_ns + OVERDUE_POLL_NS);
    }
    handle_fault(supervisor);
    supervisor->next_round_ns = min_i64(survey.next_ns, beat(supervisor, survey.all_on_time, now_ns));
    current = outer;
    context_serving = served;
}

static void supervise(void *argument)
{
    struct supervisor *supervisor = argument;
    rcu_prepare_thread();
    hal_minimize_timer_slack();
    for (bool last = false; !last;) {
        last = atomic_load(&supervisor->quitting);
        supervisor_round(supervisor);
        if (!atomic_load(&supervisor->quitting))
            hal_wait(&supervisor->runtime->alerts, supervisor->alerts_seen, supervisor->next_round_ns);
    }
    hal_set_fifo(0, 0); /* ending a thread takes locks and frees memory */
}

int supervisor_start(struct supervisor *supervisor, const cpu_set_t *cpus)
{
    atomic_store(&supervisor->quitting, false);
    if (supervisor->runtime->clock.is_virtual)
        return 0;
    const struct side_thread_setup setup = {"tct-supervisor", SUPERVISOR_STACK_BYTES, cpus, .sets_priorities = true};
    return side_thread_start(&supervisor->thread, supervisor->runtime, setup, supervise, supervisor);
}

void supervisor_begin(struct supervisor *supervisor)
{
    supervisor->next_beat_ns = supervisor->run->epoch_ns;
    atomic_store(&supervisor->on_duty, true);
    runtime_alert_supervisor(supervisor->runtime);
}

bool supervisor_stop(struct supervisor *supervisor, int64_t until_ns)
{
    atomic_store(&supervisor->quitting, true);
    runtime_alert_supervisor(supervisor->runtime);
    if (supervisor->runtime->clock.is_virtual)
        supervisor_round(supervisor);
    if (!side_thread_join(&supervisor->thread, until_ns))
        return false;
    atomic_store(&supervisor->on_duty, false);
    return true;
}

/* Why the cycle would fault again at once, or NULL. */
static const char *objection_to_rearming(struct tct_cycle *cycle, int64_t now_ns)
{
    const struct debt debt = watch_debt(cycle, now_ns);
    if (watch_is_past_alarm(&cycle->watch, debt, now_ns))
        return "its tick has still not ended";
    if (atomic_load(&cycle->gate) != GATE_OPEN)
        return NULL;
    if (atomic_load_explicit(&cycle->trigger.silent, memory_order_relaxed))
        return "its trigger is still silent, or is not being read by a task with \"when: always\"";
    if (counter_read(&cycle->record->sync.state) == TCT_SYNC_LOST)
        return "it has not found its lock again, which takes reports from a task with \"when: always\"";
    return NULL;
}

/* Under the rearm lock. The commands that a slow cycle has not dropped yet stay void. */
static enum tct_status leave_safe_state(struct supervisor *supervisor, uint64_t state, struct tct_error *error)
{
    const int64_t now_ns = clock_now(&supervisor->runtime->clock);
    enum tct_status status = TCT_OK;
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; status == TCT_OK && (cycle = roster_next(&supervisor->run->roster, &at));) {
        const char *objection = objection_to_rearming(cycle, now_ns);
        if (objection)
            status =
                FAIL(error, TCT_FAULTED, "cycle \"%s\" is not ready to be re-armed: %s", cycle->config.name, objection);
        inbox_void_backlog(&cycle->inbox);
    }
    rcu_leave();
    if (status == TCT_OK && !fault_try_clear(supervisor->runtime->fault, state))
        return FAIL(error, TCT_FAULTED, "another cause for a fault came during this call");
    return status;
}

enum tct_status supervisor_rearm(struct supervisor *supervisor, struct tct_error *error)
{
    struct tct_runtime *runtime = supervisor->runtime;
    const uint64_t state = atomic_load(&runtime->fault->state);
    const uint64_t number = fault_number(state);
    if (number == 0)
        return TCT_OK;
    if (current == supervisor && number != supervisor->taken_up)
        return FAIL(error, TCT_FAULTED, "the handler has yet to run for this fault");
    if (current != supervisor && runtime->clock.is_virtual)
        supervisor_round(supervisor);
    const int64_t until_ns = hal_now() + runtime->stop_timeout_ns;
    while (current != supervisor && atomic_load(&supervisor->on_duty) && atomic_load(&supervisor->handled) != number &&
           fault_read(runtime->fault, NULL) == number)
        if (!poll_pause(until_ns))
            return FAIL(error, TCT_STUCK, "the fault handler has not returned");

    pthread_mutex_lock(&supervisor->rearm_lock);
    enum tct_status status = fault_is_latched(runtime->fault) ? leave_safe_state(supervisor, state, error) : TCT_OK;
    pthread_mutex_unlock(&supervisor->rearm_lock);
    return status;
}
