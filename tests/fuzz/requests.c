/* Each line is one message to a runtime's socket, after a proper greeting. Whatever they are, every reply is one that a
 * peer can read, a refusal has its reason, and the parameters stay within their bounds and read back as they print. The
 * runtime is on virtual time and this thread serves its socket, so an input always does the same. */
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

static void remove_directory(void)
{
    rmdir(directory);
}

static int fail_if_told(void *context, const void *args, void *result)
{
    return context && *(const float *)args > 1;
}

static struct tct_runtime *open_and_listen(void)
{
    static bool has_directory;
    REQUIRE(has_directory || (mkdtemp(directory) && atexit(remove_directory) == 0));
    has_directory = true;
    struct tct_runtime *runtime;
    REQUIRE(setenv("TACTUS_SHM_DIR", directory, true) == 0);
    REQUIRE(tct_sim_open(file_with(table, strlen(table)), &runtime, NULL) == TCT_OK);
    REQUIRE(tct_command_bind(runtime, "stand", fail_if_told, runtime, NULL) == TCT_OK);
    REQUIRE(tct_command_bind(runtime, "sit", fail_if_told, NULL, NULL) == TCT_OK);
    const struct server_setup setup = requests_setup(manager_of(runtime));
    REQUIRE(server_open(&server, &setup, NULL) == TCT_OK);
    return runtime;
}

static void exchange(struct tct_runtime *runtime, int fd, const void *bytes, size_t size)
{
    hal_socket_send(fd, &(struct hal_message){(void *)bytes, size});
    for (int turn = 0; turn < 3; turn++) {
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

static void check_round_trip(struct tct_runtime *runtime)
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
    struct tct_runtime *runtime = open_and_listen();
    double kp;
    int fd;
    REQUIRE(tct_param_bind(runtime, "servo", "kp", &kp, sizeof kp, NULL) == TCT_OK &&
            tct_start(runtime, NULL) == TCT_OK);
    REQUIRE(address_connect(directory, "fuzz", &fd, &(struct hal_credentials){0}, NULL) == TCT_OK);
    char hello[128];
    snprintf(hello, sizeof hello, "{\"id\":1,\"op\":\"hello\",\"version\":\"%s\",\"layout\":%d,\"program\":\"\"}",
             TCT_VERSION, PEERS_LAYOUT);
    exchange(runtime, fd, hello, strlen(hello));
    for (size_t at = 0, lines = 0; at < size && lines < 16; lines++) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        const size_t length = end ? (size_t)(end - data) - at : size - at;
        exchange(runtime, fd, data + at, length);
        REQUIRE(kp >= 0 && kp <= 100);
        at += length + 1;
    }
    check_round_trip(runtime);
    close(fd);
    server_close(&server);
    REQUIRE(tct_close(runtime) == TCT_OK);
    return 0;
}
