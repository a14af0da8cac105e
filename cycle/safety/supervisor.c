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

static void describe_fault(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "%s", source->text);
}

void supervisor_init(struct supervisor *supervisor, struct tct_runtime *runtime, const struct run *run)
{
    supervisor->runtime = runtime;
    supervisor->run = run;
    supervisor->next_round_ns = TCT_FOREVER;
    pthread_mutex_init(&supervisor->rearm_lock, NULL);
    event_source_init(&supervisor->faults, &runtime->events, TCT_EVENT_FAULT, describe_fault,
                      runtime->telemetry.run->head.name);
    supervisor->faults.text = supervisor->reported.message;
}

void supervisor_destroy(struct supervisor *supervisor)
{
    pthread_mutex_destroy(&supervisor->rearm_lock);
}

static size_t place_of(const struct supervisor *supervisor, const struct tct_cycle *cycle)
{
    size_t place = 0;
    while (atomic_load_explicit(&supervisor->cycles[place], memory_order_relaxed) != cycle)
        place++;
    return place;
}

void supervisor_add(struct supervisor *supervisor, struct tct_cycle *cycle)
{
    size_t place = place_of(supervisor, NULL);
    atomic_store(&supervisor->cycles[place], cycle);
    if (place == atomic_load(&supervisor->places_used))
        atomic_store(&supervisor->places_used, place + 1);
}

void supervisor_remove(struct supervisor *supervisor, const struct tct_cycle *cycle)
{
    atomic_store(&supervisor->cycles[place_of(supervisor, cycle)], NULL);
}

struct tct_cycle *supervisor_next_cycle(const struct supervisor *supervisor, size_t *at)
{
    struct tct_cycle *cycle = NULL;
    while (!cycle && *at < atomic_load(&supervisor->places_used))
        cycle = atomic_load(&supervisor->cycles[(*at)++]);
    return cycle;
}

/* What a look at every cycle finds. */
struct survey {
    int64_t next_ns;
    bool all_on_time;
    bool needs_tending;
};

static bool is_overdue(const struct tct_cycle *cycle, struct debt debt, int64_t now_ns)
{
    return now_ns - debt.due_ns >= cycle->watch.alarm_ns;
}

static struct survey survey_cycles(struct supervisor *supervisor, int64_t now_ns)
{
    const bool is_virtual = supervisor->runtime->clock.is_virtual;
    struct survey survey = {is_virtual ? TCT_FOREVER : now_ns + LONGEST_SLEEP_NS, true, false};
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = supervisor_next_cycle(supervisor, &at));) {
        const struct debt debt = watch_debt(cycle, now_ns);
        survey.next_ns = min_i64(survey.next_ns, watch_raise_alarms(cycle, debt, now_ns));
        /* A tick that is not owed yet, as one that a descriptor will release, cannot be overdue any sooner than this.
         */
        if (!is_virtual && (cycle->config.trigger == TCT_TRIGGER_FD || cycle->config.thread == TCT_THREAD_CALLER))
            survey.next_ns = min_i64(survey.next_ns, now_ns + cycle->watch.alarm_ns);
        survey.all_on_time &= now_ns - debt.due_ns <= max_i64(cycle->config.deadline_ns, supervisor->heartbeat_ns);
        survey.needs_tending |= (is_overdue(cycle, debt, now_ns) && debt.doing != DOING_UNATTACHED) ||
                                atomic_load_explicit(&cycle->demoted, memory_order_relaxed);
    }
    rcu_leave();
    return survey;
}

/* A tick that spins would starve the loops below it, their fault tasks too, and with one CPU the whole program. So
 * while it is overdue its thread is an ordinary one. It keeps its CPU, where it thus loses only what others need. */
static void tend_priority(struct tct_cycle *cycle, int64_t now_ns)
{
    if (pthread_mutex_trylock(&cycle->thread_lock) != 0)
        return;
    const pid_t tid = atomic_load(&cycle->tid);
    const struct debt debt = watch_debt(cycle, now_ns);
    const bool hogs = is_overdue(cycle, debt, now_ns) && debt.doing != DOING_NOTHING && debt.doing != DOING_UNATTACHED;
    const int priority = atomic_load_explicit(&cycle->record->priority, memory_order_relaxed);
    const bool is_there = tid != 0 && (cycle->config.thread == TCT_THREAD_CALLER || debt.doing != DOING_UNATTACHED);
    if (hogs != atomic_load_explicit(&cycle->demoted, memory_order_relaxed) && priority > 0) {
        int failure = is_there ? hal_set_fifo(tid, hogs ? 0 : priority) : 0;
        if (!failure)
            atomic_store_explicit(&cycle->demoted, hogs, memory_order_relaxed);
    }
    pthread_mutex_unlock(&cycle->thread_lock);
}

static void tend_priorities(struct supervisor *supervisor)
{
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; (cycle = supervisor_next_cycle(supervisor, &at));)
        tend_priority(cycle, hal_now());
    rcu_leave();
}

static void handle_fault(struct supervisor *supervisor)
{
    struct tct_fault_info fault;
    if (fault_read(supervisor->runtime->fault, NULL) <= atomic_load(&supervisor->handled))
        return;
    const uint64_t number = fault_read(supervisor->runtime->fault, &fault);
    if (number == 0)
        return;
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
    if (is_overdue(cycle, debt, now_ns) && debt.doing != DOING_UNATTACHED)
        return "its tick has still not ended";
    if (atomic_load(&cycle->gate) != GATE_OPEN)
        return NULL;
    if (atomic_load_explicit(&cycle->trigger.silent, memory_order_relaxed))
        return "its trigger is still silent";
    if (counter_read(&cycle->record->sync.state) == TCT_SYNC_LOST)
        return "it has not found its lock again";
    return NULL;
}

/* Under the rearm lock. The commands that a slow cycle has not dropped yet stay void. */
static enum tct_status leave_safe_state(struct supervisor *supervisor, struct tct_error *error)
{
    const int64_t now_ns = clock_now(&supervisor->runtime->clock);
    enum tct_status status = TCT_OK;
    size_t at = 0;
    rcu_enter();
    for (struct tct_cycle *cycle; status == TCT_OK && (cycle = supervisor_next_cycle(supervisor, &at));) {
        const char *objection = objection_to_rearming(cycle, now_ns);
        if (objection)
            status =
                FAIL(error, TCT_FAULTED, "cycle \"%s\" is not ready to be re-armed: %s", cycle->config.name, objection);
        inbox_void_backlog(&cycle->inbox);
    }
    rcu_leave();
    if (status == TCT_OK)
        fault_clear(supervisor->runtime->fault);
    return status;
}

enum tct_status supervisor_rearm(struct supervisor *supervisor, struct tct_error *error)
{
    struct tct_runtime *runtime = supervisor->runtime;
    const uint64_t number = fault_read(runtime->fault, NULL);
    if (number == 0)
        return TCT_OK;
    if (current != supervisor && runtime->clock.is_virtual)
        supervisor_round(supervisor);
    const int64_t until_ns = hal_now() + runtime->patience_ns;
    while (current != supervisor && atomic_load(&supervisor->on_duty) && atomic_load(&supervisor->handled) < number)
        if (!poll_pause(until_ns))
            return FAIL(error, TCT_STUCK, "the fault handler has not returned");

    pthread_mutex_lock(&supervisor->rearm_lock);
    /* If another thread has re-armed meanwhile, a fault that is latched now is one that this caller has not seen. */
    const uint64_t latched = fault_read(runtime->fault, NULL);
    enum tct_status status = TCT_OK;
    if (latched == number)
        status = leave_safe_state(supervisor, error);
    else if (latched != 0)
        status = FAIL(error, TCT_FAULTED, "a new fault was latched meanwhile");
    pthread_mutex_unlock(&supervisor->rearm_lock);
    return status;
}
