/* The shared objects that --plugin names. */
#include "run/plugins.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum exit_status load_plugin(struct tct_runtime *runtime, const char *name)
{
    char path[PATH_MAX]; /* in full, so that its symbols can still be found after a chdir */
    if (!realpath(name, path))
        return CLI_FAIL(EXIT_USAGE, "tactus: --plugin %s: %m", name);
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin)
        return CLI_FAIL(EXIT_USAGE, "tactus: --plugin: %s", dlerror());
    void *symbol = dlsym(plugin, TCT_PLUGIN_SYMBOL);
    if (!symbol)
        return CLI_FAIL(EXIT_USAGE,
                        "tactus: --plugin %s: it has no tct_plugin_bind for Tactus " TCT_VERSION
                        "; define that, and build it with this version's <tactus/plugin.h>",
                        name);

    enum tct_status (*bind)(struct tct_runtime *, struct tct_error *);
    memcpy(&bind, &symbol, sizeof bind);
    struct tct_error error = {0};
    enum tct_status status = bind(runtime, &error);
    if (status == TCT_OK)
        return EXIT_DONE;
    return CLI_FAIL(EXIT_USAGE, "tactus: --plugin %s: %s%s", name,
                    *error.message ? error.message : tct_status_text(status),
                    status == TCT_NOT_RUNNING ? "; start work from a task's start hook" : "");
}

/* A plugin may fail because Ctrl-C interrupted it. The start is then cancelled, so no task runs half bound. */
enum exit_status plugins_load(struct tct_runtime *runtime, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count && !tct_stop_is_pending(runtime); i++) {
        const enum exit_status status = load_plugin(runtime, names[i]);
        if (status != EXIT_DONE && !tct_stop_is_pending(runtime))
            return status;
    }
    return EXIT_DONE;
}

enum exit_status plugins_reserve_output(bool is_exclusive, FILE **out)
{
    *out = cli_stream(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!*out || (is_exclusive && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
        return CLI_FAIL(EXIT_FAILED, "tactus: cannot use standard output: %m");
    return EXIT_DONE;
}

/* A stuck task may hold the lock of stdout, and is not waited for. */
void plugins_flush_output(void)
{
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
}
