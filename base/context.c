/* What the calling thread is doing, and so what it may call. */
#include "base/context.h"

#include "base/error.h"

HAL_THREAD_LOCAL struct context thread_context;

void *context_address(void)
{
    return &thread_context;
}

enum tct_status context_may_block(const char *function, struct tct_error *error)
{
    if (!thread_context.ticking)
        return TCT_OK;
    return FAIL(error, TCT_WOULD_BLOCK,
                "%s can block, so a loop may not call it; call it from another thread or after tct_cycle_detach "
                "(a loop can end the run with tct_request_stop)",
                function);
}
