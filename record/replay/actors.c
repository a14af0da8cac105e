/* Taking turns at a recording's entries, and running the tasks and commands that they begin. */
#include "base/error.h"
#include "base/rcu.h"
#include "cycle/tick.h"
#include "data/commands/commands.h"
#include "hal/sim/sim.h"
#include "record/replay/channels.h"

#include <inttypes.h>

/* The runtime's other threads would wake many times over in a longer wait. */
static const int64_t LONGEST_WAIT_NS = 10 * TCT_S;

__attribute__((noinline)) void tct_replay_breakpoint(void)
{
    atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that no compiler leaves the call out */
}

void replay_reach(struct replay *replay, int64_t time_ns)
{
    struct kernel *kernel = replay->runtime->kernel;
    if (time_ns >= SIM_HORIZON_NS / 2 || time_ns <= kernel_now(kernel))
        return;
    if (time_ns - kernel_now(kernel) > LONGEST_WAIT_NS && !replay->is_over)
        sim_skip_to(kernel, time_ns);
    while (kernel_now(kernel) < time_ns && !replay->is_over)
        kernel_wait(kernel, &replay->turn->wakes, atomic_load(&replay->turn->wakes), time_ns);
}

static void wake_all(struct replay *replay)
{
    replay->is_over = true;
    for (size_t i = 0; i < replay->actor_count; i++)
        kernel_signal(replay->runtime->kernel, &replay->actors[i].wakes);
}

static void finish(struct replay *replay)
{
    struct verdict *verdict = &replay->verdict;
    struct tct_recording_info info;
    tct_recording_describe(replay->script.recording, &info);
    if (replay->script.failure.status != TCT_OK)
        verdict_remark(verdict, REMARK_CAUSE, NULL, "the recording could not be read to its end: %s",
                       replay->script.failure.message);
    if (info.damaged_chunks > 0)
        verdict_remark(verdict, REMARK_CAUSE, NULL, "the recording has a gap where it is damaged");
    if (info.is_cut)
        verdict_remark(verdict, REMARK_NOTE, NULL,
                       "the recording is cut off, and was replayed up to its last whole chunk");
    if (verdict->compared == 0)
        verdict_remark(verdict, REMARK_CAUSE, NULL, "no replayed task wrote to a channel, so nothing was compared");
    if (*replay->until_cycle && !replay->is_in_last_tick)
        verdict_remark(verdict, REMARK_NOTE, NULL, "the recording ends before slot %" PRIu64 " of cycle \"%s\"",
                       replay->until_slot, replay->until_cycle);
    verdict->has_ended = true;
    wake_all(replay);
    run_ask_to_stop(replay->run);
}

/* The outcome has the gap too. */
static void lose_step(struct actor *actor, struct gap_entry gap)
{
    struct cycle_journal *journal = &actor->cycle->journal;
    if (!actor->is_in_step)
        return;
    actor->is_in_step = actor->is_running = false;
    verdict_remark(&actor->replay->verdict, gap.was_overwritten ? REMARK_NOTE : REMARK_CAUSE, actor,
                   gap.was_overwritten ? "cycle \"%s\": the black box no longer had the time after slot %" PRIu64
                                       : "cycle \"%s\": the recording has a gap after slot %" PRIu64,
                   actor->cycle->config.name, actor->cycle->tick.slot);
    journal->now_ns = kernel_now(actor->replay->runtime->kernel);
    journal_put(journal, ENTRY_GAP, 0, &gap, NULL, 0);
}

static void take_gap_in_file(struct replay *replay)
{
    replay->script.has_gap = false;
    verdict_remark(&replay->verdict, REMARK_CAUSE, NULL, "the recording has a gap where a part of the file is missing");
    for (size_t i = 0; i < replay->actor_count; i++)
        lose_step(&replay->actors[i], (struct gap_entry){kernel_now(replay->runtime->kernel), false});
}

static void assign_track(struct replay *replay, const struct entry *entry)
{
    const struct box_definition *cycle = definitions_get(&replay->script.definitions, entry->id, DEFINES_CYCLE);
    struct actor *found = NULL;
    for (size_t i = 0; cycle && i < replay->actor_count && !found; i++)
        found = strcmp(replay->actors[i].cycle->config.name, cycle->name) == 0 ? &replay->actors[i] : NULL;
    replay->tracks[entry->track] = found;
    if (!found)
        verdict_remark(&replay->verdict, REMARK_CAUSE, cycle,
                       "cycle \"%s\" was recorded, and the program has not added it with its replayed tasks",
                       cycle ? cycle->name : "?");
}

static bool is_inside_run(const struct entry *entry)
{
    return entry->kind >= ENTRY_RETURN && entry->kind <= ENTRY_ANSWER;
}

/* Returns the actor that has to take the entry, or NULL if there is nothing more to do with it. */
static struct actor *sort_entry(struct replay *replay, const struct entry *entry)
{
    if (entry->kind == ENTRY_SETTING || entry->kind == ENTRY_CHANGE) {
        replay_reach(replay, entry->time_ns);
        memory_set_param(replay, entry);
        return NULL;
    }
    if (entry->kind == ENTRY_SNAPSHOT)
        assign_track(replay, entry);
    struct actor *actor = replay->tracks[entry->track];
    if (!actor || entry->kind < ENTRY_GAP || entry->kind > ENTRY_INEXACT)
        return NULL;
    if (entry->kind == ENTRY_GAP)
        lose_step(actor, *(const struct gap_entry *)entry_struct(entry));
    else if (entry->kind == ENTRY_INEXACT)
        calls_name_omission(actor, entry->id);
    else if (entry->kind == ENTRY_SNAPSHOT || (actor->is_in_step && (actor->is_running || !is_inside_run(entry))))
        return actor;
    return NULL;
}

/* Returns the next entry that an actor has to take, or NULL at the end. */
static const struct entry *peek(struct replay *replay, struct actor **owner)
{
    for (const struct entry *entry; !replay->is_over && (entry = script_peek(&replay->script));
         script_pop(&replay->script)) {
        if (replay->script.has_gap)
            take_gap_in_file(replay);
        if ((*owner = sort_entry(replay, entry)))
            return entry;
    }
    if (replay->script.has_gap)
        take_gap_in_file(replay);
    if (!replay->is_over) {
        replay->is_at_end = true;
        finish(replay);
    }
    return NULL;
}

static const struct entry *await_turn(struct actor *actor)
{
    struct replay *replay = actor->replay;
    const bool was_running = actor->is_running;
    for (struct actor *owner = NULL;;) {
        while (replay->turn != actor && !replay->is_over)
            kernel_wait(replay->runtime->kernel, &actor->wakes, atomic_load(&actor->wakes), TCT_FOREVER);
        const struct entry *entry = peek(replay, &owner);
        if (!entry)
            return NULL;
        if (owner == actor && was_running && !is_inside_run(entry))
            return NULL;
        if (owner == actor) {
            script_pop(&replay->script);
            replay_reach(replay, entry->time_ns);
            return replay->is_over ? NULL : entry;
        }
        replay->turn = owner;
        kernel_signal(replay->runtime->kernel, &owner->wakes);
    }
}

/* Reading the recording is no part of the task's tick. */
const struct entry *actor_await(struct actor *actor)
{
    const struct context inside = *(struct context *)context_address();
    *(struct context *)context_address() = (struct context){.serving = inside.serving, .thread = inside.thread};
    const struct entry *entry = await_turn(actor);
    *(struct context *)context_address() = inside;
    actor->is_running &= entry != NULL;
    return entry;
}

static void begin_run(struct actor *actor, const char *name, int doing)
{
    struct tct_cycle *cycle = actor->cycle;
    memory_prepare_run(actor);
    actor->name = name;
    actor->is_running = actor->has_run = true;
    actor->has_returned = false;
    actor->readings = 0;
    actor->replay->verdict.runs++;
    actor->began_ns = cycle->now_ns = kernel_now(cycle->runtime->kernel);
    atomic_store(&cycle->doing, doing);
    if (actor->replay->is_in_last_tick && strcmp(cycle->config.name, actor->replay->until_cycle) == 0)
        tct_replay_breakpoint();
    guarding_note_tick(cycle);
    tick_set_context(cycle);
}

static void end_run(struct actor *actor, int code)
{
    tick_set_context(NULL);
    atomic_store(&actor->cycle->doing, DOING_NOTHING);
    calls_finish(actor, code);
    actor->is_running = false;
}

static void tell_of_missing(struct actor *actor, const char *noun, const struct box_definition *named)
{
    verdict_remark(&actor->replay->verdict, REMARK_CAUSE, named,
                   "the %s \"%s\" of cycle \"%s\" was recorded, and the program has given it no function", noun,
                   named ? named->name : "?", actor->cycle->config.name);
}

static void run_task(struct actor *actor, const struct entry *entry)
{
    struct tct_cycle *cycle = actor->cycle;
    const struct box_definition *named = definitions_get(&actor->replay->script.definitions, entry->id, DEFINES_TASK);
    struct task *task = named ? cycle_find_task(cycle, named->name) : NULL;
    if (!task || !task->is_replayed || !task_binding(task)->run) {
        tell_of_missing(actor, "task", named);
        return;
    }
    begin_run(actor, task_name(task), (int)(task - cycle->task_slots));
    end_run(actor, journal_run_task(cycle, task, task_binding(task), &cycle->tick));
}

static void run_command(struct actor *actor, const struct entry *entry)
{
    const struct box_definition *named =
        definitions_get(&actor->replay->script.definitions, entry->id, DEFINES_COMMAND);
    struct command *command = named ? kind_find(actor->replay->runtime, &command_kind, named->name) : NULL;
    const struct tct_task task = command ? command_task(command) : (struct tct_task){0};
    actor->args.size = 0;
    const void *args = buffer_append(&actor->args, entry_bytes(entry), entry_byte_count(entry));
    if (!task.run || strcmp(command->cycle, actor->cycle->config.name) != 0 || !args ||
        actor->args.size != command_size(command->type)) {
        tell_of_missing(actor, "command", named);
        return;
    }
    begin_run(actor, command->name, DOING_QUEUE);
    end_run(actor, journal_run_command(actor->cycle, command, &task, args));
}

/* Returns false if the replay is to end before this tick. */
static bool enter_tick(struct actor *actor, const struct tick_entry *entry)
{
    struct replay *replay = actor->replay;
    struct tct_cycle *cycle = actor->cycle;
    const bool is_new = !actor->has_run || entry->slot != cycle->tick.slot;
    if (is_new && strcmp(cycle->config.name, replay->until_cycle) == 0) {
        if (replay->is_in_last_tick)
            return false;
        replay->is_in_last_tick = entry->slot >= replay->until_slot;
    }
    counter_add(&cycle->record->ticks, is_new);
    cycle->tick = journal_tick_of(entry);
    return true;
}

static void act(void *argument)
{
    struct actor *actor = argument;
    for (const struct entry *entry; (entry = actor_await(actor));) {
        if (entry->kind != ENTRY_TASK && entry->kind != ENTRY_COMMAND)
            memory_take(actor, entry);
        else if (!enter_tick(actor, entry_struct(entry)))
            finish(actor->replay);
        else
            (entry->kind == ENTRY_TASK ? run_task : run_command)(actor, entry);
    }
}

/* As a loop it is no thread that serves the runtime, and the simulated kernel never makes it rest. */
static int prepare_thread(void *argument)
{
    const struct actor *actor = argument;
    struct kernel *kernel = actor->replay->runtime->kernel;
    rcu_prepare_thread();
    kernel->set_fifo(kernel, 0, 1);
    return actor->cycle->config.flush_denormals ? kernel->host->flush_denormals(kernel) : 0;
}

enum tct_status actors_start(struct replay *replay, struct tct_error *error)
{
    replay->actors = calloc(TCT_MAX_CYCLES, sizeof *replay->actors);
    if (!replay->actors)
        return FAIL_NO_MEMORY(error);
    size_t at = 0;
    for (struct tct_cycle *cycle; (cycle = slots_next(&replay->run->cycles, &at));) {
        if (!cycle_is_replayed(cycle))
            continue;
        struct actor *actor = &replay->actors[replay->actor_count++];
        *actor = (struct actor){.replay = replay, .cycle = cycle};
        calls_init(actor);
        cycle->journal.source = &actor->calls;
        cycle->journal.calls.is_replaying = true;
        const struct side_thread_setup setup = {cycle->config.name, (size_t)cycle->config.stack_bytes,
                                                &replay->black_box->cpus, .prepare = prepare_thread};
        const int failure = side_thread_start(&actor->thread, replay->runtime, setup, act, actor);
        if (failure)
            return FAIL_OS(error, failure, "cycle \"%s\": cannot start its thread", cycle->config.name);
    }
    return TCT_OK;
}

void replay_let_go(struct replay *replay)
{
    replay->turn = replay->actors;
    kernel_signal(replay->runtime->kernel, &replay->turn->wakes);
}

void replay_stop(struct replay *replay)
{
    if (!replay || !replay->actors)
        return;
    wake_all(replay);
    for (size_t i = 0; i < replay->actor_count; i++)
        side_thread_join(&replay->actors[i].thread, TCT_FOREVER);
}
