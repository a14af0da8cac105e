/* Parameters, and their values.
 *
 * Every parameter keeps its value in three copies, and one index says which copy is the present one, for all of them. A
 * set fills in a spare copy and then moves the index, so what is set together appears together. A loop that wants the
 * values enters the present copy's readers, which keeps sets away from that copy and makes the loop wait for nobody. */
#ifndef DATA_PARAMS_PARAMS_H
#define DATA_PARAMS_PARAMS_H

#include "base/json.h"
#include "data/params/limits.h"
#include "executor/runtime.h"
#include "record/box/entry.h"

enum {
    PARAM_COPIES = 3,
    PARAMS_TEXT_BYTES = 62 << 10, /* the longest that all of them may be as text, so that one request can set them */
};

#define PARAM_COUNTER(name, help) struct counter name;

/* Others may read this, so it never has a value. */
struct param_record {
    struct record head;
    TCT_PARAM_COUNTERS(PARAM_COUNTER)
};

/* Kept state is one too, without a type and not in the list. Its versions stay 0, so nothing writes to its variable. */
struct param {
    struct tct_param_config config; /* its name and its resolved type, and nothing else */
    struct param *next_kept;
    uint16_t id; /* in the black box */
    char name[TCT_NAME_SIZE];
    struct tct_type *type;
    size_t size;
    struct limits limits;
    json_t *declared; /* what the table says of it, for tct_peer_describe */
    struct param_record *record;
    struct tct_runtime *runtime;
    struct hal_region region;
    uint64_t versions[PARAM_COPIES]; /* of each copy: the generation in which it got its value */
    char copies[];
};

/* What a runtime's parameters have in common. The list of them never changes while the runtime is open. */
struct params {
    struct tct_runtime *runtime;
    const struct slots *list;
    pthread_mutex_t lock; /* for sets and bindings; no loop takes it */
    _Atomic unsigned present;
    struct readers readers[PARAM_COPIES];
    uint64_t generations[PARAM_COPIES]; /* each set that changes something begins a new one */
    struct event_source refusals;
    struct param *kept; /* all the state that has ever been kept */
};

extern const struct kind param_kind;

static inline struct params *params_of(struct tct_runtime *runtime)
{
    return kind_holding(runtime, &param_kind)->state;
}

static inline char *param_copy(struct param *param, unsigned copy)
{
    return param->copies + copy * param->size;
}

static inline bool param_is_kept_state(const struct param *param)
{
    return !param->type;
}

/* The most that a parameter can take up in a request that sets it. */
size_t param_longest_text(const char *name, const struct tct_type *type);

/* Returns TCT_NOT_FOUND, and says which there are. */
enum tct_status params_find(struct tct_runtime *runtime, const char *name, struct param **param,
                            struct tct_error *error);

/* Applies a mapping by name to one copy of the values, and checks their limits. A failure leaves it partly changed. */
enum tct_status params_parse(struct params *params, const char *yaml, unsigned copy, struct tct_error *error);

/* These two take the lock. The first is the list for tct_peer_describe. The second is as tct_params_get, for those in
 * a JSON array of names, or for all if that is NULL or empty. */
json_t *params_describe(struct params *params);
enum tct_status params_print(struct params *params, const json_t *names, enum tct_format format, char **text,
                             struct tct_error *error);

/* The rest needs the lock. */

static inline uint64_t params_generation(const struct params *params)
{
    return params->generations[atomic_load(&params->present)];
}

/* Returns what stands for such state in a binding, or NULL if memory runs out. */
struct param *params_name_state(struct params *params, const char *cycle, const char *name, size_t size);

/* Gives the black box every present value, so that it has one however long ago that was set. */
void params_tell_box(struct params *params);
void param_tell_box(struct param *param, unsigned copy, enum entry_kind kind);

/* Makes the values in a YAML mapping the present ones, or else none of them, and counts and logs that. Returns
 * TCT_PENDING, with nothing done, while loops are reading both spare copies. */
enum tct_status params_change(struct params *params, const char *yaml, const char *who, struct tct_error *error);

#endif
