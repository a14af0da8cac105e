/* tactus header: a table's types as C, or for ROS 2. */
#include "output.h"
#include "ros_package.h"

#include <string.h>

static enum exit_status print_to(const struct tct_table *table, const char *table_path,
                                 const struct tct_header_options *options)
{
    struct output output;
    struct tct_error error;
    const enum exit_status status = output_open(&output, options->target, table_path);
    if (status != EXIT_DONE)
        return status;
    const bool is_printed = tct_table_print_header(table, options, output.stream, &error) == TCT_OK;
    return output_close(&output, is_printed ? EXIT_DONE : cli_report(&error));
}

static enum exit_status print_with_depfile(const struct tct_table *table, const char *table_path,
                                           struct tct_header_options options, const char *depfile_path)
{
    struct output depfile;
    const enum exit_status status = output_open(&depfile, depfile_path, table_path);
    if (status != EXIT_DONE)
        return status;
    options.depfile = depfile.stream;
    return output_close(&depfile, print_to(table, table_path, &options));
}

static enum exit_status header(int argc, char **argv)
{
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"prefix", required_argument, NULL, 'p'},
                                          {"depfile", required_argument, NULL, 'd'},
                                          {"ros", required_argument, NULL, 'r'},
                                          CLI_SET_OPTION,
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct tct_header_options options = {.target = "-"};
    const char *depfile_path = NULL;
    const char *ros_directory = NULL;
    for (int option; (option = cli_next_option(&header_command, argc, argv, known)) != -1;) {
        if (option == 'o')
            options.target = optarg;
        else if (option == 'p')
            options.prefix = optarg;
        else if (option == 'r')
            ros_directory = optarg;
        else
            depfile_path = optarg;
    }
    if (ros_directory && (depfile_path || options.prefix || strcmp(options.target, "-") != 0))
        return CLI_FAIL(EXIT_USAGE, "tactus header: --ros writes no C header, so it takes none of the options for one");
    if (depfile_path && strcmp(options.target, "-") == 0)
        return cli_needs_output(&header_command);

    struct tct_table *table = NULL;
    enum exit_status status = cli_read_table(&header_command, argc, argv, &table);
    if (status == EXIT_DONE && (status = output_spare_bases(options.target, table)) == EXIT_DONE)
        status = output_spare_bases(depfile_path, table);
    if (status == EXIT_DONE && ros_directory)
        status = ros_package_write(table, ros_directory);
    else if (status == EXIT_DONE && depfile_path)
        status = print_with_depfile(table, argv[optind], options, depfile_path);
    else if (status == EXIT_DONE)
        status = print_to(table, argv[optind], &options);
    tct_table_free(table);
    return status;
}

const struct command header_command = {
    .name = "header",
    .summary = "write a table's types as a C header or a ROS 2 package",
    .help = "Usage: tactus header TABLE [-o FILE] [OPTION]...\n"
            "\n"
            "Writes a struct for each of TABLE's types, for C11 and C++17, and functions that\n"
            "open its typed channels. A program that was built for other fields is refused\n"
            "when it opens one, and is told which differ.\n"
            "\n"
            "  -o, --output FILE   where to; standard output by default\n"
            "  --prefix NAME       what every name begins with; the table's name by default\n"
            "  --set KEY=VALUE     change the table, as in channels.scan.bounds=720 (repeatable)\n"
            "  --depfile FILE      also write which other files it read, for Make or Ninja\n"
            "  --ros DIR           write a ROS 2 interface package there instead\n",
    .run = header,
};
