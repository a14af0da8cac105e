/* The different backtraces with which ticks have sprung a trap. Ticks add to the set without a lock, and one thread at
 * a time reads it. */
#ifndef GUARD_FINDINGS_H
#define GUARD_FINDINGS_H

#include "guard/traps/trap.h"

#include <tactus/base.h>

enum {
    FINDING_FRAMES = 64,
    FINDING_INNER_FRAMES = 32, /* a deeper backtrace keeps so many of its innermost, and then its outermost */
    MOST_FINDINGS = 4096,
};

struct finding {
    enum trap_kind kind;
    const char *call;
    char cycle[TCT_NAME_SIZE], task[TCT_NAME_SIZE]; /* as in struct guard_tick */
    bool is_dispatched;
    bool has_gap; /* after the inner frames */
    size_t depth;
    uintptr_t frames[FINDING_FRAMES]; /* innermost first; each is an address inside the instruction that calls */
};

/* Returns whether there is anything new to report. */
bool findings_add(const struct finding *finding);

/* They are numbered in the order of their first occurrence. Returns NULL if there is none with that number yet. */
const struct finding *findings_get(size_t number);

/* Whether that one has occurred since this was last asked. */
bool findings_take_recent(size_t number);

/* Whether one was lost for lack of room. */
bool findings_have_overflowed(void);

/* For a forked child. */
void findings_forget(void);

#endif
