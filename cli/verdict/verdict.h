/* What tactus validate adds to a report, and how that is shown. */
#ifndef CLI_VERDICT_VERDICT_H
#define CLI_VERDICT_VERDICT_H

#include "cli.h"
#include "verdict/cyclictest.h"

/* For each cycle: so many slots, or such a share of them. */
struct allowance {
    const char *text;
    double amount;
    bool is_share;
};

enum exit_status allowance_parse(const char *text, struct allowance *allowance);

/* Gives each cycle its `cyclictest_ns` and `verdict`, and the report its `validation`, which takes `about` over.
 * `wakes` is for the first `count` cycles; a plugin may have added more. */
void verdict_add(json_t *report, const struct wakes *wakes, size_t count, const struct allowance *allowance,
                 json_t *about);

/* The verdict in a few lines, and the tables behind it. Both print nothing for a report that has none. */
void verdict_heading(FILE *out, const json_t *report);
void verdict_tables(FILE *out, const json_t *report, bool is_html);

#endif
