/* The GPU check: results against the CPU twin, latency against a plain loop, and how the driver treats its host. */
#ifndef CHECK_H
#define CHECK_H

#include "../bench/bench.h"
#include "mlp.h"

struct trial {
    const char *name;
    enum tct_transfer transfer;
    bool no_graph;
    bool is_plain;     /* an ordinary thread waits for each input and takes it through the plain loop */
    bool spins;        /* that thread never sleeps */
    bool is_saturated; /* other work keeps the device full */
    bool is_idle;      /* the loop sends no input */
};

struct outcome {
    double p50_ns, p99_ns; /* from an input's writing until its output could be read */
    double loop_p99_ns;
    bool is_graph, is_realtime;
};

/* A 1 kHz loop sends random inputs at 100 Hz for this many slots. An output that is wrong ends the program. */
struct outcome run_trial(const struct trial *trial, size_t slots);

/* The same network as tasks, many at a time. */
void check_tasks(size_t count);

/* A best-effort runtime with GPU "cuda0" and no more, not yet started. */
struct tct_runtime *open_gpu(void);

/* Adds GPU "cuda0", and channels "in" and "out" for the network. */
void add_gpu_and_channels(struct tct_runtime *runtime);

/* Ends the program unless the output is what the CPU computes. */
void compare_with_twin(const char *name, struct mlp *network, const float *input, const float *output);

/* Returns whether the probe returned true, in a child process. */
bool in_own_process(bool (*probe)(bool variant), bool variant);

/* Each forks, and so has to come before any use of CUDA. The first returns whether there is a GPU, or says why not. */
bool probe_device(void);
void probe_driver_threads(void);
void probe_memory_locking(void);
void check_mishaps(void);

#endif
