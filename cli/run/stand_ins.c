/* Stand-ins and injected faults. */
#include "run/stand_ins.h"

#include "fields.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* A longer gap between two readings of the clock was not spent running. */
static const int64_t PREEMPTED_NS = 5 * TCT_US;

static const int64_t FEED_NS = 10 * TCT_MS;

struct stand_in {
    const struct stand_ins *all;
    int64_t burn_ns;
    bool is_for_stopping;
    struct injection *injections;
    char name[2 * TCT_NAME_SIZE];
};

struct stage_stand_in {
    const struct stand_ins *all;
    const struct tct_stage_config *config;
    size_t input_size, output_size;
    struct tct_writer *feed;
};

struct command_stand_in {
    struct tct_runtime *runtime;
    const char *name;
};

struct stand_ins {
    struct tct_runtime *runtime;
    struct stand_in_options options;
    struct stage_stand_in stages[TCT_MAX_STAGES];
    struct command_stand_in commands[TCT_MAX_COMMANDS];
    bool may_end_wind_down;
    size_t count;
    struct stand_in each[];
};

/* Uses the CPU for this long, not counting time lost to preemption. The thread's CPU clock would take system calls. */
static void compute(const struct stand_ins *all, int64_t duration_ns)
{
    if (all->options.is_virtual) {
        tct_sim_spend(all->runtime, duration_ns);
        return;
    }
    for (int64_t before_ns = tct_now(all->runtime), now_ns; duration_ns > 0; before_ns = now_ns) {
        now_ns = tct_now(all->runtime);
        duration_ns -= now_ns - before_ns < PREEMPTED_NS ? now_ns - before_ns : 0;
    }
}

static void block(const struct stand_ins *all, int64_t duration_ns)
{
    if (all->options.is_virtual)
        tct_sim_lose(all->runtime, TCT_MISS_BLOCKED, duration_ns);
    else
        nanosleep(&(struct timespec){duration_ns / TCT_S, duration_ns % TCT_S}, NULL);
}

/* Touches fresh pages for this long. They are unlocked first, since the process may be locked whole. */
static void take_page_faults(const struct stand_ins *all, int64_t duration_ns)
{
    if (all->options.is_virtual) {
        tct_sim_lose(all->runtime, TCT_MISS_PAGE_FAULT, duration_ns);
        return;
    }
    const int64_t until_ns = tct_now(all->runtime) + duration_ns;
    const size_t page = (size_t)getpagesize();
    const size_t size = 16 * page;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return;
    munlock(pages, size);
    for (size_t at = 0; tct_now(all->runtime) < until_ns; at = (at + page) % size) {
        if (at == 0)
            madvise(pages, size, MADV_DONTNEED);
        ((volatile char *)pages)[at] = 1;
    }
    munmap(pages, size);
}

static int run_stand_in(const struct tct_tick *tick, void *context)
{
    struct stand_in *stand_in = context;
    bool took_time = false;
    int code = 0;
    for (struct injection *due; (due = stand_in->injections) && due->slot <= tick->slot;) {
        stand_in->injections = due->next;
        due->fired = true;
        took_time |= due->kind != INJECT_ERROR;
        if (due->kind == INJECT_ERROR)
            code = 1;
        else if (due->kind == INJECT_PAGE_FAULT)
            take_page_faults(stand_in->all, due->duration_ns);
        else
            (due->kind == INJECT_BLOCK ? block : compute)(stand_in->all, due->duration_ns);
    }
    if (!took_time && stand_in->burn_ns > 0)
        compute(stand_in->all, stand_in->burn_ns);
    if (stand_in->is_for_stopping && stand_in->all->may_end_wind_down)
        tct_wind_down_done(stand_in->all->runtime);
    return code;
}

static enum exit_status bind_one(struct stand_ins *all, const char *cycle, const struct tct_task_config *task)
{
    struct stand_in *stand_in = &all->each[all->count++];
    *stand_in = (struct stand_in){all, .burn_ns = (int64_t)((double)task->budget_ns * all->options.load + 0.5),
                                  .is_for_stopping = task->when == TCT_WHEN_STOPPING};
    snprintf(stand_in->name, sizeof stand_in->name, "%s.%s", cycle, task->name);
    const struct tct_binding binding = {.run = run_stand_in, .context = stand_in, .stand_in = true};
    struct tct_error error;
    return tct_bind_hooks(all->runtime, stand_in->name, &binding, &error) == TCT_OK ? EXIT_DONE : cli_report(&error);
}

static int launch_nothing(const struct tct_gpu_job *job, void *context)
{
    (void)job;
    (void)context;
    return 0;
}

/* On virtual time a stage takes its budget by itself. */
static int compute_zeros(const void *input, void *output, void *context)
{
    (void)input;
    const struct stage_stand_in *stage = context;
    memset(output, 0, stage->output_size);
    if (!stage->all->options.is_virtual)
        compute(stage->all, (int64_t)((double)stage->config->budget_ns * stage->all->options.load));
    return 0;
}

static const struct tct_channel_config *channel_named(const struct tct_table *table, const char *name)
{
    const struct tct_channel_config *channel = table->channels;
    while (strcmp(channel->name, name) != 0)
        channel++;
    return channel;
}

static size_t size_of_channel(const struct tct_table *table, const char *name)
{
    const struct tct_channel_config *channel = channel_named(table, name);
    struct tct_type *type = NULL;
    if (!channel->type ||
        tct_type_resolve(table, channel->type, channel->bounds, channel->bound_count, &type, NULL) != TCT_OK)
        return (size_t)channel->size_bytes;
    const size_t size = tct_type_identify(type).size;
    tct_type_free(type);
    return size;
}

static enum exit_status bind_stage(struct stand_ins *all, const struct tct_table *table, size_t index)
{
    const struct tct_stage_config *config = &table->stages[index];
    all->stages[index] = (struct stage_stand_in){all, config, size_of_channel(table, config->input),
                                                 size_of_channel(table, config->output), NULL};
    const struct tct_stage_binding binding = {launch_nothing, compute_zeros, &all->stages[index], .stand_in = true};
    struct tct_error error;
    return tct_stage_bind(all->runtime, config->name, &binding, &error) == TCT_OK ? EXIT_DONE : cli_report(&error);
}

static int feed_zeros(void *context, const void *args, void *result)
{
    (void)args;
    (void)result;
    const struct stage_stand_in *stage = context;
    memset(tct_writer_borrow(stage->feed), 0, stage->input_size);
    return (int)tct_writer_publish(stage->feed, TCT_NOW);
}

void stand_ins_feed(struct stand_ins *all)
{
    for (struct stage_stand_in *stage = all->stages; stage < all->stages + TCT_MAX_STAGES && stage->all; stage++) {
        const struct tct_stage_config *config = stage->config;
        const struct tct_timer_options timer = {.period_ns =
                                                    config->deadline_ns >= TCT_MS ? config->deadline_ns : FEED_NS};
        struct tct_stage_stats stats;
        if (tct_stage_stats_read(all->runtime, config->name, &stats) == TCT_OK && stats.stand_in &&
            (stage->feed ||
             tct_writer_open(all->runtime, config->input, stage->input_size, &stage->feed, NULL) == TCT_OK))
            tct_timer_start(all->runtime, &timer, &(struct tct_task){feed_zeros, .context = stage}, NULL);
    }
}

/* Whoever sent it would otherwise take it for done. */
static int log_command(void *context, const void *args, void *result)
{
    (void)args;
    (void)result;
    const struct command_stand_in *command = context;
    tct_log(command->runtime, "command \"%s\" ran, as a stand-in that does nothing", command->name);
    return 0;
}

static enum exit_status bind_command(struct stand_ins *all, const struct tct_table *table, size_t index)
{
    struct command_stand_in *command = &all->commands[index];
    *command = (struct command_stand_in){all->runtime, table->commands[index].name};
    struct tct_error error;
    return tct_command_bind(all->runtime, command->name, log_command, command, &error) == TCT_OK ? EXIT_DONE
                                                                                                 : cli_report(&error);
}

/* Stand-ins write no channel, so without a plugin only another process can. */
static bool needs_timer(const struct tct_table *table, const struct tct_cycle_config *cycle,
                        const struct stand_in_options *options)
{
    if (cycle->trigger != TCT_TRIGGER_CHANNEL || options->has_plugins)
        return cycle->trigger == TCT_TRIGGER_FD;
    for (size_t i = 0; i < cycle->input_count && !options->is_virtual; i++) {
        const struct tct_channel_config *channel = channel_named(table, cycle->inputs[i]);
        if (channel->from || channel->share == TCT_SHARE_WRITE)
            return false;
    }
    return true;
}

enum exit_status stand_ins_bind(struct tct_runtime *runtime, const struct tct_table *table,
                                const struct stand_in_options *options, struct stand_ins **stand_ins)
{
    size_t count = 0;
    for (size_t c = 0; c < table->cycle_count; c++)
        count += table->cycles[c].task_count;
    struct stand_ins *all = *stand_ins = malloc(sizeof *all + count * sizeof *all->each);
    if (!all)
        return CLI_NO_MEMORY;
    *all = (struct stand_ins){.runtime = runtime, .options = *options};

    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < table->stage_count && status == EXIT_DONE; i++)
        status = bind_stage(all, table, i);
    for (size_t i = 0; i < table->command_count && status == EXIT_DONE; i++)
        status = bind_command(all, table, i);
    for (const struct tct_cycle_config *cycle = table->cycles; cycle && cycle < table->cycles + table->cycle_count;
         cycle++) {
        for (size_t t = 0; t < cycle->task_count && status == EXIT_DONE; t++)
            status = bind_one(all, cycle->name, &cycle->tasks[t]);
        struct tct_error error;
        if (status == EXIT_DONE && needs_timer(table, cycle, options) &&
            tct_trigger_bind(runtime, cycle->name, TCT_TRIGGER_STAND_IN, &error) != TCT_OK)
            status = cli_report(&error);
    }
    return status;
}

static enum exit_status arm(struct stand_ins *all, struct injection *injection)
{
    struct stand_in *stand_in = all->each;
    while (stand_in < all->each + all->count && strcmp(stand_in->name, injection->task) != 0)
        stand_in++;
    if (stand_in == all->each + all->count)
        return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: the table has no task \"%s\"", injection->spec,
                        injection->task);
    struct tct_task_stats stats;
    if (tct_task_stats_read(all->runtime, injection->task, &stats) != TCT_OK || !stats.stand_in)
        return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: a plugin binds that task, and only stand-ins take injections",
                        injection->spec);

    struct injection **link = &stand_in->injections;
    while (*link && (*link)->slot <= injection->slot)
        link = &(*link)->next;
    injection->next = *link;
    *link = injection;
    return EXIT_DONE;
}

/* How many of a cycle's tasks are stand-ins, or how many are not. With a NULL `when`, of any kind. */
static size_t count_tasks(const json_t *cycle, const char *when, bool stand_in)
{
    size_t count = 0;
    size_t index;
    const json_t *task;
    json_array_foreach(value_at(cycle, "tasks"), index, task)
        count += (!when || text_is(task, "when", when)) && json_is_true(value_at(task, "stand_in")) == stand_in;
    return count;
}

static bool is_unsafe_stand_in(const json_t *cycle, const json_t *task)
{
    return json_is_true(value_at(task, "stand_in")) &&
           (text_is(task, "when", "fault") || text_is(task, "when", "stopping")) && count_tasks(cycle, NULL, false) > 0;
}

enum exit_status stand_ins_check(const json_t *report)
{
    enum exit_status status = EXIT_DONE;
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        const char *name = text_at(cycle, "name");
        size_t inner;
        const json_t *task;
        json_array_foreach(value_at(cycle, "tasks"), inner, task)
            if (is_unsafe_stand_in(cycle, task))
                status = CLI_FAIL(EXIT_USAGE,
                                  "tactus: a plugin binds part of cycle \"%s\" but not its %s task \"%s.%s\", and a "
                                  "stand-in would make nothing safe; bind it in the plugin, or give --stand-ins if no "
                                  "hardware is driven",
                                  name, text_at(task, "when"), name, text_at(task, "name"));
    }
    return status;
}

/* In a wind-down a cycle runs its `always` tasks, and its `stopping` ones or else its `fault` ones. */
static bool has_real_wind_down(const json_t *report)
{
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        if (count_tasks(cycle, "always", false) > 0 || count_tasks(cycle, "stopping", false) > 0)
            return true;
        if (count_tasks(cycle, "fault", false) > 0 && count_tasks(cycle, "stopping", true) == 0)
            return true;
    }
    return false;
}

enum exit_status stand_ins_arm(struct stand_ins *stand_ins, const json_t *report)
{
    /* A stand-in has nothing to bring to rest, but it cannot know whether a plugin's task has. */
    stand_ins->may_end_wind_down = !has_real_wind_down(report);
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < stand_ins->options.injection_count && status == EXIT_DONE; i++)
        status = arm(stand_ins, &stand_ins->options.injections[i]);
    return status;
}
