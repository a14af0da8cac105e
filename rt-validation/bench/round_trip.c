/* A value to another process on another core and back. The transports take turns in short batches, in the same two
 * processes, since the time that a cache line takes to cross changes as a hypervisor moves its CPUs about. */
#include "bench.h"
#include "peers.h"
#include "transport.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BATCHES = 60,
    TRIPS = 200,        /* in a batch that polls */
    ASLEEP_NS = 100000, /* before each blocking trip, or a quick echo would never get as far as sleeping */
    SIZES = 2,
    MOST_TRANSPORTS = 8,
};

static const size_t sizes[SIZES] = {64, TRANSPORT_MAX_SIZE};

/* The floor: a count, and the value right behind it. It is safe only while the two sides take turns. */
struct mailbox {
    alignas(128) _Atomic uint32_t sent;
    alignas(16) unsigned char value[TRANSPORT_MAX_SIZE];
};

static struct {
    struct mailbox mailboxes[2];
    double trip_ns[SIZES][MOST_TRANSPORTS][BATCHES];
} * shared;

static uint32_t received;
static int sockets[2];
static struct tct_runtime *runtime;
static struct tct_peer *peer;

static void bare_open(struct end *end)
{
    end->in = &shared->mailboxes[!end->side];
    end->out = &shared->mailboxes[end->side];
}

static void bare_send(const struct end *end, const void *value)
{
    struct mailbox *out = end->out;
    memcpy(out->value, value, end->size);
    atomic_store_explicit(&out->sent, received + (end->side == CALLER), memory_order_release);
    if (end->blocks)
        syscall(SYS_futex, &out->sent, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void bare_receive(const struct end *end, void *value)
{
    struct mailbox *in = end->in;
    while (atomic_load_explicit(&in->sent, memory_order_acquire) == received)
        if (end->blocks)
            syscall(SYS_futex, &in->sent, FUTEX_WAIT, received, NULL, NULL, 0);
    received++;
    memcpy(value, in->value, end->size);
}

static void socket_open(struct end *end)
{
    (void)end;
}

static void socket_send(const struct end *end, const void *value)
{
    if (send(sockets[end->side], value, end->size, 0) < 0)
        die("cannot send");
}

static void socket_receive(const struct end *end, void *value)
{
    while (recv(sockets[end->side], value, end->size, end->blocks ? 0 : MSG_DONTWAIT) < 0)
        continue;
}

static void add_channel(const char *name, const struct end *end, enum tct_share share)
{
    char type[32];
    snprintf(type, sizeof type, "uint8[%zu]", end->size);
    const struct tct_channel_config config = {name, (enum tct_channel_kind)end->variant, .type = type, .share = share};
    struct tct_error error;
    must(tct_channel_add(runtime, &config, &error), &error);
}

/* The caller owns both channels, as a controller does with a policy in another process. */
static void tactus_open(struct end *end)
{
    char ping[32];
    char pong[32];
    snprintf(ping, sizeof ping, "ping_%zu_%d_%d", end->size, end->variant, end->blocks);
    snprintf(pong, sizeof pong, "pong_%zu_%d_%d", end->size, end->variant, end->blocks);
    struct tct_reader *reader;
    struct tct_writer *writer;
    struct tct_error error;
    if (end->side == CALLER) {
        add_channel(pong, end, TCT_SHARE_WRITE);
        must(tct_reader_open(runtime, pong, end->size, &reader, &error), &error);
        add_channel(ping, end, TCT_SHARE_READ);
        must(tct_writer_open(runtime, ping, end->size, &writer, &error), &error);
    } else {
        while (tct_peer_reader_open(peer, ping, end->size, &reader, &error) == TCT_NOT_FOUND)
            usleep(1000);
        must(tct_peer_writer_open(peer, pong, end->size, &writer, &error), &error);
    }
    end->in = reader;
    end->out = writer;
}

static void tactus_send(const struct end *end, const void *value)
{
    must(tct_writer_write(end->out, value), NULL);
}

static void tactus_receive(const struct end *end, void *value)
{
    if (end->blocks)
        must(tct_reader_wait(end->in, -1, value, NULL), NULL);
    else
        while (tct_reader_wait(end->in, 0, value, NULL) != TCT_OK)
            continue;
}

static const struct transport transports[MOST_TRANSPORTS] = {
    {"bare", false, 0, bare_open, bare_send, bare_receive},
    {"latest", false, TCT_CHANNEL_LATEST, tactus_open, tactus_send, tactus_receive},
    {"topic", false, TCT_CHANNEL_TOPIC, tactus_open, tactus_send, tactus_receive},
    {"iceoryx", false, 0, iceoryx_open, iceoryx_send, iceoryx_receive},
    {"socket", false, 0, socket_open, socket_send, socket_receive},
    {"bare futex", true, 0, bare_open, bare_send, bare_receive},
    {"latest", true, TCT_CHANNEL_LATEST, tactus_open, tactus_send, tactus_receive},
    {"socket", true, 0, socket_open, socket_send, socket_receive},
};

static void make_trips(const struct transport *transport, const struct end *end, int count)
{
    alignas(64) static unsigned char value[TRANSPORT_MAX_SIZE];
    alignas(64) static unsigned char answer[TRANSPORT_MAX_SIZE];
    for (int trip = 0; trip < count && end->side == ECHO; trip++) {
        transport->receive(end, value);
        transport->send(end, value);
    }
    for (int trip = 0; trip < count && end->side == CALLER; trip++) {
        value[end->size - 1] = ++value[0];
        transport->send(end, value);
        transport->receive(end, answer);
        if (answer[0] != value[0] || answer[end->size - 1] != value[0])
            die("%s gave back another value", transport->name);
    }
}

/* Returns the time of one trip. */
static double time_batch(const struct transport *transport, const struct end *end)
{
    const int at_once = transport->blocks ? 1 : TRIPS;
    const int timings = transport->blocks ? TRIPS / 4 : 1;
    int64_t total_ns = 0;
    make_trips(transport, end, TRIPS / 10);
    for (int i = 0; i < timings; i++) {
        burn(transport->blocks && end->side == CALLER ? ASLEEP_NS : 0);
        const int64_t began_ns = now_ns();
        make_trips(transport, end, at_once);
        total_ns += now_ns() - began_ns;
    }
    return (double)total_ns / (timings * at_once);
}

static void run_size(enum side side, size_t size)
{
    struct end ends[MOST_TRANSPORTS];
    for (size_t i = 0; i < MOST_TRANSPORTS; i++) {
        ends[i] = (struct end){side, sizes[size], transports[i].blocks, .variant = transports[i].variant};
        transports[i].open(&ends[i]);
    }
    make_trips(&transports[0], &ends[0], 1); /* after which the other side has opened all of its ends */
    for (size_t batch = 0; batch < BATCHES; batch++) {
        for (size_t i = 0; i < MOST_TRANSPORTS; i++) {
            const double trip_ns = time_batch(&transports[i], &ends[i]);
            if (side == CALLER)
                shared->trip_ns[size][i][batch] = trip_ns;
        }
    }
}

static void run_side(enum side side)
{
    struct tct_error error;
    if (side == ECHO)
        use_cpu(host.last_cpu);
    must(side == CALLER ? tct_open_table(&(struct tct_table){.name = LOOP_RUNTIME}, TCT_TIME_REAL, &runtime, &error)
                        : tct_peer_open(LOOP_RUNTIME, 5 * TCT_S, &peer, &error),
         &error);
    for (size_t size = 0; size < SIZES; size++)
        run_size(side, size);
    tct_peer_close(peer);
    tct_close(runtime);
}

static void run_both_sides(void)
{
    pid_t pids[2];
    for (int side = CALLER; side <= ECHO; side++) {
        if ((pids[side] = fork_helper()) == 0) {
            run_side((enum side)side);
            exit(EXIT_SUCCESS);
        }
    }
    for (int side = CALLER, status; side <= ECHO; side++)
        if (waitpid(pids[side], &status, 0) < 0 || status != 0)
            die("one side of the round trip has failed");
}

static void one_round(json_t *figures)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        die("cannot make the shared memory or the socket");
    iceoryx_start();
    run_both_sides();
    iceoryx_stop();
    for (size_t size = 0; size < SIZES; size++) {
        for (size_t i = 0; i < MOST_TRANSPORTS; i++) {
            char side[64];
            snprintf(side, sizeof side, "%s, %s, %zu B,", transports[i].name,
                     transports[i].blocks ? "blocking" : "polling", sizes[size]);
            add_figure(figures, side, "ns", quantile(shared->trip_ns[size][i], BATCHES, 0.5));
        }
    }
    close(sockets[CALLER]);
    close(sockets[ECHO]);
    munmap(shared, sizeof *shared);
}

const struct benchmark process_round_trip = {
    "process-round-trip",
    "a value to another process and back",
    false,
    one_round,
    (const struct target[]){
        {"latest, polling, 64 B, ns", "bare, polling, 64 B, ns", 1.5, false},
        {"latest, polling, 4096 B, ns", "bare, polling, 4096 B, ns", 1.2, false},
        {"latest, blocking, 64 B, ns", "bare futex, blocking, 64 B, ns", 1.1, false},
        {"latest, blocking, 4096 B, ns", "bare futex, blocking, 4096 B, ns", 1.1, false},
        {"iceoryx, polling, 64 B, ns", "latest, polling, 64 B, ns", 1, true},
        {"iceoryx, polling, 4096 B, ns", "latest, polling, 4096 B, ns", 1, true},
        {0},
    },
};
