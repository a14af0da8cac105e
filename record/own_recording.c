/* A recording that a runtime makes of itself. */
#include "record/own_recording.h"

#include "base/error.h"
#include "base/rcu.h"
#include "data/kinds/channel_requests.h"

enum {
    PASSES_A_REPORT = 10
};

static uint64_t count_news(const struct tct_runtime *runtime)
{
    const struct run_record *run = runtime->telemetry.run;
    uint64_t news = counter_read(&run->changes) + counter_read(&run->events.written) + counter_read(&run->log.written) +
                    fault_state(&runtime->fault);
    for (size_t kind = 0; kind < TCT_EVENT_KIND_COUNT; kind++)
        news += counter_read(&run->events.occurrences[kind]);
    return news;
}

/* On virtual time a report takes longer than the ticks between two, so there is one only when it is of use. */
static json_t *take_report(void *context, bool is_last)
{
    struct black_box *black_box = context;
    struct own_recording *recording = &black_box->recording;
    const uint64_t news = count_news(black_box->runtime);
    const int64_t now_ns = kernel_now(black_box->runtime->kernel);
    if (!is_last && news == recording->news && now_ns < recording->report_due_ns)
        return NULL;
    recording->news = news;
    if (now_ns >= recording->report_due_ns)
        recording->report_due_ns = now_ns + TCT_S;
    return black_box->report(black_box->runtime);
}

static void pass(struct black_box *black_box, bool wants_report)
{
    struct own_recording *recording = &black_box->recording;
    pthread_mutex_lock(&recording->lock);
    if (recording->recorder && recording->failure.status == TCT_OK &&
        recorder_pass(recording->recorder, wants_report, &recording->failure) != TCT_OK)
        black_box_complain(black_box, "the recording has ended early", &recording->failure);
    pthread_mutex_unlock(&recording->lock);
}

/* On virtual time whoever fills the ring also empties it, outside whatever tick it is in. */
static void make_room(void *black_box)
{
    struct context *context = context_address();
    const struct context outer = *context;
    *context = (struct context){0};
    pass(black_box, false);
    *context = outer;
}

void own_recording_prepare(struct black_box *black_box)
{
    if (black_box->runtime->kernel->is_virtual)
        lanes_call_when_filling(&black_box->box->lanes, make_room, black_box);
}

static void run(void *argument)
{
    struct black_box *black_box = argument;
    struct kernel *kernel = black_box->runtime->kernel;
    const unsigned step = kernel->is_virtual ? PASSES_A_REPORT : 1;
    rcu_prepare_thread();
    for (unsigned passes = 0; !atomic_load(&black_box->recording.quitting); passes += step) {
        const int64_t next_ns = kernel_now(kernel) + step * TCT_RECORDER_POLL_NS;
        pass(black_box, passes % PASSES_A_REPORT == 0);
        kernel_wait(kernel, &black_box->recording.quitting, false, next_ns);
    }
}

static void close_file(struct black_box *black_box)
{
    struct own_recording *recording = &black_box->recording;
    struct tct_error why;
    pthread_mutex_lock(&recording->lock);
    if (recording->recorder && tct_recorder_close(recording->recorder, &recording->stats, &why) != TCT_OK &&
        recording->failure.status == TCT_OK)
        recording->failure = why;
    recording->recorder = NULL;
    pthread_mutex_unlock(&recording->lock);
}

/* After an ordinary end of the recording it finds nothing to do. */
static void close_when_asked(void *argument)
{
    struct black_box *black_box = argument;
    struct own_recording *recording = &black_box->recording;
    while (atomic_load(&recording->closer_wakes) == 0)
        kernel_wait(&hal_linux, &recording->closer_wakes, 0, TCT_FOREVER);
    if (!black_box->runtime->kernel->is_virtual)
        channels_sweep(black_box->runtime);
    close_file(black_box);
    atomic_store(&recording->closer_is_done, true);
}

static int start_closer(struct black_box *black_box)
{
    struct own_recording *recording = &black_box->recording;
    atomic_store(&recording->closer_wakes, 0);
    atomic_store(&recording->closer_is_done, false);
    recording->closer = (struct hal_thread){close_when_asked, black_box, "tct-record-end", BLACK_BOX_STACK_BYTES,
                                            .cpus = hal_program_cpus()};
    hal_starts_unprivileged = black_box->runtime->drop_capabilities;
    const int failure = hal_thread_start(&recording->closer);
    hal_starts_unprivileged = false;
    atomic_store(&recording->has_closer, !failure);
    return failure;
}

bool own_recording_ask_to_close(struct black_box *black_box)
{
    kernel_signal(&hal_linux, &black_box->recording.closer_wakes);
    return atomic_load(&black_box->recording.has_closer);
}

/* The threads that write the file are the parent's alone. */
void own_recording_leave_to_parent(struct black_box *black_box)
{
    struct own_recording *recording = &black_box->recording;
    atomic_store(&recording->has_closer, false);
    recording->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    recording->recorder = NULL;
    (void)FAIL(&recording->failure, TCT_NOT_RUNNING, "the recording is the parent process's");
}

/* A replay's outcome has the clock and the reports of the run that was recorded. */
static enum tct_status open_recorder(struct black_box *black_box, struct tct_recorder **recorder,
                                     struct tct_error *error)
{
    const struct recording_head *replayed = black_box->replayed;
    const enum tct_status status =
        recorder_open_own(&black_box->box->lanes.memory, black_box->runtime->kernel->is_virtual, INT64_MIN,
                          (struct report_source){replayed ? NULL : take_report, black_box}, recorder, error);
    if (status == TCT_OK && replayed) {
        (*recorder)->setup.is_virtual = replayed->is_virtual;
        (*recorder)->setup.wall_offset_ns = replayed->wall_offset_ns;
    }
    return status;
}

enum tct_status own_recording_open(struct black_box *black_box, const char *path, bool overwrites,
                                   struct tct_error *error)
{
    struct own_recording *recording = &black_box->recording;
    if (atomic_exchange(&recording->is_taken, true))
        return FAIL(error, TCT_BUSY, "the runtime is being recorded already; end that with tct_record_end");
    struct tct_recorder *recorder = NULL;
    enum tct_status status = open_recorder(black_box, &recorder, error);
    hal_starts_unprivileged = black_box->runtime->drop_capabilities; /* for the file's own threads */
    if (status == TCT_OK)
        status = tct_recorder_begin(recorder, path, overwrites, error);
    hal_starts_unprivileged = false;
    if (status != TCT_OK) {
        tct_recorder_close(recorder, NULL, NULL);
        atomic_store(&recording->is_taken, false);
        return status;
    }
    pthread_mutex_lock(&recording->lock);
    recording->recorder = recorder;
    recording->failure = (struct tct_error){0};
    recording->report_due_ns = 0;
    pthread_mutex_unlock(&recording->lock);
    pass(black_box, false); /* so that what the box holds now is not overwritten before the thread gets to it */
    return TCT_OK;
}

enum tct_status own_recording_start_thread(struct black_box *black_box, struct tct_error *error)
{
    atomic_store(&black_box->recording.quitting, false);
    const struct side_thread_setup setup = {"tct-record", BLACK_BOX_STACK_BYTES, .cpus = &black_box->cpus};
    int failure = start_closer(black_box);
    if (!failure)
        failure = side_thread_start(&black_box->recording.thread, black_box->runtime, setup, run, black_box);
    black_box->recording.has_thread = !failure;
    return failure ? FAIL_OS(error, failure, "cannot start the recording's thread") : TCT_OK;
}

bool own_recording_stop_thread(struct black_box *black_box)
{
    struct own_recording *recording = &black_box->recording;
    if (!recording->has_thread)
        return false;
    recording->has_thread = false;
    kernel_signal(black_box->runtime->kernel, &recording->quitting);
    return true;
}

enum tct_status own_recording_close(struct black_box *black_box, struct tct_recorder_stats *stats,
                                    struct tct_error *error)
{
    struct own_recording *recording = &black_box->recording;
    side_thread_join(&recording->thread, TCT_FOREVER);
    channels_sweep(black_box->runtime);
    close_file(black_box);
    if (own_recording_ask_to_close(black_box))
        hal_thread_join(&recording->closer);
    atomic_store(&recording->has_closer, false);
    if (stats)
        *stats = recording->stats;
    const enum tct_status status = error_pass(error, &recording->failure);
    atomic_store(&recording->is_taken, false);
    return status;
}

void own_recording_copy(struct black_box *black_box, const struct tct_topic *topic, const struct tct_message *message)
{
    struct own_recording *recording = &black_box->recording;
    pthread_mutex_lock(&recording->lock);
    if (recording->recorder)
        transcript_copy(recording->recorder->transcript, topic, message);
    pthread_mutex_unlock(&recording->lock);
}
