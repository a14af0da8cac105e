/* Reading a recording for a replay: its entries in order, and between them its other messages. */
#ifndef RECORD_REPLAY_SCRIPT_H
#define RECORD_REPLAY_SCRIPT_H

#include "base/buffer.h"
#include "record/box/definition.h"
#include "record/box/entry.h"
#include "record/file/reader.h"

#include <jansson.h>

#define SCRIPT_IS_EMPTY "the recording has nothing to replay: no task that has \"replay: true\" in its table ran in it"

struct script {
    struct tct_recording *recording;
    struct definitions definitions;
    size_t replay_topic;
    struct tct_topic *topics;
    size_t topic_count;
    json_t *selected; /* has a member for each topic that is to be read */

    /* Gets each message of a selected topic that no replayed task wrote. While it is NULL, the script is only being
     * looked through. */
    void (*take_message)(void *context, const struct tct_message *message);
    void *context;

    struct buffer batch; /* of entries */
    size_t at;
    uint64_t batches;
    bool has_gap;              /* entries are missing before the next; for the caller to clear */
    bool has_lost_definitions; /* perhaps, so that later ones would get the wrong ids */
    struct tct_message ahead;
    bool has_ahead;
    struct tct_error failure;
};

/* After a failure too, it has to be closed. */
enum tct_status script_open(struct script *script, const char *path, struct tct_error *error);
void script_close(struct script *script);

/* Goes back to the beginning, and from then on reads the topics that are selected too. */
enum tct_status script_rewind(struct script *script, struct tct_error *error);

/* Returns the next entry, or NULL at the end. It is whole and has a time that the clock can reach, and lasts until the
 * call after the next script_pop. Both give the messages that they pass to `take_message`. */
const struct entry *script_peek(struct script *script);
void script_pop(struct script *script);

/* Walks over the entries that are at hand, from the next one. `*at` starts as 0. */
const struct entry *script_look_ahead(const struct script *script, size_t *at);

#endif
