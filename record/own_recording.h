/* A recording that a runtime makes of itself. Beginning it and stopping its thread need the manager's lock, and neither
 * opening nor closing it, which wait for the disk, does. */
#ifndef RECORD_OWN_RECORDING_H
#define RECORD_OWN_RECORDING_H

#include "record/black_box.h"

/* Once the box is there. */
void own_recording_prepare(struct black_box *black_box);

enum tct_status own_recording_open(struct black_box *black_box, const char *path, bool overwrites,
                                   struct tct_error *error);
enum tct_status own_recording_start_thread(struct black_box *black_box, struct tct_error *error);

/* Returns whether there was one, which the caller then closes. */
bool own_recording_stop_thread(struct black_box *black_box);
enum tct_status own_recording_close(struct black_box *black_box, struct tct_recorder_stats *stats,
                                    struct tct_error *error);

/* For the end of the process, and safe in a signal handler. Returns whether `closer_is_done` is worth waiting for. */
bool own_recording_ask_to_close(struct black_box *black_box);

/* In a forked child. */
void own_recording_leave_to_parent(struct black_box *black_box);

/* For a replay: copies a message of one of Tactus's own topics to the outcome, if that is being recorded. */
void own_recording_copy(struct black_box *black_box, const struct tct_topic *topic, const struct tct_message *message);

#endif
