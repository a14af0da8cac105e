/* tactus record, for a recording. One file holds one opening of a runtime, so each restart begins another file. */
#include "recordings/record.h"

#include "output.h"
#include "recordings/new_recording.h"
#include "recordings/progress_line.h"
#include "runtime_list.h"
#include "tables.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* The files that one command writes. */
struct series {
    const struct record_request *request;
    char name[TCT_NAME_SIZE]; /* "" until there is a runtime to take it from */
    int64_t began_ns;
    unsigned file_number; /* of the latest file, from 1; 0 before the first */
    struct hal_path path; /* of that file */
};

static bool is_over(const struct series *series)
{
    return cli_interrupted() || cli_now() - series->began_ns >= series->request->duration_ns;
}

static enum tct_status explain_ended(const char *name, struct tct_error *error)
{
    snprintf(error->message, sizeof error->message, "\"%.63s\" has ended; tactus dump saves what it left", name);
    return TCT_NOT_FOUND;
}

/* Without a name it takes the only live runtime, and keeps to that name from then on. */
static enum tct_status choose(struct series *series, struct tct_error *error)
{
    if (*series->name || runtime_list_find_only(0, true, series->name, error) == TCT_OK)
        return TCT_OK;
    char ended[TCT_NAME_SIZE];
    return runtime_list_find_only(0, false, ended, &(struct tct_error){0}) == TCT_OK ? explain_ended(ended, error)
                                                                                     : TCT_NOT_FOUND;
}

/* Returns TCT_NOT_FOUND, and says why, while no process has the runtime open. What a dead one has left is mostly known
 * by its telemetry, which saves opening its black box again and again. */
static enum tct_status open_live(struct series *series, struct tct_recorder **recorder, struct tct_error *error)
{
    enum tct_status status = choose(series, error);
    if (status == TCT_OK && runtime_list_has_ended(series->name))
        return explain_ended(series->name, error);
    if (status != TCT_OK || (status = tct_recorder_open(series->name, 0, recorder, error)) != TCT_OK)
        return status;
    struct tct_recorder_stats stats;
    if (tct_recorder_stats_read(*recorder, &stats) == TCT_OK && !stats.has_ended)
        return TCT_OK;
    tct_recorder_close(*recorder, NULL, NULL);
    return explain_ended(series->name, error);
}

/* Leaves `*recorder` NULL if the series of files is over first. Only the first runtime has to have a black box: a
 * recorder that has been left on a robot should outlast a start without one. */
static enum exit_status await_runtime(struct series *series, struct tct_recorder **recorder)
{
    const bool is_first = series->file_number == 0;
    struct tct_error error;
    for (enum tct_status said = is_first ? TCT_OK : TCT_NOT_FOUND; !is_over(series);) {
        const enum tct_status status = open_live(series, recorder, &error);
        if (status == TCT_OK)
            return EXIT_DONE;
        if (status != TCT_NOT_FOUND && is_first)
            return cli_report(&error);
        if (status != said)
            cli_say("tactus record: waiting, since %s", error.message);
        said = status;
        cli_sleep_until(cli_now() + TCT_RECORDER_POLL_NS);
    }
    *recorder = NULL;
    return EXIT_DONE;
}

/* walk.mcap is followed by walk.2.mcap, or by the first later name that is free. */
static void name_next_file(struct series *series)
{
    const char *first = series->request->path;
    const char *dot = strrchr(first, '.');
    const char *ending = dot && !strchr(dot, '/') ? dot : strchr(first, '\0');
    struct hal_path *path = &series->path;
    if (++series->file_number == 1) {
        snprintf(path->text, sizeof path->text, "%s", first);
        return;
    }
    for (;; series->file_number++) {
        snprintf(path->text, sizeof path->text, "%.*s.%u%s", (int)(ending - first), first, series->file_number, ending);
        if (lstat(path->text, &(struct stat){0}) != 0)
            return;
    }
}

struct loss_warning {
    uint64_t lost; /* when it was last given */
    int64_t due_ns;
};

static void warn_of_losses(struct loss_warning *warning, uint64_t lost, struct progress_line *line)
{
    if (lost == warning->lost || cli_now() < warning->due_ns)
        return;
    progress_line_clear(line);
    cli_say("tactus record: %" PRIu64 " values were LOST, since the recorder fell behind%s", lost - warning->lost,
            warning->lost == 0 ? "; a larger record.memory gives it more time" : "");
    *warning = (struct loss_warning){lost, cli_now() + TCT_S};
}

/* Until the runtime ends, the series is over, or a write fails. */
static enum tct_status follow(const struct series *series, struct tct_recorder *recorder, struct tct_error *error)
{
    struct progress_line line = progress_line_begin("recording");
    struct loss_warning warning = {0};
    struct tct_recorder_stats stats = {0};
    enum tct_status status = TCT_OK;
    while (status == TCT_OK && !stats.has_ended && !is_over(series)) {
        const int64_t polled_ns = cli_now();
        status = tct_recorder_poll(recorder, error);
        tct_recorder_stats_read(recorder, &stats);
        warn_of_losses(&warning, stats.lost, &line);
        progress_line_print(&line, "%" PRIu64 " values  %" PRIu64 " lost  %s  (Ctrl-C ends)", stats.values, stats.lost,
                            rounded_size((int64_t)stats.file_bytes).text);
        if (!stats.has_ended)
            cli_sleep_until(polled_ns + TCT_RECORDER_POLL_NS);
    }
    progress_line_clear(&line);
    return status;
}

/* Takes the recorder over. */
static enum exit_status record_file(struct series *series, struct tct_recorder *recorder)
{
    name_next_file(series);
    const char *path = series->path.text;
    struct tct_error error;
    struct tct_recorder_stats stats;
    tct_recorder_stats_read(recorder, &stats);
    enum tct_status status =
        tct_recorder_begin(recorder, path, series->request->overwrites && series->file_number == 1, &error);
    if (status == TCT_OK) {
        cli_say("tactus record: recording %s, process %d, to %s", series->name, stats.pid, path);
        status = follow(series, recorder, &error);
    }
    const enum tct_status closed = tct_recorder_close(recorder, &stats, status == TCT_OK ? &error : NULL);
    if (status != TCT_OK || closed != TCT_OK)
        return new_recording_report(&error);
    new_recording_summarize(path, &stats);
    return EXIT_DONE;
}

/* A pipe or a device has no next name. */
static bool can_go_on(const struct series *series)
{
    if (is_over(series))
        return false;
    struct stat file;
    const char *path = series->path.text;
    const bool is_stream = strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode));
    cli_say("tactus record: %s has ended%s", series->name, is_stream ? "" : "; waiting for a restart");
    return !is_stream;
}

enum exit_status record_mcap(const struct record_request *request)
{
    struct series series = {.request = request, .began_ns = cli_now()};
    snprintf(series.name, sizeof series.name, "%s", request->name ? request->name : "");
    enum exit_status status = new_recording_check(&(struct new_recording){request->path, request->overwrites}, NULL);
    cli_catch_signals();
    for (struct tct_recorder *recorder; status == EXIT_DONE;) {
        if ((status = await_runtime(&series, &recorder)) != EXIT_DONE || !recorder)
            break;
        if ((status = record_file(&series, recorder)) != EXIT_DONE || !can_go_on(&series))
            break;
    }
    if (status == EXIT_DONE && series.file_number == 0)
        return CLI_FAIL(EXIT_FAILED, "tactus record: nothing was recorded");
    return status;
}
