/* A plugin for the tests: binds five tasks whose hooks write their names to standard output. PLUGIN_MODE may be:
 *
 *   fail         the third start hook fails
 *   hang         the first task never returns
 *   crash        the second task aborts in slot 20 or the next that runs
 *   log          every task logs a long line in every tick
 *   slow-bind    binding writes "waiting", waits for a stop, and fails
 *   slow-start   the third start hook does the same */
#include <stdlib.h>
#include <string.h>
#include <tactus/tactus.h>
#include <unistd.h>

static const char *mode;
static struct tct_runtime *own_runtime;

static void await_stop(void)
{
    dprintf(STDOUT_FILENO, "waiting");
    while (!tct_stop_is_pending(own_runtime))
        usleep(1000);
}

static int run(const struct tct_tick *tick, void *name)
{
    while (strcmp(mode, "hang") == 0)
        pause();
    if (strcmp(mode, "crash") == 0 && strcmp(name, "c.2") == 0 && tick->slot >= 20)
        abort();
    if (strcmp(mode, "log") == 0)
        tct_log(own_runtime, "%80s", "joint state");
    return 0;
}

static int start(void *name)
{
    if (strcmp(mode, "fail") == 0 && strcmp(name, "c.3") == 0)
        return 1;
    if (strcmp(mode, "slow-start") == 0 && strcmp(name, "c.3") == 0) {
        await_stop();
        return 1;
    }
    dprintf(STDOUT_FILENO, "+%s", (const char *)name);
    return 0;
}

/* Slow, so that a second signal arrives during the stop. */
static void stop(void *name)
{
    dprintf(STDOUT_FILENO, "-%s", (const char *)name);
    usleep(20000);
}

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    static char names[][4] = {"c.1", "c.2", "c.3", "c.4", "c.5"};
    const char *given = getenv("PLUGIN_MODE");
    mode = given ? given : "";
    own_runtime = runtime;
    if (strcmp(mode, "slow-bind") == 0) {
        await_stop();
        return TCT_IO_ERROR;
    }
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < 5 && status == TCT_OK; i++)
        status = tct_bind_hooks(runtime, names[i], &(struct tct_binding){run, names[i], start, stop}, error);
    return status;
}
