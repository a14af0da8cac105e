/* The way by which a replayed task's calls are recorded, and in a replay answered from the recording. A thread has a
 * journal only while it is in such a task, or in a command of its cycle. All of it is rt-safe. */
#ifndef BASE_JOURNAL_H
#define BASE_JOURNAL_H

#include "base/context.h"
#include "base/util.h"

#include <tactus/channel.h>

/* X(name, number, what it is in a sentence). These numbers and the next are in recordings. */
#define JOURNAL_CALLS(X)                               \
    X(CALL_NOW, 1, "tct_now")                          \
    X(CALL_FAULT, 2, "tct_fault")                      \
    X(CALL_FAULT_READ, 3, "tct_fault_read")            \
    X(CALL_STOP_IS_PENDING, 4, "tct_stop_is_pending")  \
    X(CALL_DISPATCH, 5, "a dispatch")                  \
    X(CALL_SUBMIT, 6, "a submission to the pool")      \
    X(CALL_STATS, 7, "a function that reads counters") \
    X(CALL_SPEND, 8, "tct_sim_spend")                  \
    X(CALL_REQUEST_STOP, 9, "tct_request_stop")        \
    X(CALL_SYNC_REPORT, 10, "tct_sync_report")

/* What a recording cannot bring back. X(name, number, what follows the name of the task or the cycle). */
#define JOURNAL_OMISSIONS(X)                                                                                      \
    X(OMITTED_DISPATCH, 1, "ran a dispatched task that is no command, and replay cannot repeat that")             \
    X(OMITTED_FUTURE, 2, "looked at a future, and a future's result is not recorded")                             \
    X(OMITTED_PEER, 3, "used a channel of a peer or of another runtime; give the table that channel with `from`") \
    X(OMITTED_SIZE, 4, "used a value that is too large for the black box; raise `record.memory`")                 \
    X(OMITTED_REBIND, 5, "was given another function while it was being recorded")

#define JOURNAL_ENUMERATOR(name, number, text) name = (number),
enum journal_call {
    JOURNAL_CALLS(JOURNAL_ENUMERATOR)
};
enum journal_omission {
    JOURNAL_OMISSIONS(JOURNAL_ENUMERATOR)
};
#undef JOURNAL_ENUMERATOR

enum {
    JOURNAL_MOST_READINGS = 64 /* of the clock in one run of a task, so that one which spins does not flood the box */
};

struct journal_write {
    const void *value;
    int64_t time_ns;
    bool is_dated; /* the task gave that time */
    bool is_lent;  /* the value is in the place that the writer has lent */
};

struct journal {
    enum tct_status (*read)(struct journal *journal, struct tct_reader *reader, const void **value,
                            struct tct_sample *sample);
    /* A replay gives a value that is not dated the time that it had. */
    enum tct_status (*write)(struct journal *journal, struct tct_writer *writer, struct journal_write *write);
    void (*answer)(struct journal *journal, enum journal_call call, void *answer, size_t size);
    void (*omit)(struct journal *journal, enum journal_omission omission);
    const struct box *box; /* it records the writes to that one's channels itself */
    bool is_replaying;
};

/* For the end of a public call whose result can differ from run to run. In a replay it replaces that result. */
static inline void journal_answer(enum journal_call call, void *answer, size_t size)
{
    if (UNLIKELY(thread_context.journal))
        thread_context.journal->answer(thread_context.journal, call, answer, size);
}

/* The same for a status. If that is TCT_OK, `result` goes with it, unless it is NULL. */
static inline enum tct_status journal_status(enum journal_call call, enum tct_status status, void *result, size_t size)
{
    if (!UNLIKELY(thread_context.journal))
        return status;
    enum tct_status answer = status;
    journal_answer(call, &answer, sizeof answer);
    if (answer == TCT_OK && result)
        journal_answer(call, result, size);
    return answer;
}

static inline void journal_omit(enum journal_omission omission)
{
    if (UNLIKELY(thread_context.journal))
        thread_context.journal->omit(thread_context.journal, omission);
}

static inline bool journal_is_replaying(void)
{
    return thread_context.journal && thread_context.journal->is_replaying;
}

#endif
