/* Looking among the runtimes whose telemetry this user may read. `previous` is as in struct tct_runtime_entry. */
#ifndef CLI_RUNTIME_LIST_H
#define CLI_RUNTIME_LIST_H

#include <tactus/tactus.h>

struct runtime_list {
    struct tct_runtime_entry entries[100 * (1 + TCT_MAX_PREVIOUS)];
    size_t count; /* 0 after a failure */
};

enum tct_status runtime_list_read(struct runtime_list *list, struct tct_error *error);

/* Gives the name of the only runtime. A live one is preferred, and with `wants_live` no other is taken. Returns
 * TCT_NOT_FOUND if there is none, and TCT_INVALID, with their names in the error, if there are several. */
enum tct_status runtime_list_find_only(unsigned previous, bool wants_live, char name[TCT_NAME_SIZE],
                                       struct tct_error *error);

/* Whether a runtime of that name has left its telemetry, and none is live. */
bool runtime_list_has_ended(const char *name);

#endif
