/* Drafts, by O_TMPFILE and linkat. */
#include "hal/draft.h"

#include "hal/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Linking by the descriptor alone needs a capability, and linking by this path does not. */
#define DESCRIPTORS "/proc/thread-self/fd"

/* The directory is the first `length` bytes of `directory`, with or without a last slash. With 0 it is the current one.
 */
static int choose_temporary(struct hal_path *path, const char *directory, size_t length)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int size = snprintf(path->text, sizeof path->text, "%.*s%s.tactus-%x-%lx", (int)length, directory,
                              length > 0 ? "/" : "", (unsigned)gettid(), (unsigned long)now.tv_nsec);
    return size < (int)sizeof path->text ? 0 : ENAMETOOLONG;
}

int hal_draft_open(struct hal_draft *draft, const char *directory, mode_t mode)
{
    *draft = (struct hal_draft){.fd = -1};
    hal_fill_closed_streams();
    if (access(DESCRIPTORS, F_OK) == 0) {
        draft->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
        if (draft->fd >= 0 || errno != EOPNOTSUPP)
            return draft->fd >= 0 ? 0 : errno;
    }
    struct hal_path temporary;
    const int failure = choose_temporary(&temporary, directory, strlen(directory));
    if (failure)
        return failure;
    draft->fd = open(temporary.text, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    if (draft->fd < 0)
        return errno;
    draft->temporary = temporary;
    return 0;
}

static int link_to(int fd, const char *path)
{
    char descriptor[sizeof DESCRIPTORS + 16];
    snprintf(descriptor, sizeof descriptor, DESCRIPTORS "/%d", fd);
    return linkat(AT_FDCWD, descriptor, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

static int rename_to(struct hal_draft *draft, const char *path, unsigned flags)
{
    if (renameat2(AT_FDCWD, draft->temporary.text, AT_FDCWD, path, flags) != 0)
        return errno;
    *draft->temporary.text = '\0';
    return 0;
}

int hal_draft_name(struct hal_draft *draft, const char *path)
{
    return *draft->temporary.text ? rename_to(draft, path, RENAME_NOREPLACE) : link_to(draft->fd, path);
}

/* A link cannot replace a file, so the draft has a temporary name between two system calls. */
int hal_draft_replace(struct hal_draft *draft, const char *path)
{
    if (!*draft->temporary.text) {
        int failure = link_to(draft->fd, path);
        if (failure != EEXIST)
            return failure;
        struct hal_path temporary;
        const char *slash = strrchr(path, '/');
        failure = choose_temporary(&temporary, path, slash ? (size_t)(slash + 1 - path) : 0);
        if (failure || (failure = link_to(draft->fd, temporary.text)))
            return failure;
        draft->temporary = temporary;
    }
    return rename_to(draft, path, 0);
}

void hal_draft_discard(struct hal_draft *draft)
{
    if (*draft->temporary.text)
        unlink(draft->temporary.text);
    *draft->temporary.text = '\0';
}
