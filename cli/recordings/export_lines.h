/* The lines of `tactus export`: one topic of a recording, printed on all CPUs and written in order. */
#ifndef CLI_RECORDINGS_EXPORT_LINES_H
#define CLI_RECORDINGS_EXPORT_LINES_H

#include "cli.h"

#include <tactus/recording.h>

struct export_request {
    struct tct_recording *recording; /* with the one topic selected */
    const struct tct_type *type;     /* NULL for bytes */
    enum tct_row_format format;
    FILE *out;
    const char *out_name;
    int64_t begin_ns, end_ns; /* of what is selected, by which progress is measured */
    bool shows_progress;
};

/* What the sequence numbers told. */
struct export_tally {
    uint64_t values;
    uint64_t lost, gaps;
    uint64_t before_first_gap, latest; /* sequence numbers */
};

/* Says why if it fails. */
enum exit_status export_lines(const struct export_request *request, struct export_tally *tally);

#endif
