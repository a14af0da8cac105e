/* A fault that --inject asks a stand-in for. */
#ifndef CLI_RUN_INJECTION_H
#define CLI_RUN_INJECTION_H

#include "cli.h"

#include <stdatomic.h>

enum injection_kind {
    INJECT_COMPUTE,
    INJECT_BLOCK,
    INJECT_PAGE_FAULT,
    INJECT_HANG,
    INJECT_ERROR
};

struct injection {
    const char *spec; /* as typed */
    char task[2 * TCT_NAME_SIZE];
    enum injection_kind kind;
    int64_t duration_ns;
    uint64_t slot;
    atomic_bool fired;
    struct injection *next; /* for the same task, in order of slot */
};

/* Reads CYCLE.TASK:KIND[=D]@SLOT. */
enum exit_status injection_parse(const char *spec, struct injection *injection);

#endif
