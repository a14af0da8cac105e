/* The `ros` keys, types as ROS has them, and `tactus header --ros`. None of it needs DDS. */
#include "support/child.h"
#include "support/types.h"

#include <sys/stat.h>

static const char *walker_with(const char *text)
{
    save("walker.yaml", "w", "tactus: 1\n");
    save("walker.yaml", "a", text);
    return scratch("walker.yaml");
}

#define CHANNEL(keys) "channels: [{name: c, " keys "}]"
#define TOPIC(keys) CHANNEL("kind: topic, type: int32, ros: {" keys "}")

static const char *const refusals[][2] = {
    {TOPIC("every: 2"), "needs a topic"},
    {TOPIC("publish: /a, subscribe: /b"), "only one of publish and subscribe"},
    {TOPIC("publish: cmd_vel"), "must begin with a slash"},
    {TOPIC("publish: /a//b"), "a word after each slash"},
    {TOPIC("publish: /a/"), "a word after each slash"},
    {TOPIC("publish: /a-b"), "only letters, digits"},
    {TOPIC("publish: /arm/2d"), "begins with a digit"},
    {TOPIC("publish: /a, reliability: sure"), "best-effort"},
    {CHANNEL("kind: topic, size: 4, ros: {publish: /a}"), "needs the type"},
    {CHANNEL("kind: latest, type: int32, ros: {subscribe: /a}"), "needs a max_age"},
    {CHANNEL("kind: topic, type: int32, share: read, ros: {subscribe: /a}"), "share: write"},
    {CHANNEL("kind: topic, type: int32, share: none, ros: {publish: /a}"), "share: read"},
    {CHANNEL("kind: topic, type: int32, from: other, ros: {publish: /a}"), "the runtime that it is from"},
    {"ros: {package: Walker}", "lower snake case"},
};

TEST_EACH(a_topic_that_could_not_work_is_refused, LENGTH(refusals))
{
    assert_table_refused(walker_with(refusals[_i][0]), refusals[_i][1]);
}

TEST(the_defaults_match_either_sort_of_partner_and_the_printed_table_has_them)
{
    run(0, ARGS(TACTUS, "check",
                walker_with(
                    "ros: {package: walker_msgs}\nchannels:\n"
                    "- {name: out, kind: topic, type: int32, ros: {publish: /a}}\n"
                    "- {name: in, kind: fifo, type: int32, ros: {subscribe: /b}}\n"
                    "- {name: map, kind: fifo, type: int32, ros: {subscribe: /c, durability: TRANSIENT_LOCAL}}\n")));
    save("printed.yaml", "w", child.out);
    struct tct_table *table;
    assert_ok(tct_table_read(scratch("printed.yaml"), &table, NULL));
    ck_assert_str_eq(table->ros.package, "walker_msgs");
    ck_assert_str_eq(table->channels[1].ros.subscribe, "/b");
    ck_assert_int_eq(table->channels[0].ros.reliability, TCT_ROS_RELIABLE);
    ck_assert_int_eq(table->channels[0].share, TCT_SHARE_READ);
    ck_assert_int_eq(table->channels[1].ros.reliability, TCT_ROS_BEST_EFFORT);
    ck_assert_int_eq(table->channels[1].share, TCT_SHARE_WRITE);
    ck_assert_int_eq(table->channels[2].ros.reliability, TCT_ROS_RELIABLE);
    tct_table_free(table);
}

static const char *const names[][2] = {
    {"float32", "std_msgs/msg/Float32"},
    {"string<=9", "std_msgs/msg/String"},
    {"float64[12]", "robot_2/msg/Float64Array12"},
    {"sensor_msgs/Imu", "sensor_msgs/msg/Imu"},
};

TEST_EACH(a_type_has_the_name_that_ros_knows_it_by, LENGTH(names))
{
    struct tct_type *type = type_in(NULL, names[_i][0], 0);
    struct tct_ros_type *ros;
    assert_ok(tct_ros_type_create(type, "Robot-2", &ros, NULL));
    tct_type_free(type);
    ck_assert_str_eq(tct_ros_type_facts(ros)->name, names[_i][1]);
    ck_assert_int_eq(tct_ros_type_facts(ros)->has_stamp, strstr(names[_i][0], "Imu") != NULL);
    tct_ros_type_free(ros);
}

#define TYPES                                                                              \
    "ros: {package: walker_msgs}\n"                                                        \
    "types:\n"                                                                             \
    "  foot_step: {foot: uint8, target: geometry_msgs/Point}\n"                            \
    "  gait: {label: string<=15, steps: 'foot_step[<=8]', legs: sensor_msgs/JointState}\n" \
    "channels:\n"                                                                          \
    "- {name: angles, kind: topic, type: 'float64[12]', ros: {publish: /angles}}\n"        \
    "- {name: pose, kind: topic, type: nav_msgs/Odometry, ros: {publish: /odom}}\n"

TEST(the_package_has_the_table_s_own_types_and_what_they_depend_on)
{
    for (int again = 0; again < 2; again++)
        run(0, ARGS(TACTUS, "header", walker_with(TYPES), "--ros", scratch("out")));
    assert_has(contents("out/msg/FootStep.msg"), "\nuint8 foot\ngeometry_msgs/Point target\n");
    assert_has(contents("out/msg/Gait.msg"),
               "\nstring<=15 label\nwalker_msgs/FootStep[<=8] steps\nsensor_msgs/JointState legs\n");
    assert_has(contents("out/msg/Float64Array12.msg"), "\nfloat64[12] data\n");
    assert_has(contents("out/CMakeLists.txt"), "msg/FootStep.msg\n  msg/Gait.msg\n  msg/Float64Array12.msg\n"
                                               "  DEPENDENCIES geometry_msgs builtin_interfaces sensor_msgs std_msgs)");
    const char *script =
        "import sys, xml.etree.ElementTree as x; print([e.text for e in x.parse(sys.argv[1]).iter() if e.tag in "
        "('name', 'depend')])";
    run(0, ARGS("/usr/bin/python3", "-c", script, scratch("out/package.xml")));
    assert_has(child.out, "['walker_msgs', 'geometry_msgs', 'builtin_interfaces', 'sensor_msgs', 'std_msgs']");
}

TEST(the_package_replaces_no_file_of_the_user_s)
{
    mkdir(scratch("out"), 0700);
    save("out/CMakeLists.txt", "w", "project(mine)\n");
    run(2, ARGS(TACTUS, "header", walker_with(TYPES), "--ros", scratch("out")));
    assert_has(child.err, "CMakeLists.txt, which it did not write");
    ck_assert_str_eq(contents("out/CMakeLists.txt"), "project(mine)\n");
    ck_assert_int_ne(stat(scratch("out/msg"), &(struct stat){0}), 0);

    run(2, ARGS(TACTUS, "header", walker_with(TOPIC("publish: /a")), "--ros", scratch("other")));
    assert_has(child.err, "no type of its own");
}
