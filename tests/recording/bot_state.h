/* What the bot's `control` writes. */
#ifndef TESTS_RECORDING_BOT_STATE_H
#define TESTS_RECORDING_BOT_STATE_H

#include <stdint.h>

struct bot_state {
    uint64_t countdown; /* from UINT64_MAX, which no double holds */
    double torque[2];
};

#endif
