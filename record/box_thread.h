/* The thread that keeps the time around faults, copies what peers have written, and keeps the box's name. */
#ifndef RECORD_BOX_THREAD_H
#define RECORD_BOX_THREAD_H

#include "record/black_box.h"

/* Returns 0 or an errno. */
int box_thread_start(struct black_box *black_box);

/* It first completes the time around a recent fault, and hands that to the saver. Safe in a signal handler. */
void box_thread_ask_to_end(struct black_box *black_box);

#endif
