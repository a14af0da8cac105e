/* What the guard has seen in a process and in all that it starts, in memory that they share. So a place fails a run
 * even if the process that had it is killed, or its exit status is ignored. */
#ifndef GUARD_TALLY_H
#define GUARD_TALLY_H

#include <fcntl.h>
#include <stdatomic.h>
#include <tactus/status.h>

/* The environment that `tactus guard` gives a program: the path of its tally, and excuses, one on each line. */
#define GUARD_TALLY_VARIABLE "TACTUS_GUARD_TALLY"
#define GUARD_EXCUSES_VARIABLE "TACTUS_GUARD_EXCUSES"

/* What that tally's memfd has. */
#define TALLY_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct tally {
    atomic_bool has_ticked;
    atomic_uint places;   /* that have been printed */
    atomic_uint unjudged; /* findings that have been neither printed nor excused */
    atomic_uint failures; /* of the guard itself */
};

/* Joins the tally that the environment names. Without one, the process has a new tally, and is its owner. */
enum tct_status tally_open(struct tct_error *error);

/* Never NULL. */
struct tally *tally_get(void);

/* Whether the calling process answers for the whole tally. */
bool tally_is_own(void);

#endif
