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
        if (strcmp(pattern, tail) == 0 || fnmatch(pattern, tail, FNM_PATHNAME) == 0)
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

/* A pattern names a file or a library only if it looks like one, so that "planner" does not cover a program of that
 * name. */
static bool names_frame(const char *pattern, const struct frame *frame)
{
    char bare[FRAME_NAME_SIZE];
    char line[FRAME_NAME_SIZE + 16];
    strip_function(frame->function, bare);
    text_format(line, sizeof line, "%s:%d", frame->file, frame->line);
    if (strcmp(pattern, frame->function) == 0 || matches_tail(pattern, bare, ": "))
        return true;
    if (strstr(pattern, ".so") && matches_tail(pattern, frame->module, "/"))
        return true;
    return strpbrk(pattern, "./") && *frame->file &&
           (matches_tail(pattern, frame->file, "/") || matches_tail(pattern, line, "/"));
}

/* The guard's own frames are in every backtrace, so a pattern such as *.c must not match them. */
static bool names_any(const char *pattern, const struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++)
        if (!trace->frames[i].is_hidden && names_frame(pattern, &trace->frames[i]))
            return true;
    return false;
}

const char *excuses_find(const struct trace *trace)
{
    for (const struct excuse *excuse = excuses; excuse; excuse = excuse->next)
        if (names_any(excuse->pattern, trace))
            return excuse->pattern;
    return NULL;
}
