/* Reading a field log, or one run's report. */
#include "field_log.h"

#include "log_lines.h"
#include "record/notes/news.h"
#include "run_order.h"
#include "summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_RUNS = 10,
    MOST_ALARMS = 100,
    MOST_EVENTS = 200,
    MOST_WORST = 25, /* misses, and runs of skipped slots */
    LAST_WORDS = 20,
};

struct wall_text wall_format(double seconds)
{
    const int64_t milliseconds = llround(fmin(fmax(seconds, 0), 1e11) * 1000);
    struct wall_text wall;
    struct tm parts;
    size_t length = strftime(wall.text, sizeof wall.text, "%FT%T", gmtime_r(&(time_t){milliseconds / 1000}, &parts));
    snprintf(wall.text + length, sizeof wall.text - length, ".%03dZ", (int)(milliseconds % 1000));
    return wall;
}

/* RFC 3339. A time without a zone is taken as UTC. */
static bool wall_parse(const char *text, double *seconds)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return false;
    const double fraction = *rest == '.' ? fmin(strtod(rest, NULL), 1) : 0;
    rest += *rest == '.' ? 1 + strspn(rest + 1, "0123456789") : 0;
    struct tm zone = {0};
    if (*rest && strcmp(rest, "z") != 0 && (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;
    *seconds = (double)(timegm(&parts) - zone.tm_gmtoff) + fraction;
    return true;
}

void field_log_begin(struct field_log *log, bool has_wall)
{
    *log = (struct field_log){has_wall,     INFINITY,     -INFINITY,    .runs = json_array(),
                              json_array(), json_array(), json_array(), json_array()};
}

void field_log_free(struct field_log *log)
{
    free(log->moments);
    json_decref(log->runs);
    json_decref(log->alarms);
    json_decref(log->events);
    json_decref(log->misses);
    json_decref(log->skips);
}

static void add_moment(struct field_log *log, struct moment moment)
{
    log->from_s = fmin(log->from_s, moment.seconds);
    log->until_s = fmax(log->until_s, moment.seconds);
    if (moment.misses <= 0 && moment.drops <= 0 && moment.skips <= 0)
        return;
    if (log->moment_count == log->moment_room) {
        log->moments = reallocarray(log->moments, log->moment_room = 2 * log->moment_room + 64, sizeof moment);
        if (!log->moments)
            exit(CLI_NO_MEMORY);
    }
    log->moments[log->moment_count++] = moment;
}

static bool is_alarm(const json_t *event)
{
    return text_is(event, "kind", "fault") || text_is(event, "kind", "stall") || text_is(event, "kind", "death");
}

static bool is_after(const json_t *one, const json_t *other)
{
    const int64_t runs_apart = number_at(one, "run") - number_at(other, "run");
    return runs_apart != 0 ? runs_apart > 0 : number_at(one, "time_ns") > number_at(other, "time_ns");
}

/* In the order in which things happened, which the wall clock may not show. */
static void insert_in_time(json_t *list, json_t *entry)
{
    size_t at = json_array_size(list);
    while (at > 0 && is_after(json_array_get(list, at - 1), entry))
        at--;
    json_array_insert(list, at, entry);
}

static void keep_latest(json_t *list, json_t *entry, size_t most)
{
    insert_in_time(list, entry);
    if (json_array_size(list) > most)
        json_array_remove(list, 0);
}

static void set_time(json_t *entry, int64_t run, double seconds)
{
    json_object_set_new(entry, "run", json_integer(run));
    json_object_set_new(entry, "seconds", json_real(seconds));
}

/* An alarm that is not among the first counts as an ordinary event. */
void field_log_add_event(struct field_log *log, json_t *event, int64_t run, double seconds)
{
    set_time(event, run, seconds);
    if (is_alarm(event)) {
        insert_in_time(log->alarms, event);
        event = json_array_get(log->alarms, MOST_ALARMS);
    }
    if (!event)
        return;
    keep_latest(log->events, event, MOST_EVENTS);
    log->events_seen += 1 + (size_t)number_at(event, "lost_before");
    json_array_remove(log->alarms, MOST_ALARMS);
}

/* Keeps the entries of `list` that have the highest `key`, highest first. */
static void add_if_among_worst(struct field_log *log, json_t *list, const char *key, json_t *entry, double seconds)
{
    size_t at = json_array_size(list);
    while (at > 0 && number_at(json_array_get(list, at - 1), key) < number_at(entry, key))
        at--;
    json_object_set_new(entry, "seconds", json_real(seconds));
    json_array_insert(list, at, entry);
    json_array_remove(list, MOST_WORST);
    add_moment(log, (struct moment){.seconds = seconds});
}

void field_log_add_miss(struct field_log *log, json_t *miss, double seconds)
{
    add_if_among_worst(log, log->misses, "late_ns", miss, seconds);
}

void field_log_add_skip(struct field_log *log, json_t *skip, double seconds)
{
    add_if_among_worst(log, log->skips, "count", skip, seconds);
}

static json_t *death_of(const json_t *report)
{
    const long long pid = number_at(report, "pid");
    json_t *message = json_is_object(value_at(report, "crash"))
                          ? json_sprintf("process %lld crashed: %s", pid, summary_crash(report).text)
                          : json_sprintf("process %lld ended without closing it", pid);
    return json_pack("{ss ss so? sI}", "kind", "death", "source", text_at(report, "name"), "message", message,
                     "time_ns", (json_int_t)INT64_MAX); /* the last thing in its run */
}

static bool has_ended_badly(const json_t *report)
{
    return text_is(report, "state", "dead") || text_is(report, "state", "faulted");
}

json_t *field_log_end_with(struct field_log *log, json_t *report, double seconds)
{
    set_time(report, 0, seconds);
    json_array_append(log->runs, report);
    log->runs_seen = 1;
    json_t *last_words = json_array();
    for (size_t i = 0; i < json_array_size(log->events) && has_ended_badly(report); i++)
        keep_latest(last_words, json_array_get(log->events, i), LAST_WORDS);
    json_object_set_new(report, "last_words", last_words);
    json_t *death = text_is(report, "state", "dead") ? death_of(report) : NULL;
    if (death)
        field_log_add_event(log, death, 0, seconds);
    return death;
}

static double since_epoch(const json_t *report, const json_t *entry)
{
    return (double)(number_at(entry, "time_ns") - number_at(report, "epoch_ns")) / (double)TCT_S;
}

void field_log_from_report(struct field_log *log, json_t *report)
{
    field_log_begin(log, false);
    json_array_append(log->runs, report);
    log->runs_seen = 1;
    add_moment(log, (struct moment){0});
    add_moment(log, (struct moment){.seconds = (double)number_at(report, "elapsed_ns") / (double)TCT_S});

    size_t index;
    json_t *entry;
    json_array_foreach(value_at(report, "events.recent"), index, entry) {
        const double count = (double)number_at(entry, "count");
        field_log_add_event(log, entry, 0, since_epoch(report, entry));
        if (text_is(entry, "kind", "miss") || text_is(entry, "kind", "drop"))
            add_moment(log, (struct moment){since_epoch(report, entry), text_is(entry, "kind", "miss") * count,
                                            text_is(entry, "kind", "drop") * count, 0});
    }
    json_array_foreach(value_at(report, "log.recent"), index, entry)
        field_log_add_event(log, entry, 0, since_epoch(report, entry));
    json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        size_t inner;
        json_array_foreach(value_at(cycle, "recent_misses"), inner, entry) {
            json_object_set_new(entry, "cycle", json_string(text_at(cycle, "name")));
            field_log_add_miss(log, entry, since_epoch(report, entry));
        }
        json_array_foreach(value_at(cycle, "recent_skips"), inner, entry) {
            json_object_set_new(entry, "cycle", json_string(text_at(cycle, "name")));
            field_log_add_skip(log, entry, since_epoch(report, entry));
            add_moment(log, (struct moment){since_epoch(report, entry), .skips = (double)number_at(entry, "count")});
        }
    }
}

/* A recorder that was restarted wrote a runtime's histories again, and logs may have been joined in any order. So each
 * runtime has cursors of its own, and whatever is not past them has been seen. */
struct reader {
    struct field_log *log;
    const char *path;
    struct run_order order;
    json_t *cursors_by_runtime;
    json_t *cursors;    /* of the runtime whose lines these are */
    int64_t run;        /* its place in the order */
    json_t *last_words; /* its latest events and log lines */
};

static void enter_runtime(struct reader *reader, const json_t *identity)
{
    const struct run_key name = run_key(identity);
    const char *key = name.text;
    if (!json_object_get(reader->cursors_by_runtime, key))
        json_object_set_new(reader->cursors_by_runtime, key, json_object());
    json_t *cursors = json_object_get(reader->cursors_by_runtime, key);
    if (cursors != reader->cursors)
        json_array_clear(reader->last_words);
    reader->cursors = cursors;
    reader->run = run_order_place(&reader->order, identity);
}

/* Returns by how much it moved the cursor on. Where a new cursor starts, it gives 0. */
static int64_t advance(struct reader *reader, const char *key, int64_t value)
{
    const json_t *cursor = json_object_get(reader->cursors, key);
    const int64_t step = cursor ? value - json_integer_value(cursor) : 0;
    if (step >= 0)
        json_object_set_new(reader->cursors, key, json_integer(value));
    return step;
}

/* Returns how many slots have been skipped since the runtime's previous snapshot. */
static double advance_skipped(struct reader *reader, const json_t *report)
{
    double slots = 0;
    size_t index;
    const json_t *cycle;
    json_array_foreach(value_at(report, "cycles"), index, cycle) {
        char key[2 * TCT_NAME_SIZE];
        snprintf(key, sizeof key, "slots of %.63s", text_at(cycle, "name"));
        const int64_t skipped = number_at(cycle, "skipped");
        const int64_t step = advance(reader, key, skipped);
        if (step < 0) /* the cycle has been removed and added again */
            json_object_set_new(reader->cursors, key, json_integer(skipped));
        slots += (double)(step < 0 ? skipped : step);
    }
    return slots;
}

static void note_death(struct reader *reader, const json_t *report, double seconds)
{
    json_t *death = death_of(report);
    if (!json_object_get(reader->cursors, "death"))
        field_log_add_event(reader->log, death, reader->run, seconds);
    json_object_set_new(reader->cursors, "death", death);
}

/* What was counted before a runtime's first snapshot is in its totals, and not on the timeline. */
static void add_snapshot(struct reader *reader, const json_t *line, double seconds)
{
    json_t *report = value_at(line, "report");
    struct field_log *log = reader->log;
    enter_runtime(reader, report);
    log->runs_seen += !json_object_get(reader->cursors, "snapshot");
    /* The last report's time is when the runtime was last heard of, which can be before a snapshot that saw
     * it alive. */
    if (advance(reader, "snapshot",
                json_is_true(value_at(line, "final")) ? INT64_MAX / 2 : number_at(report, "now_ns")) < 0)
        return;
    add_moment(log, (struct moment){seconds, (double)advance(reader, "misses", number_at(report, "events.counts.miss")),
                                    (double)advance(reader, "drops", number_at(report, "events.counts.drop")),
                                    advance_skipped(reader, report)});
    set_time(report, reader->run, seconds);
    if (text_is(report, "state", "dead"))
        note_death(reader, report, seconds);
    if (has_ended_badly(report))
        json_object_set_new(report, "last_words", json_copy(reader->last_words));
    for (size_t i = 0; i < json_array_size(log->runs); i++) {
        const json_t *earlier = json_array_get(log->runs, i);
        if (!is_same_runtime(report, earlier))
            continue;
        if (json_array_size(reader->last_words) == 0)
            json_object_set(report, "last_words", value_at(earlier, "last_words"));
        json_array_remove(log->runs, i);
    }
    keep_latest(log->runs, report, MOST_RUNS);
}

static enum exit_status take_entry(struct reader *reader, json_t *line, double seconds)
{
    const char *type = text_at(line, "type");
    const json_t *latest = json_array_get(reader->log->runs, 0);
    char key[3 * TCT_NAME_SIZE];
    snprintf(key, sizeof key, "%.60s %.63s", type, text_at(line, "cycle"));
    if (strcmp(type, "snapshot") == 0 && json_is_object(value_at(line, "report"))) {
        if (latest && !text_is(latest, "name", text_at(line, "report.name")))
            return CLI_FAIL(EXIT_USAGE,
                            "tactus: %s has logs of both \"%s\" and \"%s\"; record each runtime to a file of its own",
                            reader->path, text_at(latest, "name"), text_at(line, "report.name"));
        add_snapshot(reader, line, seconds);
    } else if (strcmp(type, "start") == 0) {
        enter_runtime(reader, line);
    } else if (strcmp(type, "miss") == 0 || strcmp(type, "skip") == 0) {
        /* By time, since a cycle that is added again counts from 0. */
        const bool is_first = !json_object_get(reader->cursors, key);
        if (advance(reader, key, number_at(line, "time_ns")) > 0 || is_first)
            (strcmp(type, "miss") == 0 ? field_log_add_miss : field_log_add_skip)(reader->log, line, seconds);
    } else if ((strcmp(type, "event") == 0 || strcmp(type, "log") == 0) &&
               news_advance(reader->cursors, key, number_at(line, "sequence")) >= 0) {
        field_log_add_event(reader->log, line, reader->run, seconds);
        if (!is_alarm(line))
            keep_latest(reader->last_words, line, LAST_WORDS);
    }
    return EXIT_DONE;
}

static enum exit_status check_version(const json_t *document, const char *path)
{
    if (number_at(document, "tactus") <= FIELD_LOG_VERSION)
        return EXIT_DONE;
    return CLI_FAIL(EXIT_USAGE, "tactus: %s has format %lld, and Tactus %s reads format %d", path,
                    (long long)number_at(document, "tactus"), TCT_VERSION, FIELD_LOG_VERSION);
}

static enum exit_status survey_line(const struct log_line *line, void *order)
{
    if (log_line_is(line, "") && !log_line_is(line, "start") && !log_line_is(line, "snapshot"))
        return EXIT_DONE;
    json_t *entry = json_loadb(line->text, line->length, 0, NULL);
    double seconds;
    const bool has_room =
        !wall_parse(text_at(entry, "wall"), &seconds) || run_order_note(order, entry, seconds, line->position);
    json_decref(entry);
    return has_room ? EXIT_DONE : CLI_NO_MEMORY;
}

static enum exit_status take_line(const struct log_line *line, void *context)
{
    struct reader *reader = context;
    json_t *entry = with_integers(json_loadb(line->text, line->length, 0, NULL));
    double seconds;
    enum exit_status status = check_version(entry, reader->path);
    if (status == EXIT_DONE && wall_parse(text_at(entry, "wall"), &seconds))
        status = take_entry(reader, entry, seconds);
    else
        reader->log->damaged_lines += strspn(line->text, " \t\r\n") != line->length;
    json_decref(entry);
    return status;
}

/* In two passes, since which runs and events are the latest is known only once all the runs have been seen. */
static enum exit_status read_lines(struct field_log *log, const char *path, FILE *file, off_t start, off_t size)
{
    field_log_begin(log, true);
    struct reader reader = {log, path, .cursors_by_runtime = json_object(), .last_words = json_array()};
    enum exit_status status = log_lines_read(file, start, size, survey_line, &reader.order);
    if (status == EXIT_DONE && !run_order_settle(&reader.order, &log->clock_went_back))
        status = CLI_NO_MEMORY;
    if (status == EXIT_DONE) {
        enter_runtime(&reader, NULL);
        status = log_lines_read(file, start, size, take_line, &reader);
    }
    run_order_free(&reader.order);
    json_decref(reader.cursors_by_runtime);
    json_decref(reader.last_words);
    return status;
}

static size_t read_some(void *buffer, size_t size, void *file)
{
    return ftello(file) < LOG_LINE_BYTES ? fread(buffer, 1, size, file) : 0;
}

static enum exit_status read_file(struct field_log *log, const char *path, FILE *file, off_t size)
{
    char mark[4] = "";
    const long start = fread(mark, 1, 3, file) == 3 && strcmp(mark, "\ufeff") == 0 ? 3 : 0;
    fseek(file, start, SEEK_SET);
    json_error_t error;
    json_t *first = json_load_callback(read_some, file, JSON_DISABLE_EOF_CHECK, &error);
    if (!first && (!*error.text || ftello(file) >= LOG_LINE_BYTES))
        return *error.text ? CLI_FAIL(EXIT_USAGE, "tactus: %s starts with a document past the limit of 32MiB", path)
                           : CLI_NO_MEMORY;
    enum exit_status status = check_version(first, path);
    if (number_at(first, "tactus") > 0 && json_is_array(value_at(first, "cycles")) && value_at(first, "state")) {
        field_log_from_report(log, with_integers(first));
        if (fseek(file, start + error.position, SEEK_SET) == 0 && fscanf(file, " %*c") != EOF)
            status = CLI_FAIL(EXIT_USAGE, "tactus: %s has more after its first report; give one, or a field log", path);
    } else if (status == EXIT_DONE) {
        status = read_lines(log, path, file, start, size);
    }
    if (status == EXIT_DONE && ferror(file))
        status = CLI_FAIL(EXIT_USAGE, "tactus: cannot read %s: %m", path);
    else if (status == EXIT_DONE && log->runs_seen == 0 && (first || size == 0))
        status = CLI_FAIL(EXIT_USAGE,
                          "tactus: %s holds neither snapshots from tactus record, one a line, nor a report from --json",
                          path);
    else if (status == EXIT_DONE && log->runs_seen == 0)
        status = CLI_FAIL(EXIT_USAGE, "%s:%d:%d: this is no field log or whole report, as plain UTF-8: %s", path,
                          error.line, error.column, error.text);
    json_decref(first);
    return status;
}

static FILE *open_plain_file(const char *path, struct stat *about)
{
    return stat(path, about) == 0 && S_ISREG(about->st_mode) ? fopen(path, "re") : NULL;
}

bool field_log_is_at(const char *path)
{
    char start[sizeof FIELD_LOG_START] = "";
    FILE *file = open_plain_file(path, &(struct stat){0});
    const size_t length = file ? fread(start, 1, sizeof start - 1, file) : 0;
    if (file)
        fclose(file);
    return length > 0 && strncmp(start, FIELD_LOG_START, strlen(start)) == 0;
}

enum exit_status field_log_read(struct field_log *log, const char *path)
{
    *log = (struct field_log){0};
    struct stat about;
    FILE *file = open_plain_file(path, &about);
    if (!file)
        return access(path, R_OK) == 0 || strcmp(path, "-") == 0
                   ? CLI_FAIL(EXIT_USAGE, "tactus: %s is not a plain file; save the log to one first", path)
                   : CLI_FAIL(EXIT_USAGE, "tactus: cannot read %s: %m", path);
    enum exit_status status = read_file(log, path, file, about.st_size);
    fclose(file);
    return status;
}
