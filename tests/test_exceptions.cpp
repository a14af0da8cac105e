/* Hooks that throw, as a vendor's C++ library makes them. */
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <tactus/tactus.h>

namespace
{

std::string calls;
int failures;

void expect(bool holds, const char *what)
{
    if (!holds)
        std::fprintf(stderr, "failed: %s (calls: %s)\n", what, calls.c_str());
    failures += !holds;
}

template <typename Call> void expect_throw(Call call, const char *what)
{
    try {
        call();
        expect(false, what);
    } catch (const std::runtime_error &) {
    }
}

tct_task_config task_of(const char *name, bool start_throws, bool stop_throws)
{
    tct_task_config task = {};
    task.name = name;
    task.binding.run = [](const tct_tick *, void *) { return 0; };
    task.binding.context = const_cast<char *>(name);
    task.binding.stop = [](void *context) { calls += static_cast<char *>(context); };
    if (start_throws)
        task.binding.start = [](void *) -> int { throw std::runtime_error("no connection"); };
    if (stop_throws)
        task.binding.stop = [](void *) { throw std::runtime_error("no connection"); };
    return task;
}

tct_cycle_config cycle_of(const char *name, const tct_task_config *tasks, size_t count)
{
    tct_cycle_config cycle = {};
    cycle.name = name;
    cycle.period_ns = 10 * TCT_MS;
    cycle.watchdog_ns = TCT_OFF;
    cycle.tasks = tasks;
    cycle.task_count = count;
    return cycle;
}

tct_runtime *open_with(tct_time time, tct_task_config second)
{
    const tct_task_config tasks[] = {task_of("a", false, false), second};
    const tct_cycle_config cycle = cycle_of("c", tasks, 2);
    tct_table table = {};
    table.realtime = TCT_REALTIME_BEST_EFFORT;
    table.telemetry.readers = TCT_READERS_NONE;
    table.cycles = &cycle;
    table.cycle_count = 1;
    tct_runtime *runtime = nullptr;
    if (tct_open_table(&table, time, &runtime, nullptr) != TCT_OK)
        std::abort();
    calls.clear();
    return runtime;
}

void test_start(tct_time time)
{
    tct_runtime *runtime = open_with(time, task_of("b", true, false));
    expect_throw([&] { tct_start(runtime, nullptr); }, "the start throws");
    expect(calls == "a", "the hook that was owed has run");
    expect(tct_close(runtime) == TCT_OK && calls == "a", "the runtime closes");
}

void test_edits(tct_time time)
{
    tct_runtime *runtime = open_with(time, task_of("b", false, true));
    expect(tct_start(runtime, nullptr) == TCT_OK, "it starts");
    const tct_task_config tasks[] = {task_of("x", false, false), task_of("y", true, false)};
    const tct_cycle_config cycle = cycle_of("added", tasks, 2);
    expect_throw([&] { tct_cycle_add(runtime, &cycle, nullptr); }, "adding a cycle throws");
    expect(calls == "x" && tct_cycle_remove(runtime, "added", nullptr) == TCT_NOT_FOUND, "that cycle is taken back");
    expect_throw([&] { tct_task_add(runtime, "c", &tasks[1], nullptr); }, "adding a task throws");
    expect_throw([&] { tct_bind_hooks(runtime, "c.a", &tasks[1].binding, nullptr); }, "a swap throws");
    expect_throw([&] { tct_task_remove(runtime, "c.b", nullptr); }, "a removal throws");
    expect(tct_task_remove(runtime, "c.b", nullptr) == TCT_NOT_FOUND, "that task is gone");
    expect(tct_close(runtime) == TCT_OK && calls == "xa", "the runtime closes");
}

/* On real time the cycle's own thread may get to a hook first, and an exception there is a crash. */
void test_stop()
{
    tct_runtime *runtime = open_with(TCT_TIME_VIRTUAL, task_of("b", false, true));
    expect(tct_start(runtime, nullptr) == TCT_OK, "it starts");
    expect_throw([&] { tct_stop(runtime, nullptr); }, "the stop throws");
    expect(tct_wait(runtime, -1, nullptr) == TCT_OK && calls == "a", "the stop goes on by itself");
    expect(tct_close(runtime) == TCT_OK, "the runtime closes");
}

} // namespace

int main()
{
    for (const tct_time time : {TCT_TIME_REAL, TCT_TIME_VIRTUAL}) {
        test_start(time);
        test_edits(time);
    }
    test_stop();
    return failures > 0;
}
