/* A small runtime for the tests of commands. */
#include "bot.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *bot_table(const char *name, const char *more)
{
    save(name, "w",
         "tactus: 1\n"
         "realtime: best-effort\n"
         "types: {state: {countdown: uint64, torque: 'float64[2]'}}\n"
         "channels: [{name: sensor, kind: latest, type: float64}, {name: state, kind: latest, type: state}]\n"
         "params: {gain: {type: float64, default: 2}}\n"
         "cycles:\n"
         "  - {name: servo, rate: 1kHz, spin: off, watchdog: off, tasks: [{name: sense}, {name: control, replay: "
         "true}]}\n");
    save(name, "a", more);
    return scratch(name);
}

void bot_record(const char *file, const char *duration)
{
    run(0, ARGS(TACTUS, "run", bot_table("bot.yaml", ""), "--plugin", BOT_PLUGIN, "--sim", "--for", duration,
                "--record", scratch(file)));
}

struct bot_recording bot_read(const char *file)
{
    struct tct_recording *recording;
    struct tct_error error;
    size_t topic;
    ck_assert_msg(tct_recording_open(scratch(file), &recording, &error) == TCT_OK, "%s", error.message);
    assert_ok(tct_recording_find(recording, "state", &topic, NULL));
    assert_ok(tct_recording_select(recording, &topic, 1, INT64_MIN, INT64_MAX, NULL));
    struct bot_recording found = {0};
    bool are_right = true;
    for (struct tct_message message; tct_recording_next(recording, &message, NULL) == TCT_OK;) {
        memcpy(&found.last, message.value, sizeof found.last);
        are_right &= found.last.countdown == UINT64_MAX - (message.sequence - 1);
        found.missed = message.sequence - ++found.states;
    }
    ck_assert(are_right);
    struct tct_recording_info info;
    assert_ok(tct_recording_describe(recording, &info));
    found.is_cut = info.is_cut;
    tct_recording_close(recording);
    return found;
}

void damage_a_chunk(const char *file)
{
    static const char zstd_magic[] = {0x28, (char)0xb5, 0x2f, (char)0xfd};
    const int fd = open(scratch(file), O_RDWR | O_CLOEXEC);
    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ck_assert(bytes != MAP_FAILED);
    char *frame = memmem(bytes + size / 2, size / 2, zstd_magic, sizeof zstd_magic);
    ck_assert_ptr_nonnull(frame);
    memset(frame + 100, 'x', 8);
    munmap(bytes, size);
    close(fd);
}

bool exists(const char *file)
{
    return access(scratch(file), F_OK) == 0;
}
