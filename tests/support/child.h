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

/* Returns the reason unless the program is on the path. */
const char *need_program(const char *name, const char *reason);

/* Files in the test's own directory, by name. */
const char *scratch(const char *name);
void save(const char *name, const char *mode, const char *text);
const char *contents(const char *name);

/* A terminal of the test's own. The wait leaves its screen in `child.out`. */
#define TMUX(...) run(0, ARGS("tmux", "-u", "-f", "/dev/null", "-S", scratch("tmux"), __VA_ARGS__))
void await_screen(const char *text);

#endif
