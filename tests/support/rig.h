/* Runtimes, tasks and checks that many tests want. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "harness.h"

#include <jansson.h>
#include <stdatomic.h>

/* A path that reads as these bytes, and lasts as long as the process and its children. */
const char *file_with(const void *bytes, size_t size);
const char *table_with(const char *text);

/* Open "tactus: 1" and `text`. Neither is started. The real one is best-effort, and has no watchdogs unless `text` has
 * that word, so that a test does not depend on how long the host stalls. */
struct tct_runtime *open_sim(const char *text);
struct tct_runtime *open_real(const char *text);

struct tct_cycle_stats stats_of(struct tct_runtime *runtime, const char *cycle);
json_t *report_of(struct tct_runtime *runtime);
json_t *report_through(struct tct_monitor *monitor, bool *is_live);

/* Until a runtime of that name in another process has ticked. */
void await_ticks(const char *name);

/* Follows a path such as "cycles.0.queue.depth". */
json_t *json_at(json_t *value, const char *path);
#define number_at(value, path) json_integer_value(json_at(value, path))
#define text_at(value, path) json_string_value(json_at(value, path))

/* ticks + skipped against the slots in the report's elapsed time, for whole-nanosecond periods and one run. */
void assert_slots_add_up(json_t *report, int cycle, int64_t offset_ns);

/* A task that notes its ticks, and on virtual time takes `spend_ns[slot]`. */
enum {
    PROBE_TICKS = 64
};
struct probe {
    struct tct_runtime *runtime;
    int64_t spend_ns[PROBE_TICKS];
    struct tct_tick ticks[PROBE_TICKS];
    struct tct_tick last;
    _Atomic uint64_t runs;
    _Atomic int starts, stops;
};
tct_tick_fn do_nothing;
struct tct_binding probe_binding(struct tct_runtime *runtime, struct probe *probe);
void bind_probe(struct tct_runtime *runtime, const char *task, struct probe *probe);

/* Dispatched tasks that count their runs, and their cleanups by outcome. */
struct tally {
    _Atomic uint64_t runs;
    _Atomic uint64_t cleanups[TCT_GPU_ERROR + 1];
};
struct tct_task tallied(struct tally *tally);
struct tct_dispatch_result dispatch(struct tct_runtime *runtime, const char *cycle, struct tct_task task);

/* Takes the unread events, and returns how many of them are of this kind. `last` gets the last of those. */
int drain_events(struct tct_runtime *runtime, enum tct_event_kind kind, struct tct_event *last);

/* For a child that is to exit with its runtime open, which the sanitizers would take for leaks of memory and threads.
 * Exit handlers that are added after this call still run. */
void end_without_leak_check(void);

/* These fail the test if the channel does not open. */
struct tct_writer *open_writer(struct tct_runtime *runtime, const char *channel, size_t size);
struct tct_reader *open_reader(struct tct_runtime *runtime, const char *channel, size_t size);

#endif
