/* tactus report on recordings. The tests follow the page's lines as a browser would draw them. */
#include "synthetic.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COLUMNS = 864,
    HEIGHT = 200,
    TOP = 9, /* where a plot's highest value is */
    BOTTOM = HEIGHT - TOP,
};

#define HOUR (3600 * TCT_S)
#define NOON INT64_C(1798891200000000000)
#define WHOLE "<h2>The whole recording"
#define REPORT(status, ...) run(status, ARGS(TACTUS, "report", scratch(SYNTHETIC_FILE), __VA_ARGS__))

static void make_page(void)
{
    synthetic_end();
    REPORT(0, "-o", "-");
}

static const char *after(const char *text, const char *part)
{
    const char *at = strstr(text, part);
    ck_assert_msg(at, "the page lacks %s", part);
    return at + strlen(part);
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* The first plot with that title in a section. It lasts until the next call. */
static const char *plot_in(const char *section, const char *title)
{
    static char plot[1 << 18];
    char caption[256];
    snprintf(caption, sizeof caption, "<figcaption><b>%s</b>", title);
    const char *begin = after(after(child.out, section), caption);
    snprintf(plot, sizeof plot, "%.*s", (int)(after(begin, "</figure>") - begin), begin);
    return plot;
}

/* How high and low a line reaches in each column, counting down from the top; -1 where it does not pass. */
struct trace {
    int high[COLUMNS], low[COLUMNS];
    int strokes;
};

static void visit(struct trace *trace, long x, long y)
{
    ck_assert(x >= 0 && x < COLUMNS && y >= 0 && y <= HEIGHT);
    trace->high[x] = trace->high[x] < 0 || y < trace->high[x] ? (int)y : trace->high[x];
    trace->low[x] = y > trace->low[x] ? (int)y : trace->low[x];
}

static struct trace trace_of(const char *plot, int line)
{
    char start[64];
    snprintf(start, sizeof start, "<path class=\"trace c%d\" d=\"", line);
    struct trace trace = {0};
    memset(trace.high, -1, sizeof trace.high);
    memset(trace.low, -1, sizeof trace.low);
    long x = 0, y = 0;
    for (char *at = (char *)after(plot, start); *at != '"'; visit(&trace, x, y)) {
        const char command = *at;
        const long number = strtol(at + 1, &at, 10);
        ck_assert(strchr("Mlhv", command));
        if (command == 'M') {
            x = y = 0;
            trace.strokes++;
        }
        for (long i = 1; command == 'h' && i < number; i++)
            visit(&trace, x + i, y);
        x += command == 'v' ? 0 : number;
        y += command == 'v' ? number : command == 'h' ? 0 : strtol(at, &at, 10);
    }
    return trace;
}

static int columns_drawn(const struct trace *trace)
{
    int count = 0;
    for (int x = 0; x < COLUMNS; x++)
        count += trace->high[x] >= 0;
    return count;
}

/* The place of the first mark in a lane, in percent. */
static double mark_in(const char *section, const char *lane)
{
    char label[64];
    snprintf(label, sizeof label, "y=12>%s</text>", lane);
    return strtod(after(after(after(child.out, section), label), " x="), NULL);
}

/* One value a millisecond, which is its time in seconds. */
static void put_ramp(size_t channel, int64_t from_ms, int64_t until_ms)
{
    for (int64_t ms = from_ms; ms < until_ms; ms++)
        synthetic_put(channel, (uint64_t)ms + 1, ms * TCT_MS, &(double){(double)ms / 1000});
}

TEST(a_spike_of_one_tick_shows_in_an_hour)
{
    const int64_t ticks = is_slow() ? 36000 : 3600000;
    synthetic_begin("test", "{}", NOON);
    const size_t channel = synthetic_channel("torque", "float32[2]");
    for (int64_t tick = 0; tick <= ticks; tick++)
        synthetic_put(channel, (uint64_t)tick + 1, tick * (HOUR / ticks),
                      (float[]){tick == ticks / 4 + 7 ? -50.0F : 0.0F, tick == ticks / 3 * 2 + 7 ? 50.0F : 1.0F});
    make_page();
    const char *plot = plot_in(WHOLE, "torque");
    assert_has(plot, ">-50 to 50<");
    const struct trace down = trace_of(plot, 0);
    const struct trace up = trace_of(plot, 1);
    for (int x = 0; x < COLUMNS; x++) {
        ck_assert_int_eq(down.low[x], x == COLUMNS / 4 ? BOTTOM : HEIGHT / 2);
        ck_assert_int_eq(up.high[x] == TOP, x == COLUMNS / 3 * 2);
    }
    ck_assert(up.strokes == 1 && strlen(child.out) < 20000);
    assert_has(child.out, ">12:30:00<");
}

static void put_a_bad_second(void)
{
    synthetic_report(9 * TCT_S, json_loads("{\"cycles\": [{\"name\": \"servo\", \"deadline_misses\": 1, \"skipped\": 3,"
                                           "\"recent_misses\": [{\"time_ns\": 8501000000, \"late_ns\": 2500000, "
                                           "\"cause\": \"blocked\", \"task\": \"control\"}],"
                                           "\"recent_skips\": [{\"time_ns\": 8751000000, \"count\": 3}]}]}",
                                           0, NULL));
    notes_put_param(notes, 1 * TCT_S, "kp", "10", false);
    notes_put_param(notes, 7501 * TCT_MS, "kp", "900", true);
    notes_put_command(notes, 8001 * TCT_MS, "home", "servo", "{}");
    synthetic_fault(9 * TCT_S, "it fell");
    synthetic_report(9100 * TCT_MS, json_loads("{\"events\": {\"recent\": [{\"time_ns\": 9000050000, \"kind\": "
                                               "\"fault\", \"count\": 1, \"message\": \"it fell\"}]}}",
                                               0, NULL));
}

/* In a close-up of 2 s, the 50 ms before the fault and 6.25 ms after it have 264 columns, and the rest has 600. */
static double place_before(double seconds)
{
    return (fmin(seconds, -0.05) + 2) * 600 / (2.25 - 0.05625) + fmax(seconds + 0.05, 0) * 264 / 0.05625;
}

TEST(a_close_up_shows_each_of_the_last_ticks)
{
    synthetic_begin("test", "{}", 0);
    const size_t channel = synthetic_channel("torque", "int32");
    for (int32_t ms = 0; ms <= 5000; ms++)
        synthetic_put(channel, (uint64_t)ms + 1, ms * TCT_MS, &(int32_t){ms == 4995 || ms == 4997});
    synthetic_fault(5 * TCT_S, "it fell");
    make_page();
    const struct trace trace = trace_of(plot_in("<details open>", "torque"), 0);
    for (int ms = -8; ms < 0; ms++)
        ck_assert_int_eq(trace.high[(int)place_before((ms + 0.5) / 1000)], ms == -5 || ms == -3 ? TOP : BOTTOM);
    assert_has(child.out, ">magnified 17\u00d7<");
}

TEST(what_happened_is_marked_at_its_time_in_the_whole_and_in_the_close_up)
{
    synthetic_begin("test", "{}", 0);
    put_ramp(synthetic_channel("angle", "float64"), 0, 10001);
    put_a_bad_second();
    make_page();
    ck_assert_double_eq_tol(mark_in(WHOLE, "params"), 75, 0.2);
    ck_assert_double_eq_tol(mark_in(WHOLE, "commands"), 80, 0.2);
    ck_assert_double_eq_tol(mark_in(WHOLE, "faults"), 90, 0.2);
    assert_has(child.out, "<title>1 misses from 8.47s");
    assert_has(child.out, "<title>3 skipped slots from 8.75s");

    const char *const lanes[] = {"params", "commands", "misses", "skips", "faults"};
    const double seconds[] = {7.5, 8, 8.5, 8.75, 9};
    for (int i = 0; i < LENGTH(lanes); i++)
        ck_assert_double_eq_tol(mark_in("<details open>", lanes[i]), 100 * place_before(seconds[i] - 9) / COLUMNS, 0.2);
    assert_has(plot_in("<details open>", "angle"), ">7 to 9.25<");
    assert_has(child.out, "<tr><td>-1.4990s<td>param<td>-<td>kp = 900\n");
    assert_has(child.out, "<tr><td>-0.4990s<td>miss<td>servo<td>servo 2.5ms late: blocked in control\n");
    assert_has(after(child.out, "<h2>The worst misses"), "<td>2.5ms<td>blocked<td>control<td>-\n");
    ck_assert_int_eq(count_of(after(child.out, "<h2>Faults, stalls"), "<td>it fell"), 1);
    ck_assert_int_eq(count_of(child.out, "<details"), 1);

    REPORT(0, "-o", "-", "--close-up", "80ms");
    assert_has(plot_in("<details open>", "angle"), ">8.92 to 9.01<");
    ck_assert(!strstr(child.out, "<rect class=magnified"));
}

TEST_EACH(no_line_crosses_a_loss_or_a_silence, 2)
{
    const bool is_loss = _i == 0;
    synthetic_begin("test", "{}", 0);
    const size_t channel = synthetic_channel("angle", "float64");
    for (int64_t ms = 0, sequence = 0; ms <= 8640; ms++) {
        const bool is_missing = ms >= 4000 && ms < 5005;
        sequence += is_loss || !is_missing;
        if (!is_missing)
            synthetic_put(channel, (uint64_t)sequence, ms * TCT_MS, &(double){1});
    }
    if (is_loss)
        notes_put_loss(notes, &(struct loss){4001 * TCT_MS, 5005 * TCT_MS, 1005, "servo", false});
    make_page();
    const char *plot = plot_in(WHOLE, "angle");
    const struct trace trace = trace_of(plot, 0);
    ck_assert(trace.strokes == 2 && trace.high[399] >= 0 && trace.high[401] < 0 && trace.high[499] < 0 &&
              trace.high[500] >= 0);
    ck_assert_int_eq(strstr(plot, "<path class=gap") != NULL, is_loss);
    if (is_loss) {
        assert_has(child.out, "because the recorder fell behind: 1005.");
        ck_assert_double_eq_tol(mark_in(WHOLE, "lost"), 100 * 4 / 8.64, 0.2);
    }
}

TEST(one_lost_value_of_a_slow_channel_breaks_its_line)
{
    synthetic_begin("test", "{}", 0);
    const size_t channel = synthetic_channel("goal", "int8");
    for (int8_t i = 0; i < 20; i++)
        if (i != 10)
            synthetic_put(channel, (uint64_t)i + 1, i * TCT_S, &i);
    make_page();
    ck_assert_int_eq(trace_of(plot_in(WHOLE, "goal"), 0).strokes, 2);
}

TEST(a_dump_gives_its_few_seconds_the_room_and_not_the_hours_between_them)
{
    synthetic_begin("test", "{}", NOON);
    const size_t fast = synthetic_channel("angle", "float64");
    const size_t slow = synthetic_channel("battery", "int64");
    put_ramp(fast, 60000, 63000);
    synthetic_fault(62500 * TCT_MS, "the first");
    notes_put_loss(notes, &(struct loss){63 * TCT_S, 3 * HOUR, 10737000, "servo", true});
    put_ramp(fast, 3 * HOUR / TCT_MS, 3 * HOUR / TCT_MS + 3000);
    for (int64_t second = 2 * HOUR / TCT_S; second < 3 * HOUR / TCT_S + 3; second++)
        synthetic_put(slow, (uint64_t)second, second * TCT_S, &second);
    make_page();
    const struct trace trace = trace_of(plot_in(WHOLE, "angle"), 0);
    ck_assert(trace.strokes == 2 && columns_drawn(&trace) > COLUMNS * 3 / 4);
    assert_has(plot_in(WHOLE, "battery"), ">7200 to 10802<");
    assert_has(after(child.out, "squeezed\" x="), ">3.0h<");
    assert_has(plot_in("<details open>", "angle"), ">60.5 to 62.75<");
    assert_has(plot_in("<details open>", "battery"), "has no numbers in this time");
    assert_has(child.out, "10737000 values of servo were overwritten");
    ck_assert(!strstr(child.out, "fell behind"));
}

TEST(a_short_burst_does_not_squeeze_the_rest)
{
    synthetic_begin("test", "{}", 0);
    const size_t burst = synthetic_channel("burst", "float64");
    const size_t steady = synthetic_channel("steady", "int64");
    for (int64_t i = 0; i < 1000; i++) {
        synthetic_put(burst, (uint64_t)i + 1, HOUR + i * TCT_MS, &(double){1});
        synthetic_put(steady, 2 * (uint64_t)i + 1, 8 * i * TCT_S, &i);
        synthetic_put(steady, 2 * (uint64_t)i + 2, (8 * i + 4) * TCT_S, &i);
    }
    make_page();
    ck_assert(!strstr(child.out, "<rect class=squeezed"));
    ck_assert_int_eq(trace_of(plot_in(WHOLE, "burst"), 0).strokes, 1);
}

TEST(a_recording_of_fifty_milliseconds_fills_its_plots)
{
    synthetic_begin("test", "{}", 0);
    put_ramp(synthetic_channel("angle", "float64"), 0, 51);
    synthetic_fault(50 * TCT_MS, "early");
    make_page();
    const struct trace whole = trace_of(plot_in(WHOLE, "angle"), 0);
    const struct trace close = trace_of(plot_in("<details open>", "angle"), 0);
    ck_assert(whole.strokes == 1 && columns_drawn(&whole) == COLUMNS && columns_drawn(&close) > COLUMNS * 3 / 4);
    assert_has(child.out, ">-0.02s<");
}

TEST(nan_and_infinities_are_shown_and_leave_the_scale_alone)
{
    synthetic_begin("test", "{v: {a: \"float64[2]\", never: float64, huge: float64, tiny: float64}}", 0);
    const size_t channel = synthetic_channel("v", "v");
    for (int ms = 0; ms <= 8640; ms++) {
        double value[] = {ms % 2, 0.5, NAN, ms % 2 ? DBL_MAX : -DBL_MAX, ms % 2 * DBL_TRUE_MIN};
        value[0] = ms == 1005 ? INFINITY : ms == 2005 ? -INFINITY : value[0];
        value[1] = ms == 3005 || ms >= 8000 ? NAN : value[1];
        synthetic_put(channel, (uint64_t)ms + 1, ms * TCT_MS, value);
    }
    make_page();
    const char *plot = plot_in(WHOLE, "v.a");
    assert_has(plot, ">0 to 1<");
    assert_has(plot, "NaN in [1], first at 3.0");
    assert_has(plot, "+inf in [0], first at 1.0");
    assert_has(plot, "d=\"M100 0h1v50H100z\"");
    assert_has(plot, "d=\"M200 150h1v50H200z\"");
    assert_has(plot, "d=\"M300 0h1v200H300zM");
    ck_assert(trace_of(plot, 0).high[100] == TOP && trace_of(plot, 1).high[801] < 0);
    assert_has(plot_in(WHOLE, "v.never"), "M0 0h864v200");
    ck_assert_int_eq(trace_of(plot_in(WHOLE, "v.huge"), 0).low[5], BOTTOM);
    ck_assert_int_eq(trace_of(plot_in(WHOLE, "v.tiny"), 0).high[5], TOP);
    ck_assert(!strstr(child.out, "=nan") && !strstr(child.out, "=-nan") && !strstr(child.out, "=inf"));
}

TEST(every_kind_of_field_plots_by_its_own_rules)
{
    struct {
        uint64_t stamp;
        int64_t debt;
        uint32_t count;
        struct {
            int16_t force[2];
        } feet[3];
        float x, y, gain;
        bool is_on;
        char label[8];
    } value = {.gain = 2.5F, .label = "knee"};
    synthetic_begin("test",
                    "{foot: {force: \"int16[2]\"}, point: {x: float32, y: float32}, all: {stamp: uint64, debt: int64, "
                    "feet: \"foot[<=3]\", at: point, gain: float32, is_on: bool, label: string<=7}}",
                    0);
    const size_t channel = synthetic_channel("s", "all");
    for (int16_t i = 0; i < 10; i++) {
        value.stamp = UINT64_MAX - 9 + (uint64_t)i;
        value.debt = INT64_MIN + i;
        value.count = i < 5 ? 1 : 2;
        value.feet[0].force[0] = value.feet[0].force[1] = value.feet[1].force[0] = 100;
        value.feet[1].force[1] = (int16_t)(100 + i);
        value.y = (float)-i;
        value.is_on = i > 6;
        synthetic_put(channel, (uint64_t)i + 1, i * TCT_MS, &value);
    }
    make_page();
    assert_has(plot_in(WHOLE, "s.stamp"), ">18446744073709551606 to 18446744073709551615;");
    assert_has(plot_in(WHOLE, "s.debt"), ">-9223372036854775808 to -9223372036854775799;");
    const struct trace debt = trace_of(plot_in(WHOLE, "s.debt"), 0);
    ck_assert(debt.high[0] > HEIGHT - 2 * TOP && debt.high[COLUMNS - 1] < 2 * TOP);
    const char *feet = plot_in(WHOLE, "s.feet[].force");
    assert_has(feet, ">100 to 109<");
    assert_has(feet, "c3\">[1][1]<");
    ck_assert(!strstr(feet, "[2][0]") && trace_of(feet, 3).high[400] < 0 && trace_of(feet, 1).high[400] > 0);
    assert_has(plot_in(WHOLE, "s.at"), ">-9 to 0</span> <span class=\"line c0\">x</span> <span class=\"line c1\">y<");
    assert_has(plot_in(WHOLE, "s.gain"), ">always 2.5<");
    assert_has(plot_in(WHOLE, "s.is_on"), ">false to true<");
    ck_assert(!strstr(child.out, "s.label"));
}

/* An image with one bright pixel, a type with 1000 fields that are numbers, and a small one after them. */
static void record_large_types(void)
{
    static uint8_t bytes[640 * 480];
    synthetic_begin("test",
                    "{t: {a: uint8, b: uint8, c: uint8, d: uint8, e: uint8, f: uint8, g: uint8, h: uint8, i: uint8, j: "
                    "uint8}, u: {a: t, b: t, c: t, d: t, e: t, f: t, g: t, h: t, i: t, j: t}, v: {a: u, b: u, c: u, d: "
                    "u, e: u, f: u, g: u, h: u, i: u, j: u}}",
                    0);
    const size_t channels[] = {synthetic_channel("image", "uint8[307200]"), synthetic_channel("wide", "v"),
                               synthetic_channel("small", "uint8[30]")};
    synthetic_channel("unused", "bool");
    for (int ms = 0; ms < 10; ms++) {
        bytes[123456] = ms == 5 ? 255 : 0;
        bytes[999] = (uint8_t)ms;
        for (int i = 0; i < LENGTH(channels); i++)
            synthetic_put(channels[i], (uint64_t)ms + 1, ms * TCT_MS, bytes);
    }
    make_page();
}

TEST(large_types_are_bounded_and_the_page_says_what_it_left_out)
{
    record_large_types();
    assert_has(plot_in(WHOLE, "image"), ">0 to 255</span> <span class=\"line c0\">least of 307200<");
    ck_assert_int_eq(count_of(child.out, "<path class=\"trace"), 300);
    ck_assert_int_eq(count_of(child.out, "<b>small</b>"), 3);
    assert_has(child.out, "with the fields after each: wide.c.g.i. Choose");
    assert_has(child.out, "No values were recorded of unused.");
    assert_has(child.err, "wide.c.g.i and more are left out");
}

TEST(signals_chooses_fields_and_items_and_refuses_what_is_not_there)
{
    record_large_types();
    REPORT(0, "-o", "-", "--signals", "wide.j.j,image[123456], image.data[999]");
    ck_assert_int_eq(count_of(child.out, "<path class=\"trace"), 12);
    assert_has(plot_in(WHOLE, "wide.j.j.j"), ">0 to 9<");
    assert_has(plot_in(WHOLE, "image[123456]"), ">0 to 255<");
    assert_has(plot_in(WHOLE, "image[999]"), ">0 to 9<");
    ck_assert_str_eq(child.err, "");

    const char *const wrong[] = {"wide.k", "wide.a[0]", "small[30]", "small[-1]", "small[1", "small.x", "wide.a.a.a.a"};
    for (int i = 0; i < LENGTH(wrong); i++) {
        REPORT(2, "-o", "-", "--signals", wrong[i]);
        assert_has(after(child.err, "has no number at"), wrong[i]);
    }
    REPORT(2, "-o", "-", "--signals", "small,smal");
    assert_has(child.err, "\"smal\"");
    run(2, ARGS(TACTUS, "report", "tests/data/report.json", "-o", "-", "--signals", "small"));
    assert_has(child.err, "--signals is for a recording");
}

TEST(of_a_thousand_faults_the_first_and_the_latest_get_close_ups)
{
    synthetic_begin("test", "{}", 0);
    const size_t channel = synthetic_channel("angle", "int64");
    for (int64_t second = 1; second <= 1000; second++) {
        synthetic_put(channel, (uint64_t)second, second * TCT_S, &second);
        synthetic_fault(second * TCT_S, "again");
    }
    make_page();
    ck_assert_int_eq(count_of(child.out, "<details"), 8);
    assert_has(child.out, "<details><summary><b>The fault at 4.000s");
    assert_has(child.out, "<details open><summary><b>The fault at 1000.000s");
    assert_has(child.out, "without a close-up of their own: 992.");
}

TEST(a_death_gets_a_close_up_of_the_last_values)
{
    synthetic_begin("test", "{}", NOON);
    put_ramp(synthetic_channel("angle", "float64"), 0, 5001);
    const size_t slow = synthetic_channel("goal", "int64");
    for (int64_t i = 0; i < 50; i++)
        synthetic_put(slow, (uint64_t)i + 1, i * 100 * TCT_MS + 20 * TCT_MS, &i);
    synthetic_report(4950 * TCT_MS, json_pack("{ss}", "state", "dead"));
    make_page();
    assert_has(child.out, "The death at 2027-01-02T12:00:05.000Z</b>: process 4711 ended without closing it");
    assert_has(plot_in("<details open>", "angle"), ">3 to 5<");
    ck_assert_int_eq(trace_of(plot_in("<details open>", "goal"), 0).high[(int)place_before(0)], TOP);
}

TEST(names_and_strings_stay_text)
{
    const char *odd = "<script>\"'&, \u8155.x";
    synthetic_begin(odd, "{}", 0);
    put_ramp(synthetic_channel(odd, "float64"), 0, 1000);
    synthetic_channel("<script>", "bool");
    notes_put_param(notes, 100 * TCT_MS, odd, "\"</title></svg><script>\033[2J\"", true);
    notes_put_command(notes, 200 * TCT_MS, odd, odd, odd);
    notes_put_loss(notes, &(struct loss){0, 300 * TCT_MS, 1, odd, false});
    synthetic_fault(900 * TCT_MS, odd);
    make_page();
    ck_assert(!strstr(child.out, "<script") && !strchr(child.out, '\033') && !strstr(child.out, "\"'&"));
    REPORT(0, "-o", "-", "--signals", odd);
    assert_has(plot_in(WHOLE, "&#60;script&#62;&#34;&#39;&#38;, \u8155.x"), ">0 to 0.999<");
}

TEST_EACH(a_cut_or_damaged_file_shows_what_it_has_and_says_so, 2)
{
    synthetic_begin("test", "{}", 0);
    const size_t channel = synthetic_channel("noise", "uint64[64]");
    uint64_t seed = 1, value[64];
    for (int ms = 0; ms < 40000; ms++) {
        for (int i = 0; i < LENGTH(value); i++)
            value[i] = random_below(&seed, UINT32_MAX);
        synthetic_put(channel, (uint64_t)ms + 1, ms * TCT_MS, value);
    }
    synthetic_end();
    struct stat about;
    FILE *file = fopen(scratch(SYNTHETIC_FILE), "r+e");
    ck_assert(file && fstat(fileno(file), &about) == 0);
    ck_assert(_i ? pwrite(fileno(file), "damage", 6, about.st_size / 2) == 6
                 : ftruncate(fileno(file), about.st_size / 2) == 0);
    fclose(file);
    REPORT(0, "-o", "-", "--signals", "noise[0]");
    assert_has(child.out, _i ? "damaged. Chunks that were left out: 1." : "The file is cut off");
    assert_has(child.err, _i ? "is damaged" : "is cut off");
    const struct trace trace = trace_of(plot_in(WHOLE, "noise[0]"), 0);
    ck_assert(trace.strokes == 1 + _i && columns_drawn(&trace) > COLUMNS / 2);
}

TEST(an_empty_recording_makes_a_page_and_no_page_replaces_a_recording)
{
    synthetic_begin("test", "{}", 0);
    make_page();
    assert_has(child.out, "The file has no report");
    ck_assert_int_eq(link(scratch(SYNTHETIC_FILE), scratch("page.html")), 0);
    REPORT(2, "-o", scratch("page.html"));
    run(2, ARGS(TACTUS, "report", "tests/data/report.json", "-o", scratch(SYNTHETIC_FILE)));
    assert_has(child.err, "is a recording, and this would replace it");
    REPORT(0, "-o", "-");
}

TEST_EACH(times_that_make_no_sense_still_give_a_page, 8)
{
    const int64_t times_ns[] = {0, 1, INT64_MAX / 2, -5, INT64_MAX, INT64_MIN, HOUR};
    uint64_t seed = (uint64_t)_i + 1;
    synthetic_begin("test", "{}", _i % 2 ? NOON : 0);
    const size_t channel = synthetic_channel("angle", "float64");
    for (int i = 0; i < 100; i++) {
        const int64_t time_ns = times_ns[random_below(&seed, _i < LENGTH(times_ns) ? _i + 1 : LENGTH(times_ns))];
        synthetic_put(channel, random_below(&seed, 2) ? UINT64_MAX : 1, time_ns, &(double){i});
        notes_put_loss(notes, &(struct loss){times_ns[i % LENGTH(times_ns)], time_ns, UINT64_MAX, "", false});
        synthetic_fault(time_ns, "it fell");
    }
    make_page();
    assert_has(plot_in(WHOLE, "angle"), ">0 to 99<");
    ck_assert(!strstr(child.out, "nan") && !strstr(child.out, "=inf"));
}
