/* Declaring a recording's topics as MCAP schemas and channels. */
#include "record/file/declarations.h"

#include "base/text.h"
#include "data/types/cdr.h"
#include "record/file/names.h"

#include <stdlib.h>

#define OWN_PACKAGE "tactus"
#define BYTES_NAME OWN_PACKAGE "/msg/Bytes"
#define BYTES_DEFINITION "uint8[] data\n"

/* Returns the id of the schema with this name and definition, which it adds if it is new; or 0. */
static uint16_t declare_schema(struct declarations *declarations, struct mcap_writer *file, const char *name,
                               const char *definition)
{
    const size_t size = strlen(name) + strlen(definition) + 2;
    char *key = malloc(size);
    if (!key)
        return 0;
    snprintf(key, size, "%s\n%s", name, definition);
    uint16_t id = (uint16_t)json_integer_value(json_object_get(declarations->schemas, key));
    if (id == 0) {
        id = mcap_writer_add_schema(file, name, "ros2msg", definition);
        json_object_set_new_nocheck(declarations->schemas, key, json_integer(id));
    }
    free(key);
    return id;
}

/* Returns how many times the key has been counted now. */
static json_int_t count_use(json_t *counts, const char *key)
{
    const json_int_t count = json_integer_value(json_object_get(counts, key)) + 1;
    json_object_set_new(counts, key, json_integer(count));
    return count;
}

static uint16_t declare_type(struct declarations *declarations, struct mcap_writer *file, const char *package,
                             const struct tct_type *type)
{
    if (!type)
        return declare_schema(declarations, file, BYTES_NAME, BYTES_DEFINITION);
    char *definition = cdr_definition(type, package);
    const uint16_t id =
        definition ? declare_schema(declarations, file, cdr_type_name(type, package).text, definition) : 0;
    free(definition);
    return id;
}

/* Other readers take a topic's name, and a type's, for its identity. So a name's second use gets a suffix, and its type
 * a package of its own. No channel's name has a slash. */
bool declare_topic(struct declarations *declarations, struct mcap_writer *file, const char *runtime_name,
                   const char *name, const struct tct_type *type)
{
    if (!declarations->topics)
        *declarations = (struct declarations){json_object(), json_object()};
    if (!declarations->topics || !declarations->schemas)
        return false;
    char topic[TOPIC_NAME_SIZE + 16];
    char package[TCT_NAME_SIZE + 16];
    const bool is_own = strncmp(name, OWN_PREFIX, strlen(OWN_PREFIX)) == 0;
    text_format(topic, sizeof topic, "/%s", name);
    text_format(package, sizeof package, "%s", is_own ? OWN_PACKAGE : runtime_name);
    const json_int_t use = count_use(declarations->topics, name);
    if (use > 1) {
        text_append(topic, sizeof topic, "/v%d", (int)use);
        text_append(package, sizeof package, "_v%d", (int)use);
    }
    const uint16_t schema = declare_type(declarations, file, package, type);
    const char *const metadata[] = {
        "offered_qos_profiles",          "",   KEY_TYPE, type ? type->description : "",
        use > 1 ? KEY_TOPIC_NAME : NULL, name, NULL,
    };
    return schema != 0 && mcap_writer_add_channel(file, schema, topic, "cdr", metadata) != 0;
}

void declarations_free(struct declarations *declarations)
{
    json_decref(declarations->topics);
    json_decref(declarations->schemas);
}
