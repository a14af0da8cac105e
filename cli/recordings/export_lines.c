/* The lines of `tactus export`. Nearly all the time goes into printing numbers. So each thread reads a batch of values,
 * prints it into memory of its own, and writes that once the batches before it have been written. Only the printing
 * overlaps. No thread holds more than one batch, which bounds the memory however slow the output is. */
#include "recordings/export_lines.h"

#include "recordings/progress_line.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_BYTES = 256 << 10, /* of values with their times and numbers, unless one alone is larger */
    ALL_BATCHES_BYTES = 32 << 20,
    MOST_THREADS = 16, /* by then reading and writing are the limit */
};

struct pipeline {
    const struct export_request *request;
    size_t value_size, capacity; /* of a batch */
    atomic_bool has_failed;
    struct tct_error error; /* set by whoever first sets `has_failed` */

    pthread_mutex_t read_lock; /* for the recording, and these three */
    uint64_t batches_read;
    struct export_tally *tally;
    struct progress_line progress;

    pthread_mutex_t write_lock; /* for the output, and the count */
    pthread_cond_t turn_changed;
    uint64_t batches_written;
};

struct batch {
    uint64_t number;
    size_t count;
    char *values;
    int64_t *times_ns;
    uint64_t *sequences;
    FILE *stream; /* which prints to `text` */
    char *text;
    size_t text_size;
};

static void fail(struct pipeline *pipeline, const struct tct_error *error)
{
    if (!atomic_exchange(&pipeline->has_failed, true))
        pipeline->error = *error;
}

static void fail_for_memory(struct pipeline *pipeline)
{
    fail(pipeline, &(struct tct_error){TCT_NO_MEMORY, ENOMEM, "out of memory"});
}

static void fail_to_write(struct pipeline *pipeline)
{
    struct tct_error error = {TCT_IO_ERROR, errno, ""};
    snprintf(error.message, sizeof error.message, "cannot write %s: %m", pipeline->request->out_name);
    fail(pipeline, &error);
}

static void count_value(struct export_tally *tally, uint64_t sequence)
{
    if (tally->values++ > 0 && sequence > tally->latest + 1) {
        tally->lost += sequence - tally->latest - 1;
        if (tally->gaps++ == 0)
            tally->before_first_gap = tally->latest;
    }
    tally->latest = sequence;
}

static void show_progress(struct pipeline *pipeline, int64_t time_ns)
{
    const struct export_request *request = pipeline->request;
    const double length = (double)request->end_ns - (double)request->begin_ns;
    if (request->shows_progress && length > 0)
        progress_line_show(&pipeline->progress, ((double)time_ns - (double)request->begin_ns) / length);
}

/* Returns false at the end, and after a failure. */
static bool read_message(struct pipeline *pipeline, struct tct_message *message)
{
    struct tct_error error;
    const enum tct_status status = tct_recording_next(pipeline->request->recording, message, &error);
    if (status != TCT_OK && status != TCT_EMPTY)
        fail(pipeline, &error);
    if (status != TCT_OK)
        return false;
    count_value(pipeline->tally, message->sequence);
    show_progress(pipeline, message->written_ns);
    return true;
}

/* Returns whether it got any values. Only then does the batch have a turn to be written. */
static bool read_batch(struct pipeline *pipeline, struct batch *batch)
{
    pthread_mutex_lock(&pipeline->read_lock);
    struct tct_message message;
    for (batch->count = 0; batch->count < pipeline->capacity && read_message(pipeline, &message); batch->count++) {
        memcpy(batch->values + batch->count * pipeline->value_size, message.value, pipeline->value_size);
        batch->times_ns[batch->count] = message.time_ns;
        batch->sequences[batch->count] = message.sequence;
    }
    if (batch->count > 0)
        batch->number = pipeline->batches_read++;
    pthread_mutex_unlock(&pipeline->read_lock);
    return batch->count > 0;
}

static void print_batch(struct pipeline *pipeline, struct batch *batch)
{
    const struct export_request *request = pipeline->request;
    const struct tct_rows rows = {batch->values, batch->times_ns, batch->sequences, batch->count};
    if (fseek(batch->stream, 0, SEEK_SET) != 0 ||
        tct_rows_print(request->type, &rows, request->format, batch->stream, NULL) != TCT_OK ||
        fflush(batch->stream) != 0)
        fail_for_memory(pipeline);
}

/* It takes its turn after a failure too, since others wait for that. */
static void write_batch(struct pipeline *pipeline, const struct batch *batch)
{
    pthread_mutex_lock(&pipeline->write_lock);
    while (pipeline->batches_written != batch->number)
        pthread_cond_wait(&pipeline->turn_changed, &pipeline->write_lock);
    if (!atomic_load(&pipeline->has_failed) &&
        fwrite(batch->text, 1, batch->text_size, pipeline->request->out) < batch->text_size)
        fail_to_write(pipeline);
    pipeline->batches_written++;
    pthread_cond_broadcast(&pipeline->turn_changed);
    pthread_mutex_unlock(&pipeline->write_lock);
}

static void *work(void *context)
{
    struct pipeline *pipeline = context;
    struct batch batch = {
        .values = calloc(pipeline->capacity, pipeline->value_size),
        .times_ns = calloc(pipeline->capacity, sizeof *batch.times_ns),
        .sequences = calloc(pipeline->capacity, sizeof *batch.sequences),
    };
    batch.stream = open_memstream(&batch.text, &batch.text_size);
    if (!batch.values || !batch.times_ns || !batch.sequences || !batch.stream)
        fail_for_memory(pipeline);
    else
        while (!atomic_load(&pipeline->has_failed) && read_batch(pipeline, &batch)) {
            print_batch(pipeline, &batch);
            write_batch(pipeline, &batch);
        }
    if (batch.stream)
        fclose(batch.stream);
    free(batch.text);
    free(batch.sequences);
    free(batch.times_ns);
    free(batch.values);
    return NULL;
}

static size_t thread_count(size_t value_size)
{
    cpu_set_t cpus;
    size_t count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : MOST_THREADS;
    if (count > MOST_THREADS)
        count = MOST_THREADS;
    return count < ALL_BATCHES_BYTES / value_size ? count : ALL_BATCHES_BYTES / value_size;
}

/* This thread works too, so it only takes longer if no other can be started. */
static void export_typed(struct pipeline *pipeline)
{
    const struct export_request *request = pipeline->request;
    if (request->format == TCT_ROWS_CSV && tct_rows_print_header(request->type, request->out, NULL) != TCT_OK)
        fail_to_write(pipeline);
    pipeline->value_size = tct_type_identify(request->type).size;
    pipeline->capacity = 1 + BATCH_BYTES / (pipeline->value_size + sizeof(int64_t) + sizeof(uint64_t));

    const size_t wanted = thread_count(pipeline->value_size);
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, pipeline) == 0)
        started++;
    work(pipeline);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

/* In quotes in CSV too, since 1e10 is hexadecimal as well. */
static void print_bytes(const struct tct_message *message, bool is_json, FILE *out)
{
    fprintf(out,
            is_json ? "{\"sequence\": %" PRIu64 ", \"time_ns\": %" PRId64 ", \"value\": \""
                    : "%" PRIu64 ",%" PRId64 ",\"",
            message->sequence, message->time_ns);
    const unsigned char *bytes = message->value;
    for (size_t i = 0; i < message->size; i++) {
        putc_unlocked("0123456789abcdef"[bytes[i] >> 4], out);
        putc_unlocked("0123456789abcdef"[bytes[i] & 15], out);
    }
    fputs(is_json ? "\"}\n" : "\"\n", out);
}

static void export_bytes(struct pipeline *pipeline)
{
    const struct export_request *request = pipeline->request;
    if (request->format == TCT_ROWS_CSV)
        fputs("sequence,time_ns,data\n", request->out);
    for (struct tct_message message; !ferror(request->out) && read_message(pipeline, &message);) {
        print_bytes(&message, request->format == TCT_ROWS_JSON, request->out);
    }
    if (ferror(request->out))
        fail_to_write(pipeline);
}

enum exit_status export_lines(const struct export_request *request, struct export_tally *tally)
{
    *tally = (struct export_tally){0};
    struct pipeline pipeline = {
        .request = request,
        .read_lock = PTHREAD_MUTEX_INITIALIZER,
        .tally = tally,
        .progress = progress_line_begin("exporting"),
        .write_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
    };
    (request->type ? export_typed : export_bytes)(&pipeline);
    progress_line_clear(&pipeline.progress);
    return atomic_load(&pipeline.has_failed) ? cli_report(&pipeline.error) : EXIT_DONE;
}
