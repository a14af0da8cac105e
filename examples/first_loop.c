/* A 1 kHz loop, a command sent to it, and its counters. Run it from the top of the source tree. */
#include <tactus/tactus.h>

static double position, target; /* only the loop's thread touches them */

static int control(const struct tct_tick *tick, void *context)
{
    position += 10 * (target - position) * (double)tick->dt_ns * 1e-9;
    return 0;
}

static int set_target(void *context, const void *args, void *result)
{
    target = *(const double *)args;
    return 0;
}

int main(void)
{
    struct tct_runtime *runtime;
    struct tct_error error;
    if (tct_open("configs/minimal.yaml", &runtime, &error) || tct_handle_signals(runtime, &error) ||
        tct_bind(runtime, "servo.control", control, NULL, &error) || tct_start_for(runtime, TCT_S, &error)) {
        fprintf(stderr, "%s\n", error.message);
        tct_close(runtime);
        return 1;
    }
    double goal = 0.5;
    struct tct_task_options to_servo = {.intent = TCT_INTENT_REALTIME_QUEUE, .preferred_executor = "servo"};
    struct tct_task command = {.run = set_target, .args = &goal, .args_size = sizeof goal};
    if (!tct_dispatch_auto(runtime, &to_servo, &command).accepted)
        fprintf(stderr, "the command was refused\n");

    tct_wait(runtime, -1, NULL); /* for the second to pass, or for Ctrl-C */
    tct_report_json(runtime, stdout);
    if (tct_close(runtime) != TCT_OK)
        return 1; /* a task is stuck, and may still be using its state */
    fprintf(stderr, "position %.3f\n", position);
    return 0;
}
