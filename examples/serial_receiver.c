/* A worker reads setpoints from a serial port, one number a line, and dispatches each to a 1 kHz cycle.
 *
 *     serial_receiver /dev/ttyUSB0
 *
 * It ends on Ctrl-C or when the port goes away. The blocking reads never touch the loop. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <tactus/tactus.h>
#include <termios.h>
#include <unistd.h>

static struct tct_runtime *runtime;
static double setpoint; /* only the loop's thread touches it while that runs */

struct receiver {
    int fd;
    char line[64];
    size_t length; /* runs past the buffer for a line that is too long */
    uint64_t garbled;
};

static int apply(void *context, const void *args, void *result)
{
    setpoint = *(const double *)args;
    return 0;
}

static void end_line(struct receiver *receiver)
{
    size_t length = receiver->length;
    receiver->length = 0;
    if (length == 0)
        return;
    char *end = NULL;
    double value = NAN;
    if (length < sizeof receiver->line) {
        receiver->line[length] = '\0';
        value = strtod(receiver->line, &end);
    }
    if (!isfinite(value) || end != receiver->line + length) {
        receiver->garbled++;
        return;
    }
    const struct tct_task_options options = {.intent = TCT_INTENT_REALTIME_QUEUE, .preferred_executor = "servo"};
    tct_dispatch_auto(runtime, &options, &(struct tct_task){.run = apply, .args = &value, .args_size = sizeof value});
}

static int receive(void *context, const struct tct_stop_token *stop)
{
    struct receiver *receiver = context;
    struct pollfd watched[] = {{receiver->fd, POLLIN, 0}, {tct_stop_fd(stop), POLLIN, 0}};
    while (poll(watched, 2, -1) > 0 && !tct_stop_requested(stop)) {
        char bytes[256];
        ssize_t count = read(receiver->fd, bytes, sizeof bytes);
        if (count <= 0) { /* a port that has hung up polls ready for ever */
            tct_request_stop(runtime);
            return count < 0 ? errno : ENODEV;
        }
        for (ssize_t i = 0; i < count; i++) {
            if (bytes[i] == '\n' || bytes[i] == '\r')
                end_line(receiver);
            else if (receiver->length++ < sizeof receiver->line)
                receiver->line[receiver->length - 1] = bytes[i];
        }
    }
    return 0;
}

static int open_port(const char *path)
{
    struct termios mode;
    int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || tcgetattr(fd, &mode) != 0)
        return -1;
    cfmakeraw(&mode);
    cfsetspeed(&mode, B115200);
    return tcsetattr(fd, TCSANOW, &mode) == 0 ? fd : -1;
}

int main(int argc, char **argv)
{
    static struct receiver receiver; /* static, since a worker that is stuck would outlive main */
    receiver.fd = argc == 2 ? open_port(argv[1]) : -1;
    if (receiver.fd < 0) {
        fprintf(stderr, argc == 2 ? "cannot open the port: %m\n" : "usage: serial_receiver PORT\n");
        return 2;
    }
    const struct tct_cycle_config servo = {.name = "servo", .period_ns = TCT_MS};
    const struct tct_table table = {.realtime = TCT_REALTIME_BEST_EFFORT, .cycles = &servo, .cycle_count = 1};
    const struct tct_worker_config config = {.name = "serial", .run = receive, .context = &receiver};
    struct tct_worker worker;
    struct tct_error error;
    if (tct_open_table(&table, TCT_TIME_REAL, &runtime, &error) || tct_handle_signals(runtime, &error) ||
        tct_start(runtime, &error) || tct_start_worker(runtime, &config, &worker, &error)) {
        fprintf(stderr, "%s\n", error.message);
        tct_close(runtime);
        return 1;
    }
    fprintf(stderr, "listening\n");

    struct tct_queue_stats queue;
    while (tct_wait(runtime, 100 * TCT_MS, NULL) == TCT_TIMED_OUT)
        if (tct_queue_stats_read(runtime, "servo", &queue) == TCT_OK)
            fprintf(stderr, "\r%" PRIu64 " applied ", queue.executed);

    struct tct_worker_status status;
    tct_worker_status_read(runtime, worker, &status);
    tct_queue_stats_read(runtime, "servo", &queue);
    if (tct_close(runtime) != TCT_OK) {
        fprintf(stderr, "the worker has not returned, and may still be using the port\n");
        return 1;
    }
    close(receiver.fd);
    printf("setpoint %g after %" PRIu64 " applied, %" PRIu64 " dropped, %" PRIu64 " garbled; %s\n", setpoint,
           queue.executed, queue.dropped.full + queue.dropped.at_stop, receiver.garbled,
           status.state == TCT_WORKER_FAILED ? "the port went away" : "stopped");
    return status.state == TCT_WORKER_FAILED;
}
