/* A thread that reports findings as they come. */
#include "guard/reporter.h"

#include "hal/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

static void (*report)(void);
static pthread_t thread;
static unsigned holders;
static _Atomic uint32_t wakes;
static atomic_bool is_quitting;

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "tct-guard");
    for (uint32_t seen; seen = atomic_load(&wakes), !atomic_load(&is_quitting); hal_wait(&wakes, seen, INT64_MAX))
        report();
    return unused;
}

/* The thread takes no signal, and is an ordinary one even if its starter has a real-time priority. */
static int start(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
    pthread_attr_setschedparam(&attributes, &(struct sched_param){0});
    atomic_store(&is_quitting, false);
    int failure = pthread_attr_setsigmask_np(&attributes, &all);
    if (!failure)
        failure = pthread_create(&thread, &attributes, run, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}

int reporter_hold(void (*function)(void))
{
    if (holders == 0)
        report = function;
    const int failure = holders == 0 ? start() : 0;
    holders += !failure;
    return failure;
}

void reporter_release(void)
{
    if (holders == 0 || --holders > 0)
        return;
    atomic_store(&is_quitting, true);
    reporter_wake();
    pthread_join(thread, NULL);
}

void reporter_wake(void)
{
    atomic_fetch_add(&wakes, 1);
    hal_wake(&wakes);
}

void reporter_forget(void)
{
    holders = 0;
}
