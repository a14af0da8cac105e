/* Recording what a cycle's replayed tasks and its commands see and do. A value that is read goes into the journal
 * itself, so a cycle can be replayed whoever wrote that value, and whatever else the black box still has. */
#include "cycle/journal.h"

#include "cycle/cycle.h"
#include "data/channels/port.h"
#include "data/commands/commands.h"

#include <tactus/guard.h>

/* A replay allocates and reads its file in the middle of a task, and the guard must not blame the task for that. */
#define ASK_SOURCE(call) (tct_guard_excuse_begin(), (void)(call), tct_guard_excuse_end())

static const int64_t SNAPSHOT_NS = 500 * TCT_MS;

enum {
    SNAPSHOTS_A_LAP = 8 /* of the ring, at least */
};

static struct cycle_journal *journal_of(struct journal *calls)
{
    return CONTAINER_OF(calls, struct cycle_journal, calls);
}

static struct tct_cycle *cycle_of(struct cycle_journal *journal)
{
    return CONTAINER_OF(journal, struct tct_cycle, journal);
}

static void read_clock(struct cycle_journal *journal)
{
    journal->now_ns = kernel_now(cycle_of(journal)->runtime->kernel);
}

void journal_put(struct cycle_journal *journal, enum entry_kind kind, uint16_t id, const void *fields,
                 const void *bytes, size_t size)
{
    const struct entry head = {.id = id, .kind = (uint8_t)kind, .track = journal->track, .time_ns = journal->now_ns};
    lanes_put(&journal->box->lanes, journal->lane, (struct entry_parts){head, fields, bytes, size});
}

static void omit(struct journal *calls, enum journal_omission omission)
{
    struct cycle_journal *journal = journal_of(calls);
    journal_put(journal, ENTRY_INEXACT, (uint16_t)omission, NULL, NULL, 0);
    if (journal->source)
        ASK_SOURCE(journal->source->omit(journal->source, omission));
}

/* Returns NULL, and says why, if the channel's values cannot be recorded. */
static struct tap *tap_of(struct cycle_journal *journal, const struct port *port)
{
    struct tap *tap = port->counts && port->counts->tap.box == journal->box ? &port->counts->tap : NULL;
    if (tap && tap->id != 0 && tap->size <= journal->box->largest_bytes)
        return tap;
    omit(&journal->calls, tap ? OMITTED_SIZE : OMITTED_PEER);
    return NULL;
}

/* A replay can give other bytes under the same sequence number. */
static bool is_news(const struct cycle_journal *journal, struct tct_reader *reader, uint64_t sequence)
{
    const bool is_known = reader->journaled_era == journal->era && reader->journaled_sequence == sequence;
    reader->journaled_era = journal->era;
    reader->journaled_sequence = sequence;
    return !is_known || journal->source;
}

static enum tct_status read_value(struct journal *calls, struct tct_reader *reader, const void **value,
                                  struct tct_sample *given)
{
    struct cycle_journal *journal = journal_of(calls);
    const struct tap *tap = tap_of(journal, &reader->port);
    const void *found = NULL;
    struct tct_sample sample = {0};
    enum tct_status status;
    if (journal->source && tap)
        ASK_SOURCE(status = journal->source->read(journal->source, reader, &found, &sample));
    else
        status = reader_take(reader, false, &found, &sample);
    if (found)
        *value = found;
    if (found && given)
        *given = sample;
    if (!tap)
        return status;
    read_clock(journal);
    const struct read_entry fields = {sample.sequence, sample.time_ns,   sample.age_ns,
                                      reader->number,  (uint16_t)status, sample.is_new};
    const bool has_bytes = found && is_news(journal, reader, sample.sequence);
    journal_put(journal, ENTRY_READ, tap->id, &fields, found, has_bytes ? tap->size : 0);
    return status;
}

static void put_write(struct cycle_journal *journal, const struct tap *tap, const struct journal_write *write)
{
    read_clock(journal);
    journal_put(journal, ENTRY_WRITE, tap->id, &(struct write_entry){write->time_ns, write->is_dated}, write->value,
                tap->size);
}

/* In a replay a write to anything but the runtime's own channels could reach a robot. */
static enum tct_status write_value(struct journal *calls, struct tct_writer *writer, struct journal_write *write)
{
    struct cycle_journal *journal = journal_of(calls);
    struct tap *tap = tap_of(journal, &writer->port);
    if (!tap && journal->source && writer->port.host->runtime != cycle_of(journal)->runtime)
        return TCT_NOT_RUNNING;
    if (!tap)
        return writer_carry_out(writer, write);
    enum tct_status status = TCT_OK;
    if (journal->source)
        ASK_SOURCE(status = journal->source->write(journal->source, writer, write));
    put_write(journal, tap, write);
    if (!journal->source)
        status = writer_carry_out(writer, write);
    const uint64_t sequence =
        status == TCT_OK && tap->is_recorded ? tap_next_sequence(tap, writer_is_alone(writer)) : 0;
    journal_put(journal, ENTRY_WROTE, tap->id, &(struct wrote_entry){sequence, status}, NULL, 0);
    return status;
}

static void record_answer(struct journal *calls, enum journal_call call, void *answer, size_t size)
{
    struct cycle_journal *journal = journal_of(calls);
    if (journal->source)
        ASK_SOURCE(journal->source->answer(journal->source, call, answer, size));
    if (call != CALL_NOW || journal->readings++ < JOURNAL_MOST_READINGS)
        journal_put(journal, ENTRY_ANSWER, (uint16_t)call, NULL, answer, size);
}

static void put_state(void *journal, struct param *param, void *variable)
{
    if (param_is_kept_state(param))
        journal_put(journal, ENTRY_STATE, param->id, NULL, variable, param->size);
}

static void put_param(void *journal, struct param *param, void *variable)
{
    if (!param_is_kept_state(param))
        journal_put(journal, ENTRY_PARAM, param->id, NULL, variable, param->size);
}

/* Nothing after a snapshot refers to anything before it. */
void journal_take_snapshot(struct tct_cycle *cycle, enum snapshot_reason reason)
{
    static _Atomic uint64_t eras;
    struct cycle_journal *journal = &cycle->journal;
    read_clock(journal);
    journal_put(journal, ENTRY_SNAPSHOT, journal->id, &(uint64_t){reason}, NULL, 0);
    bindings_visit(&cycle->params, params_of(cycle->runtime), put_state, journal);
    journal->reason = SNAPSHOT_ROUTINE;
    journal->snapshot_ns = journal->now_ns;
    journal->snapshot_progress = lanes_progress(&journal->box->lanes);
    journal->era = atomic_fetch_add_explicit(&eras, 1, memory_order_relaxed) + 1;
    journal->has_params = false;
}

void journal_between_ticks(struct tct_cycle *cycle)
{
    const struct cycle_journal *journal = &cycle->journal;
    const uint64_t progress = lanes_progress(&journal->box->lanes) - journal->snapshot_progress;
    if (journal->reason != SNAPSHOT_ROUTINE || cycle->now_ns - journal->snapshot_ns >= SNAPSHOT_NS ||
        progress >= journal->box->choice.ring_bytes / SNAPSHOTS_A_LAP)
        journal_take_snapshot(cycle, cycle->has_ticked ? SNAPSHOT_ROUTINE : journal->reason);
}

void journal_restart(struct tct_cycle *cycle)
{
    cycle->journal.reason = counter_read(&cycle->record->ticks) == 0 ? SNAPSHOT_FIRST : SNAPSHOT_RESTART;
    for (struct task *task = task_first(cycle); task; task = task_next(task))
        task->journaled_run = NULL;
}

static void put_changed_params(struct tct_cycle *cycle)
{
    struct cycle_journal *journal = &cycle->journal;
    const uint64_t taken = atomic_load(&cycle->params.taken);
    const uint32_t additions = atomic_load(&cycle->params.additions);
    if (journal->has_params && taken == journal->params_taken && additions == journal->params_additions)
        return;
    journal->has_params = true;
    journal->params_taken = taken;
    journal->params_additions = additions;
    bindings_visit(&cycle->params, params_of(cycle->runtime), put_param, journal);
}

static struct tick_entry entry_of(const struct tct_tick *tick)
{
    const int flags = tick->faulted * TICK_FAULTED | tick->timed_out * TICK_TIMED_OUT | tick->is_first * TICK_IS_FIRST |
                      tick->stopping * TICK_STOPPING | tick->backlog * TICK_BACKLOG;
    return (struct tick_entry){tick->slot,        tick->skipped,   tick->release_ns, tick->start_ns,
                               tick->deadline_ns, tick->period_ns, tick->dt_ns,      (uint64_t)flags};
}

struct tct_tick journal_tick_of(const struct tick_entry *entry)
{
    return (struct tct_tick){entry->slot,
                             entry->skipped,
                             entry->release_ns,
                             entry->start_ns,
                             entry->deadline_ns,
                             entry->period_ns,
                             entry->dt_ns,
                             entry->flags & TICK_FAULTED,
                             entry->flags & TICK_TIMED_OUT,
                             entry->flags & TICK_IS_FIRST,
                             entry->flags & TICK_STOPPING,
                             entry->flags & TICK_BACKLOG};
}

/* Not inlined: see context_address. */
__attribute__((noinline)) static void set_journal(struct journal *journal)
{
    thread_context.journal = journal;
}

static void enter(struct cycle_journal *journal)
{
    journal->readings = 0;
    set_journal(&journal->calls);
}

static int leave(struct cycle_journal *journal, int code)
{
    set_journal(NULL);
    journal_put(journal, ENTRY_RETURN, 0, &(int64_t){code}, NULL, 0);
    return code;
}

int journal_run_task(struct tct_cycle *cycle, struct task *task, const struct tct_binding *binding,
                     const struct tct_tick *tick)
{
    struct cycle_journal *journal = &cycle->journal;
    const struct tick_entry fields = entry_of(tick);
    journal->now_ns = cycle->now_ns;
    put_changed_params(cycle);
    journal_put(journal, ENTRY_TASK, task->id, &fields, NULL, 0);
    if (task->journaled_run && task->journaled_run != binding->run)
        omit(&journal->calls, OMITTED_REBIND);
    task->journaled_run = binding->run;
    enter(journal);
    return leave(journal, binding->run(tick, binding->context));
}

/* That of a cycle with no replayed task is only noted. */
int journal_run_command(struct tct_cycle *cycle, const struct command *command, const struct tct_task *task,
                        const void *args)
{
    struct cycle_journal *journal = &cycle->journal;
    if (!journal->box)
        return task->run(task->context, args, NULL);
    read_clock(journal);
    if (!cycle_is_replayed(cycle)) {
        journal_put(journal, ENTRY_OTHER_COMMAND, command->id, NULL, args, command_size(command->type));
        return task->run(task->context, args, NULL);
    }
    const struct tick_entry fields = entry_of(&cycle->tick);
    put_changed_params(cycle);
    journal_put(journal, ENTRY_COMMAND, command->id, &fields, args, command_size(command->type));
    enter(journal);
    return leave(journal, task->run(task->context, args, NULL));
}

void journal_excuse_dispatch(struct tct_cycle *cycle)
{
    cycle->journal.is_dispatch_excused = true;
}

static int run_dispatched(struct inbox *inbox, const struct message *message)
{
    struct tct_cycle *cycle = CONTAINER_OF(inbox, struct tct_cycle, inbox);
    struct cycle_journal *journal = &cycle->journal;
    const struct tct_task task = {message->run, .context = message->context};
    const struct command *command = commands_recognize(cycle->runtime, cycle->config.name, task.run, task.context);
    if (command)
        return journal_run_command(cycle, command, &task, message->args);
    journal->is_dispatch_excused = false;
    const int code = task.run(task.context, message->args, NULL);
    if (!journal->is_dispatch_excused && cycle_is_replayed(cycle)) {
        read_clock(journal);
        omit(&journal->calls, OMITTED_DISPATCH);
    }
    return code;
}

void journal_open(struct tct_cycle *cycle)
{
    struct box *box = cycle->runtime->box;
    if (!box)
        return;
    const uint8_t track = box_take_track(box);
    cycle->journal = (struct cycle_journal){
        .calls = {read_value, write_value, record_answer, omit, .box = box},
        .box = box,
        .lane = box_lane_of_track(box, track),
        .id = box_define(box, &(struct box_definition){DEFINES_CYCLE, cycle->config.name, .track = track}),
        .track = track,
    };
    cycle->inbox.run = run_dispatched;
}

void journal_close(struct tct_cycle *cycle)
{
    if (cycle->journal.box)
        box_give_back_track(cycle->journal.box, cycle->journal.track);
}
