/* Bars and marks along an axis. */
#include "page/timeline.h"

#include "columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAR_COLUMNS = AXIS_COLUMNS / TIMELINE_BARS,
    TITLE_HEIGHT = 22,
    BARS_HEIGHT = 40,
    LANE_HEIGHT = 16,
    LABELS_HEIGHT = 18,
    MOST_LINES = 24, /* of one kind of mark through the plots; more would hide them, so they stay in their lane */
    CAPTION_BYTES = 40,
    CAPTION_COLUMNS = 250,
};

static const struct {
    const char *lane, *class;
    const char *row;     /* what its bars count, if it can have any */
    const char *counter; /* each cycle's, or NULL */
} marks[MARK_COUNT] = {
    [MARK_MISS] = {"misses", "first", "misses", "deadline_misses"},
    [MARK_SKIP] = {"skips", "third", "skipped slots", "skipped"},
    [MARK_DROP] = {"drops", "second", "drops", NULL},
    [MARK_PARAM] = {.lane = "params", .class = "param"},
    [MARK_COMMAND] = {.lane = "commands", .class = "command"},
    [MARK_LOSS] = {.lane = "lost", .class = "lost"},
    [MARK_STALL] = {.lane = "stalls", .class = "alarm"},
    [MARK_FAULT] = {.lane = "faults", .class = "alarm"},
};

/* Cuts before a character, never within one. */
static void copy_start(char *copy, size_t size, const char *text)
{
    static const char ellipsis[] = "\u2026";
    size_t length = strnlen(text, size);
    const bool is_cut = length == size;
    for (length -= is_cut ? sizeof ellipsis : 0; length > 0 && (text[length] & 0xc0) == 0x80;)
        length--;
    snprintf(copy, size, "%.*s%s", (int)length, text, is_cut ? ellipsis : "");
}

void timeline_mark(struct timeline *timeline, enum mark mark, struct stretch time, double count, const char *text)
{
    const size_t last = axis_column(&timeline->axis, time.until_s);
    for (size_t column = axis_column(&timeline->axis, time.from_s); column <= last && count > 0; column++) {
        struct mark_cell *cell = &timeline->cells[mark][column];
        if (cell->count == 0)
            copy_start(cell->text, sizeof cell->text, text);
        cell->count += count;
    }
}

struct timeline *timeline_of_log(const struct field_log *log)
{
    struct timeline *timeline = calloc(1, sizeof *timeline);
    if (!timeline)
        return NULL;
    timeline->axis =
        axis_make(log->has_wall ? LABELS_WALL : LABELS_SECONDS, (struct stretch){log->from_s, log->until_s}, NULL, 0);
    for (const struct moment *moment = log->moments; moment && moment < log->moments + log->moment_count; moment++) {
        const struct stretch time = {moment->seconds, moment->seconds};
        timeline_mark(timeline, MARK_MISS, time, moment->misses, "");
        timeline_mark(timeline, MARK_SKIP, time, moment->skips, "");
        timeline_mark(timeline, MARK_DROP, time, moment->drops, "");
    }
    size_t index;
    const json_t *alarm;
    json_array_foreach(log->alarms, index, alarm) {
        const double seconds = json_real_value(value_at(alarm, "seconds"));
        timeline_mark(timeline, text_is(alarm, "kind", "stall") ? MARK_STALL : MARK_FAULT,
                      (struct stretch){seconds, seconds}, 1, text_at(alarm, "message"));
    }
    return timeline;
}

void timeline_open_strip(FILE *out, int height, const char *label)
{
    fprintf(out, "<svg class=strip role=img style=height:%dpx aria-label=\"", height);
    put_html(out, label);
    fputs("\">", out);
}

/* What the runs' counters say. It can be more than the timeline has times for. */
static double total_of(const struct field_log *log, enum mark mark)
{
    double total = 0;
    size_t index;
    const json_t *report;
    json_array_foreach(log->runs, index, report)
        total += marks[mark].counter ? sum_of(value_at(report, "cycles"), marks[mark].counter)
                                     : (double)number_at(report, "events.counts.drop");
    return total;
}

static void put_row_title(FILE *out, const char *what, double most, double untimed)
{
    fputs("<text y=15 class=title>", out);
    if (most > 0 && untimed > 0)
        fprintf(out, "%s, up to %.0f in a bar, and %.0f more at unknown times", what, most, untimed);
    else if (most > 0)
        fprintf(out, "%s, up to %.0f in a bar", what, most);
    else if (untimed > 0)
        fprintf(out, "%s: %.0f, at unknown times", what, untimed);
    else
        fprintf(out, "no %s", what);
    fputs("</text>", out);
}

static void put_row(FILE *out, const struct timeline *timeline, enum mark mark, double total)
{
    double bars[TIMELINE_BARS] = {0};
    double most = 0;
    for (size_t column = 0; column < AXIS_COLUMNS; column++) {
        bars[column / BAR_COLUMNS] += timeline->cells[mark][column].count;
        total -= timeline->cells[mark][column].count;
        most = fmax(most, bars[column / BAR_COLUMNS]);
    }
    const int base = TITLE_HEIGHT + (most > 0 ? BARS_HEIGHT : 0);
    timeline_open_strip(out, base + 1, marks[mark].row);
    put_row_title(out, marks[mark].row, most, total);
    fprintf(out, "<line class=axis x2=100%% y1=%d y2=%d />", base, base);
    for (int i = 0; i < TIMELINE_BARS; i++) {
        const double height = fmax(bars[i] / fmax(most, 1) * BARS_HEIGHT, 3);
        if (bars[i] > 0)
            fprintf(
                out, "<rect class=%s x=%.2f%% y=%.1f width=%.2f%% height=%.1f><title>%.0f %s from %s</title></rect>",
                marks[mark].class, percent_of_axis(BAR_COLUMNS * i), base - height, percent_of_axis(BAR_COLUMNS - 1),
                height, bars[i], marks[mark].row, axis_time_at(&timeline->axis, BAR_COLUMNS * i).text);
    }
    fputs("</svg>", out);
}

/* The first column from this one on that has such a mark, or AXIS_COLUMNS. */
static size_t next_mark(const struct mark_cell *cells, size_t column)
{
    while (column < AXIS_COLUMNS && cells[column].count == 0)
        column++;
    return column;
}

/* Where a mark ends. Only a loss is longer than one column. */
static size_t end_of_mark(const struct mark_cell *cells, enum mark mark, size_t column)
{
    size_t end = column + 1;
    while (mark == MARK_LOSS && end < AXIS_COLUMNS && cells[end].count > 0)
        end++;
    return end;
}

static void put_caption(FILE *out, const char *class, double place, bool is_before, const char *text)
{
    char caption[CAPTION_BYTES];
    copy_start(caption, sizeof caption, text);
    fprintf(out, "<text class=\"wide %s%s\" x=%.2f%% dx=%d y=12>", class, is_before ? " end" : "",
            percent_of_axis(place), is_before ? -5 : 5);
    put_html(out, caption);
    fputs("</text>", out);
}

static void put_mark(FILE *out, const struct timeline *timeline, enum mark mark, size_t column, size_t end)
{
    const struct mark_cell *cell = &timeline->cells[mark][column];
    fprintf(out, "<rect class=\"mark %s\" x=%.2f%% y=3 width=%.2f%% height=10><title>%s: ", marks[mark].class,
            percent_of_axis((double)column), percent_of_axis((double)(end - column)),
            axis_time_at(&timeline->axis, (double)column + 0.5).text);
    put_html(out, cell->text);
    if (cell->count > 1)
        fprintf(out, " (%.0f in all)", cell->count);
    fputs("</title></rect>", out);
}

/* Each mark has its text beside it, on whichever side has room. */
static void put_lane(FILE *out, const struct timeline *timeline, enum mark mark)
{
    const struct mark_cell *cells = timeline->cells[mark];
    if (next_mark(cells, 0) == AXIS_COLUMNS)
        return;
    timeline_open_strip(out, LANE_HEIGHT, marks[mark].lane);
    fprintf(out, "<text class=\"end %s\" x=-6 y=12>%s</text>", marks[mark].class, marks[mark].lane);
    for (size_t column = next_mark(cells, 0), taken = 0; column < AXIS_COLUMNS;) {
        const size_t end = end_of_mark(cells, mark, column);
        const size_t next = next_mark(cells, end);
        const bool has_room_after = next - end >= CAPTION_COLUMNS;
        put_mark(out, timeline, mark, column, end);
        if (has_room_after || column - taken >= CAPTION_COLUMNS)
            put_caption(out, marks[mark].class, (double)(has_room_after ? end : column), !has_room_after,
                        cells[column].text);
        taken = end + (has_room_after ? CAPTION_COLUMNS : 0);
        column = next;
    }
    fputs("</svg>", out);
}

static void put_length(FILE *out, double seconds)
{
    if (seconds >= 7200)
        fprintf(out, "%.1fh", seconds / 3600);
    else if (seconds >= 120)
        fprintf(out, "%.0fmin", seconds / 60);
    else
        fputs(rounded(llround(seconds * (double)TCT_S)).text, out);
}

static const char *class_of(const struct axis_piece *piece)
{
    return piece->scale == PIECE_SQUEEZED ? "squeezed" : "magnified";
}

static void put_piece_label(FILE *out, const struct axis *axis, const struct axis_piece *piece)
{
    fprintf(out, "<text class=\"middle %s\" x=%.2f%% y=27>", class_of(piece),
            percent_of_axis(piece->left + piece->width / 2));
    if (piece->scale == PIECE_SQUEEZED)
        put_length(out, piece->time.until_s - piece->time.from_s);
    else
        fprintf(out, "magnified %.0f\u00d7", piece_columns_a_second(piece) / piece_columns_a_second(axis->pieces));
    fputs("</text>", out);
}

/* A narrow screen has room for every other label, and of those one is at a relative axis's zero. */
static void put_labels(FILE *out, const struct axis *axis)
{
    struct axis_tick ticks[AXIS_MOST_TICKS];
    const size_t count = axis_ticks(axis, ticks);
    size_t kept = 0;
    while (axis->labels == LABELS_RELATIVE && kept < count && ticks[kept].label.text[0] == '-')
        kept++;
    timeline_open_strip(out, axis->piece_count > 1 ? 2 * LABELS_HEIGHT - 4 : LABELS_HEIGHT, "time");
    for (size_t i = 0; i < count; i++)
        fprintf(out, "<text class=\"middle%s\" x=%.2f%% y=13>%s</text>", i % 2 == kept % 2 ? "" : " wide",
                percent_of_axis(ticks[i].place), ticks[i].label.text);
    for (const struct axis_piece *piece = axis->pieces; piece < axis->pieces + axis->piece_count; piece++)
        if (piece->scale != PIECE_PLAIN)
            put_piece_label(out, axis, piece);
    fputs("</svg>", out);
}

static void put_upright(FILE *out, const char *class, double place)
{
    fprintf(out, "<line class=\"%s\" x1=%.2f%% x2=%.2f%% y2=100%% />", class, percent_of_axis(place),
            percent_of_axis(place));
}

static void put_mark_lines(FILE *out, const struct timeline *timeline, enum mark mark)
{
    const struct mark_cell *cells = timeline->cells[mark];
    size_t count = 0;
    for (size_t column = 0; column < AXIS_COLUMNS; column++)
        count += cells[column].count > 0;
    char class[32];
    snprintf(class, sizeof class, "through %s", marks[mark].class);
    for (size_t column = 0; column < AXIS_COLUMNS && count <= MOST_LINES; column++)
        if (cells[column].count > 0)
            put_upright(out, class, (double)column + 0.5);
}

/* It lies behind the whole frame, so that each line runs through every plot. A loss has none, since each channel's
 * plots show its own. */
static void put_backdrop(FILE *out, const struct timeline *timeline)
{
    const struct axis *axis = &timeline->axis;
    fputs("<svg class=backdrop aria-hidden=true>", out);
    for (const struct axis_piece *piece = axis->pieces; piece < axis->pieces + axis->piece_count; piece++)
        if (piece->scale != PIECE_PLAIN)
            fprintf(out, "<rect class=%s x=%.2f%% width=%.2f%% height=100%% />", class_of(piece),
                    percent_of_axis(piece->left), percent_of_axis(piece->width));
    struct axis_tick ticks[AXIS_MOST_TICKS];
    for (size_t i = axis_ticks(axis, ticks); i-- > 0;)
        put_upright(out, "grid", ticks[i].place);
    for (enum mark mark = 0; mark < MARK_COUNT; mark++)
        if (mark != MARK_LOSS)
            put_mark_lines(out, timeline, mark);
    fputs("</svg>", out);
}

void timeline_open(FILE *out, const struct timeline *timeline, const struct field_log *log)
{
    fputs("<div class=frame>", out);
    put_backdrop(out, timeline);
    for (enum mark mark = 0; log && marks[mark].row; mark++)
        put_row(out, timeline, mark, total_of(log, mark));
    fputs("<div class=lanes>", out);
    for (enum mark mark = 0; mark < MARK_COUNT; mark++)
        if (!log || !marks[mark].row)
            put_lane(out, timeline, mark);
    put_labels(out, &timeline->axis);
    fputs("</div>\n", out);
}

void timeline_close(FILE *out, const struct timeline *timeline, bool repeats_axis)
{
    if (repeats_axis)
        put_labels(out, &timeline->axis);
    fputs("</div>\n", out);
}
