/* Finding what is new in a runtime's successive reports. */
#include "record/notes/news.h"

#include <stdio.h>

enum {
    KEY_SIZE = 128
};

static const struct {
    const char *type, *list;
    const char *counter; /* a cycle's; its list has never had more entries than this says */
} kinds[NEWS_KIND_COUNT] = {
    [NEWS_EVENT] = {"event", "recent", NULL},
    [NEWS_LOG] = {"log", "recent", NULL},
    [NEWS_MISS] = {"miss", "recent_misses", "deadline_misses"},
    [NEWS_SKIP] = {"skip", "recent_skips", "skipped"},
};

struct search {
    json_t *cursors;
    int64_t *allowances;
    news_fn *visit;
    void *context;
};

/* A report is made from shared memory, which may hold anything. The limit leaves room to add one. */
static int64_t count_at(const json_t *object, const char *key)
{
    const int64_t most = INT64_C(1) << 60;
    const int64_t count = json_integer_value(json_object_get(object, key));
    if (count < 0)
        return 0;
    return count < most ? count : most;
}

int64_t news_advance(json_t *cursors, const char *key, int64_t sequence)
{
    const int64_t passed = sequence - count_at(cursors, key);
    if (passed >= 0)
        json_object_set_new(cursors, key, json_integer(sequence + 1));
    return passed;
}

static void take_list(const struct search *search, json_t *owner, const char *key, struct news news)
{
    const json_t *list = json_object_get(owner, kinds[news.kind].list);
    int64_t *allowance = search->allowances ? &search->allowances[news.kind] : &(int64_t){INT64_MAX};
    news.type = kinds[news.kind].type;
    for (size_t i = 0; i < json_array_size(list) && *allowance > 0; i++) {
        news.entry = json_array_get(list, i);
        news.lost_before = news_advance(search->cursors, key, count_at(news.entry, "sequence"));
        if (news.lost_before >= 0) {
            search->visit(&news, search->context);
            --*allowance;
        }
    }
    json_object_del(owner, kinds[news.kind].list);
}

static void take_cycle_list(const struct search *search, json_t *cycle, enum news_kind kind)
{
    const char *name = json_string_value(json_object_get(cycle, "name"));
    name = name ? name : "";
    char key[KEY_SIZE];
    snprintf(key, sizeof key, "%s %s", kinds[kind].type, name);
    const json_t *list = json_object_get(cycle, kinds[kind].list);
    const json_t *newest = json_array_get(list, json_array_size(list) - 1);
    const int64_t count = 1 + (newest ? count_at(newest, "sequence") : count_at(cycle, kinds[kind].counter));
    if (count < count_at(search->cursors, key))
        json_object_del(search->cursors, key); /* the cycle has been removed and added again */
    take_list(search, cycle, key, (struct news){.kind = kind, .cycle = name});
}

void news_take(json_t *cursors, json_t *report, int64_t allowances[NEWS_KIND_COUNT], news_fn *visit, void *context)
{
    const struct search search = {cursors, allowances, visit, context};
    take_list(&search, json_object_get(report, "events"), "event", (struct news){.kind = NEWS_EVENT});
    take_list(&search, json_object_get(report, "log"), "log", (struct news){.kind = NEWS_LOG});
    size_t index;
    json_t *cycle;
    json_array_foreach(json_object_get(report, "cycles"), index, cycle) {
        take_cycle_list(&search, cycle, NEWS_MISS);
        take_cycle_list(&search, cycle, NEWS_SKIP);
    }
}
