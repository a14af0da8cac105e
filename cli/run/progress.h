/* Waiting for a run to end, with word of a fault and, on a terminal, a progress line. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <tactus/tactus.h>

struct progress {
    int64_t duration_ns;
    bool is_virtual;
    bool has_wind_down;
    bool ends_after_fault; /* once the safe state has run for a second */
};

/* As tct_wait without a limit. */
enum tct_status progress_follow(struct tct_runtime *runtime, const struct progress *progress, struct tct_error *error);

#endif
