/* Each line is one message to a runtime's socket, after a proper greeting. Whatever they are, every reply is one that a
 * peer can read, a refusal has its reason, and the parameters stay within their bounds and read back as they print. The
 * runtime is on virtual time and this thread serves its socket, so timing plays no part. */
#include "fuzz.h"

#include "runtime/manager.h"

#include <errno.h>
#include <string.h>

static const char table[] = "tactus: 1\nname: fuzz\nrearm: operator\npool: {capacity: 1}\n"
                            "types: {leg: {kp: float32, kd: 'int16[<=3]', on: bool, note: 'string<=8'}}\n"
                            "params: {kp: {type: float64, min: 0, max: 100}, legs: {type: 'leg[2]', max: 50}}\n"
                            "commands: [{name: stand, cycle: servo, type: leg}, {name: sit, cycle: servo}]\n"
                            "cycles: [{name: servo, rate: 1kHz, queue: {capacity: 2}}]\n";

static char directory[] = "/tmp/tactus-fuzz-XXXXXX";
static struct server server;

static struct tct_runtime *runtime;
static char *defaults;
static double kp;

static void close_all(void)
{
    server_close(&server);
    tct_close(runtime);
    rmdir(directory);
}

static int fail_if_told(void *context, const void *args, void *result)
{
    return context && *(const float *)args > 1;
}

static void open_and_listen(void)
{
    REQUIRE(mkdtemp(directory) && setenv("TACTUS_SHM_DIR", directory, true) == 0);
    REQUIRE(tct_sim_open(file_with(table, strlen(table)), &runtime, NULL) == TCT_OK);
    REQUIRE(tct_command_bind(runtime, "stand", fail_if_told, runtime, NULL) == TCT_OK);
    REQUIRE(tct_command_bind(runtime, "sit", fail_if_told, NULL, NULL) == TCT_OK);
    REQUIRE(tct_param_bind(runtime, "servo", "kp", &kp, sizeof kp, NULL) == TCT_OK);
    REQUIRE(tct_params_get(runtime, TCT_FORMAT_YAML, &defaults, NULL) == TCT_OK);
    const struct server_setup setup = requests_setup(manager_of(runtime));
    REQUIRE(server_open(&server, &setup, NULL) == TCT_OK && atexit(close_all) == 0);
}

/* Opening takes far longer than an input does, so one runtime serves them all. */
static void undo_previous_input(void)
{
    REQUIRE(tct_rearm(runtime, NULL) == TCT_OK && tct_params_set(runtime, defaults, NULL) == TCT_OK);
    if (tct_stop_is_pending(runtime))
        tct_stop(runtime, NULL);
    while (tct_start(runtime, NULL) == TCT_CANCELLED)
        continue;
}

static void exchange(int fd, const void *bytes, size_t size)
{
    hal_socket_send(fd, &(struct hal_message){(void *)bytes, size});
    for (int turn = 0; turn < 2; turn++) {
        server_turn(&server, 0);
        tct_sim_advance(runtime, TCT_MS);
    }
    struct reply reply;
    struct tct_error refusal;
    int failure;
    while (!(failure = wire_receive_reply(fd, &(json_int_t){0}, &reply, &refusal))) {
        REQUIRE(refusal.status == TCT_OK || *refusal.message);
        reply_clear(&reply);
    }
    REQUIRE(failure == EAGAIN);
}

static void check_round_trip(void)
{
    char *before;
    char *after;
    REQUIRE(tct_params_get(runtime, TCT_FORMAT_YAML, &before, NULL) == TCT_OK);
    REQUIRE(tct_params_set(runtime, before, NULL) == TCT_OK);
    REQUIRE(tct_params_get(runtime, TCT_FORMAT_YAML, &after, NULL) == TCT_OK && strcmp(before, after) == 0);
    free(before);
    free(after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!runtime)
        open_and_listen();
    undo_previous_input();
    int fd;
    REQUIRE(address_connect(directory, "fuzz", &fd, &(struct hal_credentials){0}, NULL) == TCT_OK);
    char hello[128];
    snprintf(hello, sizeof hello, "{\"id\":1,\"op\":\"hello\",\"version\":\"%s\",\"layout\":%d,\"program\":\"\"}",
             TCT_VERSION, PEERS_LAYOUT);
    exchange(fd, hello, strlen(hello));
    for (size_t at = 0, lines = 0; at < size && lines < 16; lines++) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        const size_t length = end ? (size_t)(end - data) - at : size - at;
        exchange(fd, data + at, length);
        REQUIRE(kp >= 0 && kp <= 100);
        at += length + 1;
    }
    check_round_trip();
    close(fd);
    server_turn(&server, 0);
    return 0;
}
