/* The round trip from Python, which a script measures. */
#include "bench.h"

#include <stdlib.h>

static void one_round(json_t *figures)
{
    use_all_cpus(true);
    /* NOLINTNEXTLINE(cert-env33-c): the command is the build's own */
    FILE *output = popen(PYTHON_ROUND_TRIP " --rounds 1", "re");
    json_t *results = output ? json_loadf(output, 0, NULL) : NULL;
    if (!output || pclose(output) != 0 || !results)
        die("the Python script has failed");
    use_all_cpus(false);

    const json_t *rows = json_object_get(results, "round_trips");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *via;
        const char *mode;
        int size;
        double p50_ns;
        if (json_unpack(json_array_get(rows, i), "{ss ss si sF}", "via", &via, "mode", &mode, "size_bytes", &size,
                        "p50_ns", &p50_ns) != 0)
            die("the Python script has printed something else");
        char side[64];
        snprintf(side, sizeof side, "%s, %s, %d B,", via, mode, size);
        add_figure(figures, side, "ns", p50_ns);
    }
    json_decref(results);
}

#define AHEAD(row)                                            \
    {                                                         \
        "socket, " row ", ns", "tactus, " row ", ns", 1, true \
    }

const struct benchmark python_round_trip = {
    "python-round-trip",
    "a value from one Python process to another and back",
    false,
    one_round,
    (const struct target[]){
        AHEAD("polling, 64 B"),
        AHEAD("polling, 4096 B"),
        AHEAD("blocking, 64 B"),
        AHEAD("blocking, 4096 B"),
        AHEAD("paced, 64 B"),
        AHEAD("paced, 4096 B"),
        {0},
    },
};
