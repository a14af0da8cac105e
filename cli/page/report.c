/* tactus report: a page from a recording, a field log or a run's report. */
#include "output.h"
#include "page/page.h"

#include <string.h>
#include <unistd.h>

static const int64_t CLOSE_UP_NS = 2 * TCT_S;

static enum exit_status report_on_log(const char *input, const char *path)
{
    struct field_log log;
    struct output output;
    enum exit_status status = field_log_read(&log, input);
    if (status == EXIT_DONE && log.damaged_lines > 0)
        cli_say("tactus report: %s: damaged or cut-off lines left out: %zu", input, log.damaged_lines);
    if (status == EXIT_DONE)
        status = output_open(&output, path, input);
    if (status == EXIT_DONE) {
        page_write(output.stream, &log);
        status = output_close(&output, EXIT_DONE);
    }
    field_log_free(&log);
    return status;
}

static enum exit_status report_on_recording(const char *input, const char *path, const struct survey_options *options)
{
    struct survey *survey;
    struct output output;
    enum exit_status status = survey_read(&survey, input, options);
    if (status == EXIT_DONE && json_array_size(survey->signals.left_out) > 0)
        cli_say("tactus report: a page has room for %d signals, so %s and more are left out; choose with --signals",
                MOST_SIGNALS, json_string_value(json_array_get(survey->signals.left_out, 0)));
    if (status == EXIT_DONE)
        status = output_open(&output, path, input);
    if (status == EXIT_DONE) {
        page_write_recording(output.stream, survey);
        status = output_close(&output, EXIT_DONE);
    }
    survey_free(survey);
    return status;
}

static enum exit_status report_on(const char *input, const char *path, struct survey_options options)
{
    const char *extension = strrchr(input, '.');
    if (recording_is_at(input) || (extension && strcmp(extension, ".mcap") == 0)) {
        options.before_ns = options.before_ns > 0 ? options.before_ns : CLOSE_UP_NS;
        return report_on_recording(input, path, &options);
    }
    if ((options.signals || options.before_ns > 0) && access(input, R_OK) == 0)
        return CLI_FAIL(EXIT_USAGE, "tactus report: %s is for a recording, and %s is none",
                        options.signals ? "--signals" : "--close-up", input);
    return report_on_log(input, path);
}

static enum exit_status report(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},   {"signals", required_argument, NULL, 's'},
        {"close-up", required_argument, NULL, 'c'}, {"force", no_argument, NULL, 'F'},
        {"help", no_argument, NULL, 'h'},           {0}};
    const char *path = NULL;
    bool overwrites = false;
    struct survey_options wanted = {0};
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&report_command, argc, argv, options)) != -1;) {
        if (option == 'o')
            path = optarg;
        else if (option == 'F')
            overwrites = true;
        else if (option == 'c')
            status = cli_duration("--close-up", optarg, TCT_MS, &wanted.before_ns);
        else if (wanted.signals)
            status = CLI_FAIL(EXIT_USAGE, "tactus report: give --signals once, with commas between the names");
        else
            wanted.signals = optarg;
    }
    if (status != EXIT_DONE)
        return status;
    if (argc - optind != 1)
        return CLI_FAIL(EXIT_USAGE, "tactus report: give one recording, field log or report; see tactus report --help");
    if (!path)
        return cli_needs_output(&report_command);
    if (!overwrites && !recording_is_at(path) && !field_log_is_at(path) && !are_one_file(path, argv[optind]) &&
        page_would_replace_other(path))
        return CLI_FAIL(EXIT_USAGE,
                        "tactus report: %s is there already, and is no report; choose another name, or "
                        "replace it with --force",
                        path);
    return report_on(argv[optind], path, wanted);
}

const struct command report_command = {
    .name = "report",
    .summary = "make an HTML page from a recording, a field log or a run's JSON",
    .help = "Usage: tactus report FILE -o PAGE.html [OPTION]...\n"
            "\n"
            "Makes one self-contained page from a recording, a field log, or the --json of\n"
            "tactus run or tactus stats. A recording's page plots its signals under the\n"
            "timeline, and has a close-up of the time before each fault.\n"
            "\n"
            "  -o, --output FILE   where to, or - for standard output\n"
            "  --signals A,B       plot only these channels, fields or items, such as\n"
            "                      state.position,command.torque[2],imu\n"
            "  --close-up 2s       how long before a fault a close-up begins\n"
            "  --force             replace the output even if it is no earlier report\n",
    .run = report,
};
