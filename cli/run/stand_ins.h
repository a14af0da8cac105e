/* Stand-ins: what `tactus run` puts in place of tasks that no plugin binds, and the faults injected into them. */
#ifndef CLI_STAND_INS_H
#define CLI_STAND_INS_H

#include "run/injection.h"

struct stand_in_options {
    double load; /* the share of its budget that each one burns */
    bool is_virtual, has_plugins;
    struct injection *injections;
    size_t injection_count;
};

struct stand_ins;

/* Binds one to every task, trigger, stage and command of the table. The caller frees `*stand_ins` after closing the
 * runtime. */
enum exit_status stand_ins_bind(struct tct_runtime *runtime, const struct tct_table *table,
                                const struct stand_in_options *options, struct stand_ins **stand_ins);

/* Fails if a plugin binds part of a cycle and leaves one of its fault or stopping tasks to a stand-in, and names each.
 * `report` is the runtime's, from after the plugins have bound theirs. */
enum exit_status stand_ins_check(const json_t *report);

/* With the same report: gives each injection to its stand-in, and settles whether stand-ins end the wind-down. */
enum exit_status stand_ins_arm(struct stand_ins *stand_ins, const json_t *report);

/* After each start: writes to the input of each stage that is a stand-in, unless something else does. */
void stand_ins_feed(struct stand_ins *all);

#endif
