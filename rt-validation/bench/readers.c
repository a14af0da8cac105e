/* Other processes that watch the benchmark's loop through its shared memory. */
#include "bench.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READERS = 10,
    POLL_US = 100000
};

static pid_t readers[READERS];
static _Atomic int *reports_read;

static void read_for_ever(void)
{
    FILE *nowhere = fopen("/dev/null", "we");
    for (struct tct_monitor *monitor = NULL;; usleep(POLL_US)) {
        bool is_live = false;
        if (monitor || tct_monitor_open(LOOP_RUNTIME, false, &monitor, NULL) == TCT_OK)
            *reports_read += tct_monitor_report_json(monitor, nowhere, &is_live, NULL) == TCT_OK;
        if (!is_live) {
            tct_monitor_close(monitor);
            monitor = NULL;
        }
    }
}

void readers_start(void)
{
    reports_read = mmap(NULL, sizeof *reports_read, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < READERS; i++) {
        usleep(POLL_US / READERS); /* so that their turns are spread out */
        readers[i] = fork_helper();
        if (readers[i] == 0)
            read_for_ever();
    }
}

void readers_stop(void)
{
    for (size_t i = 0; i < READERS; i++) {
        kill(readers[i], SIGKILL);
        waitpid(readers[i], NULL, 0);
    }
    if (*reports_read < 10 * READERS)
        die("the readers were not reading");
    munmap(reports_read, sizeof *reports_read);
}
