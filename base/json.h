/* Building and writing JSON. Each builder takes its arguments over and gives the container back, or NULL if either
 * was NULL or memory ran out. So a failure anywhere in a document is noticed once, when it is written. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>
#include <tactus/status.h>

json_t *json_with(json_t *object, const char *key, json_t *value);
json_t *json_with_all(json_t *object, json_t *members);
json_t *json_with_item(json_t *array, json_t *item);

/* Writes the document and a newline, flushes, and frees the document. */
enum tct_status json_write(json_t *document, FILE *out);

#endif
