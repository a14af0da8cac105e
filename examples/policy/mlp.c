/* The network's weights, and its CPU twin. */
#include "mlp.h"

#include <math.h>

float mlp_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return (float)(*seed >> 8) / (1 << 23) - 1;
}

int mlp_on_cpu(const void *input, void *output, void *context)
{
    const struct mlp *mlp = context;
    float hidden[2][MLP_HIDDEN];
    const float *from = input;
    for (int layer = 0; layer < MLP_LAYERS; layer++) {
        float *to = layer == MLP_LAYERS - 1 ? output : hidden[layer % 2];
        const int width = mlp_widths[layer];
        for (int row = 0; row < mlp_widths[layer + 1]; row++) {
            const float *weights = &mlp->weights[layer][row * (width + 1)];
            float sum = weights[width];
            for (int i = 0; i < width; i++)
                sum += weights[i] * from[i];
            to[row] = tanhf(sum);
        }
        from = to;
    }
    return 0;
}

struct tct_stage_binding mlp_init(struct mlp *mlp)
{
    uint32_t seed = 1;
    for (int layer = 0; layer < MLP_LAYERS; layer++)
        for (size_t i = 0; i < sizeof mlp->weights[layer] / sizeof(float); i++)
            mlp->weights[layer][i] = mlp_random(&seed) * sqrtf(3.0F / (float)mlp_widths[layer]);
    struct tct_stage_binding binding = {.cpu = mlp_on_cpu, .context = mlp};
#ifndef MLP_WITHOUT_NVCC
    binding.gpu = mlp_on_gpu;
    binding.gpu_start = mlp_upload;
    binding.gpu_stop = mlp_unload;
#endif
    return binding;
}
