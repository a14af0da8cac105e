/* Judging findings, and printing each place once. For one thread at a time. */
#ifndef GUARD_PLACES_H
#define GUARD_PLACES_H

#include <tactus/status.h>

/* Judges the findings that have come since the last call. */
void places_report(void);

/* How many this process has printed. Running out of room for findings counts as one. */
unsigned places_count(void);

/* Fails if a tick has passed through a place since the last call. */
enum tct_status places_check(struct tct_error *error);

/* For a forked child. */
void places_forget(void);

/* Prints a line to standard error, with the guard's prefix and with control characters replaced. */
__attribute__((format(printf, 1, 2))) void places_say(const char *format, ...);

#endif
