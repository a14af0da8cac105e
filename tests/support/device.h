/* A servo that a device triggers through a pipe, with the tasks `read` (always), `control` and `damp` (fault). */
#ifndef TESTS_SUPPORT_DEVICE_H
#define TESTS_SUPPORT_DEVICE_H

#include "rig.h"

extern struct tct_runtime *runtime;
extern struct tct_fault_info fault;
extern struct probe control, damp;
extern int ends[2];
extern const char *rate;
extern _Atomic int ticks, signals_read;

/* What `read` is at first. */
tct_tick_fn read_one;

/* `keys` are the cycle's. */
void open_device(bool real, const char *keys);
void start_device(bool real, const char *keys);

void signal_once(void);

/* On virtual time, at 1000.1 Hz. */
void signal_for(int count);
void advance_us(int64_t count);

#endif
