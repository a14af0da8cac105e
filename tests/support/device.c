/* A servo that a device triggers. */
#include "device.h"

#include <fcntl.h>
#include <unistd.h>

struct tct_runtime *runtime;
struct tct_fault_info fault;
struct probe control, damp;
int ends[2];
const char *rate = "1kHz";
_Atomic int ticks, signals_read;

int read_one(const struct tct_tick *tick, void *context)
{
    signals_read += read(ends[0], &(char){0}, 1) == 1;
    ticks++;
    return 0;
}

void signal_once(void)
{
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
}

void open_device(bool real, const char *keys)
{
    char text[512];
    snprintf(text, sizeof text,
             "cycles: [{name: servo, rate: %s, trigger: fd, %s, tasks: [{name: read, when: always}, "
             "{name: control}, {name: damp, when: fault}]}]",
             rate, keys);
    runtime = (real ? open_real : open_sim)(text);
    ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
    assert_ok(tct_bind(runtime, "servo.read", read_one, NULL, NULL));
    bind_probe(runtime, "servo.control", &control);
    bind_probe(runtime, "servo.damp", &damp);
    assert_ok(tct_trigger_bind(runtime, "servo", ends[0], NULL));
}

void start_device(bool real, const char *keys)
{
    open_device(real, keys);
    assert_ok(tct_start(runtime, NULL));
}

void signal_for(int count)
{
    for (int i = 0; i < count; i++) {
        signal_once();
        assert_ok(tct_sim_advance(runtime, 999900));
    }
}

void advance_us(int64_t count)
{
    assert_ok(tct_sim_advance(runtime, count * TCT_US));
}
