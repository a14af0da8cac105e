/* An output file that is written whole or not at all, so that a failure does not cost the file that was there. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli.h"
#include "hal/draft.h"

struct output {
    FILE *stream;
    const char *path;
    struct hal_draft draft; /* its `fd` is -1 where the path is written directly: "-", a device, a pipe or a link */
};

bool are_one_file(const char *one, const char *other);

/* Whether a plain file is there that begins as an MCAP file does. */
bool recording_is_at(const char *path);

/* Refuses a path that is one of the files that the table extends. The path may be NULL. */
enum exit_status output_spare_bases(const char *path, const struct tct_table *table);

/* It refuses to replace a field log, a recording, or `input`, which may be NULL. */
enum exit_status output_open(struct output *output, const char *path, const char *input);

/* Keeps what was written only if `status` is EXIT_DONE. Returns that status, or its own failure. */
enum exit_status output_close(struct output *output, enum exit_status status);

#endif
