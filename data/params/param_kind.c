/* Parameters, as a kind. */
#include "base/text.h"
#include "data/params/params.h"
#include "data/types/catalog.h"
#include "data/types/spelling.h"
#include "data/types/value.h"
#include "record/box/box.h"
#include "table/keys.h"
#include "telemetry/reports/values.h"

#include <stdlib.h>

#define PARAM(field) offsetof(struct tct_param_config, field)

static const struct key param_keys[] = {
    {"name", KEY_NAME, .offset = PARAM(name)},
    {"type", KEY_TEXT, .offset = PARAM(type)},
    {"bounds", KEY_LIST, PARAM(bounds), .max = TCT_MAX_BOUNDS, .section = &bound_section, PARAM(bound_count),
     .one_for_all = true, .by_name = true},
    {"default", KEY_YAML, .offset = PARAM(default_value)},
    {"min", KEY_YAML, .offset = PARAM(min)},
    {"max", KEY_YAML, .offset = PARAM(max)},
};

static enum tct_status check(const void *config, struct complaint *complaint)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const struct tct_param_config *param = config;
    const struct rule rules[] = {
        {param->name[strspn(param->name, allowed)] || *param->name == '-', param,
         "its name may have only letters, digits, '_' and, after the first, '-'"},
        {!param->type && !param->resolved, param, "needs a type, such as float64"},
    };
    return validate_rules(rules, COUNT_OF(rules), complaint);
}

static size_t longest_message(const struct type_message *message);

/* A request has the text as a JSON string, in which each quote and backslash takes two bytes. */
static size_t longest_item(const struct type_field *field)
{
    if (field->message)
        return longest_message(field->message);
    if (field->element == ELEMENT_STRING)
        return strlen("\\\"\\\"") + field->string_bound * strlen("\\\\u0001");
    if (element_facts[field->element].is_float)
        return field->element == ELEMENT_FLOAT32 ? strlen("-0.000123456789") : strlen("-1.2345678901234567e-308");
    return 3 * field->item_size + 2;
}

static size_t longest_message(const struct type_message *message)
{
    size_t length = strlen("{}");
    for (const struct type_field *field = message->fields; field < message->fields + message->field_count; field++)
        length += strlen(field->name) + strlen("\\\"\\\": []") + field->length * (longest_item(field) + strlen(", "));
    return length;
}

/* Text is never shorter than its value, and a small value has few fields to go through. */
size_t param_longest_text(const char *name, const struct tct_type *type)
{
    const struct type_message *root = type_root(type);
    return strlen(name) + strlen("\\\"\\\": ,\\n") +
           (root->size > PARAMS_TEXT_BYTES ? root->size : longest_message(root));
}

static enum tct_status complain_of(const char *const *field, const char *key, const struct tct_error *cause,
                                   struct complaint *complaint)
{
    return COMPLAIN(complaint, field, "%s: %s", key, cause->message);
}

/* `value` starts as zeros. Free the limits after a failure too. */
static enum tct_status read_values(const struct tct_param_config *config, const struct tct_type *type,
                                   struct limits *limits, void *value, struct complaint *complaint)
{
    struct tct_error cause;
    if (limit_read(type, config->min, &limits->min, &cause) != TCT_OK)
        return complain_of(&config->min, "min", &cause, complaint);
    if (limit_read(type, config->max, &limits->max, &cause) != TCT_OK)
        return complain_of(&config->max, "max", &cause, complaint);
    if (!config->default_value && limits_check(limits, type, "default", value, &cause) != TCT_OK)
        return COMPLAIN(complaint, config, "needs a default, since zero will not do (%s)", cause.message);
    if (config->default_value && (value_from_text(type, "default", config->default_value, value, &cause) != TCT_OK ||
                                  limits_check(limits, type, "default", value, &cause) != TCT_OK))
        return COMPLAIN(complaint, &config->default_value, "%s", cause.message);
    return TCT_OK;
}

static enum tct_status check_with_type(const void *config, const struct tct_type *type, struct complaint *complaint)
{
    const struct tct_param_config *param = config;
    if (param_longest_text(param->name, type) > PARAMS_TEXT_BYTES)
        return COMPLAIN(complaint, &param->type, "its value could take more than %dKiB as text; use a channel for it",
                        PARAMS_TEXT_BYTES >> 10);
    void *value = calloc(1, type_root(type)->size);
    if (!value)
        return COMPLAIN(complaint, param, "out of memory");
    struct limits limits = {0};
    const enum tct_status status = read_values(param, type, &limits, value, complaint);
    limits_free(&limits);
    free(value);
    return status;
}

static json_t *report(const void *bytes)
{
    const struct param_record *record = bytes;
    struct {
        TCT_PARAM_COUNTERS(TCT_COUNTER_FIELD)
    } stats;
    TCT_PARAM_COUNTERS(READ_COUNTER)
    json_t *object = json_object();
    TCT_PARAM_COUNTERS(REPORT_COUNTER)
    return object;
}

static const struct tct_metric metrics[] = {TCT_PARAM_COUNTERS(COUNTER_METRIC){0}};
static const struct record_type record_type = {"parameter", sizeof(struct param_record), report,
                                               .metrics = {"param", "params", "param", .metrics = metrics}};

static size_t region_size(const struct tct_type *type)
{
    return hal_page_round(sizeof(struct param) + PARAM_COPIES * type_root(type)->size);
}

static size_t footprint(const void *config, const struct tct_telemetry_config *telemetry)
{
    (void)telemetry;
    return region_size(((const struct tct_param_config *)config)->resolved);
}

static void open_params(void *state, struct tct_runtime *runtime)
{
    struct params *params = state;
    params->runtime = runtime;
    params->list = kind_items(runtime, &param_kind);
    params->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    event_source_init(&params->refusals, &runtime->events, TCT_EVENT_REJECTION, event_describe_by_text,
                      runtime->telemetry.run->head.name);
    params->refusals.text = "a set of parameters was refused";
}

static void close_params(void *state)
{
    for (struct param *kept = ((struct params *)state)->kept, *next; kept; kept = next) {
        next = kept->next_kept;
        hal_region_unmap(kept->region);
    }
}

struct param *params_name_state(struct params *params, const char *cycle, const char *name, size_t size)
{
    const uint16_t id =
        box_define(params->runtime->box, &(struct box_definition){DEFINES_STATE, name, cycle, .size = size});
    struct param *kept = params->kept;
    while (kept && (kept->id != id || kept->size != size || strcmp(kept->name, name) != 0))
        kept = kept->next_kept;
    struct hal_region region;
    if (kept || hal_region_map(&region, sizeof *kept) != 0)
        return kept;
    kept = region.base;
    *kept = (struct param){.next_kept = params->kept, id, .size = size, .region = region};
    text_copy(kept->name, sizeof kept->name, name);
    (void)params->runtime->kernel->host->region_lock(region);
    return params->kept = kept;
}

static void destroy(void *item)
{
    struct param *param = item;
    if (param->record)
        telemetry_give_back(&param->runtime->telemetry, &param->record->head);
    json_decref(param->declared);
    limits_free(&param->limits);
    type_release(param->type);
    hal_region_unmap(param->region);
}

static enum tct_status fill_in(struct param *param, const struct tct_param_config *config, struct tct_error *error)
{
    struct complaint complaint = {0};
    if (read_values(config, param->type, &param->limits, param_copy(param, 0), &complaint) != TCT_OK)
        return error_pass(error, &complaint.error);
    for (unsigned copy = 1; copy < PARAM_COPIES; copy++)
        memcpy(param_copy(param, copy), param_copy(param, 0), param->size);
    json_t *entry = json_pack("{ss ss? ss? ss?}", "name", param->name, "default", config->default_value, "min",
                              config->min, "max", config->max);
    param->declared = json_with_type(entry, param->type);
    if (!param->declared)
        return FAIL_NO_MEMORY(error);
    struct record *record;
    const enum tct_status status =
        telemetry_add(&param->runtime->telemetry, &record_type, param->name, NULL, &record, error);
    param->record = (struct param_record *)record;
    return status;
}

static enum tct_status create(struct tct_runtime *runtime, const void *given, void **item, struct tct_error *error)
{
    const struct tct_param_config *config = given;
    struct hal_region region;
    const int failure = hal_region_map(&region, region_size(config->resolved));
    if (failure)
        return FAIL_OS(error, failure, "parameter \"%s\": cannot make room for its value", config->name);
    struct param *param = *item = region.base;
    text_copy(param->name, sizeof param->name, config->name);
    param->type = type_retain(config->resolved);
    param->config = (struct tct_param_config){param->name, .resolved = param->type};
    param->size = type_root(param->type)->size;
    param->runtime = runtime;
    param->region = region;
    param->id = box_define(runtime->box,
                           &(struct box_definition){DEFINES_PARAM, param->name, .size = param->size, param->type});
    const enum tct_status status = fill_in(param, config, error);
    if (status != TCT_OK)
        destroy(param);
    return status;
}

static struct item_facts facts(void *item)
{
    struct param *param = item;
    return (struct item_facts){&param->config, .regions = {param->region}};
}

const struct kind param_kind = {
    .section = {"parameter", "under a parameter", SECTION_OF(struct tct_param_config, param_keys), .check = check},
    .plural = "params",
    .typed = {PARAM(type), PARAM(resolved), .bounds = PARAM(bounds), PARAM(bound_count)},
    .check_with_type = check_with_type,
    .footprint = footprint,
    .record = &record_type,
    .state_size = sizeof(struct params),
    .open = open_params,
    .close = close_params,
    .create = create,
    .facts = facts,
    .destroy = destroy,
};

enum tct_status params_find(struct tct_runtime *runtime, const char *name, struct param **param,
                            struct tct_error *error)
{
    *param = kind_find(runtime, &param_kind, name);
    if (*param)
        return TCT_OK;
    kind_no_such_item(runtime, &param_kind, name, error);
    return TCT_NOT_FOUND;
}
