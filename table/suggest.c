/* Why a key is unknown, and what may have been meant. */
#include "base/text.h"
#include "base/util.h"
#include "table/schema.h"

#include <string.h>

/* Levenshtein's, but whatever follows a whole key, as in "period_us", costs one edit. */
static int64_t edit_distance(const char *typed, const char *key)
{
    int64_t row[TCT_NAME_SIZE];
    size_t length = strnlen(key, COUNT_OF(row) - 1);
    for (size_t k = 0; k <= length; k++)
        row[k] = (int64_t)k;
    for (; *typed; typed++) {
        if (row[length] == 0)
            return 1;
        int64_t diagonal = row[0]++;
        for (size_t k = 1; k <= length; k++) {
            int64_t replaced = diagonal + (word_fold(*typed) != word_fold(key[k - 1]));
            diagonal = row[k];
            row[k] = min_i64(replaced, min_i64(row[k], row[k - 1]) + 1);
        }
    }
    return row[length];
}

void nearest_consider(struct nearest *nearest, const char *word)
{
    const int64_t too_far = strlen(nearest->typed) > 4 ? 3 : 2;
    const int64_t distance = edit_distance(nearest->typed, word);
    if (distance < (nearest->found ? nearest->distance : too_far))
        *nearest = (struct nearest){nearest->typed, word, distance};
}

static const char *nearest_key(const struct section *section, const char *const *others, const char *name)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < section->key_count; i++)
        nearest_consider(&nearest, section->keys[i].name);
    for (; *others; others++)
        nearest_consider(&nearest, *others);
    return nearest.found;
}

/* The section that has such a key. Later and outer sections come first, since the cycles are the likeliest. */
static const struct section *find_home(const struct section *outer, const char *name)
{
    for (size_t i = outer->key_count; i-- > 0;) {
        const struct section *inner = outer->keys[i].section;
        if (inner && inner->is_pair) /* whose keys are never written */
            continue;
        const struct section *home = inner && !section_find(inner, name) ? find_home(inner, name) : inner;
        if (home)
            return home;
    }
    return NULL;
}

bool section_explain_unknown(const struct section *root, const struct section *section, const char *const *others,
                             const char *name, char *text, size_t size)
{
    const char *nearest = nearest_key(section, others, name);
    const bool is_a_slip = nearest && edit_distance(name, nearest) == 1; /* "cpu" for "cpus" */
    const struct section *home = find_home(root, name);
    if (!home && section_find(root, name))
        home = root;
    if (home && !is_a_slip) {
        text_format(text, size, "\"%s\" belongs %s, not %s", name, home->place, section->place);
        return true;
    }
    if (nearest) {
        text_format(text, size, "unknown key \"%s\"; did you mean \"%s\"?", name, nearest);
        return false;
    }
    text_format(text, size, "unknown key \"%s\"; the keys %s are", name, section->place);
    for (size_t i = 0; i < section->key_count; i++)
        text_append(text, size, "%s %s", i ? "," : "", section->keys[i].name);
    for (; *others; others++)
        text_append(text, size, ", %s", *others);
    return false;
}
