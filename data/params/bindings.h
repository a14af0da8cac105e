/* The variables of one cycle that are tied to parameters, and its kept state.
 *
 * From a cycle's launch until it is at rest again only its loop writes to them, between ticks. At rest, whoever sets a
 * parameter does. The parameters' lock orders the change from one to the other. */
#ifndef DATA_PARAMS_BINDINGS_H
#define DATA_PARAMS_BINDINGS_H

#include "data/params/params.h"

struct param_binding {
    _Atomic(void *) variable; /* NULL while this slot is free; storing it publishes the rest */
    struct param *param;
    uint64_t version;  /* of the value that the variable has */
    const void *owner; /* with which it ends, or NULL */
};

/* All zeros has none, and is at rest. */
struct param_bindings {
    _Atomic uint64_t taken; /* the variables have this generation's values */
    uint64_t wanted;        /* the latest generation that changed one of them; under the lock, as is the next */
    bool is_launched;
    _Atomic size_t used;
    _Atomic uint32_t additions;
    struct param_binding each[TCT_MAX_PARAMS];
};

/* Brings the variables up to date. For whoever may write to them. rt-safe */
void bindings_take(struct param_bindings *bindings, struct params *params);

/* Calls `visit` for each variable, which stays bound meanwhile. For whoever may write to them. rt-safe */
typedef void bindings_visit_fn(void *context, struct param *param, void *variable);
void bindings_visit(struct param_bindings *bindings, struct params *params, bindings_visit_fn *visit, void *context);

/* These two take the lock. Coming to rest ends every binding that has an owner, since all tasks have stopped. */
void bindings_launch(struct param_bindings *bindings, struct params *params);
void bindings_rest(struct param_bindings *bindings, struct params *params);

/* After bindings_remove, and without the lock: returns false if a loop may still write to the variable at `until_ns`.
 */
bool bindings_await_loops(struct params *params, int64_t until_ns);

/* The rest needs the lock. */

/* Gives the variable the present value. Returns false if there is no room. */
bool bindings_add(struct param_bindings *bindings, struct params *params, struct param *param, void *variable,
                  const void *owner);

/* Returns a binding to a parameter whose variable shares any of these bytes, or NULL. */
const struct param_binding *bindings_find_overlap(const struct param_bindings *bindings, const void *variable,
                                                  size_t size);

/* Ends the bindings of a variable, or with NULL for that those of an owner. Returns whether there were any. */
bool bindings_remove(struct param_bindings *bindings, const void *variable, const void *owner);

/* The first ends the binding of the kept state with that name, if there is one. The second adds up all but that. */
void bindings_remove_state(struct param_bindings *bindings, const char *name);
size_t bindings_state_bytes(const struct param_bindings *bindings, const char *but);

void bindings_change_owner(struct param_bindings *bindings, const void *owner, const void *heir);

/* After a set. Returns true if the cycle's loop has something to take. */
bool bindings_offer(struct param_bindings *bindings, struct params *params);

/* Whether the variables have all that was set up to that generation. */
static inline bool bindings_have_taken(const struct param_bindings *bindings, uint64_t generation)
{
    const uint64_t taken = atomic_load(&bindings->taken);
    return taken >= generation || taken >= bindings->wanted;
}

#endif
