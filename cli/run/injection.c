/* Reading --inject. */
#include "run/injection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* `kind` is "compute=5ms" or "error". */
static enum exit_status parse_kind(char *kind, struct injection *injection)
{
    static const char *const names[] = {[INJECT_COMPUTE] = "compute",
                                        [INJECT_BLOCK] = "block",
                                        [INJECT_PAGE_FAULT] = "page-fault",
                                        [INJECT_HANG] = "hang",
                                        [INJECT_ERROR] = "error"};
    const char *spec = injection->spec;
    char *duration = kind;
    strsep(&duration, "=");
    for (char *at = kind; (at = strchr(at, '_'));)
        *at = '-';
    while (strcasecmp(kind, names[injection->kind]) != 0)
        if (injection->kind++ == INJECT_ERROR)
            return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: \"%s\" is not compute, block, page-fault, hang or error",
                            spec, kind);

    if (injection->kind == INJECT_HANG)
        injection->duration_ns = TCT_FOREVER;
    if (injection->kind >= INJECT_HANG)
        return duration ? CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: %s takes no duration", spec, kind) : EXIT_DONE;
    if (!duration)
        return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: needs a duration, as in %s=5ms", spec, kind);
    struct tct_error error;
    if (tct_duration_parse(duration, &injection->duration_ns, &error) != TCT_OK)
        return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: %s", spec, error.message);
    if (injection->duration_ns <= 0 || injection->duration_ns > 3600 * TCT_S)
        return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: the duration must be from 1ns to 1h", spec);
    return EXIT_DONE;
}

/* From the right, since a name may hold ':' and '@'. */
enum exit_status injection_parse(const char *spec, struct injection *injection)
{
    *injection = (struct injection){.spec = spec};
    const char *at = strrchr(spec, '@');
    const char *colon = at ? memrchr(spec, ':', (size_t)(at - spec)) : NULL;
    char kind[64];
    if (!colon || (size_t)(colon - spec) >= sizeof injection->task || (size_t)(at - colon) > sizeof kind)
        return CLI_FAIL(EXIT_USAGE,
                        "tactus: --inject %s: write CYCLE.TASK:KIND[=D]@SLOT, as in "
                        "servo.control:compute=5ms@100",
                        spec);
    snprintf(injection->task, sizeof injection->task, "%.*s", (int)(colon - spec), spec);
    snprintf(kind, sizeof kind, "%.*s", (int)(at - colon - 1), colon + 1);

    char *end;
    errno = 0;
    injection->slot = strtoull(at + 1, &end, 10);
    if (at[1] < '0' || at[1] > '9' || *end || errno)
        return CLI_FAIL(EXIT_USAGE, "tactus: --inject %s: \"%s\" is not a slot number", spec, at + 1);
    return parse_kind(kind, injection);
}
