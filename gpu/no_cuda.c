/* What a build without the CUDA Toolkit has in place of cuda.c. */
#include "gpu/device.h"

#include "base/text.h"

struct device *device_open(int ordinal, struct device_report *report)
{
    (void)ordinal;
    report->result = DEVICE_ERROR;
    text_copy(report->text, sizeof report->text, "this Tactus was built without the CUDA Toolkit");
    return NULL;
}
