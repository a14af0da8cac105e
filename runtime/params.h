/* Parameters and a runtime's cycles: binding variables, and seeing a set through until it is in force. None of this
 * takes the manager's lock, so it works from hooks, and while a start or a stop is held up. */
#ifndef RUNTIME_PARAMS_H
#define RUNTIME_PARAMS_H

#include "runtime/manager.h"

/* A set that is under way. The caller fills in the first three. */
struct setting {
    const char *yaml;
    const char *who;
    int64_t until_ns;
    bool is_made;
    int64_t made_ns;
    uint64_t generation;
};

/* Takes it as far as it can go without waiting. Returns TCT_PENDING, or else the result of tct_params_set. */
enum tct_status setting_advance(struct manager *manager, struct setting *setting, struct tct_error *error);

/* A binding that a start hook makes is the manager's own until that hook returns. Then it passes to the task's stop
 * hook, and ends before that runs. */
void params_hand_to_hook(struct manager *manager, const struct stop_hook *hook);
void params_end_with(struct manager *manager, const void *owner);

#endif
