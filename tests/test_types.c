/* A table's types: declaring them, their bounds, their limits and their descriptions. */
#include "data/types/type.h"
#include "support/types.h"

#define TYPES(types) "tactus: 1\ntypes:\n" types
#define CHANNEL(keys) "tactus: 1\nchannels:\n- {name: c, kind: latest, " keys "}\n"
#define JOINT_STATE "type: sensor_msgs/msg/JointState"

static const char *const refusals[][2] = {
    {TYPES("  a:\n    x: flaot64"), ":4:8: a.x: unknown type \"flaot64\"; did you mean \"float64\"?"},
    {TYPES("  a: {x: double}"), "did you mean \"float64\"?"},
    {TYPES("  joint: {x: bool}\n  leg: {hip: joimt}"),
     ":4:14: leg.hip: unknown type \"joimt\"; did you mean \"joint\"?"},
    {TYPES("  a: {x: nothing_like_it}"), "a type is an entry of types, a ROS 2 message"},
    {TYPES("  a: {x: float64[12]}"), ":3:17: between braces YAML ends a value at '['; quote the value"},
    {TYPES("  a: {x: a}"), ":3:10: a.x: a contains itself, by way of \"x\""},
    {TYPES("  a: {x: b}\n  b:\n    y: a[<=2]"), ":5:8: b.y: a contains itself, by way of \"x.y\""},
    {TYPES("  Joints: {x: bool}"), ":3:3: the type's name \"Joints\" is not lower snake case"},
    {TYPES("  int8: {x: bool}"), "is that of a field type"},
    {TYPES("  a: {jointAngle: bool}"), ":3:7: type \"a\": the field's name \"jointAngle\" is not lower snake case"},
    {TYPES("  a: {x_: bool}"), "is not lower snake case"},
    {TYPES("  a: {x: bool, x: int8}"), ":3:16: type \"a\": two fields are named \"x\""},
    {TYPES("  a: {x: bool}\n  a: {x: bool}"), ":4:3: two types are named \"a\""},
    {TYPES("  a:"), "type \"a\": needs at least one field"},
    {TYPES("  a: float64"), ":3:6: a must be a mapping; write each field as"},
    {TYPES("  - name: a"), ":3:3: types must be a mapping"},
    {TYPES("  a: {x: {y: bool}}"), ":3:10: x takes a single value"},
    {TYPES("  a: {x: string}"), ":3:10: type \"a\": x: a string needs a bound in bytes"},
    {TYPES("  a:\n    x: int8[]"), "needs a length or a bound, as in int8[12] or int8[<=12]"},
    {TYPES("  a:\n    x: int8[0]"), "has a length that is out of range"},
    {TYPES("  a:\n    x: int8[-1]"), "is not a type; the forms are"},
    {TYPES("  a:\n    x: int8<=3"), "is not a type"},
    {TYPES("  a:\n    x: int8[18446744073709551617]"), "out of range"},
    {TYPES("  a:\n    x: int8[3][3]"), "has two dimensions"},
    {TYPES("  a:\n    x: wstring<=3"), "wstring is not supported"},
    {TYPES("  a:\n    x: float64[268435456]"), ":3:3: a: the field \"x\" brings its size past the limit of 256MiB"},
    {CHANNEL("type: float64, size: 8"), ":3:48: channel \"c\": its type gives its size"},
    {CHANNEL("size: 8, bounds: 3"), "bounds applies only with a type"},
    {CHANNEL("type: joints"), ":3:33: channel \"c\": unknown type \"joints\""},
    {CHANNEL("type: Imu"), "did you mean \"sensor_msgs/msg/Imu\"?"},
    {CHANNEL("type: sensor_msgs/msg/IMU"), "did you mean sensor_msgs/msg/Imu?"},
    {CHANNEL("type: sensor_msgs/imu"), "did you mean \"sensor_msgs/msg/Imu\"?"},
    {CHANNEL("type: sensor_msgs/Twist"), "did you mean geometry_msgs/msg/Twist?"},
    {CHANNEL("type: std_srvs/srv/Trigger"), "is not the name of a ROS 2 message"},
    {CHANNEL(JOINT_STATE), ":3:33: channel \"c\": the field \"name\" of sensor_msgs/msg/JointState has no limit"},
    {CHANNEL(JOINT_STATE ", bounds: {name: 2}"), "the field \"position\" of"},
    {CHANNEL(JOINT_STATE ", bounds: {postion: 2}"), ":3:70: channel \"c\": bounds: sensor_msgs/msg/JointState has no "
                                                    "unbounded field \"postion\"; did you mean \"position\"?"},
    {CHANNEL(JOINT_STATE ", bounds: {frame_id: 2}"), "it has header.frame_id, name, name.items, position"},
    {CHANNEL(JOINT_STATE ", bounds: {name: 2, name: 3}"), "\"name\" is given twice"},
    {CHANNEL(JOINT_STATE ", bounds: 0"), ":3:69: bounds: 0 is out of range"},
    {CHANNEL(JOINT_STATE ", bounds: {name: many}"), ":3:76: name: \"many\""},
    {CHANNEL(JOINT_STATE ", bounds: [12]"), "bounds must be a mapping"},
    {CHANNEL(JOINT_STATE ", bounds: 100000000"), "past the limit of 256MiB"},
    {CHANNEL("type: geometry_msgs/Twist, bounds: 3"),
     ":3:62: channel \"c\": bounds: geometry_msgs/Twist leaves nothing"},
};

TEST_EACH(a_mistake_is_refused_with_its_place_and_cause, LENGTH(refusals))
{
    assert_table_refused(table_with(refusals[_i][0]), refusals[_i][1]);
}

/* Types t0 to tN, each with `width` fields of the one before. */
static const char *tower(int height, int width)
{
    static char text[1 << 18];
    char *end = text + sprintf(text, TYPES("  t0: {x: uint8}\n"));
    for (int level = 1; level <= height; level++) {
        end += sprintf(end, "  t%d:\n", level);
        for (int i = 0; i < width; i++)
            end += sprintf(end, "    f%d: t%d\n", i, level - 1);
    }
    return table_with(text);
}

TEST(a_type_takes_as_much_room_as_its_text_and_not_as_its_value)
{
    struct tct_type *type = type_in(tower(11, 5), "t11", 0);
    ck_assert_uint_eq(tct_type_identify(type).size, 48828125); /* 5 to the 11th */
    ck_assert_uint_lt(strlen(tct_type_identify(type).description), 6000);
    tct_type_free(type);
}

TEST(what_is_past_a_limit_is_refused)
{
    assert_table_refused(tower(12, 1), "nested deeper than the limit of 12");
    assert_table_refused(tower(200, 2), "nested deeper than the limit of 12");
    assert_table_refused(tower(11, 200), "past the limit of 256MiB");
    assert_table_refused(tower(256, 1), "more types than the limit of 256");
    assert_table_refused(tower(1, 257), "more fields than the limit of 256");
    assert_table_refused(tower(3, 256), "its description is longer than the limit of 48KiB");
}

static const struct type_field *root_field(const struct tct_type *type, const char *name)
{
    return message_find(type_root(type), name);
}

TEST(a_number_bounds_the_sequences_and_only_without_those_the_strings)
{
    struct tct_type *imu = type_in(NULL, "sensor_msgs/msg/Imu", 0);
    struct tct_type *joints = type_in(NULL, "sensor_msgs/JointState", 12);
    struct tct_type *text = type_in(NULL, "std_msgs/String", 1000);
    ck_assert_uint_eq(message_find(root_field(imu, "header")->message, "frame_id")->string_bound, 63);
    ck_assert_uint_eq(root_field(joints, "name")->length, 12);
    ck_assert_uint_eq(root_field(joints, "name")->string_bound, 63);
    ck_assert_uint_eq(root_field(text, "data")->string_bound, 1000);
    ck_assert_str_eq(type_root(joints)->name, "sensor_msgs/msg/JointState");
    tct_type_free(imu);
    tct_type_free(joints);
    tct_type_free(text);
}

TEST(a_bound_by_path_changes_one_place_of_a_message_that_is_in_two)
{
    struct tct_table *table;
    struct tct_type *type;
    const struct tct_bound_config bounds[] = {{"*", 360}, {"rear.ranges", 90}, {"front.header.frame_id", 7}};
    assert_ok(tct_table_read(TYPED_TABLE, &table, NULL));
    assert_ok(tct_type_resolve(table, "scans", bounds, 3, &type, NULL));
    const struct type_message *front = root_field(type, "front")->message, *rear = root_field(type, "rear")->message;
    ck_assert_uint_eq(message_find(front, "ranges")->length, 360);
    ck_assert_uint_eq(message_find(rear, "ranges")->length, 90);
    ck_assert_uint_eq(message_find(rear, "intensities")->length, 360);
    ck_assert_uint_eq(message_find(front->fields[0].message, "frame_id")->string_bound, 7);
    ck_assert_uint_eq(message_find(rear->fields[0].message, "frame_id")->string_bound, 63);
    tct_type_free(type);
    tct_table_free(table);
}

TEST(a_typed_table_prints_as_one_that_reads_back_the_same)
{
    struct tct_table *table, *again;
    assert_ok(tct_table_read(TYPED_TABLE, &table, NULL));
    char *yaml = table_text(table, TCT_FORMAT_YAML);
    assert_ok(tct_table_read(table_with(yaml), &again, NULL)); /* from another directory, so msg_path must be whole */
    char *json = table_text(table, TCT_FORMAT_JSON), *json_again = table_text(again, TCT_FORMAT_JSON);
    ck_assert_str_eq(json, json_again);

    json_t *printed = json_loads(json, 0, NULL);
    ck_assert_str_eq(text_at(printed, "types.gait.steps"), "step[<=8]");
    ck_assert_int_eq(number_at(printed, "channels.0.size_bytes"), 104);
    ck_assert_int_eq(number_at(printed, "channels.4.bounds"), 12);
    ck_assert_int_eq(number_at(printed, "channels.5.bounds.effort"), 1);
    ck_assert_str_eq(text_at(printed, "params.names.default.1"), "null");
    ck_assert_int_eq(number_at(printed, "params.first_step.default.foot"), 1);
    json_decref(printed);
    free(yaml);
    free(json);
    free(json_again);
    tct_table_free(table);
    tct_table_free(again);
}

static void assert_size(struct tct_runtime *runtime, const char *channel, size_t size)
{
    struct tct_reader *reader;
    assert_status(tct_reader_open(runtime, channel, size + 1, &reader, NULL), TCT_INVALID);
    assert_ok(tct_reader_open(runtime, channel, size, &reader, NULL));
    tct_reader_close(reader);
}

TEST(a_table_from_code_has_types_and_an_added_channel_can_use_them)
{
    char name[] = "pose", spelled[] = "float64[7]";
    const struct tct_field_config fields[] = {{"valid", "bool"}, {"values", spelled}};
    const struct tct_channel_config first = {"first", TCT_CHANNEL_FIFO, .type = "pose"};
    const struct tct_table table = {
        .channels = &first, .channel_count = 1, .types = &(struct tct_type_config){name, fields, 2}, .type_count = 1};
    struct tct_runtime *runtime;
    assert_ok(tct_open_table(&table, TCT_TIME_VIRTUAL, &runtime, NULL));
    name[0] = spelled[0] = '\0'; /* the runtime has its own copy */

    struct tct_type *held = type_in(NULL, "int16[5]", 0);
    const struct tct_channel_config added[] = {
        {"poses", TCT_CHANNEL_LATEST, .type = "pose[2]"},
        {"joy", TCT_CHANNEL_TOPIC, .type = "sensor_msgs/Joy", &(struct tct_bound_config){"*", 2}, 1},
        {"held", TCT_CHANNEL_LATEST, .resolved = held}};
    for (int i = 0; i < LENGTH(added); i++)
        assert_ok(tct_channel_add(runtime, &added[i], NULL));
    tct_type_free(held);
    assert_size(runtime, "first", 64);
    assert_size(runtime, "poses", 128);
    assert_size(runtime, "joy", 72 + 2 * 12);
    assert_size(runtime, "held", 10);

    struct tct_error error;
    const struct tct_channel_config wrong = {"wrong", TCT_CHANNEL_LATEST, .type = "poze"};
    assert_status(tct_channel_add(runtime, &wrong, &error), TCT_BAD_TABLE);
    assert_has(error.message, "channel \"wrong\": unknown type \"poze\"; did you mean \"pose\"?");
    assert_ok(tct_close(runtime));
}

TEST(null_pointers_in_a_table_from_code_are_refused)
{
    const struct tct_type_config types[] = {{NULL, &(struct tct_field_config){"x", "bool"}, 1},
                                            {"a", NULL, 1},
                                            {"a", &(struct tct_field_config){"x", NULL}, 1},
                                            {"a", &(struct tct_field_config){NULL, "bool"}, 1}};
    struct tct_runtime *runtime;
    for (int i = 0; i < LENGTH(types); i++)
        assert_status(
            tct_open_table(&(struct tct_table){.types = &types[i], .type_count = 1}, TCT_TIME_VIRTUAL, &runtime, NULL),
            TCT_BAD_TABLE);
    struct tct_type *type;
    assert_status(tct_type_resolve(NULL, "bool", NULL, 1, &type, NULL), TCT_BAD_TABLE);
    assert_status(tct_type_resolve(NULL, "bool", &(struct tct_bound_config){NULL, 1}, 1, &type, NULL), TCT_BAD_TABLE);
    assert_status(tct_type_resolve(&(struct tct_table){.msg_path_count = 1}, "bool", NULL, 0, &type, NULL),
                  TCT_BAD_TABLE);
}

/* Programs that are already built carry these. */
TEST(a_description_and_its_hash_stay_as_they_are)
{
    struct tct_type *type = type_in(table_with(TYPES("  a: {flag: bool, x: 'float64[<=2]'}")), "a", 0), *loaded;
    const struct tct_type_id id = tct_type_identify(type);
    ck_assert_str_eq(
        id.description,
        "{\"name\":\"a\",\"size\":32,\"structs\":[{\"name\":\"a\",\"size\":32,\"fields\":["
        "{\"name\":\"flag\",\"type\":\"bool\",\"offset\":0,\"size\":1},"
        "{\"name\":\"x\",\"type\":\"float64\",\"bound\":2,\"offset\":8,\"size\":24,\"items_offset\":8}]}]}");
    ck_assert_uint_eq(id.hash, UINT64_C(0x8b57e80ae796df1e));
    assert_ok(tct_type_load(id.description, &loaded, NULL));
    ck_assert_uint_eq(tct_type_identify(loaded).hash, id.hash);
    tct_type_free(loaded);
    tct_type_free(type);
}

#define ONE_FIELD(members) \
    "{\"size\":4,\"structs\":[{\"name\":\"a\",\"size\":4,\"fields\":[{\"name\":\"x\"," members "}]}]}"

TEST(a_description_that_lies_is_refused)
{
    static const char *const lies[] = {
        "",
        "[]",
        "{\"structs\":[]}",
        ONE_FIELD("\"type\":\"int64\",\"offset\":0,\"size\":4"),
        ONE_FIELD("\"type\":\"int32\",\"offset\":4096,\"size\":4"),
        ONE_FIELD("\"type\":\"int8\",\"length\":-4,\"offset\":0,\"size\":4"),
        ONE_FIELD("\"type\":\"int8\",\"length\":4294967300,\"offset\":0,\"size\":4"),
        ONE_FIELD("\"type\":\"string\",\"offset\":0,\"size\":4"),
        ONE_FIELD("\"type\":\"struct\",\"struct\":0,\"offset\":0,\"size\":4"),
    };
    struct tct_type *type;
    for (int i = 0; i < LENGTH(lies); i++)
        assert_status(tct_type_load(lies[i], &type, NULL), TCT_INVALID);
    assert_ok(tct_type_load(ONE_FIELD("\"type\":\"int32\",\"offset\":0,\"size\":4"), &type, NULL));
    tct_type_free(type);
}

/* The first is the runtime's. */
static const char *const differences[][3] = {
    {"a: {x: int32}", "a: {x: float32}", "\"x\" is int32, but float32 in the program's"},
    {"a: {x: 'int8[3]'}", "a: {x: 'int8[<=3]'}", "\"x\" is int8[3], but int8[<=3] in the program's"},
    {"a: {x: bool}", "a: {y: bool}", "\"x\" is not in the program's; \"y\" is only in the program's"},
    {"a: {x: bool, y: bool}", "a: {y: bool, x: bool}", "\"x\" comes before \"y\", but after it in the program's"},
    {"b: {z: string<=3}, a: {x: b}", "b: {z: string<=4}, a: {x: b}", "\"x.z\" is string<=3, but string<=4"},
    {"a: {p: bool, q: bool, r: bool, s: bool, t: bool}", "a: {x: bool}", "\"s\" is not in the program's; and more"},
    {"b: {z: bool}, a: {x: b}", "renamed: {z: bool}, a: {x: renamed}", NULL},
};

TEST_EACH(a_program_is_told_which_fields_differ, LENGTH(differences))
{
    struct tct_type *types[2];
    for (int i = 0; i < 2; i++) {
        char text[256];
        snprintf(text, sizeof text, "{tactus: 1, types: {%s}}", differences[_i][i]);
        types[i] = type_in(table_with(text), "a", 0);
    }
    struct tct_error error;
    assert_status(type_check_id("it", tct_type_identify(types[0]), tct_type_identify(types[1]), &error),
                  differences[_i][2] ? TCT_INVALID : TCT_OK);
    if (differences[_i][2])
        assert_has(error.message, differences[_i][2]);
    tct_type_free(types[0]);
    tct_type_free(types[1]);
}
