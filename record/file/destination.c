/* Opening what a recording is written to. A writer holds a lock on its file, which keeps a second one from emptying or
 * replacing it even when told to overwrite. */
#include "record/file/destination.h"

#include "base/error.h"
#include "base/text.h"
#include "hal/descriptor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_output(const struct destination *destination)
{
    return strcmp(destination->path.text, "-") == 0;
}

enum tct_status destination_status(const struct destination *destination, int failure, struct tct_error *error)
{
    const char *name = is_standard_output(destination) ? "standard output" : destination->path.text;
    if (failure == EEXIST)
        return FAIL(error, TCT_BUSY, "%s exists already", name);
    if (failure == EWOULDBLOCK)
        return FAIL(error, TCT_BUSY, "%s is being written by another recorder", name);
    if (failure == ENOMEM)
        return FAIL_NO_MEMORY(error);
    if (!failure)
        return TCT_OK;
    error_set(error, TCT_IO_ERROR, failure, "cannot write %s", name);
    return TCT_IO_ERROR;
}

static void find_directory(struct destination *destination)
{
    if (!realpath(destination->path.text, destination->real_path.text))
        destination->real_path = destination->path;
    destination->directory = destination->real_path;
    char *slash = strrchr(destination->directory.text, '/');
    if (slash)
        slash[slash == destination->directory.text] = '\0';
    else
        text_copy(destination->directory.text, sizeof destination->directory.text, ".");
}

/* The next few give 0 or an errno. A filesystem without locks is no failure. */
static int lock(int fd)
{
    struct stat facts;
    const bool is_file = fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode);
    return is_file && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? EWOULDBLOCK : 0;
}

static int open_path(struct destination *destination, int flags)
{
    destination->file.fd = open(destination->path.text, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0666);
    return destination->file.fd < 0 ? errno : 0;
}

static int open_file(struct destination *destination)
{
    int failure = open_path(destination, O_CREAT | O_EXCL);
    destination->is_new = !failure;
    if (failure == EEXIST && destination->overwrites)
        failure = open_path(destination, O_CREAT);
    if (failure || (failure = lock(destination->file.fd)))
        return failure;
    find_directory(destination);
    return destination->is_new || ftruncate(destination->file.fd, 0) == 0 ? 0 : errno;
}

/* Whether a draft may take the name. */
static int check_name(const struct destination *destination)
{
    if (lstat(destination->real_path.text, &(struct stat){0}) != 0)
        return errno == ENOENT ? 0 : errno;
    if (!destination->overwrites)
        return EEXIST;
    int fd = open(destination->real_path.text, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    const int failure = fd < 0 ? errno : lock(fd);
    hal_close(&fd);
    return failure;
}

static int open_draft(struct destination *destination)
{
    find_directory(destination);
    destination->is_draft = true;
    const int failure = check_name(destination);
    return failure ? failure : hal_draft_open(&destination->file, destination->directory.text, 0666);
}

static int open_any(struct destination *destination, bool is_draft)
{
    hal_fill_closed_streams();
    if (is_standard_output(destination)) {
        destination->file.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return destination->file.fd < 0 ? errno : lock(destination->file.fd);
    }
    struct stat facts;
    if (stat(destination->path.text, &facts) != 0 || S_ISREG(facts.st_mode))
        return is_draft ? open_draft(destination) : open_file(destination);
    return S_ISBLK(facts.st_mode) && !destination->overwrites ? EEXIST : open_path(destination, 0);
}

enum tct_status destination_open(struct destination *destination, const char *path, bool overwrites, bool is_draft,
                                 struct tct_error *error)
{
    *destination = (struct destination){.file.fd = -1, .overwrites = overwrites};
    if (!*path || strlen(path) >= sizeof destination->path.text)
        return FAIL(error, TCT_INVALID, "the recording's path is empty or too long");
    text_copy(destination->path.text, sizeof destination->path.text, path);
    enum tct_status status = destination_status(destination, open_any(destination, is_draft), error);
    if (status == TCT_OK && isatty(destination->file.fd))
        status = FAIL(error, TCT_INVALID, "a recording is binary, and is not written to a terminal");
    if (status == TCT_BUSY)
        destination->is_new = false; /* another writer has taken it over since it was made */
    if (status != TCT_OK)
        destination_discard(destination);
    return status;
}

/* The lock is given up by hand, since a forked child may have a copy of the descriptor. */
static void close_file(struct destination *destination)
{
    hal_draft_discard(&destination->file);
    if (destination->file.fd >= 0)
        flock(destination->file.fd, LOCK_UN);
    hal_close(&destination->file.fd);
}

static int name_draft(struct destination *destination)
{
    const int failure = check_name(destination);
    if (failure)
        return failure;
    const char *path = destination->real_path.text;
    return destination->overwrites ? hal_draft_replace(&destination->file, path)
                                   : hal_draft_name(&destination->file, path);
}

enum tct_status destination_close(struct destination *destination, struct tct_error *error)
{
    const int failure = destination->is_draft ? name_draft(destination) : 0;
    close_file(destination);
    return destination_status(destination, failure, error);
}

void destination_discard(struct destination *destination)
{
    if (destination->is_new)
        unlink(destination->path.text);
    close_file(destination);
}
