/* Filling in a caller's struct tct_error. */
#include "base/error.h"

#include "base/text.h"

#include <string.h>

void error_set(struct tct_error *error, enum tct_status status, int os_errno, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    error->os_errno = os_errno;

    va_list values;
    va_start(values, format);
    text_vformat(error->message, sizeof error->message, format, values);
    va_end(values);
    if (os_errno)
        text_append(error->message, sizeof error->message, ": %s", strerrordesc_np(os_errno));
}
