/* A line on a terminal's standard error that shows how far long work has got. */
#include "recordings/progress_line.h"

#include <unistd.h>

static const int64_t QUIET_NS = 500 * TCT_MS;
static const int64_t REFRESH_NS = 100 * TCT_MS;

struct progress_line progress_line_begin(const char *activity)
{
    return (struct progress_line){activity, isatty(STDERR_FILENO) ? cli_now() + QUIET_NS : TCT_FOREVER, false};
}

void progress_line_print(struct progress_line *line, const char *format, ...)
{
    if (line->due_ns == TCT_FOREVER || cli_now() < line->due_ns)
        return;
    char detail[CLI_LINE_SIZE];
    va_list values;
    va_start(values, format);
    cli_format_line(detail, format, values);
    va_end(values);
    char text[2 * CLI_LINE_SIZE];
    snprintf(text, sizeof text, "%s: %s", line->activity, detail);
    dprintf(STDERR_FILENO, "\r%.*s\033[K", cli_progress_width(), text);
    line->due_ns = cli_now() + REFRESH_NS;
    line->is_drawn = true;
}

void progress_line_show(struct progress_line *line, double share)
{
    progress_line_print(line, "%.0f%%", 100 * share);
}

void progress_line_clear(struct progress_line *line)
{
    if (line->is_drawn)
        dprintf(STDERR_FILENO, "\r\033[K");
    line->is_drawn = false;
}
