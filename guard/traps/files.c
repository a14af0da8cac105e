/* Traps for calls that wait for a file system. */
#include "guard/traps/trap.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_mode(int flags)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define OPEN(name, parameters, arguments)                               \
    HAL_FIND_NEXT(name)                                                 \
    STAND_IN(int, name, parameters)                                     \
    {                                                                   \
        HAL_NEXT(int, name, parameters);                                \
        va_list list;                                                   \
        va_start(list, flags);                                          \
        const mode_t mode = has_mode(flags) ? va_arg(list, mode_t) : 0; \
        va_end(list);                                                   \
        if (trap_is_set())                                              \
            trap_spring(TRAP_BLOCKS, "open");                           \
        return next arguments;                                          \
    }

/* As in the C library, the third argument is taken for a pointer, whatever it is and even if there is none. */
#define FCNTL(name)                                                            \
    HAL_FIND_NEXT(name)                                                        \
    STAND_IN(int, name, (int fd, int command, ...))                            \
    {                                                                          \
        HAL_NEXT(int, name, (int, int, ...));                                  \
        va_list list;                                                          \
        va_start(list, command);                                               \
        void *argument = va_arg(list, void *);                                 \
        va_end(list);                                                          \
        if ((command == F_SETLKW || command == F_OFD_SETLKW) && trap_is_set()) \
            trap_spring(TRAP_LOCKS, "fcntl");                                  \
        return next(fd, command, argument);                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
#define FILE_CALL(call, name, parameters, arguments) TRAP_AS(call, true, TRAP_BLOCKS, int, name, parameters, arguments)

OPEN(open, (const char *path, int flags, ...), (path, flags, mode))
OPEN(open64, (const char *path, int flags, ...), (path, flags, mode))
OPEN(openat, (int directory, const char *path, int flags, ...), (directory, path, flags, mode))
OPEN(openat64, (int directory, const char *path, int flags, ...), (directory, path, flags, mode))
FILE_CALL("open", __open_2, (const char *path, int flags), (path, flags))
FILE_CALL("open", __open64_2, (const char *path, int flags), (path, flags))
FILE_CALL("open", __openat_2, (int directory, const char *path, int flags), (directory, path, flags))
FILE_CALL("open", __openat64_2, (int directory, const char *path, int flags), (directory, path, flags))
FILE_CALL("creat", creat, (const char *path, mode_t mode), (path, mode))
FILE_CALL("creat", creat64, (const char *path, mode_t mode), (path, mode))
FILE_CALL("close", close, (int fd), (fd))

FILE_CALL("stat", stat, (const char *path, struct stat *status), (path, status))
FILE_CALL("stat", stat64, (const char *path, struct stat64 *status), (path, status))
FILE_CALL("lstat", lstat, (const char *path, struct stat *status), (path, status))
FILE_CALL("lstat", lstat64, (const char *path, struct stat64 *status), (path, status))
FILE_CALL("access", access, (const char *path, int rights), (path, rights))
FILE_CALL("mkdir", mkdir, (const char *path, mode_t mode), (path, mode))
FILE_CALL("rename", rename, (const char *from, const char *to), (from, to))
FILE_CALL("remove", remove, (const char *path), (path))
FILE_CALL("unlink", unlink, (const char *path), (path))
FILE_CALL("ftruncate", ftruncate, (int fd, off_t size), (fd, size))
FILE_CALL("ftruncate", ftruncate64, (int fd, off_t size), (fd, size))
FILE_CALL("posix_fallocate", posix_fallocate, (int fd, off_t at, off_t size), (fd, at, size))
FILE_CALL("posix_fallocate", posix_fallocate64, (int fd, off_t at, off_t size), (fd, at, size))
TRAP(TRAP_BLOCKS, ssize_t, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
TRAP_AS("sendfile", true, TRAP_BLOCKS, ssize_t, sendfile64, (int to, int from, off_t *at, size_t size),
        (to, from, at, size))

FILE_CALL("fsync", fsync, (int fd), (fd))
FILE_CALL("fdatasync", fdatasync, (int fd), (fd))
FILE_CALL("msync", msync, (void *address, size_t size, int flags), (address, size, flags))
TRAP(TRAP_BLOCKS, void, sync, (void), ())
TRAP_IF(!(operation & (LOCK_NB | LOCK_UN)), TRAP_LOCKS, int, flock, (int fd, int operation), (fd, operation))
FCNTL(fcntl)
FCNTL(fcntl64)
TRAP_IF(command == F_LOCK, TRAP_LOCKS, int, lockf, (int fd, int command, off_t size), (fd, command, size))
TRAP_AS("lockf", command == F_LOCK, TRAP_LOCKS, int, lockf64, (int fd, int command, off_t size), (fd, command, size))
/* clang-format on */
