/* A small policy network of the kind that legged robots run, with made-up weights. */
#ifndef MLP_H
#define MLP_H

#include <tactus/tactus.h>

TCT_BEGIN_DECLS

enum {
    MLP_INPUTS = 48,
    MLP_HIDDEN = 128,
    MLP_OUTPUTS = 12,
    MLP_LAYERS = 4,
    MLP_LANES = 8,
};

/* Layer n has mlp_widths[n + 1] rows of mlp_widths[n] weights and a bias. */
static const int mlp_widths[MLP_LAYERS + 1] = {MLP_INPUTS, MLP_HIDDEN, MLP_HIDDEN, MLP_HIDDEN, MLP_OUTPUTS};

struct mlp {
    float weights[MLP_LAYERS][MLP_HIDDEN * (MLP_HIDDEN + 1)];
    struct mlp_on_device *on_device;
};

/* Fills in the weights, and gives a stage's functions with the network as their context. */
struct tct_stage_binding mlp_init(struct mlp *mlp);

/* From -1 to 1. */
float mlp_random(uint32_t *seed);

int mlp_on_cpu(const void *input, void *output, void *context);

/* In mlp.cu. */
int mlp_upload(void *context);
int mlp_on_gpu(const struct tct_gpu_job *job, void *context);
void mlp_unload(void *context);

TCT_END_DECLS

#endif
