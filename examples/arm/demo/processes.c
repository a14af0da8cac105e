/* The driver, the controller and the planner, each as a process. */
#include "demo.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct process {
    pid_t pid; /* 0 once it has ended */
    int status;
};

static sigset_t stop_signals;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * TCT_S + now.tv_nsec;
}

/* Each has a process group of its own, so that Ctrl-C comes only here, and they are ended in order. If this process is
 * killed, the kernel ends them. `argument` may be NULL. */
static struct process start(const char *role, const char *program, const char *argument)
{
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        signal(SIGTERM, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent)
            execlp(program, program, argument, NULL);
        perror(program);
        _exit(3);
    }
    if (pid < 0) {
        perror(program);
        return (struct process){0, W_EXITCODE(3, 0)};
    }
    printf("The %s is process %d.\n", role, pid);
    return (struct process){pid, 0};
}

static struct process start_controller(struct script script)
{
    return start("controller", script.has_bug ? ARM_BUGGY_CONTROLLER : ARM_CONTROLLER, NULL);
}

static bool has_just_ended(struct process *process)
{
    if (process->pid == 0 || waitpid(process->pid, &process->status, WNOHANG) == 0)
        return false;
    process->pid = 0;
    return true;
}

/* Returns its exit status, or 1 if it was killed. One that someone has stopped is continued first. */
static int end(struct process *process)
{
    if (process->pid > 0 && kill(process->pid, SIGTERM) == 0 && kill(process->pid, SIGCONT) == 0)
        waitpid(process->pid, &process->status, 0);
    if (WIFSIGNALED(process->status))
        return WTERMSIG(process->status) != SIGTERM; /* which may come before it has begun to handle signals */
    return WEXITSTATUS(process->status);
}

/* Returns false while the controller is not there to take it. */
static bool try_to_fault(void)
{
    struct tct_peer *arm;
    const bool is_sent =
        tct_peer_open("arm", 0, &arm, NULL) == TCT_OK && tct_peer_fault(arm, "--fault-at", NULL) == TCT_OK;
    tct_peer_close(arm);
    return is_sent;
}

/* A runtime's description has the message of its fault. */
static bool has_run_away(void)
{
    struct tct_peer *arm;
    char *description = NULL;
    if (tct_peer_open("arm", 0, &arm, NULL) == TCT_OK)
        tct_peer_describe(arm, &description, NULL);
    tct_peer_close(arm);
    const bool has_that_fault = description && strstr(description, "running away");
    free(description);
    return has_that_fault;
}

/* Until the time is up, a signal comes, or the driver or the controller ends by itself. */
static void supervise(struct script script, struct process *driver, struct process *controller, struct process *planner)
{
    const int64_t start_ns = now_ns();
    int64_t restart_ns = TCT_FOREVER;
    while (sigtimedwait(&stop_signals, NULL, &(struct timespec){0, 5 * TCT_MS}) < 0) {
        const int64_t time_ns = now_ns() - start_ns;
        if (has_just_ended(planner))
            puts("The planner has ended, so the controller holds the arm.");
        if (has_just_ended(controller) && WIFSIGNALED(controller->status)) {
            puts("The controller was killed, so the driver damps the arm.");
            controller->status = 0;
            restart_ns = time_ns + RESTART_NS;
        }
        if (has_just_ended(driver))
            puts("The driver has ended.");
        if (time_ns >= script.duration_ns || driver->pid == 0 || (controller->pid == 0 && restart_ns == TCT_FOREVER))
            return;
        if (time_ns >= restart_ns) {
            *controller = start_controller(script);
            restart_ns = TCT_FOREVER;
        }
        if (time_ns >= script.kill_at_ns && controller->pid > 0 && kill(controller->pid, SIGKILL) == 0)
            script.kill_at_ns = TCT_FOREVER;
        if (time_ns >= script.fault_at_ns && controller->pid > 0 && try_to_fault())
            script.fault_at_ns = TCT_FOREVER;
        if (script.has_bug && has_run_away())
            script.duration_ns = end_after_fault(script, time_ns);
    }
}

/* The parts find each other by name, so a second set would join the first. */
static bool is_running_already(const char *name)
{
    struct tct_peer *peer;
    const bool is_there = tct_peer_open(name, 0, &peer, NULL) == TCT_OK;
    tct_peer_close(peer);
    if (is_there)
        fprintf(stderr, "A runtime \"%s\" is running already; end it with: tactus stop %s\n", name, name);
    return is_there;
}

int run_processes(struct script script)
{
    if (is_running_already("arm") || is_running_already("arm_driver"))
        return 3;
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);

    /* The planner gets this tree's package and library, and the Python that has the distribution's numpy. */
    setenv("PYTHONPATH", ARM_DIR "/../../python", true);
    setenv("PYTHONDONTWRITEBYTECODE", "1", true);
    setenv("TACTUS_LIBRARY", ARM_LIBRARY, true);
    const char *python = access("/usr/bin/python3", X_OK) == 0 ? "/usr/bin/python3" : "python3";

    struct process driver = start("driver", ARM_DRIVER, NULL);
    struct process controller = start_controller(script);
    struct process planner = start("planner", python, ARM_DIR "/planner.py");
    supervise(script, &driver, &controller, &planner);
    end(&planner);
    const int controllers_status = end(&controller);
    const int drivers_status = end(&driver);
    sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
    return controllers_status > drivers_status ? controllers_status : drivers_status;
}
