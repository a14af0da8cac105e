/* Traps for the message queues of POSIX and System V, and for System V's semaphores. */
#include "guard/traps/trap.h"

#include <errno.h>
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>

static bool queue_can_block(mqd_t queue)
{
    const int callers_errno = errno;
    struct mq_attr attributes;
    const bool is_open = mq_getattr(queue, &attributes) == 0;
    errno = callers_errno;
    return is_open && !(attributes.mq_flags & O_NONBLOCK);
}

/* Adding to a semaphore never waits. */
static bool any_can_block(const struct sembuf *operations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (operations[i].sem_op <= 0 && !(operations[i].sem_flg & IPC_NOWAIT))
            return true;
    return false;
}

/* clang-format off */
TRAP_IF(queue_can_block(queue), TRAP_BLOCKS, int, mq_send,
        (mqd_t queue, const char *bytes, size_t size, unsigned priority), (queue, bytes, size, priority))
TRAP_IF(queue_can_block(queue), TRAP_BLOCKS, ssize_t, mq_receive,
        (mqd_t queue, char *bytes, size_t size, unsigned *priority), (queue, bytes, size, priority))
TRAP_IF(queue_can_block(queue) && trap_waits(until), TRAP_BLOCKS, int, mq_timedsend,
        (mqd_t queue, const char *bytes, size_t size, unsigned priority, const struct timespec *until),
        (queue, bytes, size, priority, until))
TRAP_IF(queue_can_block(queue) && trap_waits(until), TRAP_BLOCKS, ssize_t, mq_timedreceive,
        (mqd_t queue, char *bytes, size_t size, unsigned *priority, const struct timespec *until),
        (queue, bytes, size, priority, until))

TRAP_IF(!(flags & IPC_NOWAIT), TRAP_BLOCKS, int, msgsnd, (int queue, const void *message, size_t size, int flags),
        (queue, message, size, flags))
TRAP_IF(!(flags & IPC_NOWAIT), TRAP_BLOCKS, ssize_t, msgrcv,
        (int queue, void *message, size_t size, long type, int flags), (queue, message, size, type, flags))
TRAP_IF(any_can_block(operations, count), TRAP_LOCKS, int, semop, (int set, struct sembuf *operations, size_t count),
        (set, operations, count))
TRAP_IF(any_can_block(operations, count) && trap_waits(timeout), TRAP_LOCKS, int, semtimedop,
        (int set, struct sembuf *operations, size_t count, const struct timespec *timeout),
        (set, operations, count, timeout))
/* clang-format on */
