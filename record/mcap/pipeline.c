/* The threads between a writer and its file. They are Linux's threads on its clock, whichever kernel the caller runs
 * on, since a disk takes real time. */
#include "record/mcap/pipeline.h"

#include "hal/clock.h"
#include "hal/descriptor.h"
#include "hal/thread.h"
#include "record/mcap/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_QUEUED_BYTES = 256 << 20,
    CACHED_BYTES = 64 << 20, /* of the file's end */
    MOST_SPARES = 2,
    STACK_BYTES = 256 << 10,
    SYNC_PERIOD_NS = 200 * 1000 * 1000,
};

struct entry {
    struct entry *next;
    struct mcap_batch batch;
};

struct mcap_pipeline {
    int fd;
    char *directory;
    struct mcap_output *output; /* the writing thread's */
    struct hal_thread writing, syncing;

    pthread_mutex_t mutex; /* for all that follows */
    pthread_cond_t has_work, has_written, has_dirt;
    struct entry *first, **end; /* an entry stays here until it has been written */
    size_t queued_bytes;
    struct mcap_batch spares[MOST_SPARES]; /* whose memory is used again */
    size_t spare_count;
    uint64_t written_bytes;
    bool is_stopping, finishes, has_ended;
    int failure;
};

void mcap_batch_free(struct mcap_batch *batch)
{
    mcap_buffer_free(&batch->records);
    mcap_buffer_free(&batch->chunk);
}

static size_t memory_of(const struct mcap_batch *batch)
{
    return batch->records.capacity + batch->chunk.capacity;
}

/* Call these two with the mutex. */
static void note_failure(struct mcap_pipeline *pipeline, int failure)
{
    if (!pipeline->failure)
        pipeline->failure = failure;
}

static void retire_first(struct mcap_pipeline *pipeline)
{
    struct entry *entry = pipeline->first;
    pipeline->first = entry->next;
    if (!pipeline->first)
        pipeline->end = &pipeline->first;
    pipeline->queued_bytes -= memory_of(&entry->batch);
    entry->batch.records.size = entry->batch.chunk.size = 0;
    if (pipeline->spare_count < MOST_SPARES)
        pipeline->spares[pipeline->spare_count++] = entry->batch;
    else
        mcap_batch_free(&entry->batch);
    free(entry);
}

static int write_batch(struct mcap_output *output, const struct mcap_batch *batch)
{
    const int failure = mcap_output_records(output, mcap_span_of(&batch->records));
    return batch->chunk.size > 0 ? mcap_output_chunk(output, mcap_span_of(&batch->chunk)) : failure;
}

/* Writes a batch, or with NULL the file's end. It lets go of the mutex meanwhile. */
static void write_unlocked(struct mcap_pipeline *pipeline, const struct mcap_batch *batch)
{
    if (pipeline->failure)
        return;
    pthread_mutex_unlock(&pipeline->mutex);
    const int failure = batch ? write_batch(pipeline->output, batch) : mcap_output_finish(pipeline->output);
    pthread_mutex_lock(&pipeline->mutex);
    note_failure(pipeline, failure);
    pipeline->written_bytes = mcap_output_bytes(pipeline->output);
    pthread_cond_signal(&pipeline->has_dirt);
}

static void keep_writing(void *argument)
{
    struct mcap_pipeline *pipeline = argument;
    pthread_mutex_lock(&pipeline->mutex);
    while (pipeline->first || !pipeline->is_stopping) {
        if (pipeline->first) {
            write_unlocked(pipeline, &pipeline->first->batch);
            retire_first(pipeline);
            pthread_cond_signal(&pipeline->has_written);
        } else {
            pthread_cond_wait(&pipeline->has_work, &pipeline->mutex);
        }
    }
    if (pipeline->finishes)
        write_unlocked(pipeline, NULL);
    pthread_mutex_unlock(&pipeline->mutex);
}

/* Without this, a power loss could take the file's name with it. A directory that cannot be read is no failure. */
static void sync_directory(const char *directory)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        fsync(fd);
    hal_close(&fd);
}

/* A recorder would otherwise fill the page cache with what nobody reads, and push the program's own files out. */
static void drop_from_cache(int fd, uint64_t synced_bytes)
{
    if (synced_bytes > CACHED_BYTES)
        posix_fadvise(fd, 0, (off_t)(synced_bytes - CACHED_BYTES), POSIX_FADV_DONTNEED);
}

/* Syncs, and then rests for what is left of the period. It lets go of the mutex meanwhile. */
static void sync_unlocked(struct mcap_pipeline *pipeline, uint64_t bytes)
{
    const int64_t next_ns = hal_now() + SYNC_PERIOD_NS;
    pthread_mutex_unlock(&pipeline->mutex);
    const int failure = fdatasync(pipeline->fd) == 0 || errno == EINVAL ? 0 : errno; /* a pipe has nothing to sync */
    drop_from_cache(pipeline->fd, bytes);
    pthread_mutex_lock(&pipeline->mutex);
    note_failure(pipeline, failure);
    const struct timespec next = {next_ns / HAL_NS_PER_S, next_ns % HAL_NS_PER_S};
    while (!pipeline->has_ended && hal_now() < next_ns)
        pthread_cond_clockwait(&pipeline->has_dirt, &pipeline->mutex, CLOCK_MONOTONIC, &next);
}

static void keep_syncing(void *argument)
{
    struct mcap_pipeline *pipeline = argument;
    if (pipeline->directory)
        sync_directory(pipeline->directory);
    pthread_mutex_lock(&pipeline->mutex);
    for (uint64_t synced_bytes = 0; synced_bytes < pipeline->written_bytes || !pipeline->has_ended;) {
        if (synced_bytes < pipeline->written_bytes) {
            synced_bytes = pipeline->written_bytes;
            sync_unlocked(pipeline, synced_bytes);
        } else {
            pthread_cond_wait(&pipeline->has_dirt, &pipeline->mutex);
        }
    }
    pthread_mutex_unlock(&pipeline->mutex);
}

/* Sets the flag, and waits for the thread that ends on it if that was started. */
static void end_thread(struct mcap_pipeline *pipeline, struct hal_thread *thread, bool *flag, pthread_cond_t *wake)
{
    pthread_mutex_lock(&pipeline->mutex);
    *flag = true;
    pthread_cond_signal(wake);
    pthread_mutex_unlock(&pipeline->mutex);
    if (thread->stack.base)
        hal_thread_join(thread);
}

int mcap_pipeline_stop(struct mcap_pipeline *pipeline, bool finishes, uint64_t *file_bytes)
{
    pipeline->finishes = finishes; /* which is not read before is_stopping */
    end_thread(pipeline, &pipeline->writing, &pipeline->is_stopping, &pipeline->has_work);
    end_thread(pipeline, &pipeline->syncing, &pipeline->has_ended, &pipeline->has_dirt);
    const int failure = pipeline->failure;
    if (file_bytes)
        *file_bytes = pipeline->written_bytes;
    while (pipeline->spare_count > 0)
        mcap_batch_free(&pipeline->spares[--pipeline->spare_count]);
    mcap_output_destroy(pipeline->output);
    free(pipeline->directory);
    free(pipeline);
    return failure;
}

static int start_threads(struct mcap_pipeline *pipeline)
{
    const cpu_set_t cpus = hal_program_cpus();
    pipeline->writing = (struct hal_thread){
        .run = keep_writing, .argument = pipeline, .name = "tct-write", .stack_bytes = STACK_BYTES, .cpus = cpus};
    pipeline->syncing = (struct hal_thread){
        .run = keep_syncing, .argument = pipeline, .name = "tct-sync", .stack_bytes = STACK_BYTES, .cpus = cpus};
    const int failure = hal_thread_start(&pipeline->writing);
    return failure ? failure : hal_thread_start(&pipeline->syncing);
}

int mcap_pipeline_start(int fd, const char *directory, struct mcap_pipeline **pipeline)
{
    struct mcap_pipeline *made = malloc(sizeof *made);
    if (!made)
        return ENOMEM;
    *made = (struct mcap_pipeline){
        .fd = fd,
        .directory = directory ? strdup(directory) : NULL,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_written = PTHREAD_COND_INITIALIZER,
        .has_dirt = PTHREAD_COND_INITIALIZER,
        .end = &made->first,
    };
    made->output = mcap_output_create(fd, made->directory ? made->directory : "/var/tmp");
    const int failure = made->output && (made->directory || !directory) ? start_threads(made) : ENOMEM;
    if (failure)
        mcap_pipeline_stop(made, false, NULL);
    else
        *pipeline = made;
    return failure;
}

/* Call it with the mutex. */
static void enqueue(struct mcap_pipeline *pipeline, struct entry *entry, struct mcap_batch *batch)
{
    while (pipeline->first && pipeline->queued_bytes + memory_of(batch) > MOST_QUEUED_BYTES)
        pthread_cond_wait(&pipeline->has_written, &pipeline->mutex);
    *entry = (struct entry){.batch = *batch};
    *pipeline->end = entry;
    pipeline->end = &entry->next;
    pipeline->queued_bytes += memory_of(batch);
    *batch = pipeline->spare_count > 0 ? pipeline->spares[--pipeline->spare_count] : (struct mcap_batch){0};
    pthread_cond_signal(&pipeline->has_work);
}

int mcap_pipeline_push(struct mcap_pipeline *pipeline, struct mcap_batch *batch)
{
    struct entry *entry = batch->records.has_failed || batch->chunk.has_failed ? NULL : malloc(sizeof *entry);
    pthread_mutex_lock(&pipeline->mutex);
    if (entry) {
        enqueue(pipeline, entry, batch);
    } else {
        note_failure(pipeline, ENOMEM);
        mcap_batch_free(batch);
    }
    const int failure = pipeline->failure;
    pthread_mutex_unlock(&pipeline->mutex);
    return failure;
}

int mcap_pipeline_drain(struct mcap_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    while (pipeline->first)
        pthread_cond_wait(&pipeline->has_written, &pipeline->mutex);
    pthread_mutex_unlock(&pipeline->mutex);
    return mcap_pipeline_failure(pipeline);
}

int mcap_pipeline_failure(struct mcap_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    const int failure = pipeline->failure;
    pthread_mutex_unlock(&pipeline->mutex);
    return failure;
}

uint64_t mcap_pipeline_bytes(struct mcap_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    const uint64_t bytes = pipeline->written_bytes;
    pthread_mutex_unlock(&pipeline->mutex);
    return bytes;
}
