/* A user's program or unit test. Usage: subject SCENE PLANTS, from the source tree. */
#undef NDEBUG

#include "plants.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *plants;
static struct tct_runtime *runtime;
static struct tct_error error;

static void require(enum tct_status status)
{
    if (status == TCT_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(7);
}

static void start(bool is_virtual)
{
    require((is_virtual ? tct_sim_open : tct_open)("tests/guard/table.yaml", &runtime, &error));
    require(plants_add(runtime, plants, &error));
    if (!is_virtual)
        require(tct_handle_signals(runtime, &error));
    require(tct_start(runtime, &error));
}

static void *step(void *unused)
{
    require(tct_sim_advance(runtime, 20 * TCT_MS));
    return unused;
}

static void run(void)
{
    start(true);
    step(NULL);
    tct_close(runtime);
}

static void run_on_another_thread(void)
{
    pthread_t thread;
    start(true);
    pthread_create(&thread, NULL, step, NULL);
    pthread_join(thread, NULL);
    tct_close(runtime);
}

static void run_until_signal(void)
{
    start(false);
    tct_wait(runtime, -1, NULL);
    tct_close(runtime);
}

static struct tct_cycle *begin_own_loop(void)
{
    const struct tct_cycle_config config = {"own", TCT_MS, .thread = TCT_THREAD_CALLER};
    struct tct_cycle *cycle;
    require(tct_sim_open(NULL, &runtime, &error));
    require(tct_cycle_add(runtime, &config, &error));
    require(tct_cycle_attach(runtime, "own", &cycle, &error));
    require(tct_start_for(runtime, 5 * TCT_MS, &error));
    return cycle;
}

static void return_from_own_loop(void)
{
    require(tct_cycle_wait(begin_own_loop(), NULL));
}

static void run_own_loop(void)
{
    struct tct_cycle *cycle = begin_own_loop();
    while (tct_cycle_wait(cycle, NULL) == TCT_OK)
        usleep(1);
    usleep(1);
    tct_close(runtime);
}

static void print_check(void)
{
    const enum tct_status status = tct_guard_check(&error);
    fprintf(stderr, "check: %s\n", status == TCT_TASK_FAILED ? error.message : tct_status_name(status));
}

static void check(void)
{
    print_check();
    start(true);
    step(NULL);
    print_check();
    print_check();
    step(NULL);
    print_check();
    tct_close(runtime);
}

static void excuse(void)
{
    require(tct_guard_excuse("vendor_*", &error));
    if (tct_guard_excuse("", NULL) != TCT_INVALID)
        abort();
    run();
}

static void leave_open(void)
{
    start(true);
    step(NULL);
}

static void exit_at_once(void)
{
    leave_open();
    _exit(0);
}

static void fail_assertion(void)
{
    leave_open();
    assert(!runtime);
}

static void die(void)
{
    leave_open();
    raise(SIGKILL);
}

static void fail(void)
{
    run();
    exit(5);
}

static void await_child(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    fprintf(stderr, "the child's status is %d\n", WEXITSTATUS(status));
}

static void run_in_child(void)
{
    const pid_t child = fork();
    if (child == 0)
        run();
    else
        await_child(child);
}

static void fork_afterwards(void)
{
    leave_open();
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    await_child(child);
    tct_close(runtime);
}

int main(int argc, char **argv)
{
    /* clang-format off */
#define SCENE(name) {#name, name}
    /* clang-format on */
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(run),
                  SCENE(run_on_another_thread),
                  SCENE(run_until_signal),
                  SCENE(run_own_loop),
                  SCENE(check),
                  SCENE(excuse),
                  SCENE(leave_open),
                  SCENE(exit_at_once),
                  SCENE(die),
                  SCENE(fail_assertion),
                  SCENE(return_from_own_loop),
                  SCENE(fail),
                  SCENE(run_in_child),
                  SCENE(fork_afterwards)};
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            plants = argv[2];
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
