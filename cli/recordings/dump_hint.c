/* Telling a user that the black box has more. */
#include "recordings/dump_hint.h"

#include "fields.h"

bool report_shows_trouble(const json_t *report)
{
    return text_is(report, "state", "faulted") || text_is(report, "state", "dead");
}

struct dump_hint dump_hint(const char *name, unsigned previous)
{
    char option[32] = "";
    if (previous > 0)
        snprintf(option, sizeof option, " --previous=%u", previous);
    struct dump_hint hint;
    snprintf(hint.text, sizeof hint.text, "to save its black box: tactus dump %s%s -o fall.mcap", cli_quoted(name).text,
             option);
    return hint;
}

struct dump_hint dump_hint_if_there(const char *name, unsigned previous, int64_t pid)
{
    struct tct_recorder *recorder;
    struct tct_recorder_stats stats;
    const bool is_there = tct_recorder_open(name, previous, &recorder, NULL) == TCT_OK &&
                          tct_recorder_close(recorder, &stats, NULL) == TCT_OK && stats.pid == pid;
    return is_there ? dump_hint(name, previous) : (struct dump_hint){""};
}
