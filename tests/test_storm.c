/* Real processes share channels of each kind while they are killed, stopped, and write garbage over what they have
 * mapped, and while the owner is restarted. Every reader checks every value. Before and after, in the calm, each place
 * must be free, and a single value through it must wake every waiter and release every triggered cycle.
 *
 * TACTUS_SEED in the environment chooses other storms, and TACTUS_STORMS says how many. A seed fixes what each process
 * does, but not how they interleave. */
#include "support/child.h"
#include "support/storm.h"
#include "support/traps.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WAITERS = USER + 1,
    FIRST_VICTIM,
    PROCESSES = FIRST_VICTIM + 5,
    ACTS = 300,
    LEAST_SCRIBBLES = 300,
};

static pid_t pids[PROCESSES];
static uint64_t seed;

/* A process that is killed never gets to exit with the status of a race. */
const char *__tsan_default_options(void) /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
{
    return "halt_on_error=1";
}

static uint64_t number_in(const char *variable, uint64_t otherwise)
{
    const char *given = getenv(variable);
    return given ? strtoull(given, NULL, 0) : otherwise;
}

static void write_table(enum listener who, const char *cycles)
{
    static const char *const kinds[CHANNELS] = {"latest", "fifo", "fifo", "topic", "latest"};
    const char *name = who == OWNER ? "owner" : "user";
    snprintf(storm->tables[who], sizeof storm->tables[who], "%s%s", scratch(name), ".yaml");
    FILE *file = fopen(storm->tables[who], "w");
    fprintf(file, "tactus: 1\nname: %s\nrealtime: best-effort\ncycles: [%s]\nchannels:\n", name, cycles);
    for (int channel = 0; channel < CHANNELS; channel++) {
        fprintf(file, "  - {name: %s, kind: %s, size: %zu, %s", channel_names[channel], kinds[channel],
                sizeof(struct value),
                who == USER        ? "from: owner"
                : channel == STATE ? "share: read"
                                   : "share: write");
        if (who == OWNER && channel != STATE && channel != POSE)
            fprintf(file, ", writers: %d, capacity: %d", PLACES, 1 + (int)random_below(&seed, 6));
        if (who == OWNER && (channel == JOBS || channel == ORDERS))
            fprintf(file, ", when_full: %s", random_below(&seed, 2) ? "reject" : "drop-oldest");
        fputs("}\n", file);
    }
    ck_assert_int_eq(fclose(file), 0);
}

#define REACT(inputs)                                               \
    "{name: react, period: 2ms, trigger: channel, inputs: [" inputs \
    "], timeout: off, watchdog: off, tasks: [{name: task}]}"

/* This process has no threads, so that a child of it can start some under a sanitizer. */
static pid_t spawn(role_fn *role)
{
    const uint64_t own_seed = random_below(&seed, UINT64_MAX);
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent)
            role(own_seed);
        _exit(1);
    }
    ck_assert_int_gt(pid, 0);
    return pid;
}

static void expect_status(int status, int wanted)
{
    if (storm->has_failed)
        usleep(100000); /* for its description */
    ck_assert_msg(!storm->has_failed, "%s", storm->failure);
    ck_assert_msg(status == wanted, "a process has ended with status %#x", status);
}

static void reap(pid_t pid, int wanted)
{
    int status;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    expect_status(status, wanted);
}

static void strike_down(int process)
{
    kill(pids[process], SIGKILL);
    reap(pids[process], SIGKILL);
}

static void have_close(enum listener who)
{
    storm->must_close[who] = true;
    kill(pids[who], SIGCONT);
    reap(pids[who], 0);
    storm->must_close[who] = false;
}

/* Victims kill themselves, and nobody else may end. */
static void replace_the_dead(int processes)
{
    for (int process = 0, status; process < processes; process++) {
        if (waitpid(pids[process], &status, WNOHANG) > 0) {
            expect_status(status, process >= FIRST_VICTIM ? SIGKILL : -1);
            pids[process] = spawn(be_victim);
        }
    }
}

static void act(bool may_restart)
{
    const int victim = FIRST_VICTIM + (int)random_below(&seed, PROCESSES - FIRST_VICTIM);
    const pid_t anyone = pids[random_below(&seed, PROCESSES)];
    const uint64_t luck = random_below(&seed, 100);
    if (luck < 3 && may_restart) {
        if (luck == 0)
            have_close(OWNER);
        else
            strike_down(OWNER);
        usleep((useconds_t)random_below(&seed, 15000));
        pids[OWNER] = spawn(be_owner);
    } else if (luck < 10) {
        strike_down(victim);
        pids[victim] = spawn(be_victim);
    } else if (luck < 25) {
        kill(anyone, SIGSTOP);
    }
    usleep((useconds_t)random_below(&seed, 5000));
    for (int process = 0; process < PROCESSES; process++)
        if (random_below(&seed, 3) == 0)
            kill(pids[process], SIGCONT);
    replace_the_dead(PROCESSES);
}

static void audit(void)
{
    const pid_t auditor = spawn(be_auditor);
    int status;
    for (; waitpid(auditor, &status, WNOHANG) == 0; nap())
        replace_the_dead(FIRST_VICTIM);
    expect_status(status, 0);
}

struct holdings {
    int descriptors;
    size_t mapped_bytes; /* of channels */
};

static struct holdings holdings_of(pid_t pid)
{
    struct holdings holdings = {0};
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/fd", pid);
    DIR *descriptors = opendir(text);
    snprintf(text, sizeof text, "/proc/%d/maps", pid);
    FILE *maps = fopen(text, "r");
    ck_assert(descriptors && maps);
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        const ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, text, sizeof text - 1);
        text[length > 0 ? length : 0] = '\0';
        holdings.descriptors += length > 0 && !strstr(text, "seccomp");
    }
    for (char *from, *to; fgets(text, sizeof text, maps);)
        if (strstr(text, "memfd:tactus.") && sscanf(text, "%p-%p", (void **)&from, (void **)&to) == 2)
            holdings.mapped_bytes += (size_t)(to - from);
    closedir(descriptors);
    fclose(maps);
    return holdings;
}

/* What a restart has left is freed a little later. */
static void expect_no_more_than(struct holdings before, int process)
{
    struct holdings now = holdings_of(pids[process]);
    for (int tries = 0; now.descriptors > before.descriptors || now.mapped_bytes > before.mapped_bytes; tries++) {
        ck_assert_msg(tries < 2000, "process %d had %d descriptors and %zu bytes mapped, and now has %d and %zu",
                      process, before.descriptors, before.mapped_bytes, now.descriptors, now.mapped_bytes);
        usleep(5000);
        now = holdings_of(pids[process]);
    }
}

TEST_EACH(channels_outlast_peers_that_are_killed_stopped_or_scribble,
          (int)number_in("TACTUS_STORMS", is_slow() ? 1 : 2))
{
    seed = (uint64_t)_i + (number_in("TACTUS_SEED", 0) << 20);
    storm = mmap(NULL, sizeof *storm, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(storm != MAP_FAILED);
#if !SANITIZED
    storm->has_traps = !need_traps();
#endif
    give_up_fifo();
    write_table(OWNER, REACT("orders, news, pose") ", {name: beat, period: 2ms, watchdog: off, tasks: [{name: task}]}");
    write_table(USER, REACT("state, jobs, orders, news, pose"));

    storm->is_calm = true;
    pids[USER] = spawn(be_user);
    pids[WAITERS] = spawn(be_waiters);
    pids[OWNER] = spawn(be_owner);
    audit();
    struct holdings before[FIRST_VICTIM];
    for (int process = 0; process < FIRST_VICTIM; process++)
        before[process] = holdings_of(pids[process]);

    storm->is_calm = false;
    for (int process = FIRST_VICTIM; process < PROCESSES; process++)
        pids[process] = spawn(be_victim);
    for (int i = 0; i < ACTS * 2 / 3; i++)
        act(true);
    /* A restart would undo the damage that the audit looks for. */
    const uint64_t scribbles = storm->scribbles;
    for (int i = 0; i < ACTS / 3 || storm->scribbles < scribbles + LEAST_SCRIBBLES; i++)
        act(false);

    for (int process = 0; process < PROCESSES; process++) {
        if (process < FIRST_VICTIM)
            kill(pids[process], SIGCONT);
        else
            strike_down(process);
    }
    storm->is_calm = true;
    audit();
    for (int process = 0; process < FIRST_VICTIM; process++)
        expect_no_more_than(before[process], process);
    have_close(USER);
    have_close(OWNER);
    strike_down(WAITERS);
}
