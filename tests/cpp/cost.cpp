/* Does the same work through the C calls and through the wrappers, for cost.sh to count the instructions. Each stretch
 * between two calls of `mark` is one measurement, and prints its name. */
#include <tactus/tactus.hpp>

using namespace std::chrono_literals;

extern "C" [[gnu::noinline]] void mark()
{
    asm volatile("");
}

namespace
{

constexpr int rounds = 1000;

struct Pose {
    double values[12];
};

struct Integrator {
    double sum = 0;

    void step(const tactus::Tick &tick)
    {
        sum += static_cast<double>(tick.dt().count());
    }
};

/* The barrier makes each round load its handles again, as a tick has to. */
template <typename Body> void measure(const char *name, Body body)
{
    body();
    mark();
    for (int i = 0; i < rounds; i++) {
        body();
        asm volatile("" : : "r"(&body) : "memory");
    }
    mark();
    std::puts(name);
}

void measure_channels(tactus::Runtime &runtime)
{
    tactus::Writer<Pose> out(runtime, "pose");
    tactus::Reader<Pose> in(runtime, "pose");
    Pose pose{};
    measure("write", [&pose, writer = out.get()] { tct_writer_write(writer, &pose); });
    measure("write", [&] { out.write(pose); });
    measure("read", [&pose, reader = in.get()] { tct_reader_read(reader, &pose, nullptr); });
    measure("read", [&] { static_cast<void>(in.read(pose)); });
}

void measure_ticks(tactus::Runtime &runtime)
{
    Integrator integrator;
    const auto tick = [raw = runtime.get()] { tct_sim_advance(raw, TCT_MS); };
    tct_tick_fn *const in_c = [](const tct_tick *now, void *context) {
        *static_cast<double *>(context) += static_cast<double>(now->dt_ns);
        return 0;
    };
    const auto measure_in_c = [&](const char *name) {
        tactus::call(tct_bind, runtime.get(), "servo.control", in_c, &integrator.sum);
        const tactus::Run run = runtime.start();
        measure(name, tick);
    };
    measure_in_c("lambda");
    runtime.bind("servo.control", [&](const tactus::Tick &now) { integrator.step(now); });
    tactus::Run run = runtime.start();
    measure("lambda", tick);
    runtime.stop();

    measure_in_c("member");
    runtime.bind("servo.control", &integrator, &Integrator::step);
    run = runtime.start();
    measure("member", tick);
}

void measure_dispatch(tactus::Runtime &runtime)
{
    double target = 0;
    runtime.bind("servo.control", [] {});
    const tactus::Run run = runtime.start();
    const tactus::Queue servo(runtime, "servo");
    tct_executor_handle handle{};
    tct_executor_resolve(runtime.get(), "servo", &handle);
    measure("dispatch", [&, raw = runtime.get()] {
        const double goal[2] = {0.5, 0};
        tct_task task{};
        task.run = [](void *context, const void *args, void *) {
            *static_cast<double *>(context) = *static_cast<const double *>(args);
            return 0;
        };
        task.context = &target;
        task.args = goal;
        task.args_size = sizeof goal;
        tct_dispatch_to(raw, handle, nullptr, &task);
    });
    measure("dispatch", [&] { static_cast<void>(servo.dispatch([&target, goal = 0.5] { target = goal; })); });
    if (runtime.cycle_stats("servo")->queue.accepted != 2 * (rounds + 1))
        throw std::runtime_error("a dispatch was refused");
}

} // namespace

int main()
try {
    tactus::Table table;
    tct_cycle_config &servo = table.add_cycle("servo", 1ms);
    servo.queue.capacity = TCT_GIVEN(4 * rounds);
    table.add_task(servo, "control");
    table.add_channel<Pose>("pose", TCT_CHANNEL_LATEST);
    for (const auto part : {measure_channels, measure_ticks, measure_dispatch}) {
        tactus::Runtime runtime(table, TCT_TIME_VIRTUAL);
        part(runtime);
    }
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
