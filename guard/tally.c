/* The tally that a process shares with those that it starts. */
#include "guard/tally.h"

#include "base/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct tally unshared;
static struct tally *tally = &unshared;
static pid_t owner;

/* Returns 0 or an errno. */
static int map(int fd, int flags)
{
    void *memory = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    tally = memory;
    return 0;
}

/* A process that has outlived the command may find anything under that path, so it must be a sealed tally. */
static int join(const char *path)
{
    const int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno;
    struct stat status;
    const bool is_tally =
        fstat(fd, &status) == 0 && status.st_size == sizeof *tally && fcntl(fd, F_GET_SEALS) == TALLY_SEALS;
    const int failure = is_tally ? map(fd, 0) : EINVAL;
    close(fd);
    return failure;
}

enum tct_status tally_open(struct tct_error *error)
{
    const char *path = secure_getenv(GUARD_TALLY_VARIABLE);
    if (path) {
        const int failure = join(path);
        return failure ? FAIL_OS(error, failure, "the guard cannot reach `tactus guard` through %s", path) : TCT_OK;
    }
    owner = getpid();
    const int failure = map(-1, MAP_ANONYMOUS);
    return failure ? FAIL_OS(error, failure, "the guard cannot map its tally") : TCT_OK;
}

struct tally *tally_get(void)
{
    return tally;
}

bool tally_is_own(void)
{
    return owner == getpid();
}
