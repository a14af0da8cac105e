/* The processes of test_storm. They may be killed at any step, so they leave Check alone. */
#include "storm.h"

#include "traps.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct storm *storm;
const char *const channel_names[CHANNELS] = {"state", "jobs", "orders", "news", "pose"};
static const char *const listener_names[] = {"the owner", "the user", "the sleeper", "the poller", "a victim"};

#define require(condition, ...)                                               \
    do {                                                                      \
        if (!(condition)) {                                                   \
            if (!atomic_exchange(&storm->has_failed, true))                   \
                snprintf(storm->failure, sizeof storm->failure, __VA_ARGS__); \
            _exit(1);                                                         \
        }                                                                     \
    } while (0)

static struct tct_error error;
#define require_ok(call) require((call) == TCT_OK, "%s: %.300s", #call, error.message)

static const struct tct_type_id value_type = {sizeof(struct value)};

/* Writing and checking values. */

static uint64_t word_of(const struct value *value, size_t index)
{
    return (((uint64_t)value->author << 32 | value->count) + (value->probe << 44)) * (2 * index + 0x9e3779b1) + index;
}

static uint32_t new_author(void)
{
    const uint32_t author = storm->authors++;
    require(author < MOST_AUTHORS, "the storm has too many authors");
    return author;
}

static enum tct_status put(struct tct_writer *writer, uint32_t author, uint64_t probe)
{
    struct value value = {author, ++storm->counts[author], probe};
    for (size_t i = 0; i < VALUE_WORDS; i++)
        value.words[i] = word_of(&value, i);
    const enum tct_status status = tct_writer_write(writer, &value);
    require(status == TCT_OK || status == TCT_FULL || status == TCT_NOT_RUNNING, "a write gave %s",
            tct_status_name(status));
    return status;
}

struct checked_reader {
    struct tct_reader *reader;
    enum listener who; /* LISTENERS for a victim */
    enum channel_number channel;
    uint64_t sequence;
    uint32_t counts[MOST_AUTHORS]; /* of the latest value from each */
};

static void check(struct checked_reader *in, const struct value *value, const struct tct_sample *sample)
{
    const char *who = listener_names[in->who], *channel = channel_names[in->channel];
    for (size_t i = 0; i < VALUE_WORDS; i++)
        require(value->words[i] == word_of(value, i), "%s got a torn value from %s", who, channel);
    require(value->author < storm->authors && value->count > 0 && value->count <= storm->counts[value->author],
            "%s got a value from %s that nobody wrote", who, channel);
    uint32_t *latest = &in->counts[value->author];
    require(sample->is_new ? value->count > *latest && sample->sequence > in->sequence
                           : value->count == *latest && sample->sequence == in->sequence,
            "%s got author %u's value %u from %s after its value %u", who, value->author, value->count, channel,
            *latest);
    *latest = value->count;
    in->sequence = sample->sequence;
    if (value->probe && in->who < LISTENERS)
        storm->heard[in->who][in->channel] = value->probe;
}

enum {
    NO_WAIT = -2
};

/* Returns whether there was a new value. */
static bool get(struct checked_reader *in, int64_t timeout_ns)
{
    struct value value;
    struct tct_sample sample;
    const enum tct_status status = timeout_ns == NO_WAIT ? tct_reader_read(in->reader, &value, &sample)
                                                         : tct_reader_wait(in->reader, timeout_ns, &value, &sample);
    if (status == TCT_EMPTY || status == TCT_TIMED_OUT)
        return false;
    require(status == TCT_OK || status == TCT_STALE, "a read gave %s", tct_status_name(status));
    check(in, &value, &sample);
    return sample.is_new;
}

/* The two runtimes. */

static struct checked_reader readers[2][CHANNELS];
static struct tct_writer *writers[CHANNELS];

struct loop {
    void (*work)(const struct loop *loop);
    uint32_t author;
    bool is_trapped, has_begun;
};

static int run_loop(const struct tct_tick *tick, void *context)
{
    struct loop *loop = context;
#if !SANITIZED
    if (loop->is_trapped) {
        if (!loop->has_begun)
            traps_watch_this_thread();
        loop->has_begun = true;
        traps_arm();
        loop->work(loop);
        const struct caught caught = traps_disarm();
        require(caught.allocations + caught.locks + caught.sleeps + caught.polls + caught.other_calls == 0,
                "a loop made %d allocations, %d locks, %d waits and %d other system calls, the last of them number %d",
                caught.allocations, caught.locks, caught.sleeps + caught.polls, caught.other_calls,
                caught.last_other_call);
        return 0;
    }
#endif
    loop->work(loop);
    return 0;
}

/* It stops early only while values keep coming, and those release another tick. It answers each new state even in the
 * calm, since a writer leaves the memory of an earlier owner only when it writes. */
static void react(const struct loop *loop)
{
    const uint64_t states = readers[0][STATE].sequence;
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int most = 100; most > 0 && readers[0][channel].reader && get(&readers[0][channel], NO_WAIT);)
            most--;
    if (!storm->is_calm || readers[0][STATE].sequence != states)
        put(writers[JOBS], loop->author, 0);
}

/* Each burst laps the channel's cells, and so overtakes those that are copying them. */
static void beat(const struct loop *loop)
{
    for (int channel = 0; channel < POSE; channel++) {
        uint64_t probe = storm->asked_of_owner[channel];
        if (probe && put(writers[channel], loop->author, probe) == TCT_OK)
            atomic_compare_exchange_strong(&storm->asked_of_owner[channel], &probe, 0);
        for (int i = 0; i < 16 && !storm->is_calm; i++)
            put(writers[channel], loop->author, 0);
    }
}

static void run_runtime(enum listener who, bool traps_beat)
{
    struct tct_runtime *runtime;
    require_ok(tct_open(storm->tables[who], &runtime, &error));
    for (int channel = 0; channel < CHANNELS; channel++) {
        struct checked_reader *in = &readers[0][channel];
        *in = (struct checked_reader){.who = who, .channel = channel};
        if (who == USER || channel >= ORDERS)
            require_ok(tct_reader_open_as(runtime, channel_names[channel], &value_type, &in->reader, &error));
        if (who == OWNER ? channel != POSE : channel == JOBS)
            require_ok(tct_writer_open_as(runtime, channel_names[channel], &value_type, &writers[channel], &error));
    }
    struct loop reacting = {react, new_author(), storm->has_traps && !traps_beat};
    struct loop beating = {beat, new_author(), storm->has_traps && traps_beat};
#if !SANITIZED
    traps_start_monitor();
#endif
    require_ok(tct_bind(runtime, "react.task", run_loop, &reacting, &error));
    if (who == OWNER)
        require_ok(tct_bind(runtime, "beat.task", run_loop, &beating, &error));
    require_ok(tct_start(runtime, &error));
    while (!storm->must_close[who])
        usleep(2000);
    require_ok(tct_close(runtime));
    exit(0); /* with a sanitizer's check for leaks */
}

void be_owner(uint64_t seed)
{
    run_runtime(OWNER, random_below(&seed, 2));
}

void be_user(uint64_t seed)
{
    run_runtime(USER, false);
}

/* Peers. */

static struct tct_peer *meet_owner(void)
{
    struct tct_peer *peer;
    require_ok(tct_peer_open("owner", -1, &peer, &error));
    return peer;
}

static void *sleep_for_values(void *in)
{
    for (;;)
        get(in, -1);
    return NULL;
}

void be_waiters(uint64_t seed)
{
    struct tct_peer *peer = meet_owner();
    struct pollfd fds[CHANNELS];
    for (int channel = 0; channel < CHANNELS; channel++) {
        for (int polls = 0; polls < 2; polls++) {
            struct checked_reader *in = &readers[polls][channel];
            *in = (struct checked_reader){.who = polls ? POLLER : SLEEPER, .channel = channel};
            require_ok(tct_peer_watcher_open(peer, channel_names[channel], &value_type, &in->reader, &error));
        }
        fds[channel].events = POLLIN;
        require_ok(tct_reader_fd(readers[1][channel].reader, &fds[channel].fd, &error));
        pthread_t thread;
        require(pthread_create(&thread, NULL, sleep_for_values, &readers[0][channel]) == 0, "cannot start a thread");
    }
    for (;;) {
        const int ready = poll(fds, CHANNELS, -1);
        for (int channel = 0; channel < CHANNELS && ready > 0; channel++)
            while (fds[channel].revents && get(&readers[1][channel], 0))
                continue;
    }
}

/* The owner may be away, or the places taken. */
static void require_passing(enum tct_status status)
{
    require(status == TCT_OK || status == TCT_BUSY || status == TCT_NOT_RUNNING || status == TCT_TIMED_OUT,
            "an open failed: %.300s", error.message);
}

static void open_some(struct tct_peer *peer, uint64_t *seed)
{
    for (int channel = 0; channel < CHANNELS; channel++) {
        struct checked_reader *in = &readers[0][channel];
        tct_reader_close(in->reader);
        tct_writer_close(writers[channel]);
        *in = (struct checked_reader){.who = LISTENERS, .channel = channel};
        writers[channel] = NULL;
        if (random_below(seed, 3) > 0)
            require_passing((random_below(seed, 3) ? tct_peer_reader_open_as : tct_peer_watcher_open)(
                peer, channel_names[channel], &value_type, &in->reader, &error));
        if (channel != STATE && random_below(seed, 3) > 0)
            require_passing(
                tct_peer_writer_open_as(peer, channel_names[channel], &value_type, &writers[channel], &error));
    }
}

static void use_a_channel(uint32_t author, bool may_wait, uint64_t *seed)
{
    const uint64_t channel = random_below(seed, CHANNELS);
    for (uint64_t left = random_below(seed, 8); left > 0 && writers[channel]; left--)
        put(writers[channel], author, 0);
    struct checked_reader *in = &readers[0][channel];
    for (uint64_t left = random_below(seed, 16); left > 0 && in->reader; left--)
        get(in, may_wait && left == 1 ? 300 * TCT_US : NO_WAIT);
}

/* A signal from another process would mostly find this one asleep. One from a timer comes while it is at work. */
static void work_until_struck(timer_t timer, uint32_t author, uint64_t *seed)
{
    struct itimerspec time = {.it_value.tv_nsec = 1000 + (long)random_below(seed, 100 * TCT_US)};
    timer_settime(timer, 0, &time, NULL);
    do
        use_a_channel(author, false, seed);
    while (timer_gettime(timer, &time) == 0 && time.it_value.tv_nsec > 0);
}

/* After each stop there are new values to copy, which the owner overwrites during the next. */
static void read_until_stopped(timer_t stops, uint64_t *seed)
{
    for (int times = 0; times < 8; times++) {
        struct itimerspec time = {.it_value.tv_nsec = 1000 + (long)random_below(seed, 10 * TCT_US)};
        timer_settime(stops, 0, &time, NULL);
        do {
            for (int channel = 0; channel < 4 * POSE; channel++)
                if (readers[0][channel % POSE].reader)
                    get(&readers[0][channel % POSE], NO_WAIT);
        } while (timer_gettime(stops, &time) == 0 && time.it_value.tv_nsec > 0);
    }
}

void be_victim(uint64_t seed)
{
    timer_t kills, stops;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &kills);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGSTOP}, &stops);
    const bool scribbles = random_below(&seed, 2);
    struct tct_peer *peer = meet_owner();
    for (;;) {
        const uint32_t author = new_author();
        open_some(peer, &seed);
        for (uint64_t rounds = 20 + random_below(&seed, 200); rounds > 0; rounds--) {
            use_a_channel(author, true, &seed);
            const uint64_t luck = random_below(&seed, 200);
            if (luck < 5)
                work_until_struck(luck == 0 ? kills : stops, author, &seed);
            else if (luck < 8 && !scribbles)
                read_until_stopped(stops, &seed);
            else if (luck < 60 && scribbles)
                scribble(peer, &seed);
            else if (luck > 150)
                nap();
        }
    }
}

/* The audit. */

static int64_t monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* The limit is only there to say what never happened, before Check's own ends the test. */
#define eventually(condition, ...)                                        \
    for (const int64_t until_s = monotonic_s() + 20; !(condition); nap()) \
    require(monotonic_s() < until_s, __VA_ARGS__)

/* Returns one that has yet to get this probe or a later one, or LISTENERS. */
static enum listener who_lacks(int channel, uint64_t probe)
{
    enum listener who = channel >= ORDERS ? OWNER : USER;
    while (who < LISTENERS && storm->heard[who][channel] >= probe)
        who++;
    return who;
}

static void await_probe(int channel, uint64_t probe, const char *writer)
{
    enum listener who;
    eventually((who = who_lacks(channel, probe)) == LISTENERS, "%s never got what %s wrote to %s", listener_names[who],
               writer, channel_names[channel]);
}

static uint64_t have_owner_write(int channel)
{
    const uint64_t probe = ++storm->probes;
    storm->asked_of_owner[channel] = probe;
    eventually(storm->asked_of_owner[channel] == 0, "the owner can never write to %s", channel_names[channel]);
    return probe;
}

/* A reader that has yet to follow a restart misses what is written meanwhile, so the first probe is repeated. */
static void probe_from_owner(int channel)
{
    const uint64_t first = have_owner_write(channel);
    enum listener who;
    eventually((who = who_lacks(channel, first)) == LISTENERS || !have_owner_write(channel),
               "%s gets nothing any more from %s", listener_names[who], channel_names[channel]);
    await_probe(channel, have_owner_write(channel), "the owner");
}

static void probe_from_each_place(struct tct_peer *peer, int channel)
{
    const char *name = channel_names[channel];
    for (int left = channel == POSE ? 1 : PLACES - (channel == JOBS); left > 0; left--) {
        struct tct_writer *writer;
        eventually(tct_peer_writer_open_as(peer, name, &value_type, &writer, &error) == TCT_OK,
                   "a place was never given back: %.300s", error.message);
        const uint32_t author = new_author();
        const uint64_t probe = ++storm->probes;
        eventually(put(writer, author, probe) == TCT_OK, "a peer can never write to %s", name);
        await_probe(channel, probe, "a peer");
    }
}

void be_auditor(uint64_t seed)
{
    struct tct_peer *peer = meet_owner();
    for (int channel = 0; channel < POSE; channel++)
        probe_from_owner(channel);
    for (int channel = JOBS; channel < CHANNELS; channel++)
        probe_from_each_place(peer, channel);
    require_ok(tct_peer_close(peer));
    exit(0);
}
