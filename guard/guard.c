/* The guard in one process: its start, its forks, and what the runtime calls.
 *
 * The traps in traps/ stand in for the C library's functions. watch.c asks the runtime whether a call comes from a
 * tick, and adds its backtrace to the findings. Outside the ticks, places.c names, excuses and prints those. */
#include "guard/guard.h"

#include "base/error.h"
#include "guard/excuses.h"
#include "guard/places.h"
#include "guard/reporter.h"
#include "guard/tally.h"
#include "guard/watch.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first is for the clients and the reporter thread. The second, which that thread takes too, is for the places,
 * the excuses and the symbols. */
static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t report_lock = PTHREAD_MUTEX_INITIALIZER;

static struct tct_error start_failure;
static pid_t own_pid;
static atomic_bool has_ticked; /* since the previous check */

static void before_fork(void)
{
    const bool was_ignored = watch_ignore(true);
    pthread_mutex_lock(&attach_lock);
    pthread_mutex_lock(&report_lock);
    watch_ignore(was_ignored);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&report_lock);
    pthread_mutex_unlock(&attach_lock);
}

/* The parent reports what has been found so far. */
static void start_afresh_in_child(void)
{
    own_pid = getpid();
    findings_forget();
    places_forget();
    reporter_forget();
    after_fork();
}

static enum tct_status take_excuses(const char *lines, struct tct_error *error)
{
    for (; lines && *lines; lines += strcspn(lines, "\n"), lines += *lines == '\n')
        if (!excuses_add(lines, strcspn(lines, "\n")))
            return FAIL_NO_MEMORY(error);
    return TCT_OK;
}

static void start(void)
{
    own_pid = getpid();
    pthread_atfork(before_fork, after_fork, start_afresh_in_child);
    if (tally_open(&start_failure) == TCT_OK &&
        take_excuses(secure_getenv(GUARD_EXCUSES_VARIABLE), &start_failure) == TCT_OK)
        watch_try_traps(&start_failure);
}

/* Another library's constructor may open a runtime before the guard's has run. */
static enum tct_status ensure_started(struct tct_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return error_pass(error, &start_failure);
}

/* A guard that was loaded too late is one that the runtime does not find, so it has to fail the process itself. Where
 * it is required, the runtime does that, and the shells and tools that also get it preloaded are left alone. */
__attribute__((constructor)) static void start_with_process(void)
{
    const char *required = getenv(GUARD_REQUIRED_VARIABLE);
    if (ensure_started(NULL) != TCT_OK && !(required && *required)) {
        places_say("%s", start_failure.message);
        _exit(EXIT_FAILURE);
    }
}

void guard_report(void)
{
    if (watch_is_in_tick())
        return;
    pthread_mutex_lock(&report_lock);
    places_report();
    pthread_mutex_unlock(&report_lock);
}

/* The child of a vfork shares this memory, and has run no fork handler. */
int guard_exit_status(int status)
{
    if (getpid() != own_pid)
        return status;
    watch_ignore(true);
    if (findings_get(0))
        guard_report();
    const struct tally *tally = tally_get();
    const unsigned places = tally_is_own() ? atomic_load(&tally->places) : places_count();
    const bool is_unsure = tally_is_own() && atomic_load(&tally->unjudged) + atomic_load(&tally->failures) > 0;
    if ((status & 0xff) != 0 || (places == 0 && !is_unsure))
        return status;
    if (places > 0)
        places_say("found %u %s, so the exit status is 1", places, places == 1 ? "place" : "places");
    else
        places_say("not every tick was checked to the end, so the exit status is 1");
    return EXIT_FAILURE;
}

static enum tct_status attach(struct guard_client *client, bool is_virtual, struct tct_error *error)
{
    enum tct_status status = ensure_started(error);
    if (status == TCT_OK) {
        watch_keep_loaded(client);
        pthread_mutex_lock(&attach_lock);
        watch_add(client);
        const int failure = is_virtual ? 0 : reporter_hold(guard_report);
        pthread_mutex_unlock(&attach_lock);
        status = failure ? FAIL_OS(error, failure, "cannot start the guard's thread") : TCT_OK;
    }
    if (status != TCT_OK)
        atomic_fetch_add(&tally_get()->failures, 1);
    return status;
}

static void detach(bool is_virtual)
{
    pthread_mutex_lock(&attach_lock);
    if (!is_virtual)
        reporter_release();
    pthread_mutex_unlock(&attach_lock);
    guard_report();
}

static void note_tick(void)
{
    atomic_store(&has_ticked, true);
    atomic_store(&tally_get()->has_ticked, true);
}

static enum tct_status check(struct tct_error *error)
{
    enum tct_status status = ensure_started(error);
    if (status != TCT_OK)
        return status;
    if (!atomic_exchange(&has_ticked, false))
        return FAIL(error, TCT_NOT_RUNNING, "no tick has run any code of yours, so the guard has checked nothing");
    pthread_mutex_lock(&report_lock);
    places_report();
    status = places_check(error);
    pthread_mutex_unlock(&report_lock);
    return status;
}

static enum tct_status excuse(const char *place, struct tct_error *error)
{
    pthread_mutex_lock(&report_lock);
    const enum tct_status status = take_excuses(place, error);
    pthread_mutex_unlock(&report_lock);
    return status;
}

__attribute__((visibility("default"))) const struct guard_interface interface __asm__(GUARD_SYMBOL) = {
    TCT_VERSION, attach, detach, note_tick, check, excuse,
};
