/* Reading a field log, or one run's report, into what a page shows. The memory that it takes is bounded. */
#ifndef CLI_FIELD_LOG_H
#define CLI_FIELD_LOG_H

#include "cli.h"
#include "fields.h"

enum {
    FIELD_LOG_VERSION = 1,
    TIMELINE_BARS = 144,
};

#define FIELD_LOG_START "{\"tactus\":1,\"type\":\"" /* of every line that `tactus record` writes */

/* Seconds since 1970 as "2027-01-02T15:04:05.678Z". */
struct wall_text {
    char text[40];
};

struct wall_text wall_format(double seconds);

struct moment {
    double seconds;
    double misses, drops, skips; /* the last in slots */
};

/* Every entry of a list has `seconds`: since 1970 if `has_wall`, and otherwise since the epoch. Runs, alarms and
 * events are in the order in which they happened, even if that is not the order of their `seconds`. */
struct field_log {
    bool has_wall;
    double from_s, until_s;
    struct moment *moments;
    size_t moment_count, moment_room;

    json_t *runs;   /* the last report of each of the latest runtimes, with `last_words` if it ended badly */
    json_t *alarms; /* the first faults, stalls and deaths */
    json_t *events; /* the latest other events, and log lines */
    json_t *misses; /* the worst, worst first */
    json_t *skips;  /* the longest runs of skipped slots, longest first */
    size_t runs_seen, events_seen, damaged_lines;
    bool clock_went_back;
};

/* Whether there is a plain file that starts as a field log does. */
bool field_log_is_at(const char *path);

/* After a failure too, it has to be freed. */
enum exit_status field_log_read(struct field_log *log, const char *path);
void field_log_from_report(struct field_log *log, json_t *report);
void field_log_free(struct field_log *log);

/* For filling one in from elsewhere. Each keeps a reference to the entry if it is among those that a page shows. */
void field_log_begin(struct field_log *log, bool has_wall);
void field_log_add_event(struct field_log *log, json_t *event, int64_t run, double seconds);
void field_log_add_miss(struct field_log *log, json_t *miss, double seconds);
void field_log_add_skip(struct field_log *log, json_t *skip, double seconds);

/* Gives it the last report of its one run. If the process died, it returns a new reference to that alarm. */
json_t *field_log_end_with(struct field_log *log, json_t *report, double seconds);

#endif
