/* Runs the arm's parts together, brings it to rest, and prints how it went. Exits 1 after a fault, but for the one
 * that --bug is there to bring about. */
#include "demo.h"

#include <getopt.h>

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"for", required_argument, NULL, 0},     {"fault-at", required_argument, NULL, 1},
        {"kill-at", required_argument, NULL, 2}, {"sim", no_argument, NULL, 's'},
        {"bug", no_argument, NULL, 'b'},         {0}};
    struct script script = {.duration_ns = 10 * TCT_S, .fault_at_ns = TCT_FOREVER, .kill_at_ns = TCT_FOREVER};
    int64_t *const times[] = {&script.duration_ns, &script.fault_at_ns, &script.kill_at_ns};
    struct tct_error error = {0};
    bool is_virtual = false;
    bool is_good = true;
    for (int option; is_good && (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        is_virtual |= option == 's';
        script.has_bug |= option == 'b';
        is_good = option == 's' || option == 'b' ||
                  (option != '?' && tct_duration_parse(optarg, times[option], &error) == TCT_OK);
    }
    const bool has_mishap = script.fault_at_ns != TCT_FOREVER || script.kill_at_ns != TCT_FOREVER;
    if (!is_good || optind < argc || (script.has_bug && has_mishap)) {
        fprintf(stderr, "%s%sUsage: arm [--sim] [--for 10s] [--bug | [--fault-at 2.5s] [--kill-at 2.5s]]\n",
                error.message, *error.message ? "\n" : "");
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (script.has_bug)
        return hunt_bug(script, is_virtual);
    return is_virtual ? run_in_lockstep(script) : run_processes(script);
}
