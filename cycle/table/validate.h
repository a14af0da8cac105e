/* The one validator, for tables from files and from code alike. */
#ifndef CYCLE_TABLE_VALIDATE_H
#define CYCLE_TABLE_VALIDATE_H

#include <tactus/table.h>

#define TABLE_MAX_MEMORY ((size_t)2 << 30)

/* What is wrong, and the address of the field or struct at fault, by which the reader finds the place in the file.
 * Where two fields exclude each other, `rival` is the other. */
struct complaint {
    const void *field;
    const void *rival;
    struct tct_error error;
};

/* Each gives TCT_OK or TCT_BAD_TABLE. */
enum tct_status validate_table(const struct tct_table *table, struct complaint *complaint);
enum tct_status validate_cycle(const struct tct_cycle_config *cycle, struct complaint *complaint);
enum tct_status validate_task(const struct tct_task_config *task, struct complaint *complaint);
enum tct_status validate_low_latency(const struct tct_low_latency_config *executor, struct complaint *complaint);
enum tct_status validate_channel(const struct tct_channel_config *channel, struct complaint *complaint);
enum tct_status validate_gpu(const struct tct_gpu_config *gpu, struct complaint *complaint);
enum tct_status validate_stage(const struct tct_stage_config *stage, struct complaint *complaint);

/* The limit on memory, for a runtime that would come to hold `bytes` with the named executor in it. */
enum tct_status validate_memory(size_t bytes, const char *name, struct tct_error *error);

/* Refuses valid tasks that run only in a wind-down, if there is none. */
enum tct_status validate_stopping(const struct tct_task_config *tasks, size_t count, int64_t wind_down_ns,
                                  struct complaint *complaint);

#endif
