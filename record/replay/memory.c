/* Giving a replayed cycle its kept state and its parameters. */
#include "data/params/params.h"
#include "record/replay/replay.h"

#include <inttypes.h>

bool replay_override(struct replay *replay, const char *yaml)
{
    return buffer_append(&replay->overrides, yaml, strlen(yaml) + 1) != NULL;
}

/* With the parameters' lock. Puts the entry's value in one copy of its parameter, with what the program has set on top.
 * Returns that parameter, or NULL. */
static struct param *adopt(struct replay *replay, const struct entry *entry, unsigned copy)
{
    const struct box_definition *named = definitions_get(&replay->script.definitions, entry->id, DEFINES_PARAM);
    struct param *param = named ? kind_find(replay->runtime, &param_kind, named->name) : NULL;
    if (!param || param->size != entry->size || !type_value_is_valid(param->type, entry_bytes(entry))) {
        verdict_remark(&replay->verdict, REMARK_CAUSE, NULL, "the recording has a parameter that its table has not");
        return NULL;
    }
    memcpy(param_copy(param, copy), entry_bytes(entry), param->size);
    for (size_t at = 0; at < replay->overrides.size; at += strlen(replay->overrides.bytes + at) + 1)
        params_parse(params_of(replay->runtime), replay->overrides.bytes + at, copy, NULL);
    return param;
}

/* Variables do not follow this: each cycle's entries say when it got the value. */
void memory_set_param(struct replay *replay, const struct entry *entry)
{
    struct params *params = params_of(replay->runtime);
    pthread_mutex_lock(&params->lock);
    struct param *param = adopt(replay, entry, atomic_load(&params->present));
    if (param && replay->has_started)
        param_tell_box(param, atomic_load(&params->present), ENTRY_SETTING);
    pthread_mutex_unlock(&params->lock);
}

struct giving {
    struct param *param;
    unsigned copy;
};

static void give_param(void *context, struct param *param, void *variable)
{
    const struct giving *giving = context;
    if (param == giving->param)
        memcpy(variable, param_copy(param, giving->copy), param->size);
}

static void take_param(struct actor *actor, const struct entry *entry)
{
    struct params *params = params_of(actor->replay->runtime);
    pthread_mutex_lock(&params->lock);
    const unsigned spare = (atomic_load(&params->present) + 1) % PARAM_COPIES;
    bindings_visit(&actor->cycle->params, params, give_param,
                   &(struct giving){adopt(actor->replay, entry, spare), spare});
    pthread_mutex_unlock(&params->lock);
    actor->cycle->journal.has_params = false;
}

struct finding {
    const char *name; /* or NULL to count them all */
    size_t count, size;
    void *state;
};

static void find_state(void *context, struct param *param, void *variable)
{
    struct finding *finding = context;
    if (param_is_kept_state(param) && (!finding->name || strcmp(param->name, finding->name) == 0))
        *finding = (struct finding){finding->name, finding->count + 1, param->size, variable};
}

static struct finding find(struct actor *actor, const char *name)
{
    struct finding finding = {.name = name};
    bindings_visit(&actor->cycle->params, params_of(actor->replay->runtime), find_state, &finding);
    return finding;
}

static void take_state(struct actor *actor, const struct entry *entry)
{
    struct replay *replay = actor->replay;
    const struct box_definition *named = definitions_get(&replay->script.definitions, entry->id, DEFINES_STATE);
    const char *name = named ? named->name : "?";
    const char *cycle = actor->cycle->config.name;
    const struct finding kept = find(actor, name);
    const bool fits = kept.count > 0 && kept.size == entry->size;
    if (actor->restores && fits)
        memcpy(kept.state, entry_bytes(entry), kept.size);
    else if (actor->restores)
        verdict_remark(&replay->verdict, REMARK_CAUSE, named,
                       "cycle \"%s\" has to begin from kept state, and the recording's \"%s\" has %" PRIu32
                       " bytes where the program keeps %zu under that name",
                       cycle, name, entry->size, kept.size);
    else if (fits && replay->overrides.size == 0 && memcmp(kept.state, entry_bytes(entry), kept.size) != 0)
        verdict_remark(&replay->verdict, REMARK_HINT, named,
                       "the state \"%s\" of cycle \"%s\" differed before its first tick; if it is set from a clock or "
                       "from hardware, have it restored from the recording, as with --restore",
                       name, cycle);
    actor->restored += kept.count;
}

/* Where the recording begins with the cycle's first tick, the program's own first state is part of what is tested. */
static void take_snapshot(struct actor *actor, const struct entry *entry)
{
    const uint64_t reason = *(const uint64_t *)entry_struct(entry);
    actor->has_snapshot = true;
    actor->reason = reason <= SNAPSHOT_RESTART ? (enum snapshot_reason)reason : SNAPSHOT_ROUTINE;
    actor->restored = 0;
    if (actor->reason == SNAPSHOT_FIRST && !actor->has_run)
        actor->restores = actor->replay->restores_at_start;
    else
        actor->restores |= !actor->is_in_step || actor->reason != SNAPSHOT_ROUTINE;
    actor->is_in_step = true;
}

void memory_take(struct actor *actor, const struct entry *entry)
{
    if (entry->kind == ENTRY_SNAPSHOT)
        take_snapshot(actor, entry);
    else if (entry->kind == ENTRY_PARAM)
        take_param(actor, entry);
    else if (actor->restores || !actor->has_run)
        take_state(actor, entry);
}

static void tell_of_beginning(struct actor *actor)
{
    struct verdict *verdict = &actor->replay->verdict;
    const char *cycle = actor->cycle->config.name;
    const uint64_t slot = actor->cycle->tick.slot;
    const size_t kept = find(actor, NULL).count;
    if (kept > actor->restored)
        verdict_remark(verdict, REMARK_CAUSE, actor,
                       "cycle \"%s\" has to begin from kept state in slot %" PRIu64
                       ", and the program keeps some that the recording has not",
                       cycle, slot);
    else if (kept > 0)
        verdict_remark(verdict, REMARK_NOTE, actor, "cycle \"%s\" began from kept state in slot %" PRIu64, cycle, slot);
    else
        verdict_remark(verdict, REMARK_HINT, actor,
                       "cycle \"%s\" began in slot %" PRIu64 " with the program's first state, since it keeps none; "
                       "name what its tasks carry from tick to tick with tct_state_keep",
                       cycle, slot);
}

void memory_prepare_run(struct actor *actor)
{
    if (!actor->has_snapshot)
        return;
    if (actor->restores)
        tell_of_beginning(actor);
    enum snapshot_reason reason = actor->reason;
    if (actor->restores && reason == SNAPSHOT_ROUTINE && actor->has_run)
        reason = SNAPSHOT_RESTART;
    journal_take_snapshot(actor->cycle, reason);
    actor->has_snapshot = actor->restores = false;
}
