/* Tying variables to parameters, and handing them new values. */
#include "data/params/bindings.h"

#include <string.h>

/* Either a set sees this reader, or this sees that the copy is no longer the present one. It goes round again only if a
 * whole set has come between its two loads. */
static unsigned enter_present_copy(struct params *params)
{
    for (;;) {
        const unsigned copy = atomic_load(&params->present);
        readers_enter(&params->readers[copy]);
        if (atomic_load(&params->present) == copy)
            return copy;
        readers_leave(&params->readers[copy]);
    }
}

/* A variable that was bound a moment ago can have a later version than this copy. */
void bindings_take(struct param_bindings *bindings, struct params *params)
{
    const unsigned copy = enter_present_copy(params);
    for (size_t i = 0, used = atomic_load(&bindings->used); i < used; i++) {
        struct param_binding *binding = &bindings->each[i];
        void *variable = atomic_load(&binding->variable);
        if (variable && binding->param->versions[copy] > binding->version) {
            memcpy(variable, param_copy(binding->param, copy), binding->param->size);
            binding->version = binding->param->versions[copy];
        }
    }
    atomic_store(&bindings->taken, params->generations[copy]);
    readers_leave(&params->readers[copy]);
}

void bindings_visit(struct param_bindings *bindings, struct params *params, bindings_visit_fn *visit, void *context)
{
    const unsigned copy = enter_present_copy(params);
    for (size_t i = 0, used = atomic_load(&bindings->used); i < used; i++) {
        void *variable = atomic_load(&bindings->each[i].variable);
        if (variable)
            visit(context, bindings->each[i].param, variable);
    }
    readers_leave(&params->readers[copy]);
}

void bindings_launch(struct param_bindings *bindings, struct params *params)
{
    pthread_mutex_lock(&params->lock);
    bindings->is_launched = true;
    pthread_mutex_unlock(&params->lock);
}

void bindings_rest(struct param_bindings *bindings, struct params *params)
{
    pthread_mutex_lock(&params->lock);
    for (size_t i = 0; i < atomic_load(&bindings->used); i++)
        if (bindings->each[i].owner)
            atomic_store(&bindings->each[i].variable, NULL);
    bindings->is_launched = false;
    bindings_take(bindings, params);
    pthread_mutex_unlock(&params->lock);
}

bool bindings_await_loops(struct params *params, int64_t until_ns)
{
    bool have_left = true;
    for (unsigned copy = 0; copy < PARAM_COPIES && have_left; copy++)
        have_left = readers_await(readers_look(&params->readers[copy]), params->runtime->kernel, until_ns);
    return have_left;
}

/* A loop that is taking values may have read a slot just before it was freed, so then only a new one will do. */
static size_t find_free_slot(const struct param_bindings *bindings, struct params *params)
{
    const size_t used = atomic_load(&bindings->used);
    size_t slot = bindings_await_loops(params, 0) ? 0 : used;
    while (slot < used && atomic_load(&bindings->each[slot].variable))
        slot++;
    return slot;
}

/* A variable that is bound already may be in use by the loop, so it is left to get the present value as it would have.
 * Only the loop knows which version it has, so the new binding has none. */
bool bindings_add(struct param_bindings *bindings, struct params *params, struct param *param, void *variable,
                  const void *owner)
{
    bool is_bound = false;
    for (size_t i = 0; i < atomic_load(&bindings->used); i++) {
        if (atomic_load(&bindings->each[i].variable) != variable || bindings->each[i].param != param)
            continue;
        if (bindings->each[i].owner == owner)
            return true;
        is_bound = true;
    }
    const size_t slot = find_free_slot(bindings, params);
    if (slot == TCT_MAX_PARAMS)
        return false;
    const unsigned present = atomic_load(&params->present);
    if (!is_bound && !param_is_kept_state(param))
        memcpy(variable, param_copy(param, present), param->size);
    struct param_binding *binding = &bindings->each[slot];
    binding->param = param;
    binding->version = is_bound ? 0 : param->versions[present];
    binding->owner = owner;
    atomic_store(&binding->variable, variable);
    if (slot == atomic_load(&bindings->used))
        atomic_store(&bindings->used, slot + 1);
    atomic_fetch_add(&bindings->additions, 1);
    return true;
}

const struct param_binding *bindings_find_overlap(const struct param_bindings *bindings, const void *variable,
                                                  size_t size)
{
    for (size_t i = 0; i < atomic_load(&bindings->used); i++) {
        const struct param_binding *binding = &bindings->each[i];
        const uintptr_t start = (uintptr_t)atomic_load(&binding->variable);
        if (start && !param_is_kept_state(binding->param) && start < (uintptr_t)variable + size &&
            (uintptr_t)variable < start + binding->param->size)
            return binding;
    }
    return NULL;
}

bool bindings_remove(struct param_bindings *bindings, const void *variable, const void *owner)
{
    bool had_any = false;
    for (size_t i = 0; i < atomic_load(&bindings->used); i++) {
        struct param_binding *binding = &bindings->each[i];
        if (variable ? atomic_load(&binding->variable) == variable : binding->owner == owner)
            had_any |= atomic_exchange(&binding->variable, NULL) != NULL;
    }
    return had_any;
}

static bool is_state(const struct param_binding *binding)
{
    return atomic_load(&binding->variable) && param_is_kept_state(binding->param);
}

void bindings_remove_state(struct param_bindings *bindings, const char *name)
{
    for (size_t i = 0; i < atomic_load(&bindings->used); i++)
        if (is_state(&bindings->each[i]) && strcmp(bindings->each[i].param->name, name) == 0)
            atomic_store(&bindings->each[i].variable, NULL);
}

size_t bindings_state_bytes(const struct param_bindings *bindings, const char *but)
{
    size_t bytes = 0;
    for (size_t i = 0; i < atomic_load(&bindings->used); i++)
        if (is_state(&bindings->each[i]) && strcmp(bindings->each[i].param->name, but) != 0)
            bytes += bindings->each[i].param->size;
    return bytes;
}

void bindings_change_owner(struct param_bindings *bindings, const void *owner, const void *heir)
{
    for (size_t i = 0; i < atomic_load(&bindings->used); i++)
        if (bindings->each[i].owner == owner)
            bindings->each[i].owner = heir;
}

bool bindings_offer(struct param_bindings *bindings, struct params *params)
{
    const unsigned present = atomic_load(&params->present);
    const uint64_t generation = params->generations[present];
    for (size_t i = 0; i < atomic_load(&bindings->used); i++)
        if (atomic_load(&bindings->each[i].variable) && bindings->each[i].param->versions[present] == generation)
            bindings->wanted = generation;
    if (!bindings->is_launched)
        bindings_take(bindings, params);
    return !bindings_have_taken(bindings, generation);
}
