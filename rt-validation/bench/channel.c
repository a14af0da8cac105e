/* A `latest` channel's writer, with a reader that never rests on another core, against a priority-inheriting mutex
 * around memcpy. */
#include "bench.h"
#include "peers.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

enum {
    WRITES = 20000,
    MAX_SIZE = 4096,
    PAUSE_NS = 10000, /* between two writes */
};

static struct {
    size_t size;
    bool by_mutex;
    struct tct_writer *writer;
    struct tct_reader *reader;
    alignas(64) atomic_bool done;
    alignas(64) pthread_mutex_t mutex;
    alignas(64) unsigned char guarded[MAX_SIZE];
} shared;

static void copy_guarded(void *to, const void *from)
{
    pthread_mutex_lock(&shared.mutex);
    memcpy(to, from, shared.size);
    pthread_mutex_unlock(&shared.mutex);
}

static void *read_on(void *changes)
{
    unsigned char value[MAX_SIZE] = {0};
    size_t count = 0;
    for (unsigned char previous = 0; !atomic_load_explicit(&shared.done, memory_order_relaxed); previous = value[0]) {
        if (shared.by_mutex)
            copy_guarded(value, shared.guarded);
        else
            tct_reader_read(shared.reader, value, NULL);
        if (value[0] != value[shared.size - 1])
            die("a reader saw half of a value");
        count += value[0] != previous;
    }
    *(size_t *)changes = count;
    return NULL;
}

static void measure(json_t *figures, bool by_mutex)
{
    static double samples[WRITES];
    shared.by_mutex = by_mutex;
    atomic_store(&shared.done, false);
    size_t changes = 0;
    pthread_t reader = start_on_last_cpu(read_on, &changes);
    for (size_t i = 0; i < WRITES; i++) {
        unsigned char value[MAX_SIZE];
        memset(value, (int)i, shared.size);
        burn(PAUSE_NS);
        int64_t began_ns = now_ns();
        if (by_mutex)
            copy_guarded(shared.guarded, value);
        else
            must(tct_writer_write(shared.writer, value), NULL);
        samples[i] = (double)(now_ns() - began_ns);
    }
    atomic_store(&shared.done, true);
    pthread_join(reader, NULL);
    if (changes < WRITES / 4)
        die("the reader was not there to contend with the writer");

    char side[32];
    snprintf(side, sizeof side, "%s, %zu B,", by_mutex ? "mutex" : "latest", shared.size);
    add_figure(figures, side, "p50 ns", quantile(samples, WRITES, 0.5));
    add_figure(figures, side, "p99 ns", quantile(samples, WRITES, 0.99));
}

static void one_round(json_t *figures)
{
    pthread_mutexattr_t inheriting;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&shared.mutex, &inheriting);
    for (shared.size = 64; shared.size <= MAX_SIZE; shared.size *= 64) {
        const struct tct_channel_config channel = {"c", TCT_CHANNEL_LATEST, .size_bytes = (int64_t)shared.size};
        struct tct_runtime *runtime;
        struct tct_error error;
        must(tct_open_table(&(struct tct_table){.channels = &channel, .channel_count = 1}, TCT_TIME_REAL, &runtime,
                            &error),
             &error);
        must(tct_writer_open(runtime, "c", shared.size, &shared.writer, &error), &error);
        must(tct_reader_open(runtime, "c", shared.size, &shared.reader, &error), &error);
        memset(shared.guarded, 0, sizeof shared.guarded);
        measure(figures, false);
        measure(figures, true);
        tct_close(runtime);
    }
    pthread_mutex_destroy(&shared.mutex);
}

const struct benchmark latest_channel = {
    "channel",
    "a write to a `latest` channel that another core is reading",
    false,
    one_round,
    (const struct target[]){
        {"mutex, 64 B, p99 ns", "latest, 64 B, p99 ns", 5, true},
        {"mutex, 4096 B, p99 ns", "latest, 4096 B, p99 ns", 5, true},
        {0},
    },
};
