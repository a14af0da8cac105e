/* The owner's side of the telemetry block. The block is one in-memory file that grows at its end; each extension is
 * mapped by itself, so no record ever moves. On virtual time the extensions are plain private memory. */
#ifndef RUNTIME_TELEMETRY_TELEMETRY_H
#define RUNTIME_TELEMETRY_TELEMETRY_H

#include "hal/memory.h"
#include "runtime/telemetry/records.h"

#include <pthread.h>

struct telemetry {
    pthread_mutex_t lock; /* guards the list below and every field of a record that is not atomic; no tick takes it */
    struct run_record *run;
    struct record **records; /* all of them, in the block's order */
    size_t record_count;
    size_t spare[RECORD_KINDS];
    size_t search_from[RECORD_KINDS]; /* no spare record of the kind comes earlier */
    uint64_t last_serial;
    size_t size;
    bool has_file;
    int fd;
};

/* These two give 0 or an errno. */
int telemetry_init(struct telemetry *telemetry, const char *name, bool is_virtual);
int telemetry_reserve(struct telemetry *telemetry, enum record_kind kind, size_t count);
void telemetry_destroy(struct telemetry *telemetry);

/* Gives a zeroed record that was reserved. The caller holds the lock, until it has filled the record in. */
struct record *telemetry_take(struct telemetry *telemetry, enum record_kind kind, const char *name,
                              const struct record *parent);

/* Reserves, takes and fills in one step. Gives 0 or an errno. */
int telemetry_add_executor(struct telemetry *telemetry, const char *name, enum tct_backend backend, uint64_t capacity,
                           struct executor_record **added);

void telemetry_give_back(struct telemetry *telemetry, struct record *record);

size_t telemetry_record_size(enum record_kind kind);

static inline struct hal_region telemetry_region(struct record *record)
{
    return (struct hal_region){record, record->size};
}

#endif
