/* tactus doctor: audits the host. */
#include "doctor/audit.h"
#include "fields.h"

#include <limits.h>
#include <unistd.h>

static enum exit_status doctor(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"root", required_argument, NULL, 'r'},
                                            CLI_SET_OPTION,
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false;
    const char *root = "";
    for (int option; (option = cli_next_option(&doctor_command, argc, argv, options)) != -1;) {
        json |= option == 'j';
        root = option == 'r' ? optarg : root;
    }
    char proc[PATH_MAX];
    snprintf(proc, sizeof proc, "%s/proc/.", root);
    if (*root && access(proc, F_OK) != 0)
        return CLI_FAIL(EXIT_USAGE, "tactus doctor: --root: %s has no directory proc", root);
    if (optind == argc && cli_settings()->count > 0)
        return CLI_FAIL(EXIT_USAGE, "tactus doctor: --set changes a table, so give one");

    struct tct_table *table = NULL;
    json_t *audit = NULL;
    enum exit_status status = optind < argc ? cli_read_table(&doctor_command, argc, argv, &table) : EXIT_DONE;
    if (status == EXIT_DONE)
        status = audit_run(root, table, &audit);
    tct_table_free(table);
    if (status != EXIT_DONE)
        return status;
    if (json)
        cli_print_json(stdout, audit);
    else
        audit_print(stdout, audit, true);
    status = number_at(audit, "problems") > 0 ? EXIT_FAILED : EXIT_DONE;
    json_decref(audit);
    return cli_finish(stdout, "the output") == EXIT_DONE ? status : EXIT_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "audit this host for real-time work",
    .help = "Usage: tactus doctor [TABLE] [OPTION]...\n"
            "\n"
            "Looks at the kernel, this process's limits and the CPUs that TABLE would use,\n"
            "and says what to change and why. It changes nothing. Run it as the controller\n"
            "will be run. Exits 1 if something would refuse a real-time start.\n"
            "\n"
            "  --root DIR          read DIR/proc and DIR/sys, such as a copy of a robot's;\n"
            "                      cycles without a cpu are still placed for this host\n"
            "  --set KEY=VALUE     change the table, as in cycles.servo.cpu=3 (repeatable)\n"
            "  --json              as one JSON document\n",
    .run = doctor,
};
