/* Filling in a caller's struct tct_error. Each form returns the status, so that `return FAIL(...)` reads well. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <tactus/status.h>

/* `error` may be NULL. A nonzero `os_errno` adds its text to the message. */
__attribute__((format(printf, 4, 5))) void error_set(struct tct_error *error, enum tct_status status, int os_errno,
                                                     const char *format, ...);

/* Macros, so that a static analyser sees which status comes back. */
#define FAIL(error, status, ...) (error_set(error, status, 0, __VA_ARGS__), (enum tct_status)(status))
#define FAIL_OS(error, os_errno, ...) \
    (error_set(error, status_of_errno(os_errno), os_errno, __VA_ARGS__), status_of_errno(os_errno))
#define FAIL_NO_MEMORY(error) FAIL(error, TCT_NO_MEMORY, "out of memory")

static inline enum tct_status status_of_errno(int os_errno)
{
    return os_errno == ENOMEM ? TCT_NO_MEMORY : TCT_HOST_REFUSED;
}

/* Hands on an error that was made earlier, and gives its status. */
static inline enum tct_status error_pass(struct tct_error *error, const struct tct_error *earlier)
{
    if (error && earlier->status != TCT_OK)
        *error = *earlier;
    return earlier->status;
}

#endif
