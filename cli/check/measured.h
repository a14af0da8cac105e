/* A table with a real run's times in place of its budgets. */
#ifndef CLI_CHECK_MEASURED_H
#define CLI_CHECK_MEASURED_H

#include "cli.h"

struct measured {
    struct tct_table table; /* with the run's CPUs where it names none */
    int64_t latency_ns;     /* the worst of the cycles that were the most urgent on their CPUs */
    json_t *tasks;          /* each task's budget beside its times */

    struct tct_cycle_config cycles[TCT_MAX_CYCLES];
    struct tct_task_config *task_configs;
};

/* Start with all zeros. After a failure too, it has to be freed. */
enum exit_status measured_read(struct measured *measured, const struct tct_table *table, const char *path);
void measured_free(struct measured *measured);

#endif
