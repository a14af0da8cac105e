/* A YAML file as libyaml's tree, within limits that keep any input quick to read or to refuse. */
#ifndef TABLE_DOCUMENT_H
#define TABLE_DOCUMENT_H

#include <tactus/status.h>
#include <yaml.h>

/* On success the document has a root, and the caller deletes it. */
enum tct_status document_load(const char *path, yaml_document_t *document, struct tct_error *error);

/* Sets "path:line:column: cause". The macro returns TCT_BAD_TABLE. */
__attribute__((format(printf, 4, 5))) void document_complain(struct tct_error *error, const char *path,
                                                             yaml_mark_t mark, const char *format, ...);
#define FAIL_AT(error, path, mark, ...) (document_complain(error, path, mark, __VA_ARGS__), TCT_BAD_TABLE)

#endif
