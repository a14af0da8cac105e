/* Answering a replayed task's calls from its entries, and comparing what it writes.
 *
 * Changed code may make its calls in another order, make others, or leave some out. So a call takes the first entry of
 * its own sort in the run, and the entries before that are set aside for later calls. */
#include "base/text.h"
#include "data/types/difference.h"
#include "data/types/value.h"
#include "record/replay/channels.h"

#include <inttypes.h>

/* By which a task that spins on the clock finds it moving, once the recorded readings are used up. */
static const int64_t READING_STEP_NS = TCT_US;

/* The entry that a call wants. */
struct wanted {
    enum entry_kind kind;
    const struct replayed_channel *channel; /* or else */
    enum journal_call call;
};

static struct actor *actor_of(struct journal *calls)
{
    return CONTAINER_OF(calls, struct actor, calls);
}

#define REMARK(actor, kind, subject, format, ...)                                                     \
    verdict_remark(&(actor)->replay->verdict, kind, subject, "\"%s.%s\" in slot %" PRIu64 " " format, \
                   (actor)->cycle->config.name, (actor)->name, (actor)->cycle->tick.slot, __VA_ARGS__)

static const struct box_definition *channel_in(const struct actor *actor, const struct entry *entry)
{
    return definitions_get(&actor->replay->script.definitions, entry->id, DEFINES_CHANNEL);
}

static bool is_wanted(const struct actor *actor, const struct entry *entry, struct wanted wanted)
{
    if (entry->kind != wanted.kind || !wanted.channel)
        return entry->kind == wanted.kind && entry->id == wanted.call;
    const struct box_definition *channel = channel_in(actor, entry);
    return channel && channel->size == (size_t)wanted.channel->item->config.size_bytes &&
           strcmp(channel->name, wanted.channel->item->name) == 0 &&
           (entry->kind != ENTRY_WRITE || entry_byte_count(entry) == channel->size);
}

/* So that a call which the recording lacks does not hold the task up until the end of its recorded run. A return
 * after a gap is that of another run. */
static bool is_known_to_be_missing(const struct actor *actor, struct wanted wanted)
{
    const struct replay *replay = actor->replay;
    size_t at = 0;
    for (const struct entry *entry; (entry = script_look_ahead(&replay->script, &at));)
        if (replay->tracks[entry->track] == actor &&
            (entry->kind == ENTRY_RETURN || entry->kind == ENTRY_GAP || is_wanted(actor, entry, wanted)))
            return entry->kind == ENTRY_RETURN;
    return false;
}

/* Returns the next of the run's entries, or NULL after the last. */
static const struct entry *await_in_run(struct actor *actor)
{
    const struct entry *entry = actor->is_running && !actor->has_returned ? actor_await(actor) : NULL;
    if (!entry || entry->kind != ENTRY_RETURN)
        return entry;
    actor->has_returned = true;
    actor->code = *(const int64_t *)entry_struct(entry);
    return NULL;
}

/* An entry that was set aside is marked as taken through its track, which says nothing more by then. */
enum {
    SET_ASIDE,
    TAKEN
};

static void set_aside(struct actor *actor, const struct entry *entry)
{
    struct entry *copy = buffer_append(&actor->left, entry, entry_room(entry->size));
    if (copy)
        copy->track = SET_ASIDE;
    else
        REMARK(actor, REMARK_CAUSE, NULL, "%s", "has more entries than fit in memory");
}

/* Walks over those that have not been taken. */
static struct entry *next_left(const struct actor *actor, size_t *at)
{
    while (*at < actor->left.size) {
        struct entry *entry = (void *)(actor->left.bytes + *at);
        *at += entry_room(entry->size);
        if (entry->track == SET_ASIDE)
            return entry;
    }
    return NULL;
}

/* Returns NULL if the run has no such entry, or if the recording no longer has the run. */
static const struct entry *take(struct actor *actor, struct wanted wanted)
{
    size_t at = 0;
    for (struct entry *left; (left = next_left(actor, &at));) {
        if (is_wanted(actor, left, wanted)) {
            left->track = TAKEN;
            return left;
        }
    }
    if (!actor->is_running || is_known_to_be_missing(actor, wanted))
        return NULL;
    const struct entry *entry;
    while ((entry = await_in_run(actor)) && !is_wanted(actor, entry, wanted))
        set_aside(actor, entry);
    return entry;
}

static bool gave_value(const struct entry *entry)
{
    const struct read_entry *read = entry_struct(entry);
    return read->status == TCT_OK || read->status == TCT_STALE;
}

/* A queue that was empty is emptied here too, which also rids it of what readers took that are not replayed. */
static void keep_in_step(struct tct_reader *reader, const struct entry *entry)
{
    const void *value;
    while (reader_take(reader, true, &value, NULL) != TCT_EMPTY && !gave_value(entry))
        continue;
}

static enum tct_status read_value(struct journal *calls, struct tct_reader *reader, const void **value,
                                  struct tct_sample *sample)
{
    struct actor *actor = actor_of(calls);
    struct replayed_channel *channel = replayed_channel_of(&reader->port);
    const struct entry *entry = take(actor, (struct wanted){ENTRY_READ, .channel = channel});
    const void *recorded = entry && gave_value(entry) ? replayed_channel_read(channel, actor, entry) : NULL;
    const bool is_missing = !entry || (gave_value(entry) && !recorded);
    if (is_missing && actor->is_running && !channel->has_diverged)
        REMARK(actor, REMARK_CAUSE, channel, "reads channel \"%s\", and the recording has no such read",
               channel->item->name);
    if (is_missing || channel->has_diverged)
        return reader_take(reader, false, value, sample);
    keep_in_step(reader, entry);
    const struct read_entry *read = entry_struct(entry);
    *value = recorded;
    *sample = (struct tct_sample){read->sequence, read->time_ns, read->age_ns, read->is_new};
    return gave_value(entry) ? read->status : TCT_EMPTY;
}

/* Returns where to describe it, or NULL. */
static struct tct_difference *count_difference(const struct actor *actor, const char *channel, const char *field)
{
    struct tct_difference *first = verdict_count_difference(&actor->replay->verdict);
    if (!first)
        return NULL;
    *first = (struct tct_difference){.slot = actor->cycle->tick.slot,
                                     .time_ns = actor->cycle->tick.start_ns,
                                     .recorded = "null",
                                     .replayed = "null"};
    text_copy(first->cycle, sizeof first->cycle, actor->cycle->config.name);
    text_copy(first->task, sizeof first->task, actor->name);
    text_copy(first->channel, sizeof first->channel, channel);
    text_copy(first->field, sizeof first->field, field);
    return first;
}

static void count_numbers_that_differ(const struct actor *actor, const char *channel, const char *field,
                                      int64_t recorded, int64_t replayed)
{
    struct tct_difference *first = count_difference(actor, channel, field);
    if (first) {
        text_format(first->recorded, sizeof first->recorded, "%" PRId64, recorded);
        text_format(first->replayed, sizeof first->replayed, "%" PRId64, replayed);
    }
}

/* For a value that only one side wrote. From here the channel's readers cannot be given what they read before. */
static void count_lone_value(const struct actor *actor, struct replayed_channel *channel, const void *value,
                             bool is_recorded)
{
    channel->has_diverged = true;
    actor->replay->verdict.compared++;
    struct tct_difference *first = count_difference(actor, channel->item->name, "");
    char *text = first ? value_to_text(channel->type, value, TCT_FORMAT_JSON) : NULL;
    if (first)
        text_copy(is_recorded ? first->recorded : first->replayed, sizeof first->recorded,
                  text && strlen(text) < sizeof first->recorded ? text : "\"(a value)\"");
    free(text);
}

/* Returns whether the values differ. */
static bool compare(const struct actor *actor, struct replayed_channel *channel, const struct entry *entry,
                    const struct journal_write *write)
{
    struct verdict *verdict = &actor->replay->verdict;
    const struct write_entry *recorded = entry_struct(entry);
    struct value_difference where;
    const bool differs =
        values_differ(channel->type, entry_bytes(entry), write->value, verdict->differing ? NULL : &where);
    verdict->compared++;
    struct tct_difference *first = differs ? count_difference(actor, channel->item->name, "") : NULL;
    if (first) {
        text_copy(first->field, sizeof first->field, where.field);
        text_copy(first->recorded, sizeof first->recorded, where.one);
        text_copy(first->replayed, sizeof first->replayed, where.other);
    }
    if (!differs && (write->is_dated ? write->time_ns != recorded->time_ns : recorded->is_dated))
        count_numbers_that_differ(actor, channel->item->name, "(time_ns)", recorded->time_ns, write->time_ns);
    return differs;
}

static enum tct_status write_value(struct journal *calls, struct tct_writer *writer, struct journal_write *write)
{
    struct actor *actor = actor_of(calls);
    struct replayed_channel *channel = replayed_channel_of(&writer->port);
    const struct entry *entry = take(actor, (struct wanted){ENTRY_WRITE, .channel = channel});
    if (!entry) {
        if (actor->is_running)
            count_lone_value(actor, channel, write->value, false);
        return writer_carry_out(writer, write);
    }
    const bool differs = compare(actor, channel, entry, write);
    const uint64_t number = replayed_channel_note_write(channel, entry, write->value, differs);
    const struct write_entry *recorded = entry_struct(entry);
    if (!write->is_dated && !recorded->is_dated)
        write->time_ns = recorded->time_ns;
    entry = take(actor, (struct wanted){ENTRY_WROTE, .channel = channel});
    const struct wrote_entry outcome =
        entry ? *(const struct wrote_entry *)entry_struct(entry) : (struct wrote_entry){0};
    if (outcome.sequence > atomic_load(&writer->port.counts->tap.sequence) && !channel->has_diverged)
        atomic_store(&writer->port.counts->tap.sequence, outcome.sequence - 1); /* so the outcome numbers it alike */
    if (outcome.status == TCT_OK)
        writer_carry_out(writer, write);
    else
        replayed_channel_take_back(channel, number);
    writer->is_lent &= outcome.status == TCT_INVALID;
    return (enum tct_status)outcome.status;
}

static const char *call_text(unsigned call)
{
#define CALL_TEXT(name, number, text) [name] = (text),
    static const char *const texts[] = {JOURNAL_CALLS(CALL_TEXT)};
#undef CALL_TEXT
    return call < COUNT_OF(texts) && texts[call] ? texts[call] : "an unknown function";
}

static void tell_time(struct actor *actor, int64_t *now_ns)
{
    const struct entry *entry =
        actor->readings++ < JOURNAL_MOST_READINGS ? take(actor, (struct wanted){ENTRY_ANSWER, .call = CALL_NOW}) : NULL;
    if (entry && entry->size == sizeof *now_ns) {
        *now_ns = *(const int64_t *)entry_struct(entry);
    } else {
        *now_ns = max_i64(*now_ns, time_after(actor->reading_ns, READING_STEP_NS));
        REMARK(actor, REMARK_HINT, actor->name,
               "reads the clock more often than was recorded, which is at most %d times", JOURNAL_MOST_READINGS);
    }
    actor->reading_ns = *now_ns;
}

/* A struct may have grown at its end since the recording. */
static void give_answer(struct journal *calls, enum journal_call call, void *answer, size_t size)
{
    struct actor *actor = actor_of(calls);
    if (call == CALL_NOW) {
        tell_time(actor, answer);
        return;
    }
    const struct entry *entry = take(actor, (struct wanted){ENTRY_ANSWER, .call = call});
    if (entry)
        memcpy(memset(answer, 0, size), entry_bytes(entry), entry->size < size ? entry->size : size);
    else if (actor->is_running && call != CALL_SPEND)
        REMARK(actor, REMARK_CAUSE, call_text(call), "calls %s, and the recording has no such call", call_text(call));
}

void calls_name_omission(struct actor *actor, unsigned omission)
{
#define OMISSION_TEXT(name, number, text) [name] = (text),
    static const char *const texts[] = {JOURNAL_OMISSIONS(OMISSION_TEXT)};
#undef OMISSION_TEXT
    const char *text =
        omission < COUNT_OF(texts) && texts[omission] ? texts[omission] : "did what this Tactus cannot replay";
    verdict_remark(&actor->replay->verdict, REMARK_CAUSE, text, "%s\"%s%s%s\" %s slot %" PRIu64 " %s",
                   actor->is_running ? "" : "cycle ", actor->cycle->config.name, actor->is_running ? "." : "",
                   actor->is_running ? actor->name : "", actor->is_running ? "in" : "near", actor->cycle->tick.slot,
                   text);
}

static void omit(struct journal *calls, enum journal_omission omission)
{
    calls_name_omission(actor_of(calls), omission);
}

void calls_init(struct actor *actor)
{
    actor->calls = (struct journal){read_value, write_value, give_answer, omit, .is_replaying = true};
}

static bool has_effect(unsigned call)
{
    return call == CALL_FAULT || call == CALL_DISPATCH || call == CALL_SUBMIT;
}

/* A later read may refer to the value of one that was left out. */
static void judge_left(struct actor *actor, const struct entry *entry)
{
    const struct box_definition *named = entry->kind == ENTRY_ANSWER ? NULL : channel_in(actor, entry);
    struct replayed_channel *channel = named ? replayed_channel_named(actor->replay, named->name, named->size) : NULL;
    if (entry->kind == ENTRY_READ && channel && gave_value(entry))
        replayed_channel_read(channel, actor, entry);
    else if (entry->kind == ENTRY_WRITE && channel && entry_byte_count(entry) == named->size)
        count_lone_value(actor, channel, entry_bytes(entry), true);
    else if (entry->kind == ENTRY_WRITE)
        REMARK(actor, REMARK_CAUSE, named, "wrote channel \"%s\", which the replay does not have",
               named ? named->name : "?");
    else if (entry->kind == ENTRY_ANSWER && has_effect(entry->id))
        REMARK(actor, REMARK_CAUSE, call_text(entry->id), "no longer calls %s", call_text(entry->id));
    else if (entry->kind == ENTRY_ANSWER && entry->id == CALL_REQUEST_STOP)
        REMARK(actor, REMARK_NOTE, NULL, "%s", "no longer calls tct_request_stop, or a signal handler called it");
}

/* A recording can end anywhere. But a fault during the run says that it hung or crashed, which this one has not. */
static void tell_of_unfinished(const struct actor *actor)
{
    if (actor->replay->fault_ns >= actor->began_ns)
        REMARK(actor, REMARK_CAUSE, NULL, "%s", "returns, and in the recording it hung or crashed");
    else
        REMARK(actor, REMARK_NOTE, NULL, "%s", "had not returned when the recording ended");
}

void calls_finish(struct actor *actor, int code)
{
    size_t at = 0;
    for (const struct entry *entry; (entry = next_left(actor, &at));)
        judge_left(actor, entry);
    actor->left.size = 0;
    for (const struct entry *entry; (entry = await_in_run(actor));)
        judge_left(actor, entry);
    if (actor->has_returned && actor->code != code)
        count_numbers_that_differ(actor, "", "(return value)", actor->code, code);
    if (!actor->has_returned && actor->is_in_step && (!actor->replay->is_over || actor->replay->is_at_end))
        tell_of_unfinished(actor);
}
