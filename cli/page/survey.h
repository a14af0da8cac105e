/* All that the page shows of a recording. The memory that it takes does not grow with the file. */
#ifndef CLI_PAGE_SURVEY_H
#define CLI_PAGE_SURVEY_H

#include "page/view.h"

enum {
    MOST_CLOSE_UPS = 8
};

struct close_up {
    json_t *fault;          /* or death */
    json_t *before, *after; /* the entries that are nearest to it */
    size_t entries_before;  /* in the whole close-up */
    struct view *view;
};

struct survey {
    struct field_log log; /* without moments, since the whole view's timeline has those */
    struct view_source source;
    struct signals signals;
    struct view *whole;
    struct close_up close_ups[MOST_CLOSE_UPS];
    size_t close_up_count;

    json_t *faults;  /* with any death: the first and the latest */
    json_t *changes; /* the latest parameters' values and commands */
    size_t faults_seen, changes_seen;
    double values_lost; /* by the recorder */
    bool has_overwritten;
    char *report; /* the latest, as text */
    size_t report_size;
};

struct survey_options {
    const char *signals; /* as --signals has it, or NULL */
    int64_t before_ns;   /* that a close-up shows */
};

/* After a failure too, it has to be freed. */
enum exit_status survey_read(struct survey **survey, const char *path, const struct survey_options *options);
void survey_free(struct survey *survey); /* takes NULL */

#endif
