/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tactus/tactus.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* A path that reads as these bytes until the next call. */
static inline const char *file_with(const void *bytes, size_t size)
{
    static int fd;
    static char path[32];
    fd = fd ? fd : memfd_create("input", 0);
    REQUIRE(ftruncate(fd, 0) == 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

/* What is written to the stream is in `text` once it has been closed. */
struct sink {
    FILE *stream;
    char *text;
    size_t size;
};

static inline FILE *sink_open(struct sink *sink)
{
    return sink->stream = open_memstream(&sink->text, &sink->size);
}

#endif
