/* Opening a runtime, for the public calls that do. */
#ifndef RUNTIME_OPEN_H
#define RUNTIME_OPEN_H

#include <tactus/runtime.h>

struct replay;

/* As tct_open_table. It takes the replay over, which may be NULL, whatever the outcome. */
enum tct_status open_runtime(const struct tct_table *table, enum tct_time time, struct replay *replay,
                             struct tct_runtime **runtime, struct tct_error *error);

#endif
