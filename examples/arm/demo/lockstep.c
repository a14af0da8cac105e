/* The same driver and controller in one process, taking turns on virtual time. Nothing is shared on virtual time, so
 * this carries their values across, and plays the planner. */
#include "arm.h"
#include "controller_types.h"
#include "demo.h"

#include <stdlib.h>

struct side {
    struct tct_runtime *runtime; /* NULL while the controller is dead */
    struct tct_reader *out;
    struct tct_writer *in, *target;
};

static struct tct_error error;

static void require(enum tct_status status)
{
    if (status == TCT_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(3);
}

static struct side start(const struct part *part, const char *recording)
{
    const bool is_driver = part == &driver_part;
    struct side side = {0};
    require(tct_sim_open(part->table, &side.runtime, &error));
    require(part->bind(side.runtime, &error));
    require((is_driver ? arm_state_reader_open : arm_command_reader_open)(side.runtime, &side.out, &error));
    require((is_driver ? arm_command_writer_open : arm_state_writer_open)(side.runtime, &side.in, &error));
    require(is_driver ? tct_handle_signals(side.runtime, &error)
                      : arm_target_writer_open(side.runtime, &side.target, &error));
    if (recording)
        require(tct_record_begin(side.runtime, recording, false, &error));
    require(tct_start(side.runtime, &error));
    return side;
}

/* One millisecond. Returns false once that side has stopped. */
static bool step(const struct side *side, const struct side *other)
{
    const void *value;
    struct tct_sample sample;
    const bool is_running = side->runtime && tct_sim_advance(side->runtime, TCT_MS) == TCT_OK;
    if (is_running && other->runtime && tct_reader_borrow(side->out, &value, &sample) == TCT_OK && sample.is_new)
        tct_writer_write(other->in, value);
    return is_running;
}

/* As planner.py. */
static void plan(const struct side *controller, int64_t time_ns)
{
    static const struct arm_target poses[] = {{{0.8, -0.6, 0.9}}, {{-0.4, -0.2, 0.3}}, {{0.3, -0.9, 1.2}}, {{0, 0, 0}}};
    tct_writer_write(controller->target, &poses[time_ns / (1500 * TCT_MS) % 4]);
}

static void wind_down(const struct side *side, const struct side *other)
{
    if (!tct_stop_is_pending(side->runtime))
        tct_request_stop(side->runtime);
    while (step(side, other))
        step(other, side);
}

int run_in_lockstep(struct script script)
{
    const struct side driver = start(&driver_part, NULL);
    const struct part *control = script.has_bug ? &buggy_controller_part : &controller_part;
    struct side controller = start(control, script.recording);
    int64_t restart_ns = TCT_FOREVER;
    for (int64_t time_ns = 0; time_ns < script.duration_ns && step(&driver, &controller); time_ns += TCT_MS) {
        if (time_ns >= script.kill_at_ns) {
            puts("The controller was killed, so the driver damps the arm.");
            tct_request_stop(controller.runtime);
            tct_request_stop(controller.runtime); /* a second request skips the wind-down */
            tct_close(controller.runtime);
            controller.runtime = NULL;
            restart_ns = time_ns + RESTART_NS;
            script.kill_at_ns = TCT_FOREVER;
        }
        if (!controller.runtime && time_ns >= restart_ns)
            controller = start(control, NULL);
        if (controller.runtime && time_ns >= script.fault_at_ns)
            tct_fault(controller.runtime, 1, "--fault-at");
        if (controller.runtime)
            plan(&controller, time_ns);
        step(&controller, &driver);
        if (script.has_bug && tct_fault_read(controller.runtime, NULL) == TCT_OK)
            script.duration_ns = end_after_fault(script, time_ns);
    }
    int controllers_status = 0;
    if (controller.runtime) {
        wind_down(&controller, &driver);
        controllers_status = part_close(control, controller.runtime);
    }
    wind_down(&driver, &(struct side){0});
    const int drivers_status = part_close(&driver_part, driver.runtime);
    return controllers_status > drivers_status ? controllers_status : drivers_status;
}
