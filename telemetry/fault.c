/* The fault latch, and a fault in words. */
#include "telemetry/fault.h"

#include "base/text.h"
#include "base/util.h"

#include <inttypes.h>
#include <tactus/units.h>

enum {
    LATCHED = 1,
    DRAFT_SHIFT = 1,
    REASON_SHIFT = 8,
    REPEAT_SHIFT = 40,
    COUNT_SHIFT = 16,
    MOST_TRIES = 100,
};

const char *tct_fault_reason_name(enum tct_fault_reason reason)
{
#define REASON_NAME(name, text) text,
    static const char *const names[] = {TCT_FAULT_REASONS(REASON_NAME)};
    return (size_t)reason < COUNT_OF(names) ? names[reason] : "unknown";
}

static uint64_t without_repeats(uint64_t state)
{
    return state & ((UINT64_C(1) << REPEAT_SHIFT) - 1);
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

static bool try_replace(struct fault_latch *latch, uint64_t *state, uint64_t next)
{
    return atomic_compare_exchange_strong_explicit(&latch->state, state, next, memory_order_seq_cst,
                                                   memory_order_seq_cst);
}

bool fault_try_latch(struct fault_latch *latch, const struct fault_cause *cause)
{
    for (uint64_t state = atomic_load(&latch->state);;) {
        if (state & LATCHED) {
            if (try_replace(latch, &state, state + (UINT64_C(1) << REPEAT_SHIFT)))
                return false;
            continue;
        }
        const unsigned draft = take_draft(latch);
        if (draft < FAULT_DRAFTS)
            words_store(latch->drafts[draft], cause, WORDS_IN(*cause));
        const uint64_t details = (uint64_t)cause->reason << REASON_SHIFT | draft << DRAFT_SHIFT | LATCHED;
        if (try_replace(latch, &state, state + (1U << COUNT_SHIFT) + details))
            return true;
        give_draft_back(latch, draft);
    }
}

uint64_t fault_count(uint64_t state)
{
    return without_repeats(state) >> COUNT_SHIFT;
}

uint64_t fault_number(uint64_t state)
{
    /* The count wraps; 0 stays for none. */
    return state & LATCHED ? fault_count(state) + 1 : 0;
}

bool fault_try_clear(struct fault_latch *latch, uint64_t state)
{
    if (!try_replace(latch, &state, fault_count(state) << COUNT_SHIFT))
        return false;
    give_draft_back(latch, draft_of(state));
    return true;
}

/* A thread that was held up here may overwrite a newer copy, and then finds that it has to go round again. */
void fault_publish(const struct fault_latch *latch, struct fault_latch *copy)
{
    uint64_t state;
    do {
        state = without_repeats(atomic_load(&latch->state));
        if ((state & LATCHED) && draft_of(state) < FAULT_DRAFTS) {
            struct fault_cause cause;
            words_load(&cause, latch->drafts[draft_of(state)], WORDS_IN(cause));
            words_store(copy->drafts[draft_of(state)], &cause, WORDS_IN(cause));
        }
        atomic_store(&copy->state, state);
    } while (without_repeats(atomic_load(&latch->state)) != state);
}

static void describe(const struct fault_cause *cause, struct tct_fault_info *fault)
{
    *fault = (struct tct_fault_info){.reason = cause->reason, .code = cause->code, .time_ns = cause->time_ns};
    text_format(fault->cycle, sizeof fault->cycle, "%.63s", cause->cycle);
    text_format(fault->task, sizeof fault->task, "%.63s", cause->task);

    char *text = fault->message;
    const size_t size = sizeof fault->message;
    if (cause->reason == TCT_FAULT_USER && cause->amount == FAULT_AMOUNT_PEER) {
        text_format(text, size, "asked for by %.95s", cause->note);
        return;
    }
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
        text_append(text, size, "has had %s from its trigger for %s",
                    cause->code == FAULT_CODE_BACKLOG ? "only old input" : "nothing", limit.text);
        fault->code = 0;
        break;
    case TCT_FAULT_SYNC:
        text_append(text, size, "has been out of lock for its holdover of %s", limit.text);
        break;
    case TCT_FAULT_CRASH:
        text_append(text, size, "crashed with SIG%s", sigabbrev_np(cause->code) ? sigabbrev_np(cause->code) : "?");
        break;
    case TCT_FAULT_HOST:
        text_append(text, size, "has lost a real-time setting, and cannot get it back");
        break;
    default:
        text_append(text, size, "called tct_fault with code %d", cause->code);
    }
    text_append(text, size, "%s%.95s", *cause->note ? ": " : "", cause->note);
}

uint64_t fault_read(const struct fault_latch *latch, struct tct_fault_info *fault)
{
    for (int tries = 1;; tries++) {
        const uint64_t state = atomic_load(&latch->state);
        if (!(state & LATCHED) || !fault)
            return fault_number(state);
        struct fault_cause cause = {0};
        if (draft_of(state) < FAULT_DRAFTS)
            words_load(&cause, latch->drafts[draft_of(state)], WORDS_IN(cause));
        /* Otherwise it was cleared meanwhile, and the draft may have been used again. */
        const bool is_whole = without_repeats(atomic_load(&latch->state)) == without_repeats(state);
        if (!is_whole && tries < MOST_TRIES)
            continue;
        if (!is_whole)
            cause = (struct fault_cause){0};

        cause.reason = (uint8_t)(state >> REASON_SHIFT);
        describe(&cause, fault);
        return fault_number(state);
    }
}
