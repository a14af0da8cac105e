/* Changing, logging and printing parameters' values. */
#include "base/error.h"
#include "base/text.h"
#include "data/params/params.h"
#include "data/types/scalar.h"
#include "data/types/value.h"
#include "record/box/box.h"

#include <stdlib.h>

enum {
    LINE_BYTES = 280,
    VALUE_BYTES = 72, /* of a value in a line, so that the line has room for two */
    MOST_NUMBER_LINES = 16,
};

/* A set that is under way. */
struct change {
    struct params *params;
    const char *who;
    unsigned from, to; /* the present copy, and the spare one */
};

/* Returns PARAM_COPIES if loops are reading all the others. */
static unsigned find_spare_copy(struct params *params)
{
    unsigned copy = 0;
    while (copy < PARAM_COPIES &&
           (copy == atomic_load(&params->present) || !readers_have_left(readers_look(&params->readers[copy]))))
        copy++;
    return copy;
}

static size_t place_of(const struct params *params, const struct param *param)
{
    size_t at = 0;
    while (slots_next(params->list, &at) != param)
        continue;
    return at - 1;
}

/* Fills in the spare copy. */
static enum tct_status stage(const struct change *change, const char *yaml, struct tct_error *error)
{
    size_t at = 0;
    for (struct param *param; (param = slots_next(change->params->list, &at));) {
        memcpy(param_copy(param, change->to), param_copy(param, change->from), param->size);
        param->versions[change->to] = param->versions[change->from];
    }
    return params_parse(change->params, yaml, change->to, error);
}

struct value_text {
    char text[VALUE_BYTES + 1];
    bool is_cut;
};

/* Returns YAML to free, or NULL. */
static char *print_value(struct param *param, unsigned copy)
{
    return value_to_text(param->type, param_copy(param, copy), TCT_FORMAT_YAML);
}

static struct value_text spell_value(struct param *param, unsigned copy)
{
    char *text = print_value(param, copy);
    struct value_text spelled = {.is_cut = !text || strlen(text) > VALUE_BYTES};
    text_format(spelled.text, sizeof spelled.text, "%.*s%s", spelled.is_cut ? VALUE_BYTES - 3 : VALUE_BYTES,
                text ? text : "", spelled.is_cut ? "..." : "");
    free(text);
    return spelled;
}

static void log_values(const struct change *change, const struct param *param, const char *path, const char *old,
                       const char *new)
{
    char for_all[LINE_BYTES];
    char for_owner[LINE_BYTES];
    text_format(for_all, sizeof for_all, "%s set %s", change->who, param->name);
    text_format(for_owner, sizeof for_owner, "%s set %.120s from %s to %s", change->who, path, old, new);
    runtime_log_values(change->params->runtime, for_all, for_owner);
}

struct number_log {
    const struct change *change;
    struct param *param;
    int lines;
};

static enum tct_status log_number(void *context, const char *path, enum element element, size_t offset)
{
    struct number_log *log = context;
    const char *old = param_copy(log->param, log->change->from) + offset;
    const char *new = param_copy(log->param, log->change->to) + offset;
    if (memcmp(old, new, element_facts[element].size) == 0)
        return TCT_OK;
    log_values(log->change, log->param, path, scalar_format(element, old, TCT_FORMAT_YAML).text,
               scalar_format(element, new, TCT_FORMAT_YAML).text);
    return ++log->lines < MOST_NUMBER_LINES ? TCT_OK : TCT_FULL;
}

/* The beginning of a long value may not show what changed, so the numbers that did get lines of their own. */
static void log_change(const struct change *change, struct param *param)
{
    const struct value_text old = spell_value(param, change->from);
    const struct value_text new = spell_value(param, change->to);
    log_values(change, param, param->name, old.text, new.text);
    if (old.is_cut || new.is_cut)
        value_walk_numbers(param->type, param->name, param_copy(param, change->to), log_number,
                           &(struct number_log){change, param, 0});
}

void param_tell_box(struct param *param, unsigned copy, enum entry_kind kind)
{
    const struct tct_runtime *runtime = param->runtime;
    if (runtime->box)
        box_put_bytes(runtime->box,
                      (struct entry){.id = param->id, .kind = (uint8_t)kind, .time_ns = kernel_now(runtime->kernel)},
                      param_copy(param, copy), param->size);
}

void params_tell_box(struct params *params)
{
    size_t at = 0;
    for (struct param *param; (param = slots_next(params->list, &at));)
        param_tell_box(param, atomic_load(&params->present), ENTRY_SETTING);
}

static void commit(const struct change *change)
{
    struct params *params = change->params;
    const uint64_t generation = params_generation(params) + 1;
    bool has_changed = false;
    size_t at = 0;
    for (struct param *param; (param = slots_next(params->list, &at));) {
        if (memcmp(param_copy(param, change->to), param_copy(param, change->from), param->size) == 0)
            continue;
        has_changed = true;
        param->versions[change->to] = generation;
        counter_add(&param->record->changes, 1);
        log_change(change, param);
        param_tell_box(param, change->to, ENTRY_CHANGE);
    }
    if (!has_changed)
        return;
    params->generations[change->to] = generation;
    atomic_store(&params->present, change->to); /* publishes the copy; pairs with the loads in enter_present_copy */
}

static void log_refusal(const struct change *change, const struct tct_error *refusal)
{
    char for_all[LINE_BYTES];
    char for_owner[LINE_BYTES];
    text_format(for_all, sizeof for_all, "%s was refused a set of parameters", change->who);
    text_format(for_owner, sizeof for_owner, "%s: %s", for_all, refusal->message);
    runtime_log_values(change->params->runtime, for_all, for_owner);
    event_raise(&change->params->refusals, &(struct occurrence){.status = refusal->status});
}

enum tct_status params_change(struct params *params, const char *yaml, const char *who, struct tct_error *error)
{
    struct change change = {params, who, atomic_load(&params->present), .to = find_spare_copy(params)};
    if (change.to == PARAM_COPIES)
        return TCT_PENDING;
    struct tct_error refusal = {0};
    if (stage(&change, yaml, &refusal) == TCT_OK)
        commit(&change);
    else
        log_refusal(&change, &refusal);
    return error_pass(error, &refusal);
}

json_t *params_describe(struct params *params)
{
    json_t *list = json_array();
    size_t at = 0;
    pthread_mutex_lock(&params->lock);
    for (struct param *param; (param = slots_next(params->list, &at));) {
        char *value = print_value(param, atomic_load(&params->present));
        list = json_with_item(list, json_with(json_copy(param->declared), "value", json_string(value)));
        free(value);
    }
    pthread_mutex_unlock(&params->lock);
    return list;
}

struct choice {
    struct param *each[SLOTS_LIMIT];
    size_t count;
};

/* A name that is repeated counts once. */
static enum tct_status choose(const struct params *params, const json_t *names, struct choice *choice,
                              struct tct_error *error)
{
    struct param *param;
    for (size_t at = 0; json_array_size(names) == 0 && (param = slots_next(params->list, &at));)
        choice->each[choice->count++] = param;
    bool is_chosen[SLOTS_LIMIT] = {0};
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (params_find(params->runtime, name ? name : "", &param, error) != TCT_OK)
            return TCT_NOT_FOUND;
        if (!is_chosen[place_of(params, param)])
            choice->each[choice->count++] = param;
        is_chosen[place_of(params, param)] = true;
    }
    return TCT_OK;
}

enum tct_status params_print(struct params *params, const json_t *names, enum tct_format format, char **text,
                             struct tct_error *error)
{
    struct choice choice = {0};
    if (choose(params, names, &choice, error) != TCT_OK)
        return TCT_NOT_FOUND;
    size_t length;
    FILE *out = open_memstream(text, &length);
    if (!out)
        return FAIL_NO_MEMORY(error);
    const bool is_json = format == TCT_FORMAT_JSON;
    const bool has_braces = is_json || choice.count == 0;
    fputs(has_braces ? "{" : "", out);
    pthread_mutex_lock(&params->lock);
    for (size_t i = 0; i < choice.count; i++) {
        struct param *param = choice.each[i];
        if (i > 0)
            fputs(is_json ? ", " : "\n", out);
        fprintf(out, is_json ? "\"%s\": " : "%s: ", param->name);
        value_print_unwrapped(param->type, param_copy(param, atomic_load(&params->present)), format, out);
    }
    pthread_mutex_unlock(&params->lock);
    fputs(has_braces ? "}" : "", out);
    const bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return TCT_OK;
    free(*text);
    *text = NULL;
    return FAIL_NO_MEMORY(error);
}
