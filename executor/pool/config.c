/* The pool's keys, defaults and rules. */
#include "executor/pool/pool.h"
#include "table/keys.h"

#define POOL(field) offsetof(struct tct_pool_config, field)
#define THREADS(field) offsetof(struct tct_pool_threads, field)

enum {
    DEFAULT_ARGS_BYTES = 64,
    DEFAULT_POOL_THREADS = 4,
    DEFAULT_POOL_CAPACITY = 4096,
    DEFAULT_POOL_STACK_BYTES = 2 * 1024 * 1024,
};

static const struct key threads_keys[] = {
    {"min", KEY_NUMBER, THREADS(min), COUNT(1, TCT_MAX_POOL_THREADS)},
    {"max", KEY_NUMBER, THREADS(max), COUNT(1, TCT_MAX_POOL_THREADS)},
};
static const struct section threads_section = {"range of threads", "under the pool's threads",
                                               SECTION_OF(struct tct_pool_threads, threads_keys)};

static const struct word on_stop_words[] = {{"drain", TCT_ON_STOP_DRAIN}, {"cancel", TCT_ON_STOP_CANCEL}, {0}};
static const struct key pool_keys[] = {
    {"threads", KEY_SECTION, POOL(threads), .section = &threads_section, .one_for_all = true},
    {"capacity", KEY_NUMBER, POOL(capacity), COUNT(1, POOL_MAX_CAPACITY)},
    {"args", KEY_OPTIONAL, POOL(args_bytes), SIZE(0, 64 * KIB)},
    {"result", KEY_OPTIONAL, POOL(result_bytes), SIZE(0, 64 * KIB)},
    {"cpus", KEY_CPUS, .offset = POOL(cpus)},
    {"stack", KEY_NUMBER, POOL(stack_bytes), SIZE(128 * KIB, GIB)},
    {"queue_timeout", KEY_NUMBER, POOL(queue_timeout_ns), DURATION(1, HOUR)},
    {"on_stop", KEY_CHOICE, POOL(on_stop), .words = on_stop_words},
};

static void fill_defaults(void *config)
{
    struct tct_pool_config *pool = config;
    fill(&pool->threads.min, 1);
    fill(&pool->threads.max, pool->threads.min > DEFAULT_POOL_THREADS ? pool->threads.min : DEFAULT_POOL_THREADS);
    fill(&pool->capacity, DEFAULT_POOL_CAPACITY);
    fill_optional(&pool->args_bytes, DEFAULT_ARGS_BYTES);
    fill_optional(&pool->result_bytes, DEFAULT_ARGS_BYTES);
    fill(&pool->stack_bytes, DEFAULT_POOL_STACK_BYTES);
}

static enum tct_status check(const void *config, struct complaint *complaint)
{
    const struct tct_pool_threads *threads = &((const struct tct_pool_config *)config)->threads;
    const bool is_crossed = threads->max && threads->max < threads->min;
    return is_crossed ? COMPLAIN(complaint, &threads->max, "the pool's max is below its min") : TCT_OK;
}

const struct section pool_section = {"pool", "under the pool", SECTION_OF(struct tct_pool_config, pool_keys),
                                     .fill_defaults = fill_defaults, .check = check};
