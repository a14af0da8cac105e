/* The supervisor's rounds, and leaving the safe state. */
#include "cycle/supervisor/supervisor.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "hal/descriptor.h"

#include <unistd.h>

/* So that a fault is handled even if whoever latched it is frozen before its wake. */
static const int64_t LONGEST_SLEEP_NS = 100 * TCT_MS;

/* How often it looks whether a loop that it demoted has come back, and what is holding up a stop. */
static const int64_t OVERDUE_POLL_NS = TCT_MS;

void supervisor_init(struct supervisor *supervisor, struct tct_runtime *runtime, struct run *run)
{
    supervisor->runtime = runtime;
    supervisor->run = run;
    atomic_init(&supervisor->duty, DUTY_OVER);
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
    bool needs_new_priorities;
};

static struct survey survey_cycles(struct supervisor *supervisor, int64_t now_ns)
{
    struct survey survey = {now_ns + LONGEST_SLEEP_NS, true, false};
    size_t at = 0;
    rcu_enter();
    if (supervisor->guards_against_throttling)
        throttle_look(&supervisor->run->cycles, now_ns, &supervisor->throttle_looked_ns);
    for (struct tct_cycle *cycle; (cycle = slots_next(&supervisor->run->cycles, &at));) {
        const struct pending_tick pending = watch_pending_tick(cycle);
        survey.next_ns = min_i64(survey.next_ns, watch_raise_alarms(cycle, pending, now_ns));
        /* A tick that is not owed yet, as one that a descriptor will release, cannot be overdue any sooner
         * than this. */
        if (cycle->config.trigger != TCT_TRIGGER_TIMER || cycle->config.thread == TCT_THREAD_CALLER)
            survey.next_ns = min_i64(survey.next_ns, now_ns + cycle->watch.alarm_ns);
        survey.all_on_time &= now_ns - pending.due_ns <= max_i64(cycle->config.deadline_ns, supervisor->heartbeat_ns);
        survey.needs_new_priorities |= watch_needs_new_priority(cycle, pending, now_ns);
    }
    rcu_leave();
    return survey;
}

static void update_priorities(struct supervisor *supervisor)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = slots_next(&supervisor->run->cycles, &at));)
        watch_update_priority(cycle);
    rcu_leave();
}

static void interrupt_triggers(const struct run *run)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = slots_next(&run->cycles, &at));)
        trigger_interrupt(&cycle->trigger);
    rcu_leave();
}

static void announce(struct supervisor *supervisor, const struct tct_fault_info *fault, bool will_be_handled)
{
    interrupt_triggers(supervisor->run); /* a loop that is waiting for input has fault tasks to run */
    if (event_source_is_idle(&supervisor->faults))
        supervisor->reported = *fault;
    event_raise(&supervisor->faults, &(struct occurrence){.status = TCT_FAULTED, .code = fault->code});
    if (will_be_handled || atomic_load(&supervisor->has_unheard))
        return;
    supervisor->unheard = *fault;
    atomic_store(&supervisor->has_unheard, true);
    service_wake(&supervisor->runtime->service);
}

static bool has_crashed(const struct supervisor *supervisor)
{
    return atomic_load(&supervisor->runtime->has_crashed);
}

static bool handles_faults(const struct supervisor *supervisor, int duty)
{
    return duty == DUTY_ON || duty == DUTY_FINISHING || (duty == DUTY_WAITING && has_crashed(supervisor));
}

static void handle_fault(struct supervisor *supervisor, int duty)
{
    const bool handles = handles_faults(supervisor, duty);
    const uint64_t latest = fault_read(&supervisor->runtime->fault, NULL);
    if (latest == (handles ? supervisor->taken_up : supervisor->announced) || (duty == DUTY_WAITING && !handles))
        return;
    struct tct_fault_info fault;
    const uint64_t number = fault_read(&supervisor->runtime->fault, &fault);
    if (number == 0)
        return;
    if (number != supervisor->announced)
        announce(supervisor, &fault, handles && supervisor->handler);
    supervisor->announced = number;
    if (!handles)
        return;
    supervisor->taken_up = number;
    if (supervisor->handler)
        supervisor->handler(&fault, supervisor->handler_context);
    atomic_store(&supervisor->handled, number);
}

/* Returns the time of the next. It goes on through a wind-down, in which the drives still need their power. */
static int64_t beat(struct supervisor *supervisor, bool all_on_time, int64_t now_ns)
{
    if (!supervisor->heartbeat || atomic_load(&supervisor->duty) != DUTY_ON || now_ns >= run_end_ns(supervisor->run))
        return TCT_FOREVER;
    if (now_ns < supervisor->next_beat_ns)
        return supervisor->next_beat_ns;
    if (all_on_time && !fault_is_latched(&supervisor->runtime->fault))
        supervisor->heartbeat(supervisor->heartbeat_context);
    const int64_t beats = (now_ns - supervisor->next_beat_ns) / supervisor->heartbeat_ns + 1;
    return supervisor->next_beat_ns += beats * supervisor->heartbeat_ns;
}

/* Whoever asks for a stop makes only one wake, which is for this thread. */
static void pass_on_stop(struct supervisor *supervisor)
{
    const int64_t asked_ns = atomic_load(&supervisor->run->asked_ns);
    const int64_t stop_ns = atomic_load(&supervisor->run->stop_ns);
    if (asked_ns != supervisor->seen_asked_ns || stop_ns != supervisor->seen_stop_ns)
        run_wake_loops(supervisor->run);
    supervisor->seen_asked_ns = asked_ns;
    supervisor->seen_stop_ns = stop_ns;
}

/* Returns the time of the next round. */
static int64_t do_round(struct supervisor *supervisor)
{
    int duty = atomic_load(&supervisor->duty);
    pass_on_stop(supervisor);
    const int64_t now_ns = kernel_now(supervisor->runtime->kernel);
    const int64_t settings_ns = settings_look(&supervisor->settings, now_ns);
    const struct survey survey = survey_cycles(supervisor, now_ns);
    /* Before the handler, which may take its time, or wait for a thread that is being starved. */
    if (survey.needs_new_priorities)
        update_priorities(supervisor);
    handle_fault(supervisor, duty);
    if (duty == DUTY_FINISHING)
        atomic_store(&supervisor->duty, DUTY_OVER);

    const int64_t wind_ns = run_wind_ns(supervisor->run);
    const int64_t watch_ns = survey.needs_new_priorities || now_ns >= wind_ns ? now_ns + OVERDUE_POLL_NS : wind_ns;
    return min_i64(min_i64(survey.next_ns, watch_ns),
                   min_i64(settings_ns, beat(supervisor, survey.all_on_time, now_ns)));
}

static void supervise(void *argument)
{
    struct supervisor *supervisor = argument;
    struct tct_runtime *runtime = supervisor->runtime;
    rcu_prepare_thread();
    supervisor->guards_against_throttling = runtime->kernel->host->throttles_real_time();
    for (uint32_t alerts; alerts = atomic_load(&runtime->alerts), !atomic_load(&supervisor->quitting);)
        kernel_wait(runtime->kernel, &runtime->alerts, alerts, do_round(supervisor));
    handle_fault(supervisor, DUTY_OVER);
    runtime->kernel->set_fifo(runtime->kernel, 0, 0); /* ending a thread takes locks and frees memory */
}

int supervisor_start(struct supervisor *supervisor, const cpu_set_t *cpus)
{
    supervisor->settings.priority = supervisor->settings.arrivals_tid = 0;
    atomic_store(&supervisor->quitting, false);
    atomic_store(&supervisor->duty, DUTY_WAITING);
    const struct side_thread_setup setup = {"tct-supervisor", SUPERVISOR_STACK_BYTES, cpus, .sets_priorities = true,
                                            .is_punctual = true};
    return side_thread_start(&supervisor->thread, supervisor->runtime, setup, supervise, supervisor);
}

void supervisor_begin(struct supervisor *supervisor)
{
    supervisor->next_beat_ns = supervisor->run->epoch_ns;
    atomic_store(&supervisor->duty, DUTY_ON);
    runtime_alert(supervisor->runtime);
}

void supervisor_finish_duty(struct supervisor *supervisor, int64_t until_ns)
{
    if (atomic_compare_exchange_strong(&supervisor->duty, &(int){DUTY_ON}, DUTY_FINISHING))
        runtime_alert(supervisor->runtime);
    while ((atomic_load(&supervisor->duty) == DUTY_FINISHING || !supervisor_is_up_to_date(supervisor)) &&
           !atomic_load(&supervisor->is_lost) && kernel_pause(supervisor->runtime->kernel, until_ns))
        continue;
}

void supervisor_resume_duty(struct supervisor *supervisor)
{
    if (!atomic_load(&supervisor->quitting))
        atomic_compare_exchange_strong(&supervisor->duty, &(int){DUTY_OVER}, DUTY_FINISHING);
}

bool supervisor_stop(struct supervisor *supervisor)
{
    const bool is_held_up = atomic_load(&supervisor->duty) == DUTY_FINISHING;
    atomic_store(&supervisor->quitting, true);
    runtime_alert(supervisor->runtime);
    const int64_t now_ns = kernel_now(supervisor->runtime->kernel);
    if (!side_thread_join(&supervisor->thread, is_held_up ? now_ns : now_ns + supervisor->runtime->stop_timeout_ns))
        return false;
    atomic_store(&supervisor->duty, DUTY_OVER);
    return true;
}

bool supervisor_is_up_to_date(const struct supervisor *supervisor)
{
    const uint64_t number = fault_read(&supervisor->runtime->fault, NULL);
    return number == 0 || number == atomic_load(&supervisor->handled) ||
           !handles_faults(supervisor, atomic_load(&supervisor->duty));
}

void supervisor_stand_in(struct supervisor *supervisor)
{
    if (!atomic_load(&supervisor->is_lost))
        return;
    handle_fault(supervisor, atomic_load(&supervisor->duty));
    atomic_store(&supervisor->duty, DUTY_OVER);
}

/* It never waits: a line that finds no room is tried again in the next round. */
void supervisor_print_unheard_fault(struct supervisor *supervisor)
{
    if (!atomic_load(&supervisor->has_unheard))
        return;
    char line[512];
    snprintf(line, sizeof line, "tactus: %s: fault (%s): %s\n", supervisor->faults.owner,
             tct_fault_reason_name(supervisor->unheard.reason), supervisor->unheard.message);
    if (events_have_callback(&supervisor->runtime->events) || hal_try_write_line(STDERR_FILENO, line))
        atomic_store(&supervisor->has_unheard, false);
}

/* Why the cycle would fault again at once, or NULL. */
static const char *objection_to_rearming(struct tct_cycle *cycle, bool is_required, int64_t now_ns)
{
    const struct pending_tick pending = watch_pending_tick(cycle);
    if (watch_is_past_alarm(&cycle->watch, pending, now_ns))
        return "its tick has still not ended";
    if (atomic_load(&cycle->state) != LOOP_RUNNING)
        return NULL;
    if (is_required && atomic_load(&cycle->lost) != 0)
        return "it has not got its CPU or priority back";
    if (atomic_load(&cycle->run->lacks_lock))
        return "the runtime has not got its memory lock back";
    if (atomic_load(&cycle->run->lacks_irqs))
        return "the runtime has not got its irqs back";
    if (atomic_load_explicit(&cycle->trigger.silent, memory_order_relaxed))
        return cycle->config.trigger == TCT_TRIGGER_CHANNEL
                   ? "nothing has written its inputs again; for one that is from another runtime, the events say "
                     "whether that can be reached"
                   : "its trigger is still silent, or is not being read by a task with \"when: always\"";
    if (atomic_load_explicit(&cycle->sync_is_lost, memory_order_relaxed))
        return "it has not found its lock again, which takes reports from a task with \"when: always\"";
    return NULL;
}

/* Under the rearm lock. The commands that a slow cycle has not dropped yet stay void. */
static enum tct_status leave_safe_state(struct supervisor *supervisor, uint64_t state, struct tct_error *error)
{
    const int64_t now_ns = kernel_now(supervisor->runtime->kernel);
    enum tct_status status = TCT_OK;
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; status == TCT_OK && (cycle = slots_next(&supervisor->run->cycles, &at));) {
        const char *objection = objection_to_rearming(cycle, supervisor->settings.is_required, now_ns);
        if (objection)
            status =
                FAIL(error, TCT_FAULTED, "cycle \"%s\" is not ready to be re-armed: %s", cycle->config.name, objection);
        inbox_void_backlog(&cycle->inbox);
    }
    rcu_leave();
    if (status == TCT_OK && !fault_try_clear(&supervisor->runtime->fault, state))
        return FAIL(error, TCT_FAULTED, "another cause for a fault came during this call");
    fault_publish(&supervisor->runtime->fault, &supervisor->runtime->telemetry.run->fault);
    return status;
}

enum tct_status supervisor_rearm(struct supervisor *supervisor, int64_t patience_ns, struct tct_error *error)
{
    struct tct_runtime *runtime = supervisor->runtime;
    const uint64_t state = atomic_load(&runtime->fault.state);
    const uint64_t number = fault_number(state);
    if (number == 0)
        return TCT_OK;
    if (has_crashed(supervisor))
        return FAIL(error, TCT_FAULTED, "the process has crashed");
    if (supervisor->settings.is_required && atomic_load(&supervisor->settings.is_demoted) &&
        atomic_load(&supervisor->duty) == DUTY_ON)
        return FAIL(error, TCT_FAULTED, "the supervisor has not got its priority back");
    const bool is_handler = thread_context.thread == &supervisor->thread;
    if (is_handler && number != supervisor->taken_up)
        return FAIL(error, TCT_FAULTED, "the handler has yet to run for this fault");
    const int64_t until_ns = kernel_now(runtime->kernel) + patience_ns;
    while (!is_handler && !supervisor_is_up_to_date(supervisor) && fault_read(&runtime->fault, NULL) == number)
        if (!kernel_pause(runtime->kernel, until_ns))
            return FAIL(error, TCT_STUCK, "the fault handler has not returned");

    pthread_mutex_lock(&supervisor->rearm_lock);
    enum tct_status status = fault_is_latched(&runtime->fault) ? leave_safe_state(supervisor, state, error) : TCT_OK;
    pthread_mutex_unlock(&supervisor->rearm_lock);
    return status;
}
