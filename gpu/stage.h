/* A pipeline stage. It has a thread and lanes of its own, so that no task of its executor's is ever in its way on the
 * host.
 *
 *   stage.c     its life, and what becomes of a result
 *   pipeline.c  the thread: warm-up, taking inputs, polling the device, falling back */
#ifndef GPU_STAGE_H
#define GPU_STAGE_H

#include "data/channels/port.h"
#include "executor/runtime.h"
#include "gpu/executor.h"

#include <tactus/stage.h>

/* One input on its way through. */
struct flight {
    struct tct_sample input;
    int64_t taken_ns, launched_ns;
    bool is_spent; /* it has been counted, though its lane may still be busy */
};

enum stage_event {
    STAGE_LOST_GPU,
    STAGE_ERROR,
    STAGE_LATE,
    STAGE_EVENTS
};

struct stage {
    struct tct_runtime *runtime;
    struct tct_stage_config config; /* with defaults and its binding, and without the names of others */
    struct hal_region region;       /* which holds this */
    struct gpu *gpu;
    struct tct_reader *input;
    struct tct_writer *output;
    size_t input_size, output_size;
    struct stage_record *record;
    struct history_record *history;
    struct event_source events[STAGE_EVENTS];

    bool is_started;
    _Atomic uint32_t quitting;
    atomic_bool has_answered;
    struct tct_error start_result; /* published by `has_answered` */
    struct side_thread thread;

    /* The thread's. */
    struct recording recording;
    struct lanes lanes;
    struct flight flights[MAX_LANES];
    uint64_t taken, published;                     /* the sequence numbers of the latest such inputs */
    int64_t input_time_ns, arrived_ns, spacing_ns; /* of the latest input, to expect the next by */
};

size_t stage_footprint(const struct tct_telemetry_config *telemetry);

/* `config` is valid and has its defaults. */
enum tct_status stage_create(struct tct_runtime *runtime, const struct tct_stage_config *config, struct gpu *gpu,
                             struct stage **created, struct tct_error *error);
void stage_destroy(struct stage *stage);
enum tct_status stage_bind(struct stage *stage, const struct tct_stage_binding *binding, struct tct_error *error);

/* After its GPU's start. Returns once it is warm. After a failure too, it has to be stopped. */
enum tct_status stage_start(struct stage *stage, const cpu_set_t *cpus, struct tct_error *error);
bool stage_stop(struct stage *stage, int64_t until_ns);

/* The rest is between the two files. */
void stage_run_thread(void *argument);

/* Goes on without a GPU: on the CPU if it may, which returns true. */
bool stage_lose_gpu(struct stage *stage, const char *reason);

/* Notes an input that was just taken. Returns false, having counted it, if it is past the deadline already. */
bool stage_begin_flight(struct stage *stage, struct flight *flight, const struct tct_sample *input);

/* With a NULL result, the output channel's draft has it. */
void stage_end_flight(struct stage *stage, struct flight *flight, size_t lane, const void *result, int64_t now_ns);
void stage_fail_flight(struct stage *stage, struct flight *flight, enum tct_status status, int code);
bool stage_drop_if_late(struct stage *stage, struct flight *flight, int64_t now_ns);

void stage_compute_on_cpu(struct stage *stage, const void *input, const struct tct_sample *sample);

#endif
