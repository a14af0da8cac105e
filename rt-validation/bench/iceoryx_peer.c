/* Eclipse iceoryx, through its C binding. Like the others, it copies a value in and out. */
#include "bench.h"
#include "transport.h"
#include "verdict/program.h"

#include <iceoryx_binding_c/api.h>
#include <string.h>
#include <unistd.h>

static struct program daemon_program;

void iceoryx_start(void)
{
    if (program_start(&daemon_program, (char *[]){"iox-roudi", "--log-level", "off", "--monitoring-mode", "off", NULL}))
        die("cannot start iox-roudi");
    usleep(1000000);
    if (program_has_ended(&daemon_program))
        die("iox-roudi has ended; another may be running");
}

void iceoryx_stop(void)
{
    program_close(&daemon_program);
}

void iceoryx_open(struct end *end)
{
    static const char *const names[] = {"tactus-bench-caller", "tactus-bench-echo"};
    static iox_pub_storage_t publishers[2];
    static iox_sub_storage_t subscribers[2];
    const bool is_large = end->size == TRANSPORT_MAX_SIZE;
    const char *size = is_large ? "large" : "small";
    iox_set_loglevel(Iceoryx_LogLevel_Off);
    iox_runtime_init(names[end->side]);
    end->in = iox_sub_init(&subscribers[is_large], "bench", size, names[!end->side], NULL);
    end->out = iox_pub_init(&publishers[is_large], "bench", size, names[end->side], NULL);
    while (!iox_pub_has_subscribers(end->out))
        usleep(1000);
}

void iceoryx_send(const struct end *end, const void *value)
{
    void *chunk;
    if (iox_pub_loan_chunk(end->out, &chunk, (uint32_t)end->size) != AllocationResult_SUCCESS)
        die("iceoryx has no chunk to lend");
    memcpy(chunk, value, end->size);
    iox_pub_publish_chunk(end->out, chunk);
}

void iceoryx_receive(const struct end *end, void *value)
{
    const void *chunk;
    while (iox_sub_take_chunk(end->in, &chunk) != ChunkReceiveResult_SUCCESS)
        continue;
    memcpy(value, chunk, end->size);
    iox_sub_release_chunk(end->in, chunk);
}
