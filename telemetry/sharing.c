/* The telemetry block's name in shared memory. */
#include "telemetry/sharing.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "hal/claim.h"
#include "hal/clock.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/monitor.h>
#include <tactus/units.h>
#include <unistd.h>

static const char *const families[] = {"tactus", "tactus-box"};
static const char *const suffixes[TCT_MAX_PREVIOUS + 1] = {".",           "-previous.",  "-previous2.",
                                                           "-previous3.", "-previous4.", "-previous5.",
                                                           "-previous6.", "-previous7.", "-previous8."};

enum {
    ROOM_WANTED = 4 /* in blocks: for the new one, for its copy if it needs one, and for growth */
};

struct block_identity sharing_identity(uint32_t layout)
{
    return (struct block_identity){BLOCK_MAGIC, layout, getpid(), hal_pid_namespace()};
}

struct block_name sharing_name(uid_t user, const char *name)
{
    struct block_name result = {.user = user};
    text_copy(result.directory.text, sizeof result.directory.text, hal_segment_directory());
    text_copy(result.name, sizeof result.name, name);
    return result;
}

struct hal_path sharing_path(const struct block_name *name, unsigned previous)
{
    struct hal_path path;
    snprintf(path.text, sizeof path.text, "%.3900s/%s%s%u.%s", name->directory.text, families[name->is_box],
             suffixes[previous], name->user, name->name);
    return path;
}

const char *sharing_parse_after(const char *file, const char *prefix, uid_t *user)
{
    if (strncmp(file, prefix, strlen(prefix)) != 0)
        return NULL;
    const char *digits = file + strlen(prefix);
    char *end;
    *user = (uid_t)strtoul(digits, &end, 10);
    return end > digits && *end == '.' ? end + 1 : NULL;
}

const char *sharing_parse(const char *file, bool is_box, uid_t *user, unsigned *previous)
{
    const size_t length = strlen(families[is_box]);
    if (strncmp(file, families[is_box], length) != 0)
        return NULL;
    for (*previous = 0; *previous <= TCT_MAX_PREVIOUS; ++*previous) {
        const char *name = sharing_parse_after(file + length, suffixes[*previous], user);
        if (name)
            return name;
    }
    return NULL;
}

static struct block_identity identity_of(int fd)
{
    struct block_identity identity = {0};
    return pread(fd, &identity, sizeof identity, 0) == sizeof identity ? identity : (struct block_identity){0};
}

/* A forked child inherits the lock, so where the PID means anything here it has the last word. */
bool sharing_is_live(int fd)
{
    if (!hal_segment_is_held(fd))
        return false;
    const struct block_identity identity = identity_of(fd);
    bool pid_is_ours = identity.pid > 0 && identity.pid_namespace != 0 && identity.pid_namespace == hal_pid_namespace();
    return !pid_is_ours || kill(identity.pid, 0) == 0 || errno != ESRCH;
}

/* Moves the latest blocks one back, as far as the first free name. When no more can be kept, one in the middle gives
 * way: the first crashes show how the trouble began, and the latest how things stand. Returns 0 or an errno. */
static int set_aside(int fd, const struct block_name *name)
{
    unsigned kept = 0;
    while (kept < TCT_MAX_PREVIOUS && access(sharing_path(name, kept + 1).text, F_OK) == 0)
        kept++;
    unsigned last = kept + 1;
    if (kept == TCT_MAX_PREVIOUS || !hal_segment_has_room(fd, ROOM_WANTED))
        last = kept < 2 ? 1 : kept / 2;
    for (unsigned to = last; to > 1; to--) /* a failure here costs an old block, and must not cost the start */
        (void)rename(sharing_path(name, to - 1).text, sharing_path(name, to).text);
    return rename(sharing_path(name, 0).text, sharing_path(name, 1).text) == 0 || errno == ENOENT ? 0 : errno;
}

static enum tct_status refuse(const struct block_name *name, pid_t pid, struct tct_error *error)
{
    char holder[32] = "another PID namespace";
    if (pid > 0)
        text_format(holder, sizeof holder, "process %d", pid);
    return FAIL(error, TCT_BUSY,
                "a runtime named \"%s\" is open already, in %s; close it, or give this table another name", name->name,
                holder);
}

enum tct_status sharing_clear(const struct block_name *name, struct tct_error *error)
{
    const struct hal_path path = sharing_path(name, 0);
    int fd;
    int failure = hal_segment_open(path.text, true, &fd);
    if (failure)
        return failure == ENOENT ? TCT_OK
                                 : FAIL_OS(error, failure, "%s is in the way of the telemetry; remove it", path.text);
    enum tct_status status = TCT_OK;
    if (sharing_is_live(fd))
        status = refuse(name, identity_of(fd).pid, error);
    else if (hal_segment_try_reserve(fd, path.text) && (failure = set_aside(fd, name)))
        status = FAIL_OS(error, failure, "cannot set the earlier telemetry %s aside", path.text);
    close(fd);
    return status;
}

enum tct_status sharing_publish(struct hal_draft *segment, const struct block_name *name, struct tct_error *error)
{
    enum {
        TRIES = 100 /* each but the first two is lost to another process that is starting too */
    };
    const struct hal_path path = sharing_path(name, 0);
    int failure = EEXIST;
    for (int tries = 0; tries < TRIES && (failure = hal_draft_name(segment, path.text)) == EEXIST; tries++) {
        enum tct_status status = sharing_clear(name, error);
        if (status != TCT_OK)
            return status;
        hal_sleep(tries > 0 ? TCT_MS : 0);
    }
    return failure ? FAIL_OS(error, failure, "cannot name the telemetry %s", path.text) : TCT_OK;
}

static void note_holder(const char *rest, pid_t pid, void *holder)
{
    (void)rest;
    *(pid_t *)holder = pid;
}

static void word_claim(const struct block_name *name, char claim[HAL_CLAIM_SIZE])
{
    text_format(claim, HAL_CLAIM_SIZE, "name/%016" PRIx64, hash_text(hash_step(HASH_START, name->user), name->name));
}

/* Returns the process that claims the name, 0 for one in another PID namespace, or -1. */
static pid_t find_holder(const struct block_name *name)
{
    char claim[HAL_CLAIM_SIZE];
    word_claim(name, claim);
    pid_t holder = -1;
    hal_claims_list(claim, note_holder, &holder);
    return holder;
}

bool sharing_is_claimed(const struct block_name *name)
{
    return find_holder(name) >= 0;
}

/* A claim without a live file is either that of a runtime whose file has just been removed, or that of one which was
 * closed while a new child process still had its descriptors. Both pass soon, so this waits to see which it is. */
static enum tct_status await_unclaimed(const struct block_name *name, struct tct_error *error)
{
    for (const int64_t until_ns = hal_now() + TCT_S;; hal_sleep(10 * TCT_MS)) {
        const pid_t holder = find_holder(name);
        if (holder < 0)
            return TCT_OK;
        enum tct_status status = sharing_clear(name, error);
        if (status != TCT_OK)
            return status;
        if (hal_now() >= until_ns)
            return refuse(name, holder, error);
    }
}

/* The file comes before the claim, so that of two that start together exactly one is refused. */
enum tct_status sharing_take(struct hal_draft *segment, const struct block_name *name, int *claim_fd,
                             struct tct_error *error)
{
    char claim[HAL_CLAIM_SIZE];
    word_claim(name, claim);
    enum tct_status status = await_unclaimed(name, error);
    if (status == TCT_OK)
        status = sharing_publish(segment, name, error);
    if (status == TCT_OK)
        hal_claim_make(claim, claim_fd);
    return status;
}
