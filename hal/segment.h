/* Named shared memory: files in /dev/shm, or in the directory that TACTUS_SHM_DIR names. Functions give 0 or
 * an errno. */
#ifndef HAL_SEGMENT_H
#define HAL_SEGMENT_H

#include "hal/draft.h"

#include <stdbool.h>
#include <stdint.h>

const char *hal_segment_directory(void);

/* An empty segment without a name, held until its descriptor is closed in this process and in those forked from it.
 * Returns EMEDIUMTYPE where the directory is not in memory. */
int hal_segment_create(const char *directory, mode_t mode, struct hal_draft *segment);

/* Read-only unless `writable`. Neither follows a link nor waits on a pipe; what is no plain file gives EINVAL. */
int hal_segment_open(const char *path, bool writable, int *fd);

bool hal_segment_is_held(int fd);

/* For a segment that `fd` has open for writing. After true, it is at `path`, and no other process that asks gets true
 * until `fd` is closed. */
bool hal_segment_try_reserve(int fd, const char *path);

/* Whether its filesystem has room for so many more of its size. */
bool hal_segment_has_room(int fd, unsigned count);

/* How many bytes the directory has room for, or SIZE_MAX. */
size_t hal_segment_room(const char *directory);

/* Whether the path still leads to this segment. */
bool hal_segment_is_at(int fd, const char *path);

/* Tells the PID namespaces apart, or gives 0. */
uint64_t hal_pid_namespace(void);

#endif
