/* The file, pipe or device that a recording is written to, and the rules that keep it from destroying another. */
#ifndef RECORD_FILE_DESTINATION_H
#define RECORD_FILE_DESTINATION_H

#include "hal/draft.h"

#include <stdbool.h>
#include <tactus/status.h>

struct destination {
    struct hal_draft file;
    struct hal_path path;      /* as it was given */
    struct hal_path real_path; /* without links, if it was there before */
    struct hal_path directory; /* "" for a pipe or a device */
    bool is_draft, is_new, overwrites;
};

/* With `is_draft`, a regular file gets its name only when it is closed. */
enum tct_status destination_open(struct destination *destination, const char *path, bool overwrites, bool is_draft,
                                 struct tct_error *error);
enum tct_status destination_close(struct destination *destination, struct tct_error *error);

/* Closes it, and removes the file if opening made it. */
void destination_discard(struct destination *destination);

/* Says that writing failed, unless `failure`, an errno, is 0. */
enum tct_status destination_status(const struct destination *destination, int failure, struct tct_error *error);

#endif
