/* A test double of libcuda.so.1. Each stream is a thread, device addresses fault if the host follows them, and a call
 * that the real driver would punish, or that comes from a real-time thread, aborts with the reason.
 *
 * Where NVIDIA's documentation says that a call may fail or wait, it does so here every time:
 *   - allocations, frees, queries and waits follow the rules of cuThreadExchangeStreamCaptureMode;
 *   - allocations, frees and a kernel's first launch wait for all earlier work of the context;
 *   - cuCtxSynchronize gives error 900 while any of the context's streams is captured, and spoils that capture;
 *   - the last release of a primary context resets it. */
#ifndef TESTS_CUDA_DOUBLE_H
#define TESTS_CUDA_DOUBLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern struct double_state {
    /* Set by tests. */
    atomic_bool holds_kernels;
    _Atomic int64_t kernel_delay_ns;
    _Atomic int context_error;   /* from now on, as a kernel's bad access would leave it */
    _Atomic int failing_call_in; /* the call that is this many from now gives CUDA_ERROR_OUT_OF_MEMORY */
    _Atomic int query_error;     /* what the next query of an event or a stream gives */
    atomic_bool refuses_words;   /* cuStreamWriteValue32 is not supported */

    /* Read by them. */
    _Atomic int resources; /* streams, events, graphs and memory that have not been given back */
    _Atomic int waiters;   /* calls that are waiting for all of a context's work */
    _Atomic int kernels_begun, kernels_launched, graphs_launched, copies;
} cuda_double;

struct double_arguments {
    const void *input; /* the device's addresses, which the kernel gets as ones that it can follow */
    void *output;
    size_t input_size, output_size;
    const void *context;
};

typedef void double_kernel(const struct double_arguments *arguments);

/* These give a CUresult. Waiting spoils a capture, as it does in the driver. */
int double_launch(void *stream, double_kernel *kernel, struct double_arguments arguments);
int double_synchronize(void *handle);

#endif
