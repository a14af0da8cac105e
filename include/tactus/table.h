/* The cycle table as structs: what the YAML reader produces, and what a program may fill in itself.
 * The fields are the table's keys, with the same defaults and limits. */
#ifndef TACTUS_TABLE_H
#define TACTUS_TABLE_H

#include <stdio.h>
#include <tactus/gpu_work.h>
#include <tactus/status.h>
#include <tactus/tick.h>

TCT_BEGIN_DECLS

enum {
    TCT_MAX_CYCLES = 256,
    TCT_MAX_TASKS = 256, /* in one cycle */
    TCT_MAX_IRQS = 8,    /* names, in one cycle */
    TCT_MAX_INPUTS = 8,  /* of one cycle */
    TCT_MAX_LOW_LATENCY = 64,
    TCT_MAX_POOL_THREADS = 64,
    TCT_MAX_CHANNELS = 256,
    TCT_MAX_GPUS = 8,
    TCT_MAX_STAGES = 32,
    TCT_MAX_TYPES = 256,
    TCT_MAX_FIELDS = 256, /* in one type */
    TCT_MAX_BOUNDS = 64,  /* of one channel */
    TCT_MAX_MSG_PATHS = 32,
    TCT_MAX_PARAMS = 256, /* and as many bound variables in one cycle */
    TCT_MAX_COMMANDS = 256,
    TCT_MAX_SETTINGS = 256, /* for tct_table_read_with */
};

/* A setting for which zero is a real choice. Write `.cpu = TCT_GIVEN(0)`. A nonzero value always counts as given. */
struct tct_optional {
    int64_t value;
    bool given;
};

/* clang-format off */
#define TCT_GIVEN(value) {(int64_t)(value), true}
/* clang-format on */

enum tct_realtime {
    TCT_REALTIME_REQUIRED,
    TCT_REALTIME_BEST_EFFORT,
};

enum tct_overrun {
    TCT_OVERRUN_SKIP,
    TCT_OVERRUN_CATCH_UP,
    TCT_OVERRUN_REBASE,
};

enum tct_thread {
    TCT_THREAD_OWN,
    TCT_THREAD_CALLER,
};

enum {
    TCT_SPIN_AUTO = 0,
    TCT_SPIN_OFF = -1,
};

enum {
    TCT_OFF = -1 /* for a watchdog or a timeout */
};

enum tct_trigger {
    TCT_TRIGGER_TIMER,
    TCT_TRIGGER_FD,
    TCT_TRIGGER_CHANNEL,
};

enum tct_when {
    TCT_WHEN_NORMAL,
    TCT_WHEN_FAULT,
    TCT_WHEN_ALWAYS,
    TCT_WHEN_STOPPING,
};

enum tct_on_error {
    TCT_ON_ERROR_FAULT,
    TCT_ON_ERROR_COUNT,
};

struct tct_task_config {
    const char *name;
    int64_t budget_ns;
    int64_t every;
    struct tct_binding binding; /* or leave it empty and call tct_bind */
    enum tct_when when;
    enum tct_on_error on_error;
    bool replay;
};

struct tct_miss_limit {
    int64_t misses;
    int64_t in;
};

struct tct_sync_config {
    bool enabled; /* implied by any of the others */
    int64_t max_trim_ppb;
    int64_t lock_within_ns;
    int64_t holdover_ns;
};

struct tct_queue_config {
    struct tct_optional capacity; /* a given 0 is refused */
    int64_t per_tick;
    struct tct_optional args_bytes;
    int64_t budget_ns;
};

struct tct_cycle_config {
    const char *name;
    int64_t period_ns; /* exactly one of these two */
    int64_t rate_uhz;
    int64_t deadline_ns;
    int64_t offset_ns;
    int64_t priority;
    struct tct_optional cpu;
    enum tct_thread thread;
    enum tct_overrun overrun;
    struct tct_optional grace_ns;
    int64_t max_catch_up;
    int64_t spin_ns; /* TCT_SPIN_AUTO, TCT_SPIN_OFF or a duration */
    int64_t stack_bytes;
    bool flush_denormals;
    struct tct_queue_config queue;
    const struct tct_task_config *tasks;
    size_t task_count;
    enum tct_trigger trigger;
    struct tct_optional trigger_fd; /* or leave it out and call tct_trigger_bind */
    int64_t timeout_ns;
    struct tct_sync_config sync;
    int64_t watchdog_ns;
    struct tct_miss_limit fault_after;
    int64_t first_timeout_ns; /* this, `timeout_ns` and `watchdog_ns` take TCT_OFF */
    int64_t gather_ns;
    const char *const *irqs;
    size_t irq_count;
    const char *const *inputs;
    size_t input_count;
};

enum tct_on_stop {
    TCT_ON_STOP_DRAIN,
    TCT_ON_STOP_CANCEL,
};

struct tct_pool_threads {
    int64_t min;
    int64_t max;
};

struct tct_pool_config {
    struct tct_pool_threads threads;
    int64_t capacity;
    struct tct_optional args_bytes;
    struct tct_optional result_bytes;
    const char *cpus; /* a list such as "0,2-3" */
    int64_t stack_bytes;
    int64_t queue_timeout_ns;
    enum tct_on_stop on_stop;
};

struct tct_low_latency_config {
    const char *name;
    int64_t capacity;
    struct tct_optional args_bytes;
    struct tct_optional cpu;
    struct tct_optional spin_ns;
};

struct tct_field_config {
    const char *name;
    const char *type; /* such as "float64[12]" */
};

struct tct_type_config {
    const char *name;
    const struct tct_field_config *fields;
    size_t field_count;
};

struct tct_bound_config {
    const char *field; /* a path such as "header.frame_id", or "*" for what `bounds: N` limits */
    int64_t most;
};

struct tct_type;

enum tct_channel_kind {
    TCT_CHANNEL_LATEST = 1,
    TCT_CHANNEL_FIFO,
    TCT_CHANNEL_TOPIC,
};

enum tct_publish {
    TCT_PUBLISH_AT_ONCE = 1,
    TCT_PUBLISH_AT_DEADLINE,
};

enum tct_when_full {
    TCT_WHEN_FULL_REJECT = 1,
    TCT_WHEN_FULL_DROP_OLDEST,
};

enum tct_share {
    TCT_SHARE_NONE = 1,
    TCT_SHARE_READ,
    TCT_SHARE_WRITE,
};

enum tct_ros_reliability {
    TCT_ROS_RELIABLE = 1,
    TCT_ROS_BEST_EFFORT,
};

enum tct_ros_durability {
    TCT_ROS_VOLATILE = 1,
    TCT_ROS_TRANSIENT_LOCAL,
};

struct tct_ros_topic_config {
    const char *publish; /* at most one of these two */
    const char *subscribe;
    int64_t every;
    enum tct_ros_reliability reliability;
    enum tct_ros_durability durability;
    int64_t depth;
};

struct tct_channel_config {
    const char *name;
    enum tct_channel_kind kind;
    int64_t size_bytes;
    int64_t readers;
    int64_t max_age_ns;
    enum tct_publish publish;
    int64_t capacity;
    int64_t writers;
    enum tct_when_full when_full;
    const char *type; /* instead of `size_bytes` */
    const struct tct_bound_config *bounds;
    size_t bound_count;
    const struct tct_type *resolved; /* instead of `type`: one that the program holds already */
    enum tct_share share;
    const char *from;
    struct tct_ros_topic_config ros;
};

struct tct_param_config {
    const char *name;
    const char *type;
    const char *default_value; /* these three are YAML, such as "60" or "[2, 2, 1]" */
    const char *min;
    const char *max;
    const struct tct_bound_config *bounds;
    size_t bound_count;
    const struct tct_type *resolved; /* instead of `type`: one that the program holds already */
};

struct tct_command_config {
    const char *name;
    const char *cycle;
    const char *type; /* optional */
    const struct tct_bound_config *bounds;
    size_t bound_count;
    const struct tct_type *resolved;
};

struct tct_gpu_config {
    const char *name;
    int64_t device;
    int64_t streams;
    int64_t capacity;
    int64_t buffer_bytes;
};

enum tct_stage_fallback {
    TCT_STAGE_FALLBACK_NONE,
    TCT_STAGE_FALLBACK_CPU,
};

enum tct_transfer {
    TCT_TRANSFER_COPY,
    TCT_TRANSFER_MAPPED,
};

struct tct_stage_config {
    const char *name;
    const char *gpu;
    const char *input;
    const char *output;
    int64_t deadline_ns;
    int64_t budget_ns;
    int64_t in_flight;
    enum tct_stage_fallback fallback;
    enum tct_transfer transfer;
    struct tct_optional spin_ns;
    struct tct_stage_binding binding; /* or leave it empty and call tct_stage_bind */
};

enum tct_readers {
    TCT_READERS_OWNER,
    TCT_READERS_GROUP,
    TCT_READERS_ALL,
    TCT_READERS_NONE,
};

struct tct_telemetry_config {
    enum tct_readers readers;
    int64_t history;
};

enum tct_lock_memory {
    TCT_LOCK_TOUCHED,
    TCT_LOCK_PROCESS,
    TCT_LOCK_OWN,
};

enum tct_peers {
    TCT_PEERS_OWNER,
    TCT_PEERS_GROUP,
};

enum tct_rearmer {
    TCT_REARM_PROGRAM,
    TCT_REARM_OPERATOR,
};

enum tct_record_use {
    TCT_RECORD_AUTO, /* on if the table has a typed channel or a replayed task, or any of the other fields is given */
    TCT_RECORD_ON,
    TCT_RECORD_OFF,
};

struct tct_record_config {
    enum tct_record_use use;
    int64_t memory_bytes;
    const char *const *channels;
    size_t channel_count;
    const char *save; /* a directory */
};

struct tct_ros_config {
    const char *package;
};

struct tct_table {
    const char *name;
    enum tct_realtime realtime;
    struct tct_optional cpu_latency_ns;
    bool drop_capabilities;
    int64_t stop_timeout_ns;
    const struct tct_cycle_config *cycles;
    size_t cycle_count;
    struct tct_pool_config pool;
    const struct tct_low_latency_config *low_latency;
    size_t low_latency_count;
    const struct tct_channel_config *channels;
    size_t channel_count;
    struct tct_telemetry_config telemetry;
    const struct tct_gpu_config *gpus;
    size_t gpu_count;
    const struct tct_stage_config *stages;
    size_t stage_count;
    int64_t wind_down_ns;
    enum tct_lock_memory lock_memory;
    enum tct_peers peers;
    enum tct_rearmer rearm;
    const struct tct_type_config *types;
    size_t type_count;
    const char *const *msg_path;
    size_t msg_path_count;
    const struct tct_param_config *params;
    size_t param_count;
    const struct tct_command_config *commands;
    size_t command_count;
    struct tct_record_config record;
    struct tct_ros_config ros;
    const char *const *bases; /* no key: the reader lists the files that the table extends here, the nearest first */
    size_t base_count;
};

enum tct_format {
    TCT_FORMAT_YAML,
    TCT_FORMAT_JSON,
};

/* Reads and validates a file. A refusal reads "file:line:column: cause". blocking */
TCT_API enum tct_status tct_table_read(const char *path, struct tct_table **table, struct tct_error *error);

/* The same, and changes the table by settings such as "cycles.servo.rate=2kHz", in order, as --set does. Only the
 * result has to be valid. A refusal of a setting reads "--set word: cause". blocking */
TCT_API enum tct_status tct_table_read_with(const char *path, const char *const *settings, size_t setting_count,
                                            struct tct_table **table, struct tct_error *error);

/* Frees a table that one of those gave. Takes NULL. blocking */
TCT_API enum tct_status tct_table_free(struct tct_table *table);

/* Validates a table and prints the values that would be in effect on this host. The YAML form is itself a table.
 * Needs no privilege. blocking */
TCT_API enum tct_status tct_table_print(const struct tct_table *table, enum tct_format format, FILE *out,
                                        struct tct_error *error);

TCT_END_DECLS

#endif
