/* tactus guard: runs a program with the guard preloaded, and judges all the processes that it starts. */
#include "guard/tally.h"
#include "run/guarded.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* It is named by a path, since test runners close the descriptors that they inherit. */
static enum exit_status share_tally(const struct tally **tally)
{
    char path[64];
    const int fd = memfd_create("tactus-guard", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    if (fd < 0 || ftruncate(fd, sizeof **tally) != 0 || fcntl(fd, F_ADD_SEALS, TALLY_SEALS) != 0 ||
        (*tally = mmap(NULL, sizeof **tally, PROT_READ, MAP_SHARED, fd, 0)) == MAP_FAILED ||
        setenv(GUARD_TALLY_VARIABLE, path, true) != 0)
        return CLI_FAIL(EXIT_HOST, "tactus guard: cannot share memory with the program: %m");
    return EXIT_DONE;
}

/* A controller must not run on unseen, so it is asked to stop if this command is killed. */
static void become(char **words, const sigset_t *mask)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(words[0], words);
    _exit(CLI_FAIL(EXIT_USAGE, "tactus guard: cannot run %s: %m", words[0]));
}

/* Returns its exit status as a shell gives it. Signals are passed on, but for the terminal's, which it gets itself. */
static int run_program(char **words)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&awaited, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    const pid_t child = fork();
    if (child < 0)
        return CLI_FAIL(EXIT_HOST, "tactus guard: cannot start %s: %m", words[0]);
    if (child == 0)
        become(words, &before);

    int status = 0;
    for (siginfo_t info; waitpid(child, &status, WNOHANG) == 0;)
        if (sigwaitinfo(&awaited, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
            kill(child, info.si_signo);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static enum exit_status judge(const struct tally *tally)
{
    const unsigned places = atomic_load(&tally->places);
    if (places > 0)
        return CLI_FAIL(EXIT_FAILED, "tactus guard: the run fails for %u %s", places, places == 1 ? "place" : "places");
    if (atomic_load(&tally->unjudged) > 0)
        return CLI_FAIL(EXIT_FAILED, "tactus guard: a tick made a call that it must not, and its process did not get "
                                     "to name the place; it was killed, or is still running");
    if (atomic_load(&tally->failures) > 0)
        return CLI_FAIL(EXIT_FAILED, "tactus guard: a runtime was refused, since the guard could not watch it");
    if (!atomic_load(&tally->has_ticked))
        return CLI_FAIL(EXIT_FAILED,
                        "tactus guard: no tick ran any code of yours under the guard, so nothing was checked");
    return CLI_FAIL(EXIT_DONE, "tactus guard: found nothing");
}

/* The options end at the program's name, since those after it are the program's. */
static enum exit_status prepare(int argc, char **argv)
{
    static const struct option options[] = {
        {"excuse", required_argument, NULL, 'e'}, {"help", no_argument, NULL, 'h'}, {0}};
    struct guarded guarded = {0};
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && optind < argc && argv[optind][0] == '-' &&
                     (option = cli_next_option(&guard_command, argc, argv, options)) != -1;)
        status = guarded_take_option(&guarded, option);
    if (status == EXIT_DONE && optind == argc)
        status = CLI_FAIL(EXIT_USAGE, "tactus guard: give a program to run; see tactus guard --help");
    if (status == EXIT_DONE)
        status = guarded_prepare_environment(&guarded);
    return guarded_end(&guarded, NULL, status);
}

static enum exit_status guard(int argc, char **argv)
{
    const struct tally *tally = NULL;
    enum exit_status status = prepare(argc, argv);
    if (status == EXIT_DONE)
        status = share_tally(&tally);
    if (status != EXIT_DONE)
        return status;
    const int programs_status = run_program(argv + optind);
    status = judge(tally);
    return programs_status != 0 ? (enum exit_status)programs_status : status;
}

const struct command guard_command = {
    .name = "guard",
    .summary = "run a program, and name each place where a tick could block",
    .help = "Usage: tactus guard [OPTION]... PROGRAM [ARGUMENT]...\n"
            "\n"
            "Runs PROGRAM, and names each place where a tick allocates, takes a lock, sleeps\n"
            "or does blocking I/O, in it and in the programs that it starts. Exits with the\n"
            "program's status, or 1 in place of 0 if there is such a place or no tick ran.\n"
            "\n"
            "  --excuse PLACE  allow those under a function, FILE:LINE or library (repeatable)\n",
    .run = guard,
};
