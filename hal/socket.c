/* Local sockets, as AF_UNIX and SOCK_SEQPACKET. An address holds only 107 bytes of a path, so a longer one is reached
 * through a descriptor's name in /proc. */
#include "hal/socket.h"

#include "hal/clock.h"
#include "hal/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    BACKLOG = 4096 /* each attempt to reach a frozen runtime stays in it, and a fault needs room after them */
};

struct control {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(HAL_MESSAGE_FDS * sizeof(int))];
};

static int open_socket(int *fd)
{
    hal_fill_closed_streams();
    *fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return *fd < 0 ? errno : 0;
}

/* For `path` followed by `rest`. The address is good until the caller closes `*path_fd`, which may be -1. */
static int make_address(const char *path, const char *rest, struct sockaddr_un *address, int *path_fd)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    *path_fd = -1;
    if (snprintf(address->sun_path, sizeof address->sun_path, "%s%s", path, rest) < (int)sizeof address->sun_path)
        return 0;
    *path_fd = open(path, O_PATH | O_CLOEXEC);
    if (*path_fd < 0)
        return errno;
    snprintf(address->sun_path, sizeof address->sun_path, "/proc/thread-self/fd/%d%s", *path_fd, rest);
    return 0;
}

/* The group is set since a directory can hand down its own. Nobody can connect before the listen. */
static int publish(const char *temporary, const char *path, mode_t mode, bool replaces, struct hal_listener *listener)
{
    struct stat file;
    if (lstat(temporary, &file) != 0 || (mode & S_IRWXG && lchown(temporary, (uid_t)-1, getegid()) != 0) ||
        chmod(temporary, mode) != 0 || listen(listener->fd, BACKLOG) != 0 ||
        renameat2(AT_FDCWD, temporary, AT_FDCWD, path, replaces ? 0 : RENAME_NOREPLACE) != 0) {
        const int failure = errno;
        unlink(temporary);
        return failure;
    }
    listener->device = file.st_dev;
    listener->inode = file.st_ino;
    return 0;
}

int hal_socket_listen(const char *directory, const char *path, mode_t mode, bool replaces,
                      struct hal_listener *listener)
{
    char temporary[48];
    snprintf(temporary, sizeof temporary, "/.tactus-%x-%x", (unsigned)gettid(), (unsigned)hal_now());
    *listener = (struct hal_listener){.fd = -1};
    struct sockaddr_un address;
    int directory_fd;
    int failure = make_address(directory, temporary, &address, &directory_fd);
    if (!failure)
        failure = open_socket(&listener->fd);
    if (!failure && bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0)
        failure = errno;
    if (!failure)
        failure = publish(address.sun_path, path, mode, replaces, listener);
    hal_close(&directory_fd);
    if (failure)
        hal_close(&listener->fd);
    return failure;
}

bool hal_socket_is_at(const struct hal_listener *listener, const char *path)
{
    struct stat file;
    return listener->fd >= 0 && lstat(path, &file) == 0 && file.st_dev == listener->device &&
           file.st_ino == listener->inode;
}

static int identify(int fd, struct hal_credentials *other)
{
    struct ucred credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}) != 0)
        return errno;
    *other = (struct hal_credentials){credentials.pid, credentials.uid, credentials.gid};
    return 0;
}

int hal_socket_accept(const struct hal_listener *listener, int *fd, struct hal_credentials *other)
{
    hal_fill_closed_streams();
    *fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    const int failure = *fd < 0 ? errno : identify(*fd, other);
    if (failure)
        hal_close(fd);
    return failure;
}

int hal_socket_connect(const char *path, int *fd, struct hal_credentials *other)
{
    *fd = -1;
    struct sockaddr_un address;
    int path_fd;
    int failure = make_address(path, "", &address, &path_fd);
    if (!failure)
        failure = open_socket(fd);
    if (!failure)
        failure = connect(*fd, (struct sockaddr *)&address, sizeof address) != 0 ? errno : identify(*fd, other);
    hal_close(&path_fd);
    if (failure)
        hal_close(fd);
    return failure;
}

bool hal_socket_has_group(int fd, gid_t group)
{
    struct hal_credentials other = {0};
    if (identify(fd, &other) == 0 && other.group == group)
        return true;
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); /* fails, and gives the size */
    gid_t *groups = size > 0 ? malloc(size) : NULL;
    bool has_it = false;
    if (groups && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof *groups; i++)
            has_it |= groups[i] == group;
    free(groups);
    return has_it;
}

int hal_socket_send(int fd, const struct hal_message *message)
{
    struct control control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){message->bytes, message->size}, .msg_iovlen = 1};
    if (message->fd_count > 0) {
        const size_t size = message->fd_count * sizeof(int);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(size);
        struct cmsghdr *rights = (void *)&control;
        *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), message->fds, size);
    }
    if (sendmsg(fd, &header, MSG_NOSIGNAL) >= 0)
        return 0;
    return errno == ECONNRESET ? EPIPE : errno;
}

int hal_socket_receive(int fd, struct hal_message *message)
{
    struct control control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){message->bytes, message->size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = message->fd_count > 0 ? CMSG_LEN(message->fd_count * sizeof(int)) : 0};
    if (message->fd_count > 0)
        hal_fill_closed_streams();
    message->fd_count = 0;
    ssize_t size = recvmsg(fd, &header, MSG_TRUNC | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == ECONNRESET) /* that is reported once, ahead of the other end's last messages */
        size = recvmsg(fd, &header, MSG_TRUNC | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno;
    if (size == 0 && hal_socket_has_ended(fd))
        return EPIPE;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
        message->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->fds, CMSG_DATA(rights), message->fd_count * sizeof(int));
    }
    message->size = (size_t)size;
    message->has_lost_fds = header.msg_flags & MSG_CTRUNC;
    return 0;
}

void hal_socket_refuse_more(int fd)
{
    shutdown(fd, SHUT_RD);
}

bool hal_socket_has_unread(int fd)
{
    int bytes = 0;
    return ioctl(fd, SIOCOUTQ, &bytes) == 0 && bytes > 1; /* the kernel counts 1 while it frees a message */
}

bool hal_socket_has_ended(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}

int hal_attachment_make(const void *bytes, size_t size, int *fd)
{
    hal_fill_closed_streams();
    *fd = memfd_create("tactus-reply", MFD_CLOEXEC);
    if (*fd < 0)
        return errno;
    const ssize_t written = pwrite(*fd, bytes, size, 0);
    if (written == (ssize_t)size)
        return 0;
    const int failure = written < 0 ? errno : ENOSPC;
    hal_close(fd);
    return failure;
}
