/* The package has a .msg file for each type, and the two files that colcon needs to build it. */
#include "ros_package.h"

#include "output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MARK "Written by tactus header --ros, which will replace it."

struct package {
    char name[2 * TCT_NAME_SIZE];
    json_t *messages;     /* each definition under its file's path */
    json_t *dependencies; /* their names are its keys */
};

static enum exit_status add_message(struct package *package, const struct tct_ros_message *message)
{
    const size_t length = strcspn(message->name, "/");
    if (strlen(package->name) != length || strncmp(message->name, package->name, length) != 0)
        return json_object_setn_new(package->dependencies, message->name, length, json_null()) ? CLI_NO_MEMORY
                                                                                               : EXIT_DONE;
    char path[CLI_LINE_SIZE];
    snprintf(path, sizeof path, "%s.msg", message->name + length + 1);
    json_t *text = json_sprintf("# " MARK "\n%s", message->definition);
    const json_t *earlier = json_object_get(package->messages, path);
    const bool differs = earlier && !json_equal(earlier, text);
    if (json_object_set_new(package->messages, path, text) != 0)
        return CLI_NO_MEMORY;
    return differs ? CLI_FAIL(EXIT_USAGE, "tactus: two types would be %s in ROS; rename one", message->name)
                   : EXIT_DONE;
}

/* It frees the type. One that ROS has already adds nothing. */
static enum exit_status add_type(struct package *package, const struct tct_table *table, struct tct_type *type)
{
    struct tct_error error;
    struct tct_ros_type *ros = NULL;
    const bool is_made =
        tct_ros_type_create(type, table->ros.package ? table->ros.package : table->name, &ros, &error) == TCT_OK;
    tct_type_free(type);
    if (!is_made)
        return cli_report(&error);
    const struct tct_ros_facts *facts = tct_ros_type_facts(ros);
    snprintf(package->name, sizeof package->name, "%s", facts->package);
    const size_t length = strlen(package->name);
    const bool is_own = strncmp(facts->name, package->name, length) == 0 && facts->name[length] == '/';
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; is_own && i < facts->message_count && status == EXIT_DONE; i++)
        status = add_message(package, &facts->messages[i]);
    tct_ros_type_free(ros);
    return status;
}

static enum exit_status gather(struct package *package, const struct tct_table *table)
{
    static const struct tct_bound_config any_bound = {"*", 1}; /* what ROS leaves unbounded stays so in a definition */
    struct tct_error error;
    struct tct_type *type;
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < table->type_count && status == EXIT_DONE; i++) {
        const char *name = table->types[i].name;
        if (tct_type_resolve(table, name, NULL, 0, &type, NULL) != TCT_OK &&
            tct_type_resolve(table, name, &any_bound, 1, &type, &error) != TCT_OK)
            return cli_report(&error);
        status = add_type(package, table, type);
    }
    for (size_t i = 0; i < table->channel_count && status == EXIT_DONE; i++) { /* for a type such as float64[12] */
        const struct tct_channel_config *channel = &table->channels[i];
        if (!channel->ros.publish && !channel->ros.subscribe)
            continue;
        if (tct_type_resolve(table, channel->type, channel->bounds, channel->bound_count, &type, &error) != TCT_OK)
            return cli_report(&error);
        status = add_type(package, table, type);
    }
    return status;
}

static void print_keys(FILE *out, json_t *object, const char *before, const char *after)
{
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
        fprintf(out, "%s%s%s", before, json_object_iter_key(member), after);
}

static void print_manifest(FILE *out, const struct package *package)
{
    fprintf(out,
            "<?xml version=\"1.0\"?>\n<?tactus " MARK "?>\n<package format=\"3\">\n  <name>%s</name>\n"
            "  <version>0.0.0</version>\n  <description>The types of a Tactus table.</description>\n"
            "  <maintainer email=\"unknown@example.com\">Unknown</maintainer>\n  <license>Unknown</license>\n"
            "  <buildtool_depend>ament_cmake</buildtool_depend>\n"
            "  <buildtool_depend>rosidl_default_generators</buildtool_depend>\n",
            package->name);
    print_keys(out, package->dependencies, "  <depend>", "</depend>\n");
    fputs("  <exec_depend>rosidl_default_runtime</exec_depend>\n"
          "  <member_of_group>rosidl_interface_packages</member_of_group>\n"
          "  <export>\n    <build_type>ament_cmake</build_type>\n  </export>\n</package>\n",
          out);
}

static void print_build(FILE *out, const struct package *package)
{
    fprintf(out,
            "# " MARK "\ncmake_minimum_required(VERSION 3.10)\nproject(%s)\n\nfind_package(ament_cmake REQUIRED)\n"
            "find_package(rosidl_default_generators REQUIRED)\n",
            package->name);
    print_keys(out, package->dependencies, "find_package(", " REQUIRED)\n");
    fputs("\nrosidl_generate_interfaces(${PROJECT_NAME}", out);
    print_keys(out, package->messages, "\n  ", "");
    fputs(json_object_size(package->dependencies) > 0 ? "\n  DEPENDENCIES" : "", out);
    print_keys(out, package->dependencies, " ", "");
    fputs(")\nament_export_dependencies(rosidl_default_runtime)\nament_package()\n", out);
}

static bool add_file(json_t *files, const char *name, void (*print)(FILE *, const struct package *),
                     const struct package *package)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    if (out)
        print(out, package);
    const bool is_added = out && fclose(out) == 0 && json_object_set_new(files, name, json_string(text)) == 0;
    free(text);
    return is_added;
}

static enum exit_status check_replaceable(const char *path, const char *text)
{
    (void)text;
    char start[2 * sizeof MARK] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return EXIT_DONE; /* or writing it will say why */
    const bool is_marked = fread(start, 1, sizeof start - 1, file) > 0 && strstr(start, MARK);
    fclose(file);
    return is_marked ? EXIT_DONE
                     : CLI_FAIL(EXIT_USAGE,
                                "tactus: this would replace %s, which it did not write; give the package a "
                                "directory of its own",
                                path);
}

static enum exit_status write_file(const char *path, const char *text)
{
    struct output output;
    const enum exit_status status = output_open(&output, path, NULL);
    if (status != EXIT_DONE)
        return status;
    fputs(text, output.stream);
    return output_close(&output, EXIT_DONE);
}

static enum exit_status make_directory(const char *path, const char *text)
{
    (void)text;
    return mkdir(path, 0777) == 0 || errno == EEXIST ? EXIT_DONE
                                                     : CLI_FAIL(EXIT_FAILED, "tactus: cannot make %s: %m", path);
}

/* NULL stands for a list that there was no memory for. */
static enum exit_status for_each_file(json_t *files, const char *directory,
                                      enum exit_status (*visit)(const char *path, const char *text))
{
    enum exit_status status = files ? EXIT_DONE : CLI_NO_MEMORY;
    for (void *file = json_object_iter(files); file && status == EXIT_DONE; file = json_object_iter_next(files, file)) {
        char *path;
        if (asprintf(&path, "%s/%s", directory, json_object_iter_key(file)) < 0)
            return CLI_NO_MEMORY;
        status = visit(path, json_string_value(json_object_iter_value(file)));
        free(path);
    }
    return status;
}

static enum exit_status write_package(const struct package *package, const char *directory)
{
    json_t *files = json_copy(package->messages);
    json_t *folders = json_pack("{sn sn}", "", "msg");
    const bool has_all = add_file(files, "package.xml", print_manifest, package) &&
                         add_file(files, "CMakeLists.txt", print_build, package);
    enum exit_status status = for_each_file(has_all ? files : NULL, directory, check_replaceable);
    if (status == EXIT_DONE)
        status = for_each_file(folders, directory, make_directory);
    if (status == EXIT_DONE)
        status = for_each_file(files, directory, write_file);
    json_decref(folders);
    json_decref(files);
    return status;
}

enum exit_status ros_package_write(const struct tct_table *table, const char *directory)
{
    if (!*directory)
        return CLI_FAIL(EXIT_USAGE, "tactus header: --ros needs a directory");
    struct package package = {.messages = json_object(), .dependencies = json_object()};
    enum exit_status status = gather(&package, table);
    if (status == EXIT_DONE && json_object_size(package.messages) == 0)
        status = CLI_FAIL(EXIT_USAGE, "tactus: the table has no type of its own, so ROS needs no package for it");
    if (status == EXIT_DONE)
        status = write_package(&package, directory);
    json_decref(package.dependencies);
    json_decref(package.messages);
    return status;
}
