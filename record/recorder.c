/* A recorder: follows a black box and its runtime's reports, and writes both to a file. */
#include "record/recorder.h"

#include "base/context.h"
#include "base/error.h"
#include "telemetry/reports/monitor.h"

#include <stdlib.h>
#include <tactus/units.h>
#include <time.h>

/* Often enough that the runtime's short histories of events and misses do not move on unseen. */
static const int64_t REPORT_NS = 100 * TCT_MS;

enum {
    MOST_TRIES = 50 /* to find a box that is about to get its name */
};

static int64_t wall_offset_ns(void)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    return wall.tv_sec * TCT_S + wall.tv_nsec - hal_now();
}

static void destroy(struct tct_recorder *recorder)
{
    follower_destroy(recorder->follower);
    tct_monitor_close(recorder->monitor);
    if (!recorder->is_in_owner)
        box_memory_close(&recorder->memory);
    free(recorder);
}

static enum tct_status create(struct tct_recorder initial, int64_t since_ns, struct tct_recorder **recorder,
                              struct tct_error *error)
{
    struct tct_recorder *made = malloc(sizeof *made);
    if (!made) {
        if (!initial.is_in_owner)
            box_memory_close(&initial.memory);
        return FAIL_NO_MEMORY(error);
    }
    *made = initial;
    made->setup.wall_offset_ns = made->setup.is_virtual ? 0 : wall_offset_ns();
    made->follower = follower_create(&made->memory, since_ns);
    if (!made->follower) {
        destroy(made);
        return FAIL_NO_MEMORY(error);
    }
    *recorder = made;
    return TCT_OK;
}

enum tct_status recorder_open_own(const struct box_memory *memory, bool is_virtual, int64_t since_ns,
                                  struct report_source reports, struct tct_recorder **recorder, struct tct_error *error)
{
    return create((struct tct_recorder){*memory, true, {.is_virtual = is_virtual}, .reports = reports}, since_ns,
                  recorder, error);
}

static json_t *take_monitors_report(void *monitor, bool is_last)
{
    (void)is_last;
    return monitor_report(monitor);
}

/* The telemetry is set aside under numbers of its own, and the table may have kept it from being shared at all. */
static void find_monitor(struct tct_recorder *recorder, const char *name)
{
    const struct box_head *head = box_head(&recorder->memory);
    for (unsigned previous = 0; previous <= TCT_MAX_PREVIOUS; previous++) {
        if (tct_monitor_open_previous(name, previous, &recorder->monitor, NULL) != TCT_OK)
            continue;
        if (monitor_is_of(recorder->monitor, head->identity.pid, head->opened_ns)) {
            recorder->reports = (struct report_source){take_monitors_report, recorder->monitor};
            return;
        }
        tct_monitor_close(recorder->monitor);
        recorder->monitor = NULL;
    }
}

/* A runtime names its box a moment after its telemetry. */
static bool may_be_opening(const char *name)
{
    struct tct_monitor *monitor = NULL;
    const bool is_young =
        tct_monitor_open(name, false, &monitor, NULL) == TCT_OK && hal_now() - monitor_opened_ns(monitor) < TCT_S / 2;
    tct_monitor_close(monitor);
    return is_young;
}

static enum tct_status find_box(const char *name, unsigned previous, struct block_name *found, struct tct_error *error)
{
    for (int tries = 0; monitor_find(name, previous, true, found, NULL) != TCT_OK; tries++, hal_sleep(10 * TCT_MS)) {
        const enum tct_status status = monitor_find(name, previous, false, found, error);
        if (status != TCT_OK)
            return status;
        if (previous > 0 || tries == MOST_TRIES || !may_be_opening(name))
            return FAIL(error, TCT_INVALID,
                        "runtime \"%s\" has no black box; give a channel of its table a `type`, or the table "
                        "\"record: on\"",
                        name);
    }
    return TCT_OK;
}

static enum tct_status open_box(const struct block_name *name, unsigned previous, struct box_memory *memory,
                                struct tct_error *error)
{
    const struct hal_path path = sharing_path(name, previous);
    int fd;
    const int failure = hal_segment_open(path.text, false, &fd);
    if (failure == EACCES)
        return FAIL_OS(error, failure,
                       "the black box of runtime \"%s\" is user %u's; be that user, or give its table \"peers: group\"",
                       name->name, name->user);
    if (failure == ENOENT)
        return FAIL(error, TCT_NOT_FOUND, "runtime \"%s\" has just been closed", name->name);
    return failure ? FAIL_OS(error, failure, "cannot open %s", path.text)
                   : box_memory_open(memory, fd, path.text, error);
}

enum tct_status recorder_open_named(const struct block_name *name, unsigned previous, struct tct_recorder **recorder,
                                    struct tct_error *error)
{
    struct box_memory memory;
    enum tct_status status = open_box(name, previous, &memory, error);
    if (status == TCT_OK)
        status = create((struct tct_recorder){.memory = memory}, INT64_MIN, recorder, error);
    if (status == TCT_OK)
        find_monitor(*recorder, name->name);
    return status;
}

enum tct_status tct_recorder_open(const char *name, unsigned previous, struct tct_recorder **recorder,
                                  struct tct_error *error)
{
    if (!name || !recorder)
        return FAIL(error, TCT_INVALID, "%s needs a name and a pointer for the recorder", __func__);
    *recorder = NULL;
    struct block_name found;
    enum tct_status status = context_may_block(__func__, error);
    if (status == TCT_OK)
        status = find_box(name, previous, &found, error);
    return status != TCT_OK ? status : recorder_open_named(&found, previous, recorder, error);
}

enum tct_status tct_recorder_begin(struct tct_recorder *recorder, const char *path, bool overwrites,
                                   struct tct_error *error)
{
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    if (!recorder || !path || recorder->transcript)
        return FAIL(error, TCT_INVALID, "%s needs a path, and a recorder that has no file yet", __func__);
    recorder->setup.path = path;
    recorder->setup.overwrites = overwrites;
    return transcript_open(&recorder->memory, &recorder->setup, &recorder->transcript, error);
}

static bool is_over(const struct tct_recorder *recorder)
{
    return !recorder->is_in_owner &&
           (atomic_load(&box_head(&recorder->memory)->is_closed) || !sharing_is_live(recorder->memory.fd));
}

static enum tct_status pass(struct tct_recorder *recorder, bool wants_report, bool is_last, struct tct_error *error)
{
    if (!follower_fetch(recorder->follower))
        return FAIL_NO_MEMORY(error);
    transcript_begin_pass(recorder->transcript);
    follower_drain(recorder->follower, recorder->transcript, is_last);
    if (wants_report && recorder->reports.take)
        transcript_take_report(recorder->transcript, recorder->reports.take(recorder->reports.context, is_last),
                               is_last);
    return transcript_end_pass(recorder->transcript, error);
}

/* The first pass only fetches, and the reports that were kept at faults have to come before the present one. */
enum tct_status recorder_pass(struct tct_recorder *recorder, bool wants_report, struct tct_error *error)
{
    if (!recorder->has_passed && !follower_fetch(recorder->follower))
        return FAIL_NO_MEMORY(error);
    recorder->has_passed = true;
    return pass(recorder, wants_report, false, error);
}

enum tct_status tct_recorder_poll(struct tct_recorder *recorder, struct tct_error *error)
{
    const enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK)
        return status;
    if (!recorder || !recorder->transcript)
        return FAIL(error, TCT_INVALID, "%s needs a recorder that has a file", __func__);
    if (recorder->has_ended)
        return transcript_end_pass(recorder->transcript, error);
    recorder->has_ended = is_over(recorder);
    if (recorder->has_ended)
        return pass(recorder, true, true, error);
    const bool is_report_due = hal_now() >= recorder->report_due_ns;
    if (is_report_due)
        recorder->report_due_ns = hal_now() + REPORT_NS;
    return recorder_pass(recorder, is_report_due, error);
}

static struct tct_recorder_stats stats_of(const struct tct_recorder *recorder)
{
    return (struct tct_recorder_stats){.pid = box_head(&recorder->memory)->identity.pid,
                                       .has_ended = recorder->transcript ? recorder->has_ended : is_over(recorder)};
}

enum tct_status tct_recorder_stats_read(struct tct_recorder *recorder, struct tct_recorder_stats *stats)
{
    const enum tct_status status = context_may_block(__func__, NULL);
    if (status != TCT_OK || !recorder || !stats)
        return status != TCT_OK ? status : TCT_INVALID;
    *stats = stats_of(recorder);
    if (recorder->transcript)
        transcript_read_stats(recorder->transcript, stats);
    return TCT_OK;
}

enum tct_status tct_recorder_close(struct tct_recorder *recorder, struct tct_recorder_stats *stats,
                                   struct tct_error *error)
{
    enum tct_status status = context_may_block(__func__, error);
    if (status != TCT_OK || !recorder)
        return status;
    if (recorder->transcript && !recorder->has_ended) {
        recorder->has_ended = is_over(recorder);
        status = pass(recorder, true, true, error);
    }
    struct tct_recorder_stats last = stats_of(recorder);
    const enum tct_status closed =
        recorder->transcript ? transcript_close(recorder->transcript, &last, status == TCT_OK ? error : NULL) : TCT_OK;
    if (stats)
        *stats = last;
    destroy(recorder);
    return status == TCT_OK ? closed : status;
}
