/* Commands: dispatched tasks that the table gives a name, a cycle and a type. The list of them never changes while the
 * runtime is open, but a command's cycle can be removed and added again. */
#ifndef DATA_COMMANDS_COMMANDS_H
#define DATA_COMMANDS_COMMANDS_H

#include "base/json.h"
#include "data/types/type.h"
#include "executor/runtime.h"

#include <tactus/task.h>

enum {
    COMMAND_BYTES = 64 << 10 /* the most that a queue's `args` can be */
};

typedef int command_fn(void *context, const void *args, void *result);

struct command {
    struct tct_command_config config; /* its name and its cycle, and nothing else */
    char name[TCT_NAME_SIZE];
    char cycle[TCT_NAME_SIZE];
    struct tct_type *type; /* or NULL */
    pthread_mutex_t lock;
    uint16_t id; /* in the black box */

    /* Written under the lock. A loop reads them without it, only to tell whether a task is this command. */
    _Atomic(command_fn *) run; /* or NULL */
    _Atomic(void *) context;
};

/* What a command gave to tct_refuse. */
struct command_refusal {
    char why[128];
};

extern const struct kind command_kind;

static inline size_t command_size(const struct tct_type *type)
{
    return type ? type_root(type)->size : 0;
}

/* Its function, or NULL, and its context. */
struct tct_task command_task(struct command *command);

/* Returns the next command that goes to that cycle, or NULL. A walk begins with `*at` at 0. */
struct command *commands_next(struct tct_runtime *runtime, const char *cycle, size_t *at);

/* Returns the cycle's command that has this function and context, or NULL. Of several it is the one with the largest
 * type. rt-safe */
const struct command *commands_recognize(struct tct_runtime *runtime, const char *cycle, command_fn *run,
                                         const void *context);

/* Returns TCT_UNBOUND if one of the cycle's commands has no function. */
enum tct_status commands_check_bound(struct tct_runtime *runtime, const char *cycle, struct tct_error *error);

/* The list for tct_peer_describe. */
json_t *commands_describe(struct tct_runtime *runtime);

/* Finds a command and makes the task that it is with these fields. After TCT_OK, free the task's `args`. */
enum tct_status command_prepare(struct tct_runtime *runtime, const char *name, const char *yaml,
                                struct command **command, struct tct_task *task, struct tct_error *error);

/* Dispatches a task to the command's cycle, and puts a refusal into words. */
enum tct_status command_dispatch(struct tct_runtime *runtime, const struct command *command,
                                 const struct tct_task *task, struct tct_error *error);

#endif
