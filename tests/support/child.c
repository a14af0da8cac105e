/* Running a program as a user would. */
#include "child.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct child child;

void launch(const char *const *arguments, int err_fd)
{
    if (child.pid) {
        close(child.out_fd);
        close(child.err_fd);
    }
    child.out_fd = memfd_create("out", 0);
    child.err_fd = memfd_create("err", 0);
    child.pid = fork();
    if (child.pid == 0) {
        dup2(child.out_fd, STDOUT_FILENO);
        dup2(err_fd >= 0 ? err_fd : child.err_fd, STDERR_FILENO);
        execvp(arguments[0], (char *const *)arguments);
        _exit(127);
    }
}

/* Whether the command says this depends on where the host's interrupts happen to be. */
static void drop_notices_of_interrupts(char *text)
{
    for (char *from, *to; (from = strstr(text, ": on its CPU ")) && (to = strchr(from, '\n'));) {
        while (from > text && islower(from[-1]))
            from--;
        memmove(from, to + 1, strlen(to + 1) + 1);
    }
}

const char *read_output(void)
{
    child.out[pread(child.out_fd, child.out, sizeof child.out - 1, 0)] = '\0';
    child.err[pread(child.err_fd, child.err, sizeof child.err - 1, 0)] = '\0';
    drop_notices_of_interrupts(child.err);
    return child.err;
}

void expect_exit(int wanted)
{
    int status;
    waitpid(child.pid, &status, 0);
    read_output();
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == wanted, "status %#x: %.1500s", status, child.err);
}

void run(int wanted, const char *const *arguments)
{
    launch(arguments, -1);
    expect_exit(wanted);
}

json_t *output_json(void)
{
    json_t *document = json_loads(child.out, 0, NULL);
    ck_assert_msg(document != NULL, "not one JSON document: %.300s", child.out);
    return document;
}

const char *need_program(const char *name, const char *reason)
{
    char path[4096];
    for (const char *at = getenv("PATH"); at && *at; at += strcspn(at, ":"), at += *at == ':') {
        snprintf(path, sizeof path, "%.*s/%s", (int)strcspn(at, ":"), at, name);
        if (access(path, X_OK) == 0)
            return NULL;
    }
    return reason;
}

const char *scratch(const char *name)
{
    static char paths[8][256];
    static int next;
    char *path = paths[next++ % LENGTH(paths)];
    snprintf(path, sizeof *paths, "%s/%s", getenv("TACTUS_SHM_DIR"), name);
    return path;
}

void save(const char *name, const char *mode, const char *text)
{
    FILE *file = fopen(scratch(name), mode);
    ck_assert(fputs(text, file) >= 0 && fclose(file) == 0);
}

const char *contents(const char *name)
{
    static char text[1 << 20];
    FILE *file = fopen(scratch(name), "r");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

void await_screen(const char *text)
{
    for (int tries = 0; tries == 0 || !strstr(child.out, text); tries++) {
        ck_assert_msg(tries < 600, "no \"%s\" on the screen:\n%.2000s", text, child.out);
        usleep(50000);
        TMUX("capture-pane", "-p");
    }
}
