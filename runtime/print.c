/* The values in effect, printed by the schema: as JSON with plain integers, or as YAML that is itself a table. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cycle/table/defaults.h"
#include "cycle/table/schema.h"
#include "runtime/plan.h"

#include <yaml.h>

static json_t *section_json(const struct section *section, const void *object, bool spelled);

static json_t *list_json(const struct key *key, const void *object, bool spelled)
{
    const struct list list = key_get_list(key, object);
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        array = json_with_item(array, section_json(key->section, list.items + i * key->section->size, spelled));
    return array;
}

static bool has_values(const struct section *section, const void *object)
{
    const struct key *first = section->keys; /* which has a default wherever the section is in effect */
    return first->type == KEY_SECTION || key_get(first, object, &(int64_t){0});
}

/* Null for a key that has no value in effect. */
static json_t *value_json(const struct key *key, const void *object, bool spelled)
{
    if (key->type == KEY_VERSION)
        return json_integer(TABLE_VERSION);
    if (key->type == KEY_NAME || key->type == KEY_CPUS)
        return json_pack("s?", *(const char *const *)key_field(key, object));
    if (key->type == KEY_SECTION && !has_values(key->section, key_field(key, object)))
        return json_null();
    if (key->type == KEY_SECTION)
        return section_json(key->section, key_field(key, object), spelled);
    if (key->type == KEY_LIST)
        return list_json(key, object, spelled);

    int64_t value;
    if (!key_get(key, object, &value))
        return json_null();
    if (key->type == KEY_FLAG)
        return json_boolean(value);
    if (key_word(key, value))
        return json_string(key_word(key, value));
    return spelled ? json_string(quantity_format(key->quantity, value).text) : json_integer(value);
}

static json_t *section_json(const struct section *section, const void *object, bool spelled)
{
    static const char *const suffixes[] = {[QUANTITY_COUNT] = "",
                                           [QUANTITY_DURATION] = "_ns",
                                           [QUANTITY_RATE] = "_uhz",
                                           [QUANTITY_SIZE] = "_bytes",
                                           [QUANTITY_RATIO] = "_ppb"};
    json_t *members = json_object();
    for (const struct key *key = section->keys; key < section->keys + section->key_count; key++) {
        char name[TCT_NAME_SIZE];
        text_format(name, sizeof name, "%s%s", key->name, spelled ? "" : suffixes[key->quantity]);
        json_t *value = value_json(key, object, spelled);
        if (!spelled || !json_is_null(value))
            members = json_with(members, name, value);
    }
    return members;
}

static int add_scalar(yaml_document_t *document, const char *text)
{
    bool reads_as_null = word_matches(text, "null") || word_matches(text, "~");
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    reads_as_null ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

/* Gives the new node, or 0. A mapping with nothing nested in it goes on one line. */
static int add_node(yaml_document_t *document, json_t *value)
{
    const char *name;
    size_t index;
    json_t *member;
    if (json_is_array(value)) {
        int list = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        json_array_foreach(value, index, member) {
            int item = list ? add_node(document, member) : 0;
            list = item && yaml_document_append_sequence_item(document, list, item) ? list : 0;
        }
        return list;
    }
    if (json_is_object(value)) {
        bool flat = true;
        json_object_foreach(value, name, member)
            flat &= !json_is_array(member) && !json_is_object(member);
        int map = yaml_document_add_mapping(document, NULL, flat ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
        json_object_foreach(value, name, member) {
            int key = map ? add_scalar(document, name) : 0;
            int item = key ? add_node(document, member) : 0;
            map = item && yaml_document_append_mapping_pair(document, map, key, item) ? map : 0;
        }
        return map;
    }
    char literal[32] = "";
    if (!json_is_string(value))
        json_dumpb(value, literal, sizeof literal - 1, JSON_ENCODE_ANY);
    return add_scalar(document, json_is_string(value) ? json_string_value(value) : literal);
}

/* Frees `values`. */
static enum tct_status write_yaml(json_t *values, FILE *out)
{
    yaml_document_t document;
    yaml_emitter_t emitter;
    enum tct_status status = TCT_NO_MEMORY;
    if (values && yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1)) {
        if (add_node(&document, values) && yaml_emitter_initialize(&emitter)) {
            yaml_emitter_set_output_file(&emitter, out);
            yaml_emitter_set_unicode(&emitter, 1);
            yaml_emitter_set_width(&emitter, -1);
            status = yaml_emitter_dump(&emitter, &document) && fflush(out) == 0 ? TCT_OK : TCT_IO_ERROR;
            yaml_emitter_delete(&emitter);
        }
        yaml_document_delete(&document);
    }
    json_decref(values);
    return status;
}

struct effective {
    struct tct_cycle_config cycles[TCT_MAX_CYCLES];
    struct tct_low_latency_config low_latency[TCT_MAX_LOW_LATENCY];
    struct tct_channel_config channels[TCT_MAX_CHANNELS];
    struct tct_gpu_config gpus[TCT_MAX_GPUS];
    struct tct_stage_config stages[TCT_MAX_STAGES];
    struct tct_task_config tasks[];
};

static json_t *effective_json(const struct tct_table *table, const struct plan *plan, bool spelled)
{
    size_t task_count = 0;
    for (size_t c = 0; c < table->cycle_count; c++)
        task_count += table->cycles[c].task_count;
    struct effective *effective = malloc(sizeof *effective + task_count * sizeof *effective->tasks);
    if (!effective)
        return NULL;

    struct tct_task_config *next_task = effective->tasks;
    for (size_t c = 0; c < table->cycle_count; c++) {
        struct tct_cycle_config *cycle = &effective->cycles[c];
        *cycle = cycle_with_defaults(&table->cycles[c]);
        cycle->tasks = next_task;
        for (size_t t = 0; t < cycle->task_count; t++)
            *next_task++ = task_with_defaults(&table->cycles[c].tasks[t]);
        cycle->priority = plan->placements[c].priority;
        cycle->cpu = (struct tct_optional)TCT_GIVEN(plan->placements[c].cpu);
    }

    struct tct_table whole = table_with_defaults(table);
    whole.cycles = effective->cycles;
    whole.low_latency = effective->low_latency;
    for (size_t i = 0; i < table->low_latency_count; i++)
        effective->low_latency[i] = low_latency_with_defaults(&table->low_latency[i]);
    whole.channels = effective->channels;
    for (size_t i = 0; i < table->channel_count; i++)
        effective->channels[i] = channel_with_defaults(&table->channels[i]);
    whole.gpus = effective->gpus;
    for (size_t i = 0; i < table->gpu_count; i++)
        effective->gpus[i] = gpu_with_defaults(&table->gpus[i]);
    whole.stages = effective->stages;
    for (size_t i = 0; i < table->stage_count; i++)
        effective->stages[i] = stage_with_defaults(&table->stages[i]);
    json_t *values = section_json(&table_section, &whole, spelled);
    free(effective);
    return values;
}

enum tct_status tct_table_print(const struct tct_table *table, enum tct_format format, FILE *out,
                                struct tct_error *error)
{
    if (!table || !out)
        return FAIL(error, TCT_INVALID, "%s needs a table and a stream", __func__);
    struct plan plan;
    enum tct_status status = plan_make(table, __func__, &plan, error);
    if (status != TCT_OK)
        return status;

    json_t *values = effective_json(table, &plan, format == TCT_FORMAT_YAML);
    status = format == TCT_FORMAT_YAML ? write_yaml(values, out) : json_write(values, out);
    if (status != TCT_OK)
        error_set(error, status, status == TCT_IO_ERROR ? errno : ENOMEM, "cannot print the table");
    return status;
}
