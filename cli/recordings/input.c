/* A recording that a command reads. */
#include "recordings/input.h"

#include <inttypes.h>

enum exit_status input_open(const char *path, struct tct_recording **recording)
{
    struct tct_error error;
    return tct_recording_open(path, recording, &error) == TCT_OK ? EXIT_DONE : cli_report_input(&error);
}

bool input_say_if_damaged(struct tct_recording *recording, const char *path)
{
    struct tct_recording_info info;
    if (tct_recording_describe(recording, &info) != TCT_OK)
        return false;
    if (info.is_cut)
        cli_say("tactus: %s is cut off or still being written, and was read up to its last whole chunk", path);
    if (info.damaged_chunks > 0)
        cli_say("tactus: %s is damaged; chunks that were passed over: %" PRIu64, path, info.damaged_chunks);
    return info.is_cut || info.damaged_chunks > 0;
}
