/* A host as its /proc and /sys show it, to this process. Nothing is ever written. */
#ifndef CLI_DOCTOR_HOST_H
#define CLI_DOCTOR_HOST_H

#include "hal/cpu_set.h"

#include <glob.h>
#include <stdint.h>

struct host {
    const char *root; /* "" for this one */
    char text[1 << 19];
};

/* A file's start, without its last line break and with all but plain ASCII replaced. It lasts until the next read. NULL
 * if it cannot be read. */
__attribute__((format(printf, 2, 3))) const char *host_read(struct host *host, const char *format, ...);

/* These two give false unless the file is there and is what it should be. */
__attribute__((format(printf, 3, 4))) bool host_number(struct host *host, int64_t *number, const char *format, ...);
__attribute__((format(printf, 3, 4))) bool host_cpus(struct host *host, cpu_set_t *cpus, const char *format, ...);

bool host_may_write(const struct host *host, const char *path);

/* What follows `start` on the first line of the file that begins with it, or NULL. */
const char *host_field(struct host *host, const char *path, const char *start);

/* The paths that match, as the host itself would name them. Returns false if there are none, and otherwise has to be
 * freed with globfree. */
bool host_list(const struct host *host, const char *pattern, glob_t *paths);

/* Whether the text has this word, between spaces or at an end. */
bool has_word(const char *text, const char *word);

struct cpu_list {
    char text[128];
};

struct cpu_list cpu_list(const cpu_set_t *cpus);

#endif
