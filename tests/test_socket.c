/* A runtime's socket, as a well-behaved peer uses it: finding it, an operator's actions, and its life. */
#include "support/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SERVO "cycles: [{name: servo, rate: 100Hz}]"

static struct tct_runtime *runtime;
static struct tct_peer *peer;
static struct tct_error error;

static void open_with_peer(const char *table)
{
    runtime = open_real(table);
    assert_ok(tct_peer_open("test", 0, &peer, &error));
}

static void close_both(void)
{
    tct_peer_close(peer);
    assert_ok(tct_close(runtime));
}

static json_t *describe(void)
{
    static json_t *latest;
    char *text;
    assert_ok(tct_peer_describe(peer, &text, &error));
    json_decref(latest);
    latest = json_loads(text, 0, NULL);
    free(text);
    return latest;
}

static const char *socket_path(void)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tactus-socket.%u.test", getenv("TACTUS_SHM_DIR"), geteuid());
    return path;
}

static size_t count_matches(const char *directory, const char *pattern)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, pattern);
    glob_t found;
    const size_t count = glob(path, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static size_t count_listed(void)
{
    size_t count;
    assert_ok(tct_peer_list(NULL, 0, &count, &error));
    return count;
}

TEST(a_peer_faults_rearms_and_stops_and_the_log_says_who)
{
    open_with_peer("rearm: operator\n" SERVO);
    ck_assert_str_eq(text_at(describe(), "state"), "stopped");
    assert_ok(tct_start(runtime, NULL));
    ck_assert_str_eq(text_at(describe(), "state"), "running");
    ck_assert_int_eq(number_at(describe(), "pid"), getpid());
    ck_assert_str_eq(text_at(describe(), "peers.0.program"), "test_socket");

    char who[128];
    snprintf(who, sizeof who, "asked for by test_socket (pid %d, uid %u): smoke ?", getpid(), geteuid());
    assert_ok(tct_peer_fault(peer, "smoke \xff", &error));
    struct tct_fault_info fault;
    assert_ok(tct_fault_read(runtime, &fault));
    ck_assert(fault.reason == TCT_FAULT_USER);
    ck_assert_str_eq(fault.message, who);
    ck_assert_str_eq(text_at(describe(), "fault"), who);
    assert_ok(tct_peer_rearm(peer, &error));
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    assert_ok(tct_peer_stop(peer, &error));
    assert_ok(tct_wait(runtime, -1, NULL));

    json_t *report = report_of(runtime);
    assert_has(text_at(report, "log.recent.0.message"), who);
    assert_has(text_at(report, "log.recent.1.message"), "re-armed by test_socket (pid");
    assert_has(text_at(report, "log.recent.2.message"), "stop asked for by test_socket (pid");
    json_decref(report);
    close_both();
}

TEST(only_the_program_rearms_by_default)
{
    open_with_peer(SERVO);
    assert_ok(tct_peer_fault(peer, NULL, &error));
    assert_status(tct_peer_rearm(peer, &error), TCT_INVALID);
    assert_has(error.message, "rearm: operator");
    assert_ok(tct_fault_read(runtime, NULL));
    close_both();
}

TEST(a_second_stop_changes_nothing_and_cutting_short_is_a_request_of_its_own)
{
    open_with_peer("wind_down: 1h\n" SERVO);
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_peer_stop(peer, &error));
    assert_ok(tct_peer_stop(peer, &error));
    assert_status(tct_wait(runtime, 50 * TCT_MS, NULL), TCT_TIMED_OUT);
    ck_assert_str_eq(text_at(describe(), "state"), "stopping");
    assert_ok(tct_peer_cut_short(peer, &error));
    assert_ok(tct_wait(runtime, -1, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_peer_cut_short(peer, &error));
    assert_ok(tct_wait(runtime, -1, NULL));
    close_both();
}

static atomic_bool handler_may_return;

static void handle_slowly(const struct tct_fault_info *fault, void *context)
{
    await(handler_may_return);
}

static void *rearm_as_another_peer(void *unused)
{
    struct tct_peer *other;
    assert_ok(tct_peer_open("test", 0, &other, NULL));
    assert_ok(tct_peer_rearm(other, NULL));
    tct_peer_close(other);
    return NULL;
}

TEST(a_rearm_waits_for_the_handler_while_others_are_served)
{
    open_with_peer("rearm: operator\n" SERVO);
    assert_ok(tct_fault_handler(runtime, handle_slowly, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_peer_fault(peer, NULL, &error));
    pthread_t other;
    pthread_create(&other, NULL, rearm_as_another_peer, NULL);
    await(json_array_size(json_at(describe(), "peers")) == 2);
    usleep(20000);
    ck_assert(json_is_string(json_at(describe(), "fault")));
    handler_may_return = true;
    pthread_join(other, NULL);
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    close_both();
}

static void *open_later(void *unused)
{
    usleep(30000);
    runtime = open_real(SERVO);
    return NULL;
}

TEST(a_peer_waits_for_its_runtime_and_follows_a_restart)
{
    assert_status(tct_peer_open("test", 20 * TCT_MS, &peer, &error), TCT_NOT_FOUND);
    assert_has(error.message, "there is no live runtime \"test\"");
    assert_status(tct_peer_open("../test", -1, &peer, &error), TCT_INVALID);
    pthread_t opener;
    pthread_create(&opener, NULL, open_later, NULL);
    assert_ok(tct_peer_open("test", -1, &peer, &error));
    pthread_join(opener, NULL);
    tct_close(runtime);
    assert_status(tct_peer_stop(peer, &error), TCT_NOT_FOUND);
    runtime = open_real(SERVO);
    assert_ok(tct_peer_fault(peer, NULL, &error));
    assert_ok(tct_fault_read(runtime, NULL));
    close_both();
}

TEST(long_names_and_directories_work_and_a_close_leaves_nothing)
{
    char directory[PATH_MAX];
    char name[TCT_NAME_SIZE];
    snprintf(directory, sizeof directory, "%s/%0200d", getenv("TACTUS_SHM_DIR"), 0);
    snprintf(name, sizeof name, "%063d", 1);
    ck_assert(mkdir(directory, 0700) == 0 && setenv("TACTUS_SHM_DIR", directory, true) == 0);
    const size_t descriptors = count_matches("/proc/self/fd", "*");
    assert_ok(tct_open_table(&(struct tct_table){name}, TCT_TIME_REAL, &runtime, &error));
    struct tct_peer_entry entry;
    assert_ok(tct_peer_list(&entry, 1, &(size_t){0}, &error));
    ck_assert(strcmp(entry.name, name) == 0 && entry.pid == getpid() && entry.user == geteuid());
    assert_ok(tct_peer_open(name, 0, &peer, &error));
    ck_assert_str_eq(text_at(describe(), "name"), name);
    close_both();
    ck_assert_int_eq(rmdir(directory), 0);
    ck_assert_uint_eq(count_matches("/proc/self/fd", "*"), descriptors);
}

TEST(a_socket_whose_file_is_removed_is_made_again)
{
    open_with_peer(SERVO);
    ck_assert_int_eq(unlink(socket_path()), 0);
    struct tct_peer *later;
    assert_ok(tct_peer_open("test", -1, &later, &error));
    ck_assert_uint_eq(json_array_size(json_at(describe(), "peers")), 2);
    tct_peer_close(later);
    close_both();
    ck_assert_int_ne(access(socket_path(), F_OK), 0);
}

TEST(there_is_a_socket_only_on_real_time_and_where_something_is_shared)
{
    struct tct_runtime *const quiet[] = {open_sim("params: {kp: {type: float64}}"),
                                         open_real("telemetry: {readers: none}"),
                                         open_real("telemetry: {readers: none}")};
    ck_assert_uint_eq(count_matches(getenv("TACTUS_SHM_DIR"), "*"), 0);
    open_with_peer("telemetry: {readers: none}\nparams: {kp: {type: float64}}");
    assert_ok(tct_peer_set(peer, "kp: 1", &error));
    const struct tct_table same = {"test", .telemetry.readers = TCT_READERS_NONE, .rearm = TCT_REARM_OPERATOR};
    assert_status(tct_open_table(&same, TCT_TIME_REAL, &(struct tct_runtime *){NULL}, &error), TCT_BUSY);
    ck_assert_uint_eq(count_listed(), 1);
    close_both();
    for (int i = 0; i < 3; i++)
        tct_close(quiet[i]);
}

/* Opens a runtime in a child, which lives until it is killed. */
static pid_t start_owner(const char *table, bool forks)
{
    const pid_t owner = fork();
    if (owner == 0) {
        runtime = open_real(table);
        if (forks && fork() == 0)
            alarm(2);
        for (;;)
            pause();
    }
    assert_ok(tct_peer_open("test", -1, &peer, &error));
    return owner;
}

static void kill_and_reap(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

TEST(a_killed_runtime_is_gone_though_its_child_lives_and_its_name_can_be_taken)
{
    const pid_t owner = start_owner(SERVO, true);
    usleep(20000);
    kill_and_reap(owner);
    ck_assert_int_eq(access(socket_path(), F_OK), 0);
    await(count_listed() == 0);
    const enum tct_status status = tct_peer_stop(peer, &error);
    ck_assert(status == TCT_NOT_FOUND || status == TCT_NOT_RUNNING);
    runtime = open_real(SERVO);
    ck_assert_int_eq(number_at(describe(), "pid"), getpid());
    close_both();
}

static size_t count_sockets(void)
{
    size_t count = 0;
    struct stat file;
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        count += fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode);
    return count;
}

TEST(a_forked_child_has_no_sockets_and_connects_for_itself)
{
    const size_t inherited = count_sockets();
    open_with_peer(SERVO);
    const pid_t child = fork();
    if (child == 0)
        _exit(count_sockets() != inherited || tct_close(runtime) != TCT_OK ||
              tct_peer_fault(peer, NULL, NULL) != TCT_OK);
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    char who[32];
    snprintf(who, sizeof who, "(pid %d,", child);
    assert_has(text_at(describe(), "fault"), who);
    close_both();
}

#define CHANNEL "channels: [{name: c, kind: latest, type: int64, share: write}]\n"

static enum tct_status try_to_open_reader(struct tct_peer *of)
{
    return tct_peer_reader_open(of, "c", 8, &(struct tct_reader *){NULL}, &error);
}

TEST(the_limit_is_on_peers_with_channels_and_an_operator_always_gets_in)
{
    open_with_peer(CHANNEL SERVO);
    struct tct_peer *others[2 * TCT_MAX_PEERS];
    for (int i = 0; i < 2 * TCT_MAX_PEERS; i++) {
        assert_ok(tct_peer_open("test", 0, &others[i], &error));
        if (i < TCT_MAX_PEERS)
            assert_ok(try_to_open_reader(others[i]));
    }
    assert_ok(tct_peer_fault(peer, "smoke", &error)); /* whose first connection has given way */
    assert_has(text_at(describe(), "fault"), "smoke");
    ck_assert_str_eq(text_at(describe(), "channels.0.type"), "int64");
    ck_assert_uint_eq(json_array_size(json_at(describe(), "channels.0.peers")), TCT_MAX_PEERS);
    uint64_t restarts;
    assert_ok(tct_peer_restarts(peer, &restarts));
    ck_assert_uint_eq(restarts, 0);
    assert_status(try_to_open_reader(peer), TCT_FULL);
    assert_has(error.message, "has 64 peers with channels");
    tct_peer_close(others[0]);
    await(try_to_open_reader(peer) == TCT_OK);
    for (int i = 1; i < 2 * TCT_MAX_PEERS; i++)
        tct_peer_close(others[i]);
    close_both();
}

TEST(nothing_takes_the_number_of_a_closed_standard_stream)
{
    const char *table = table_with("tactus: 1\nname: test\nrealtime: best-effort\n" CHANNEL SERVO);
    int saved[STDERR_FILENO + 1];
    for (int fd = 0; fd < LENGTH(saved); fd++) {
        saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, LENGTH(saved));
        close(fd);
    }
    assert_ok(tct_open(table, &runtime, &error));
    assert_ok(tct_peer_open("test", 0, &peer, &error));
    int usable = 0;
    for (int fd = 0; fd < LENGTH(saved); fd++) {
        usable += write(fd, "printed\n", 8) >= 0 || errno != EBADF;
        close(fd);
    }
    const enum tct_status status = try_to_open_reader(peer);
    for (int fd = 0; fd < LENGTH(saved); fd++) {
        usable += write(fd, "printed\n", 8) >= 0 || errno != EBADF;
        dup2(saved[fd], fd);
    }
    ck_assert_int_eq(usable, 0);
    assert_ok(status);
    close_both();
}

static bool read_status(const char *thread, const char *format, void *value)
{
    char line[256];
    snprintf(line, sizeof line, "%s/status", thread);
    FILE *file = fopen(line, "r");
    bool is_found = false;
    while (file && !is_found && fgets(line, sizeof line, file))
        is_found = sscanf(line, format, value) == 1;
    if (file)
        fclose(file);
    return is_found;
}

TEST_IF(its_thread_is_ordinary_takes_no_signals_and_keeps_off_the_loops_cpu, need_two_cpus)
{
    runtime = open_real(SERVO);
    assert_ok(tct_start(runtime, NULL));
    json_t *report = report_of(runtime);
    glob_t threads;
    glob("/proc/self/task/*", 0, NULL, &threads);
    int found = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char name[32];
        unsigned long long blocked;
        if (!read_status(threads.gl_pathv[i], "Name: %31s", name) || strcmp(name, "tct-requests") != 0)
            continue;
        found++;
        const pid_t tid = (pid_t)strtol(basename(threads.gl_pathv[i]), NULL, 10);
        cpu_set_t cpus;
        ck_assert(policy_of(tid) == SCHED_OTHER && sched_getaffinity(tid, sizeof cpus, &cpus) == 0);
        ck_assert(!CPU_ISSET(number_at(report, "cycles.0.cpu"), &cpus));
        ck_assert(read_status(threads.gl_pathv[i], "SigBlk: %llx", &blocked));
        ck_assert(blocked >> (SIGINT - 1) & 1 && blocked >> (SIGTERM - 1) & 1 && blocked >> (SIGALRM - 1) & 1);
    }
    ck_assert_int_eq(found, 1);
    globfree(&threads);
    json_decref(report);
    tct_close(runtime);
}
