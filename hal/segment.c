/* Named shared memory. It is opened by path, not by shm_open, since a segment is also renamed and listed. */
#include "hal/segment.h"

#include "hal/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Each lock is on a byte of its own. They belong to the open file, so that a reader in the same process does not drop
 * them when it closes its own. */
enum {
    HELD_BYTE,
    RENAMING_BYTE
};

static struct flock lock_on(off_t byte)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

static int try_lock(int fd, off_t byte)
{
    struct flock lock = lock_on(byte);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 ? 0 : errno;
}

const char *hal_segment_directory(void)
{
    const char *chosen = secure_getenv("TACTUS_SHM_DIR");
    return chosen && *chosen ? chosen : "/dev/shm";
}

int hal_segment_create(const char *directory, mode_t mode, struct hal_draft *segment)
{
    struct statfs filesystem;
    if (statfs(directory, &filesystem) != 0)
        return errno;
    if (filesystem.f_type != TMPFS_MAGIC && filesystem.f_type != RAMFS_MAGIC)
        return EMEDIUMTYPE;
    int failure = hal_draft_open(segment, directory, S_IRUSR | S_IWUSR);
    if (!failure)
        failure = try_lock(segment->fd, HELD_BYTE);
    if (!failure && fchmod(segment->fd, mode) != 0)
        failure = errno;
    if (failure) {
        hal_draft_discard(segment);
        hal_close(&segment->fd);
    }
    return failure;
}

int hal_segment_open(const char *path, bool writable, int *fd)
{
    hal_fill_closed_streams();
    *fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (*fd < 0)
        return errno;
    struct stat status;
    if (fstat(*fd, &status) == 0 && S_ISREG(status.st_mode))
        return 0;
    hal_close(fd);
    return EINVAL;
}

bool hal_segment_is_held(int fd)
{
    struct flock lock = lock_on(HELD_BYTE);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

bool hal_segment_try_reserve(int fd, const char *path)
{
    return try_lock(fd, RENAMING_BYTE) == 0 && hal_segment_is_at(fd, path);
}

bool hal_segment_has_room(int fd, unsigned count)
{
    struct statfs filesystem;
    struct stat file;
    if (fstatfs(fd, &filesystem) != 0 || fstat(fd, &file) != 0 || filesystem.f_blocks == 0) /* 0 is for no limit */
        return true;
    return filesystem.f_bavail / count > (uint64_t)file.st_size / (uint64_t)filesystem.f_bsize;
}

size_t hal_segment_room(const char *directory)
{
    struct statfs filesystem;
    if (statfs(directory, &filesystem) != 0 || filesystem.f_blocks == 0)
        return SIZE_MAX;
    return filesystem.f_bavail * (size_t)filesystem.f_bsize;
}

bool hal_segment_is_at(int fd, const char *path)
{
    struct stat ours;
    struct stat named;
    return fstat(fd, &ours) == 0 && lstat(path, &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

uint64_t hal_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
