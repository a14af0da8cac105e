/* The tasks in C, and a plugin that adds those that $PLANTS names. */
#include "plants.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

static struct tct_task_config plants[64];
static size_t plant_count;

static int blocking[2], nonblocking[2], file, terminal;
static void *volatile kept[1024], *volatile nothing; /* what is kept is no leak */
static size_t kept_count;
static volatile size_t one = 1; /* a size that is known only at run time brings in the _chk functions */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t semaphore;

void plants_register(const char *name, tct_tick_fn *run)
{
    plants[plant_count++] = (struct tct_task_config){name, .binding.run = run};
}

static int open_polled_terminal(void)
{
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    const int fd = grantpt(master) == 0 && unlockpt(master) == 0 ? open(ptsname(master), O_RDWR | O_NOCTTY) : -1;
    struct termios mode = {0};
    tcgetattr(fd, &mode);
    cfmakeraw(&mode);
    mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    return tcsetattr(fd, TCSANOW, &mode) == 0 ? fd : -1;
}

enum tct_status plants_add(struct tct_runtime *runtime, const char *pattern, struct tct_error *error)
{
    file = memfd_create("file", 0);
    terminal = open_polled_terminal();
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, blocking) != 0 || pipe2(nonblocking, O_NONBLOCK) != 0 || terminal < 0 ||
        fcntl(file, F_SETFL, O_NONBLOCK) != 0 || write(blocking[1], (char[4096]){0}, 4096) < 0 ||
        sem_init(&semaphore, 0, 4096) != 0)
        abort();
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < plant_count && status == TCT_OK; i++) {
        plants[i].binding.context = runtime;
        if (fnmatch(pattern, plants[i].name, FNM_EXTMATCH) == 0)
            status = tct_task_add(runtime, "servo", &plants[i], error);
    }
    return status;
}

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    return plants_add(runtime, getenv("PLANTS"), error);
}

/* Each of these has one place. */

PLANT(c_malloc)
{
    kept[kept_count++ % 1024] = malloc(100); /* the line of c_malloc */
    return 0;
}

PLANT(c_strdup)
{
    kept[kept_count++ % 1024] = strdup("text");
    return 0;
}

PLANT(c_printf)
{
    printf("slot %d\n", (int)tick->slot);
    return 0;
}

PLANT(c_fprintf)
{
    fprintf(stdout, "slot %d\n", (int)tick->slot);
    return 0;
}

PLANT(c_usleep)
{
    usleep(1);
    return 0;
}

PLANT(c_tail_call)
{
    return usleep(1);
}

PLANT(c_mutex)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return 0;
}

PLANT(c_semaphore)
{
    return sem_wait(&semaphore) != 0;
}

PLANT(c_read)
{
    char bytes[8];
    return read(blocking[0], bytes, one) != 1;
}

PLANT(c_recv)
{
    char bytes[8];
    return recv(blocking[0], bytes, one, 0) != 1;
}

PLANT(c_file)
{
    return pwrite(file, "x", 1, 0) != 1;
}

PLANT(c_file_lock)
{
    return fcntl(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0;
}

PLANT(c_open)
{
    return open("/", (int)one - 1) < 0;
}

PLANT(c_msgrcv)
{
    return msgrcv(-1, &(long){0}, 0, 0, 0) >= 0;
}

PLANT(c_semop)
{
    return semop(-1, &(struct sembuf){.sem_op = -1}, 1) >= 0;
}

PLANT(c_poll)
{
    struct pollfd fds[2] = {{blocking[0], POLLIN}};
    return poll(fds, one, 1) != 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(uint64_t depth)
{
    if (depth == 0)
        usleep(1);
    else
        descend(depth - 1);
    one = 1;
}

PLANT(c_recursion)
{
    descend(1 + tick->slot % 8);
    return 0;
}

PLANT(lib_malloc)
{
    kept[kept_count++ % 1024] = vendor_allocate();
    return 0;
}

PLANT(lib_printf)
{
    vendor_log(1);
    return 0;
}

PLANT(lib_usleep)
{
    vendor_wait();
    return 0;
}

PLANT(lib_mutex)
{
    vendor_lock();
    return 0;
}

static int nap_when_dispatched(void *context, const void *args, void *result)
{
    return usleep(1) != 0;
}

PLANT(dispatches)
{
    const struct tct_task_options options = {TCT_INTENT_REALTIME_QUEUE, "servo"};
    return !tct_dispatch_auto(runtime, &options, &(struct tct_task){nap_when_dispatched}).accepted;
}

/* The first sleep is excused. The excuse that is left open must not reach the second, which is in the next task. */
PLANT(scoped_excuse)
{
    tct_guard_excuse_begin();
    tct_guard_excuse_begin();
    tct_guard_excuse_end();
    usleep(1);
    tct_guard_excuse_end();
    vendor_lock();
    tct_guard_excuse_begin();
    return 0;
}

PLANT(scoped_next)
{
    return usleep(1) != 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void branch(int depth)
{
    if (depth == 0) {
        vendor_lock();
    } else {
        branch(depth - 1);
        branch(depth - 1);
    }
    one = 1;
}

PLANT(many_backtraces)
{
    branch(tick->slot == 0 ? 13 : 0);
    return 0;
}

__attribute__((noinline)) static void solve(void)
{
    descend(200);
    __asm__ volatile(""); /* so that it is no tail call */
}

PLANT(deep)
{
    solve();
    return 0;
}

/* None of the rest has a place. */

PLANT(exits)
{
    exit(0);
}

PLANT(crashes)
{
    abort();
}

PLANT(fine_devices)
{
    char byte = 0;
    int count;
    errno = EDOM;
    const bool works = write(nonblocking[1], &byte, 1) == 1 && read(nonblocking[0], &byte, one) == 1 &&
                       send(blocking[0], &byte, 1, MSG_DONTWAIT) == 1 &&
                       recv(blocking[1], &byte, one, MSG_DONTWAIT) == 1 && ioctl(blocking[0], FIONREAD, &count) == 0 &&
                       poll(&(struct pollfd){blocking[0], POLLIN}, 1, 0) == 1 && read(terminal, &byte, one) == 0;
    return !works || errno != EDOM;
}

PLANT(fine_library_calls)
{
    char text[64];
    if (pthread_mutex_trylock(&mutex) == 0)
        pthread_mutex_unlock(&mutex);
    free(nothing);
    return snprintf(text, sizeof text, "%g", (double)tick->dt_ns) <= 0 || sem_post(&semaphore) != 0;
}

static int allocate_in_pool(void *context, const void *args, void *result)
{
    void *volatile memory = malloc(1);
    free(memory);
    return 0;
}

/* It overruns, so the loop reads its own usage. On virtual time the pool's task runs meanwhile, on the same thread. */
PLANT(fine_tactus_calls)
{
    if (tick->is_first)
        tct_submit_auto(runtime, NULL, &(struct tct_task){allocate_in_pool}, NULL);
    tct_log(runtime, "%s %g", "text", 0.5);
    tct_cycle_stats_read(runtime, "servo", &(struct tct_cycle_stats){0});
    if (tct_sim_spend(runtime, 6 * TCT_MS) != TCT_OK)
        while (tick->is_first && tct_now(runtime) < tick->start_ns + 6 * TCT_MS)
            continue;
    return 0;
}
