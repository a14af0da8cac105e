/* What runs on a GPU: the function, and what it is given. */
#ifndef TACTUS_GPU_WORK_H
#define TACTUS_GPU_WORK_H

#include <tactus/base.h>

TCT_BEGIN_DECLS

struct tct_gpu_job {
    void *stream;      /* a CUstream, which is also a cudaStream_t */
    const void *input; /* these two are the device's addresses */
    void *output;
    size_t input_size, output_size;
    const void *args; /* a task's; NULL in a stage */
    int lane; /* from 0. Jobs in different lanes run at the same time, so they need scratch memory of their own */
};

/* Puts work on the job's stream and returns without waiting for it: 0, or its own error code. It is called on an
 * ordinary thread, with the device's primary context current. */
typedef int tct_gpu_fn(const struct tct_gpu_job *job, void *context);

/* A task's GPU side. The struct is copied by the call; `input` and `output` must stay until the task has settled.
 * A call returns TCT_INVALID if there is no `run`; if `output` is NULL and `output_size` is not the task's
 * `result_size`; if the task has no CPU function but another intent or TCT_FALLBACK_ALLOW_CPU; or for
 * TCT_FALLBACK_REQUIRE_BACKEND without a name. */
struct tct_gpu_work {
    tct_gpu_fn *run;
    const void *input; /* copied to the device before */
    size_t input_size;
    void *output; /* copied from it afterwards; with NULL, the output is the future's result */
    size_t output_size;
    double intensity; /* arithmetic operations for each byte of input and output */
};

struct tct_stage_binding {
    tct_gpu_fn *gpu;
    int (*cpu)(const void *input, void *output, void *context); /* needed with `fallback: cpu` */
    void *context;
    /* Both optional, and called only where there is a GPU, as `gpu` is: before the warm-up, and at the stop. */
    int (*gpu_start)(void *context);
    void (*gpu_stop)(void *context);
    bool no_graph; /* call `gpu` for each input, in place of replaying what it did once */
    bool stand_in;
};

TCT_END_DECLS

#endif
