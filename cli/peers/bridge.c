/* tactus bridge: runs tactus-bridge, which is a program of its own so that nothing else links DDS. */
#include "peers/bridge.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#define PROGRAM "tactus-bridge"

enum exit_status bridge_read_arguments(int argc, char **argv, const char **name, const char **interface)
{
    static const struct option options[] = {
        {"interface", required_argument, NULL, 'i'}, {"help", no_argument, NULL, 'h'}, {0}};
    while (cli_next_option(&bridge_command, argc, argv, options) != -1)
        *interface = optarg;
    *name = argv[optind];
    return argc - optind == 1
               ? EXIT_DONE
               : CLI_FAIL(EXIT_USAGE, "tactus bridge: give one runtime's name; see tactus bridge --help");
}

/* Only the one beside this program is sure to have the same version. */
static enum exit_status run_bridge(int argc, char **argv)
{
    const enum exit_status status = bridge_read_arguments(argc, argv, &(const char *){NULL}, &(const char *){NULL});
    if (status != EXIT_DONE)
        return status;
    char own[PATH_MAX] = "";
    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0)
        return CLI_FAIL(EXIT_HOST, "tactus: cannot read /proc/self/exe: %m");
    char path[sizeof own + sizeof PROGRAM];
    snprintf(path, sizeof path, "%s/" PROGRAM, dirname(own));
    argv[0] = path;
    execv(path, argv);
    if (errno != ENOENT)
        return CLI_FAIL(EXIT_HOST, "tactus: cannot run %s: %m", path);
    return CLI_FAIL(EXIT_HOST,
                    "tactus: there is no %s; install the package " PROGRAM ", or build Tactus with Cyclone DDS 0.10",
                    path);
}

const struct command bridge_command = {
    .name = "bridge",
    .summary = "carry channels to and from ROS 2 and other computers",
    .help = "Usage: tactus bridge NAME [--interface DEVICE]\n"
            "\n"
            "Publishes and subscribes to the topics that the runtime NAME's channels name with\n"
            "`ros`, and publishes its counters and fault on /diagnostics, until Ctrl-C. It waits\n"
            "for the runtime, and follows its restarts. It reads ROS_DOMAIN_ID,\n"
            "ROS_AUTOMATIC_DISCOVERY_RANGE, ROS_LOCALHOST_ONLY, ROS_STATIC_PEERS and\n"
            "CYCLONEDDS_URI. DDS is unauthenticated unless it is configured otherwise.\n"
            "\n"
            "  --interface DEVICE   send and listen only there, such as on eth1 or lo\n",
    .run = run_bridge,
};
