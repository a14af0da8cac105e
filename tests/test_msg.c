/* Reading .msg files, and finding them. tests/types/check_ros.py holds the built-in ones to ROS's. */
#include "data/types/msg.h"
#include "support/child.h"
#include "support/types.h"

#include <sys/stat.h>
#include <unistd.h>

/* Makes the directories on the way too. */
static void put(const char *name, const char *text)
{
    char path[1024];
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(path, sizeof path, "%.*s", (int)(slash - name), name);
        mkdir(scratch(path), 0700);
    }
    save(name, "w", text);
}

static const char *table_of(const char *msg_path, const char *type)
{
    char text[512];
    snprintf(text, sizeof text, "tactus: 1\nmsg_path: [%s]\nchannels: [{name: c, kind: latest, type: %s}]", msg_path,
             type);
    save("table.yaml", "w", text);
    return scratch("table.yaml");
}

static size_t size_of(const char *msg_path, const char *name)
{
    struct tct_type *type = type_in(table_of(msg_path, name), name, 0);
    const size_t size = tct_type_identify(type).size;
    tct_type_free(type);
    return size;
}

static const char *const spellings[] = {
    "uint8 A=1\nfloat64 x\nstring<=3[<=2] y\n",
    "\ufeffuint8 A=1\r\nfloat64 x\r\nstring<=3[<=2] y",
    "uint8 A=1\rfloat64 x\rstring<=3[<=2] y\r",
    "# caf\xe9\n\n\tuint8\tA = 0x1 # one\n  float64   x#a=b\nstring<=3[<=2] y [\"a\", \"b\"]  \n \n",
    "float64 x -1.5e3 # a default\nstring<=3[<=2] y\nuint8 A =1\n",
};

TEST_EACH(a_file_means_the_same_however_it_was_saved, LENGTH(spellings))
{
    struct tct_type *types[2];
    for (int i = 0; i < 2; i++) {
        put("pkg/msg/A.msg", spellings[i * _i]);
        types[i] = type_in(table_of(".", "pkg/A"), "pkg/A", 0);
    }
    ck_assert_uint_eq(tct_type_identify(types[0]).size, 24);
    ck_assert_str_eq(tct_type_identify(types[0]).description, tct_type_identify(types[1]).description);
    tct_type_free(types[0]);
    tct_type_free(types[1]);
}

static const char *const refusals[][2] = {
    {"bool a\nwstring b", "A.msg:2:1: wstring is not supported"},
    {"bool a\r\n  flaot64 b", "A.msg:2:3: unknown type \"flaot64\"; did you mean \"float64\"?"},
    {"float64", "A.msg:1:1: a line is a type, a space and a name"},
    {"float64 x[3]", "A.msg:1:9: the field's name \"x[3]\" has a length, which goes after the type"},
    {"float64 X", "is not lower snake case"},
    {"float64 x;", "is not lower snake case"},
    {"float64 x float64 y", "A.msg:1:11: the default of x: \"float64 y\" is not a number"},
    {"int8[2] x int8 y", "write one field on each line"},
    {"uint8 x 256", "out of range"},
    {"bool x\nint8 x", "A.msg:2:6: two fields are named \"x\""},
    {"int8 X=1\nint8 X=2", "two constants are named \"X\""},
    {"int8 x=1", "is not upper snake case"},
    {"int8 X=300", "out of range for int8"},
    {"int8[2] X=[1, 2]", "a constant is a bool, a number or a string"},
    {"bool a\n---\nbool b", "A.msg:2:1: --- belongs in a service"},
    {"time stamp", "time is ROS 1's; write builtin_interfaces/Time"},
    {"bool a\nHeader header", "A.msg:2:1: pkg/msg/Header is not built in, and there is no pkg/msg/Header.msg under "
                              "msg_path or AMENT_PREFIX_PATH; did you mean std_msgs/msg/Header?"},
    {"Motr m", "did you mean pkg/msg/Motor?"},
    {"A[<=2] children", "A.msg:1:1: pkg/msg/A contains itself"},
    {"Motor m", "Motor.msg:1:1: pkg/msg/A contains itself, by way of \"m.owner\""},
    {"std_msgs/Header header\nbool[] flags", "the field \"flags\" of pkg/A has no limit on its length"},
};

TEST_EACH(a_mistake_is_refused_with_its_place_in_both_files, LENGTH(refusals))
{
    put("pkg/msg/A.msg", refusals[_i][0]);
    put("pkg/msg/Motor.msg", "A owner");
    assert_table_refused(table_of(".", "pkg/A"), refusals[_i][1]);
    assert_table_refused(table_of(".", "pkg/A"), "table.yaml:3:42: channel \"c\": ");
}

TEST(what_is_no_text_file_is_refused_without_waiting)
{
    put("pkg/msg/Wide.msg", "b");
    ck_assert_int_eq(truncate(scratch("pkg/msg/Wide.msg"), 2), 0);
    assert_table_refused(table_of(".", "pkg/Wide"), "this is not text in UTF-8");
    ck_assert_int_eq(truncate(scratch("pkg/msg/Wide.msg"), 1 << 20), 0);
    assert_table_refused(table_of(".", "pkg/Wide"), "larger than the limit of 256KiB");
    ck_assert_int_eq(mkfifo(scratch("pkg/msg/Pipe.msg"), 0600), 0);
    assert_table_refused(table_of(".", "pkg/Pipe"), "is not a file");
}

TEST(an_entry_of_msg_path_may_be_any_directory_on_the_way)
{
    put("install/share/pkg/msg/A.msg", "B[3] b");
    put("install/share/pkg/msg/B.msg", "# an empty message takes one byte");
    const char *const entries[] = {"install", "install/share", "install/share/pkg/", "install/share/pkg/msg",
                                   "no, install"};
    for (int i = 0; i < LENGTH(entries); i++)
        ck_assert_uint_eq(size_of(entries[i], "pkg/msg/A"), 3);
    assert_table_refused(table_of("install/share/pkg", "other/A"), "there is no other/msg/A.msg");
    assert_table_refused(table_of("instal", "pkg/A"), "/instal, which is not there");
}

TEST(msg_path_comes_first_then_the_built_in_and_then_the_installation)
{
    put("ros/share/std_msgs/msg/Bool.msg", "int16 data");
    put("ros/share/pkg/msg/A.msg", "int32 data");
    put("mine/std_msgs/msg/Bool.msg", "int64 data");
    char prefixes[512];
    snprintf(prefixes, sizeof prefixes, "/nowhere::%s:", scratch("ros"));
    setenv("AMENT_PREFIX_PATH", prefixes, 1);
    ck_assert_uint_eq(size_of("", "std_msgs/Bool"), 1);
    ck_assert_uint_eq(size_of("", "pkg/A"), 4);
    ck_assert_uint_eq(size_of("mine", "std_msgs/Bool"), 8);
}

TEST(a_table_in_a_deep_directory_prints_as_one_that_reads)
{
    char deep[256], name[512];
    snprintf(deep, sizeof deep, "%0190d", 0);
    snprintf(name, sizeof name, "%s/pkg/msg/A.msg", deep);
    put(name, "bool a");
    snprintf(name, sizeof name, "%s/table.yaml", deep);
    put(name, "{tactus: 1, msg_path: ., channels: [{name: c, kind: latest, type: pkg/A}]}");
    struct tct_table *table;
    assert_ok(tct_table_read(scratch(name), &table, NULL));
    char *yaml = table_text(table, TCT_FORMAT_YAML);
    tct_table_free(table);
    assert_ok(tct_table_read(table_with(yaml), &table, NULL));
    tct_table_free(table);
    free(yaml);
}

TEST(every_built_in_message_resolves_and_its_description_loads)
{
    for (size_t i = 0; i < builtin_message_count; i++) {
        struct tct_type *type, *loaded;
        if (tct_type_resolve(NULL, builtin_messages[i].name, NULL, 0, &type, NULL) != TCT_OK)
            type = type_in(NULL, builtin_messages[i].name, 2);
        assert_ok(tct_type_load(tct_type_identify(type).description, &loaded, NULL));
        ck_assert_str_eq(tct_type_identify(loaded).description, tct_type_identify(type).description);
        tct_type_free(loaded);
        tct_type_free(type);
    }
}
