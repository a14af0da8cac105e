/* The outcome of a replay, for people and as JSON. */
#include "run/replay_result.h"

#include <inttypes.h>
#include <string.h>

static void print_verdict(FILE *out, const struct tct_replay_result *result)
{
    if (result->differing > 0)
        fprintf(out, "DIFFERENT: %" PRIu64 " of ", result->differing);
    else if (result->identical)
        fputs("Identical: every bit agrees in ", out);
    else if (result->compared == 0)
        fputs("NOT SHOWN TO BE IDENTICAL: there was nothing to compare, with ", out);
    else
        fputs("NOT SHOWN TO BE IDENTICAL, though there is no difference in ", out);
    fprintf(out, "%" PRIu64 " values from %" PRIu64 " runs of tasks.\n", result->compared, result->runs);
    if (!result->has_ended)
        fprintf(out, "It was stopped %.0f%% of the way through.\n", 100 * result->progress);
}

static const char *value_text(const char *json)
{
    return strcmp(json, "null") == 0 ? "nothing" : json;
}

static void print_difference(FILE *out, const struct tct_difference *difference)
{
    cli_print_line(out,
                   "The first difference is in slot %" PRIu64 " of cycle \"%s\", in task \"%s\":", difference->slot,
                   difference->cycle, difference->task);
    if (*difference->channel)
        cli_print_line(out, "  channel   %s", difference->channel);
    if (*difference->field)
        cli_print_line(out, "  field     %s", difference->field);
    cli_print_line(out, "  recorded  %s", value_text(difference->recorded));
    cli_print_line(out, "  replayed  %s", value_text(difference->replayed));
}

static void print_debugger_command(FILE *out, const struct tct_difference *difference,
                                   const struct replay_request *request)
{
    fputs("To stop there in a debugger:\n"
          "  gdb -ex 'set breakpoint pending on' -ex 'break tct_replay_breakpoint' -ex run --args ",
          out);
    replay_request_print(out, request);
    fprintf(out, " --until %s:%" PRIu64 "\n", cli_quoted(difference->cycle).text, difference->slot);
}

void replay_result_print(FILE *out, const struct tct_replay_result *result, const struct replay_request *request)
{
    print_verdict(out, result);
    if (result->differing > 0)
        print_difference(out, &result->first_difference);
    for (size_t i = 0; i < result->cause_count; i++)
        cli_print_line(out, "Inexact: %s", result->causes[i]);
    for (size_t i = 0; i < result->note_count; i++)
        cli_print_line(out, "Note: %s", result->notes[i]);
    if (result->differing > 0)
        print_debugger_command(out, &result->first_difference, request);
}

/* The text may be a program's own, and so need not be UTF-8. It then keeps only its ASCII. */
static json_t *string_json(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char ascii[CLI_LINE_SIZE];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (unsigned char *at = (unsigned char *)ascii; *at; at++)
        *at = *at < 0x80 ? *at : '?';
    return json_string(ascii);
}

static json_t *name_json(const char *name)
{
    return *name ? string_json(name) : json_null();
}

/* Prints an object's members without its braces, and takes it over. */
static void print_members(FILE *out, json_t *object)
{
    json_dumpf(object, out, JSON_EMBED);
    json_decref(object);
}

/* The two values are JSON already. They are copied as text, since Jansson has no room for a uint64. */
static void print_difference_json(FILE *out, const struct tct_difference *difference)
{
    fputc('{', out);
    print_members(out, json_pack("{so so sI sI so so}", "cycle", name_json(difference->cycle), "task",
                                 name_json(difference->task), "slot", (json_int_t)difference->slot, "time_ns",
                                 (json_int_t)difference->time_ns, "channel", name_json(difference->channel), "field",
                                 name_json(difference->field)));
    fprintf(out, ", \"recorded\": %s, \"replayed\": %s}", difference->recorded, difference->replayed);
}

static json_t *remarks_json(const struct tct_replay_result *result)
{
    json_t *causes = json_array();
    json_t *notes = json_array();
    for (size_t i = 0; i < result->cause_count; i++)
        json_array_append_new(causes, string_json(result->causes[i]));
    for (size_t i = 0; i < result->note_count; i++)
        json_array_append_new(notes, string_json(result->notes[i]));
    return json_pack("{so so}", "inexact", causes, "notes", notes);
}

void replay_result_print_json(FILE *out, const struct tct_replay_result *result)
{
    fputc('{', out);
    print_members(out, json_pack("{sb sb sI sI sI}", "identical", result->identical, "ended", result->has_ended, "runs",
                                 (json_int_t)result->runs, "compared", (json_int_t)result->compared, "differing",
                                 (json_int_t)result->differing));
    fputs(", \"first_difference\": ", out);
    if (result->differing > 0)
        print_difference_json(out, &result->first_difference);
    else
        fputs("null", out);
    fputs(", ", out);
    print_members(out, remarks_json(result));
    fputs("}\n", out);
}
