/* Workers. */
#include "executor/backends/workers.h"

#include "base/context.h"
#include "base/error.h"
#include "base/journal.h"
#include "base/poll.h"
#include "base/text.h"
#include "base/util.h"
#include "executor/backends/backends.h"
#include "hal/descriptor.h"

#include <unistd.h>

enum {
    STACK_BYTES = 1024 * 1024
};

bool tct_stop_requested(const struct tct_stop_token *stop)
{
    return stop && atomic_load(&stop->requested);
}

int tct_stop_fd(const struct tct_stop_token *stop)
{
    return stop ? stop->fd : -1;
}

static void describe(struct executor *executor, struct tct_capabilities *capabilities)
{
    capabilities->running = !atomic_load(&CONTAINER_OF(executor, struct worker, executor)->returned);
}

static const struct executor_ops worker_ops = {describe};

static void describe_failure(const struct event_source *source, char *text, size_t size)
{
    text_format(text, size, "the worker returned %d", source->first.code);
}

static void run_worker(void *argument)
{
    struct worker *worker = argument;
    int code = worker->config.run(worker->config.context, &worker->token);
    enum tct_worker_state state = tct_stop_requested(&worker->token) ? TCT_WORKER_STOPPED : TCT_WORKER_FINISHED;
    if (code != 0) {
        state = TCT_WORKER_FAILED;
        event_raise(&worker->failures, &(struct occurrence){.status = TCT_TASK_FAILED, .code = code});
    }
    atomic_store(&worker->record->code, code);
    atomic_store(&worker->record->state, state);
    atomic_store(&worker->returned, true);
    hal_wake(&worker->returned);
}

void workers_init(struct workers *workers)
{
    pthread_mutex_init(&workers->lock, NULL);
}

/* For one that has returned or never ran. Its thread touches nothing of the user's any more, so the join is short. */
static void vacate(struct worker *worker)
{
    side_thread_join(&worker->thread, TCT_FOREVER);
    event_source_retire(&worker->failures);
    close(worker->token.fd);
    telemetry_give_back(&worker->runtime->telemetry, &worker->record->head);
    worker->record = NULL;
}

static void unregister(struct worker *worker)
{
    registry_remove(&worker->runtime->registry, &worker->executor);
    registry_await_readers(&worker->runtime->registry, &worker->executor);
    vacate(worker);
}

void workers_destroy(struct workers *workers)
{
    for (size_t i = 0; i < TCT_MAX_WORKERS; i++)
        if (workers->slots[i].record)
            vacate(&workers->slots[i]);
    pthread_mutex_destroy(&workers->lock);
}

void workers_open(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->open = true;
    pthread_mutex_unlock(&workers->lock);
}

void workers_move(struct workers *workers, const cpu_set_t *cpus)
{
    pthread_mutex_lock(&workers->lock);
    workers->cpus = *cpus;
    for (size_t i = 0; i < TCT_MAX_WORKERS; i++)
        side_thread_move(&workers->slots[i].thread, cpus);
    pthread_mutex_unlock(&workers->lock);
}

/* Not while a `wake` is running, since that holds a pin and may be the caller. */
static bool is_over(const struct worker *worker)
{
    return atomic_load(&worker->returned) &&
           (!tct_stop_requested(&worker->token) || atomic_load(&worker->request_done));
}

/* That of an ended worker with the same name, else a free one, else that of the oldest ended worker. */
static struct worker *choose_slot(struct workers *workers, const char *name)
{
    struct worker *best = NULL;
    for (struct worker *worker = workers->slots; worker < workers->slots + TCT_MAX_WORKERS; worker++) {
        if (worker->record && !is_over(worker))
            continue;
        if (worker->record && strcmp(worker->executor.name, name) == 0) {
            best = worker;
            break;
        }
        if (!best || (best->record && (!worker->record || worker->executor.id < best->executor.id)))
            best = worker;
    }
    return best;
}

static enum tct_status launch(struct tct_runtime *runtime, struct worker *worker,
                              const struct tct_worker_config *config, struct tct_worker *handle,
                              struct tct_error *error)
{
    bool is_namesake = worker->record && strcmp(worker->executor.name, config->name) == 0;
    if (!is_namesake && registry_resolve(&runtime->registry, config->name).id != 0)
        return FAIL(error, TCT_BUSY, "worker \"%s\": the name is in use", config->name);
    if (worker->record)
        unregister(worker);
    *worker = (struct worker){
        .executor = {.backend = TCT_BACKEND_WORKER, .ops = &worker_ops},
        .runtime = runtime,
        .config = *config,
    };
    int failure = hal_eventfd_open(&worker->token.fd);
    if (failure)
        return FAIL_OS(error, failure, "worker \"%s\": cannot make its descriptor", config->name);
    struct record *record;
    const enum tct_status status =
        telemetry_add(&runtime->telemetry, &worker_record_type, config->name, NULL, &record, error);
    worker->record = (struct worker_record *)record;
    if (status != TCT_OK) {
        close(worker->token.fd);
        return status;
    }
    text_copy(worker->executor.name, TCT_NAME_SIZE, config->name);
    event_source_init(&worker->failures, &runtime->events, TCT_EVENT_TASK_ERROR, describe_failure,
                      worker->executor.name);
    if (!registry_add(&runtime->registry, &worker->executor)) {
        vacate(worker);
        return FAIL(error, TCT_BUSY, "worker \"%s\": the name has just been taken", config->name);
    }
    const struct tct_worker before = *handle;
    handle->id = worker->executor.id; /* before the worker can look for it */
    failure = side_thread_start(
        &worker->thread, runtime,
        (struct side_thread_setup){config->name, STACK_BYTES, .cpus = &runtime->backends->workers.cpus}, run_worker,
        worker);
    if (!failure)
        return TCT_OK;
    *handle = before;
    atomic_store(&worker->returned, true);
    unregister(worker);
    return FAIL_OS(error, failure, "worker \"%s\": cannot start its thread", config->name);
}

static enum tct_status check(struct tct_runtime *runtime, const struct tct_worker_config *config,
                             struct tct_error *error)
{
    if (!runtime || !config || !config->run || !config->name)
        return FAIL(error, TCT_INVALID, "a worker needs a runtime, a name and a function");
    const char *objection = text_objection_to_name(config->name, '.');
    if (objection)
        return FAIL(error, TCT_INVALID, "the name \"%.64s\" %s", config->name, objection);
    if (runtime->kernel->is_virtual)
        return FAIL(error, TCT_INVALID, "worker \"%s\": virtual time has no threads; dispatch its input yourself",
                    config->name);
    return runtime_may_block(runtime, "tct_start_worker", error);
}

enum tct_status tct_start_worker(struct tct_runtime *runtime, const struct tct_worker_config *config,
                                 struct tct_worker *worker, struct tct_error *error)
{
    enum tct_status status = check(runtime, config, error);
    if (status != TCT_OK)
        return status;

    struct workers *workers = &runtime->backends->workers;
    pthread_mutex_lock(&workers->lock);
    struct worker *slot = workers->open ? choose_slot(workers, config->name) : NULL;
    if (slot)
        status = launch(runtime, slot, config, worker ? worker : &(struct tct_worker){0}, error);
    else if (workers->open)
        status = FAIL(error, TCT_FULL, "worker \"%s\": the limit is %d running at once", config->name, TCT_MAX_WORKERS);
    else
        status = FAIL(error, TCT_NOT_RUNNING, "worker \"%s\": the runtime is not running", config->name);
    pthread_mutex_unlock(&workers->lock);
    return status;
}

static struct worker *pin(struct tct_runtime *runtime, struct tct_worker handle)
{
    struct executor *executor =
        runtime ? registry_pin(&runtime->registry, (struct tct_executor_handle){handle.id}) : NULL;
    if (!executor)
        return NULL;
    if (executor->ops == &worker_ops)
        return CONTAINER_OF(executor, struct worker, executor);
    registry_unpin(&runtime->registry, (struct tct_executor_handle){handle.id}); /* after which it may be freed */
    return NULL;
}

static enum tct_status unpin(struct worker *worker, enum tct_status status)
{
    registry_unpin(&worker->runtime->registry, (struct tct_executor_handle){worker->executor.id});
    return status;
}

static void request_stop(struct worker *worker)
{
    if (atomic_exchange(&worker->token.requested, true))
        return;
    atomic_store(&worker->requester, gettid());
    int running = TCT_WORKER_RUNNING;
    if (atomic_compare_exchange_strong(&worker->record->state, &running, TCT_WORKER_STOPPING)) {
        hal_eventfd_signal(worker->token.fd);
        if (worker->config.wake)
            worker->config.wake(worker->config.context);
    }
    atomic_store(&worker->request_done, true);
}

static enum tct_status await_return(struct worker *worker, int64_t until_ns)
{
    bool in_run = !atomic_load(&worker->returned) && atomic_load(&worker->thread.tid) == gettid();
    bool in_wake = !atomic_load(&worker->request_done) && atomic_load(&worker->requester) == gettid();
    if (in_run || in_wake)
        return TCT_BUSY;
    while (!atomic_load(&worker->returned) && hal_now() < until_ns)
        hal_wait(&worker->returned, false, until_ns);
    while (!is_over(worker))
        if (!poll_pause(until_ns))
            return TCT_TIMED_OUT;
    return TCT_OK;
}

enum tct_status tct_worker_request_stop(struct tct_runtime *runtime, struct tct_worker worker)
{
    enum tct_status status = tct_worker_stop(runtime, worker, 0);
    return status == TCT_TIMED_OUT || status == TCT_BUSY ? TCT_OK : status;
}

enum tct_status tct_worker_stop(struct tct_runtime *runtime, struct tct_worker worker, int64_t timeout_ns)
{
    enum tct_status status = runtime ? runtime_may_block(runtime, __func__, NULL) : TCT_STALE;
    struct worker *pinned = status == TCT_OK ? pin(runtime, worker) : NULL;
    if (!pinned)
        return status != TCT_OK ? status : TCT_STALE;
    request_stop(pinned);
    return unpin(pinned, await_return(pinned, timeout_ends(hal_now(), timeout_ns)));
}

enum tct_status tct_worker_status_read(struct tct_runtime *runtime, struct tct_worker worker,
                                       struct tct_worker_status *status)
{
    if (!status)
        return TCT_INVALID;
    struct worker *pinned = pin(runtime, worker);
    if (pinned)
        *status = worker_record_read(pinned->record);
    return journal_status(CALL_STATS, pinned ? unpin(pinned, TCT_OK) : TCT_STALE, status, sizeof *status);
}

/* Once it is closed no slot changes hands, so the workers can be walked without the lock. */
void workers_stop(struct tct_runtime *runtime, int64_t until_ns, char *stuck, size_t size)
{
    struct workers *workers = &runtime->backends->workers;
    /* Replacing an ended worker waits for readers with the lock held, and one of them may be frozen. */
    while (pthread_mutex_trylock(&workers->lock) != 0) {
        if (!poll_pause(until_ns)) {
            text_join(stuck, size, "; ", "a call of tct_start_worker has not returned");
            return;
        }
    }
    workers->open = false;
    pthread_mutex_unlock(&workers->lock);

    for (size_t i = 0; i < TCT_MAX_WORKERS; i++)
        if (workers->slots[i].record)
            request_stop(&workers->slots[i]);
    for (struct worker *worker = workers->slots; worker < workers->slots + TCT_MAX_WORKERS; worker++) {
        if (worker->record && await_return(worker, until_ns) != TCT_OK) {
            text_join(stuck, size, "; ", "worker \"%s\" has not returned", worker->executor.name);
            continue;
        }
        pthread_mutex_lock(&workers->lock);
        side_thread_join(&worker->thread, TCT_FOREVER);
        pthread_mutex_unlock(&workers->lock);
    }
}
