/* tactus record, for a recording: follows a runtime's black box into MCAP files. */
#ifndef CLI_RECORDINGS_RECORD_H
#define CLI_RECORDINGS_RECORD_H

#include "cli.h"

struct record_request {
    const char *name;    /* of the runtime; NULL or "" takes the only live one, once there is one */
    const char *path;    /* or "-" */
    int64_t duration_ns; /* or TCT_FOREVER */
    bool overwrites;
};

/* Catches the signals, and records until one comes or the time is up. */
enum exit_status record_mcap(const struct record_request *request);

#endif
