/* A message from a ROS node to a controller and back, through the bridge, and with a controller that calls Cyclone DDS
 * itself. Then a loop's release beside a bridge. Every participant has the bridge's own settings, on the loopback. */
#include "bench.h"
#include "bridge/network.h"
#include "bridge_types.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct payload {
    const char *title, *name;
    const dds_topic_descriptor_t *descriptor;
    const char *field;
    size_t trips;
} payloads[] = {
    {"64 B", "small", &bench_msg_dds__Small__desc, "uint8[64]", 4000},
    {"1 MiB", "large", &bench_msg_dds__Large__desc, "uint8[1048576]", 200},
};

struct node {
    struct ros_settings settings;
    struct network network;
    dds_entity_t reader, writer, waitset;
};

static void join(struct node *node, const struct payload *payload, const char *from, const char *to)
{
    struct tct_error error;
    if (!settings_read(&node->settings, NULL, &error) || !network_open(&node->network, &node->settings, 0, &error))
        die("%s", error.message);
    const dds_entity_t participant = node->network.participant;
    dds_qos_t *qos = dds_create_qos();
    dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_INFINITY);
    dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, 10);
    node->reader =
        dds_create_reader(participant, dds_create_topic(participant, payload->descriptor, from, NULL, NULL), qos, NULL);
    node->writer =
        dds_create_writer(participant, dds_create_topic(participant, payload->descriptor, to, NULL, NULL), qos, NULL);
    dds_delete_qos(qos);
    node->waitset = dds_create_waitset(participant);
    if (node->writer < 0 ||
        dds_waitset_attach(node->waitset, dds_create_readcondition(node->reader, DDS_ANY_STATE), 0) < 0)
        die("Cyclone DDS has refused the node");
}

static bool receive(const struct node *node, void *value, int64_t timeout_ns)
{
    for (dds_sample_info_t info; dds_waitset_wait(node->waitset, NULL, 0, timeout_ns) > 0;)
        if (dds_take(node->reader, &value, &info, 1, 1) == 1 && info.valid_data)
            return true;
    return false;
}

static void echo_directly(const struct payload *payload)
{
    struct node node;
    join(&node, payload, "rt/ping", "rt/pong");
    for (void *value = malloc(payload->descriptor->m_size);;)
        if (receive(&node, value, DDS_INFINITY))
            dds_write(node.writer, value);
}

/* The table has a channel `in` from /ping, and `out` to /pong. */
static struct tct_runtime *open_controller(const struct payload *payload, tct_tick_fn *task, void *context)
{
    const struct tct_type_config type = {payload->name, &(struct tct_field_config){"data", payload->field}, 1};
    const struct tct_channel_config channels[] = {
        {"in", TCT_CHANNEL_LATEST, .type = type.name, .max_age_ns = TCT_S,
         .ros = {.subscribe = "/ping", .reliability = TCT_ROS_RELIABLE}},
        {"out", TCT_CHANNEL_LATEST, .type = type.name, .ros.publish = "/pong"},
    };
    const struct tct_table table = {LOOP_RUNTIME,         .types = &type,     .type_count = 1,
                                    .channels = channels, .channel_count = 2, .ros.package = "bench"};
    if (task)
        return open_loop_in(table, (struct tct_cycle_config){.period_ns = TCT_MS}, task, context);
    struct tct_runtime *runtime;
    struct tct_error error;
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    return runtime;
}

static void echo_through_channels(const struct payload *payload)
{
    struct tct_runtime *runtime = open_controller(payload, NULL, NULL);
    struct tct_reader *in;
    struct tct_writer *out;
    must(tct_reader_open(runtime, "in", payload->descriptor->m_size, &in, NULL), NULL);
    must(tct_writer_open(runtime, "out", payload->descriptor->m_size, &out, NULL), NULL);
    for (;;)
        if (tct_reader_wait(in, -1, tct_writer_borrow(out), NULL) == TCT_OK)
            tct_writer_publish(out, TCT_NOW);
}

static pid_t start_bridge(void)
{
    const pid_t pid = fork_helper();
    if (pid != 0)
        return pid;
    use_all_cpus(true);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    execl(BUILD_DIR "/bin/tactus-bridge", "tactus-bridge", LOOP_RUNTIME, NULL);
    _exit(1);
}

static void end(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static bool make_trip(const struct node *node, const struct payload *payload, unsigned char *value, size_t trip,
                      int64_t timeout_ns)
{
    unsigned char *last = value + payload->descriptor->m_size - sizeof trip;
    memcpy(last, &trip, sizeof trip);
    dds_write(node->writer, value);
    memset(last, 0, sizeof trip);
    while (receive(node, value, timeout_ns))
        if (memcmp(last, &trip, sizeof trip) == 0)
            return true;
    return false;
}

static void time_trips(json_t *figures, const struct payload *payload, bool is_bridged)
{
    const pid_t echo = fork_helper();
    if (echo == 0)
        (is_bridged ? echo_through_channels : echo_directly)(payload);
    const pid_t bridge = is_bridged ? start_bridge() : 0;
    struct node node;
    join(&node, payload, "rt/pong", "rt/ping");
    unsigned char *value = calloc(1, payload->descriptor->m_size);
    double *samples = calloc(payload->trips, sizeof *samples);
    size_t trip = 0;
    for (size_t answered = 0; answered < 20; answered += make_trip(&node, payload, value, ++trip, 100 * TCT_MS))
        if (trip > 200)
            die("the other side does not answer");
    for (size_t i = 0; i < payload->trips; i++) {
        const int64_t began_ns = now_ns();
        if (!make_trip(&node, payload, value, ++trip, 5 * TCT_S))
            die("a message was lost");
        samples[i] = (double)(now_ns() - began_ns);
    }
    network_close(&node.network);
    if (is_bridged)
        end(bridge);
    end(echo);

    char side[32];
    snprintf(side, sizeof side, "%s, %s,", is_bridged ? "bridge" : "direct", payload->title);
    add_figure(figures, side, "p50 ns", quantile(samples, payload->trips, 0.5));
    add_figure(figures, side, "p99 ns", quantile(samples, payload->trips, 0.99));
    free(samples);
    free(value);
}

/* A node that subscribes, and publishes as fast as it is answered. */
static void chatter(const struct payload *payload)
{
    struct node node;
    join(&node, payload, "rt/pong", "rt/ping");
    for (void *value = calloc(1, payload->descriptor->m_size);; receive(&node, value, TCT_MS))
        dds_write(node.writer, value);
}

struct ends {
    struct tct_reader *in;
    struct tct_writer *out;
    size_t received;
};

static int exchange(const struct tct_tick *tick, void *context)
{
    (void)tick;
    struct ends *ends = context;
    struct tct_sample sample = {0};
    tct_reader_read(ends->in, tct_writer_borrow(ends->out), &sample);
    ends->received += sample.is_new;
    return (int)tct_writer_publish(ends->out, TCT_NOW);
}

static void time_loop(json_t *figures, bool is_bridged)
{
    const size_t slots = 3000;
    const pid_t node = is_bridged ? fork_helper() : -1;
    if (node == 0)
        chatter(payloads);
    const pid_t bridge = is_bridged ? start_bridge() : -1;
    struct ends ends = {0};
    struct tct_runtime *runtime = open_controller(payloads, exchange, &ends);
    must(tct_reader_open(runtime, "in", payloads->descriptor->m_size, &ends.in, NULL), NULL);
    must(tct_writer_open(runtime, "out", payloads->descriptor->m_size, &ends.out, NULL), NULL);
    if (is_bridged)
        must(tct_reader_wait(ends.in, 10 * TCT_S, tct_writer_borrow(ends.out), NULL), NULL);
    const struct tct_cycle_stats stats = run_loop(runtime, TCT_MS, slots);
    if (is_bridged) {
        end(bridge);
        end(node);
        if (ends.received < slots / 2)
            die("the bridge was not carrying messages");
    }
    const char *side = is_bridged ? "loop with a bridge," : "loop alone,";
    add_figure(figures, side, "release p99 ns", (double)stats.latency_ns.p99);
    add_figure(figures, side, "tick p99 ns", (double)stats.exec_ns.p99);
}

static void one_round(json_t *figures)
{
    setenv("ROS_LOCALHOST_ONLY", "1", true);
    setenv("ROS_DOMAIN_ID", "49", true);
    use_all_cpus(true);
    for (const struct payload *payload = payloads; payload < payloads + sizeof payloads / sizeof *payloads; payload++) {
        time_trips(figures, payload, false);
        time_trips(figures, payload, true);
    }
    use_all_cpus(false);
    time_loop(figures, false);
    time_loop(figures, true);
}

const struct benchmark bridge_round_trip = {
    "bridge",
    "a message from a DDS node to a controller and back, and a 1 kHz loop beside the bridge",
    true,
    one_round,
    (const struct target[]){
        {"bridge, 64 B, p50 ns", "direct, 64 B, p50 ns", 1.3, false},
        {"bridge, 1 MiB, p50 ns", "direct, 1 MiB, p50 ns", 1.3, false},
        {"loop with a bridge, release p99 ns", "loop alone, release p99 ns", 1.2, false},
        {0},
    },
};
