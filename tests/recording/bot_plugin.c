/* The tasks of the table in bot.h. `sense` writes its slot, and `control` a count of its own runs with `gain` times
 * what it read. BOT_MODE may have `control` do one thing more, from slot 30 on:
 *
 *   flip     change the lowest bit of the count
 *   silent   write nothing
 *   error    return 7
 *   fault    latch a fault
 *   crash    abort
 *   hang     print "hanging", and never return
 *   slow     print "slow", and take 10 ms of real time in each tick
 *
 * With "refuse", its start hook fails. */
#include "bot_state.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/tactus.h>
#include <unistd.h>

static struct tct_runtime *own_runtime;
static struct tct_writer *sensor_writer, *state_writer;
static struct tct_reader *sensor_reader;
static const char *mode;
static double gain;
static uint64_t runs;

static bool is_told_to(const char *what, const struct tct_tick *tick)
{
    return tick->slot >= 30 && strcmp(mode, what) == 0;
}

static int sense(const struct tct_tick *tick, void *context)
{
    return (int)tct_writer_write(sensor_writer, &(double){(double)tick->slot});
}

static void misbehave(const struct tct_tick *tick)
{
    if (is_told_to("fault", tick))
        tct_fault(own_runtime, 1, "it fell");
    if (is_told_to("crash", tick))
        abort();
    if (is_told_to("slow", tick) && dprintf(STDERR_FILENO, "slow\n") > 0)
        usleep(10000);
    if (is_told_to("hang", tick) && dprintf(STDERR_FILENO, "hanging\n") > 0)
        for (;;)
            pause();
}

static int control(const struct tct_tick *tick, void *context)
{
    double sensed = 0;
    tct_reader_read(sensor_reader, &sensed, NULL);
    const struct bot_state state = {(UINT64_MAX - runs++) ^ is_told_to("flip", tick), {0.1, gain * sensed}};
    if (!is_told_to("silent", tick))
        tct_writer_write(state_writer, &state);
    misbehave(tick);
    return is_told_to("error", tick) ? 7 : 0;
}

static int start(void *context)
{
    puts("the bot starts");
    return strcmp(mode, "refuse") == 0;
}

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    own_runtime = runtime;
    mode = getenv("BOT_MODE") ? getenv("BOT_MODE") : "";
    if (tct_writer_open(runtime, "sensor", sizeof(double), &sensor_writer, error) ||
        tct_reader_open(runtime, "sensor", sizeof(double), &sensor_reader, error) ||
        tct_writer_open(runtime, "state", sizeof(struct bot_state), &state_writer, error) ||
        tct_param_bind(runtime, "servo", "gain", &gain, sizeof gain, error) ||
        tct_state_keep(runtime, "servo", "runs", &runs, sizeof runs, error) ||
        tct_bind(runtime, "servo.sense", sense, NULL, error) ||
        tct_bind_hooks(runtime, "servo.control", &(struct tct_binding){.run = control, .start = start}, error))
        return error->status;
    return TCT_OK;
}
