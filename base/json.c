/* Building and writing JSON. */
#include "base/json.h"

static json_t *kept_unless(int failed, json_t *container)
{
    if (failed)
        json_decref(container);
    return failed ? NULL : container;
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
    return kept_unless(json_object_set_new(object, key, value), object);
}

json_t *json_with_all(json_t *object, json_t *members)
{
    return kept_unless(json_object_update_new(object, members), object);
}

json_t *json_with_item(json_t *array, json_t *item)
{
    return kept_unless(json_array_append_new(array, item), array);
}

enum tct_status json_write(json_t *document, FILE *out)
{
    if (!document)
        return TCT_NO_MEMORY;
    bool written = json_dumpf(document, out, JSON_INDENT(2)) == 0 && fputc('\n', out) != EOF && fflush(out) == 0;
    json_decref(document);
    return written ? TCT_OK : TCT_IO_ERROR;
}
