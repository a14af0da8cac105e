/* The guard in one process: its start, its forks, and what the runtime calls. */
#ifndef GUARD_GUARD_H
#define GUARD_GUARD_H

/* Prints the places that have not been printed yet. In a tick it does nothing. */
void guard_report(void);

/* Reports, and returns the status with which the process is to exit in place of this one. */
int guard_exit_status(int status);

#endif
