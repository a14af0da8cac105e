/* Naming a finding's frames, with libbacktrace. For one thread at a time. */
#ifndef GUARD_SYMBOLS_H
#define GUARD_SYMBOLS_H

#include "guard/findings.h"

enum {
    TRACE_FRAMES = 4 * FINDING_FRAMES, /* an inlined call is a frame too */
    FRAME_NAME_SIZE = 1024,
};

struct frame {
    char function[FRAME_NAME_SIZE]; /* demangled; "" if it is unknown */
    char file[FRAME_NAME_SIZE];     /* "" without debug information */
    int line;
    const char *module; /* the path of the program or library */
    uintptr_t offset;   /* in that */
    bool is_hidden;     /* as the guard's own, or one of the C++ wrappers' */
};

struct trace {
    size_t count;
    size_t gap_before;                 /* the frame that follows those that were left out, or 0 */
    struct frame frames[TRACE_FRAMES]; /* innermost first */
};

/* The result lasts until the next call. */
const struct trace *symbols_trace(const struct finding *finding);

/* Whether it is code that the user wrote, as opposed to that of an installed library or header. */
bool frame_is_users(const struct frame *frame);

#endif
