/* What the benchmarks of the black box, recording and replay share. They run the tactus command as a user would. */
#ifndef BENCH_RECORDINGS_H
#define BENCH_RECORDINGS_H

#include "bench.h"

/* Files go beside the build, since a temporary directory may be in memory. */
#define SCRATCH(name) (BUILD_DIR "/" name)
#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TACTUS (BUILD_DIR "/bin/tactus")

struct child_cost {
    double seconds, cpu_seconds, peak_mib;
};

struct child {
    pid_t pid;
    int64_t began_ns;
};

/* The program's output is thrown away. It has to end with status 0. */
struct child child_start(const char *const *command);
struct child_cost child_wait(struct child program);

/* Starts `tactus record` on the loop's runtime, and waits until it has made its file. */
struct child recorder_start(const char *path);
struct child_cost recorder_stop(struct child recorder);

/* Of a recording's channels together. */
uint64_t count_values(const char *path);

/* A slow wave with noise in its low bits, as a filtered sensor gives, which hardly compresses. */
static inline void fill_with_signals(double *numbers, size_t count, uint64_t slot)
{
    uint64_t noise = slot * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t i = 0; i < count; i++) {
        noise = noise * UINT64_C(6364136223846793005) + 1442695040888963407;
        const double phase = (double)((slot + 37 * i) % 4000) / 1000 - 2;
        numbers[i] = phase * (2 - (phase < 0 ? -phase : phase)) + (double)(noise >> 11) * 0x1p-63;
    }
}

#endif
