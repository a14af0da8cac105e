/* A plugin that binds the task of configs/minimal.yaml:
 *
 *     tactus run configs/minimal.yaml --plugin build/release/lib/example_plugin.so --for 2s
 */
#include <tactus/tactus.h>

struct odometer {
    int64_t travelled_ns;
};

static int reset(void *context)
{
    *(struct odometer *)context = (struct odometer){0};
    return 0;
}

static int advance(const struct tct_tick *tick, void *context)
{
    struct odometer *odometer = context;
    odometer->travelled_ns += tick->dt_ns;
    return 0;
}

/* Hooks run outside the ticks, so they may print. */
static void tell(void *context)
{
    const struct odometer *odometer = context;
    printf("dt added up to %s\n", tct_duration_format(odometer->travelled_ns).text);
}

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    static struct odometer odometer;
    const struct tct_binding binding = {.run = advance, .context = &odometer, .start = reset, .stop = tell};
    return tct_bind_hooks(runtime, "servo.control", &binding, error);
}
