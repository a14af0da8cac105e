/* Taking a socket's name, and finding one. */
#include "data/peers/address.h"

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "hal/claim.h"
#include "hal/clock.h"
#include "hal/descriptor.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/peer.h>
#include <tactus/units.h>
#include <unistd.h>

#define PREFIX "tactus-socket."

static struct hal_path path_of(const struct block_name *name)
{
    struct hal_path path;
    snprintf(path.text, sizeof path.text, "%.3900s/" PREFIX "%u.%s", name->directory.text, name->user, name->name);
    return path;
}

/* As hal_socket_connect. A child that holds its dead parent's socket does not count as listening. */
static int connect_to_live(const struct block_name *name, int *fd, struct hal_credentials *owner)
{
    const int failure = hal_socket_connect(path_of(name).text, fd, owner);
    if (failure || owner->pid == 0 || kill(owner->pid, 0) == 0 || errno != ESRCH)
        return failure;
    hal_close(fd);
    return ECONNREFUSED;
}

/* Returns 0 or an errno, which is EEXIST if a live runtime has the name. The lock keeps two that start together from
 * both replacing the dead one's file. Anyone can hold it, so it is not waited for long. */
static int replace_dead(const struct block_name *name, mode_t mode, struct hal_listener *listener)
{
    int lock_fd = -1;
    for (int tries = 0; tries < 100 && hal_claim_try_lock("socket", &lock_fd) == EADDRINUSE; tries++)
        hal_sleep(TCT_MS);
    int fd;
    struct hal_credentials owner;
    int failure = connect_to_live(name, &fd, &owner);
    hal_close(&fd);
    if (failure == 0 || failure == EAGAIN)
        failure = EEXIST;
    else
        failure = hal_socket_listen(name->directory.text, path_of(name).text, mode, true, listener);
    hal_close(&lock_fd);
    return failure;
}

enum tct_status address_take(const struct block_name *name, mode_t mode, struct hal_listener *listener,
                             struct tct_error *error)
{
    int failure = hal_socket_listen(name->directory.text, path_of(name).text, mode, false, listener);
    if (failure == EEXIST)
        failure = replace_dead(name, mode, listener);
    if (failure == EEXIST)
        return FAIL(error, TCT_BUSY,
                    "a runtime named \"%s\" is open already; close it, or give this table another name", name->name);
    if (failure)
        return FAIL_OS(error, failure, "cannot make the socket %s (it needs AF_UNIX, and a writable TACTUS_SHM_DIR)",
                       path_of(name).text);
    return TCT_OK;
}

bool address_is_held(const struct block_name *name, const struct hal_listener *listener)
{
    return hal_socket_is_at(listener, path_of(name).text);
}

void address_release(const struct block_name *name, struct hal_listener *listener)
{
    if (address_is_held(name, listener))
        unlink(path_of(name).text);
    hal_close(&listener->fd);
}

typedef void found_fn(const struct block_name *name, void *context);

static enum tct_status scan(const char *directory, found_fn *visit, void *context, struct tct_error *error)
{
    struct dirent **files;
    const int count = scandir(directory, &files, NULL, alphasort);
    if (count < 0)
        return FAIL_OS(error, errno, "cannot list %s", directory);
    for (int i = 0; i < count; i++) {
        uid_t user;
        const char *text = sharing_parse_after(files[i]->d_name, PREFIX, &user);
        if (text && !text_objection_to_name(text, '/')) {
            struct block_name name = sharing_name(user, text);
            text_copy(name.directory.text, sizeof name.directory.text, directory);
            visit(&name, context);
        }
        free(files[i]);
    }
    free(files);
    return TCT_OK;
}

/* Anyone can make a file of any name there, so what counts is who the kernel says is listening. */
static int connect_to_trusted(const struct block_name *name, int *fd, struct hal_credentials *owner)
{
    const int failure = connect_to_live(name, fd, owner);
    if (failure)
        return failure;
    const bool is_trusted = owner->user == geteuid() || owner->user == 0 || geteuid() == 0 ||
                            owner->group == getegid() || group_member(owner->group);
    if (is_trusted && owner->user == name->user)
        return 0;
    hal_close(fd);
    return EACCES;
}

/* What a search can find, from the least telling to the most. */
enum outcome {
    FOUND_NOTHING,
    FOUND_CLOSED_OFF, /* another user's, which may be dead */
    FOUND_FAILURE,
    FOUND_OTHERS,
    FOUND_OWN,
};

struct search {
    const char *name;
    enum outcome outcome;
    int fd, failure;
    uid_t user;
    struct hal_credentials owner;
    char others[256];
};

static enum outcome outcome_of(const struct block_name *name, int failure)
{
    if (failure == ECONNREFUSED || failure == ENOENT)
        return FOUND_NOTHING;
    if (failure == EACCES)
        return sharing_is_claimed(name) ? FOUND_FAILURE : FOUND_CLOSED_OFF;
    if (name->user == geteuid())
        return FOUND_OWN;
    return failure ? FOUND_FAILURE : FOUND_OTHERS;
}

static void consider(const struct block_name *name, void *context)
{
    struct search *search = context;
    if (strcmp(name->name, search->name) != 0) {
        if (sharing_is_claimed(name))
            text_join(search->others, sizeof search->others, ", ", "%s", name->name);
        return;
    }
    int fd;
    struct hal_credentials owner = {0};
    const int failure = connect_to_trusted(name, &fd, &owner);
    const enum outcome outcome = outcome_of(name, failure);
    if (outcome <= search->outcome) {
        hal_close(&fd);
        return;
    }
    hal_close(&search->fd);
    search->outcome = outcome;
    search->fd = fd;
    search->failure = failure;
    search->user = name->user;
    search->owner = owner;
}

static enum tct_status explain(const struct search *search, struct tct_error *error)
{
    const char *name = search->name;
    if (search->outcome == FOUND_NOTHING)
        return FAIL(error, TCT_NOT_FOUND, "there is no live runtime \"%s\" that takes requests%s%s", name,
                    *search->others ? "; there is " : "", search->others);
    if (search->failure == EAGAIN)
        return FAIL(error, TCT_TIMED_OUT, "runtime \"%s\" is not answering; its process may be stopped", name);
    if (search->failure != EACCES)
        return FAIL_OS(error, search->failure, "cannot connect to runtime \"%s\"", name);
    const enum tct_status status = search->outcome == FOUND_CLOSED_OFF ? TCT_NOT_FOUND : TCT_HOST_REFUSED;
    error_set(error, status, EACCES,
              "runtime \"%s\" is user %u's; be that user, or be in its group and give its table \"peers: group\"", name,
              search->user);
    return status;
}

enum tct_status address_connect(const char *directory, const char *name, int *fd, struct hal_credentials *owner,
                                struct tct_error *error)
{
    struct search search = {.name = name, .fd = -1};
    const enum tct_status status = scan(directory, consider, &search, error);
    *fd = search.fd;
    *owner = search.owner;
    return status != TCT_OK || search.fd >= 0 ? status : explain(&search, error);
}

struct listing {
    struct tct_peer_entry *list;
    size_t capacity, count;
};

static void add_to_listing(const struct block_name *name, void *context)
{
    struct listing *listing = context;
    int fd;
    struct hal_credentials owner = {0};
    const int failure = connect_to_trusted(name, &fd, &owner);
    hal_close(&fd);
    if ((failure && failure != EAGAIN) || listing->count++ >= listing->capacity)
        return;
    struct tct_peer_entry *entry = &listing->list[listing->count - 1];
    *entry = (struct tct_peer_entry){.pid = owner.pid, .user = name->user};
    text_copy(entry->name, sizeof entry->name, name->name);
}

enum tct_status tct_peer_list(struct tct_peer_entry *list, size_t capacity, size_t *count, struct tct_error *error)
{
    if (!count || (!list && capacity > 0))
        return FAIL(error, TCT_INVALID, "%s needs a list and a pointer for the count", __func__);
    struct listing listing = {list, capacity, 0};
    enum tct_status status = context_may_block(__func__, error);
    if (status == TCT_OK)
        status = scan(hal_segment_directory(), add_to_listing, &listing, error);
    *count = listing.count;
    return status;
}
