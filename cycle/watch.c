/* Whether one cycle is alive and well. */
#include "cycle/watch.h"

#include "base/journal.h"
#include "base/rcu.h"
#include "base/text.h"
#include "base/util.h"
#include "cycle/config.h"
#include "cycle/cycle.h"
#include "cycle/evidence/rivals.h"

#include <tactus/units.h>

/* How long a tick or a stop hook keeps its priority while a stop is waiting. */
static const int64_t STOP_GRACE_NS = 2 * TCT_MS;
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
    watch->watchdog_ns = limit_or_forever(cycle->config.watchdog_ns);
    watch->stall_ns = stall_limit_ns(cycle->period_ns);
    watch->alarm_ns = min_i64(watch->watchdog_ns, watch->stall_ns);
    watch_restart(watch);
    event_source_init(&watch->stalls, &cycle->runtime->events, TCT_EVENT_STALL, describe_stall, cycle->config.name);
}

void watch_restart(struct watch *watch)
{
    atomic_store_explicit(&watch->stalled_due_ns, -1, memory_order_relaxed);
    watch_expect(watch, NOT_BEGUN_NS);
}

void watch_begin(struct watch *watch, int64_t due_ns)
{
    atomic_compare_exchange_strong_explicit(&watch->due_ns, &(int64_t){NOT_BEGUN_NS}, due_ns, memory_order_relaxed,
                                            memory_order_relaxed);
}

void watch_fault(const struct tct_cycle *cycle, int doing, struct fault_cause *cause, const char *note)
{
    text_copy(cause->cycle, sizeof cause->cycle, cycle->config.name);
    text_copy(cause->task, sizeof cause->task, cycle_task_name(cycle, doing));
    text_copy(cause->note, sizeof cause->note, note);
    runtime_latch_fault(cycle->runtime, cause);
}

struct pending_tick watch_pending_tick(struct tct_cycle *cycle)
{
    /* In this order: a thread that attaches says what it owes before it is inside. */
    const bool is_inside = atomic_load(&cycle->presence) == PRESENCE_INSIDE;
    const int64_t due_ns = atomic_load_explicit(&cycle->watch.due_ns, memory_order_relaxed);
    if (is_inside)
        return (struct pending_tick){min_i64(due_ns, trigger_stamped_ns(&cycle->trigger)), cycle_doing(cycle)};
    const bool is_awaited = atomic_load(&cycle->state) == LOOP_RUNNING && due_ns < run_end_ns(cycle->run);
    return (struct pending_tick){is_awaited ? due_ns : TCT_FOREVER, DOING_UNATTACHED};
}

static const struct tct_cycle *find_holder(const struct tct_cycle *cycle, int64_t since_ns)
{
    const struct tick_trace *holder = rivals_find_holder(&cycle->trace, since_ns);
    return holder ? CONTAINER_OF(holder, const struct tct_cycle, trace) : NULL;
}

/* A cycle that is being starved is not the one to look at. */
static void expire(const struct tct_cycle *cycle, struct pending_tick pending, int64_t now_ns)
{
    struct fault_cause cause = {TCT_FAULT_WATCHDOG, .amount = cycle->watch.watchdog_ns};
    const struct tct_cycle *holder = find_holder(cycle, now_ns - cause.amount / 2);
    if (holder) {
        char note[sizeof cause.note];
        text_format(note, sizeof note, "that of cycle \"%.40s\", which it kept from running", cycle->config.name);
        watch_fault(holder, cycle_doing(holder), &cause, note);
    } else {
        watch_fault(cycle, pending.doing, &cause, pending.doing < 0 ? cycle_doing_text(pending.doing) : NULL);
    }
}

static void count_stall(struct tct_cycle *cycle, struct pending_tick pending, int64_t now_ns)
{
    struct watch *watch = &cycle->watch;
    const struct tct_cycle *holder = find_holder(cycle, now_ns - watch->stall_ns / 2);
    counter_add_shared(&cycle->record->stalls, 1);
    event_raise(&watch->stalls, &(struct occurrence){.status = TCT_STUCK,
                                                     .code = pending.doing < 0 ? pending.doing : 0,
                                                     .amount_ns = watch->stall_ns,
                                                     .task = cycle_task_name(cycle, pending.doing),
                                                     .executor = holder ? holder->config.name : NULL});
}

int64_t watch_raise_alarms(struct tct_cycle *cycle, struct pending_tick pending, int64_t now_ns)
{
    struct watch *watch = &cycle->watch;
    /* A program detaches before it stops, and that is no fault. */
    const int64_t expiry_ns =
        time_after(pending.due_ns, pending.doing == DOING_UNATTACHED ? TCT_FOREVER : watch->watchdog_ns);
    if (now_ns >= expiry_ns)
        expire(cycle, pending, now_ns);
    if (cycle->config.sync.enabled &&
        now_ns - pending.due_ns > 2 * cycle->period_ns) /* a loop that does not tick follows no clock */
        atomic_compare_exchange_strong(&cycle->record->sync.state.value, &(uint64_t){TCT_SYNC_LOCKED},
                                       TCT_SYNC_HOLDOVER);

    const int64_t stall_ns = time_after(pending.due_ns, watch->stall_ns);
    if (now_ns >= stall_ns && atomic_exchange(&watch->stalled_due_ns, pending.due_ns) != pending.due_ns)
        count_stall(cycle, pending, now_ns);
    /* Once this tick is overdue, it may end at any moment, and the next be overdue one limit later. */
    const int64_t again_ns = now_ns + max_i64(watch->alarm_ns, TCT_MS);
    return min_i64(now_ns < expiry_ns ? expiry_ns : again_ns, now_ns < stall_ns ? stall_ns : again_ns);
}

/* A tick that spins would starve the loops below it, their fault tasks too, and with one CPU the whole program. So its
 * thread is an ordinary one while it is overdue or holds up a stop. It keeps its CPU, where it thus loses only what
 * others need. */
static bool hogs(const struct tct_cycle *cycle, struct pending_tick pending, int64_t now_ns)
{
    if (now_ns < atomic_load(&cycle->watch.cpu_share.yields_until_ns))
        return true;
    if (pending.doing == DOING_NOTHING || pending.doing == DOING_UNATTACHED)
        return false;
    return watch_is_past_alarm(&cycle->watch, pending, now_ns) ||
           (now_ns - STOP_GRACE_NS >= run_end_ns(cycle->run) && !cycle_is_lingering(cycle));
}

static bool hook_lasts(const struct tct_cycle *cycle, int64_t now_ns)
{
    return now_ns - STOP_GRACE_NS >= atomic_load(&cycle->own_hook_ns);
}

bool watch_needs_new_priority(struct tct_cycle *cycle, struct pending_tick pending, int64_t now_ns)
{
    return hogs(cycle, pending, now_ns) || atomic_load_explicit(&cycle->settings.demoted, memory_order_relaxed) ||
           hook_lasts(cycle, now_ns);
}

void watch_update_priority(struct tct_cycle *cycle)
{
    if (pthread_mutex_trylock(&cycle->thread_lock) != 0)
        return;
    struct kernel *kernel = cycle->runtime->kernel;
    const int64_t now_ns = kernel_now(kernel);
    const bool demotes = hogs(cycle, watch_pending_tick(cycle), now_ns);
    const pid_t tid = atomic_load(&cycle->tid);
    if (hook_lasts(cycle, now_ns)) {
        kernel_demote(kernel, atomic_load(&cycle->thread.tid), &cycle->runtime->ordinary_cpus);
    } else if (demotes != atomic_load_explicit(&cycle->settings.demoted, memory_order_relaxed) &&
               cycle_priority(cycle) > 0) {
        /* If it is refused its priority, the supervisor's next look finds that lost. */
        if (tid == 0 || kernel->set_fifo(kernel, tid, demotes ? 0 : cycle_priority(cycle)) == 0 || !demotes)
            atomic_store_explicit(&cycle->settings.demoted, demotes, memory_order_relaxed);
    }
    pthread_mutex_unlock(&cycle->thread_lock);
}

bool watch_is_past_alarm(const struct watch *watch, struct pending_tick pending, int64_t now_ns)
{
    return now_ns - pending.due_ns >= watch->alarm_ns && pending.doing != DOING_UNATTACHED;
}

void watch_overdue(struct tct_cycle *cycle)
{
    const struct pending_tick pending = {atomic_load_explicit(&cycle->watch.due_ns, memory_order_relaxed),
                                         cycle_doing(cycle)};
    rcu_enter();
    watch_raise_alarms(cycle, pending, cycle->now_ns);
    rcu_leave();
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
    return journal_status(CALL_FAULT, TCT_OK, NULL, 0);
}

enum tct_status tct_fault_read(struct tct_runtime *runtime, struct tct_fault_info *fault)
{
    if (!runtime)
        return TCT_INVALID;
    return journal_status(CALL_FAULT_READ, fault_read(&runtime->fault, fault) ? TCT_OK : TCT_EMPTY, fault,
                          sizeof *fault);
}
