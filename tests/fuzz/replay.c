/* A replay comes to an end whatever its entries say, and is identical if they have not been changed.
 *
 * The input is a list of changes to the entries of a real recording, each a place of two bytes and the bits to flip. */
#include "fuzz.h"

#include "record/file/reader.h"
#include "record/transcript.h"

#include <string.h>

static const char TABLE[] =
    "tactus: 1\nname: fuzz\nrecord: {memory: 256KiB}\nparams: {gain: {type: int64, default: 2}}\n"
    "commands: [{name: add, cycle: slow, type: int64}]\n"
    "channels: [{name: a, kind: fifo, type: int64}, {name: b, kind: latest, type: int64}]\n"
    "cycles: [{name: fast, period: 1ms, tasks: [{name: give, replay: true}]},\n"
    "  {name: slow, period: 2ms, tasks: [{name: sum, replay: true}]}]\n";

static struct robot {
    struct tct_runtime *runtime;
    struct tct_writer *a, *b;
    struct tct_reader *from_a;
    uint64_t gain, sum;
} robot;

static int give(const struct tct_tick *tick, void *context)
{
    tct_writer_write(robot.a, &(uint64_t){tick->slot * robot.gain + (uint64_t)tct_now(robot.runtime)});
    return 0;
}

static int sum(const struct tct_tick *tick, void *context)
{
    uint64_t value = 0;
    tct_reader_read(robot.from_a, &value, NULL);
    robot.sum += value;
    tct_writer_write(robot.b, &robot.sum);
    return 0;
}

static int add(void *context, const void *args, void *result)
{
    robot.sum += *(const uint64_t *)args;
    return 0;
}

static void bind_robot(struct tct_runtime *runtime)
{
    robot = (struct robot){runtime};
    REQUIRE(!tct_writer_open(runtime, "a", 8, &robot.a, NULL) && !tct_writer_open(runtime, "b", 8, &robot.b, NULL) &&
            !tct_reader_open(runtime, "a", 8, &robot.from_a, NULL) &&
            !tct_param_bind(runtime, "fast", "gain", &robot.gain, 8, NULL) &&
            !tct_state_keep(runtime, "slow", "sum", &robot.sum, 8, NULL) &&
            !tct_bind(runtime, "fast.give", give, NULL, NULL) && !tct_bind(runtime, "slow.sum", sum, NULL, NULL) &&
            !tct_command_bind(runtime, "add", add, NULL, NULL));
}

static const char *new_file(char path[static 32])
{
    if (!*path)
        snprintf(path, 32, "/proc/self/fd/%d", memfd_create("recording", 0));
    return path;
}

static struct tct_recording *record(void)
{
    static char path[32];
    struct tct_runtime *runtime;
    struct tct_recording *recording;
    REQUIRE(tct_sim_open(file_with(TABLE, strlen(TABLE)), &runtime, NULL) == TCT_OK);
    bind_robot(runtime);
    REQUIRE(!tct_record_begin(runtime, new_file(path), true, NULL) && !tct_start_for(runtime, 6 * TCT_MS, NULL) &&
            !tct_sim_advance(runtime, 2 * TCT_MS) && !tct_writer_write(robot.a, &(uint64_t){5}) &&
            !tct_params_set(runtime, "gain: 3", NULL) && !tct_command_send(runtime, "add", "data: 4", NULL) &&
            !tct_wait(runtime, -1, NULL) && !tct_close(runtime) && !tct_recording_open(path, &recording, NULL));
    return recording;
}

static void copy_with_changes(struct tct_recording *recording, const char *path, const uint8_t *changes, size_t size)
{
    struct recording_writer *writer;
    struct tct_topic topic;
    REQUIRE(recording_writer_open(path, true, recording_head_of(recording), &writer, NULL) == TCT_OK);
    for (size_t i = 0; tct_recording_topic(recording, i, &topic) == TCT_OK; i++)
        REQUIRE(recording_writer_add_topic(writer, topic.name, topic.type, &(size_t){0}, NULL) == TCT_OK);
    REQUIRE(tct_recording_select(recording, NULL, 0, INT64_MIN, INT64_MAX, NULL) == TCT_OK);
    for (struct tct_message message; tct_recording_next(recording, &message, NULL) == TCT_OK;) {
        static uint8_t bytes[1 << 16];
        tct_recording_topic(recording, message.topic, &topic);
        if (strcmp(topic.name, REPLAY_TOPIC) == 0) {
            message.value = memcpy(bytes, message.value, message.size);
            for (size_t at = 0; at + 3 <= size; at += 3)
                bytes[(changes[at] | (size_t)changes[at + 1] << 8) % message.size] ^= changes[at + 2];
        }
        recording_writer_put(writer, &message);
    }
    REQUIRE(recording_writer_close(writer, NULL, NULL) == TCT_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tct_recording *recording;
    static char path[32];
    recording = recording ? recording : record();
    copy_with_changes(recording, new_file(path), data, size);
    struct tct_runtime *runtime;
    struct tct_replay_result result = {0};
    if (tct_replay_open(path, &runtime, NULL) == TCT_OK) {
        bind_robot(runtime);
        REQUIRE(!tct_start(runtime, NULL) && !tct_wait(runtime, -1, NULL) &&
                !tct_replay_result(runtime, &result, NULL));
        REQUIRE(result.has_ended && tct_close(runtime) == TCT_OK);
    }
    REQUIRE(result.identical || size >= 3);
    return 0;
}
