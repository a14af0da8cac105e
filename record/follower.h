/* Reading the black box's lanes, and merging their entries by time. */
#ifndef RECORD_FOLLOWER_H
#define RECORD_FOLLOWER_H

#include "record/transcript.h"

struct follower;

/* It passes over all that is older than `since_ns`. The memory must outlast it. Returns NULL if memory runs out. */
struct follower *follower_create(const struct box_memory *memory, int64_t since_ns);
void follower_destroy(struct follower *follower); /* takes NULL */

/* Copies what is new in the box, the first time all of it. Returns false if memory runs out. */
bool follower_fetch(struct follower *follower);

/* Gives the transcript what has been fetched. Unless `takes_all`, the entries of the latest fetch that are newer than
 * all before it stay for the next call, since an earlier entry in another lane may have been about to come. */
void follower_drain(struct follower *follower, struct transcript *transcript, bool takes_all);

#endif
