/* Whether one cycle is alive and well. */
#include "cycle/safety/watch.h"

#include "cycle/cycle.h"
#include "runtime/core/context.h"
#include "runtime/core/text.h"
#include "runtime/core/util.h"

#include <tactus/units.h>

enum {
    STALL_PERIODS = 10
};

static const int64_t LEAST_STALL_NS = 100 * TCT_MS;
static const int64_t NOT_BEGUN_NS = TCT_FOREVER - 1;

static void describe_stall(const struct event_source *source, char *text, size_t size)
{
    const struct occurrence *first = &source->first;
    text_format(text, size, "a tick had not ended %s after its release: ", tct_duration_format(first->amount_ns).text);
    if (*first->task)
        text_append(text, size, "task \"%s\" had not returned", first->task);
    else
        text_append(text, size, "%s", cycle_doing_text(first->code));
    if (*first->executor)
        text_append(text, size, ", and cycle \"%s\" was ahead of it on its CPU", first->executor);
}

void watch_init(struct tct_cycle *cycle)
{
    struct watch *watch = &cycle->watch;
    watch->watchdog_ns = cycle->config.watchdog_ns ? cycle->config.watchdog_ns : TCT_FOREVER;
    watch->stall_ns = max_i64(LEAST_STALL_NS, STALL_PERIODS * cycle->period_ns);
    watch->alarm_ns = min_i64(watch->watchdog_ns, watch->stall_ns);
    watch->notice_ns =
        cycle->runtime->clock.is_virtual ? min_i64(watch->alarm_ns, cycle->config.deadline_ns + 1) : watch->alarm_ns;
    watch_restart(watch);
    event_source_init(&watch->stalls, &cycle->runtime->events, TCT_EVENT_STALL, describe_stall, cycle->config.name);
}

void watch_restart(struct watch *watch)
{
    watch->miss_count = 0;
    watch->held_until_ns = -1;
    atomic_store_explicit(&watch->stalled_due_ns, -1, memory_order_relaxed);
    watch_expect(watch, NOT_BEGUN_NS);
}

void watch_begin(struct watch *watch, int64_t due_ns)
{
    atomic_compare_exchange_strong_explicit(&watch->due_ns, &(int64_t){NOT_BEGUN_NS}, due_ns, memory_order_relaxed,
                                            memory_order_relaxed);
}

void watch_fault(struct tct_cycle *cycle, int doing, struct fault_cause *cause, const char *note)
{
    /* On virtual time, an expiry earlier in this same tick comes first. */
    if (cause->reason != TCT_FAULT_WATCHDOG && cycle->runtime->clock.is_virtual && cycle->tick.faulted)
        watch_raise_held(cycle, cycle->tick.release_ns);
    text_copy(cause->cycle, sizeof cause->cycle, cycle->config.name);
    text_copy(cause->task, sizeof cause->task, cycle_task_name(cycle, doing));
    text_copy(cause->note, sizeof cause->note, note);
    runtime_latch_fault(cycle->runtime, cause);
}

struct debt watch_debt(struct tct_cycle *cycle, int64_t now_ns)
{
    const struct watch *watch = &cycle->watch;
    if (cycle->runtime->clock.is_virtual) {
        bool is_held = now_ns <= watch->held_until_ns && atomic_load(&cycle->gate) == GATE_OPEN;
        return is_held ? watch->held : (struct debt){TCT_FOREVER, DOING_NOTHING};
    }
    /* In this order: a thread that attaches says what it owes before it is inside. */
    bool inside = atomic_load(&cycle->inside);
    struct debt debt = {atomic_load_explicit(&watch->due_ns, memory_order_relaxed), cycle_doing(cycle)};
    if (inside)
        return debt;
    bool is_awaited = atomic_load(&cycle->gate) == GATE_OPEN && debt.due_ns < atomic_load(&cycle->run->end_ns);
    return (struct debt){is_awaited ? debt.due_ns : TCT_FOREVER, DOING_UNATTACHED};
}

int64_t watch_raise_alarms(struct tct_cycle *cycle, struct debt debt, int64_t now_ns)
{
    struct watch *watch = &cycle->watch;
    /* A program detaches before it stops, and that is no fault. */
    const int64_t expiry_ns =
        time_after(debt.due_ns, debt.doing == DOING_UNATTACHED ? TCT_FOREVER : watch->watchdog_ns);
    if (now_ns >= expiry_ns)
        watch_fault(cycle, debt.doing, &(struct fault_cause){TCT_FAULT_WATCHDOG, .amount = watch->watchdog_ns},
                    debt.doing < 0 ? cycle_doing_text(debt.doing) : NULL);

    const int64_t stall_ns = time_after(debt.due_ns, watch->stall_ns);
    if (now_ns >= stall_ns && atomic_exchange(&watch->stalled_due_ns, debt.due_ns) != debt.due_ns) {
        counter_add_shared(&cycle->record->stalls, 1);
        char holder[TCT_NAME_SIZE];
        witness_find_holder(cycle, now_ns - watch->stall_ns / 2, holder);
        event_raise(&watch->stalls, &(struct occurrence){.status = TCT_STUCK,
                                                         .code = debt.doing < 0 ? debt.doing : 0,
                                                         .amount_ns = watch->stall_ns,
                                                         .task = cycle_task_name(cycle, debt.doing),
                                                         .executor = holder});
    }
    return min_i64(now_ns < expiry_ns ? expiry_ns : TCT_FOREVER, now_ns < stall_ns ? stall_ns : TCT_FOREVER);
}

void watch_raise_held(struct tct_cycle *cycle, int64_t now_ns)
{
    const struct watch *watch = &cycle->watch;
    if (watch->held_until_ns >= now_ns)
        watch_raise_alarms(cycle, watch->held, watch->held_until_ns);
}

/* A tick that spins would starve the loops below it, their fault tasks too, and with one CPU the whole program. So
 * while it is overdue its thread is an ordinary one. It keeps its CPU, where it thus loses only what others need. */
void watch_tend_priority(struct tct_cycle *cycle)
{
    if (pthread_mutex_trylock(&cycle->thread_lock) != 0)
        return;
    const pid_t tid = atomic_load(&cycle->tid);
    const int64_t now_ns = hal_now();
    const struct debt debt = watch_debt(cycle, now_ns);
    const bool hogs = watch_is_past_alarm(&cycle->watch, debt, now_ns) && debt.doing != DOING_NOTHING;
    const int priority = atomic_load_explicit(&cycle->record->priority, memory_order_relaxed);
    const bool is_there = tid != 0 && (cycle->config.thread == TCT_THREAD_CALLER || debt.doing != DOING_UNATTACHED);
    if (hogs != atomic_load_explicit(&cycle->demoted, memory_order_relaxed) && priority > 0) {
        int failure = is_there ? hal_set_fifo(tid, hogs ? 0 : priority) : 0;
        if (!failure)
            atomic_store_explicit(&cycle->demoted, hogs, memory_order_relaxed);
    }
    pthread_mutex_unlock(&cycle->thread_lock);
}

bool watch_is_past_alarm(const struct watch *watch, struct debt debt, int64_t now_ns)
{
    return now_ns - debt.due_ns >= watch->alarm_ns && debt.doing != DOING_UNATTACHED;
}

bool watch_overdue(struct tct_cycle *cycle)
{
    struct watch *watch = &cycle->watch;
    const struct debt debt = {atomic_load_explicit(&watch->due_ns, memory_order_relaxed), cycle_doing(cycle)};
    if (cycle->runtime->clock.is_virtual) {
        if (watch->held.due_ns != debt.due_ns || watch->held_until_ns - debt.due_ns < watch->alarm_ns)
            watch->held = debt;
        watch->held_until_ns = cycle->now_ns;
        runtime_alert_supervisor(cycle->runtime);
    } else {
        watch_raise_alarms(cycle, debt, cycle->now_ns);
    }
    return cycle->now_ns - debt.due_ns >= watch->watchdog_ns;
}

void watch_note_miss(struct tct_cycle *cycle)
{
    struct watch *watch = &cycle->watch;
    const struct tct_miss_limit *limit = &cycle->config.fault_after;
    if (limit->misses == 0 || cycle->tick.faulted) {
        watch->miss_count = 0;
        return;
    }
    const uint64_t misses = (uint64_t)limit->misses;
    const uint64_t tick = counter_read(&cycle->record->ticks);
    watch->missed[watch->miss_count++ % misses] = tick;
    if (watch->miss_count < misses || tick - watch->missed[watch->miss_count % misses] >= (uint64_t)limit->in)
        return;
    watch->miss_count = 0;
    watch_fault(cycle, DOING_NOTHING, &(struct fault_cause){TCT_FAULT_MISSES, (int)misses, .amount = limit->in}, NULL);
}

enum tct_status tct_fault(struct tct_runtime *runtime, int code, const char *why)
{
    if (!runtime)
        return TCT_INVALID;
    struct fault_cause cause = {.reason = TCT_FAULT_USER, .code = code};
    struct tct_cycle *cycle = cycle_ticking(runtime);
    if (cycle) {
        watch_fault(cycle, cycle_doing(cycle), &cause, why);
    } else {
        text_copy(cause.note, sizeof cause.note, why);
        runtime_latch_fault(runtime, &cause);
    }
    return TCT_OK;
}

enum tct_status tct_fault_read(struct tct_runtime *runtime, struct tct_fault_info *fault)
{
    if (!runtime)
        return TCT_INVALID;
    return fault_read(runtime->fault, fault) ? TCT_OK : TCT_EMPTY;
}
