/* A setting becomes the variant that says the same: "cycles.servo.rate=2kHz" is {cycles: [{name: servo, rate: 2kHz}]}.
 * So there is one way of merging, and the reader finds most of the mistakes. */
#include "table/setting.h"

#include "base/error.h"
#include "base/text.h"
#include "table/variant.h"

/* The functions that build return a node's index, or 0 after a refusal or without memory. */
struct builder {
    struct layer *layer;
    bool is_refused;
    struct tct_error *error;
};

enum {
    VALUE = 1 /* the index of the value's node */
};

#define REFUSE_WORD(builder, ...)                                                                                      \
    ((builder)->is_refused = true, document_complain((builder)->error, (builder)->layer->label, NO_MARK, __VA_ARGS__), \
     0)

static int add_text(struct builder *builder, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(&builder->layer->document, NULL, (const yaml_char_t *)text, -1, style);
}

static int add_name(struct builder *builder, const char *name)
{
    return add_text(builder, name, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

/* Returns the mapping. */
static int add_pair(struct builder *builder, int mapping, const char *name, int value)
{
    const int key = mapping && value ? add_name(builder, name) : 0;
    return key && yaml_document_append_mapping_pair(&builder->layer->document, mapping, key, value) ? mapping : 0;
}

static int mapping_of(struct builder *builder, const char *name, int value)
{
    const int mapping = yaml_document_add_mapping(&builder->layer->document, NULL, YAML_FLOW_MAPPING_STYLE);
    return add_pair(builder, mapping, name, value);
}

static int list_of(struct builder *builder, int item)
{
    yaml_document_t *document = &builder->layer->document;
    const int list = item ? yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE) : 0;
    return list && yaml_document_append_sequence_item(document, list, item) ? list : 0;
}

/* In each of these, `path` is what is left of the setting's path, or NULL at its end. */
static int build_value(struct builder *builder, const struct key *key, char *path);

static int build_section(struct builder *builder, const struct section *section, char *path)
{
    const char *name = strsep(&path, ".");
    const struct key *key = section_find(section, name);
    if (is_users_key(name))
        return REFUSE_WORD(builder, "Tactus does not read \"%s\", so setting it would change nothing", name);
    if (word_matches(name, EXTENDS_KEY) || (key && key->type == KEY_VERSION))
        return REFUSE_WORD(builder, "\"%s\" can be given only in a file", name);
    if (key && key == section->keys && key->type == KEY_NAME)
        return REFUSE_WORD(builder, "a %s cannot be renamed; remove it, and add another", section->noun);
    return mapping_of(builder, name, build_value(builder, key, path));
}

/* For a setting that ends at an item, as "params.kp=70" does, and gives it neither keys nor null. */
static int refuse_bare_item(struct builder *builder, const struct section *section, const char *name)
{
    char keys[400] = "";
    for (size_t i = 1; i < section->key_count; i++)
        text_join(keys, sizeof keys, ", ", "%s", section->keys[i].name);
    return REFUSE_WORD(builder, "name one of the %s's keys, as in %s.KEY=VALUE; they are %s", section->noun, name,
                       keys);
}

static int build_entry(struct builder *builder, const struct section *section, char *path)
{
    if (section->is_pair && section->keys[1].type != KEY_LIST) /* nothing is under it, so its name may have dots */
        return mapping_of(builder, path, VALUE);
    const char *name = strsep(&path, ".");
    const yaml_node_t *value = layer_node(builder->layer, VALUE);
    if (!path && !section->is_pair && value->type != YAML_MAPPING_NODE && !node_is_null(value))
        return refuse_bare_item(builder, section, name);
    if (!path || section->is_pair)
        return mapping_of(builder, name, build_value(builder, &section->keys[1], path));
    return mapping_of(builder, name, build_section(builder, section, path));
}

static int build_item(struct builder *builder, const struct section *section, char *path)
{
    const char *name = strsep(&path, ".");
    const yaml_node_t *value = layer_node(builder->layer, VALUE);
    int item = VALUE;
    if (path)
        item = build_section(builder, section, path);
    else if (node_is_null(value))
        item = mapping_of(builder, edit_keys[EDIT_REMOVE], add_name(builder, "true"));
    else if (value->type != YAML_MAPPING_NODE)
        return refuse_bare_item(builder, section, name);
    return list_of(builder, add_pair(builder, item, section->keys[0].name, add_name(builder, name)));
}

static int build_field(struct builder *builder, const struct key *key, char *path)
{
    if (strlen(path) > MAX_SCALAR_BYTES)
        return REFUSE_WORD(builder, "the field's name is longer than the limit of %d bytes", MAX_SCALAR_BYTES);
    const char *name = strsep(&path, ".");
    if (*name >= '0' && *name <= '9')
        return REFUSE_WORD(builder, "a list is replaced as a whole, so give all of it, as in [1, 2, 3]");
    return mapping_of(builder, name, build_value(builder, key, path));
}

/* `key` is NULL if the section has none of that name. */
static int build_value(struct builder *builder, const struct key *key, char *path)
{
    if (!path)
        return VALUE;
    if (key && key->type == KEY_SECTION)
        return build_section(builder, key->section, path);
    if (key && key->type == KEY_LIST)
        return (key->by_name ? build_entry : build_item)(builder, key->section, path);
    if (key && key->type == KEY_YAML)
        return build_field(builder, key, path);
    return mapping_of(builder, path, VALUE); /* which the reader refuses */
}

/* A value that starts with a bracket, a brace or a quote is YAML. Any other is a scalar as it stands, so that
 * "type=float64[12]" needs no quotes of its own. */
static int parse_value(struct builder *builder, const char *text)
{
    yaml_document_t *document = &builder->layer->document;
    struct tct_error cause;
    if (!*text)
        return REFUSE_WORD(builder, "there is no value; write null to remove the table's");
    if (!strchr("[{\"'", *text))
        return yaml_document_initialize(document, NULL, NULL, NULL, 1, 1)
                   ? add_text(builder, text, YAML_PLAIN_SCALAR_STYLE)
                   : 0;
    if (document_parse("the value", text, document, &cause) != TCT_OK)
        return cause.status == TCT_NO_MEMORY ? 0 : REFUSE_WORD(builder, "%s", cause.message);
    /* Only an empty string in quotes leaves the document without a root. */
    return yaml_document_get_root_node(document) ? VALUE : add_name(builder, "");
}

static char *trim(char *text)
{
    for (char *end = strchr(text, '\0'); end > text && end[-1] == ' ';)
        *--end = '\0';
    return text + strspn(text, " ");
}

static int build(struct builder *builder, const struct section *root, char *word)
{
    if (!text_is_printable(word))
        return REFUSE_WORD(builder, "this is not printable UTF-8");
    char *path = trim(strsep(&word, "="));
    if (!word || !*path)
        return REFUSE_WORD(builder, "a setting is KEY=VALUE, as in cycles.servo.rate=2kHz");
    if (!parse_value(builder, trim(word)))
        return 0;
    struct layer *layer = builder->layer;
    layer->value_nodes = (int)(layer->document.nodes.top - layer->document.nodes.start);
    return build_section(builder, root, path);
}

enum tct_status setting_parse(struct layer *layer, const struct section *root, const char *word,
                              struct tct_error *error)
{
    struct builder builder = {layer, .error = error};
    char *copy = strdup(word);
    layer->root = copy ? build(&builder, root, copy) : 0;
    free(copy);
    if (layer->root)
        return TCT_OK;
    return builder.is_refused ? TCT_BAD_TABLE : FAIL_NO_MEMORY(error);
}
