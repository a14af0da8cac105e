/* The page's charts. */
#include "page/charts.h"

#include "columns.h"

#include <math.h>
#include <stdlib.h>

static const int LEFT = 46; /* room for an axis's labels */
static const int TOP = 26;
static const int HISTOGRAM_WIDTH = 400;
static const int HISTOGRAM_HEIGHT = 130;
static const int BAR_WIDTH = 520;

static void open_chart(FILE *out, const char *title, int width, int height)
{
    fprintf(out, "<svg role=img width=%d height=%d viewBox=\"0 0 %d %d\" aria-label=\"", width, height, width, height);
    put_html(out, title);
    fputs("\">\n", out);
}

static void put_label(FILE *out, double x, double y, const char *classes, const char *text)
{
    fprintf(out, "<text x=%.1f y=%.1f class=\"%s\">", x, y, classes);
    put_html(out, text);
    fputs("</text>", out);
}

static void put_line(FILE *out, const char *class, double x1, double y1, double x2, double y2)
{
    fprintf(out, "<path class=%s d=\"M%.1f %.1fL%.1f %.1f\"/>", class, x1, y1, x2, y2);
}

struct box {
    double x, y, width, height;
};

static void put_box(FILE *out, const char *class, struct box box, const char *tip)
{
    fprintf(out, "<rect class=\"%s\" x=%.1f y=%.1f width=%.1f height=%.1f><title>", class, box.x, box.y,
            fmax(box.width, 1), fmax(box.height, 1));
    put_html(out, tip);
    fputs("</title></rect>\n", out);
}

/* Whole powers of ten, from `first` to `last`, over `length` pixels. */
struct decades {
    int first, last;
    double length;
};

static double place(struct decades axis, double value)
{
    return (fmin(fmax(log10(fmax(value, 1e-9)), axis.first), axis.last) - axis.first) / (axis.last - axis.first) *
           axis.length;
}

static int decade_above(double value)
{
    return (int)fmin(floor(log10(fmax(value, 1))) + 1, 18);
}

static void put_bars(FILE *out, const struct series *series, const char *class, struct decades x, struct decades y)
{
    const char *lowest;
    json_t *count;
    json_object_foreach(value_at(series->distribution, "histogram"), lowest, count) {
        const double from_ns = fmin(fmax(strtod(lowest, NULL), 0), 1e18);
        const double until_ns =
            from_ns + fmax(16, exp2(floor(log2(fmax(from_ns, 1))) - 2)); /* four bars to a power of two */
        const double height = place(y, (double)json_integer_value(count) * 10);
        char tip[160];
        snprintf(tip, sizeof tip, "%s: %" JSON_INTEGER_FORMAT " from %s to %s", series->name, json_integer_value(count),
                 rounded((int64_t)from_ns).text, rounded((int64_t)until_ns).text);
        put_box(out, class,
                (struct box){LEFT + place(x, from_ns), TOP + y.length - height, place(x, until_ns) - place(x, from_ns),
                             height},
                tip);
    }
}

void chart_histograms(FILE *out, const char *title, const struct series *series, size_t count, int64_t deadline_ns)
{
    double least_ns = (double)deadline_ns;
    double most_ns = (double)deadline_ns;
    double most_samples = 0;
    for (size_t i = 0; i < count; i++) {
        least_ns = fmin(least_ns, (double)number_at(series[i].distribution, "min"));
        most_ns = fmax(most_ns, (double)number_at(series[i].distribution, "max"));
        most_samples = fmax(most_samples, (double)number_at(series[i].distribution, "count"));
    }
    if (most_samples == 0)
        return;
    const int first = decade_above(least_ns) - 1;
    const struct decades x = {first, (int)fmax(decade_above(most_ns), first + 1), HISTOGRAM_WIDTH};
    const struct decades y = {0, decade_above(most_samples) + 1,
                              HISTOGRAM_HEIGHT}; /* of ten times the count, so that 1 has a height */

    open_chart(out, title, LEFT + HISTOGRAM_WIDTH + 20, TOP + HISTOGRAM_HEIGHT + 24);
    put_label(out, 0, 14, "title", title);
    for (int decade = x.first; decade <= x.last; decade++) {
        const double at = LEFT + place(x, pow(10, decade));
        put_line(out, "grid", at, TOP, at, TOP + y.length);
        put_label(out, at, TOP + y.length + 16, "middle", rounded(llround(pow(10, decade))).text);
    }
    for (int decade = 1; decade <= y.last; decade += 1 + y.last / 8) {
        char text[16];
        snprintf(text, sizeof text, decade <= 4 ? "%.0f" : "1e%.0f", decade <= 4 ? pow(10, decade - 1) : decade - 1);
        const double at = TOP + y.length - place(y, pow(10, decade));
        put_line(out, "grid", LEFT, at, LEFT + x.length, at);
        put_label(out, LEFT - 6, at + 4, "end", text);
    }
    for (size_t i = 0; i < count; i++) {
        put_bars(out, &series[i], i == 0 ? "first" : "second", x, y);
        if (count > 1)
            put_label(out, LEFT + x.length - 80 * (double)(count - 1 - i), 14, i == 0 ? "end first" : "end second",
                      series[i].name);
    }
    const double at = LEFT + place(x, (double)deadline_ns);
    put_line(out, "limit", at, TOP, at, TOP + y.length);
    put_label(out, at - 4, TOP + 11, "end alarm", "deadline");
    fputs("</svg>\n", out);
}

static void open_bar_row(FILE *out, const char *owner, const char *name)
{
    fputs("<tr><td>", out);
    put_html(out, owner);
    fputs(*name ? "." : "", out);
    put_html(out, name);
    fputs("<td class=bar>", out);
    open_chart(out, *name ? name : owner, BAR_WIDTH + 4, 16);
}

/* The causes of a miss are the first of those of a skip. */
static void put_causes(FILE *out, const json_t *cycles, const char *counter, const char *causes, int cause_count)
{
    size_t index;
    const json_t *cycle;
    fputs("<table class=bars>\n", out);
    json_array_foreach(cycles, index, cycle) {
        const double total = (double)number_at(cycle, counter);
        if (total <= 0)
            continue;
        open_bar_row(out, text_at(cycle, "name"), "");
        double x = 0;
        for (int cause = 0; cause < cause_count; cause++) {
            const char *name = tct_skip_cause_name(cause);
            const double width = fmin((double)number_at(value_at(cycle, causes), name) / total, 1) * BAR_WIDTH;
            if (width > 0)
                put_box(out, name, (struct box){x, 1, width, 14}, name);
            x += fmax(width, 0);
        }
        fputs("</svg>\n", out);
    }
    fputs("</table>\n<p class=key>", out);
    for (int cause = 0; cause < cause_count; cause++)
        fprintf(out, "<span class=%s>\u25a0</span> %s ", tct_skip_cause_name(cause), tct_skip_cause_name(cause));
    fputs("</p>\n", out);
}

void chart_miss_causes(FILE *out, const json_t *cycles)
{
    put_causes(out, cycles, "deadline_misses", "miss_causes", TCT_MISS_CAUSE_COUNT);
}

void chart_skip_causes(FILE *out, const json_t *cycles)
{
    put_causes(out, cycles, "skipped", "skip_causes", TCT_SKIP_CAUSE_COUNT);
}

/* The budget is at the middle of every bar, so a bar ends at twice that. */
static void put_budget_bar(FILE *out, const char *cycle, const json_t *task)
{
    static const char *const parts[] = {"max", "p99", "p50"};
    const double budget_ns = (double)number_at(task, "budget_ns");
    const json_t *exec = own_times(task);
    open_bar_row(out, cycle, text_at(task, "name"));
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        char tip[64];
        snprintf(tip, sizeof tip, "%s %s", parts[i], rounded(number_at(exec, parts[i])).text);
        put_box(out, parts[i],
                (struct box){0, 1, fmin((double)number_at(exec, parts[i]) / budget_ns / 2, 1) * BAR_WIDTH, 14}, tip);
    }
    put_line(out, "limit", BAR_WIDTH / 2.0, 0, BAR_WIDTH / 2.0, 16);
    fprintf(out, "</svg><td%s>max %.0f%% of %s\n", (double)number_at(exec, "max") > budget_ns ? " class=alarm" : "",
            100 * (double)number_at(exec, "max") / budget_ns, rounded((int64_t)budget_ns).text);
}

void chart_budgets(FILE *out, const json_t *cycles)
{
    size_t bars = 0;
    size_t index;
    const json_t *cycle;
    fputs("<table class=bars>\n", out);
    json_array_foreach(cycles, index, cycle) {
        size_t inner;
        const json_t *task;
        json_array_foreach(value_at(cycle, "tasks"), inner, task) {
            if (number_at(task, "budget_ns") > 0 && number_at(task, "exec_ns.count") > 0) {
                put_budget_bar(out, text_at(cycle, "name"), task);
                bars++;
            }
        }
    }
    fputs("</table>\n", out);
    if (bars > 0)
        fputs("<p class=key><span class=p50>\u25a0</span> p50 <span class=p99>\u25a0</span> p99 <span "
              "class=max>\u25a0</span> max <span class=alarm>|</span> budget; a bar ends at twice the budget</p>\n",
              out);
}
