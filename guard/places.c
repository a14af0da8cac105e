/* Judging findings, and printing each place once.
 *
 * One line of the user's can spring many traps: `std::cout << x << std::endl` writes three times, allocates a buffer
 * and flushes it. So a place is a task and the lines of the user's own code in a backtrace, and the first finding
 * stands for all that share them. */
#include "guard/places.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "guard/excuses.h"
#include "guard/tally.h"

#include <string.h>
#include <unistd.h>

enum {
    LINE_SIZE = 2 * FRAME_NAME_SIZE + 64,
    SHOWN_NAME_BYTES = 200, /* a template's name can fill a screen */
    SHOWN_EXCUSED = 20,
};

static struct verdict {
    uint64_t place;
    bool is_excused;
} verdicts[MOST_FINDINGS]; /* for each finding that has been judged */
static size_t judged;
static unsigned printed, excused;
static bool has_told_of_overflow;

/* Goes past stdio, whose lock a stuck task may hold. On a terminal it clears any progress line first. */
static void print_line(const char *text)
{
    char line[LINE_SIZE + 32];
    snprintf(line, sizeof line, "%s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
    for (const char *rest = line; *rest;) {
        const ssize_t count = write(STDERR_FILENO, rest, strlen(rest));
        if (count < 0 && errno != EINTR)
            return;
        rest += count > 0 ? count : 0;
    }
}

void places_say(const char *format, ...)
{
    char line[LINE_SIZE] = "tactus guard: ";
    va_list values;
    va_start(values, format);
    text_vformat(line + strlen(line), sizeof line - strlen(line), format, values);
    va_end(values);
    print_line(line);
}

static uint64_t hash_of_frame(const struct frame *frame)
{
    return *frame->file ? hash_step(hash_text(HASH_START, frame->file), (uint64_t)frame->line)
                        : hash_step(hash_text(HASH_START, frame->module), frame->offset);
}

/* The innermost frame of the user's code. If all is installed code, the outermost stands in for that. */
static size_t find_users_frame(const struct trace *trace)
{
    size_t at = 0;
    while (at + 1 < trace->count && !frame_is_users(&trace->frames[at]))
        at++;
    return at;
}

/* A line that calls itself counts once, so each depth of a recursion is not another place. */
static uint64_t identify(const struct finding *finding, const struct trace *trace)
{
    uint64_t place = hash_text(hash_step(hash_text(HASH_START, finding->cycle), '.'), finding->task);
    uint64_t previous = 0;
    for (size_t first = find_users_frame(trace), at = first; at < trace->count; at++) {
        const uint64_t line = hash_of_frame(&trace->frames[at]);
        if (line != previous && (at == first || frame_is_users(&trace->frames[at])))
            place = hash_step(place, line);
        previous = line;
    }
    return place;
}

static void append_frame(char *text, size_t size, const struct frame *frame)
{
    text_append(text, size, "%.*s%s", SHOWN_NAME_BYTES, *frame->function ? frame->function : "??",
                strlen(frame->function) > SHOWN_NAME_BYTES ? "..." : "");
    if (*frame->file)
        text_append(text, size, " at %s:%d", frame->file, frame->line);
    else
        text_append(text, size, " in %s+%#zx", frame->module, (size_t)frame->offset);
}

static void describe(const struct finding *finding, const struct trace *trace, char text[LINE_SIZE])
{
    static const char *const deeds[] = {
        [TRAP_ALLOCATES] = "allocates",      [TRAP_FREES] = "frees memory",
        [TRAP_LOCKS] = "takes a lock",       [TRAP_SLEEPS] = "sleeps",
        [TRAP_BLOCKS] = "does blocking I/O", [TRAP_SPAWNS] = "starts a thread or process",
    };
    if (*finding->task)
        text_format(text, LINE_SIZE, "task \"%s.%s\"", finding->cycle, finding->task);
    else
        text_format(text, LINE_SIZE, "%s cycle \"%s\"",
                    finding->is_dispatched ? "a task that was dispatched to" : "the caller's loop of", finding->cycle);
    text_append(text, LINE_SIZE, " %s (%s)", deeds[finding->kind], finding->call);
    if (trace->count > 0) {
        text_append(text, LINE_SIZE, " in ");
        append_frame(text, LINE_SIZE, &trace->frames[find_users_frame(trace)]);
    }
}

static void print_place(const struct finding *finding, const struct trace *trace)
{
    char line[LINE_SIZE];
    describe(finding, trace, line);
    places_say("%s", line);
    for (size_t at = 0, number = 0; at < trace->count; at++) {
        if (at > 0 && at == trace->gap_before)
            print_line("    (frames are left out here, and no excuse can name them)");
        if (trace->frames[at].is_hidden)
            continue;
        text_format(line, sizeof line, "    #%zu ", number++);
        append_frame(line, sizeof line, &trace->frames[at]);
        print_line(line);
    }
}

/* So that an excuse which covers more than was meant is seen. */
static void print_excused(const struct finding *finding, const struct trace *trace, const char *excuse)
{
    char line[LINE_SIZE];
    describe(finding, trace, line);
    if (++excused <= SHOWN_EXCUSED)
        places_say("excused by \"%s\": %s", excuse, line);
    else if (excused == SHOWN_EXCUSED + 1)
        places_say("more places are excused, and not shown");
}

static bool is_known(struct verdict verdict)
{
    for (size_t i = 0; i < judged; i++)
        if (verdicts[i].place == verdict.place && verdicts[i].is_excused == verdict.is_excused)
            return true;
    return false;
}

static void count_printed(void)
{
    printed++;
    atomic_fetch_add(&tally_get()->places, 1);
}

static void tell_of_overflow(void)
{
    places_say("ticks have made such calls with more than %d different backtraces, and the rest were not looked at; "
               "excuse a large part with tct_guard_excuse_begin",
               MOST_FINDINGS);
    has_told_of_overflow = true;
    count_printed();
    atomic_fetch_sub(&tally_get()->unjudged, 1);
}

void places_report(void)
{
    for (const struct finding *finding; (finding = findings_get(judged)); judged++) {
        const struct trace *trace = symbols_trace(finding);
        const char *excuse = excuses_find(trace);
        verdicts[judged] = (struct verdict){identify(finding, trace), excuse != NULL};
        const bool is_new = !is_known(verdicts[judged]);
        if (is_new && excuse) {
            print_excused(finding, trace, excuse);
        } else if (is_new) {
            count_printed();
            print_place(finding, trace);
        }
        atomic_fetch_sub(&tally_get()->unjudged, 1);
    }
    if (findings_have_overflowed() && !has_told_of_overflow)
        tell_of_overflow();
}

unsigned places_count(void)
{
    return printed;
}

enum tct_status places_check(struct tct_error *error)
{
    const struct finding *first = NULL;
    for (size_t i = 0; i < judged; i++)
        if (findings_take_recent(i) && !verdicts[i].is_excused && !first)
            first = findings_get(i);
    if (!first)
        return has_told_of_overflow ? FAIL(error, TCT_TASK_FAILED, "the guard has run out of room") : TCT_OK;
    char line[LINE_SIZE];
    describe(first, symbols_trace(first), line);
    return FAIL(error, TCT_TASK_FAILED, "%s", line);
}

void places_forget(void)
{
    judged = printed = excused = 0;
    has_told_of_overflow = false;
}
