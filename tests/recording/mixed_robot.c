/* A controller that uses all that a replay has to bring back. */
#include "mixed_robot.h"

#include "../support/rig.h"

const struct part_facts parts[PARTS] = {
    [CONTROL] = {"servo", "control", "torque"}, [DAMP] = {"servo", "damp", "torque"},
    [FUSE] = {"estimator", "fuse", "pose"},     [PLAN] = {"planner", "plan", "steps"},
    [REACT] = {"reflex", "react", "alerts"},    [NUDGE] = {"servo", "nudge", "alerts"},
};

struct mixed_robot robot;

const char *mixed_table(int cpu, int other_cpu, const char *memory)
{
    static char text[4096];
    snprintf(text, sizeof text,
             "name: mixed\n"
             "rearm: operator\n"
             "record: {memory: %s}\n"
             "types:\n"
             "  signal: {mix: uint64, flag: bool, torque: 'float64[3]'}\n"
             "channels:\n"
             "  - {name: sensor, kind: latest, type: signal, max_age: 2ms}\n"
             "  - {name: torque, kind: latest, type: signal}\n"
             "  - {name: pose, kind: latest, type: signal, publish: at-deadline}\n"
             "  - {name: steps, kind: fifo, type: signal, capacity: 2}\n"
             "  - {name: alerts, kind: topic, type: signal, capacity: 4}\n"
             "  - {name: action, kind: latest, type: signal, share: write, max_age: 5ms}\n"
             "  - {name: goals, kind: fifo, type: signal, share: write}\n"
             "  - {name: guess, kind: latest, type: signal}\n"
             "  - {name: raw, kind: topic, size: %zu}\n"
             "gpus: [{name: cuda0}]\n"
             "stages: [{name: policy, gpu: cuda0, input: torque, output: guess, fallback: cpu}]\n"
             "params:\n"
             "  kp: {type: float64, default: 60}\n"
             "commands: [{name: nudge, cycle: servo, type: float64}]\n"
             "cycles:\n"
             "  - {name: servo, rate: 1kHz, cpu: %d, spin: off, tasks: [{name: sense, when: always},\n"
             "     {name: control, replay: true}, {name: damp, when: fault, replay: true}]}\n"
             "  - {name: estimator, rate: 333Hz, cpu: %d, spin: off, overrun: catch-up,\n"
             "     tasks: [{name: fuse, when: always, replay: true}]}\n"
             "  - {name: planner, rate: 100Hz, cpu: %d, spin: off, tasks: [{name: plan, every: 2, replay: true}]}\n"
             "  - {name: reflex, rate: 333Hz, cpu: %d, trigger: channel, inputs: [action], timeout: off,\n"
             "     first_timeout: off, tasks: [{name: react, replay: true}]}\n",
             memory, sizeof(struct signal), cpu, other_cpu, cpu, other_cpu);
    return text;
}

/* A cycle's own. */
struct mind {
    struct tct_runtime *runtime;
    struct tct_reader *readers[8];
    struct tct_writer *raw;
    double kp;
    uint64_t mix; /* its kept state */
};

static struct mind servo, estimator, planner, reflex;
static struct tct_writer *outputs[PARTS], *sensor;

static void stir(struct mind *mind, uint64_t word)
{
    mind->mix = (mind->mix ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    mind->mix ^= mind->mix >> 29;
}

static void stir_bytes(struct mind *mind, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        stir(mind, ((const unsigned char *)bytes)[i]);
}

static void stir_tick(struct mind *mind, const struct tct_tick *tick)
{
    stir_bytes(mind, tick, offsetof(struct tct_tick, backlog) + 1);
    stir_bytes(mind, &mind->kp, sizeof mind->kp);
    stir(mind, (uint64_t)tct_now(mind->runtime));
    struct tct_fault_info fault;
    if (tct_fault_read(mind->runtime, &fault) == TCT_OK)
        stir_bytes(mind, fault.message, strlen(fault.message));
}

static void stir_reads(struct mind *mind)
{
    for (struct tct_reader **reader = mind->readers; *reader; reader++) {
        for (struct tct_sample sample = {.is_new = true}; sample.is_new;) {
            const void *value;
            const enum tct_status status = tct_reader_borrow(*reader, &value, &sample);
            stir(mind, status);
            if (status == TCT_EMPTY)
                break;
            stir_bytes(mind, value, sizeof(struct signal));
            stir_bytes(mind, &sample, offsetof(struct tct_sample, is_new) + 1);
        }
    }
}

static void fill(struct signal *signal, uint64_t mix)
{
    memset(signal, 0, sizeof *signal);
    signal->mix = mix;
    signal->flag = mix & 1;
    for (int i = 0; i < 3; i++)
        signal->torque[i] = (double)(mix >> 8 * i & 0xffff) / 7;
}

/* A `latest` is filled in place. */
static void put(struct mind *mind, enum part part, uint64_t slot)
{
    struct signal own;
    struct signal *lent = tct_writer_borrow(outputs[part]);
    struct signal *signal = lent ? lent : &own;
    fill(signal, mind->mix);
    if (++robot.runs[part] == robot.changed_run && part == robot.changed_part) {
        *(unsigned char *)&signal->torque[2] ^= 1;
        robot.changed_slot = slot;
    }
    stir(mind, lent ? tct_writer_publish(outputs[part], TCT_NOW) : tct_writer_write(outputs[part], signal));
}

static int sense(const struct tct_tick *tick, void *context)
{
    struct signal signal;
    fill(&signal, (uint64_t)tick->start_ns);
    robot.other_code++;
    return tick->slot % 7 < 4 ? (int)tct_writer_write_at(sensor, &signal, tick->release_ns) : 0;
}

static uint64_t servos_slot;

static int serve(const struct tct_tick *tick, void *output)
{
    servos_slot = tick->slot;
    stir_tick(&servo, tick);
    if (tick->slot % 100 < 50) /* so that the planner finds its queue full */
        stir_reads(&servo);
    put(&servo, (enum part)((struct tct_writer **)output - outputs), tick->slot);
    return 0;
}

static int nudge(void *context, const void *args, void *result)
{
    stir_bytes(&servo, args, sizeof(double));
    put(&servo, NUDGE, servos_slot);
    return 0;
}

static int fuse(const struct tct_tick *tick, void *context)
{
    stir_tick(&estimator, tick);
    stir_reads(&estimator);
    put(&estimator, FUSE, tick->slot);
    struct signal signal;
    fill(&signal, estimator.mix);
    return (int)tct_writer_write(estimator.raw, &signal);
}

/* It takes long enough for the other cycles to write between its reads. */
static int plan(const struct tct_tick *tick, void *context)
{
    stir_tick(&planner, tick);
    for (int round = 0; round < 3; round++) {
        stir_reads(&planner);
        for (int i = 0; i < 50000; i++)
            stir(&planner, 1);
        put(&planner, PLAN, tick->slot);
    }
    const double amount = (double)(planner.mix % 100);
    const struct tct_task task = {nudge, .args = &amount, .args_size = sizeof amount};
    stir(&planner, dispatch(planner.runtime, "servo", task).decision.status);
    return 0;
}

static int react(const struct tct_tick *tick, void *context)
{
    stir_tick(&reflex, tick);
    stir_reads(&reflex);
    put(&reflex, REACT, tick->slot);
    return 0;
}

static int guess(const void *input, void *output, void *context)
{
    robot.other_code++;
    fill(output, ((const struct signal *)input)->mix + 1);
    return 0;
}

static int guess_on_gpu(const struct tct_gpu_job *job, void *context)
{
    return 0;
}

static int note_hook(void *context)
{
    robot.other_code++;
    return 0;
}

static void note_fault(const struct tct_fault_info *fault, void *context)
{
    robot.other_code++;
}

static void open_mind(struct tct_runtime *runtime, const char *cycle, struct mind *mind, const char *const *channels)
{
    *mind = (struct mind){runtime};
    for (int i = 0; channels[i]; i++)
        mind->readers[i] = open_reader(runtime, channels[i], sizeof(struct signal));
    assert_ok(tct_param_bind(runtime, cycle, "kp", &mind->kp, sizeof mind->kp, NULL));
    assert_ok(tct_state_keep(runtime, cycle, "mix", &mind->mix, sizeof mind->mix, NULL));
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

void mixed_bind(struct tct_runtime *runtime)
{
    robot = (struct mixed_robot){robot.changed_part, robot.changed_run};
    open_mind(runtime, "servo", &servo, NAMES("sensor", "pose", "steps", "action", "guess", "alerts"));
    open_mind(runtime, "estimator", &estimator, NAMES("sensor", "torque", "alerts"));
    open_mind(runtime, "planner", &planner, NAMES("pose", "torque", "goals", "raw"));
    open_mind(runtime, "reflex", &reflex, NAMES("action", "goals", "torque"));
    for (enum part part = 0; part < PARTS; part++)
        outputs[part] =
            part == DAMP ? outputs[CONTROL] : open_writer(runtime, parts[part].output, sizeof(struct signal));
    sensor = open_writer(runtime, "sensor", sizeof(struct signal));
    estimator.raw = open_writer(runtime, "raw", sizeof(struct signal));
    assert_ok(tct_bind_hooks(runtime, "servo.sense", &(struct tct_binding){sense, .start = note_hook}, NULL));
    assert_ok(tct_bind(runtime, "servo.control", serve, &outputs[CONTROL], NULL));
    assert_ok(tct_bind(runtime, "servo.damp", serve, &outputs[DAMP], NULL));
    assert_ok(tct_bind(runtime, "estimator.fuse", fuse, NULL, NULL));
    assert_ok(tct_bind(runtime, "planner.plan", plan, NULL, NULL));
    assert_ok(tct_bind(runtime, "reflex.react", react, NULL, NULL));
    assert_ok(tct_command_bind(runtime, "nudge", nudge, NULL, NULL));
    assert_ok(tct_stage_bind(runtime, "policy", &(struct tct_stage_binding){guess_on_gpu, guess}, NULL));
    assert_ok(tct_fault_handler(runtime, note_fault, NULL, NULL));
}
