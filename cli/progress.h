/* Waiting for a run to end, with a progress line if standard error is a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <tactus/tactus.h>

/* Gives the result of the stop. */
enum tct_status progress_follow(struct tct_runtime *runtime, int64_t duration_ns, bool is_virtual,
                                struct tct_error *error);

#endif
