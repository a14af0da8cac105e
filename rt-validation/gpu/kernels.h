/* The GPU check's own device code. Each function returns 0 or CUDA's error. */
#ifndef KERNELS_H
#define KERNELS_H

#include "mlp.h"

TCT_BEGIN_DECLS

/* What a program does without a stage: copy, launch each kernel, copy, synchronize. It has pinned memory too. */
struct plain_loop {
    struct mlp *mlp;
    void *stream;
    float *on_host, *on_device; /* the input, and the output after it */
};

int plain_open(struct plain_loop *loop);
int plain_step(const void *input, void *output, void *context);
void plain_close(struct plain_loop *loop);

/* Keeps every multiprocessor busy for some milliseconds. */
tct_gpu_fn saturate;

/* Ends the context if the input's first number is a NaN. */
tct_gpu_fn trap_on_nan;

/* One thread that runs for this long, on the loop's stream. */
int launch_long_kernel(const struct plain_loop *loop, int64_t duration_ns);

int await_stream(void *stream);
bool is_stream_done(void *stream);

/* In the global mode, as PyTorch captures. */
int begin_global_capture(void *stream);
int end_capture(void *stream);

TCT_END_DECLS

#endif
