/* Named shared memory: files in /dev/shm, or in the directory that TACTUS_SHM_DIR names. Functions give 0 or
 * an errno. */
#ifndef HAL_SEGMENT_H
#define HAL_SEGMENT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct hal_path {
    char text[PATH_MAX];
};

const char *hal_segment_directory(void);

/* An empty segment under a temporary name, held until `*fd` is closed in this process and in those forked from it.
 * Returns EMEDIUMTYPE where the directory is not in memory. */
int hal_segment_create(mode_t mode, struct hal_path *path, int *fd);

/* Read-only unless `writable`. Neither follows a link nor waits on a pipe; what is no plain file gives EINVAL. */
int hal_segment_open(const char *path, bool writable, int *fd);

bool hal_segment_is_held(int fd);

/* Returns EEXIST, with nothing changed, if the name is taken. */
int hal_segment_name(const char *from, const char *to);

/* Renames the segment that `fd` has open for writing, unless another process is doing so or has done so. */
int hal_segment_set_aside(int fd, const char *from, const char *to);

/* Whether the path still leads to this segment. */
bool hal_segment_is_at(int fd, const char *path);

/* Tells the PID namespaces apart, or gives 0. */
uint64_t hal_pid_namespace(void);

#endif
