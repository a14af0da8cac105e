/* A 1 kHz loop that writes a shared channel, alone and with ten processes that each wait for every value. */
#include "bench.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PEERS = 10,
    SLOTS = 3000,
    NUMBERS = 32
};

static void wait_for_ever(_Atomic int *values_read)
{
    struct tct_peer *peer;
    struct tct_reader *reader;
    struct tct_error error;
    double state[NUMBERS];
    must(tct_peer_open(LOOP_RUNTIME, 5 * TCT_S, &peer, &error), &error);
    while (tct_peer_reader_open(peer, "state", sizeof state, &reader, NULL) != TCT_OK)
        usleep(1000);
    for (;;)
        *values_read += tct_reader_wait(reader, -1, state, NULL) == TCT_OK;
}

static int write_state(const struct tct_tick *tick, void *writer)
{
    const double state[NUMBERS] = {(double)tick->slot};
    return (int)tct_writer_write(writer, state);
}

static void measure(json_t *figures, size_t peers, _Atomic int *values_read)
{
    pid_t pids[PEERS];
    for (size_t i = 0; i < peers; i++)
        if ((pids[i] = fork_helper()) == 0)
            wait_for_ever(values_read);
    struct tct_runtime *runtime = open_loop((struct tct_cycle_config){.period_ns = TCT_MS}, NULL, NULL);
    struct tct_writer *writer;
    struct tct_error error;
    must(tct_channel_add(runtime, &(struct tct_channel_config){"state", TCT_CHANNEL_LATEST, .type = "float64[32]"},
                         &error),
         &error);
    must(tct_writer_open(runtime, "state", NUMBERS * sizeof(double), &writer, &error), &error);
    must(tct_bind(runtime, "servo.task", write_state, writer, &error), &error);
    for (struct tct_channel_stats stats = {0}; stats.peers < peers; usleep(1000))
        must(tct_channel_stats_read(runtime, "state", &stats), NULL);

    *values_read = 0;
    const struct tct_cycle_stats stats = run_loop(runtime, TCT_MS, SLOTS);
    for (size_t i = 0; i < peers; i++) {
        kill(pids[i], SIGKILL);
        waitpid(pids[i], NULL, 0);
    }
    if ((size_t)*values_read < peers * SLOTS / 2)
        die("the peers were not reading");
    char side[32];
    snprintf(side, sizeof side, "%zu waiting,", peers);
    add_figure(figures, side, "release p99 ns", (double)stats.latency_ns.p99);
    add_figure(figures, side, "tick p50 ns", (double)stats.exec_ns.p50);
    add_figure(figures, side, "tick p99 ns", (double)stats.exec_ns.p99);
}

static void one_round(json_t *figures)
{
    _Atomic int *values_read =
        mmap(NULL, sizeof *values_read, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    measure(figures, 0, values_read);
    measure(figures, 1, values_read);
    measure(figures, PEERS, values_read);
    munmap(values_read, sizeof *values_read);
}

const struct benchmark loop_with_peers = {
    "loop-with-peers",
    "a 1 kHz loop that writes 256 B, while other processes wait for each value",
    true,
    one_round,
    (const struct target[]){
        {"10 waiting, release p99 ns", "0 waiting, release p99 ns", 1.2, false},
        {"10 waiting, tick p99 ns", "1 waiting, tick p99 ns", 1.2, false},
        {0},
    },
};
