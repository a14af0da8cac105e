/* `tactus header`, and a program that uses two headers from it. tests/types/check_layouts.py compiles many more. */
#include "other/typed.h"
#include "support/child.h"
#include "support/types.h"
#include "typed.h"

#include <unistd.h>

TEST(the_structs_hold_what_the_library_parses)
{
    struct tct_type *type;
    typed_motors_value value;
    assert_ok(tct_type_load(typed_motors_type_id()->description, &type, NULL));
    ck_assert_uint_eq(tct_type_identify(type).hash, typed_motors_type_id()->hash);
    assert_ok(tct_value_parse(type, "{header: {frame_id: hip}, motors: [{}, {torque: 2.5, label: knee}], buses: [can]}",
                              &value, NULL));
    ck_assert_str_eq(value.header.frame_id, "hip");
    ck_assert_uint_eq(value.motors.count, 2);
    ck_assert(value.motors.items[1].torque == 2.5F);
    ck_assert_str_eq(value.motors.items[1].label, "knee");
    ck_assert_str_eq(value.buses.items[0], "can");
    tct_type_free(type);
}

TEST(one_message_has_a_struct_for_each_set_of_bounds)
{
    ck_assert(_Generic((typed_legs_value){0}, struct typed_sensor_msgs_joint_state_12 : true, default : false));
    ck_assert_uint_eq(sizeof((typed_legs_value){0}).name.items, 12 * 64);
    ck_assert_uint_eq(sizeof((typed_arm_value){0}).name.items, 6 * 16);
    ck_assert_uint_eq(sizeof((typed_arm_value){0}).effort.items, sizeof(double));
    ck_assert_uint_eq(sizeof((struct other_step){0}).class_, sizeof(int16_t));
}

TEST(a_parameter_of_a_field_type_is_the_value_itself)
{
    ck_assert(_Generic((typed_kp_param){0}, double : true, default : false));
    ck_assert(_Generic((typed_kd_param){0}, float * : true, default : false));
    ck_assert(_Generic((typed_first_step_param){0}, struct typed_step : true, default : false));
    ck_assert(_Generic((typed_walk_command){0}, struct typed_gait : true, default : false));
    ck_assert_uint_eq(sizeof((typed_names_param){0}).items, 2 * 8);
}

TEST(constants_keep_their_values)
{
    ck_assert_int_eq(TYPED_ROBOT_MSGS_MOTOR_MODE_TORQUE, 16);
    ck_assert(TYPED_ROBOT_MSGS_MOTOR_NEVER == INT64_MIN && TYPED_ROBOT_MSGS_MOTOR_ALWAYS == UINT64_MAX);
    ck_assert(TYPED_ROBOT_MSGS_MOTOR_GAIN == 0.1F && TYPED_ROBOT_MSGS_MOTOR_HAS_BRAKE);
    ck_assert_str_eq(OTHER_ROBOT_MSGS_MOTOR_MAKER, "say \"#1\" ?\?! é");
}

#define CHANNELS(position, contact)                                         \
    "types: {joints: {position: '" position "', " contact ": 'bool[4]'}}\n" \
    "channels: [{name: state, kind: latest, type: joints, share: write}]\n"

TEST(the_open_functions_reach_a_runtime_and_a_peer)
{
    struct tct_runtime *runtime = open_real("name: header\n" CHANNELS("float64[12]", "contact"));
    struct tct_peer *peer;
    struct tct_writer *writer;
    struct tct_reader *readers[2];
    assert_ok(tct_peer_open("header", 0, &peer, NULL));
    assert_ok(typed_state_reader_open(runtime, &readers[0], NULL));
    assert_ok(other_state_peer_reader_open(peer, &readers[1], NULL));
    assert_ok(typed_state_writer_open(runtime, &writer, NULL));
    assert_ok(tct_writer_write(writer, &(struct typed_joints){.position[11] = 0.5}));
    for (int i = 0; i < 2; i++) {
        typed_state_value value;
        assert_ok(tct_reader_read(readers[i], &value, NULL));
        ck_assert(value.position[11] == 0.5);
        tct_reader_close(readers[i]);
    }
    tct_writer_close(writer);
    assert_ok(typed_state_peer_writer_open(peer, &writer, NULL));
    tct_writer_close(writer);
    assert_ok(tct_peer_close(peer));
    assert_ok(tct_close(runtime));
}

TEST(a_program_built_for_other_fields_of_the_same_size_is_refused)
{
    struct tct_runtime *runtime = open_real("name: header\n" CHANNELS("int64[12]", "touch"));
    struct tct_peer *peer;
    struct tct_error errors[2];
    assert_ok(tct_peer_open("header", 0, &peer, NULL));
    assert_status(typed_state_writer_open(runtime, &(struct tct_writer *){NULL}, &errors[0]), TCT_INVALID);
    assert_status(typed_state_peer_reader_open(peer, &(struct tct_reader *){NULL}, &errors[1]), TCT_INVALID);
    for (int i = 0; i < 2; i++)
        assert_has(errors[i].message, "\"position\" is int64[12], but float64[12] in the program's; \"touch\" is not");
    assert_ok(tct_peer_close(peer));
    assert_ok(tct_close(runtime));
}

static int keep_first_foot(void *context, const void *args, void *result)
{
    *(int *)context = typed_walk_command_args(args)->steps.items[0].foot;
    return 0;
}

TEST(the_bind_functions_give_a_program_its_parameters_and_arguments)
{
    struct tct_runtime *runtime =
        open_sim("types:\n"
                 "  step: {foot: uint8, at: 'float32[3]', class: int16}\n"
                 "  gait: {label: string<=15, steps: 'step[<=8]', stamp: builtin_interfaces/Time}\n"
                 "params: {kp: {type: float64, default: 60}, kd: {type: 'float32[3]', default: [2, 2, 0.5]},\n"
                 "         first_step: {type: step, default: {foot: 1}}, names: {type: 'string<=7[<=2]'}}\n"
                 "commands: [{name: walk, cycle: servo, type: gait}, {name: sit, cycle: servo}]\n"
                 "cycles: [{name: servo, rate: 1kHz}]");
    double kp;
    float kd[3];
    struct typed_step step;
    typed_names_param names;
    int foot = 0;
    assert_ok(typed_kp_param_bind(runtime, "servo", &kp, NULL));
    assert_ok(typed_kd_param_bind(runtime, "servo", &kd, NULL));
    assert_ok(typed_first_step_param_bind(runtime, "servo", &step, NULL));
    assert_ok(typed_names_param_bind(runtime, "servo", &names, NULL));
    assert_ok(typed_walk_command_bind(runtime, keep_first_foot, &foot, NULL));
    assert_ok(typed_sit_command_bind(runtime, keep_first_foot, NULL, NULL));
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_command_send(runtime, "walk", "steps: [{foot: 3}]", NULL));
    assert_ok(tct_sim_advance(runtime, 2 * TCT_MS));
    ck_assert(kp == 60 && kd[2] == 0.5F && step.foot == 1 && names.count == 0 && foot == 3);
    assert_ok(tct_close(runtime));
}

TEST(a_stale_header_binds_no_parameter_and_no_command)
{
    struct tct_runtime *runtime =
        open_sim("types: {gait: {label: string<=15, speed: float32}}\nparams: {kp: {type: int64, default: 20}}\n"
                 "commands: [{name: walk, cycle: servo, type: gait}, {name: sit, cycle: servo, type: float64},\n"
                 "           {name: wave, cycle: servo}]\ncycles: [{name: servo, rate: 1kHz}]");
    struct tct_error error;
    double kp = 1;
    assert_status(typed_kp_param_bind(runtime, "servo", &kp, &error), TCT_INVALID);
    assert_has(error.message, "is int64, but float64 in the program's");
    ck_assert(kp == 1);
    assert_status(typed_walk_command_bind(runtime, keep_first_foot, NULL, &error), TCT_INVALID);
    assert_has(error.message, "command \"walk\" has another type than the program was built for: \"speed\" is not in");
    assert_status(tct_command_send(runtime, "walk", NULL, NULL), TCT_UNBOUND);
    assert_status(typed_sit_command_bind(runtime, keep_first_foot, NULL, &error), TCT_INVALID);
    assert_has(error.message, "has the type float64, but the program was built for one without");
    const struct tct_type_id *gait = typed_walk_command_type_id();
    assert_status(tct_command_bind_as(runtime, "wave", keep_first_foot, NULL, gait, &error), TCT_INVALID);
    assert_has(error.message, "has no type");
    assert_status(tct_command_bind_as(runtime, "run", keep_first_foot, NULL, gait, NULL), TCT_NOT_FOUND);
    assert_ok(tct_close(runtime));
}

TEST(the_command_writes_a_file_and_what_it_depends_on)
{
    char header[256], depfile[256];
    snprintf(header, sizeof header, "%s", scratch("a b.h"));
    snprintf(depfile, sizeof depfile, "%s", scratch("rule"));
    run(0, ARGS(TACTUS, "header", TYPED_TABLE, "-o", header, "--depfile", depfile, "--prefix", "2-légs"));
    assert_has(contents("rule"), "/a\\ b.h: \\\n");
    assert_has(contents("rule"), "robot_msgs/msg/Motor.msg");
    assert_has(contents("a b.h"), "struct table_2_lc3a9gs_joints {");
    run(2, ARGS(TACTUS, "header", TYPED_TABLE, "--depfile", depfile));
    save("a b.h", "w", "tactus: 1");
    run(2, ARGS(TACTUS, "header", header, "-o", header));
    assert_has(child.err, "which it is made from");
}

TEST(names_that_would_be_the_same_in_c_are_refused_and_the_old_file_stays)
{
    save("old.h", "w", "old");
    const char *table = table_with("{tactus: 1, name: t, channels: [{name: left arm, kind: latest, type: bool}, "
                                   "{name: left-arm, kind: latest, type: bool}]}");
    run(2, ARGS(TACTUS, "header", table, "-o", scratch("old.h")));
    assert_has(child.err, "the channel \"left arm\" and the channel \"left-arm\" would both be t_left_arm_value in C");
    ck_assert_str_eq(contents("old.h"), "old");
}

TEST(a_stage_takes_its_sizes_from_typed_channels)
{
    const char *table = table_with("tactus: 1\ngpus: [{name: g}]\ncycles: [{name: c, rate: 1kHz}]\n"
                                   "channels: [{name: in, kind: latest, type: sensor_msgs/Imu},\n"
                                   "           {name: out, kind: latest, type: 'float32[12]'}]\n"
                                   "stages: [{name: s, gpu: g, input: in, output: out, budget: 100us, fallback: cpu}]");
    run(0, ARGS(TACTUS, "run", table, "--sim", "--for", "100ms", "--json"));
    json_t *report = output_json();
    ck_assert_int_eq(number_at(report, "channels.1.size_bytes"), 48);
    ck_assert_int_gt(number_at(report, "channels.1.written"), 0);
    json_decref(report);
}
