/* The page's charts, as inline SVG. Their colours are the page's style sheet's. */
#ifndef CLI_PAGE_CHARTS_H
#define CLI_PAGE_CHARTS_H

#include "fields.h"

struct series {
    const char *name;
    const json_t *distribution; /* as a report has it, with its histogram */
};

/* Both axes are logarithmic, so that one sample in a million shows. Several series are drawn over each other. */
void chart_histograms(FILE *out, const char *title, const struct series *series, size_t count, int64_t deadline_ns);

/* A bar for each cycle that has missed deadlines or skipped slots, divided by cause. */
void chart_miss_causes(FILE *out, const json_t *cycles);
void chart_skip_causes(FILE *out, const json_t *cycles);

/* A bar for each task that has a budget. */
void chart_budgets(FILE *out, const json_t *cycles);

#endif
