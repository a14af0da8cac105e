/* The executors of a runtime, by name and by handle. Readers hold an RCU section; writers take turns. */
#ifndef RUNTIME_WORK_REGISTRY_H
#define RUNTIME_WORK_REGISTRY_H

#include <stdatomic.h>
#include <tactus/executor.h>
#include <tactus/task.h>

enum {
    REGISTRY_SLOTS = 512,
    REGISTRY_BUCKET_BITS = 10,
};

struct executor;

/* All that this layer knows of a kind of executor. The functions are rt-safe. */
struct executor_ops {
    enum tct_backend backend;
    enum tct_intent intent; /* the one that reaches it */
    enum tct_status (*dispatch)(struct executor *executor, const struct tct_task_options *options,
                                const struct tct_task *task);
    /* Also brings the executor's telemetry up to date. */
    void (*describe)(struct executor *executor, struct tct_capabilities *capabilities);
};

struct executor {
    char name[TCT_NAME_SIZE];
    const struct executor_ops *ops;
    uint64_t id; /* a serial number above its slot's index */
    size_t name_length;
    _Atomic(struct executor *) next_in_bucket;
};

struct registry {
    _Atomic(struct executor *) slots[REGISTRY_SLOTS];
    _Atomic(struct executor *) buckets[1 << REGISTRY_BUCKET_BITS];
};

/* The name must be new, and a slot free. */
void registry_add(struct registry *registry, struct executor *executor);

/* The executor may be freed after the next grace period. */
void registry_remove(struct registry *registry, struct executor *executor);

struct executor *registry_find(struct registry *registry, const char *name, size_t length);

static inline struct executor *registry_at(struct registry *registry, size_t slot)
{
    /* Acquire: pairs with the release in registry_add. */
    return atomic_load_explicit(&registry->slots[slot], memory_order_acquire);
}

static inline struct executor *registry_get(struct registry *registry, struct tct_executor_handle handle)
{
    struct executor *executor = registry_at(registry, handle.id % REGISTRY_SLOTS);
    return executor && executor->id == handle.id ? executor : NULL;
}

/* These two enter RCU themselves. The first is tct_executor_capabilities. */
size_t registry_describe(struct registry *registry, struct tct_capabilities *list, size_t capacity);
void registry_publish_counters(struct registry *registry);

#endif
