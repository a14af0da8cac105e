/* The thread that saves the time around each fault to `record.save`, and what earlier processes left unsaved. */
#ifndef RECORD_SAVER_H
#define RECORD_SAVER_H

#include "record/black_box.h"

/* Returns 0 or an errno. */
int saver_start(struct black_box *black_box);

/* Has all from that time on saved, if there is a saver. It does not wait. */
void saver_ask(struct black_box *black_box, int64_t since_ns);

/* It first saves all that was asked for. Safe in a signal handler. */
void saver_ask_to_end(struct black_box *black_box);

#endif
