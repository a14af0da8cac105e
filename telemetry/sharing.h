/* The telemetry block's name in shared memory, "tactus.UID.NAME", and those of the blocks that restarts have set aside:
 * "tactus-previous.UID.NAME" for the latest, then "tactus-previous2.UID.NAME" and so on. With the user in the name,
 * what root left behind does not keep another user from starting. A black box is named likewise, from "tactus-box". */
#ifndef TELEMETRY_SHARING_H
#define TELEMETRY_SHARING_H

#include "hal/segment.h"

#include <tactus/status.h>

#define BLOCK_MAGIC UINT64_C(0x0a00737574636174) /* "tactus" */

/* The first bytes of a block, the same in every layout. They are written before it gets its name. */
struct block_identity {
    uint64_t magic;
    uint32_t layout;
    int32_t pid;
    uint64_t pid_namespace;
};

struct block_identity sharing_identity(uint32_t layout);

/* Fixed at the open, since the process may change its user and its environment later. */
struct block_name {
    struct hal_path directory;
    uid_t user;
    char name[TCT_NAME_SIZE];
    bool is_box;
};

struct block_name sharing_name(uid_t user, const char *name);

/* `previous` is 0 for the current block, 1 for the latest that was set aside, and so on. */
struct hal_path sharing_path(const struct block_name *name, unsigned previous);

/* The other way. Returns the runtime's name, or NULL for a file that is none of ours. */
const char *sharing_parse(const char *file, bool is_box, uid_t *user, unsigned *previous);

/* The same for "PREFIXUID.NAME". */
const char *sharing_parse_after(const char *file, const char *prefix, uid_t *user);

/* Whether a live runtime claims the name. Any user can tell. */
bool sharing_is_claimed(const struct block_name *name);

/* Whether the process that made the block still has it open. A child that it forked does not count. */
bool sharing_is_live(int fd);

/* Sets aside a dead block that has the name. Returns TCT_BUSY if a live one has it. */
enum tct_status sharing_clear(const struct block_name *name, struct tct_error *error);

/* Gives a new segment its name, and sets a dead one aside. Returns TCT_BUSY if a live one has it. */
enum tct_status sharing_publish(struct hal_draft *segment, const struct block_name *name, struct tct_error *error);

/* The same for a runtime that is being opened, which also holds a claim on the name until `*claim_fd` is closed. So the
 * name stays taken if its file is removed. Where the host allows no claims, `*claim_fd` is -1. */
enum tct_status sharing_take(struct hal_draft *segment, const struct block_name *name, int *claim_fd,
                             struct tct_error *error);

#endif
