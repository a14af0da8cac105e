/* A thread that reports findings as they come, while any cycle runs on real time. Virtual time has none, since a
 * process that is on it has no threads, and may fork. */
#ifndef GUARD_REPORTER_H
#define GUARD_REPORTER_H

/* For one thread at a time. The thread runs from the first hold to the last release, and calls `function` after each
 * wake. Holding returns 0 or an errno. */
int reporter_hold(void (*function)(void));
void reporter_release(void);

/* From a tick. It never blocks. */
void reporter_wake(void);

/* For a forked child. */
void reporter_forget(void);

#endif
