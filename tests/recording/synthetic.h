/* A recording that a test writes value by value, with no runtime behind it. */
#ifndef TESTS_RECORDING_SYNTHETIC_H
#define TESTS_RECORDING_SYNTHETIC_H

#include "record/notes/notes.h"
#include "tests/support/child.h"
#include "tests/support/rig.h"

#include <tactus/recording.h>

#define SYNTHETIC_FILE "walk.mcap"

extern struct notes *notes;

/* `types` is the table's mapping of that name. A `wall_offset_ns` of 0 is virtual time. */
void synthetic_begin(const char *name, const char *types, int64_t wall_offset_ns);
size_t synthetic_channel(const char *name, const char *type);
void synthetic_put(size_t channel, uint64_t sequence, int64_t time_ns, const void *value);

/* Gives the notes a report of that time, with these members, which it takes over, in place of the usual ones. */
void synthetic_report(int64_t now_ns, json_t *members);
void synthetic_fault(int64_t time_ns, const char *message);

void synthetic_end(void);

#endif
