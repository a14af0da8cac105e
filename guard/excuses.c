/* The places that the user has excused. */
#include "guard/excuses.h"

#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct excuse {
    struct excuse *next;
    char pattern[];
};

static struct excuse *excuses;

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

bool excuses_add(const char *pattern, size_t length)
{
    while (length > 0 && is_blank(pattern[length - 1]))
        length--;
    for (; length > 0 && is_blank(*pattern); length--)
        pattern++;
    if (length == 0)
        return true;
    struct excuse *excuse = calloc(1, sizeof *excuse + length + 1);
    if (!excuse)
        return false;
    memcpy(excuse->pattern, pattern, length);
    excuse->next = excuses;
    excuses = excuse;
    return true;
}

/* Whether the pattern matches the whole text, or all that follows one of the separators. The text may also be copied
 * from a report as it is, though it has a * or a [. */
static bool matches_tail(const char *pattern, const char *text, const char *separators)
{
    for (const char *tail = text; *tail; tail += strcspn(tail, separators), tail += strspn(tail, separators))
        if (strcmp(pattern, tail) == 0 || fnmatch(pattern, tail, 0) == 0)
            return true;
    return false;
}

/* Makes "void ns::Solver<double>::solve(int) const [clone .cold]" into "void ns::Solver::solve", and the symbol
 * "solve.part.0" into "solve". */
static void strip_function(const char *function, char bare[FRAME_NAME_SIZE])
{
    size_t length = 0;
    size_t before_parameters = 0;
    int depth = 0;
    for (const char *at = function; *at && (*at != '.' || depth > 0); at++) {
        if (depth == 0 && *at == '(')
            before_parameters = length;
        depth += *at == '(' || *at == '<' || *at == '[';
        if (depth == 0)
            bare[length++] = *at;
        depth -= depth > 0 && (*at == ')' || *at == '>' || *at == ']');
    }
    bare[before_parameters > 0 ? before_parameters : length] = '\0';
}

/* An inlined C++ function with internal linkage is known only by the last part of its name. */
static bool names_unqualified(const char *pattern, const struct frame *frame)
{
    const char *last = strrchr(pattern, ':');
    const char *extension = strrchr(frame->file, '.');
    return last && extension && strcmp(extension, ".c") != 0 && strcmp(last + 1, frame->function) == 0;
}

static bool names_frame(const char *pattern, const struct frame *frame)
{
    char bare[FRAME_NAME_SIZE];
    char line[FRAME_NAME_SIZE + 16];
    strip_function(frame->function, bare);
    text_format(line, sizeof line, "%s:%d", frame->file, frame->line);
    return strcmp(pattern, frame->function) == 0 || matches_tail(pattern, bare, ": ") ||
           names_unqualified(pattern, frame) || matches_tail(pattern, frame->file, "/") ||
           (*frame->file && matches_tail(pattern, line, "/")) || matches_tail(pattern, frame->module, "/");
}

/* The guard's own frames are in every backtrace, so a pattern such as *.c must not match them. */
static bool names_any(const char *pattern, const struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++)
        if (!trace->frames[i].is_guards && names_frame(pattern, &trace->frames[i]))
            return true;
    return false;
}

bool excuses_cover(const struct trace *trace)
{
    for (const struct excuse *excuse = excuses; excuse; excuse = excuse->next)
        if (names_any(excuse->pattern, trace))
            return true;
    return false;
}
