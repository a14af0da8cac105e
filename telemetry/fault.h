/* The fault latch. Whoever finds a fault fills in a draft of its own and then latches it with one compare-and-swap, so
 * a thread that is frozen on the way holds up neither another's fault nor the handler. All of it is rt-safe. */
#ifndef TELEMETRY_FAULT_H
#define TELEMETRY_FAULT_H

#include "telemetry/words.h"

#include <stdatomic.h>
#include <tactus/fault.h>

enum {
    FAULT_CODE_BACKLOG = 1, /* of a timeout whose trigger was not silent, but had only old input */
    FAULT_AMOUNT_PEER = 1,  /* of a user's fault that another process asked for; the note begins with who */
};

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
    FAULT_DRAFTS = 8
};

/* All zeros is armed. */
struct fault_latch {
    _Atomic uint64_t
        state; /* causes since it latched, the faults so far, the reason, the draft, whether it is latched */
    _Atomic uint32_t drafts_taken;
    _Atomic uint64_t drafts[FAULT_DRAFTS][WORDS_IN(struct fault_cause)];
};

/* Acquire: a loop that sees the latch open also sees what tct_rearm did before. Pairs with fault_try_clear. */
static inline bool fault_is_latched(const struct fault_latch *latch)
{
    return atomic_load_explicit(&latch->state, memory_order_acquire) & 1;
}

/* As fault_is_latched, as a word whose lowest bit says so. While that bit is clear, the word changes with
 * each re-arm. */
static inline uint64_t fault_state(const struct fault_latch *latch)
{
    return atomic_load_explicit(&latch->state, memory_order_acquire);
}

/* Returns false if one was latched already. */
bool fault_try_latch(struct fault_latch *latch, const struct fault_cause *cause);

/* Returns the latched fault's number, which differs from its neighbours', or 0 if there is none. `fault` may
 * be NULL. */
uint64_t fault_read(const struct fault_latch *latch, struct tct_fault_info *fault);
uint64_t fault_number(uint64_t state);

/* How many have latched so far, re-armed or not. It wraps. */
uint64_t fault_count(uint64_t state);

/* After any change: brings a copy for other processes up to date. The latch itself stays out of their reach. */
void fault_publish(const struct fault_latch *latch, struct fault_latch *copy);

/* Clears the latch if it is still in this state, which it is not if any cause has come since. */
bool fault_try_clear(struct fault_latch *latch, uint64_t state);

#endif
