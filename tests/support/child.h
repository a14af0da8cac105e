/* Running a program as a user would. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include "harness.h"

#include <jansson.h>

#define TACTUS (BUILD_DIR "/bin/tactus")
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The one that was launched last. */
extern struct child {
    pid_t pid;
    int out_fd, err_fd;
    char out[1 << 21], err[1 << 14];
} child;

/* With an `err_fd` of -1, its standard error is kept too. */
void launch(const char *const *arguments, int err_fd);

/* Brings `out` and `err` up to date, and gives `err`. */
const char *read_output(void);

void expect_exit(int wanted);
void run(int wanted, const char *const *arguments);
json_t *output_json(void);

#endif
