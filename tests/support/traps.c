/* Catches a thread allocating, locking or entering the kernel. */
#include "traps.h"

#include "guard/traps/trap.h"

#include <check.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static _Thread_local bool watched;
static atomic_bool armed;
static _Atomic int listener = -1;
static struct caught caught; /* the watched thread is asleep whenever the monitor writes to it */

bool trap_is_set(void)
{
    return watched && armed;
}

/* A stream has a lock too. */
void trap_spring(enum trap_kind kind, const char *call)
{
    if (kind == TRAP_ALLOCATES || kind == TRAP_FREES)
        caught.allocations++;
    else
        caught.locks++;
}

/* Reading the clock is a system call only on hosts whose clock source the vDSO cannot read. */
static int install_filter(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
}

const char *need_traps(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(install_filter() < 0);
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0 ? NULL : "needs seccomp with user notification";
}

static bool is_of_schedstat(const struct seccomp_data *call)
{
    char link[64], path[128] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", (int)call->args[0]);
    return call->nr == SYS_pread64 && readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/schedstat");
}

static void count_call(const struct seccomp_data *call)
{
    int operation = call->nr == SYS_futex ? (int)call->args[1] : -1;
    if (call->nr == SYS_getrusage || is_of_schedstat(call) ||
        (call->nr == SYS_clock_gettime && call->args[0] == CLOCK_THREAD_CPUTIME_ID)) {
        caught.usage_readings++;
    } else if (call->nr == SYS_ppoll || (call->nr == SYS_read && call->args[2] == 8 /* an eventfd that woke it */)) {
        caught.polls++;
    } else if (operation == FUTEX_WAIT_BITSET_PRIVATE) {
        caught.sleeps++;
    } else if (operation == FUTEX_WAKE_PRIVATE || operation == FUTEX_WAKE ||
               (call->nr == SYS_write && call->args[2] == 8 /* an eventfd */)) {
        caught.wakes++;
    } else {
        caught.other_calls++;
        caught.last_other_call = call->nr;
    }
}

static bool has_ended(void)
{
    struct pollfd fd = {listener};
    return poll(&fd, 1, 0) > 0;
}

static void *monitor(void *unused)
{
    while (listener < 0)
        usleep(100);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
            if (errno == EINTR || (errno == ENOENT && !has_ended())) /* the process has been stopped and continued */
                continue;
            return NULL;
        }
        if (armed)
            count_call(&call.data);
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
}

void traps_start_monitor(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, monitor, NULL) != 0)
        abort();
}

void traps_watch_this_thread(void)
{
    watched = true;
    int fd = install_filter();
    if (fd < 0)
        abort();
    listener = fd;
}

void traps_arm(void)
{
    caught = (struct caught){0};
    armed = true;
}

struct caught traps_disarm(void)
{
    armed = false;
    return caught;
}

void traps_judge(struct caught caught, int wakes_allowed, const char *what)
{
    ck_assert_msg(!caught.allocations && !caught.locks && !caught.other_calls && !caught.sleeps && !caught.polls &&
                      !caught.usage_readings && caught.wakes <= wakes_allowed,
                  "%s: %d allocations, %d locks, %d sleeps, %d wakes, %d other system calls (the last was %d)", what,
                  caught.allocations, caught.locks, caught.sleeps, caught.wakes, caught.other_calls,
                  caught.last_other_call);
}
