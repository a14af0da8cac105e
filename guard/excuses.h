/* The places that the user has excused. For one thread at a time. */
#ifndef GUARD_EXCUSES_H
#define GUARD_EXCUSES_H

#include "guard/symbols.h"

/* Takes `length` bytes of the pattern. Returns false if memory has run out. */
bool excuses_add(const char *pattern, size_t length);

/* Whether an excuse names any frame of the backtrace. */
bool excuses_cover(const struct trace *trace);

#endif
