/* tactus record, for a recording. */
#include "recordings/record.h"

enum exit_status record_mcap(const struct record_request *request)
{
    return CLI_FAIL(EXIT_USAGE, "tactus record: %s: this build cannot write recordings", request->path);
}
