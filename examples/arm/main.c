/* Runs the controller against the arm, brings it to rest, and prints how it went. Exits 1 after a fault.
 *
 *   arm [--sim] [--for D] [--fault-at D]
 *
 * For real the arm is another process, across loopback UDP. With --sim the two take turns on virtual time. */
#include "controller.h"
#include "plant.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct options {
    bool sim;
    int64_t duration_ns, fault_at_ns;
};

static struct controller controller;
static struct tct_error error;

static bool parse(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {{"sim", no_argument, NULL, 's'},
                                          {"for", required_argument, NULL, 'f'},
                                          {"fault-at", required_argument, NULL, 'a'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        options->sim |= option == 's';
        int64_t *duration_ns = option == 'f' ? &options->duration_ns : &options->fault_at_ns;
        if (option == '?' || (option != 's' && tct_duration_parse(optarg, duration_ns, &error) != TCT_OK))
            return false;
    }
    return optind == argc;
}

static bool start(struct tct_runtime *runtime, int link, const struct options *options)
{
    return controller_bind(&controller, runtime, link, &error) == TCT_OK &&
           tct_start_for(runtime, options->duration_ns, &error) == TCT_OK;
}

/* A socket pair, since its datagrams have arrived by the time that `send` returns. */
static bool run_in_lockstep(struct tct_runtime *runtime, const struct options *options)
{
    int link[2];
    struct plant plant;
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, link) != 0 || !plant_open(&plant, link[1]))
        return false;
    bool started = start(runtime, link[0], options);
    while (started) { /* until the runtime has wound down and stopped itself */
        if (tct_now(runtime) >= options->fault_at_ns)
            tct_fault(runtime, 1, "--fault-at");
        plant_step(&plant);
        if (tct_sim_advance(runtime, PLANT_PERIOD_NS) != TCT_OK)
            break;
    }
    plant_close(&plant);
    return started;
}

/* Starts the plant, and gives a socket that is connected to it once it has spoken, or -1. */
static int start_plant(pid_t *pid)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int link = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(link, any, size) != 0 || getsockname(link, any, &size) != 0)
        return -1;
    char port[8];
    snprintf(port, sizeof port, "%d", ntohs(address.sin_port));
    if (posix_spawn(pid, ARM_PLANT, NULL, NULL, (char *[]){ARM_PLANT, port, NULL}, environ) != 0)
        return -1;
    bool heard = poll(&(struct pollfd){link, POLLIN, 0}, 1, 10000) == 1 &&
                 recvfrom(link, NULL, 0, MSG_PEEK, any, &size) == 0 && connect(link, any, size) == 0;
    return heard ? link : -1;
}

static void stop_on_fault(const struct tct_fault_info *fault, void *runtime)
{
    if (fault->reason == TCT_FAULT_TIMEOUT)
        tct_request_stop(runtime); /* there is no arm left to damp */
}

static bool run_for_real(struct tct_runtime *runtime, const struct options *options)
{
    pid_t plant = 0;
    int link = start_plant(&plant);
    if (link < 0)
        snprintf(error.message, sizeof error.message, "the plant, %s, did not start", ARM_PLANT);
    bool started = link >= 0 && tct_fault_handler(runtime, stop_on_fault, runtime, &error) == TCT_OK &&
                   start(runtime, link, options);
    if (started) {
        printf("The plant is process %d. Kill it to see the timeout fault.\n", plant);
        fflush(stdout);
    }
    if (started && tct_wait(runtime, options->fault_at_ns, NULL) == TCT_TIMED_OUT) {
        tct_fault(runtime, 1, "--fault-at");
        tct_wait(runtime, -1, NULL);
    }
    if (plant > 0 && kill(plant, SIGKILL) == 0)
        waitpid(plant, NULL, 0);
    return started;
}

static void print_results(struct tct_runtime *runtime)
{
    const struct servo *servo = &controller.servo;
    const double *position = servo->measured.position;
    const double *friction = controller.estimator.estimate;
    printf("tracking error: %.3f mrad rms, %.3f mrad at most, over %zu moves\n",
           1e3 * sqrt(servo->error_squares / fmax(servo->error_count, 1)), 1e3 * servo->error_max,
           controller.planner.moves);
    printf("friction estimate: %.2f %.2f %.2f N m s\n", friction[0], friction[1], friction[2]);
    printf("last position: %.17g %.17g %.17g rad\n", position[0], position[1], position[2]);
    printf("last speed: %.6f rad/s\n", top_speed(&servo->measured));
    if (servo->braking.is_done)
        printf("braked from %.3f rad/s to rest in %.3f s\n", servo->braking.top_speed, servo->braking.took_s);
    for (const char *const *name = (const char *const[]){"servo", "estimator", NULL}; *name; name++) {
        struct tct_cycle_stats cycle;
        tct_cycle_stats_read(runtime, *name, &cycle);
        printf("%s: %" PRIu64 " ticks, %" PRIu64 " skipped, %" PRIu64 " deadline misses, %" PRIu64 " commands\n", *name,
               cycle.ticks, cycle.skipped, cycle.deadline_misses, cycle.queue.executed);
    }
    for (struct tct_event event; tct_event_next(runtime, &event) == TCT_OK;)
        if (event.kind == TCT_EVENT_NOT_GRANTED)
            printf("not granted: %s\n", event.message);
}

/* A start that Ctrl-C has cancelled is no failure. */
static bool run(struct tct_runtime *runtime, const struct options *options)
{
    if (tct_handle_signals(runtime, &error) != TCT_OK)
        return false;
    const bool started = (options->sim ? run_in_lockstep : run_for_real)(runtime, options);
    return (started || tct_stop_is_pending(runtime)) && tct_stop(runtime, &error) == TCT_OK;
}

int main(int argc, char **argv)
{
    struct options options = {.duration_ns = 10 * TCT_S, .fault_at_ns = TCT_FOREVER};
    if (!parse(argc, argv, &options)) {
        fprintf(stderr, "%s%sUsage: arm [--sim] [--for 10s] [--fault-at 2.5s]\n", error.message,
                *error.message ? "\n" : "");
        return 2;
    }
    struct tct_runtime *runtime;
    if ((options.sim ? tct_sim_open : tct_open)(ARM_DIR "/arm.yaml", &runtime, &error) != TCT_OK ||
        !run(runtime, &options)) {
        fprintf(stderr, "%s\n", error.message);
        tct_close(runtime);
        return 3;
    }
    print_results(runtime);
    struct tct_fault_info fault;
    bool faulted = tct_fault_read(runtime, &fault) == TCT_OK;
    if (faulted)
        printf("fault (%s): %s\n", tct_fault_reason_name(fault.reason), fault.message);
    return tct_close(runtime) == TCT_OK ? faulted : 3;
}
