/* tactus export: a channel of a recording, as text. */
#include "columns.h"
#include "output.h"
#include "recordings/export_lines.h"
#include "recordings/input.h"
#include "recordings/new_recording.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct job {
    const char *path, *channel;
    struct new_recording output;
    int64_t from_ns, until_ns; /* from the recording's beginning; -1 if not given */
    bool is_json;
    struct tct_recording *recording;
};

/* `uses` counts the names so far. A channel that was added again is "state/v2", which tct_recording_find takes. */
static json_t *describe_topic(const struct tct_topic *topic, json_t *uses)
{
    const json_int_t use = json_integer_value(json_object_get(uses, topic->name)) + 1;
    json_object_set_new(uses, topic->name, json_integer(use));
    json_t *name = use == 1 ? json_string(topic->name) : json_sprintf("%s/v%lld", topic->name, use);
    json_t *type = topic->type ? json_loads(tct_type_identify(topic->type).description, 0, NULL) : NULL;
    json_t *entry = json_pack("{so sO? sI}", "name", name, "type", json_object_get(type, "name"), "values",
                              (json_int_t)topic->count);
    json_decref(type);
    return entry;
}

/* The channels come first. Returns NULL if memory runs out. */
static json_t *describe_topics(struct tct_recording *recording)
{
    json_t *entries = json_array();
    json_t *uses = json_object();
    bool has_failed = !uses;
    struct tct_topic topic;
    for (int is_own = 0; is_own <= 1; is_own++)
        for (size_t i = 0; tct_recording_topic(recording, i, &topic) == TCT_OK; i++)
            if (topic.is_own == is_own)
                has_failed |= json_array_append_new(entries, describe_topic(&topic, uses)) != 0;
    json_decref(uses);
    if (has_failed)
        json_decref(entries);
    return has_failed ? NULL : entries;
}

static void list_rows(const json_t *entries, struct columns *columns)
{
    columns_cell(columns, "channel");
    columns_cell(columns, "type");
    columns_cell(columns, "values");
    columns_end_row(columns);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *type = json_string_value(json_object_get(entry, "type"));
        columns_cell(columns, "%s", json_string_value(json_object_get(entry, "name")));
        columns_cell(columns, "%s", type ? type : "bytes");
        columns_cell(columns, "%lld", json_integer_value(json_object_get(entry, "values")));
        columns_end_row(columns);
    }
}

static enum exit_status list_topics(const struct job *job, FILE *out)
{
    json_t *entries = describe_topics(job->recording);
    if (!entries)
        return CLI_NO_MEMORY;
    if (job->is_json) {
        cli_print_json(out, entries);
    } else {
        struct columns columns = {0};
        list_rows(entries, &columns);
        columns.out = out;
        list_rows(entries, &columns);
    }
    json_decref(entries);
    return EXIT_DONE;
}

static int64_t time_in(const struct tct_recording_info *info, int64_t offset_ns, int64_t otherwise_ns)
{
    int64_t time_ns;
    if (offset_ns < 0)
        return otherwise_ns;
    return __builtin_add_overflow(info->begin_ns, offset_ns, &time_ns) ? INT64_MAX : time_ns;
}

static enum exit_status select_topic(const struct job *job, struct tct_topic *topic)
{
    struct tct_error error;
    struct tct_recording_info info;
    size_t index;
    if (tct_recording_find(job->recording, job->channel, &index, &error) != TCT_OK)
        return CLI_FAIL(EXIT_USAGE, "tactus: %s", error.message);
    tct_recording_topic(job->recording, index, topic);
    tct_recording_describe(job->recording, &info);
    if (tct_recording_select(job->recording, &index, 1, time_in(&info, job->from_ns, INT64_MIN),
                             time_in(&info, job->until_ns, INT64_MAX), &error) != TCT_OK)
        return cli_report(&error);
    return EXIT_DONE;
}

static void say_what_is_missing(const struct job *job, const struct tct_topic *topic, const struct export_tally *tally)
{
    struct tct_recording_info info;
    tct_recording_describe(job->recording, &info);
    if (tally->lost > 0)
        cli_say("tactus: values of \"%s\" that were lost or overwritten: %" PRIu64 ", in %" PRIu64
                " gap%s; the first is after number %" PRIu64,
                topic->name, tally->lost, tally->gaps, tally->gaps == 1 ? "" : "s", tally->before_first_gap);
    if (tally->values == 0 && topic->count == 0)
        cli_say("tactus: the recording has no values of \"%s\"", topic->name);
    else if (tally->values == 0)
        cli_say("tactus: \"%s\" has no values in that time; the recording is %.3fs long", topic->name,
                ((double)info.end_ns - (double)info.begin_ns) / (double)TCT_S);
}

static enum exit_status print_values(const struct job *job, const struct tct_topic *topic, FILE *out)
{
    const bool is_standard = strcmp(job->output.path, "-") == 0;
    struct tct_recording_info info;
    tct_recording_describe(job->recording, &info);
    const int64_t until_ns = time_in(&info, job->until_ns, INT64_MAX);
    const struct export_request request = {
        .recording = job->recording,
        .type = topic->type,
        .format = job->is_json ? TCT_ROWS_JSON : TCT_ROWS_CSV,
        .out = out,
        .out_name = is_standard ? "the output" : job->output.path,
        .begin_ns = time_in(&info, job->from_ns, info.begin_ns),
        .end_ns = until_ns < info.end_ns ? until_ns : info.end_ns,
        .shows_progress = !is_standard || !isatty(STDOUT_FILENO),
    };
    struct export_tally tally;
    enum exit_status status = export_lines(&request, &tally);
    if (status == EXIT_DONE)
        status = cli_finish(out, request.out_name);
    if (status == EXIT_DONE)
        say_what_is_missing(job, topic, &tally);
    return status;
}

/* Unlike a recording, text may go to a terminal. */
static enum exit_status check_output(const struct job *job)
{
    return strcmp(job->output.path, "-") == 0 ? EXIT_DONE : new_recording_check(&job->output, job->path);
}

static enum exit_status write_output(const struct job *job)
{
    struct tct_topic topic;
    struct output output;
    enum exit_status status = job->channel ? select_topic(job, &topic) : EXIT_DONE;
    if (status == EXIT_DONE)
        status = check_output(job);
    if (status == EXIT_DONE)
        status = output_open(&output, job->output.path, job->path);
    if (status != EXIT_DONE)
        return status;
    status = job->channel ? print_values(job, &topic, output.stream) : list_topics(job, output.stream);
    if (status == EXIT_DONE && output.draft.fd >= 0) /* a file may have come in the meantime */
        status = check_output(job);
    status = output_close(&output, status);
    input_say_if_damaged(job->recording, job->path);
    return status;
}

static enum exit_status read_options(struct job *job, int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"from", required_argument, NULL, 'f'},
                                            {"until", required_argument, NULL, 'u'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"force", no_argument, NULL, 'F'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    enum exit_status status = EXIT_DONE;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&export_command, argc, argv, options)) != -1;) {
        job->is_json |= option == 'j';
        new_recording_take_option(&job->output, option);
        if (option == 'f')
            status = cli_duration("--from", optarg, 0, &job->from_ns);
        if (option == 'u')
            status = cli_duration("--until", optarg, 0, &job->until_ns);
    }
    return status;
}

static enum exit_status read_arguments(struct job *job, int count, char **words)
{
    if (count < 1 || count > 2)
        return CLI_FAIL(EXIT_USAGE,
                        "tactus export: give a recording and one of its channels; see tactus export --help");
    job->path = words[0];
    job->channel = count == 2 ? words[1] : NULL;
    if (!job->channel && (job->from_ns >= 0 || job->until_ns >= 0))
        return CLI_FAIL(EXIT_USAGE, "tactus export: --from and --until need a channel");
    if (job->until_ns >= 0 && job->until_ns < job->from_ns)
        return CLI_FAIL(EXIT_USAGE,
                        "tactus export: --until is before --from; both count from the recording's beginning");
    return EXIT_DONE;
}

static enum exit_status export_channel(int argc, char **argv)
{
    struct job job = {.output.path = "-", .from_ns = -1, .until_ns = -1};
    enum exit_status status = read_options(&job, argc, argv);
    if (status == EXIT_DONE)
        status = read_arguments(&job, argc - optind, argv + optind);
    if (status == EXIT_DONE)
        status = input_open(job.path, &job.recording);
    if (status == EXIT_DONE)
        status = write_output(&job);
    tct_recording_close(job.recording);
    return status;
}

const struct command export_command = {
    .name = "export",
    .summary = "write a recorded channel as CSV or JSON",
    .help = "Usage: tactus export FILE.mcap [CHANNEL] [OPTION]...\n"
            "\n"
            "Prints a line of CSV for each value of CHANNEL in the recording: its number, its\n"
            "time and its fields. CHANNEL may be one of Tactus's own, such as tactus/misses.\n"
            "Without one, it lists them with their types and how many values each has. Lost\n"
            "values and a cut or damaged file are noted on standard error.\n"
            "\n"
            "  --json              as JSON Lines, the same as from tactus echo --json\n"
            "  --from DURATION     begin this long after the recording's beginning\n"
            "  --until DURATION    end this long after the recording's beginning\n"
            "  -o, --output FILE   write FILE instead of standard output\n"
            "  --force             replace FILE if it is there\n",
    .run = export_channel,
};
