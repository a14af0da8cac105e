/* Usage: tactus-soak [DURATION]. Exits 0 if the books balanced throughout and nothing leaked. */
#include "soak.h"

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int64_t LONGEST_LIFE_NS = 60 * TCT_S;

/* What the C library and liburcu may come to keep for threads that have ended. */
static const long MOST_GROWTH_KIB = 1024;

struct holdings {
    long descriptors, threads, mapped_kib, heap_kib;
};

static long entries_in(const char *path)
{
    long count = -2;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (!folder || closedir(folder) != 0)
        die("cannot list %s", path);
    return count;
}

static struct holdings take_stock(void)
{
    char pages[64] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(pages, sizeof pages, file) || fclose(file) != 0)
        die("cannot read /proc/self/statm");
    return (struct holdings){entries_in("/proc/self/fd"), entries_in("/proc/self/task"),
                             strtol(pages, NULL, 10) * (getpagesize() / 1024), (long)(mallinfo2().uordblks / 1024)};
}

/* Both equations, which hold in every snapshot. Once all is at rest, the producers' own counts agree too. */
static void check_books(struct soak *soak, bool is_at_rest)
{
    struct tct_queue_stats queues[2];
    struct tct_pool_stats pool;
    must(tct_queue_stats_read(soak->runtime, "servo", &queues[0]), NULL);
    must(tct_queue_stats_read(soak->runtime, "uplink", &queues[1]), NULL);
    must(tct_pool_stats_read(soak->runtime, &pool), NULL);
    for (const struct tct_queue_stats *queue = queues; queue < queues + 2; queue++)
        if (queue->accepted !=
            queue->executed + queue->dropped.expired + queue->dropped.at_stop + (is_at_rest ? 0 : queue->depth))
            die("a queue's books do not balance");
    if (pool.accepted != pool.completed + (is_at_rest ? 0 : pool.queued + pool.running))
        die("the pool's books do not balance");
    const struct books *books = &soak->books;
    if (is_at_rest &&
        (queues[0].accepted != books->servo_accepted || queues[0].executed != books->servo_run ||
         pool.accepted < books->pool_accepted /* timers' runs count too */ || books->cleaned != books->accepted))
        die("of %" PRIu64 " tasks %" PRIu64 " were cleaned up, or the counters differ from what was seen",
            books->accepted, books->cleaned);
}

static struct tct_runtime *open_runtime(void)
{
    const struct tct_task_config tasks[] = {
        {.name = "control"}, {"damp", .when = TCT_WHEN_FAULT}, {"sit", .when = TCT_WHEN_STOPPING}};
    const struct tct_cycle_config servo = {"servo", TCT_MS, .tasks = tasks, .task_count = 3, .watchdog_ns = 30 * TCT_S};
    const struct tct_channel_config channels[] = {{"state", TCT_CHANNEL_LATEST, .size_bytes = 64},
                                                  {"action", TCT_CHANNEL_LATEST, .size_bytes = 64}};
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT,
                                    .stop_timeout_ns = 30 * TCT_S,
                                    .cycles = &servo,
                                    .cycle_count = 1,
                                    .low_latency = &(struct tct_low_latency_config){.name = "uplink"},
                                    .low_latency_count = 1,
                                    .channels = channels,
                                    .channel_count = 2,
                                    .wind_down_ns = 30 * TCT_MS};
    struct tct_runtime *runtime;
    struct tct_error error;
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    return runtime;
}

static void ignore(int signal_number)
{
    (void)signal_number;
}

/* One runtime, from open to close. Returns what the process held while it ran, at the end of a round of changes. */
static struct holdings live(struct soak *soak, int64_t until_ns, struct holdings *early)
{
    struct tct_error error;
    pthread_t producers[PRODUCERS];
    soak->runtime = open_runtime();
    disturb_prepare(soak);
    must(tct_start(soak->runtime, &error), &error);
    for (int i = 0; i < PRODUCERS; i++)
        if (pthread_create(&producers[i], NULL, produce, soak) != 0)
            die("cannot start a producer");
    struct holdings late = {0};
    for (int round = 0; round < 3 || now_ns() < until_ns; round++) {
        for (int change = 0; change < CHANGES; change++) {
            disturb(soak);
            pthread_kill(producers[soak->edits % PRODUCERS], SIGUSR1);
            usleep(20000);
            check_books(soak, false);
        }
        late = take_stock();
        *early = round == 2 ? late : *early;
    }
    must(tct_stop(soak->runtime, &error), &error);
    soak->is_closing = true;
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(producers[i], NULL);
    check_books(soak, true);
    must(tct_close(soak->runtime), NULL);
    if (soak->starts != soak->stops || soak->wind_downs == 0)
        die("of %" PRIu64 " start hooks %" PRIu64 " had their stop hook, after %" PRIu64 " wind-downs", soak->starts,
            soak->stops, soak->wind_downs);
    return late;
}

/* A thread is still listed for a moment after it has been joined. */
static void check_holdings(struct holdings first)
{
    struct holdings now = take_stock();
    for (int tries = 0; tries < 100 && now.threads > first.threads; tries++, now = take_stock())
        usleep(10000);
    if (now.descriptors > first.descriptors || now.threads > first.threads ||
        now.heap_kib > first.heap_kib + MOST_GROWTH_KIB ||
        (!SANITIZED && now.mapped_kib > first.mapped_kib + MOST_GROWTH_KIB))
        die("something leaks: %ld descriptors, %ld threads, %ld KiB mapped and %ld of heap, from %ld, %ld, %ld and %ld",
            now.descriptors, now.threads, now.mapped_kib, now.heap_kib, first.descriptors, first.threads,
            first.mapped_kib, first.heap_kib);
}

int main(int argc, char **argv)
{
    struct tct_error error;
    int64_t duration_ns;
    must(tct_duration_parse(argc > 1 ? argv[1] : "1min", &duration_ns, &error), &error);
    mallopt(M_ARENA_MAX, 1); /* or each new thread might map 64 MiB for one of its own */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);

    const int64_t began_ns = now_ns();
    const int64_t life_ns = duration_ns / 3 < LONGEST_LIFE_NS ? duration_ns / 3 : LONGEST_LIFE_NS;
    struct holdings first = {0};
    uint64_t tasks = 0;
    for (int lives = 0; lives < 2 || now_ns() - began_ns < duration_ns; lives++) {
        struct soak soak = {0};
        struct holdings early = {0};
        const struct holdings late = live(&soak, now_ns() + life_ns, &early);
        first = lives == 0 ? take_stock() : first;
        check_holdings(first);
        if (late.descriptors > early.descriptors || late.heap_kib > early.heap_kib + MOST_GROWTH_KIB)
            die("a running runtime grew to %ld descriptors and %ld KiB of heap, from %ld and %ld", late.descriptors,
                late.heap_kib, early.descriptors, early.heap_kib);
        tasks += soak.books.accepted;
        printf("%5.0fs  %" PRIu64 " tasks (%" PRIu64 " on the mock GPU), %" PRIu64 " changes, %" PRIu64
               " faults, %" PRIu64 " restarts, %" PRIu64
               " wind-downs; %ld KiB mapped early on, %ld at the end, %ld once closed\n",
               (double)(now_ns() - began_ns) / 1e9, soak.books.accepted, soak.books.gpu_accepted, soak.edits,
               soak.faults, soak.restarts, soak.wind_downs, early.mapped_kib, late.mapped_kib, take_stock().mapped_kib);
    }
    printf("%" PRIu64 " tasks in all. The books balanced, and nothing leaked.\n", tasks);
    return 0;
}
