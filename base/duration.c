/* Spelling a duration exactly. */
#include "base/text.h"
#include "base/util.h"

#include <inttypes.h>
#include <tactus/units.h>

struct tct_duration_text tct_duration_format(int64_t duration_ns)
{
    static const struct {
        const char *name;
        uint64_t ns;
        int decimals;
    } units[] = {
        {"h", 3600 * TCT_S, 0}, {"min", 60 * TCT_S, 0}, {"s", TCT_S, 9},
        {"ms", TCT_MS, 6},      {"us", TCT_US, 3},      {"ns", 1, 0},
    };
    uint64_t ns = duration_ns < 0 ? -(uint64_t)duration_ns : (uint64_t)duration_ns;
    size_t u = 0;
    while (u + 1 < COUNT_OF(units) && (ns < units[u].ns || (units[u].decimals == 0 && ns % units[u].ns != 0)))
        u++;

    uint64_t fraction = ns % units[u].ns;
    int decimals = units[u].decimals;
    for (; decimals > 0 && fraction % 10 == 0; decimals--)
        fraction /= 10;

    struct tct_duration_text spelled;
    text_format(spelled.text, sizeof spelled.text, "%s%" PRIu64 "%s%.*" PRIu64 "%s", duration_ns < 0 ? "-" : "",
                ns / units[u].ns, decimals > 0 ? "." : "", decimals, fraction, units[u].name);
    return spelled;
}
