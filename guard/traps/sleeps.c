/* Traps for waiting: for a time, a thread, a process or a descriptor. A poll with a timeout of zero does not wait. */
#include "guard/traps/trap.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <threads.h>

/* clang-format off */
#define SLEEP(type, name, parameters, arguments) TRAP(TRAP_SLEEPS, type, name, parameters, arguments)

SLEEP(unsigned, sleep, (unsigned seconds), (seconds))
SLEEP(int, usleep, (useconds_t microseconds), (microseconds))
SLEEP(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left))
SLEEP(int, clock_nanosleep, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
      (clock, flags, time, left))
SLEEP(int, thrd_sleep, (const struct timespec *time, struct timespec *left), (time, left))
SLEEP(int, sched_yield, (void), ())
SLEEP(void, thrd_yield, (void), ())
SLEEP(int, pause, (void), ())
SLEEP(int, sigsuspend, (const sigset_t *mask), (mask))
SLEEP(int, sigwait, (const sigset_t *signals, int *number), (signals, number))
SLEEP(int, sigwaitinfo, (const sigset_t *signals, siginfo_t *info), (signals, info))
TRAP_IF(trap_waits(timeout), TRAP_SLEEPS, int, sigtimedwait,
        (const sigset_t *signals, siginfo_t *info, const struct timespec *timeout), (signals, info, timeout))

SLEEP(int, pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex))
SLEEP(int, pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until),
      (condition, mutex, until))
SLEEP(int, pthread_cond_clockwait,
      (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until),
      (condition, mutex, clock, until))
SLEEP(int, cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex))
SLEEP(int, cnd_timedwait, (cnd_t *condition, mtx_t *mutex, const struct timespec *until), (condition, mutex, until))
SLEEP(int, pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier))
SLEEP(int, pthread_join, (pthread_t thread, void **result), (thread, result))
SLEEP(int, thrd_join, (thrd_t thread, int *result), (thread, result))

TRAP_IF(timeout_ms != 0, TRAP_SLEEPS, int, poll, (struct pollfd *fds, nfds_t count, int timeout_ms),
        (fds, count, timeout_ms))
TRAP_AS("poll", timeout_ms != 0, TRAP_SLEEPS, int, __poll_chk,
        (struct pollfd *fds, nfds_t count, int timeout_ms, size_t room), (fds, count, timeout_ms, room))
TRAP_IF(trap_waits(timeout), TRAP_SLEEPS, int, ppoll,
        (struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask),
        (fds, count, timeout, mask))
TRAP_AS("ppoll", trap_waits(timeout), TRAP_SLEEPS, int, __ppoll_chk,
        (struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask, size_t room),
        (fds, count, timeout, mask, room))
TRAP_IF(!timeout || timeout->tv_sec != 0 || timeout->tv_usec != 0, TRAP_SLEEPS, int, select,
        (int count, fd_set *in, fd_set *out, fd_set *other, struct timeval *timeout), (count, in, out, other, timeout))
TRAP_IF(trap_waits(timeout), TRAP_SLEEPS, int, pselect,
        (int count, fd_set *in, fd_set *out, fd_set *other, const struct timespec *timeout, const sigset_t *mask),
        (count, in, out, other, timeout, mask))
TRAP_IF(timeout_ms != 0, TRAP_SLEEPS, int, epoll_wait, (int fd, struct epoll_event *events, int most, int timeout_ms),
        (fd, events, most, timeout_ms))
TRAP_IF(timeout_ms != 0, TRAP_SLEEPS, int, epoll_pwait,
        (int fd, struct epoll_event *events, int most, int timeout_ms, const sigset_t *mask),
        (fd, events, most, timeout_ms, mask))
/* clang-format on */

static bool is_futex_wait(long operation)
{
    const int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_WAIT_REQUEUE_PI;
}

HAL_FIND_NEXT(syscall)

/* This is how std::future, std::atomic::wait and the locks of other languages wait. As the real one does, it takes six
 * arguments, however many were given. */
STAND_IN(long, syscall, (long number, ...))
{
    HAL_NEXT(long, syscall, (long, ...));
    long values[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_futex && is_futex_wait(values[1]) && trap_is_set())
        trap_spring(TRAP_SLEEPS, "futex");
    if ((number == SYS_nanosleep || number == SYS_clock_nanosleep) && trap_is_set())
        trap_spring(TRAP_SLEEPS, "nanosleep");
    return next(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}
