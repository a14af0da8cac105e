/* When channels have values and when they pause. */
#include "page/cadence.h"

#include <stdlib.h>

enum {
    FEWEST_VALUES = 4 * CADENCE_PAUSES + 1 /* a channel with fewer has no rate to go by */
};

static double length_of(struct stretch stretch)
{
    return stretch.until_s - stretch.from_s;
}

/* Keeps the list longest first; the shortest gives way. */
static void keep_if_long(struct pause *pauses, size_t count, struct pause pause)
{
    size_t at = count;
    for (; at > 0 && length_of(pauses[at - 1].time) < length_of(pause.time); at--)
        if (at < count)
            pauses[at] = pauses[at - 1];
    if (at < count)
        pauses[at] = pause;
}

void cadence_note(struct cadence *cadence, double seconds, bool follows_loss)
{
    if (cadence->count++ == 0) {
        cadence->time = (struct stretch){seconds, seconds};
        cadence->begins_after_loss = follows_loss;
    } else if (seconds > cadence->time.until_s) {
        keep_if_long(cadence->longest, CADENCE_PAUSES, (struct pause){{cadence->time.until_s, seconds}, follows_loss});
        cadence->time.until_s = seconds;
    }
}

/* Up to a quarter of the intervals are taken for pauses. */
double cadence_spacing_s(const struct cadence *cadence)
{
    const uint64_t intervals = cadence->count > 1 ? cadence->count - 1 : 1;
    double busy_s = length_of(cadence->time);
    size_t pauses = 0;
    for (; pauses < CADENCE_PAUSES && pauses < intervals / 4; pauses++)
        busy_s -= length_of(cadence->longest[pauses].time);
    return busy_s / (double)(intervals - pauses);
}

/* Values a second, or 0 if they are too few or too close together to tell. */
static double rate_of(const struct cadence *cadence)
{
    const double spacing_s = cadence_spacing_s(cadence);
    return cadence->count >= FEWEST_VALUES && spacing_s * (double)cadence->count > 1e-4 ? 1 / spacing_s : 0;
}

const struct cadence *cadence_fastest(const struct cadence *cadences, size_t count)
{
    const struct cadence *fastest = NULL;
    for (size_t i = 0; i < count; i++)
        if (rate_of(&cadences[i]) > (fastest ? rate_of(fastest) : 0))
            fastest = &cadences[i];
    return fastest;
}

/* A short burst on one channel is no reason to squeeze an hour of the others. So the fastest channel's pause counts
 * only if that channel has most of the values, or if it lost values then. */
static void list_candidates(const struct cadence *fastest, bool has_most, struct stretch whole,
                            struct pause candidates[AXIS_MOST_SQUEEZED])
{
    struct pause pauses[AXIS_MOST_SQUEEZED] = {{{whole.from_s, fastest->time.from_s}, fastest->begins_after_loss},
                                               {{fastest->time.until_s, whole.until_s}, false}};
    for (size_t i = 0; i < CADENCE_PAUSES; i++)
        pauses[2 + i] = fastest->longest[i];
    for (size_t i = 0; i < AXIS_MOST_SQUEEZED; i++)
        if (has_most || pauses[i].is_loss)
            keep_if_long(candidates, AXIS_MOST_SQUEEZED, pauses[i]);
}

static int by_beginning(const void *one, const void *other)
{
    const struct stretch *a = one;
    const struct stretch *b = other;
    return (a->from_s > b->from_s) - (a->from_s < b->from_s);
}

/* It takes as many as it can of the longest pauses, while each is longer than half of all that is left over. */
size_t cadence_find_squeezed(const struct cadence *cadences, size_t count, struct stretch whole,
                             struct stretch squeezed[AXIS_MOST_SQUEEZED])
{
    const struct cadence *fastest = cadence_fastest(cadences, count);
    if (!fastest || fastest->time.from_s < whole.from_s || fastest->time.until_s > whole.until_s)
        return 0;
    uint64_t values = 0;
    for (size_t i = 0; i < count; i++)
        values += cadences[i].count;
    struct pause candidates[AXIS_MOST_SQUEEZED] = {0};
    list_candidates(fastest, fastest->count >= values / 2, whole, candidates);

    size_t found = 0;
    double left_over_s = length_of(whole);
    for (size_t i = 0; i < AXIS_MOST_SQUEEZED; i++) {
        squeezed[i] = candidates[i].time;
        left_over_s -= length_of(squeezed[i]);
        if (length_of(squeezed[i]) > left_over_s / 2)
            found = i + 1;
    }
    qsort(squeezed, found, sizeof *squeezed, by_beginning);
    return found;
}
