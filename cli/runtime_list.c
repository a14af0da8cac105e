/* Looking among the runtimes whose telemetry this user may read. */
#include "runtime_list.h"

#include <stdlib.h>
#include <string.h>

enum tct_status runtime_list_read(struct runtime_list *list, struct tct_error *error)
{
    const size_t capacity = sizeof list->entries / sizeof *list->entries;
    size_t count;
    const enum tct_status status = tct_monitor_list(list->entries, capacity, &count, error);
    list->count = status != TCT_OK ? 0 : count < capacity ? count : capacity;
    return status;
}

enum tct_status runtime_list_find_only(unsigned previous, bool wants_live, char name[TCT_NAME_SIZE],
                                       struct tct_error *error)
{
    struct runtime_list list;
    if (runtime_list_read(&list, error) != TCT_OK)
        return error->status;

    const struct tct_runtime_entry *last[2] = {NULL, NULL}; /* of those that have ended, and of the live ones */
    size_t candidates[2] = {0, 0};
    char names[sizeof error->message / 2] = "";
    for (const struct tct_runtime_entry *entry = list.entries; entry < list.entries + list.count; entry++) {
        if (entry->previous != previous || (wants_live && !entry->is_live))
            continue;
        snprintf(strchr(names, '\0'), sizeof names - strlen(names), "%s%.63s%s", *names ? ", " : "", entry->name,
                 entry->is_live ? "" : " (ended)");
        candidates[entry->is_live]++;
        last[entry->is_live] = entry;
    }
    const bool takes_live = candidates[true] > 0;
    if (candidates[takes_live] == 1) {
        memcpy(name, last[takes_live]->name, TCT_NAME_SIZE);
        return TCT_OK;
    }
    const char *directory = getenv("TACTUS_SHM_DIR");
    if (*names)
        snprintf(error->message, sizeof error->message, "name one of these runtimes: %s", names);
    else if (previous > 1)
        snprintf(error->message, sizeof error->message, "no runtime that this user may read has a previous number %u",
                 previous);
    else
        snprintf(error->message, sizeof error->message, "there is no %sruntime in %.100s that this user may read%s",
                 previous ? "previous " : "", directory ? directory : "/dev/shm",
                 wants_live ? " and that is live" : "; one that is closed cleanly leaves nothing");
    return error->status = *names ? TCT_INVALID : TCT_NOT_FOUND;
}

bool runtime_list_has_ended(const char *name)
{
    struct runtime_list list;
    runtime_list_read(&list, NULL);
    bool is_there = false;
    for (const struct tct_runtime_entry *entry = list.entries; entry < list.entries + list.count; entry++) {
        if (entry->is_previous || strcmp(entry->name, name) != 0)
            continue;
        if (entry->is_live)
            return false;
        is_there = true;
    }
    return is_there;
}
