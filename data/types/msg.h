/* ROS 2's .msg files: reading one, and finding one by its message's name. */
#ifndef DATA_TYPES_MSG_H
#define DATA_TYPES_MSG_H

#include "data/types/catalog.h"

struct builtin_message {
    const char *name;
    const char *text;
};

extern const struct builtin_message builtin_messages[];
extern const size_t builtin_message_count;

/* `name` is a valid "package/msg/Name". `path` is NULL for a built-in message, and else a refusal reads
 * "path:line:column: cause". The text need not end in a terminator. The result is for definition_free. */
enum tct_status msg_read(const char *name, const char *path, const char *text, size_t size,
                         struct definition **definition, struct tct_error *error);

/* Looks in the catalog's directories, then among the built-in messages, and then under AMENT_PREFIX_PATH. */
enum tct_status msg_find(const struct catalog *catalog, const char *name, struct definition **definition,
                         struct tct_error *error);

/* The built-in message that a name without its package, or in the wrong case, may stand for, or NULL. */
const char *msg_with_own_name(const char *name);

#endif
