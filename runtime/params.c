/* The public calls for parameters and kept state. */
#include "runtime/params.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "data/types/spelling.h"
#include "record/replay/replay.h"

#include <tactus/params.h>
#include <tactus/replay.h>
#include <unistd.h>

/* A cycle as fast as this takes new values after its next tick. A wake could only make that tick start late. */
static const int64_t FAST_PERIOD_NS = 10 * TCT_MS;

/* The section keeps the cycles in place. */
static struct params *enter(struct tct_runtime *runtime)
{
    struct params *params = params_of(runtime);
    rcu_enter();
    pthread_mutex_lock(&params->lock);
    return params;
}

static void leave(struct params **params)
{
    pthread_mutex_unlock(&(*params)->lock);
    rcu_leave();
}

/* Two loops would race for one variable, and two parameters overwrite each other in it. */
static enum tct_status check_variable_is_free(const struct manager *manager, const struct tct_cycle *own,
                                              const struct param *param, const void *variable, struct tct_error *error)
{
    size_t at = 0;
    for (const struct tct_cycle *cycle; (cycle = slots_next(&manager->run.cycles, &at));) {
        const struct param_binding *other = bindings_find_overlap(&cycle->params, variable, param->size);
        if (other && (cycle != own || other->param != param || atomic_load(&other->variable) != variable))
            return FAIL(error, TCT_BUSY,
                        "parameter \"%s\": that variable is bound to \"%s\" in cycle \"%s\" already; each cycle needs "
                        "a variable of its own for each parameter",
                        param->name, other->param->name, cycle->config.name);
    }
    return TCT_OK;
}

static bool is_in_start_hook(struct manager *manager)
{
    return thread_context.controlling == &manager->runtime && atomic_load(&manager->start_hook_tid) == gettid();
}

static enum tct_status add_to_cycle(struct manager *manager, struct tct_cycle *cycle, struct param *param,
                                    void *variable, struct tct_error *error)
{
    if (bindings_add(&cycle->params, params_of(cycle->runtime), param, variable,
                     is_in_start_hook(manager) ? manager : NULL))
        return TCT_OK;
    return FAIL(error, TCT_FULL, "cycle \"%s\": the limit is %d bound variables", cycle->config.name, TCT_MAX_PARAMS);
}

static enum tct_status add_binding(struct manager *manager, const char *name, struct param *param, void *variable,
                                   struct tct_error *error)
{
    ON_EXIT(leave) __attribute__((unused)) struct params *params = enter(&manager->runtime);
    struct tct_cycle *cycle = cycle_find(&manager->runtime, name);
    if (!cycle)
        return manager_no_such_cycle(manager, name, error);
    if (check_variable_is_free(manager, cycle, param, variable, error) != TCT_OK)
        return TCT_BUSY;
    return add_to_cycle(manager, cycle, param, variable, error);
}

/* Every cycle's snapshot together must leave the ring room for what happens between two of them. */
static enum tct_status keep_state(struct manager *manager, const char *cycle_name, const char *name, void *state,
                                  size_t size, struct tct_error *error)
{
    ON_EXIT(leave) struct params *params = enter(&manager->runtime);
    struct tct_cycle *cycle = cycle_find(&manager->runtime, cycle_name);
    if (!cycle)
        return manager_no_such_cycle(manager, cycle_name, error);
    const struct box *box = manager->runtime.box;
    if (!box)
        return TCT_OK;
    size_t total = size;
    size_t at = 0;
    for (struct tct_cycle *each; size <= box->largest_bytes && (each = slots_next(&manager->run.cycles, &at));)
        total += bindings_state_bytes(&each->params, each == cycle ? name : "");
    if (total > box->largest_bytes / 2)
        return FAIL(
            error, TCT_TOO_BIG,
            "state \"%s\" brings all kept state to %zu bytes, and the black box takes %zu; raise `record.memory`", name,
            total, box->largest_bytes / 2);
    struct param *kept = params_name_state(params, cycle_name, name, size);
    if (!kept)
        return FAIL_NO_MEMORY(error);
    bindings_remove_state(&cycle->params, name);
    return add_to_cycle(manager, cycle, kept, state, error);
}

/* The way into a call that is given a variable for a parameter. */
static enum tct_status find_param(struct tct_runtime *runtime, const char *function, const char *name,
                                  const void *variable, struct param **param, struct tct_error *error)
{
    enum tct_status status = runtime_may_block(runtime, function, error);
    if (status == TCT_OK && !variable)
        return FAIL(error, TCT_INVALID, "%s needs a variable", function);
    return status != TCT_OK ? status : params_find(runtime, name, param, error);
}

static enum tct_status check_size(const struct param *param, size_t size, struct tct_error *error)
{
    if (size == param->size)
        return TCT_OK;
    return FAIL(error, TCT_INVALID, "parameter \"%s\" has the type %s, of %zu bytes, and the variable has %zu",
                param->name, type_spell(param->type).text, param->size, size);
}

/* `type` may be NULL. */
static enum tct_status bind_variable(struct tct_runtime *runtime, const char *cycle, const char *name, void *variable,
                                     size_t size, const char *type, struct tct_error *error)
{
    struct param *param = NULL;
    enum tct_status status = find_param(runtime, "tct_param_bind", name, variable, &param, error);
    if (status == TCT_OK && type && strcmp(type, type_spell(param->type).text) != 0)
        status = FAIL(error, TCT_INVALID, "parameter \"%s\" has the type %s, and the variable has %.130s", name,
                      type_spell(param->type).text, type);
    if (status == TCT_OK)
        status = check_size(param, size, error);
    return status != TCT_OK ? status : add_binding(manager_of(runtime), cycle, param, variable, error);
}

enum tct_status tct_param_bind(struct tct_runtime *runtime, const char *cycle, const char *param, void *variable,
                               size_t size, struct tct_error *error)
{
    return bind_variable(runtime, cycle, param, variable, size, NULL, error);
}

enum tct_status tct_param_bind_typed(struct tct_runtime *runtime, const char *cycle, const char *param, void *variable,
                                     size_t size, const char *type, struct tct_error *error)
{
    if (!type)
        return FAIL(error, TCT_INVALID, "%s needs a type", __func__);
    return bind_variable(runtime, cycle, param, variable, size, type, error);
}

static enum tct_status find_param_as(struct tct_runtime *runtime, const char *function, const char *name,
                                     const void *variable, const struct tct_type_id *type, struct param **param,
                                     struct tct_error *error)
{
    if (!type)
        return FAIL(error, TCT_INVALID, "%s needs a type", function);
    const enum tct_status status = find_param(runtime, function, name, variable, param, error);
    if (status != TCT_OK)
        return status;
    char what[2 * TCT_NAME_SIZE];
    text_format(what, sizeof what, "parameter \"%s\"", name);
    return type_check_id(what, tct_type_identify((*param)->type), *type, error);
}

enum tct_status tct_param_bind_as(struct tct_runtime *runtime, const char *cycle, const char *param, void *variable,
                                  const struct tct_type_id *type, struct tct_error *error)
{
    struct param *found = NULL;
    const enum tct_status status = find_param_as(runtime, __func__, param, variable, type, &found, error);
    return status != TCT_OK ? status : add_binding(manager_of(runtime), cycle, found, variable, error);
}

/* As bindings_remove, in every cycle. */
static bool remove_bindings(struct manager *manager, const void *variable, const void *owner)
{
    ON_EXIT(leave) struct params *params = enter(&manager->runtime);
    bool had_any = false;
    size_t at = 0;
    for (struct tct_cycle *cycle;
         (params->list->count > 0 || params->kept) && (cycle = slots_next(&manager->run.cycles, &at));)
        had_any |= bindings_remove(&cycle->params, variable, owner);
    return had_any;
}

static bool await_loops(struct manager *manager)
{
    return bindings_await_loops(params_of(&manager->runtime), manager_now(manager) + manager->runtime.stop_timeout_ns);
}

enum tct_status tct_state_keep(struct tct_runtime *runtime, const char *cycle, const char *name, void *state,
                               size_t size, struct tct_error *error)
{
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    if (!name || !state || size == 0)
        return FAIL(error, TCT_INVALID, "%s needs a name, the state and its size", __func__);
    if (text_objection_to_name(name, '.'))
        return FAIL(error, TCT_INVALID, "the name \"%.64s\" %s", name, text_objection_to_name(name, '.'));
    status = keep_state(manager_of(runtime), cycle, name, state, size, error);
    if (status == TCT_OK && !await_loops(manager_of(runtime)))
        return FAIL(error, TCT_STUCK, "a loop is not getting to run, and may still read the state that had that name");
    return status;
}

enum tct_status tct_param_unbind(struct tct_runtime *runtime, void *variable, struct tct_error *error)
{
    const enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status != TCT_OK || !variable)
        return status;
    remove_bindings(manager_of(runtime), variable, NULL);
    if (!await_loops(manager_of(runtime)))
        return FAIL(error, TCT_STUCK, "a loop is not getting to run, and may still write to the variable; call again");
    return TCT_OK;
}

void params_hand_to_hook(struct manager *manager, const struct stop_hook *hook)
{
    ON_EXIT(leave) struct params *params = enter(&manager->runtime);
    size_t at = 0;
    for (struct tct_cycle *cycle;
         (params->list->count > 0 || params->kept) && (cycle = slots_next(&manager->run.cycles, &at));)
        bindings_change_owner(&cycle->params, manager, hook);
}

void params_end_with(struct manager *manager, const void *owner)
{
    if (owner && remove_bindings(manager, NULL, owner))
        await_loops(manager);
}

enum tct_status tct_param_read(struct tct_runtime *runtime, const char *param, void *value, size_t size,
                               struct tct_error *error)
{
    struct param *found = NULL;
    enum tct_status status = find_param(runtime, __func__, param, value, &found, error);
    if (status == TCT_OK)
        status = check_size(found, size, error);
    if (status != TCT_OK)
        return status;
    ON_EXIT(leave) struct params *params = enter(runtime);
    memcpy(value, param_copy(found, atomic_load(&params->present)), size);
    return TCT_OK;
}

enum tct_status tct_param_read_as(struct tct_runtime *runtime, const char *param, void *value,
                                  const struct tct_type_id *type, struct tct_error *error)
{
    struct param *found = NULL;
    const enum tct_status status = find_param_as(runtime, __func__, param, value, type, &found, error);
    return status != TCT_OK ? status : tct_param_read(runtime, param, value, type->size, error);
}

enum tct_status tct_params_get(struct tct_runtime *runtime, enum tct_format format, char **text,
                               struct tct_error *error)
{
    if (!text || (format != TCT_FORMAT_YAML && format != TCT_FORMAT_JSON))
        return FAIL(error, TCT_INVALID, "%s needs a format and a pointer for the text", __func__);
    *text = NULL;
    const enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status != TCT_OK)
        return status;
    return params_print(params_of(runtime), NULL, format, text, error);
}

/* Simulated threads run one at a time, on the caller's own. So the caller can take the values for a loop that is
 * between ticks, and the clock need not move. */
static void offer(struct tct_cycle *cycle, struct params *params)
{
    if (!bindings_offer(&cycle->params, params))
        return;
    if (cycle->runtime->kernel->is_virtual && atomic_load(&cycle->presence) == PRESENCE_INSIDE &&
        cycle_doing(cycle) == DOING_NOTHING)
        bindings_take(&cycle->params, params);
    else
        atomic_store(&cycle->has_new_params, true);
}

static enum tct_status make_change(struct manager *manager, struct params *params, struct setting *setting,
                                   struct tct_error *error)
{
    const enum tct_status status = params_change(params, setting->yaml, setting->who, error);
    if (status == TCT_PENDING && manager_now(manager) >= setting->until_ns)
        return FAIL(error, TCT_BUSY,
                    "nothing was set: loops that are not getting to run are still taking earlier values");
    if (status != TCT_OK)
        return status;
    setting->is_made = true;
    setting->made_ns = manager_now(manager);
    setting->generation = params_generation(params);
    size_t at = 0;
    for (struct tct_cycle *cycle; (cycle = slots_next(&manager->run.cycles, &at));)
        offer(cycle, params);
    return TCT_OK;
}

/* A loop goes inside and then looks at `has_new_params`, and a set stores that and then looks here. So one that is not
 * seen inside takes the values before its next tick. */
static bool is_behind(const struct tct_cycle *cycle, const struct setting *setting)
{
    return !bindings_have_taken(&cycle->params, setting->generation) &&
           atomic_load(&cycle->presence) == PRESENCE_INSIDE;
}

static void name_cycle_behind(const struct tct_cycle *cycle, char *text, size_t size)
{
    const int doing = cycle_doing(cycle);
    if (*cycle_task_name(cycle, doing))
        text_join(text, size, " and ", "cycle \"%s\" (task \"%s\" has not returned)", cycle->config.name,
                  cycle_task_name(cycle, doing));
    else
        text_join(text, size, " and ", "cycle \"%s\" (%s)", cycle->config.name, cycle_doing_text(doing));
}

enum tct_status setting_advance(struct manager *manager, struct setting *setting, struct tct_error *error)
{
    ON_EXIT(leave) struct params *params = enter(&manager->runtime);
    const enum tct_status status = setting->is_made ? TCT_OK : make_change(manager, params, setting, error);
    if (status != TCT_OK)
        return status;
    const int64_t now_ns = manager_now(manager);
    char behind[320] = "";
    size_t at = 0;
    for (struct tct_cycle *cycle; (cycle = slots_next(&manager->run.cycles, &at));) {
        if (!is_behind(cycle, setting))
            continue;
        name_cycle_behind(cycle, behind, sizeof behind);
        const bool is_due = cycle->period_ns > FAST_PERIOD_NS || now_ns - setting->made_ns >= 2 * cycle->period_ns;
        if (is_due && cycle_doing(cycle) == DOING_NOTHING)
            cycle_wake(cycle);
    }
    if (!*behind || now_ns < setting->until_ns)
        return *behind ? TCT_PENDING : TCT_OK;
    return FAIL(error, TCT_STUCK,
                "the values are set, and in force everywhere but in %s, where the old ones last until the tick ends",
                behind);
}

enum tct_status tct_params_set(struct tct_runtime *runtime, const char *yaml, struct tct_error *error)
{
    if (!yaml)
        return FAIL(error, TCT_INVALID, "%s needs a mapping", __func__);
    enum tct_status status = runtime_may_block(runtime, __func__, error);
    if (status == TCT_OK)
        status = runtime_take_turn(runtime, error);
    if (status != TCT_OK)
        return status;
    struct manager *manager = manager_of(runtime);
    const int64_t patience_ns = runtime->stop_timeout_ns + 2 * FAST_PERIOD_NS;
    struct setting setting = {yaml, "the program", .until_ns = manager_now(manager) + patience_ns};
    while ((status = setting_advance(manager, &setting, error)) == TCT_PENDING)
        kernel_pause(runtime->kernel, TCT_FOREVER);
    if (status == TCT_OK && manager->replay && !replay_override(manager->replay, yaml))
        status = FAIL_NO_MEMORY(error);
    runtime_end_turn(runtime);
    return status;
}
