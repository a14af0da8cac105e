/* A 1 kHz loop that follows a 100 Hz policy, on a GPU if there is one. Usage: policy [DURATION] */
#include "mlp.h"

#include <inttypes.h>
#include <string.h>

struct robot {
    struct tct_writer *observations;
    struct tct_reader *actions;
    float angles[MLP_OUTPUTS];
    uint64_t ticks_with_action;
    int64_t oldest_ns;
};

static int observe(const struct tct_tick *tick, void *context)
{
    struct robot *robot = context;
    float observation[MLP_INPUTS] = {[MLP_OUTPUTS] = (float)(tick->slot % 1000) / 1000 /* the gait's phase */};
    memcpy(observation, robot->angles, sizeof robot->angles);
    return tct_writer_write(robot->observations, observation) != TCT_OK;
}

/* Without a fresh action, the joints hold still. */
static int control(const struct tct_tick *tick, void *context)
{
    struct robot *robot = context;
    float targets[MLP_OUTPUTS];
    struct tct_sample sample;
    if (tct_reader_read(robot->actions, targets, &sample) != TCT_OK)
        return 0;
    for (int joint = 0; joint < MLP_OUTPUTS; joint++)
        robot->angles[joint] += 20 * (targets[joint] - robot->angles[joint]) * (float)tick->dt_ns * 1e-9F;
    robot->ticks_with_action++;
    robot->oldest_ns = sample.age_ns > robot->oldest_ns ? sample.age_ns : robot->oldest_ns;
    return 0;
}

static void print_outcome(struct tct_runtime *runtime, const struct robot *robot)
{
    struct tct_stage_stats policy;
    struct tct_cycle_stats servo;
    struct tct_gpu_status gpu;
    if (tct_stage_stats_read(runtime, "policy", &policy) || tct_cycle_stats_read(runtime, "servo", &servo) ||
        tct_gpu_status_read(runtime, "cuda0", &gpu))
        return;
    if (policy.backend == TCT_STAGE_GPU)
        printf("The policy ran on the GPU, %s.\n", gpu.device.name);
    else
        printf("The policy ran on the CPU, since %s.\n",
               *gpu.reason ? gpu.reason : "its GPU function could not be used");
    printf("It gave %" PRIu64 " actions, typically %s after their observations; %" PRIu64 " were too late.\n",
           policy.published, tct_duration_format(policy.total_ns.p50).text, policy.late);
    printf("The loop had a fresh action in %" PRIu64 " of %" PRIu64 " ticks, and the oldest was %s old.\n",
           robot->ticks_with_action, servo.ticks, tct_duration_format(robot->oldest_ns).text);
}

int main(int argc, char **argv)
{
    static struct mlp mlp;
    static struct robot robot;
    const struct tct_stage_binding policy = mlp_init(&mlp);
    struct tct_runtime *runtime = NULL;
    struct tct_error error;
    int64_t duration_ns;
    const bool failed =
        tct_duration_parse(argc > 1 ? argv[1] : "3s", &duration_ns, &error) ||
        tct_open(POLICY_TABLE, &runtime, &error) || tct_handle_signals(runtime, &error) ||
        tct_stage_bind(runtime, "policy", &policy, &error) ||
        tct_writer_open(runtime, "observation", sizeof(float[MLP_INPUTS]), &robot.observations, &error) ||
        tct_reader_open(runtime, "action", sizeof(float[MLP_OUTPUTS]), &robot.actions, &error) ||
        tct_bind(runtime, "servo.observe", observe, &robot, &error) ||
        tct_bind(runtime, "servo.control", control, &robot, &error) || tct_start_for(runtime, duration_ns, &error) ||
        tct_wait(runtime, -1, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        print_outcome(runtime, &robot);
    return tct_close(runtime) != TCT_OK || failed;
}
