/* The places that the user has excused. For one thread at a time. */
#ifndef GUARD_EXCUSES_H
#define GUARD_EXCUSES_H

#include "guard/symbols.h"

/* Takes `length` bytes of the pattern. Returns false if memory has run out. */
bool excuses_add(const char *pattern, size_t length);

/* Returns the pattern of an excuse that covers it, or NULL. */
const char *excuses_find(const struct trace *trace);

#endif
