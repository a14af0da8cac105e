/* What is written to standard error while a table runs: log lines, word of a fault, and the progress line.
 *
 * Standard error may be a pipe or a terminal that nobody reads. A notice is then dropped and counted, so that it cannot
 * hold up a stop. No stdio lock is taken, since a stop hook may want it. Any thread may write one. */
#ifndef CLI_RUN_NOTICES_H
#define CLI_RUN_NOTICES_H

#include <tactus/tactus.h>

/* Passes the runtime's log lines and urgent events on. On virtual time waiting costs the run nothing, so a notice waits
 * for its reader until a stop is pending. */
void notices_begin(struct tct_runtime *runtime, bool is_virtual);

/* As cli_say. It takes the place of the progress line. */
__attribute__((format(printf, 1, 2))) void notice_say(const char *format, ...);

/* Says that this fault has latched, with any advice. */
void notice_fault(const struct tct_fault_info *fault);

/* Gives a line to follow the word of a fault. It must last. */
void notices_advise_after_fault(const char *advice);

/* Replaces the progress line, or with "" takes it away. Does nothing unless standard error is a terminal. */
void notice_show_progress(const char *line);

/* Says how many notices were dropped, if standard error has room by now. */
void notices_say_dropped(void);

#endif
