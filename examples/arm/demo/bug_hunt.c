/* Runs the controller that has the planted bug, and then finds the bug with the commands that a team would use. */
#include "demo.h"

#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Leaves the working directory out of a path, so that the commands are short to read. */
static const char *shortened(const char *path)
{
    char here[PATH_MAX];
    const size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    return length > 0 && strncmp(path, here, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

/* Prints the reason and the command, runs it, and returns whether it had that exit status. */
static bool tactus(const char *reason, int wanted, const char *const *words)
{
    printf("\n%s\n$", reason);
    for (const char *const *word = words; *word; word++)
        printf(" %s", *word);
    putchar('\n');
    pid_t pid;
    int status;
    if (posix_spawn(&pid, ARM_TACTUS, NULL, NULL, (char *const *)words, environ) == 0 &&
        waitpid(pid, &status, 0) == pid && status == W_EXITCODE(wanted, 0))
        return true;
    fprintf(stderr, "That should have had the exit status %d.\n", wanted);
    return false;
}

#define TACTUS(reason, wanted, ...) tactus(reason, wanted, (const char *const[]){"tactus", __VA_ARGS__, NULL})

static bool investigate(const char *recording, const char *page)
{
    return TACTUS("Plot the signals, with a close-up of the fault.", 0, "report", recording, "-o", page) &&
           TACTUS("The controller that ran does the same again, to the bit.", 0, "replay", recording, "--plugin",
                  shortened(ARM_BUGGY_PLUGIN)) &&
           TACTUS("The build without the bug parts from it at the tick where the bug struck.", 1, "replay", recording,
                  "--plugin", shortened(ARM_PLUGIN));
}

int hunt_bug(struct script script, bool is_virtual)
{
    char folder[] = ARM_BUILD_DIR "/arm-XXXXXX";
    if (!mkdtemp(folder)) {
        perror(folder);
        return 3;
    }
    char recording[sizeof folder + sizeof "/fall.mcap"];
    char page[sizeof recording];
    snprintf(recording, sizeof recording, "%s/fall.mcap", shortened(folder));
    snprintf(page, sizeof page, "%s/fall.html", shortened(folder));

    script.recording = recording;
    if ((is_virtual ? run_in_lockstep(script) : run_processes(script)) != 1) {
        fputs("The run did not end in a fault, so there is nothing to look into. The bug strikes after 2.147s.\n",
              stderr);
        unlink(recording);
        rmdir(folder);
        return 3;
    }
    if ((!is_virtual && !TACTUS("The controller has left its black box behind.", 0, "dump", "arm", "-o", recording)) ||
        !investigate(recording, page))
        return 3;
    printf("\nThat is 2^31 ns on the driver's clock: see `nanoseconds` in controller.c. The plots are in %s.\n", page);
    return 0;
}
