/* The owner's side of the telemetry block. */
#include "runtime/telemetry/telemetry.h"

#include "runtime/core/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

size_t telemetry_record_size(enum record_kind kind)
{
    static const size_t sizes[RECORD_KINDS] = {
        [RECORD_RUN] = sizeof(struct run_record),         [RECORD_CYCLE] = sizeof(struct cycle_record),
        [RECORD_TASK] = sizeof(struct task_record),       [RECORD_EXECUTOR] = sizeof(struct executor_record),
        [RECORD_CHANNEL] = sizeof(struct channel_record),
    };
    return hal_page_round(sizes[kind]);
}

static int extend(struct telemetry *telemetry, enum record_kind kind, size_t count)
{
    struct record **records = reallocarray(telemetry->records, telemetry->record_count + count, sizeof(void *));
    if (!records)
        return ENOMEM;
    telemetry->records = records;

    size_t size = telemetry_record_size(kind);
    struct hal_region extension;
    int failure = telemetry->has_file ? hal_region_map_file(&extension, telemetry->fd, telemetry->size, count * size)
                                      : hal_region_map(&extension, count * size);
    if (failure)
        return failure;

    for (size_t i = 0; i < count; i++) {
        struct record *record = (void *)((char *)extension.base + i * size);
        *record = (struct record){.kind = kind, .size = (uint32_t)size};
        records[telemetry->record_count++] = record;
    }
    telemetry->size += extension.size;
    telemetry->spare[kind] += count;
    return 0;
}

int telemetry_reserve(struct telemetry *telemetry, enum record_kind kind, size_t count)
{
    pthread_mutex_lock(&telemetry->lock);
    int failure = count > telemetry->spare[kind] ? extend(telemetry, kind, count - telemetry->spare[kind]) : 0;
    pthread_mutex_unlock(&telemetry->lock);
    return failure;
}

struct record *telemetry_take(struct telemetry *telemetry, enum record_kind kind, const char *name,
                              const struct record *parent)
{
    struct record *record;
    do
        record = telemetry->records[telemetry->search_from[kind]++];
    while (record->kind != kind || record->serial != 0);

    telemetry->spare[kind]--;
    record->serial = ++telemetry->last_serial;
    record->parent = parent ? parent->serial : 0;
    text_copy(record->name, sizeof record->name, name);
    return record;
}

int telemetry_add_executor(struct telemetry *telemetry, const char *name, enum tct_backend backend, uint64_t capacity,
                           struct executor_record **added)
{
    pthread_mutex_lock(&telemetry->lock);
    int failure = telemetry->spare[RECORD_EXECUTOR] == 0 ? extend(telemetry, RECORD_EXECUTOR, 1) : 0;
    if (!failure) {
        struct executor_record *record = *added = (void *)telemetry_take(telemetry, RECORD_EXECUTOR, name, NULL);
        record->backend = backend;
        record->pool.capacity = record->queue.capacity = capacity;
    }
    pthread_mutex_unlock(&telemetry->lock);
    return failure;
}

void telemetry_give_back(struct telemetry *telemetry, struct record *record)
{
    pthread_mutex_lock(&telemetry->lock);
    memset(record + 1, 0, record->size - sizeof *record);
    record->serial = 0;
    telemetry->spare[record->kind]++;
    telemetry->search_from[record->kind] = 0;
    pthread_mutex_unlock(&telemetry->lock);
}

int telemetry_init(struct telemetry *telemetry, const char *name, bool is_virtual)
{
    *telemetry = (struct telemetry){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!is_virtual) {
        telemetry->fd = memfd_create("tactus-telemetry", MFD_CLOEXEC);
        if (telemetry->fd < 0)
            return errno;
        telemetry->has_file = true;
    }
    int failure = extend(telemetry, RECORD_RUN, 1);
    if (failure)
        return failure;
    telemetry->run = (struct run_record *)telemetry_take(telemetry, RECORD_RUN, name, NULL);
    telemetry->run->is_virtual = is_virtual;
    return 0;
}

void telemetry_destroy(struct telemetry *telemetry)
{
    for (size_t i = 0; i < telemetry->record_count; i++)
        hal_region_unmap(telemetry_region(telemetry->records[i]));
    free(telemetry->records);
    if (telemetry->has_file)
        close(telemetry->fd);
}
