/* What each C++ call does. compilers.sh also compiles this file with other compilers, so it uses every template. */
#include "rig.hpp"

#include <cmath>
#include <poll.h>

static_assert(ns(250us) == 250000 && ns(0.0003s) == 300000 && ns(-1.5us) == -1500 && ns(2h) == 7200 * TCT_S);
static_assert(ns(std::chrono::duration<int, std::ratio<1, 3>>(2)) == 666666667);
static_assert(ns(std::chrono::hours::max()) == TCT_FOREVER && ns(std::chrono::hours::min()) < 0);
static_assert(ns(forever) == TCT_FOREVER && AnyDuration(-1ms).timeout_ns() == 0 && seconds(1500ms) == 1.5);

TEST(a_task_takes_a_tick_or_nothing_and_may_return_a_code)
{
    Robot robot;
    Tick last{};
    int damped = 0;
    robot.bind("servo.control", [&](const Tick &tick) {
        last = tick;
        return tick.slot == 3 ? 7 : 0;
    });
    robot.bind(std::string("servo.") + "damp", [&damped, runs = 0]() mutable { damped = ++runs; });
    ck_assert(robot.wake_latency(20us));
    const Run run = robot.start();
    robot.advance(10ms);
    ck_assert(last.slot == 3 && last.dt() == 1ms && last.period() == 1ms && last.start() == last.release() + 20us &&
              last.deadline() == last.release() + 1ms && robot.now() == Time(10ms));
    ck_assert(robot.latched_fault()->code == 7 && damped == 7 && robot.task_stats("servo.control")->errors == 1);
    ck_assert(!robot.task_stats("servo.none") && !robot.cycle_stats("none"));
}

struct Diary {
    std::string calls;

    int start()
    {
        calls += "start ";
        return 0;
    }
    void step(const Tick &tick) noexcept
    {
        calls += std::to_string(tick.slot) + " ";
    }
    void idle() const
    {
    }
    int stand(const robot_stance &stance)
    {
        calls += "stand ";
        return stance.height > 1;
    }
    void stop()
    {
        calls += "stop";
    }
};

TEST(members_are_tasks_hooks_and_commands)
{
    Robot robot;
    Diary diary;
    robot.bind("servo.control", &diary, &Diary::step, &Diary::start, &Diary::stop);
    robot.bind("servo.damp", std::make_unique<const Diary>(), &Diary::idle, nullptr, &Diary::idle);
    robot.bind_command<robot_stand_command>("stand", &diary, &Diary::stand);
    [[maybe_unused]] const Run run = robot.start_for(2ms);
    robot.send("stand", "height: 2");
    ck_assert(!robot.wait(1ms) && !robot.wait(-1s) && robot.wait());
    ck_assert_str_eq(diary.calls.c_str(), "start 0 stand 1 stop");
    ck_assert_uint_eq(robot.cycle_stats("servo")->queue.errors, 1);
    assert_throws(robot.bind("servo.damp", std::shared_ptr<Diary>(), &Diary::idle), TCT_INVALID, "null");
}

TEST(a_failure_throws_the_librarys_error)
{
    assert_throws(Runtime("no/such.yaml"), TCT_IO_ERROR, "no/such.yaml");
    Runtime runtime(ROBOT, TCT_TIME_VIRTUAL);
    assert_throws(runtime.bind("servo.contrl", [] {}), TCT_NOT_FOUND, "contrl");
    assert_throws(runtime.start().release(), TCT_UNBOUND, "servo.control");
    assert_throws(runtime.advance(std::nan("") * 1s), TCT_INVALID, "cannot advance");
    assert_throws(Queue(runtime, "serv"), TCT_NOT_FOUND, "\"serv\"");
    assert_throws(runtime.bind_trigger("serv", 0), TCT_NOT_FOUND, "serv");
    assert_throws(tactus::call(tct_cycle_remove, runtime.get(), "arm"), TCT_NOT_FOUND, "arm");
}

TEST(a_test_can_make_a_tick_take_time)
{
    Robot robot;
    robot.bind("servo.control", [&](const Tick &tick) {
        return (tick.slot == 0 ? robot.spend(2.5ms) : robot.lose(TCT_MISS_BLOCKED, 100us)).code();
    });
    const Run run = robot.start();
    robot.advance(5ms);
    const tct_cycle_stats stats = *robot.cycle_stats("servo");
    ck_assert(stats.deadline_misses == 1 && stats.exec_ns.max == ns(2500us) && stats.exec_ns.min == ns(100us));
    ck_assert(robot.spend(1ms) == TCT_INVALID && !robot.latched_fault());
}

TEST(a_fault_calls_the_handler_and_ends_the_heartbeat)
{
    Robot robot;
    int beats = 0, code = 0;
    robot.on_heartbeat(1ms, [&] { beats++; });
    robot.on_fault([&](const tct_fault_info &fault) { code = fault.code; });
    [[maybe_unused]] const Run run = robot.start();
    robot.advance(10ms);
    const int before = beats;
    robot.fault(5, "tilted");
    robot.advance(10ms);
    ck_assert(before >= 9 && beats == before && code == 5);
    robot.rearm();
    ck_assert(!robot.latched_fault() && !robot.stop_is_pending());
    assert_throws(robot.on_fault([](const tct_fault_info &) {}), TCT_RUNNING, "before the start");
    robot.request_stop();
    ck_assert(robot.stop_is_pending() && robot.wait(1s));
}

TEST(channels_carry_values_and_their_times)
{
    Robot robot;
    Reader<robot_joint> in(robot, "state");
    Writer<robot_joint> out(robot, "state"), steps(robot, "steps");
    robot_joint joint{};
    const robot_joint *borrowed = &joint;
    Sample sample{};
    ck_assert(in.read(joint) == TCT_EMPTY && !in.borrow(borrowed) && !borrowed);
    const Run run = robot.start();
    robot.advance(5ms);
    ck_assert(out.write({1, 2}, Time(3ms)) && in.read(joint, &sample));
    ck_assert(joint.velocity == 2 && sample.time() == Time(3ms) && sample.age() == 2ms && sample.is_new);
    *out.borrow() = {3, 4};
    ck_assert(out.publish() && in.borrow(borrowed, &sample) && borrowed->position == 3 && sample.age() == 0ms);
    robot.advance(2s);
    ck_assert(in.read(joint) == TCT_STALE && robot.channel_stats("state")->written == 2);
    ck_assert(steps.write(joint) && steps.write(joint));
    ck_assert_str_eq(steps.write(joint).text(), "the queue is full");
}

struct Longer : robot_joint {
    double effort;
};

TEST(a_generated_type_is_checked_by_its_fields_and_any_other_by_its_size)
{
    Table table;
    table.add_type("joint", {{"position", "float64"}, {"velocity", "int64"}});
    table.add_type("point", {{"x", "float64"}, {"z", "float64"}, {"y", "float64"}});
    table.add_channel("stale", TCT_CHANNEL_LATEST, "joint");
    table.add_channel("swapped", TCT_CHANNEL_LATEST, "point");
    table.add_channel("point", TCT_CHANNEL_LATEST, "geometry_msgs/Point");
    table.add_channel<robot_leg>("leg", TCT_CHANNEL_LATEST);
    table.add_channel<robot_joint>("joint", TCT_CHANNEL_LATEST);
    table.add_channel<double[2]>("bytes", TCT_CHANNEL_LATEST);
    Runtime runtime(table, TCT_TIME_VIRTUAL);
    assert_throws(Reader<robot_joint>(runtime, "stale"), TCT_INVALID, "\"velocity\" is int64, but float64");
    assert_throws(Writer<robot_state_value>(runtime, "stale"), TCT_INVALID, "\"velocity\" is int64, but float64");
    assert_throws(Reader<robot_geometry_msgs_point>(runtime, "swapped"), TCT_INVALID, "\"z\" comes before \"y\"");
    assert_throws(Reader<robot_joint>(runtime, "leg"), TCT_INVALID, "\"hip\" is not in the program's");
    assert_throws(Reader<robot_joint>(runtime, "bytes"), TCT_INVALID, "has plain bytes");
    assert_throws(Reader<Longer>(runtime, "joint"), TCT_INVALID, "the size");
    assert_throws(Reader<float>(runtime, "stale"), TCT_INVALID, "16 bytes, not 4");
    ck_assert(Reader<robot_geometry_msgs_point>(runtime, "point") && Reader<robot_leg>(runtime, "leg") &&
              Reader<double[2]>(runtime, "stale") && Writer<double[2]>(runtime, "bytes").write({1, 2}));
}

TEST(parameters_follow_a_set)
{
    Robot robot;
    const Param<double> kp(robot, "servo", "kp");
    const Param<robot_kd_param> kd(robot, "servo", "kd");
    const Param<std::array<float, 3>> kd_array(robot, "servo", "kd");
    const Param<robot_joint> rest(robot, "servo", "rest");
    const Param<robot_pair_param> pair(robot, "servo", "other_pair");
    const Param<robot_gears_param> gears(robot, "servo", "gears");
    ck_assert(*kp == 60 && (*kd)[2] == 1 && rest->position == 0.5 && gears->items[0] == 7 && *Param<double>() == 0);
    const Run run = robot.start();
    robot.set_params("{kp: 70, kd: [3, 3, 4], other_pair: [{}, {velocity: 2}]}");
    double read = 0;
    robot.read_param("kp", read);
    ck_assert(*kp == 70 && kd_array->back() == 4 && (*pair)[1].velocity == 2 && read == 70);
    assert_has(robot.params(TCT_FORMAT_JSON).c_str(), "\"kp\": 70");
}

TEST(a_parameter_or_command_of_another_type_is_refused_even_at_the_same_size)
{
    Table table;
    table.add_cycle("servo", 1ms);
    table.add_type("joint", {{"angle", "float64"}, {"velocity", "float64"}});
    table.add_param("count", "int64", "3");
    table.add_param("pair", "joint[2]");
    table.add_param("gears", "float32[<=3]");
    table.add_param("flags", "bool[2]");
    table.add_param("mask", "byte[2]");
    table.add_command("stand", "servo", "float64");
    Runtime runtime(table, TCT_TIME_VIRTUAL);
    assert_throws(Param<double>(runtime, "servo", "count"), TCT_INVALID, "is int64, but float64");
    assert_throws(Param<uint64_t>(runtime, "servo", "count"), TCT_INVALID, "is int64, but uint64");
    assert_throws(Param<bool[2]>(runtime, "servo", "mask"), TCT_INVALID, "is byte[2], but bool[2]");
    assert_throws(Param<robot_pair_param>(runtime, "servo", "pair"), TCT_INVALID, "data.angle");
    assert_throws(Param<robot_gears_param>(runtime, "servo", "gears"), TCT_INVALID, "but int32[<=3]");
    ck_assert(*Param<long long>(runtime, "servo", "count") == 3 && !(*Param<bool[2]>(runtime, "servo", "flags"))[1] &&
              (*Param<uint8_t[2]>(runtime, "servo", "mask"))[1] == 0);
    const auto any = [](const auto &...) {};
    assert_throws(runtime.bind_command<robot_stance>("stand", any), TCT_INVALID, "\"height\" is only in");
    assert_throws(runtime.bind_command<int64_t>("stand", any), TCT_INVALID, "is float64, but int64");
    assert_throws(runtime.bind_command("stand", any), TCT_INVALID, "one without");
    runtime.bind_command<double>("stand", any);
}

TEST(a_variant_can_move_a_command_and_remove_a_task)
{
    Runtime runtime(Table::read(ROBOT, {"cycles.planner={rate: 10Hz}", "commands.sit.cycle=planner",
                                        "commands.stand=null", "cycles.servo.tasks.damp=null"}),
                    TCT_TIME_VIRTUAL);
    ck_assert(runtime.has_task("servo.control") && !runtime.has_task("servo.damp"));
    runtime.bind("servo.control", [] {});
    const auto sit = runtime.bind_command("sit", [] {});
    runtime.start().release();
    ck_assert(sit.send());
    runtime.advance(200ms);
    ck_assert_uint_eq(runtime.cycle_stats("planner")->queue.executed, 1);
    int64_t whole = 0;
    assert_throws(runtime.read_param("kp", whole), TCT_INVALID, "float64");
}

TEST(a_queue_takes_lambdas_and_commands)
{
    Robot robot;
    double height = 0, target = 0;
    int sat = 0;
    const auto stand = robot.bind_command<robot_stance>("stand", [&](robot_stance stance) { height = stance.height; });
    const auto sit = robot.bind_command("sit", [&] { sat++; });
    const Queue servo(robot, "servo");
    ck_assert(sit.send() == TCT_NOT_RUNNING);
    const Run run = robot.start();
    robot.advance(500us);
    ck_assert(servo.dispatch([&target, goal = 0.5] { target = goal; }) && stand.send({0.3}) && sit.send());
    ck_assert(servo.dispatch([&] { sat = -1; }, robot.now() + 1us, "late") && sit.send(robot.now() + 1us));
    ck_assert(servo.dispatch([big = std::array<char, 5000>()] { return int{big[0]}; }) == TCT_TOO_BIG);
    ck_assert(Command<>().send() == TCT_INVALID);
    robot.advance(1ms);
    ck_assert(target == 0.5 && height == 0.3 && sat == 1 && robot.cycle_stats("servo")->queue.dropped.expired == 2);
}

TEST(a_peer_has_channels_parameters_and_commands)
{
    assert_throws(Peer("robot", -1s), TCT_NOT_FOUND, "robot");
    Robot robot(TCT_TIME_REAL);
    Reader<robot_joint> own(robot, "state");
    std::atomic<double> height{0};
    robot.bind_command<robot_stance>("stand", [&](const robot_stance &stance) { height = stance.height; });
    const Run run = robot.start();

    Peer peer("robot", 5s);
    Reader<robot_joint> in(peer, "state");
    Writer<robot_joint> out(peer, "state");
    assert_throws(Reader<robot_stance>(peer, "torque"), TCT_INVALID, "\"height\" is only in");
    robot_joint joint{};
    pollfd readable{own.fd(), POLLIN, 0};
    ck_assert(in.wait(joint, -1ms) == TCT_TIMED_OUT && out.write({1, 2}) && in.wait(joint) && joint.velocity == 2);
    ck_assert(poll(&readable, 1, -1) == 1 && own.wait(joint, 0s));
    out.abandon();
    await(own.read(joint) == TCT_STALE);
    peer.set_params("kp: 5");
    assert_has(peer.params().c_str(), "kp: 5");
    peer.call("stand", "height: 0.25");
    ck_assert(height == 0.25 && !out);
    peer.fault("a test");
    assert_throws(peer.call("sit"), TCT_FAULTED, "a test");
    peer.rearm();
    peer.check();
    peer.stop();
    ck_assert(robot.wait());
}

TEST(a_table_is_a_whole_tct_table_whose_items_stay_in_place)
{
    Table first(std::string("built"));
    tct_cycle_config &servo = first.add_cycle("servo", 0.25ms);
    tct_task_config &control = first.add_task(servo, "control", 50us);
    Table table = std::move(first);
    for (int i = 1; i < TCT_MAX_TASKS; i++)
        table.add_task(servo, "task" + std::to_string(i));
    assert_throws(table.add_task(servo, "more"), TCT_BAD_TABLE, "the limit is 256 tasks");
    table.add_channel<int>("in", TCT_CHANNEL_LATEST);
    table.add_channel<int>("out", TCT_CHANNEL_LATEST);
    table.add_input(table.add_cycle("follower", 1ms), "in");
    table.add_low_latency("quick").capacity = 32;
    table.add_gpu("card");
    tct_stage_config &stage = table.add_stage("policy");
    stage.gpu = table.keep(std::string("card"));
    stage.input = "in";
    stage.output = "out";
    stage.deadline_ns = ns(7ms);
    control.when = TCT_WHEN_ALWAYS;
    servo.cpu = TCT_GIVEN(0);

    FILE *file = std::fopen(scratch("built.yaml"), "w");
    tactus::call(tct_table_print, &table, TCT_FORMAT_YAML, file);
    std::fclose(file);
    Table read = Table::read(scratch("built.yaml"));
    const tct_cycle_config &again = read.cycle("servo");
    ck_assert(again.period_ns == 250000 && again.task_count == TCT_MAX_TASKS && again.cpu.given);
    ck_assert(again.tasks[0].budget_ns == 50000 && again.tasks[0].when == TCT_WHEN_ALWAYS);
    ck_assert(read.cycle("follower").trigger == TCT_TRIGGER_CHANNEL && read.low_latency[0].capacity == 32 &&
              read.stages[0].deadline_ns == ns(7ms) && read.name == std::string("built"));
    assert_throws(read.cycle("arm"), TCT_NOT_FOUND, "\"arm\"");
}

TEST(a_table_from_a_file_can_be_changed_and_the_caller_be_its_loop)
{
    Table table = Table::read("configs/minimal.yaml");
    table.wind_down_ns = ns(1h);
    table.cycle("servo").thread = TCT_THREAD_CALLER;
    table.add_task(table.cycle("servo"), "sit").when = TCT_WHEN_STOPPING;
    Runtime runtime(table, TCT_TIME_VIRTUAL);
    runtime.bind("servo.control", [] {});
    runtime.bind("servo.sit", [&] { runtime.wind_down_done(); });
    const Run run = runtime.start_for(5ms);
    Loop loop = run.attach("servo");
    int ticks = 0;
    for (Tick tick{}; loop.wait(tick);)
        ticks++;
    ck_assert_int_eq(ticks, 6);
    assert_throws(static_cast<void>(static_cast<const Run &>(Run()).attach("servo")), TCT_INVALID, "runtime");
}

/* The counts on the last tick show that the traps work. */
TEST_IF(a_tick_through_the_wrappers_allocates_and_locks_nothing, need_traps)
{
    Robot robot(TCT_TIME_REAL);
    Reader<robot_joint> in(robot, "state");
    Writer<robot_joint> out(robot, "state");
    const Param<double> kp(robot, "servo", "kp");
    const KeptState<int> runs(robot, "servo", "runs");
    const Queue servo(robot, "servo");
    int failures = 0, dispatched = 0;
    caught in_ticks{}, planted{};
    robot.bind("servo.control", [&](const Tick &tick) {
        if (++*runs == 1) {
            traps_watch_this_thread();
            traps_arm();
        }
        robot_joint joint{};
        const robot_joint *borrowed = nullptr;
        Sample sample{};
        *out.borrow() = {*kp, seconds(tick.dt())};
        failures += !(out.publish() && in.read(joint, &sample) && out.write(joint) && out.write(joint, sample.time()) &&
                      in.borrow(borrowed) && servo.dispatch([&] { dispatched++; }, robot.now() + 1h, "name") &&
                      robot.stand.send({1}) && robot.sit.send() && robot.cycle_stats("servo") &&
                      !robot.latched_fault() && !robot.is_replay() && !robot.spend(1.5us));
        if (*runs != 20)
            return;
        in_ticks = traps_disarm();
        traps_arm();
        const auto mutex = std::make_unique<std::mutex>();
        const std::lock_guard<std::mutex> guard(*mutex);
        planted = traps_disarm();
        robot.request_stop();
    });
    traps_start_monitor();
    const Run run = robot.start();
    robot.wait();
    ck_assert(failures == 0 && dispatched > 0);
    ck_assert(planted.allocations > 0 && planted.locks > 0);
    ck_assert_msg(!in_ticks.allocations && !in_ticks.locks && !in_ticks.other_calls && !in_ticks.wakes,
                  "%d allocations, %d locks, %d wakes, %d other system calls", in_ticks.allocations, in_ticks.locks,
                  in_ticks.wakes, in_ticks.other_calls);
}
