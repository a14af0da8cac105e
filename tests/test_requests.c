/* What the socket's server does with clients that break the rules, with other users, and in a sandbox. Every client
 * here talks to a runtime that its own test has opened. */
#include "support/rig.h"

#include "data/peers/peer.h"
#include "hal/clock.h"
#include "hal/descriptor.h"
#include "runtime/manager.h"
#include "runtime/operator.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KP "params: {kp: {type: float64, default: 60}}\n"
#define SET_KP "\"op\":\"set\",\"yaml\":\"kp: 1\""

static struct tct_runtime *runtime;
static struct tct_error error;
static struct hal_path path;

static void open_runtime(const char *table)
{
    runtime = open_real(table);
    snprintf(path.text, sizeof path.text, "%s/tactus-socket.%u.test", hal_segment_directory(), geteuid());
}

static int connect_raw(void)
{
    int fd;
    int failure;
    while ((failure = hal_socket_connect(path.text, &fd, &(struct hal_credentials){0})) == EAGAIN)
        nap();
    ck_assert_int_eq(failure, 0);
    return fd;
}

static int send_text(int fd, const char *text)
{
    return hal_socket_send(fd, &(struct hal_message){(void *)text, strlen(text)});
}

/* Returns the reply's status, and leaves a refusal in `error`. */
static enum tct_status take_reply(int fd, json_int_t *id)
{
    struct reply reply;
    int failure;
    while ((failure = wire_receive_reply(fd, id, &reply, &error)) == EAGAIN)
        hal_poll(&(struct pollfd){fd, POLLIN}, 1, TCT_S);
    ck_assert_int_eq(failure, 0);
    reply_clear(&reply);
    return error.status;
}

static enum tct_status ask_raw(int fd, const char *text)
{
    send_text(fd, text);
    return take_reply(fd, &(json_int_t){0});
}

static enum tct_status say_hello(int fd, const char *version, int layout)
{
    char text[256];
    snprintf(text, sizeof text, "{\"id\":1,\"op\":\"hello\",\"version\":\"%s\",\"layout\":%d,\"program\":\"raw\"}",
             version, layout);
    return ask_raw(fd, text);
}

static int connect_and_greet(void)
{
    const int fd = connect_raw();
    assert_ok(say_hello(fd, TCT_VERSION, PEERS_LAYOUT));
    return fd;
}

static void assert_nothing_changed(void)
{
    double kp;
    assert_ok(tct_param_read(runtime, "kp", &kp, sizeof kp, NULL));
    ck_assert(kp == 60 && tct_fault_read(runtime, NULL) == TCT_EMPTY && !tct_stop_is_pending(runtime));
}

static const struct {
    const char *text, *words;
} malformed[] = {
    {"", "not JSON"},
    {"{\"id\":2," SET_KP, "not JSON"},
    {"{\"id\":2," SET_KP ",\"op\":\"stop\"}", "duplicate"},
    {"{\"id\":2,\"op\":\"fault\",\"note\":\"\xff\"}", "not JSON"},
    {"[\"fault\"]", "Expected object"},
    {"{\"op\":\"fault\"}", "not found: id"},
    {"{\"id\":2}", "not found: op"},
    {"{\"id\":2,\"op\":\"dance\"}", "there is no request \"dance\""},
    {"{\"id\":2,\"op\":\"set\"}", "not found: yaml"},
    {"{\"id\":2,\"op\":\"set\",\"yaml\":{\"kp\":1}}", "Expected string"},
    {"{\"id\":2,\"op\":\"fault\",\"note\":7}", "Expected string"},
    {"{\"id\":2,\"op\":\"call\"}", "not found: command"},
};

TEST(a_bad_request_gets_its_cause_and_changes_nothing)
{
    open_runtime(KP);
    const int fd = connect_raw();
    assert_status(ask_raw(fd, "{\"id\":1,\"op\":\"stop\"}"), TCT_INVALID);
    assert_has(error.message, "the first request must be \"hello\"");
    assert_ok(say_hello(fd, TCT_VERSION, PEERS_LAYOUT));
    for (int i = 0; i < LENGTH(malformed); i++) {
        assert_status(ask_raw(fd, malformed[i].text), TCT_INVALID);
        assert_has(error.message, malformed[i].words);
    }
    static char long_text[REQUEST_BYTES + 2];
    memset(long_text, '[', REQUEST_BYTES);
    assert_status(ask_raw(fd, long_text), TCT_INVALID);
    assert_has(error.message, "depth");
    snprintf(long_text, sizeof long_text, "%-*s", REQUEST_BYTES + 1, "{\"id\":2," SET_KP "}");
    assert_status(ask_raw(fd, long_text), TCT_TOO_BIG);
    assert_has(error.message, "65537 bytes, and the limit is 65536");
    struct tct_peer *peer;
    assert_ok(tct_peer_open("test", 0, &peer, &error));
    assert_status(tct_peer_set(peer, long_text, &error), TCT_TOO_BIG);
    tct_peer_close(peer);
    assert_nothing_changed();

    long_text[REQUEST_BYTES] = '\0';
    assert_ok(ask_raw(fd, long_text));
    tct_close(runtime);
}

TEST(a_request_with_descriptors_is_refused_and_they_are_closed)
{
    open_runtime(KP);
    const int fd = connect_and_greet();
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    char text[] = "{\"id\":7," SET_KP "}";
    ck_assert_int_eq(hal_socket_send(fd, &(struct hal_message){text, strlen(text), {ends[1]}, 1}), 0);
    close(ends[1]);
    json_int_t id;
    assert_status(take_reply(fd, &id), TCT_INVALID);
    assert_has(error.message, "cannot carry descriptors");
    ck_assert(id == 7 && read(ends[0], text, 1) == 0);
    assert_nothing_changed();
    tct_close(runtime);
}

TEST_EACH(a_peer_of_another_version_is_told_both_and_can_do_nothing, 2)
{
    open_runtime(KP);
    const int fd = connect_raw();
    assert_status(_i ? say_hello(fd, "9.9.9", PEERS_LAYOUT) : say_hello(fd, TCT_VERSION, 999), TCT_INVALID);
    assert_has(error.message, "has Tactus " TCT_VERSION " (layout ");
    assert_has(error.message, _i ? "this peer has 9.9.9" : "(layout 999)");
    assert_status(ask_raw(fd, "{\"id\":2," SET_KP "}"), TCT_INVALID);
    assert_nothing_changed();
    tct_close(runtime);
}

TEST(a_request_that_its_sender_has_given_up_on_is_void_unless_it_makes_the_robot_safe)
{
    open_runtime(KP);
    const int fd = connect_and_greet();
    send_text(fd, "{\"id\":2," SET_KP ",\"until_ns\":1}");
    send_text(fd, "{\"id\":3,\"op\":\"get\"}");
    json_int_t id;
    assert_ok(take_reply(fd, &id));
    ck_assert_int_eq(id, 3);
    assert_nothing_changed();
    assert_ok(ask_raw(fd, "{\"id\":4,\"op\":\"fault\",\"until_ns\":1}"));
    assert_ok(tct_fault_read(runtime, NULL));
    tct_close(runtime);
}

static void assert_is_served(void)
{
    struct tct_peer *peer;
    assert_ok(tct_peer_open("test", TCT_S, &peer, &error));
    assert_ok(tct_peer_set(peer, "kp: 60", &error));
    tct_peer_close(peer);
}

TEST(clients_that_say_nothing_keep_nobody_out)
{
    open_runtime(KP);
    const int greeted = connect_and_greet();
    int silent[3 * TCT_MAX_PEERS];
    for (int i = 0; i < LENGTH(silent); i++)
        silent[i] = connect_raw();
    assert_is_served();
    ck_assert(hal_socket_has_ended(silent[0]));
    assert_ok(ask_raw(greeted, "{\"id\":2,\"op\":\"get\"}"));
    tct_close(runtime);
}

TEST(a_client_that_never_reads_is_dropped_with_few_replies_held)
{
    open_runtime("params: {kp: {type: float64, default: 60}, long: {type: 'float64[2000]'}}");
    const int fd = connect_and_greet();
    while (!hal_socket_has_ended(fd))
        send_text(fd, "{\"id\":2,\"op\":\"get\"}");
    assert_is_served();
    int replies = 0;
    while (take_reply(fd, &(json_int_t){0}) == TCT_OK)
        replies++;
    ck_assert_int_le(replies, 8);
    assert_has(error.message, "left 8 replies unread");
    tct_close(runtime);
}

/* The server runs on this thread, so that all of the requests are waiting when it begins, as after a freeze. */
TEST(a_fault_is_carried_out_though_its_client_is_dropped_first)
{
    runtime = open_real("telemetry: {readers: none}");
    snprintf(path.text, sizeof path.text, "%s/tactus-socket.%u.test", hal_segment_directory(), geteuid());
    static struct server server;
    const struct server_setup setup = requests_setup(manager_of(runtime));
    assert_ok(server_open(&server, &setup, &error));
    const int fd = connect_raw();
    char hello[128];
    snprintf(hello, sizeof hello, "{\"id\":1,\"op\":\"hello\",\"version\":\"%s\",\"layout\":%d,\"program\":\"raw\"}",
             TCT_VERSION, PEERS_LAYOUT);
    send_text(fd, hello);
    for (int i = 0; i < 12; i++)
        send_text(fd, "{\"id\":2,\"op\":\"get\"}");
    send_text(fd, "{\"id\":3,\"op\":\"fault\"}");
    while (!hal_socket_has_ended(fd))
        server_turn(&server, 0);
    assert_ok(tct_fault_read(runtime, NULL));
    server_close(&server);
    tct_close(runtime);
}

TEST_EACH(a_rearm_that_has_had_to_wait_yields_to_a_later_fault_and_expires, 2)
{
    open_runtime("rearm: operator");
    struct manager *manager = manager_of(runtime);
    const struct client client = {.text = "an operator"};
    json_t *request = json_object();
    struct job *job;
    assert_ok(operator_fault(manager, &client, request, NULL, &error));
    assert_ok(operator_rearm(manager, &client, request, &job, &error));
    if (_i == 0)
        assert_ok(operator_fault(manager, &client, request, NULL, &error));
    else
        hal_sleep(OPERATOR_PATIENCE_NS);
    assert_status(job->poll(job, NULL, &error), _i == 0 ? TCT_FAULTED : TCT_TIMED_OUT);
    assert_ok(tct_fault_read(runtime, NULL));
    free(job);
    json_decref(request);
    tct_close(runtime);
}

static _Atomic int floods;
static atomic_bool flood_ends;

static void *flood(void *fd)
{
    for (; !flood_ends; floods++) {
        send_text(*(int *)fd,
                  floods % 2 ? "{\"id\":2,\"op\":\"describe\"}" : "{\"id\":2,\"op\":\"set\",\"yaml\":\"kp: x\"}");
        struct reply reply;
        while (wire_receive_reply(*(int *)fd, &(json_int_t){0}, &reply, &(struct tct_error){0}) == EAGAIN)
            hal_poll(&(struct pollfd){*(int *)fd, POLLIN}, 1, TCT_S);
        reply_clear(&reply);
    }
    return NULL;
}

/* With no request in progress. */
static size_t heap_after_flood(int fd, int count)
{
    pthread_t flooder;
    floods = 0;
    flood_ends = false;
    pthread_create(&flooder, NULL, flood, &fd);
    while (floods < count)
        assert_is_served();
    flood_ends = true;
    pthread_join(flooder, NULL);
    assert_is_served();
    return mallinfo2().uordblks;
}

TEST(a_flood_starves_nobody_and_leaves_no_memory_behind)
{
    open_runtime(KP);
    const int fd = connect_and_greet();
    const size_t before = heap_after_flood(fd, 200);
    ck_assert_uint_le(heap_after_flood(fd, is_slow() ? 50 : 600), before + (64 << 10));
    assert_nothing_changed();
    tct_close(runtime);
}

TEST(a_lack_of_descriptors_does_not_keep_a_fault_out)
{
    open_runtime(KP);
    const int greeted = connect_and_greet();
    const int spare = dup(greeted);
    close(spare);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)spare + 1, limit.rlim_max});
    const int waiting = connect_raw();
    assert_ok(say_hello(waiting, TCT_VERSION, PEERS_LAYOUT));
    assert_ok(ask_raw(waiting, "{\"id\":2,\"op\":\"fault\"}"));
    assert_ok(ask_raw(greeted, "{\"id\":2,\"op\":\"get\"}"));
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_ok(tct_fault_read(runtime, NULL));
    tct_close(runtime);
}

enum {
    OWNER = 61001,
    OTHER = 61002,
    ROBOTS = 61003, /* a group */
};

/* Returns false where the host has no such users, as in a namespace that maps only root. */
static bool become(uid_t user, gid_t group, gid_t also)
{
    return setgroups(also ? 1 : 0, &also) == 0 && setgid(group) == 0 && setuid(user) == 0;
}

static int exit_status_of(pid_t child)
{
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static const char *need_other_users(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(!become(OTHER, OTHER, ROBOTS));
    return exit_status_of(child) == 0 ? NULL : "needs root, to act as other users";
}

static void open_directory_to_all(void)
{
    char *directory = strdup(hal_segment_directory());
    ck_assert(chmod(directory, 01777) == 0 && chmod(dirname(directory), 0711) == 0);
    free(directory);
}

/* Runs a runtime as OWNER, with the group ROBOTS, until it is killed. Root is let in. */
static pid_t start_owner(const char *table, struct tct_peer **root)
{
    open_directory_to_all();
    snprintf(path.text, sizeof path.text, "%s/tactus-socket.%u.test", hal_segment_directory(), OWNER);
    const pid_t owner = fork();
    if (owner == 0) {
        ck_assert(become(OWNER, ROBOTS, 0) && prctl(PR_SET_DUMPABLE, 1) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
        open_real(table);
        for (;;)
            pause();
    }
    assert_ok(tct_peer_open("test", -1, root, &error));
    return owner;
}

/* Returns the status of listing, opening and setting as that user. */
static enum tct_status set_as(uid_t user, gid_t group, gid_t also)
{
    const pid_t child = fork();
    if (child == 0) {
        struct tct_peer *peer;
        size_t count;
        ck_assert(become(user, group, also) && tct_peer_list(NULL, 0, &count, NULL) == TCT_OK);
        const enum tct_status status = tct_peer_open("test", -1, &peer, &error);
        ck_assert(count == (status == TCT_OK) && (status == TCT_OK || strstr(error.message, "peers: group")));
        _exit((int)(status == TCT_OK ? tct_peer_set(peer, "kp: 1", NULL) : status));
    }
    return (enum tct_status)exit_status_of(child);
}

/* As set_as, for a client that does without the library's own checks. */
static enum tct_status greet_as(uid_t user, gid_t group)
{
    const pid_t child = fork();
    if (child == 0) {
        ck_assert(become(user, group, 0));
        _exit((int)say_hello(connect_raw(), TCT_VERSION, PEERS_LAYOUT));
    }
    return (enum tct_status)exit_status_of(child);
}

static void assert_kp_is(struct tct_peer *peer, const char *wanted)
{
    char *text;
    assert_ok(tct_peer_get(peer, TCT_FORMAT_YAML, &text, &error));
    ck_assert_str_eq(text, wanted);
    free(text);
}

static void end_owner(pid_t owner, struct tct_peer *root)
{
    tct_peer_close(root);
    kill(owner, SIGKILL);
    exit_status_of(owner);
}

TEST_EACH_IF(another_user_is_kept_out_whoever_may_read_the_telemetry, 2, need_other_users)
{
    struct tct_peer *root;
    const pid_t owner = start_owner(_i ? "telemetry: {readers: all}\n" KP : KP, &root);
    assert_status(set_as(OTHER, OTHER, 0), TCT_HOST_REFUSED);
    assert_status(set_as(OTHER, ROBOTS, 0), TCT_HOST_REFUSED);
    ck_assert_int_eq(chmod(path.text, 0666), 0); /* the mode is not all that keeps them out */
    assert_status(greet_as(OTHER, ROBOTS), TCT_HOST_REFUSED);
    assert_kp_is(root, "kp: 60.0");
    assert_ok(set_as(OWNER, OTHER, 0));
    assert_kp_is(root, "kp: 1.0");
    end_owner(owner, root);
}

/* The second is a member by a supplementary group, which qemu-user does not tell of a socket's peer. */
TEST_EACH_IF(with_peers_group_a_member_is_let_in_and_nobody_else, EMULATED ? 1 : 2, need_other_users)
{
    struct tct_peer *root;
    const pid_t owner = start_owner("peers: group\n" KP, &root);
    assert_status(set_as(OTHER, OTHER, 0), TCT_HOST_REFUSED);
    assert_kp_is(root, "kp: 60.0");
    assert_ok(_i ? set_as(OTHER, OTHER, ROBOTS) : set_as(OTHER, ROBOTS, 0));
    assert_kp_is(root, "kp: 1.0");
    ck_assert_int_eq(chmod(path.text, 0666), 0);
    assert_status(greet_as(OTHER, OTHER), TCT_HOST_REFUSED);
    end_owner(owner, root);
}

TEST_IF(a_socket_that_bears_another_users_name_is_not_trusted, need_other_users)
{
    struct tct_peer *root;
    const pid_t owner = start_owner(KP, &root);
    struct hal_path disguise;
    snprintf(disguise.text, sizeof disguise.text, "%s/tactus-socket.0.power", hal_segment_directory());
    ck_assert_int_eq(link(path.text, disguise.text), 0);
    assert_status(tct_peer_open("power", 0, &(struct tct_peer *){NULL}, &error), TCT_NOT_FOUND);
    ck_assert_int_eq(error.os_errno, EACCES);
    end_owner(owner, root);
}

/* As a sandbox does, for this test's own process. */
static bool forbid(unsigned call, unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(filter), filter}) == 0;
}

static const char *need_seccomp(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(!forbid(SYS_listen, SECCOMP_RET_ALLOW));
    return exit_status_of(child) == 0 ? NULL : "needs seccomp filters";
}

static void assert_runs(const char *table, int host_events)
{
    runtime = open_real(table);
    assert_ok(tct_start(runtime, NULL));
    await(stats_of(runtime, "servo").ticks > 0);
    assert_ok(tct_stop(runtime, NULL));
    int count = 0;
    for (struct tct_event event; tct_event_next(runtime, &event) == TCT_OK;)
        count += event.kind == TCT_EVENT_HOST && strstr(event.message, "no other process can fault or stop");
    ck_assert_int_eq(count, host_events);
    assert_ok(tct_close(runtime));
}

#define SERVO "cycles: [{name: servo, rate: 1kHz}]"

TEST_EACH_IF(where_sockets_are_forbidden_only_a_table_that_shares_is_refused, 3, need_seccomp)
{
    static const unsigned calls[] = {SYS_socket, SYS_bind, SYS_listen};
    ck_assert(forbid(calls[_i], SECCOMP_RET_ERRNO | (_i ? EPERM : EAFNOSUPPORT)));
    assert_runs(SERVO, 1);
    const struct tct_table table = {"test", .params = &(struct tct_param_config){"kp", "float64"}, .param_count = 1};
    assert_status(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), TCT_HOST_REFUSED);
    assert_has(error.message, "it needs AF_UNIX");
    ck_assert_int_eq(rmdir(hal_segment_directory()), 0);
}

TEST_IF(a_table_that_shares_no_telemetry_needs_neither_sockets_nor_their_directory, need_seccomp)
{
    ck_assert(forbid(SYS_listen, SECCOMP_RET_KILL_PROCESS) && rmdir(hal_segment_directory()) == 0);
    assert_runs("telemetry: {readers: none}\n" SERVO, 0);
}
