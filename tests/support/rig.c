/* Runtimes, tasks and checks that many tests want. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *file_with(const void *bytes, size_t size)
{
    static char paths[8][32];
    static int next;
    int fd = memfd_create("table", 0);
    ck_assert_int_eq(write(fd, bytes, size), size);
    char *path = paths[next++ % LENGTH(paths)];
    snprintf(path, sizeof *paths, "/proc/self/fd/%d", fd);
    return path;
}

const char *table_with(const char *text)
{
    return file_with(text, strlen(text));
}

static struct tct_runtime *open_text(const char *head, const char *text, enum tct_time time)
{
    char whole[4096];
    snprintf(whole, sizeof whole, "tactus: 1\n%s%s%s\n", strstr(text, "name: ") == text ? "" : "name: test\n", head,
             text);
    struct tct_table *table;
    struct tct_runtime *runtime;
    struct tct_error error;
    ck_assert_msg(tct_table_read(table_with(whole), &table, &error) == TCT_OK, "%s", error.message);
    for (size_t i = 0; i < table->cycle_count && time == TCT_TIME_REAL && !strstr(text, "watchdog"); i++)
        ((struct tct_cycle_config *)table->cycles)[i].watchdog_ns = TCT_OFF;
    ck_assert_msg(tct_open_table(table, time, &runtime, &error) == TCT_OK, "%s", error.message);
    tct_table_free(table);
    return runtime;
}

struct tct_runtime *open_sim(const char *text)
{
    return open_text("", text, TCT_TIME_VIRTUAL);
}

struct tct_runtime *open_real(const char *text)
{
    return open_text(strstr(text, "realtime:") ? "" : "realtime: best-effort\n", text, TCT_TIME_REAL);
}

struct tct_cycle_stats stats_of(struct tct_runtime *runtime, const char *cycle)
{
    struct tct_cycle_stats stats;
    assert_ok(tct_cycle_stats_read(runtime, cycle, &stats));
    return stats;
}

json_t *report_through(struct tct_monitor *monitor, bool *is_live)
{
    FILE *file = tmpfile();
    assert_ok(tct_monitor_report_json(monitor, file, is_live, NULL));
    rewind(file);
    json_t *report = json_loadf(file, 0, NULL);
    fclose(file);
    return report;
}

void await_ticks(const char *name)
{
    for (int64_t ticks = 0; ticks == 0; nap()) {
        struct tct_monitor *monitor;
        if (tct_monitor_open(name, false, &monitor, NULL) != TCT_OK)
            continue;
        FILE *file = tmpfile();
        tct_monitor_report_json(monitor, file, NULL, NULL);
        rewind(file);
        json_t *report = json_loadf(file, 0, NULL);
        ticks = json_array_size(json_object_get(report, "cycles")) > 0 ? number_at(report, "cycles.0.ticks") : 0;
        json_decref(report);
        fclose(file);
        tct_monitor_close(monitor);
    }
}

json_t *report_of(struct tct_runtime *runtime)
{
    FILE *file = tmpfile();
    assert_ok(tct_report_json(runtime, file));
    rewind(file);
    json_t *report = json_loadf(file, JSON_REJECT_DUPLICATES, NULL);
    fclose(file);
    ck_assert_ptr_nonnull(report);
    return report;
}

json_t *json_at(json_t *value, const char *path)
{
    for (const char *step = path; *step; step += *step == '.') {
        size_t length = strcspn(step, ".");
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)length, step);
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10)) : json_object_get(value, key);
        step += length;
    }
    ck_assert_msg(value != NULL, "there is no %s", path);
    return value;
}

void assert_slots_add_up(json_t *report, int cycle, int64_t offset_ns)
{
    json_t *entry = json_array_get(json_at(report, "cycles"), (size_t)cycle);
    int64_t period_ns = number_at(entry, "period_ns");
    int64_t slots = (number_at(report, "elapsed_ns") - offset_ns + period_ns - 1) / period_ns;
    ck_assert_int_eq(number_at(entry, "ticks") + number_at(entry, "skipped"), slots);
}

int do_nothing(const struct tct_tick *tick, void *context)
{
    return 0;
}

static int run_probe(const struct tct_tick *tick, void *context)
{
    struct probe *probe = context;
    if (probe->runs < PROBE_TICKS)
        probe->ticks[probe->runs] = *tick;
    probe->last = *tick;
    if (tick->slot < PROBE_TICKS)
        tct_sim_spend(probe->runtime, probe->spend_ns[tick->slot]);
    probe->runs++;
    return 0;
}

static int start_probe(void *context)
{
    ((struct probe *)context)->starts++;
    return 0;
}

static void stop_probe(void *context)
{
    ((struct probe *)context)->stops++;
}

struct tct_binding probe_binding(struct tct_runtime *runtime, struct probe *probe)
{
    probe->runtime = runtime;
    return (struct tct_binding){.run = run_probe, .context = probe, .start = start_probe, .stop = stop_probe};
}

void bind_probe(struct tct_runtime *runtime, const char *task, struct probe *probe)
{
    const struct tct_binding binding = probe_binding(runtime, probe);
    assert_ok(tct_bind_hooks(runtime, task, &binding, NULL));
}

static int count_run(void *context, const void *args, void *result)
{
    ((struct tally *)context)->runs++;
    return 0;
}

static void count_cleanup(void *context, enum tct_status outcome)
{
    ((struct tally *)context)->cleanups[outcome]++;
}

struct tct_task tallied(struct tally *tally)
{
    return (struct tct_task){.run = count_run, .cleanup = count_cleanup, .context = tally};
}

struct tct_dispatch_result dispatch(struct tct_runtime *runtime, const char *cycle, struct tct_task task)
{
    const struct tct_task_options options = {.intent = TCT_INTENT_REALTIME_QUEUE, .preferred_executor = cycle};
    return tct_dispatch_auto(runtime, &options, &task);
}

int drain_events(struct tct_runtime *runtime, enum tct_event_kind kind, struct tct_event *last)
{
    int count = 0;
    for (struct tct_event event; tct_event_next(runtime, &event) == TCT_OK;) {
        if (event.kind == kind) {
            count++;
            *last = event;
        }
    }
    return count;
}

static void end_now(int status, void *unused)
{
    syscall(SYS_exit_group, status);
}

void end_without_leak_check(void)
{
    on_exit(end_now, NULL);
}

struct tct_writer *open_writer(struct tct_runtime *runtime, const char *channel, size_t size)
{
    struct tct_writer *writer;
    assert_ok(tct_writer_open(runtime, channel, size, &writer, NULL));
    return writer;
}

struct tct_reader *open_reader(struct tct_runtime *runtime, const char *channel, size_t size)
{
    struct tct_reader *reader;
    assert_ok(tct_reader_open(runtime, channel, size, &reader, NULL));
    return reader;
}
