/* Objects that end in any order, exceptions, and plugins. The sanitized builds find what would dangle. */
#include "rig.hpp"

#include <csignal>
#include <functional>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

/* Notes its life in a string, which shows the order of things. */
struct Witness {
    std::string &log;
    const std::string name;
    bool start_throws = false;

    Witness(std::string &to, const char *called) : log(to), name(called)
    {
    }
    ~Witness()
    {
        log += "~" + name + " ";
    }
    void start()
    {
        if (start_throws)
            throw std::runtime_error("no connection");
        log += "+" + name + " ";
    }
    void step() const
    {
    }
    void stop()
    {
        log += "-" + name + " ";
    }
};

void bind_witness(Runtime &runtime, const char *task, std::string &log, const char *name, bool start_throws = false)
{
    auto witness = std::make_unique<Witness>(log, name);
    witness->start_throws = start_throws;
    runtime.bind(task, std::move(witness), &Witness::step, &Witness::start, &Witness::stop);
}

void reflex()
{
    throw std::runtime_error("reflex");
}

tct_time time_of(int index)
{
    return index == 0 ? TCT_TIME_VIRTUAL : TCT_TIME_REAL;
}

void run_program(int wanted, std::vector<const char *> arguments)
{
    arguments.push_back(nullptr);
    run(wanted, arguments.data());
}

} // namespace

TEST_EACH(a_callable_is_destroyed_after_its_stop_hook_on_a_rebind_and_at_the_close, 2)
{
    std::string log;
    {
        Robot robot(time_of(_i));
        bind_witness(robot, "servo.control", log, "a");
        bind_witness(robot, "servo.damp", log, "d");
        robot.start().release();
        bind_witness(robot, "servo.control", log, "b");
        assert_throws(bind_witness(robot, "servo.none", log, "x"), TCT_NOT_FOUND, "none");
        try {
            bind_witness(robot, "servo.control", log, "y", true);
        } catch (const std::runtime_error &thrown) {
            log += thrown.what() + std::string(" ");
        }
    }
    ck_assert_str_eq(log.c_str(), "+a +d +b -a ~a ~x ~y no connection -d -b ~b ~d ");
}

TEST(a_new_function_on_the_same_drives_leaves_them_enabled)
{
    struct Drives {
        std::string log;
        void walk()
        {
            log += "w";
        }
        void trot()
        {
            log += "t";
        }
        void enable()
        {
            log += "+";
        }
        void disable()
        {
            log += "-";
        }
    } drives, others;
    Robot robot;
    robot.bind("servo.control", &drives, &Drives::walk, &Drives::enable, &Drives::disable);
    Run run = robot.start();
    robot.advance(1ms);
    robot.bind("servo.control", &drives, &Drives::trot, &Drives::enable, &Drives::disable);
    robot.advance(1ms);
    robot.swap_task("servo.control", [&] { drives.log += "l"; });
    robot.advance(1ms);
    robot.stop();
    run = robot.start();
    robot.bind("servo.control", &others, &Drives::walk, &Drives::enable, &Drives::disable);
    robot.stop();
    ck_assert_str_eq(drives.log.c_str(), "+wtl-+-");
    ck_assert_str_eq(others.log.c_str(), "+-");
    assert_throws(robot.swap_task("servo.other", reflex), TCT_UNBOUND, "nothing to swap");
}

TEST(an_empty_function_is_no_hook_and_no_task)
{
    Robot robot;
    void (*const none)() = nullptr;
    assert_throws(robot.bind("servo.control", none), TCT_INVALID, "needs a function");
    robot.bind(
        "servo.control", [] {}, std::function<void()>(), none);
    const Run run = robot.start_for(1ms);
    robot.wait();
    ck_assert(!robot.latched_fault());
}

TEST_EACH(a_peers_value_is_stale_once_an_exception_has_destroyed_its_writer, 2)
{
    Robot robot(TCT_TIME_REAL);
    Reader<robot_joint> in(robot, "state");
    Peer peer("robot", 5s);
    try {
        Writer<robot_joint> out(peer, "state");
        out.write({});
        if (_i == 1)
            reflex();
    } catch (const std::runtime_error &) {
    }
    robot_joint joint{};
    Sample sample{};
    const Status status = in.read(joint, &sample);
    ck_assert(status == (_i == 1 || sample.age() > 1s ? TCT_STALE : TCT_OK));
}

TEST(a_binding_stays_if_the_stop_hook_that_it_replaces_throws)
{
    std::string log;
    Robot robot;
    const tct_binding in_c{
        [](const tct_tick *, void *) { return 0; }, nullptr, nullptr, [](void *) { reflex(); }, false, nullptr};
    call(tct_bind_hooks, robot.get(), "servo.control", &in_c);
    const Run run = robot.start();
    try {
        bind_witness(robot, "servo.control", log, "a");
    } catch (const std::runtime_error &) {
        log += "thrown ";
    }
    robot.advance(2ms);
    ck_assert_str_eq(log.c_str(), "+a thrown ");
}

TEST(threads_can_rebind_one_task_at_once_under_a_running_loop)
{
    Robot robot(TCT_TIME_REAL);
    const auto sum = std::make_shared<long>(0);
    const auto rebind = [&] {
        for (int i = 0; i < 100; i++)
            robot.bind("servo.control", [sum, numbers = std::vector<long>(8, i)] { *sum += numbers.back(); });
    };
    const Run run = robot.start();
    std::thread other(rebind);
    rebind();
    other.join();
    robot.bind("servo.control", [] {});
    ck_assert_int_eq(sum.use_count(), 1);
}

TEST(a_queued_command_keeps_the_function_that_it_had)
{
    Robot robot;
    std::string log;
    robot.bind_command("sit", [&log, text = std::string(100, 'a')] { log += text.back(); });
    const Run run = robot.start();
    robot.send("sit");
    robot.bind_command("sit", [&] { log += "b"; });
    robot.send("sit");
    robot.advance(1ms);
    ck_assert_str_eq(log.c_str(), "ab");
}

TEST(an_exception_in_main_stops_the_loop_before_its_variables_go)
{
    Robot robot(TCT_TIME_REAL);
    std::string log;
    try {
        Witness local(log, "a");
        std::atomic<bool> has_ticked{false};
        robot.bind(
            "servo.control", [&] { has_ticked = true; }, [&] { local.start(); }, [&] { local.stop(); });
        const Run run = robot.start();
        await(has_ticked);
        reflex();
    } catch (const std::runtime_error &) {
    }
    ck_assert_str_eq(log.c_str(), "+a -a ~a ");
}

TEST(an_exception_in_the_callers_loop_detaches_and_then_stops)
{
    Table table = Table::read("configs/minimal.yaml");
    table.cycle("servo").thread = TCT_THREAD_CALLER;
    table.cycle("servo").watchdog_ns = TCT_OFF;
    Runtime runtime(table);
    std::string log;
    bind_witness(runtime, "servo.control", log, "a");
    try {
        const Run run = runtime.start();
        Loop loop = run.attach("servo");
        for (Tick tick{}; loop.wait(tick);)
            reflex();
    } catch (const std::runtime_error &) {
    }
    ck_assert_str_eq(log.c_str(), "+a -a ");
    runtime.close();
}

TEST(only_the_newest_run_stops_the_runtime)
{
    Robot robot;
    Run run = robot.start();
    robot.stop();
    run = robot.start();
    ck_assert(!robot.wait(1ms));
    robot.stop();
    run = Run(); /* which must not cancel the next start */
    run = robot.start();
    robot.bind("servo.control", [&] { run = Run(); });
    ck_assert(robot.wait(1s));
}

TEST(the_event_callback_ends_with_its_listener)
{
    Robot robot;
    std::string log;
    const Run run = robot.start();
    const auto say = [&](const char *text) {
        tct_log(robot.get(), "%s", text);
        robot.advance(1s);
    };
    Listener listener = robot.on_event([&](const tct_event &) { log += "first "; });
    listener = robot.on_event([&](const tct_event &event) { log += event.message; });
    say("heard");
    listener = Listener();
    say("unheard");
    ck_assert_str_eq(log.c_str(), "heard");
}

TEST_EACH(what_outlasts_its_runtime_or_peer_is_refused_and_harmless, 2)
{
    Reader<robot_joint> in, remote;
    Writer<robot_joint> out;
    Param<double> kp;
    Queue servo;
    Command<> sit;
    Run run;
    Listener listener;
    {
        Robot robot(TCT_TIME_REAL);
        Peer peer("robot", 5s);
        in = {robot, "state"};
        out = {robot, "state"};
        remote = {peer, "state"};
        kp = {robot, "servo", "kp"};
        servo = {robot, "servo"};
        sit = robot.sit;
        listener = robot.on_event([](const tct_event &) {});
        run = robot.start();
        if (_i == 1) {
            robot.close();
            assert_throws(robot.bind("servo.damp", reflex), TCT_INVALID, "needs a runtime");
        }
    }
    robot_joint joint{};
    ck_assert(in.read(joint) == TCT_INVALID && remote.wait(joint) == TCT_INVALID && out.write(joint) == TCT_INVALID);
    ck_assert(!in && !out.borrow() && sit.send() == TCT_INVALID && servo.dispatch([] {}) == TCT_INVALID && *kp == 60);
    out.close();
}

TEST(a_writer_and_a_variable_give_their_places_back)
{
    Robot robot;
    Writer<robot_joint> first(robot, "state");
    Writer<robot_joint> moved = std::move(first);
    assert_throws(Writer<robot_joint>(robot, "state"), TCT_BUSY, "state");
    moved = {};
    moved = {robot, "state"};
    moved.close();
    for (int i = 0; i <= TCT_MAX_PARAMS; i++)
        ck_assert(Writer<robot_joint>(robot, "state") && *Param<double>(robot, "servo", "kp") == 60);
}

TEST(a_variable_can_move_into_a_task_and_can_end_in_a_tick)
{
    Robot robot;
    auto doomed = std::make_unique<Param<double>>(robot, "servo", "kp");
    double seen = 0;
    robot.bind("servo.control", [&, kp = Param<double>(robot, "servo", "kp")] {
        doomed.reset();
        seen = *kp;
    });
    const Run run = robot.start();
    robot.advance(1ms);
    robot.set_params("kp: 70");
    robot.advance(1ms);
    ck_assert(seen == 70);
    robot.bind("servo.control", [] {});
    robot.set_params("kp: 80");
}

/* The process then ends with the task still stuck. */
static void get_stuck(bool is_released)
{
    static std::atomic<bool> is_stuck;
    const auto owned = std::make_shared<int>();
    {
        Table table = Table::read("configs/minimal.yaml");
        table.stop_timeout_ns = ns(20ms);
        Runtime runtime(table);
        Run run;
        runtime.bind("servo.control", [owned] { is_stuck = true, pause(); });
        run = runtime.start();
        await(is_stuck);
        assert_throws(runtime.bind("servo.control", [owned] {}), TCT_STUCK, "keeps its function");
        if (is_released)
            run.release();
    }
    _exit(owned.use_count() == 2 ? 0 : 1);
}

TEST_EACH(a_stuck_task_keeps_what_it_owns_and_never_outlives_a_run, 2)
{
    const char *const errors = scratch("errors");
    const pid_t pid = fork();
    if (pid == 0 && std::freopen(errors, "w", stderr) && std::setvbuf(stderr, nullptr, _IONBF, 0) == 0)
        get_stuck(_i == 0);
    int status = -1;
    waitpid(pid, &status, 0);
    ck_assert_int_eq(_i == 0 ? status : WTERMSIG(status), _i == 0 ? 0 : SIGABRT);
    ck_assert_int_eq(std::strstr(contents("errors"), "It may still use variables") != nullptr, _i);
}

TEST_EACH(an_exception_out_of_a_task_is_a_fault_with_its_text, 2)
{
    Robot robot(time_of(_i));
    std::string log;
    robot.bind("servo.control", reflex, nullptr, [&] { log += "stopped"; });
    robot.bind("servo.damp", [&] { robot.request_stop(); });
    const Run run = robot.start();
    robot.wait();
    const tct_fault_info fault = *robot.latched_fault();
    assert_has(fault.message, "exception: reflex");
    ck_assert(fault.code == exception_code && fault.task == std::string("control") && log == "stopped");
    ck_assert_uint_eq(robot.task_stats("servo.control")->errors, 1);
}

TEST_EACH(so_is_one_out_of_anything_else_that_runs_by_itself, 6)
{
    Robot robot;
    Listener listener;
    if (_i == 0)
        robot.bind_command("sit", reflex);
    if (_i == 1)
        robot.on_heartbeat(1ms, reflex);
    if (_i == 2)
        listener = robot.on_event([](const tct_event &) { reflex(); });
    if (_i == 3)
        robot.bind(
            "servo.control", [] {}, nullptr, reflex);
    if (_i == 4)
        robot.bind("servo.control", [] { throw 7; });
    const Run run = robot.start_for(1s);
    tct_log(robot.get(), "a line");
    robot.send("sit");
    if (_i == 5)
        ck_assert(Queue(robot, "servo").dispatch(reflex));
    robot.wait();
    assert_has(robot.fault_message().c_str(), _i == 4   ? "not a std::exception"
                                              : _i == 3 ? "in a stop hook: reflex"
                                                        : "exception: reflex");
}

TEST(the_log_has_a_long_text_and_an_exception_that_follows_the_fault)
{
    Robot robot;
    std::string log;
    robot.bind("servo.control", [] { throw std::runtime_error(std::string(200, 'x') + " %s end"); });
    robot.on_fault([](const tct_fault_info &) { reflex(); });
    const Listener listener = robot.on_event([&](const tct_event &event) { log += event.message; });
    const Run run = robot.start_for(10ms);
    robot.wait();
    assert_has(robot.fault_message().c_str(), "exception: xxx");
    assert_has(log.c_str(), "x %s end");
    assert_has(log.c_str(), "exception: reflex");
}

TEST_EACH(an_exception_out_of_a_start_hook_reaches_the_caller, 2)
{
    std::string log;
    try {
        Robot robot(time_of(_i));
        bind_witness(robot, "servo.control", log, "a");
        bind_witness(robot, "servo.damp", log, "b", true);
        const Run run = robot.start();
    } catch (const std::runtime_error &thrown) {
        log += thrown.what();
    }
    ck_assert_str_eq(log.c_str(), "+a -a ~b ~a no connection");
}

#define PLUGIN (BUILD_DIR "/lib/cpp_plugin.so")

TEST(a_plugin_runs_and_replays)
{
    const std::string recording = scratch("run.mcap");
    run_program(0, {TACTUS, "run", ROBOT, "--sim", "--for", "10ms", "--plugin", PLUGIN, "--record", recording.c_str()});
    assert_has(child.out, "10 runs with kp 60");
    assert_has(child.out, "a late write gives TCT_INVALID");
    assert_has(child.err, "the close has destroyed a callable");
    run_program(0, {TACTUS, "replay", recording.c_str(), "--plugin", PLUGIN});

    Runtime runtime(Replay{recording});
    Writer<robot_torque_value> torque(runtime, "torque");
    runtime.bind("servo.control",
                 [&](const Tick &tick) { torque.write({tick.slot < 3 ? 60.0 * double(tick.slot + 1) : 0}); });
    const Run run = runtime.start();
    runtime.wait();
    ck_assert(runtime.is_replay() && runtime.replay_result().first_difference.slot == 3);
}

TEST_EACH(what_a_plugin_throws_ends_the_command_with_its_text, 4)
{
    const char *const place = std::array{"bind", "start", "task", "stop"}.at(static_cast<size_t>(_i));
    setenv("ROBOT_THROWS_IN", place, true);
    run_program(_i == 0 ? 2 : 1, {TACTUS, "run", ROBOT, "--sim", "--for", "10ms", "--plugin", PLUGIN});
    assert_has(child.err, (std::string("the vendor's ") + place).c_str());
}
