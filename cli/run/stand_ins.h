/* Stand-ins: what `tactus run` puts in place of tasks that no plugin binds, and the faults injected into them. */
#ifndef CLI_STAND_INS_H
#define CLI_STAND_INS_H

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

struct stand_in_options {
    double load; /* the share of its budget that each one burns */
    bool is_virtual;
    struct injection *injections;
    size_t injection_count;
};

struct stand_ins;

/* Reads CYCLE.TASK:KIND[=D]@SLOT. */
enum exit_status injection_parse(const char *spec, struct injection *injection);

/* Binds one to every task, trigger and stage of the table. The caller frees `*stand_ins` after closing the runtime. */
enum exit_status stand_ins_bind(struct tct_runtime *runtime, const struct tct_table *table,
                                const struct stand_in_options *options, struct stand_ins **stand_ins);

/* After the plugins have bound theirs: gives each injection to its stand-in. */
enum exit_status stand_ins_arm(struct stand_ins *stand_ins);

/* After each start: writes to the input of each stage that is a stand-in, unless something else does. */
void stand_ins_feed(struct stand_ins *all);

#endif
