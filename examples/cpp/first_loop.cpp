/* A 1 kHz loop, a command sent to it, and its counters. Run it from the top of the source tree. */
#include <tactus/tactus.hpp>

using namespace std::chrono_literals;

int main()
try {
    tactus::Runtime runtime("configs/minimal.yaml");
    runtime.handle_signals();

    double position = 0, target = 0; /* only the loop's thread touches them */
    runtime.bind("servo.control",
                 [&](const tactus::Tick &tick) { position += 10 * (target - position) * tactus::seconds(tick.dt()); });

    const tactus::Run run = runtime.start_for(1s); /* which stops the loop before those variables go */
    if (!tactus::Queue(runtime, "servo").dispatch([&target, goal = 0.5] { target = goal; }))
        std::fprintf(stderr, "the command was refused\n");

    runtime.wait(); /* for the second to pass, or for Ctrl-C */
    tct_report_json(runtime.get(), stdout);
    std::fprintf(stderr, "position %.3f\n", position);
    return runtime.latched_fault() ? 1 : 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
