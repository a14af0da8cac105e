/* A kind of thing that a runtime holds a list of, such as channels or GPUs. Each kind fills in one of these beside its
 * own code. The runtime reads, checks, prints, creates, locks, starts, moves, stops and removes them all by walking the
 * lists of the table: see runtime/table.c. Every call comes under the manager's lock. */
#ifndef EXECUTOR_KIND_H
#define EXECUTOR_KIND_H

#include "base/slots.h"
#include "executor/registry.h"
#include "executor/side_thread.h"
#include "table/schema.h"
#include "telemetry/records.h"

enum {
    ITEM_REGIONS = 4,
    MOST_KINDS = 12,
};

/* What the runtime needs to know of one item. */
struct item_facts {
    const void *config;
    struct hal_region regions[ITEM_REGIONS]; /* the memory that loops touch, and so has to be locked */
    struct executor *executor;               /* for the registry, or NULL */
    struct side_thread *thread;              /* which is kept off the loops' CPUs, or NULL */
    struct tct_optional cpu;                 /* that the table gives it instead */
};

/* Where a kind's config has these fields, by offset, or 0 for those that it lacks. The runtime resolves `type` with its
 * `bounds`, and fills in `resolved` and `size_bytes`, before it gives the config its defaults. */
struct type_fields {
    size_t type, resolved, size_bytes, bounds, bound_count;
};

struct kind {
    struct section section;
    const char *plural;

    /* Optional. `resolved` lasts only for each call, so `create` retains it. The check gets the config as it was
     * written, and the type, if it has one. */
    struct type_fields typed;
    enum tct_status (*check_with_type)(const void *config, const struct tct_type *type, struct complaint *complaint);

    /* The memory that an item keeps locked. Here and below, `config` is valid and has its defaults. */
    size_t (*footprint)(const void *config, const struct tct_telemetry_config *telemetry);

    /* Optional. For the cycles all the rest is NULL too: their start and stop are the runtime's own steps. */
    const struct record_type *record;

    /* Optional: what its items have in common, which starts as zeros, is locked, and lasts as long as the runtime. */
    size_t state_size;
    void (*open)(void *state, struct tct_runtime *runtime);
    void (*close)(void *state); /* after its items have been destroyed */

    /* The item is not started, and the runtime lists it. */
    enum tct_status (*create)(struct tct_runtime *runtime, const void *config, void **item, struct tct_error *error);
    struct item_facts (*facts)(void *item);

    /* Optional. After a failure too, the item is stopped or retired. */
    enum tct_status (*start)(void *item, const cpu_set_t *cpus, struct tct_error *error);

    /* Optional: a start has begun, or the cycles have stopped. */
    void (*set_stopped)(struct tct_runtime *runtime, bool is_stopped);

    /* Optional, and for all the items at once. The first is called in the table's order before the pool stops, and the
     * second in reverse order after that. They append to `stuck` what did not end in time, and can be called again. */
    void (*begin_stop)(struct tct_runtime *runtime, char *stuck, size_t size);
    void (*end_stop)(struct tct_runtime *runtime, char *stuck, size_t size);

    /* Stops one item so that it can be removed, or says why it cannot be. NULL if no call removes one. */
    enum tct_status (*retire)(void *item, struct tct_error *error);

    /* Once no reader can have it. */
    void (*destroy)(void *item);
};

/* A runtime's items of one kind. */
struct holding {
    const struct kind *kind;
    size_t limit;
    void *state;
    struct slots items;
};

struct holding *kind_holding(struct tct_runtime *runtime, const struct kind *kind);

static inline struct slots *kind_items(struct tct_runtime *runtime, const struct kind *kind)
{
    return &kind_holding(runtime, kind)->items;
}

/* These two are also for an RCU section. The first returns NULL if there is none of that name, and the second says
 * which there are. */
void *kind_find(struct tct_runtime *runtime, const struct kind *kind, const char *name);
enum tct_status kind_no_such_item(struct tct_runtime *runtime, const struct kind *kind, const char *name,
                                  struct tct_error *error);

#endif
