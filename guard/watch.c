/* Deciding whether a trapped call comes from a tick, and taking its backtrace if it does. This runs in the tick, so it
 * leaves the slow work of naming the frames to the reporter. */
#include "guard/watch.h"

#include "base/error.h"
#include "guard/findings.h"
#include "guard/reporter.h"
#include "hal/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

static _Atomic(struct guard_client *) clients;

static HAL_THREAD_LOCAL bool is_ignored;
static HAL_THREAD_LOCAL unsigned *trial; /* while the traps are tried: a bit for each kind that has sprung */

void watch_keep_loaded(const struct guard_client *client)
{
    Dl_info library;
    if (dladdr(client, &library) && !dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror(); /* it is the program itself */
}

void watch_add(struct guard_client *client)
{
    for (const struct guard_client *known = atomic_load(&clients); known; known = known->next)
        if (known == client)
            return;
    client->next = atomic_load(&clients);
    atomic_store(&clients, client);
}

bool watch_ignore(bool ignores)
{
    const bool was_ignored = is_ignored;
    is_ignored = ignores;
    return was_ignored;
}

static const struct guard_client *ticking_client(void)
{
    const struct guard_client *client = atomic_load(&clients);
    while (client && !client->is_ticking())
        client = client->next;
    return client;
}

bool watch_is_in_tick(void)
{
    return !is_ignored && ticking_client();
}

bool trap_is_set(void)
{
    return trial || (watch_is_in_tick() && ticking_client()->describe().cycle);
}

bool trap_is_own_descriptor(int fd)
{
    return !trial && ticking_client()->describe().own_fd == fd;
}

struct unwinding {
    const struct guard_client *client;
    uintptr_t task_function;
    bool has_task_frame;
    struct finding *finding;
};

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *argument)
{
    struct unwinding *unwinding = argument;
    struct finding *finding = unwinding->finding;
    const uintptr_t function = _Unwind_GetRegionStart(frame);
    int is_exact; /* as in a frame that a signal interrupted; otherwise the address is that after the call */
    const uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
    if (address == 0 || function == 0 || unwinding->client->calls_tasks(function))
        return _URC_END_OF_STACK;
    if (finding->depth == FINDING_FRAMES - 1) { /* the last is kept for the task */
        uintptr_t *outer = finding->frames + FINDING_INNER_FRAMES;
        memmove(outer, outer + 1, (--finding->depth - FINDING_INNER_FRAMES) * sizeof *outer);
        finding->has_gap = true;
    }
    finding->frames[finding->depth++] = is_exact ? address : address - 1;
    unwinding->has_task_frame = function == unwinding->task_function;
    return unwinding->has_task_frame ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void copy_name(char to[TCT_NAME_SIZE], const char *from)
{
    for (size_t i = 0; i < TCT_NAME_SIZE - 1 && from[i]; i++)
        to[i] = from[i];
}

static void record(const struct guard_client *client, enum trap_kind kind, const char *call)
{
    const struct guard_tick tick = client->describe();
    if (!tick.cycle) /* another thread has just crashed */
        return;
    struct finding finding = {.kind = kind, .call = call, .is_dispatched = tick.is_dispatched};
    copy_name(finding.cycle, tick.cycle);
    copy_name(finding.task, tick.task);
    struct unwinding unwinding = {client, tick.function, false, &finding};
    _Unwind_Backtrace(take_frame, &unwinding);
    if (tick.function && !unwinding.has_task_frame) /* it has left by a tail call */
        finding.frames[finding.depth++] = tick.function;
    if (findings_add(&finding))
        reporter_wake();
}

/* Trying a lock never waits, and is how a tick may share data under one. */
void trap_spring(enum trap_kind kind, const char *call)
{
    if (trial) {
        *trial |= 1U << kind;
    } else if (kind != TRAP_TRIES_LOCK) {
        const int callers_errno = errno;
        is_ignored = true;
        record(ticking_client(), kind, call);
        is_ignored = false;
        errno = callers_errno;
    }
}

/* These calls are bound as the program's are. Returns the first that no trap saw, or NULL. */
static const char *find_untrapped(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    unsigned sprung = 0;
    trial = &sprung;
    free(malloc(1));
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    fwrite("", 1, 0, stderr);
    trial = NULL;
    if (!(sprung & 1U << TRAP_ALLOCATES))
        return "malloc";
    if (!(sprung & 1U << TRAP_LOCKS))
        return "pthread_mutex_lock";
    return sprung & 1U << TRAP_BLOCKS ? NULL : "fwrite";
}

enum tct_status watch_try_traps(struct tct_error *error)
{
    const char *call = find_untrapped();
    if (!call)
        return TCT_OK;
    Dl_info library = {.dli_fname = "?"};
    dladdr(dlsym(RTLD_DEFAULT, call), &library);
    return FAIL(error, TCT_INVALID,
                "the guard cannot see calls of %s, which go straight to %s; link the guard into the program itself and "
                "ahead of any allocator, or use `tactus guard`, and build no allocator into the program",
                call, library.dli_fname);
}
