/* tactus top: the terminal, its keys, and the refreshing. What is shown comes from live.c. */
#include "recordings/dump_hint.h"
#include "summary.h"
#include "watch/follower.h"
#include "watch/inquirer.h"
#include "watch/live.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum {
    WIDE_COLUMNS = 160, /* from which a cycle's times fit beside its counters */
    SIDEWAYS = 8,
    ALARM_COLOURS = 1,
};

struct top {
    struct follower follower;
    struct dump_hint hint; /* while it is in trouble */
    int64_t interval_ns;
    json_t *report;
    int first_line, first_column, page_lines;
};

/* Draws what fits of a line. What the locale cannot show becomes '?'. */
static void draw_line(int row, const char *text, const char *end, int skipped, attr_t attributes)
{
    attr_set(attributes, (short)PAIR_NUMBER((int)attributes), NULL);
    move(row, 0);
    mbstate_t state = {0};
    for (int column = -skipped; text < end;) {
        wchar_t letter;
        size_t length = mbrtowc(&letter, text, (size_t)(end - text), &state);
        if (length == 0 || length > (size_t)(end - text) || wcwidth(letter) < 0) {
            letter = L'?';
            length = 1;
            state = (mbstate_t){0};
        }
        text += length;
        if (column >= 0 && column + wcwidth(letter) <= COLS)
            mvaddnwstr(row, column, &letter, 1);
        column += wcwidth(letter);
    }
}

/* A piece of the screen as text, made by printing it. */
struct pane {
    char *text;
    size_t size;
    int lines;
};

static void count_lines(struct pane *pane, FILE *stream)
{
    if (stream)
        fclose(stream);
    for (const char *at = pane->text; at && (at = strchr(at, '\n')); at++)
        pane->lines++;
}

/* A table's titles follow an empty line. */
static void draw_pane(const struct pane *pane, int row, int rows, int first_line, int skipped, attr_t attributes)
{
    bool is_title = false;
    const char *text = pane->text;
    for (int line = 0; line < pane->lines && line < first_line + rows; line++) {
        const char *end = strchr(text, '\n');
        if (line >= first_line)
            draw_line(row + line - first_line, text, end, skipped, is_title ? A_BOLD | A_UNDERLINE : attributes);
        is_title = end == text;
        text = end + 1;
    }
}

static int clamped(int value, int least, int most)
{
    return value > most ? (most > least ? most : least) : value > least ? value : least;
}

static void draw(struct top *top)
{
    struct pane heading = {0};
    struct pane body = {0};
    struct pane events = {0};
    FILE *streams[] = {open_memstream(&heading.text, &heading.size), open_memstream(&body.text, &body.size),
                       open_memstream(&events.text, &events.size)};
    if (streams[0] && streams[1] && streams[2] && top->report) {
        summary_heading(streams[0], top->report);
        fprintf(streams[0], "%s%s", top->hint.text, *top->hint.text ? "\n" : "");
        live_print(streams[1], top->report, COLS >= WIDE_COLUMNS);
        if (top->follower.is_live)
            inquirer_print(streams[1], top->report, top->interval_ns);
        summary_events(streams[2], top->report, (size_t)LINES / 7, "\nlatest events\n");
    } else if (streams[0]) {
        fprintf(streams[0], "%s\n", top->follower.error.message);
    }
    count_lines(&heading, streams[0]);
    count_lines(&body, streams[1]);
    count_lines(&events, streams[2]);

    const int heading_rows = clamped(heading.lines, 1, LINES / 4);
    top->page_lines = clamped(LINES - heading_rows - events.lines - 1, 1, LINES);
    top->first_line = clamped(top->first_line, 0, body.lines - top->page_lines);
    erase();
    draw_pane(&heading, 0, 1, 0, top->first_column, A_BOLD);
    draw_pane(&heading, 1, heading_rows - 1, 1, top->first_column, A_BOLD | (attr_t)COLOR_PAIR(ALARM_COLOURS));
    draw_pane(&body, heading_rows, top->page_lines, top->first_line, top->first_column, A_NORMAL);
    draw_pane(&events, heading_rows + top->page_lines, events.lines, 0, top->first_column, A_NORMAL);

    char keys[128];
    const int last_line = clamped(top->first_line + top->page_lines, 0, body.lines);
    snprintf(keys, sizeof keys, " q quits   arrows, PgUp, PgDn, Home and End scroll   lines %d-%d of %d ",
             top->first_line + 1, last_line, body.lines);
    draw_line(LINES - 1, keys, strchr(keys, '\0'), 0, A_REVERSE);
    refresh();
    free(heading.text);
    free(body.text);
    free(events.text);
}

static void scroll_by_key(struct top *top, int key)
{
    const int moves[][3] = {
        {KEY_UP, -1, 0},
        {KEY_DOWN, 1, 0},
        {'k', -1, 0},
        {'j', 1, 0},
        {KEY_PPAGE, -top->page_lines, 0},
        {KEY_NPAGE, top->page_lines, 0},
        {' ', top->page_lines, 0},
        {KEY_HOME, -top->first_line, 0},
        {KEY_END, 1 << 20, 0},
        {KEY_LEFT, 0, -SIDEWAYS},
        {KEY_RIGHT, 0, SIDEWAYS},
    };
    for (size_t i = 0; i < sizeof moves / sizeof *moves; i++) {
        if (moves[i][0] == key) {
            top->first_line += moves[i][1];
            top->first_column = clamped(top->first_column + moves[i][2], 0, 500);
        }
    }
}

/* The black box is looked for once, when the trouble is new. */
static void update_hint(struct top *top, const json_t *report)
{
    if (!report_shows_trouble(report))
        *top->hint.text = '\0';
    else if (!report_shows_trouble(top->report) || !is_same_runtime(report, top->report))
        top->hint = dump_hint_if_there(top->follower.name, 0, number_at(report, "pid"));
}

static void watch(struct top *top)
{
    int64_t due_ns = 0;
    for (int key = ERR; key != 'q' && key != 'Q' && !cli_interrupted() && isatty(STDIN_FILENO); key = getch()) {
        if (cli_now() >= due_ns) {
            due_ns = cli_now() + top->interval_ns;
            json_t *report = follower_report(&top->follower);
            live_derive(report, is_same_runtime(report, top->report) ? top->report : NULL);
            update_hint(top, report);
            json_decref(top->report);
            top->report = report;
        }
        scroll_by_key(top, key);
        draw(top);
        const int64_t wait_ms = (due_ns - cli_now()) / TCT_MS + 1;
        timeout(wait_ms < 0 ? 0 : wait_ms > 1000 ? 1000 : (int)wait_ms);
    }
}

static enum exit_status show(struct top *top)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return CLI_FAIL(EXIT_USAGE, "tactus top: needs a terminal; use ssh -t, or tactus stats");
    cli_catch_signals();
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return CLI_FAIL(EXIT_HOST, "tactus top: this host does not know the terminal that TERM names; try TERM=xterm");
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    start_color();
    use_default_colors();
    init_pair(ALARM_COLOURS, COLOR_RED, -1);
    watch(top);
    endwin();
    delscreen(screen);
    return EXIT_DONE;
}

static enum exit_status run_top(int argc, char **argv)
{
    static const struct option options[] = {
        {"interval", required_argument, NULL, 'i'}, {"help", no_argument, NULL, 'h'}, {0}};
    struct top top = {.interval_ns = 500 * TCT_MS};
    enum exit_status status = EXIT_DONE;
    while (status == EXIT_DONE && cli_next_option(&top_command, argc, argv, options) == 'i')
        status = cli_duration("--interval", optarg, 10 * TCT_MS, &top.interval_ns);
    if (status == EXIT_DONE)
        status = follower_name(&top.follower, &top_command, argc, argv);
    if (status == EXIT_DONE)
        status = show(&top);
    json_decref(top.report);
    tct_monitor_close(top.follower.monitor);
    return status;
}

const struct command top_command = {
    .name = "top",
    .summary = "watch a runtime live",
    .help = "Usage: tactus top [NAME] [--interval 500ms]\n"
            "\n"
            "Shows the runtime NAME live, and follows its restarts. Without a name it takes\n"
            "the only one, or lists them. `rate` and `load` are since the last refresh; load\n"
            "is the mean run time against the deadline, and `history` shows it over time,\n"
            "with ! for a refresh that had a miss, and x for one that only skipped slots.\n"
            "The rest counts from the start. Parameters' values and peers are shown only to a\n"
            "user whom the table's `peers` lets in.\n",
    .run = run_top,
};
