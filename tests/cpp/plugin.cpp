/* A plugin for robot.yaml. ROBOT_THROWS_IN may name where it throws: bind, start, task or stop. */
#include "robot.h"

#include <tactus/tactus.hpp>

namespace
{

void throw_in(const char *place)
{
    const char *const wanted = std::getenv("ROBOT_THROWS_IN");
    if (wanted && std::strcmp(wanted, place) == 0)
        throw std::runtime_error(std::string("the vendor's ") + place);
}

class Controller
{
  public:
    explicit Controller(tactus::Runtime &runtime)
        : torque_(runtime, "torque"), kp_(runtime, "servo", "kp"), runs_(runtime, "servo", "runs")
    {
    }

    Controller(const Controller &) = delete;
    Controller &operator=(const Controller &) = delete;

    ~Controller()
    {
        std::printf("a late write gives %s\n", tct_status_name(torque_.write({0}).code()));
    }

    void start()
    {
        throw_in("start");
    }

    void step()
    {
        if (++*runs_ == 5)
            throw_in("task");
        torque_.write({*kp_ * *runs_});
    }

    void stop()
    {
        std::printf("%d runs with kp %g\n", *runs_, *kp_);
        throw_in("stop");
    }

  private:
    tactus::Writer<robot_torque_value> torque_;
    tactus::Param<double> kp_;
    tactus::KeptState<int> runs_;
};

void bind(tactus::Runtime &runtime)
{
    static Controller controller(runtime); /* which is destroyed after the host has closed the runtime */
    runtime.bind("servo.control", &controller, &Controller::step, &Controller::start, &Controller::stop);
    const std::shared_ptr<void> witness(nullptr,
                                        [](void *) { std::fputs("the close has destroyed a callable\n", stderr); });
    runtime.bind("servo.damp", [witness] {});
    runtime.bind_command("sit", [] {});
    runtime.bind_command<robot_stance>("stand", [](const robot_stance &) {});
    throw_in("bind");
}

} // namespace

tct_status tct_plugin_bind(tct_runtime *runtime, tct_error *error)
{
    return tactus::plugin(runtime, error, bind);
}
