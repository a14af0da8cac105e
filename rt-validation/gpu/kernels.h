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

TCT_END_DECLS

#endif
