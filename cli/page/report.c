/* tactus report: a page from a field log or a run's report. */
#include "output.h"
#include "page/page.h"

static enum exit_status report(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *path = NULL;
    while (cli_next_option(&report_command, argc, argv, options) == 'o')
        path = optarg;
    if (argc - optind != 1)
        return CLI_FAIL(EXIT_USAGE, "tactus report: give one field log or report; see tactus report --help");
    if (!path)
        return cli_needs_output(&report_command);

    struct field_log log;
    struct output output;
    enum exit_status status = field_log_read(&log, argv[optind]);
    if (status == EXIT_DONE && log.damaged_lines > 0)
        cli_say("tactus report: %s: damaged or cut-off lines left out: %zu", argv[optind], log.damaged_lines);
    if (status == EXIT_DONE)
        status = output_open(&output, path, argv[optind]);
    if (status == EXIT_DONE) {
        page_write(output.stream, &log);
        status = output_close(&output, EXIT_DONE);
    }
    field_log_free(&log);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "make an HTML page from a field log or a run's JSON",
    .help = "Usage: tactus report FILE -o PAGE.html\n"
            "\n"
            "Makes one self-contained page from what tactus record wrote, or from the --json\n"
            "of tactus run or tactus stats.\n"
            "\n"
            "  -o, --output FILE   where to, or - for standard output\n",
    .run = report,
};
