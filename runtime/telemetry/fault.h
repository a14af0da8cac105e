/* The fault latch. Whoever finds a fault fills in a draft of its own and then latches it with one compare-and-swap, so
 * a thread that is frozen on the way holds up neither another's fault nor the handler. All of it is rt-safe. */
#ifndef RUNTIME_TELEMETRY_FAULT_H
#define RUNTIME_TELEMETRY_FAULT_H

#include <stdatomic.h>
#include <tactus/fault.h>

struct fault_cause {
    enum tct_fault_reason reason;
    int code;
    int64_t time_ns;
    int64_t amount; /* the limit that was passed */
    char cycle[TCT_NAME_SIZE];
    char task[TCT_NAME_SIZE];
    char note[96];
};

enum {
    FAULT_DRAFTS = 8,
    FAULT_CAUSE_WORDS = sizeof(struct fault_cause) / sizeof(uint64_t),
};

/* All zeros is armed. */
struct fault_latch {
    _Atomic uint64_t state; /* the faults so far, then the reason, the draft and whether one is latched */
    _Atomic uint32_t drafts_taken;
    _Atomic uint64_t drafts[FAULT_DRAFTS][FAULT_CAUSE_WORDS];
};

/* Acquire: a loop that sees the latch open also sees what tct_rearm did before. Pairs with fault_clear. */
static inline bool fault_is_latched(const struct fault_latch *latch)
{
    return atomic_load_explicit(&latch->state, memory_order_acquire) & 1;
}

/* Gives false if one was latched already. */
bool fault_try_latch(struct fault_latch *latch, const struct fault_cause *cause);

/* Gives the latched fault's number, from 1, or 0 if there is none. `fault` may be NULL. */
uint64_t fault_read(const struct fault_latch *latch, struct tct_fault_info *fault);

/* For one thread at a time, while a fault is latched. */
void fault_clear(struct fault_latch *latch);

#endif
