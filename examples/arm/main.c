/* The whole of arm_driver and of arm_controller: runs one part until Ctrl-C or `tactus stop`. Exits 1 after a fault. */
#include "arm.h"

int main(void)
{
    const struct part *part = &PART;
    struct tct_runtime *runtime;
    struct tct_error error;
    enum tct_status status = tct_open(part->table, &runtime, &error);
    if (status == TCT_OK)
        status = tct_handle_signals(runtime, &error);
    if (status == TCT_OK)
        status = part->bind(runtime, &error);
    if (status == TCT_OK)
        status = tct_start(runtime, &error);
    if (status == TCT_OK)
        status = tct_wait(runtime, -1, &error);
    if (status == TCT_OK || status == TCT_CANCELLED) /* as by Ctrl-C during the start */
        return part_close(part, runtime);
    fprintf(stderr, "%s\n", error.message);
    tct_close(runtime);
    return 3;
}
