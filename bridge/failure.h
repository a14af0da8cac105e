/* How the bridge's functions fail: they return false, and have said why in a struct tct_error. */
#ifndef BRIDGE_FAILURE_H
#define BRIDGE_FAILURE_H

#include <stdio.h>
#include <tactus/status.h>

#define FAIL(error, why, ...) \
    (snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), (error)->status = (why), false)
#define FAIL_NO_MEMORY(error) FAIL(error, TCT_NO_MEMORY, "out of memory")

#endif
