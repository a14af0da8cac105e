/* A small runtime for the tests of commands, with the tasks of bot_plugin.c. Files are named as for `scratch`. */
#ifndef TESTS_RECORDING_BOT_H
#define TESTS_RECORDING_BOT_H

#include "bot_state.h"
#include "support/child.h"

#define BOT_PLUGIN (BUILD_DIR "/lib/bot_plugin.so")

/* Writes the table, with `more` at its top level, and gives its path. Its stem names the runtime. */
const char *bot_table(const char *name, const char *more);

/* Records the bot on virtual time. */
void bot_record(const char *file, const char *duration);

struct bot_recording {
    uint64_t states; /* that the file holds */
    uint64_t missed; /* before and between them */
    struct bot_state last;
    bool is_cut;
};

/* Fails the test unless each state is the one that its sequence number says. */
struct bot_recording bot_read(const char *file);

/* Writes over a few bytes of the first chunk in the second half of the file. */
void damage_a_chunk(const char *file);

bool exists(const char *file);

#endif
