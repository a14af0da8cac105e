/* Shared memory without a name, which reaches another process as a descriptor and goes with its last user. Nobody can
 * change its size, so no access to it can raise SIGBUS. Functions give 0 or an errno. */
#ifndef HAL_SHARED_H
#define HAL_SHARED_H

#include "hal/memory.h"

/* Zeroed, and mapped for writing here. Unless `others_write`, no later mapping can be written. `label` shows in
 * /proc/PID/maps. */
int hal_shared_create(const char *label, size_t size, bool others_write, struct hal_region *region, int *fd);

/* Maps it for reading, with its pages present, and not in a forked child. Returns EPROTO if it is smaller than `size`,
 * or could become so. */
int hal_shared_map(int fd, size_t size, struct hal_region *region);

/* For whole pages of such a mapping. They are made present for writing. */
int hal_shared_allow_writing(struct hal_region pages);

/* Puts private pages in their place, in one step, while other threads may be writing to them. */
void hal_shared_leave(struct hal_region pages);

#endif
