/* A plugin for the tests: binds five tasks whose hooks write their names to standard output. With PLUGIN_MODE "fail"
 * the third start hook fails; with "hang" the first task never returns. */
#include <stdlib.h>
#include <string.h>
#include <tactus/tactus.h>
#include <unistd.h>

static const char *mode;

static int run(const struct tct_tick *tick, void *name)
{
    while (strcmp(mode, "hang") == 0)
        pause();
    return 0;
}

static int start(void *name)
{
    if (strcmp(mode, "fail") == 0 && strcmp(name, "c.3") == 0)
        return 1;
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
    mode = getenv("PLUGIN_MODE") ? getenv("PLUGIN_MODE") : "";
    enum tct_status status = TCT_OK;
    for (size_t i = 0; i < 5 && status == TCT_OK; i++)
        status = tct_bind_hooks(runtime, names[i], &(struct tct_binding){run, names[i], start, stop}, error);
    return status;
}
