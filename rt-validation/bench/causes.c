/* How often a miss gets the right cause and task. The middle one of three tasks is delayed, in one of four ways, by
 * just enough to miss; it is not the longest of them, nor the one that is running when the deadline passes. */
#include "bench.h"
#include "peers.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TRIALS = 100,
    DELAY_NS = 500 * TCT_US,
    PAGES = 16,
};

static _Atomic enum tct_miss_cause wanted;
static _Atomic int64_t slot_hit; /* -1 while a delay is to come */
static sem_t bully_wanted;
static char *pages;

static int usual_work(const struct tct_tick *tick, void *context)
{
    (void)tick, (void)context;
    burn(300 * TCT_US);
    return 0;
}

static void *bully(void *unused)
{
    while (sem_wait(&bully_wanted) == 0 && atomic_load(&wanted) == TCT_MISS_PREEMPTED)
        burn(DELAY_NS);
    return unused;
}

static void touch_fresh_pages(void)
{
    const size_t size = PAGES * (size_t)getpagesize();
    for (int64_t until_ns = now_ns() + DELAY_NS; now_ns() < until_ns;) {
        madvise(pages, size, MADV_DONTNEED);
        memset(pages, 1, size);
    }
}

static int suspect(const struct tct_tick *tick, void *context)
{
    (void)context;
    if (atomic_load(&slot_hit) >= 0)
        return 0;
    const enum tct_miss_cause cause = atomic_load(&wanted);
    if (cause == TCT_MISS_COMPUTE)
        burn(DELAY_NS);
    else if (cause == TCT_MISS_BLOCKED)
        usleep(DELAY_NS / TCT_US);
    else if (cause == TCT_MISS_PAGE_FAULT)
        touch_fresh_pages();
    else
        sem_post(&bully_wanted);
    atomic_store(&slot_hit, (int64_t)tick->slot);
    return 0;
}

static bool was_explained(struct tct_runtime *runtime, int64_t slot, enum tct_miss_cause cause)
{
    FILE *file = tmpfile();
    must(tct_report_json(runtime, file), NULL);
    rewind(file);
    json_t *report = json_loadf(file, 0, NULL);
    fclose(file);
    bool is_right = false;
    size_t index;
    json_t *miss;
    json_array_foreach(json_object_get(json_array_get(json_object_get(report, "cycles"), 0), "recent_misses"), index,
                       miss) {
        json_int_t its_slot;
        const char *its_cause;
        const char *its_task;
        if (json_unpack(miss, "{sI ss ss}", "slot", &its_slot, "cause", &its_cause, "task", &its_task) == 0 &&
            its_slot == slot)
            is_right = strcmp(its_cause, tct_miss_cause_name(cause)) == 0 && strcmp(its_task, "suspect") == 0;
    }
    json_decref(report);
    return is_right;
}

static void try_cause(json_t *figures, struct tct_runtime *runtime, enum tct_miss_cause cause)
{
    atomic_store(&wanted, cause);
    int right = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        atomic_store(&slot_hit, -1);
        while (atomic_load(&slot_hit) < 0)
            usleep(2000);
        usleep(5000);
        right += was_explained(runtime, atomic_load(&slot_hit), cause);
    }
    add_figure(figures, tct_miss_cause_name(cause), "right of 100", right);
}

static void one_round(json_t *figures)
{
    struct tct_runtime *runtime = open_loop((struct tct_cycle_config){.period_ns = TCT_MS}, usual_work, NULL);
    must(tct_task_add(runtime, "servo", &(struct tct_task_config){"suspect", .binding.run = suspect}, NULL), NULL);
    must(tct_task_add(runtime, "servo", &(struct tct_task_config){"last", .binding.run = usual_work}, NULL), NULL);
    atomic_store(&slot_hit, 0);
    must(tct_start(runtime, NULL), NULL);
    pages = mmap(NULL, PAGES * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munlock(pages, PAGES * (size_t)getpagesize());
    sem_init(&bully_wanted, 0, 0);
    pthread_t thread = start_on_last_cpu(bully, NULL);
    if (pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){LOOP_PRIORITY + 1}) != 0)
        die("cannot put a thread above the loop");
    usleep(50000); /* for the loop to learn what is usual */

    const enum tct_miss_cause causes[] = {TCT_MISS_PREEMPTED, TCT_MISS_COMPUTE, TCT_MISS_BLOCKED, TCT_MISS_PAGE_FAULT};
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        try_cause(figures, runtime, causes[i]);
    sem_post(&bully_wanted);
    pthread_join(thread, NULL);
    tct_close(runtime);
    munmap(pages, PAGES * (size_t)getpagesize());
}

const struct benchmark miss_causes = {
    "causes",
    "misses that get the right cause and task",
    true,
    one_round,
    (const struct target[]){
        {"compute right of 100", NULL, 95, true},
        {"blocked right of 100", NULL, 95, true},
        {"page_fault right of 100", NULL, 95, true},
        {"preempted right of 100", NULL, 95, true},
        {0},
    },
};
