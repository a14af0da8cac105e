/* tactus record: its options, and the field log. That is JSON Lines, and is only ever appended to, a whole line at a
 * time. */
#include "recordings/record.h"
#include "field_log.h"
#include "record/notes/news.h"
#include "run_order.h"
#include "watch/follower.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Often enough that the runtime's short histories do not move on unseen. */
static const int64_t POLL_NS = 100 * TCT_MS;

enum {
    LINES_A_SECOND = 100 /* of misses, and of skips, so that a loop that always overruns does not fill the disk */
};

struct recorder {
    struct follower follower;
    FILE *out;
    const char *path;
    int64_t interval_ns, duration_ns;

    json_t *last;    /* the latest report */
    json_t *cursors; /* see news_take */
    bool has_ended;  /* that report was its runtime's last */
    int64_t snapshot_due_ns;
    int64_t allowances[NEWS_KIND_COUNT]; /* lines that may still be written in this second */
};

/* Takes `members` over. */
static void put_line(struct recorder *recorder, const char *type, int64_t time_ns, json_t *members)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    json_t *line = json_pack("{si ss ss}", "tactus", FIELD_LOG_VERSION, "type", type, "wall",
                             wall_format((double)now.tv_sec + (double)(now.tv_nsec + time_ns - cli_now()) / 1e9).text);
    json_object_update_new(line, members);
    json_dumpf(line, recorder->out, JSON_COMPACT);
    fputc('\n', recorder->out);
    json_decref(line);
}

static json_t *boot_id(void)
{
    char id[BOOT_ID_SIZE];
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    const bool is_known = file && fscanf(file, "%36[0-9a-f-]", id) == 1;
    if (file)
        fclose(file);
    return is_known ? json_string(id) : NULL;
}

/* `boot` and `offset` put runs in order whatever the wall clock does: see run_order.h. */
static void put_start(struct recorder *recorder, const json_t *report)
{
    struct stat file;
    const bool is_file =
        fflush(recorder->out) == 0 && fstat(fileno(recorder->out), &file) == 0 && S_ISREG(file.st_mode);
    put_line(recorder, "start", number_at(report, "opened_ns"),
             json_pack("{ss sO sO so* so*}", "name", text_at(report, "name"), "pid", value_at(report, "pid"),
                       "opened_ns", value_at(report, "opened_ns"), "boot", boot_id(), "offset",
                       is_file ? json_integer(file.st_size) : NULL));
}

static void put_news(const struct news *news, void *recorder)
{
    json_t *members = news->cycle ? json_pack("{ss}", "cycle", news->cycle) : json_object();
    json_object_update(members, news->entry);
    if (news->lost_before > 0)
        json_object_set_new(members, "lost_before", json_integer(news->lost_before));
    put_line(recorder, news->type, number_at(news->entry, "time_ns"), members);
}

/* Takes the report over. */
static void take_in(struct recorder *recorder, json_t *report, bool is_last)
{
    const int64_t now_ns = number_at(report, "now_ns");
    const bool is_new = !is_same_runtime(report, recorder->last);
    if (is_new) {
        json_object_clear(recorder->cursors);
        put_start(recorder, report);
        cli_say("tactus record: recording %s, process %d, to %s", text_at(report, "name"),
                (int)number_at(report, "pid"), recorder->path);
    }
    const bool has_changed = is_new || !text_is(recorder->last, "state", text_at(report, "state"));
    if (is_new || !recorder->has_ended) {
        /* What led up to a change of state matters most, so none of that is held back. */
        const bool is_unlimited = has_changed || !recorder->follower.is_live;
        news_take(recorder->cursors, report, is_unlimited ? NULL : recorder->allowances, put_news, recorder);
        recorder->has_ended = !recorder->follower.is_live;
        if (has_changed || is_last || recorder->has_ended || now_ns >= recorder->snapshot_due_ns) {
            put_line(recorder, "snapshot", now_ns,
                     json_pack("{sb sO}", "final", recorder->has_ended, "report", report));
            bool is_on_schedule = !is_new && now_ns - recorder->snapshot_due_ns < recorder->interval_ns;
            if (now_ns >= recorder->snapshot_due_ns || is_new)
                recorder->snapshot_due_ns =
                    (is_on_schedule ? recorder->snapshot_due_ns : now_ns) + recorder->interval_ns;
        }
        if (recorder->has_ended)
            cli_say("tactus record: %s has ended (%s); waiting for a restart", text_at(report, "name"),
                    text_at(report, "state"));
    }
    json_decref(recorder->last);
    recorder->last = report;
}

static enum exit_status follow(struct recorder *recorder)
{
    const int64_t began_ns = cli_now();
    const int64_t poll_ns = recorder->interval_ns < POLL_NS ? recorder->interval_ns : POLL_NS;
    int64_t synced_ns = 0;
    bool said_why = false;
    for (bool is_last = false; !is_last;) {
        const int64_t now_ns = cli_now();
        is_last = cli_interrupted() || now_ns - began_ns >= recorder->duration_ns;
        const bool is_sync_due = is_last || now_ns - synced_ns >= TCT_S;
        if (is_sync_due) {
            recorder->allowances[NEWS_EVENT] = recorder->allowances[NEWS_LOG] = INT64_MAX;
            recorder->allowances[NEWS_MISS] = recorder->allowances[NEWS_SKIP] = LINES_A_SECOND;
            synced_ns = now_ns;
        }
        json_t *report = follower_report(&recorder->follower);
        if (report)
            take_in(recorder, report, is_last);
        else if (!said_why)
            cli_say("tactus record: waiting, since %s", recorder->follower.error.message);
        said_why = !report;
        if (cli_finish(recorder->out, recorder->path) != EXIT_DONE)
            return EXIT_FAILED;
        if (is_sync_due && fdatasync(fileno(recorder->out)) != 0 && errno != EINVAL /* a pipe */)
            return CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", recorder->path);
        if (!is_last)
            cli_sleep_until(now_ns + poll_ns);
    }
    return recorder->last ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus record: nothing was recorded");
}

/* The lock goes with the process, however that ends. A filesystem that has no locks is no reason to record nothing. */
static bool is_being_recorded(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/* A last line that a power loss cut off is ended, so that it spoils no other. */
static enum exit_status open_log(struct recorder *recorder)
{
    struct stat file;
    const bool is_plain = stat(recorder->path, &file) != 0 || S_ISREG(file.st_mode);
    FILE *out = recorder->out =
        strcmp(recorder->path, "-") == 0 ? stdout : fopen(recorder->path, is_plain ? "a+e" : "ae");
    if (!out || fstat(fileno(out), &file) != 0)
        return CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", recorder->path);
    if (S_ISREG(file.st_mode) && is_being_recorded(fileno(out)))
        return CLI_FAIL(EXIT_USAGE, "tactus record: another recorder is writing to %s; end it, or choose another file",
                        out == stdout ? "the file that standard output goes to" : recorder->path);
    if (!S_ISREG(file.st_mode) || file.st_size == 0 || out == stdout)
        return EXIT_DONE;
    if (!field_log_is_at(recorder->path))
        return CLI_FAIL(EXIT_USAGE, "tactus record: %s is there already and is not a field log", recorder->path);
    const bool is_cut_off = fseek(out, -1, SEEK_END) == 0 && fgetc(out) != '\n';
    fseek(out, 0, SEEK_END);
    fputs(is_cut_off ? "\n" : "", out);
    return EXIT_DONE;
}

static enum exit_status keep_field_log(struct recorder *recorder)
{
    enum exit_status status = open_log(recorder);
    if (status == EXIT_DONE) {
        cli_catch_signals();
        recorder->cursors = json_object();
        status = follow(recorder);
    }
    if (recorder->out && recorder->out != stdout)
        fclose(recorder->out);
    json_decref(recorder->cursors);
    json_decref(recorder->last);
    tct_monitor_close(recorder->follower.monitor);
    return status;
}

static bool names_a_recording(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".mcap") == 0;
}

/* `interval_ns` is 0 unless it was given. */
static enum exit_status record_in_format(struct recorder *recorder, bool overwrites)
{
    if (names_a_recording(recorder->path)) {
        if (recorder->interval_ns > 0)
            return CLI_FAIL(EXIT_USAGE, "tactus record: --interval is for field logs; a recording has every value");
        return record_mcap(
            &(struct record_request){recorder->follower.name, recorder->path, recorder->duration_ns, overwrites});
    }
    if (overwrites)
        return CLI_FAIL(EXIT_USAGE, "tactus record: --force is for a recording, whose name ends in .mcap; a field log "
                                    "is only ever appended to");
    recorder->interval_ns = recorder->interval_ns > 0 ? recorder->interval_ns : TCT_S;
    return keep_field_log(recorder);
}

static enum exit_status record(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"interval", required_argument, NULL, 'i'},
        {"for", required_argument, NULL, 'f'},    {"force", no_argument, NULL, 'F'},
        {"help", no_argument, NULL, 'h'},         {0}};
    struct recorder recorder = {.follower.wants_live = true, .duration_ns = TCT_FOREVER};
    bool overwrites = false;
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&record_command, argc, argv, options)) != -1;) {
        if (option == 'o')
            recorder.path = optarg;
        else if (option == 'F')
            overwrites = true;
        else if (option == 'i')
            status = cli_duration("--interval", optarg, 10 * TCT_MS, &recorder.interval_ns);
        else
            status = cli_duration("--for", optarg, 1, &recorder.duration_ns);
    }
    if (status != EXIT_DONE || !recorder.path)
        return status != EXIT_DONE ? status : cli_needs_output(&record_command);
    status = follower_name(&recorder.follower, &record_command, argc, argv);
    return status == EXIT_DONE ? record_in_format(&recorder, overwrites) : status;
}

const struct command record_command = {
    .name = "record",
    .summary = "record a runtime's signals, or keep a field log of it",
    .help = "Usage: tactus record [NAME] -o FILE.mcap [--force] [--for D]\n"
            "       tactus record [NAME] -o FILE.jsonl [--interval 1s] [--for D]\n"
            "\n"
            "Follows the runtime NAME until Ctrl-C. It waits for the runtime to start, and\n"
            "follows its restarts. The file's name chooses the format.\n"
            "\n"
            "A name that ends in .mcap gives a recording: every value of the recorded\n"
            "channels, from the oldest that the black box holds, with the misses, events and\n"
            "log lines, and what a replay needs.\n"
            "\n"
            "Any other name, or - for standard output, gives a field log in JSON Lines, which\n"
            "is appended to: snapshots of the counters, with the misses, skipped slots,\n"
            "events and log lines, but no channel's values.\n"
            "\n"
            "  -o, --output FILE   where to\n"
            "  --for D             end after this long\n"
            "  --force             replace a recording that is there already\n"
            "  --interval 1s       between two snapshots of a field log\n",
    .run = record,
};
