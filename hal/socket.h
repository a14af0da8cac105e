/* Local sockets that keep messages whole, each a file in a directory. None of them ever blocks or raises SIGPIPE.
 * Functions give 0 or an errno. */
#ifndef HAL_SOCKET_H
#define HAL_SOCKET_H

#include "hal/draft.h"

#include <stdbool.h>
#include <stddef.h>

/* The process at the other end, as it was when it connected or began to listen. */
struct hal_credentials {
    pid_t pid; /* 0 if it is in a PID namespace that this process cannot see */
    uid_t user;
    gid_t group;
};

struct hal_listener {
    int fd; /* or -1 */
    dev_t device;
    ino_t inode;
};

/* The socket gets `path`, which is in `directory`, only once it listens and has its mode. A file that is there already
 * gives EEXIST, unless it is to be replaced. */
int hal_socket_listen(const char *directory, const char *path, mode_t mode, bool replaces,
                      struct hal_listener *listener);

/* Whether the path still leads to it. */
bool hal_socket_is_at(const struct hal_listener *listener, const char *path);

int hal_socket_accept(const struct hal_listener *listener, int *fd, struct hal_credentials *other);

/* Returns ECONNREFUSED if nobody listens there, and EAGAIN if too many are waiting to be accepted. */
int hal_socket_connect(const char *path, int *fd, struct hal_credentials *other);

/* Whether the other end has this group, as its own or as a supplementary one. */
bool hal_socket_has_group(int fd, gid_t group);

enum {
    HAL_MESSAGE_FDS = 5
};

struct hal_message {
    void *bytes;
    size_t size;
    int fds[HAL_MESSAGE_FDS];
    size_t fd_count;
    bool has_lost_fds; /* it came with more than there was room for, and those were closed */
};

/* Returns EPIPE if the other end takes no more. */
int hal_socket_send(int fd, const struct hal_message *message);

/* The caller sets `bytes`, and `size` and `fd_count` to the room that there is. The size that comes back is the whole
 * message's, even if that did not fit. Returns EAGAIN if there is none, and EPIPE once no more can come. */
int hal_socket_receive(int fd, struct hal_message *message);

/* The other end can send no more. What it has sent can still be received. */
void hal_socket_refuse_more(int fd);

/* Whether the other end has yet to take something that was sent. */
bool hal_socket_has_unread(int fd);

/* Whether the other end has closed. */
bool hal_socket_has_ended(int fd);

/* A file in memory that holds these bytes, for what is too long for a message. */
int hal_attachment_make(const void *bytes, size_t size, int *fd);

#endif
