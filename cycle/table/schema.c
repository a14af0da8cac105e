/* Every key of the cycle table, and access to the field behind a key. */
#include "cycle/table/schema.h"

#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "cycle/watch.h"
#include "data/latest.h"
#include "executor/pool/pool.h"
#include "executor/queue.h"
#include "gpu/lanes.h"
#include "hal/cpus.h"

#include <assert.h>
#include <string.h>

#define HOUR (3600 * TCT_S)
#define KIB INT64_C(1024)
#define GIB (KIB << 20)

#define TABLE(field) offsetof(struct tct_table, field)
#define CYCLE(field) offsetof(struct tct_cycle_config, field)
#define QUEUE(field) offsetof(struct tct_queue_config, field)
#define POOL(field) offsetof(struct tct_pool_config, field)
#define THREADS(field) offsetof(struct tct_pool_threads, field)
#define LOW_LATENCY(field) offsetof(struct tct_low_latency_config, field)
#define CHANNEL(field) offsetof(struct tct_channel_config, field)
#define SYNC(field) offsetof(struct tct_sync_config, field)
#define MISS_LIMIT(field) offsetof(struct tct_miss_limit, field)
#define TELEMETRY(field) offsetof(struct tct_telemetry_config, field)
#define GPU(field) offsetof(struct tct_gpu_config, field)
#define STAGE(field) offsetof(struct tct_stage_config, field)
#define TASK(field) offsetof(struct tct_task_config, field)

#define COUNT(least, most) .quantity = QUANTITY_COUNT, .min = (least), .max = (most)
#define DURATION(least, most) .quantity = QUANTITY_DURATION, .min = (least), .max = (most)
#define RATE(least, most) .quantity = QUANTITY_RATE, .min = (least), .max = (most)
#define RATIO(least, most) .quantity = QUANTITY_RATIO, .min = (least), .max = (most)
#define SIZE(least, most) .quantity = QUANTITY_SIZE, .min = (least), .max = (most)

static const struct word flag_words[] = {{"true", 1}, {"false", 0}, {"yes", 1}, {"no", 0}, {"on", 1}, {"off", 0}, {0}};
static const struct word realtime_words[] = {
    {"required", TCT_REALTIME_REQUIRED}, {"best-effort", TCT_REALTIME_BEST_EFFORT}, {0}};
static const struct word thread_words[] = {{"own", TCT_THREAD_OWN}, {"caller", TCT_THREAD_CALLER}, {0}};
static const struct word overrun_words[] = {
    {"skip", TCT_OVERRUN_SKIP}, {"catch-up", TCT_OVERRUN_CATCH_UP}, {"rebase", TCT_OVERRUN_REBASE}, {0}};
/* A YAML 1.1 tool that loads and saves a table turns `off` into `false`. */
static const struct word spin_words[] = {{"auto", TCT_SPIN_AUTO}, {"off", TCT_SPIN_OFF}, {"false", TCT_SPIN_OFF}, {0}};

static const struct word no_spin_words[] = {{"off", 0}, {"false", 0}, {0}};
static const struct word off_words[] = {{"off", TCT_OFF}, {"false", TCT_OFF}, {0}};
static const struct word lock_words[] = {
    {"touched", TCT_LOCK_TOUCHED}, {"process", TCT_LOCK_PROCESS}, {"own", TCT_LOCK_OWN}, {0}};

static const struct word trigger_words[] = {{"timer", TCT_TRIGGER_TIMER}, {"fd", TCT_TRIGGER_FD}, {0}};
static const struct word when_words[] = {{"normal", TCT_WHEN_NORMAL},
                                         {"fault", TCT_WHEN_FAULT},
                                         {"always", TCT_WHEN_ALWAYS},
                                         {"stopping", TCT_WHEN_STOPPING},
                                         {0}};
static const struct word on_error_words[] = {{"fault", TCT_ON_ERROR_FAULT}, {"count", TCT_ON_ERROR_COUNT}, {0}};

static const struct key task_keys[] = {
    {"name", KEY_NAME, .offset = TASK(name)},
    {"budget", KEY_NUMBER, TASK(budget_ns), DURATION(1, HOUR)},
    {"every", KEY_NUMBER, TASK(every), COUNT(1, 1000000)},
    {"when", KEY_CHOICE, TASK(when), .words = when_words},
    {"on_error", KEY_CHOICE, TASK(on_error), .words = on_error_words},
};
const struct section task_section = {"task", "under a task", sizeof(struct tct_task_config), task_keys,
                                     COUNT_OF(task_keys)};

static const struct key queue_keys[] = {
    {"capacity", KEY_OPTIONAL, QUEUE(capacity), COUNT(1, QUEUE_MAX_CAPACITY)},
    {"per_tick", KEY_NUMBER, QUEUE(per_tick), COUNT(1, QUEUE_MAX_CAPACITY)},
    {"args", KEY_OPTIONAL, QUEUE(args_bytes), SIZE(0, 64 * KIB)},
    {"budget", KEY_NUMBER, QUEUE(budget_ns), DURATION(1, HOUR)},
};
static const struct section queue_section = {"queue", "under a cycle's queue", sizeof(struct tct_queue_config),
                                             queue_keys, COUNT_OF(queue_keys)};

static const struct key sync_keys[] = {
    {"max_trim", KEY_NUMBER, SYNC(max_trim_ppb), RATIO(1000, 100000000)},
    {"lock_within", KEY_NUMBER, SYNC(lock_within_ns), DURATION(1, HOUR)},
    {"holdover", KEY_NUMBER, SYNC(holdover_ns), DURATION(1, 10 * HOUR)},
};
static const struct section sync_section = {"sync", "under a cycle's sync", sizeof(struct tct_sync_config), sync_keys,
                                            COUNT_OF(sync_keys)};

static const struct key miss_limit_keys[] = {
    {"misses", KEY_NUMBER, MISS_LIMIT(misses), COUNT(1, WATCH_MAX_MISSES)},
    {"in", KEY_NUMBER, MISS_LIMIT(in), COUNT(1, 1000000)},
};
static const struct section miss_limit_section = {"fault_after", "under a cycle's fault_after",
                                                  sizeof(struct tct_miss_limit), miss_limit_keys,
                                                  COUNT_OF(miss_limit_keys)};

static const struct key cycle_keys[] = {
    {"name", KEY_NAME, .offset = CYCLE(name)},
    {"period", KEY_NUMBER, CYCLE(period_ns), DURATION(10 * TCT_US, HOUR)},
    {"rate", KEY_NUMBER, CYCLE(rate_uhz), RATE(TCT_HZ / 3600 + 1, 100000 * TCT_HZ)},
    {"deadline", KEY_NUMBER, CYCLE(deadline_ns), DURATION(1, HOUR)},
    {"offset", KEY_NUMBER, CYCLE(offset_ns), DURATION(0, HOUR)},
    {"priority", KEY_NUMBER, CYCLE(priority), COUNT(1, 98)}, /* the supervisor goes above it */
    {"cpu", KEY_OPTIONAL, CYCLE(cpu), COUNT(0, HAL_MAX_CPUS - 1)},
    {"thread", KEY_CHOICE, CYCLE(thread), .words = thread_words},
    {"overrun", KEY_CHOICE, CYCLE(overrun), .words = overrun_words},
    {"grace", KEY_OPTIONAL, CYCLE(grace_ns), DURATION(0, HOUR)},
    {"max_catch_up", KEY_NUMBER, CYCLE(max_catch_up), COUNT(1, 1000000)},
    {"spin", KEY_NUMBER, CYCLE(spin_ns), DURATION(0, HOUR), .zero = TCT_SPIN_OFF, .words = spin_words},
    {"stack", KEY_NUMBER, CYCLE(stack_bytes), SIZE(128 * KIB, GIB)},
    {"flush_denormals", KEY_FLAG, CYCLE(flush_denormals), .words = flag_words},
    {"trigger", KEY_CHOICE, CYCLE(trigger), .words = trigger_words},
    {"timeout", KEY_NUMBER, CYCLE(timeout_ns), DURATION(1, 10 * HOUR), .words = off_words},
    {"first_timeout", KEY_NUMBER, CYCLE(first_timeout_ns), DURATION(1, 10 * HOUR), .words = off_words},
    {"gather", KEY_NUMBER, CYCLE(gather_ns), DURATION(1, HOUR)},
    {"sync", KEY_SECTION, CYCLE(sync), .words = flag_words, .section = &sync_section, CYCLE(sync.enabled),
     .is_optional = true},
    {"watchdog", KEY_NUMBER, CYCLE(watchdog_ns), DURATION(100 * TCT_US, 10 * HOUR), .words = off_words},
    {"fault_after", KEY_SECTION, CYCLE(fault_after), .section = &miss_limit_section},
    {"queue", KEY_SECTION, CYCLE(queue), .section = &queue_section},
    {"tasks", KEY_LIST, CYCLE(tasks), .max = TCT_MAX_TASKS, .section = &task_section, CYCLE(task_count)},
};
const struct section cycle_section = {"cycle", "under a cycle", sizeof(struct tct_cycle_config), cycle_keys,
                                      COUNT_OF(cycle_keys)};

static const struct key threads_keys[] = {
    {"min", KEY_NUMBER, THREADS(min), COUNT(1, TCT_MAX_POOL_THREADS)},
    {"max", KEY_NUMBER, THREADS(max), COUNT(1, TCT_MAX_POOL_THREADS)},
};
static const struct section threads_section = {"range of threads", "under the pool's threads",
                                               sizeof(struct tct_pool_threads), threads_keys, COUNT_OF(threads_keys)};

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
static const struct section pool_section = {"pool", "under the pool", sizeof(struct tct_pool_config), pool_keys,
                                            COUNT_OF(pool_keys)};

static const struct key low_latency_keys[] = {
    {"name", KEY_NAME, .offset = LOW_LATENCY(name)},
    {"capacity", KEY_NUMBER, LOW_LATENCY(capacity), COUNT(1, QUEUE_MAX_CAPACITY)},
    {"args", KEY_OPTIONAL, LOW_LATENCY(args_bytes), SIZE(0, 64 * KIB)},
    {"cpu", KEY_OPTIONAL, LOW_LATENCY(cpu), COUNT(0, HAL_MAX_CPUS - 1)},
    {"spin", KEY_OPTIONAL, LOW_LATENCY(spin_ns), DURATION(0, HOUR), .words = no_spin_words},
};
const struct section low_latency_section = {"low-latency executor", "under a low-latency executor",
                                            sizeof(struct tct_low_latency_config), low_latency_keys,
                                            COUNT_OF(low_latency_keys)};

static const struct word kind_words[] = {
    {"latest", TCT_CHANNEL_LATEST}, {"fifo", TCT_CHANNEL_FIFO}, {"topic", TCT_CHANNEL_TOPIC}, {0}};
static const struct word publish_words[] = {
    {"at-once", TCT_PUBLISH_AT_ONCE}, {"at-deadline", TCT_PUBLISH_AT_DEADLINE}, {0}};
static const struct word when_full_words[] = {
    {"reject", TCT_WHEN_FULL_REJECT}, {"drop-oldest", TCT_WHEN_FULL_DROP_OLDEST}, {0}};
static const struct key channel_keys[] = {
    {"name", KEY_NAME, .offset = CHANNEL(name)},
    {"kind", KEY_CHOICE, CHANNEL(kind), .words = kind_words},
    {"size", KEY_NUMBER, CHANNEL(size_bytes), SIZE(1, GIB / 4)},
    {"readers", KEY_NUMBER, CHANNEL(readers), COUNT(1, LATEST_MAX_READERS)},
    {"max_age", KEY_NUMBER, CHANNEL(max_age_ns), DURATION(1, HOUR)},
    {"publish", KEY_CHOICE, CHANNEL(publish), .words = publish_words},
    {"capacity", KEY_NUMBER, CHANNEL(capacity), COUNT(1, 1 << 17)}, /* a topic's cells are numbered in INDEX_BITS */
    {"writers", KEY_NUMBER, CHANNEL(writers), COUNT(1, 4096)},
    {"when_full", KEY_CHOICE, CHANNEL(when_full), .words = when_full_words},
};
const struct section channel_section = {"channel", "under a channel", sizeof(struct tct_channel_config), channel_keys,
                                        COUNT_OF(channel_keys)};

static const struct key gpu_keys[] = {
    {"name", KEY_NAME, .offset = GPU(name)},
    {"device", KEY_NUMBER, GPU(device), COUNT(0, 255)},
    {"streams", KEY_NUMBER, GPU(streams), COUNT(1, MAX_LANES)},
    {"capacity", KEY_NUMBER, GPU(capacity), COUNT(1, 65536)},
    {"buffer", KEY_NUMBER, GPU(buffer_bytes), SIZE(1, GIB)},
};
const struct section gpu_section = {"GPU", "under a GPU", sizeof(struct tct_gpu_config), gpu_keys, COUNT_OF(gpu_keys)};

static const struct word fallback_words[] = {{"none", TCT_STAGE_FALLBACK_NONE}, {"cpu", TCT_STAGE_FALLBACK_CPU}, {0}};
static const struct word transfer_words[] = {{"copy", TCT_TRANSFER_COPY}, {"mapped", TCT_TRANSFER_MAPPED}, {0}};
static const struct key stage_keys[] = {
    {"name", KEY_NAME, .offset = STAGE(name)},
    {"gpu", KEY_NAME, .offset = STAGE(gpu)},
    {"input", KEY_NAME, .offset = STAGE(input)},
    {"output", KEY_NAME, .offset = STAGE(output)},
    {"deadline", KEY_NUMBER, STAGE(deadline_ns), DURATION(1, HOUR)},
    {"budget", KEY_NUMBER, STAGE(budget_ns), DURATION(1, HOUR)},
    {"in_flight", KEY_NUMBER, STAGE(in_flight), COUNT(1, MAX_LANES)},
    {"fallback", KEY_CHOICE, STAGE(fallback), .words = fallback_words},
    {"transfer", KEY_CHOICE, STAGE(transfer), .words = transfer_words},
    {"spin", KEY_OPTIONAL, STAGE(spin_ns), DURATION(0, HOUR), .words = no_spin_words},
};
const struct section stage_section = {"stage", "under a stage", sizeof(struct tct_stage_config), stage_keys,
                                      COUNT_OF(stage_keys)};

static const struct word readers_words[] = {{"owner", TCT_READERS_OWNER},
                                            {"group", TCT_READERS_GROUP},
                                            {"all", TCT_READERS_ALL},
                                            {"none", TCT_READERS_NONE},
                                            {0}};
static const struct key telemetry_keys[] = {
    {"readers", KEY_CHOICE, TELEMETRY(readers), .words = readers_words},
    {"history", KEY_NUMBER, TELEMETRY(history), COUNT(RECORDER_KEPT_TICKS, 1 << 18)}, /* a record's size has 32 bits */
};
static const struct section telemetry_section = {"telemetry", "under telemetry", sizeof(struct tct_telemetry_config),
                                                 telemetry_keys, COUNT_OF(telemetry_keys)};

static const struct key table_keys[] = {
    {"tactus", .type = KEY_VERSION},
    {"name", KEY_NAME, .offset = TABLE(name)},
    {"realtime", KEY_CHOICE, TABLE(realtime), .words = realtime_words},
    {"cpu_latency", KEY_OPTIONAL, TABLE(cpu_latency_ns), DURATION(0, TCT_S)},
    {"lock_memory", KEY_CHOICE, TABLE(lock_memory), .words = lock_words},
    {"drop_capabilities", KEY_FLAG, TABLE(drop_capabilities), .words = flag_words},
    {"wind_down", KEY_NUMBER, TABLE(wind_down_ns), DURATION(1, HOUR)},
    {"stop_timeout", KEY_NUMBER, TABLE(stop_timeout_ns), DURATION(10 * TCT_MS, HOUR)},
    {"telemetry", KEY_SECTION, TABLE(telemetry), .section = &telemetry_section},
    {"pool", KEY_SECTION, TABLE(pool), .section = &pool_section},
    {"low_latency", KEY_LIST, TABLE(low_latency), .max = TCT_MAX_LOW_LATENCY, .section = &low_latency_section,
     TABLE(low_latency_count)},
    {"channels", KEY_LIST, TABLE(channels), .max = TCT_MAX_CHANNELS, .section = &channel_section, TABLE(channel_count)},
    {"gpus", KEY_LIST, TABLE(gpus), .max = TCT_MAX_GPUS, .section = &gpu_section, TABLE(gpu_count)},
    {"stages", KEY_LIST, TABLE(stages), .max = TCT_MAX_STAGES, .section = &stage_section, TABLE(stage_count)},
    {"cycles", KEY_LIST, TABLE(cycles), .max = TCT_MAX_CYCLES, .section = &cycle_section, TABLE(cycle_count)},
};
const struct section table_section = {"table", "at the top level", sizeof(struct tct_table), table_keys,
                                      COUNT_OF(table_keys)};

const struct section *const all_sections[] = {&cycle_section,
                                              &task_section,
                                              &queue_section,
                                              &table_section,
                                              &pool_section,
                                              &threads_section,
                                              &sync_section,
                                              &miss_limit_section,
                                              &channel_section,
                                              &telemetry_section,
                                              &gpu_section,
                                              &stage_section,
                                              NULL};

static_assert(COUNT_OF(cycle_keys) <= SECTION_MAX_KEYS, "the reader keeps a fixed array of the keys it has seen");
static_assert(sizeof(enum tct_overrun) == sizeof(int), "choices are accessed as int");

const struct key *section_find(const struct section *section, const char *name)
{
    for (size_t i = 0; i < section->key_count; i++)
        if (word_matches(name, section->keys[i].name))
            return &section->keys[i];
    return NULL;
}

bool key_get(const struct key *key, const void *object, int64_t *value)
{
    const void *field = key_field(key, object);
    switch (key->type) {
    case KEY_OPTIONAL:
        *value = ((const struct tct_optional *)field)->value;
        return optional_is_set(*(const struct tct_optional *)field);
    case KEY_CHOICE:
        *value = *(const int *)field;
        return *value != 0 || key_word(key, 0);
    case KEY_FLAG:
        *value = *(const bool *)field;
        return true;
    default:
        *value = *(const int64_t *)field;
        return *value != 0 || key->min == 0;
    }
}

void key_set(const struct key *key, void *object, int64_t value)
{
    void *field = (char *)object + key->offset;
    switch (key->type) {
    case KEY_OPTIONAL:
        *(struct tct_optional *)field = (struct tct_optional)TCT_GIVEN(value);
        break;
    case KEY_CHOICE:
        *(int *)field = (int)value;
        break;
    case KEY_FLAG:
        *(bool *)field = value != 0;
        break;
    default:
        *(int64_t *)field = value;
    }
}

struct list key_get_list(const struct key *key, const void *object)
{
    struct list list;
    memcpy(&list.items, key_field(key, object), sizeof list.items);
    memcpy(&list.count, (const char *)object + key->count_offset, sizeof list.count);
    return list;
}

void key_set_list(const struct key *key, void *object, struct list list)
{
    memcpy((char *)object + key->offset, &list.items, sizeof list.items);
    memcpy((char *)object + key->count_offset, &list.count, sizeof list.count);
}

const char *key_word(const struct key *key, int64_t value)
{
    for (const struct word *word = key->words; word && word->text; word++)
        if (word->value == value)
            return word->text;
    return NULL;
}

enum tct_status key_check_range(const struct key *key, int64_t value, struct tct_error *error)
{
    if (key->type == KEY_CHOICE)
        return FAIL(error, TCT_INVALID, "%d is none of its choices", (int)value);
    if (value >= key->min && value <= key->max)
        return TCT_OK;
    return FAIL(error, TCT_INVALID, "%s is out of range; the limits are %s and %s",
                quantity_format(key->quantity, value).text, quantity_format(key->quantity, key->min).text,
                quantity_format(key->quantity, key->max).text);
}
