/* The fault latch, and a fault in words. */
#include "runtime/telemetry/fault.h"

#include "runtime/core/text.h"
#include "runtime/core/util.h"

#include <inttypes.h>
#include <tactus/units.h>

enum {
    LATCHED = 1,
    DRAFT_SHIFT = 1,
    REASON_SHIFT = 8,
    COUNT_SHIFT = 16,
};

const char *tct_fault_reason_name(enum tct_fault_reason reason)
{
#define REASON_NAME(name, text) text,
    static const char *const names[] = {TCT_FAULT_REASONS(REASON_NAME)};
    return (size_t)reason < COUNT_OF(names) ? names[reason] : "unknown";
}

static unsigned draft_of(uint64_t state)
{
    return (uint8_t)state >> DRAFT_SHIFT;
}

/* With every draft taken it gives FAULT_DRAFTS, and the fault then has only its reason. */
static unsigned take_draft(struct fault_latch *latch)
{
    unsigned draft = 0;
    while (draft < FAULT_DRAFTS && (atomic_fetch_or(&latch->drafts_taken, 1U << draft) & 1U << draft))
        draft++;
    return draft;
}

static void give_draft_back(struct fault_latch *latch, unsigned draft)
{
    atomic_fetch_and(&latch->drafts_taken, ~(1U << draft));
}

bool fault_try_latch(struct fault_latch *latch, const struct fault_cause *cause)
{
    uint64_t words[FAULT_CAUSE_WORDS];
    memcpy(words, cause, sizeof words);
    const unsigned draft = take_draft(latch);
    for (size_t i = 0; i < FAULT_CAUSE_WORDS && draft < FAULT_DRAFTS; i++)
        /* Release: a reader that sees this word also sees that the draft's earlier fault was cleared. */
        atomic_store_explicit(&latch->drafts[draft][i], words[i], memory_order_release);

    const uint64_t details = (uint64_t)cause->reason << REASON_SHIFT | draft << DRAFT_SHIFT | LATCHED;
    for (uint64_t state = atomic_load(&latch->state); !(state & LATCHED);)
        if (atomic_compare_exchange_weak_explicit(&latch->state, &state, state + (1U << COUNT_SHIFT) + details,
                                                  memory_order_seq_cst, memory_order_relaxed))
            return true;
    give_draft_back(latch, draft);
    return false;
}

void fault_clear(struct fault_latch *latch)
{
    const uint64_t state = atomic_load(&latch->state);
    atomic_store(&latch->state, state >> COUNT_SHIFT << COUNT_SHIFT);
    give_draft_back(latch, draft_of(state));
}

static void describe(const struct fault_cause *cause, struct tct_fault_info *fault)
{
    *fault = (struct tct_fault_info){.reason = cause->reason, .code = cause->code, .time_ns = cause->time_ns};
    text_format(fault->cycle, sizeof fault->cycle, "%.63s", cause->cycle);
    text_format(fault->task, sizeof fault->task, "%.63s", cause->task);

    char *text = fault->message;
    const size_t size = sizeof fault->message;
    if (*fault->task)
        text_format(text, size, "task \"%s.%s\" ", fault->cycle, fault->task);
    else
        text_format(text, size, *fault->cycle ? "cycle \"%s\" " : "the program %s", fault->cycle);
    const struct tct_duration_text limit = tct_duration_format(cause->amount);
    switch (cause->reason) {
    case TCT_FAULT_WATCHDOG:
        text_append(text, size, "had not %s when the watchdog of %s expired",
                    *fault->task ? "returned" : "ended its tick", limit.text);
        break;
    case TCT_FAULT_MISSES:
        text_append(text, size, "missed %d deadlines in %" PRId64 " ticks", cause->code, cause->amount);
        fault->code = 0;
        break;
    case TCT_FAULT_ERROR:
        text_append(text, size, "returned %d", cause->code);
        break;
    case TCT_FAULT_TIMEOUT:
        text_append(text, size, "has had nothing from its trigger for %s", limit.text);
        break;
    case TCT_FAULT_SYNC:
        text_append(text, size, "has been out of lock for its holdover of %s", limit.text);
        break;
    default:
        text_append(text, size, "called tct_fault with code %d", cause->code);
    }
    text_append(text, size, "%s%.95s", *cause->note ? ": " : "", cause->note);
}

uint64_t fault_read(const struct fault_latch *latch, struct tct_fault_info *fault)
{
    for (;;) {
        const uint64_t state = atomic_load(&latch->state);
        if (!(state & LATCHED) || !fault)
            return state & LATCHED ? state >> COUNT_SHIFT : 0;
        uint64_t words[FAULT_CAUSE_WORDS] = {0};
        for (size_t i = 0; i < FAULT_CAUSE_WORDS && draft_of(state) < FAULT_DRAFTS; i++)
            words[i] = atomic_load_explicit(&latch->drafts[draft_of(state)][i], memory_order_acquire);
        if (atomic_load(&latch->state) != state)
            continue; /* cleared meanwhile, and the draft may have been used again */

        struct fault_cause cause;
        memcpy(&cause, words, sizeof cause);
        cause.reason = (uint8_t)(state >> REASON_SHIFT);
        describe(&cause, fault);
        return state >> COUNT_SHIFT;
    }
}
