/* Traps for reading and writing descriptors that can block. Those that cannot are how a tick talks to its devices. */
#include "guard/traps/trap.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>

/* O_NONBLOCK does nothing for a file or a disk. A descriptor that is not open fails at once. */
static bool can_block(int fd)
{
    const int callers_errno = errno;
    const int flags = fcntl(fd, F_GETFL);
    struct stat status;
    const bool is_open = flags >= 0 && fstat(fd, &status) == 0;
    errno = callers_errno;
    return is_open && (!(flags & O_NONBLOCK) || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
}

/* This is the other usual way to poll a serial port. */
static bool is_polled_terminal(int fd)
{
    const int callers_errno = errno;
    struct termios mode;
    const bool is_terminal = tcgetattr(fd, &mode) == 0;
    errno = callers_errno;
    return is_terminal && !(mode.c_lflag & ICANON) && mode.c_cc[VMIN] == 0 && mode.c_cc[VTIME] == 0;
}

static bool read_can_block(int fd)
{
    return !trap_is_own_descriptor(fd) && can_block(fd) && !is_polled_terminal(fd);
}

/* clang-format off */
#define READ(call, name, parameters, arguments) \
    TRAP_AS(call, read_can_block(fd), TRAP_BLOCKS, ssize_t, name, parameters, arguments)
#define WRITE(call, name, parameters, arguments) \
    TRAP_AS(call, can_block(fd), TRAP_BLOCKS, ssize_t, name, parameters, arguments)
#define SOCKET(call, type, name, parameters, arguments) \
    TRAP_AS(call, !(flags & MSG_DONTWAIT) && can_block(fd), TRAP_BLOCKS, type, name, parameters, arguments)

/* Names with 64 are those of _FILE_OFFSET_BITS=64, and names with _chk those of _FORTIFY_SOURCE. */
READ("read", read, (int fd, void *bytes, size_t size), (fd, bytes, size))
READ("read", __read_chk, (int fd, void *bytes, size_t size, size_t room), (fd, bytes, size, room))
READ("readv", readv, (int fd, const struct iovec *parts, int count), (fd, parts, count))
READ("pread", pread, (int fd, void *bytes, size_t size, off_t at), (fd, bytes, size, at))
READ("pread", pread64, (int fd, void *bytes, size_t size, off_t at), (fd, bytes, size, at))
READ("pread", __pread_chk, (int fd, void *bytes, size_t size, off_t at, size_t room), (fd, bytes, size, at, room))
READ("pread", __pread64_chk, (int fd, void *bytes, size_t size, off_t at, size_t room), (fd, bytes, size, at, room))
READ("preadv", preadv, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at))
READ("preadv", preadv64, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at))

WRITE("write", write, (int fd, const void *bytes, size_t size), (fd, bytes, size))
WRITE("writev", writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
WRITE("pwrite", pwrite, (int fd, const void *bytes, size_t size, off_t at), (fd, bytes, size, at))
WRITE("pwrite", pwrite64, (int fd, const void *bytes, size_t size, off_t at), (fd, bytes, size, at))
WRITE("pwritev", pwritev, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at))
WRITE("pwritev", pwritev64, (int fd, const struct iovec *parts, int count, off_t at), (fd, parts, count, at))

SOCKET("recv", ssize_t, recv, (int fd, void *bytes, size_t size, int flags), (fd, bytes, size, flags))
SOCKET("recv", ssize_t, __recv_chk, (int fd, void *bytes, size_t size, size_t room, int flags),
       (fd, bytes, size, room, flags))
SOCKET("recvfrom", ssize_t, recvfrom,
       (int fd, void *bytes, size_t size, int flags, struct sockaddr *from, socklen_t *length),
       (fd, bytes, size, flags, from, length))
SOCKET("recvfrom", ssize_t, __recvfrom_chk,
       (int fd, void *bytes, size_t size, size_t room, int flags, struct sockaddr *from, socklen_t *length),
       (fd, bytes, size, room, flags, from, length))
SOCKET("recvmsg", ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
SOCKET("recvmmsg", int, recvmmsg,
       (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
       (fd, messages, count, flags, timeout))
SOCKET("send", ssize_t, send, (int fd, const void *bytes, size_t size, int flags), (fd, bytes, size, flags))
SOCKET("sendto", ssize_t, sendto,
       (int fd, const void *bytes, size_t size, int flags, const struct sockaddr *to, socklen_t length),
       (fd, bytes, size, flags, to, length))
SOCKET("sendmsg", ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
SOCKET("sendmmsg", int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags),
       (fd, messages, count, flags))

TRAP_IF(can_block(fd), TRAP_BLOCKS, int, accept, (int fd, struct sockaddr *from, socklen_t *length), (fd, from, length))
TRAP_IF(can_block(fd), TRAP_BLOCKS, int, accept4, (int fd, struct sockaddr *from, socklen_t *length, int flags),
        (fd, from, length, flags))
TRAP_IF(can_block(fd), TRAP_BLOCKS, int, connect, (int fd, const struct sockaddr *to, socklen_t length),
        (fd, to, length))
TRAP_IF(can_block(fd), TRAP_BLOCKS, int, eventfd_read, (int fd, eventfd_t *count), (fd, count))
TRAP_IF(can_block(fd), TRAP_BLOCKS, int, eventfd_write, (int fd, eventfd_t count), (fd, count))
TRAP(TRAP_BLOCKS, int, tcdrain, (int fd), (fd))
/* clang-format on */
