/* What libtactus and libtactus-guard know of each other.
 *
 * Neither links the other, so the guard also works in a program that has libtactus.a. The runtime looks for the guard's
 * one symbol, and gives it a way to ask about the calling thread. A tick without the guard thus only tests one flag. */
#ifndef BASE_GUARD_INTERFACE_H
#define BASE_GUARD_INTERFACE_H

#include <tactus/status.h>

#define GUARD_SYMBOL "tactus_guard"

/* While this environment variable is set and not empty, a process without the guard can make no cycle. */
#define GUARD_REQUIRED_VARIABLE "TACTUS_GUARD_REQUIRED"

struct guard_tick {
    const char *cycle;  /* NULL while the tick is excused */
    const char *task;   /* "" in a dispatched task, and in the caller's own loop */
    bool is_dispatched; /* which of those two it is */
    uintptr_t function; /* the task's, or 0 */
    int own_fd;         /* which the runtime reads in a tick, and which never blocks; or -1 */
};

/* One copy of the runtime's code. A process may have several. */
struct guard_client {
    /* Whether the calling thread is in a tick. Every trapped call of every thread asks this. */
    bool (*is_ticking)(void);

    /* These two are only for a thread that is. A backtrace ends at a function that calls tasks. */
    struct guard_tick (*describe)(void);
    bool (*calls_tasks)(uintptr_t function);

    struct guard_client *next; /* the guard's */
};

struct guard_interface {
    const char *version; /* TCT_VERSION; this stays the first member in every version */

    /* Around the life of each cycle. Attaching fails if the guard would not see the process's calls. */
    enum tct_status (*attach)(struct guard_client *client, bool is_virtual, struct tct_error *error);
    void (*detach)(bool is_virtual);

    void (*note_tick)(void); /* rt-safe */
    enum tct_status (*check)(struct tct_error *error);
    enum tct_status (*excuse)(const char *place, struct tct_error *error);
};

#endif
