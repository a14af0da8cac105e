/* Turning the black box's entries into a recording's messages.
 *
 * Replay's entries go into the file many to a message. The values that come among them are held back until that message
 * has been written, and each has an entry in it. So a replay meets every value in its place, and knows who wrote it. */
#include "record/transcript.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "data/types/value.h"
#include "record/box/definition.h"

enum {
    BATCH_BYTES = 256 << 10 /* with the values that are held back */
};

/* What is known of one definition. */
struct subject {
    const struct box_definition *channel; /* if it has a topic */
    size_t topic;
    uint64_t sequence;
    uint64_t losses; /* that there had been at its latest value */
    char *value;     /* of a parameter, as JSON */
};

struct track {
    const char *cycle; /* or NULL */
    bool is_in_step;   /* none of its entries is missing since a snapshot */
    size_t lane;
    struct buffer write; /* its latest ENTRY_WRITE, until the outcome of that */
};

struct transcript {
    const struct box_memory *memory;
    struct recording_writer *writer;
    struct notes *notes;
    struct tct_error failure;
    struct tct_recorder_stats stats;
    int64_t report_ns;

    struct definitions definitions;
    size_t definitions_bytes; /* that have been loaded */
    struct subject *subjects; /* by id */
    struct track tracks[ENTRY_TRACKS];
    uint64_t losses;

    bool has_replay_topic;
    size_t replay_topic;
    uint64_t batches;
    int64_t batch_ns;
    struct buffer batch, held, unsent_definitions;
};

static void *append(struct transcript *transcript, struct buffer *buffer, const void *bytes, size_t size)
{
    void *copy = buffer_append(buffer, bytes, size);
    if (!copy && transcript->failure.status == TCT_OK)
        (void)FAIL_NO_MEMORY(&transcript->failure);
    return copy;
}

/* `head.size` counts the struct and the bytes. */
static void append_entry(struct transcript *transcript, struct buffer *buffer, struct entry head, const void *fields,
                         const void *bytes)
{
    const size_t fields_size = entry_struct_size(head.kind);
    append(transcript, buffer, &head, sizeof head);
    append(transcript, buffer, fields, fields_size);
    append(transcript, buffer, bytes, head.size - fields_size);
    append(transcript, buffer, &(uint64_t){0}, entry_room(head.size) - sizeof head - head.size);
}

static void write_value(struct transcript *transcript, struct entry head, const struct value_entry *fields,
                        const void *value)
{
    const struct subject *subject = &transcript->subjects[head.id];
    recording_writer_put(transcript->writer, &(struct tct_message){subject->topic, fields->sequence, fields->time_ns,
                                                                   head.time_ns, value, subject->channel->size});
}

static void write_batch(struct transcript *transcript)
{
    struct tct_error *failure = &transcript->failure;
    if (transcript->batch.size == 0 || failure->status != TCT_OK)
        return;
    if (!transcript->has_replay_topic)
        recording_writer_add_topic(transcript->writer, REPLAY_TOPIC, NULL, &transcript->replay_topic, failure);
    if (failure->status != TCT_OK)
        return;
    transcript->has_replay_topic = true;
    recording_writer_put(transcript->writer,
                         &(struct tct_message){transcript->replay_topic, ++transcript->batches, transcript->batch_ns,
                                               transcript->batch_ns, transcript->batch.bytes, transcript->batch.size});
    for (size_t at = 0; at < transcript->held.size;) {
        const struct entry *entry = (const void *)(transcript->held.bytes + at);
        write_value(transcript, *entry, entry_struct(entry), entry_bytes(entry));
        at += entry_room(entry->size);
    }
    transcript->batch.size = transcript->held.size = 0;
}

static void add_to_batch(struct transcript *transcript, struct entry head, const void *fields, const void *bytes)
{
    if (transcript->batch.size + transcript->held.size + head.size > BATCH_BYTES)
        write_batch(transcript);
    struct buffer *unsent = &transcript->unsent_definitions;
    if (transcript->batch.size == 0)
        transcript->batch_ns = head.time_ns;
    if (unsent->size > 0)
        append_entry(transcript, &transcript->batch,
                     (struct entry){(uint32_t)unsent->size, .kind = ENTRY_DEFINITION, .time_ns = head.time_ns}, NULL,
                     unsent->bytes);
    unsent->size = 0;
    append_entry(transcript, &transcript->batch, head, fields, bytes);
}

/* Writers on several threads can number their values in another order than that of their times. So values are counted
 * here, and a writer's number matters only where some may be missing. Returns 0 for a value that has no topic. */
static uint64_t count_value(struct transcript *transcript, const struct entry *entry, uint64_t given)
{
    struct subject *subject = &transcript->subjects[entry->id];
    if (!subject->channel || entry_byte_count(entry) != subject->channel->size)
        return 0;
    const bool may_have_gap = subject->sequence == 0 || subject->losses != transcript->losses;
    subject->sequence = may_have_gap && given > subject->sequence ? given : subject->sequence + 1;
    subject->losses = transcript->losses;
    struct tct_recorder_stats *stats = &transcript->stats;
    stats->begin_ns = stats->values++ == 0 ? entry->time_ns : stats->begin_ns;
    stats->end_ns = entry->time_ns;
    return subject->sequence;
}

/* `entry` has the value as its bytes. */
static void put_value(struct transcript *transcript, const struct entry *entry, struct value_entry fields)
{
    struct entry head = *entry;
    head.kind = ENTRY_VALUE;
    head.size = (uint32_t)(sizeof fields + entry_byte_count(entry));
    if (transcript->held.size + head.size > BATCH_BYTES)
        write_batch(transcript);
    if (fields.sequence != 0 && transcript->batch.size == 0)
        write_value(transcript, head, &fields, entry_bytes(entry));
    else if (fields.sequence != 0)
        append_entry(transcript, &transcript->held, head, &fields, entry_bytes(entry));
}

static void take_value(struct transcript *transcript, const struct entry *entry)
{
    struct value_entry fields = *(const struct value_entry *)entry_struct(entry);
    fields.sequence = count_value(transcript, entry, fields.sequence);
    const struct entry head = {sizeof fields.sequence, entry->id, ENTRY_OTHERS_VALUE, .time_ns = entry->time_ns};
    if (fields.sequence != 0 && transcript->batch.size > 0)
        add_to_batch(transcript, head, &fields.sequence, NULL);
    put_value(transcript, entry, fields);
}

static void take_outcome(struct transcript *transcript, struct track *track, const struct entry *entry)
{
    const struct entry *write = track->write.size > 0 ? (const void *)track->write.bytes : NULL;
    struct wrote_entry outcome = *(const struct wrote_entry *)entry_struct(entry);
    outcome.sequence = write && outcome.sequence ? count_value(transcript, write, outcome.sequence) : 0;
    if (track->is_in_step)
        add_to_batch(transcript, *entry, &outcome, entry_bytes(entry));
    if (write)
        put_value(transcript, write,
                  (struct value_entry){outcome.sequence, ((const struct write_entry *)entry_struct(write))->time_ns});
    track->write.size = 0;
}

/* Returns JSON for free(), or NULL if the entry has no such value. */
static char *print_value(const struct box_definition *definition, const struct entry *entry)
{
    if (!definition || entry_byte_count(entry) != definition->size)
        return NULL;
    return definition->type ? value_to_text(definition->type, entry_bytes(entry), TCT_FORMAT_JSON) : strdup("{}");
}

static void note_param(struct transcript *transcript, const struct entry *entry)
{
    const struct box_definition *param = definitions_get(&transcript->definitions, entry->id, DEFINES_PARAM);
    char **known = &transcript->subjects[entry->id].value;
    char *value = print_value(param, entry);
    if (!value)
        return;
    if (!*known || strcmp(*known, value) != 0 || entry->kind == ENTRY_CHANGE) {
        notes_put_param(transcript->notes, entry->time_ns, param->name, value, *known || entry->kind == ENTRY_CHANGE);
        add_to_batch(transcript, *entry, NULL, entry_bytes(entry));
    }
    free(*known);
    *known = value;
}

static void note_command(struct transcript *transcript, const struct entry *entry)
{
    const struct box_definition *command = definitions_get(&transcript->definitions, entry->id, DEFINES_COMMAND);
    char *fields = print_value(command, entry);
    if (fields)
        notes_put_command(transcript->notes, entry->time_ns, command->name, command->cycle, fields);
    free(fields);
}

static void put_loss(struct transcript *transcript, const struct loss *loss)
{
    transcript->losses++;
    transcript->stats.lost += loss->values;
    notes_put_loss(transcript->notes, loss);
}

static void note_missed(struct transcript *transcript, const struct entry *entry)
{
    const struct box_definition *channel = transcript->subjects[entry->id].channel;
    if (channel)
        put_loss(transcript, &(struct loss){entry->time_ns, entry->time_ns, *(const uint64_t *)entry_struct(entry),
                                            channel->name, false});
}

static void take_for_replay(struct transcript *transcript, size_t lane, const struct entry *entry)
{
    struct track *track = &transcript->tracks[entry->track];
    track->is_in_step |= entry->kind == ENTRY_SNAPSHOT;
    track->lane = lane;
    if (entry->kind == ENTRY_WROTE) {
        take_outcome(transcript, track, entry);
        return;
    }
    if (entry->kind == ENTRY_WRITE) {
        track->write.size = 0;
        append(transcript, &track->write, entry, entry_room(entry->size));
    }
    if (entry->kind == ENTRY_COMMAND)
        note_command(transcript, entry);
    if (track->is_in_step)
        add_to_batch(transcript, *entry, entry_struct(entry), entry_bytes(entry));
}

void transcript_take(struct transcript *transcript, size_t lane, const struct entry *entry)
{
    if (entry->kind == ENTRY_VALUE) {
        take_value(transcript, entry);
    } else if (entry->kind == ENTRY_SETTING || entry->kind == ENTRY_CHANGE) {
        note_param(transcript, entry);
    } else if (entry->kind == ENTRY_OTHER_COMMAND) {
        note_command(transcript, entry);
    } else if (entry->kind == ENTRY_MISSED) {
        note_missed(transcript, entry);
    } else if (entry->kind == ENTRY_REPORT) {
        transcript_take_report(transcript, json_loadb(entry_bytes(entry), entry->size, 0, NULL), false);
    } else {
        take_for_replay(transcript, lane, entry);
    }
}

void transcript_note_loss(struct transcript *transcript, size_t lane, struct loss loss)
{
    loss.source = lane < ENTRY_TRACKS && transcript->tracks[lane].cycle ? transcript->tracks[lane].cycle : "";
    put_loss(transcript, &loss);
    for (size_t i = 0; i < ENTRY_TRACKS; i++) {
        struct track *track = &transcript->tracks[i];
        if (lane != BOX_LANES && lane != track->lane)
            continue;
        const struct entry head = {sizeof(struct gap_entry), 0, ENTRY_GAP, (uint8_t)i, loss.until_ns};
        if (track->is_in_step)
            add_to_batch(transcript, head, &(struct gap_entry){loss.from_ns, loss.was_overwritten}, NULL);
        track->is_in_step = false;
        track->write.size = 0;
    }
}

void transcript_take_report(struct transcript *transcript, json_t *report, bool is_last)
{
    const int64_t now_ns = json_integer_value(json_object_get(report, "now_ns"));
    if (!json_is_object(report) || (now_ns < transcript->report_ns && !is_last)) {
        json_decref(report);
        return;
    }
    transcript->report_ns = now_ns;
    notes_take_report(transcript->notes, report, is_last);
}

void transcript_copy(struct transcript *transcript, const struct tct_topic *topic, const struct tct_message *message)
{
    notes_copy(transcript->notes, topic->name, message);
}

static enum tct_status add_topic(struct transcript *transcript, struct subject *subject,
                                 const struct box_definition *channel, struct tct_error *error)
{
    struct tct_type *type = NULL;
    enum tct_status status = definition_type(channel->type, channel->size, &type, error);
    if (status == TCT_OK)
        status = recording_writer_add_topic(transcript->writer, channel->name, type, &subject->topic, error);
    subject->channel = status == TCT_OK ? channel : NULL;
    type_release(type);
    return status;
}

static enum tct_status adopt_definitions(struct transcript *transcript, size_t from, struct tct_error *error)
{
    enum tct_status status = TCT_OK;
    for (size_t id = from; id < transcript->definitions.count && status == TCT_OK; id++) {
        const struct box_definition *cycle = definitions_get(&transcript->definitions, id, DEFINES_CYCLE);
        const struct box_definition *channel = definitions_get(&transcript->definitions, id, DEFINES_CHANNEL);
        if (cycle)
            transcript->tracks[cycle->track].cycle = cycle->name;
        if (channel && channel->is_recorded)
            status = add_topic(transcript, &transcript->subjects[id], channel, error);
    }
    return status;
}

/* Leaves their text among those that have yet to be sent. */
static enum tct_status load_new_definitions(struct transcript *transcript, struct tct_error *error)
{
    const struct box_memory *memory = transcript->memory;
    const size_t from = transcript->definitions_bytes;
    const size_t end = atomic_load(&box_head(memory)->definitions_bytes);
    if (end <= from || end > memory->shape.definitions_room)
        return TCT_OK;
    transcript->definitions_bytes = end;
    const char *text = buffer_append(&transcript->unsent_definitions, box_definitions(memory) + from, end - from);
    return text ? definitions_load(&transcript->definitions, text, end - from, error) : FAIL_NO_MEMORY(error);
}

void transcript_begin_pass(struct transcript *transcript)
{
    const size_t known = transcript->definitions.count;
    if (transcript->failure.status == TCT_OK && load_new_definitions(transcript, &transcript->failure) == TCT_OK)
        adopt_definitions(transcript, known, &transcript->failure);
}

enum tct_status transcript_end_pass(struct transcript *transcript, struct tct_error *error)
{
    write_batch(transcript);
    if (transcript->failure.status == TCT_OK)
        recording_writer_poll(transcript->writer, &transcript->failure);
    return error_pass(error, &transcript->failure);
}

static enum tct_status begin_file(struct transcript *transcript, const struct transcript_setup *setup,
                                  struct tct_error *error)
{
    enum tct_status status = load_new_definitions(transcript, error);
    if (status != TCT_OK)
        return status;
    const struct box_definition *runtime = definitions_get(&transcript->definitions, 0, DEFINES_RUNTIME);
    if (!runtime || !runtime->table)
        return FAIL(error, TCT_IO_ERROR, "the black box is damaged: it has no table");
    if (!buffer_append(&transcript->unsent_definitions, "", 1))
        return FAIL_NO_MEMORY(error);
    const struct recording_head head = {runtime->name, setup->is_virtual, setup->wall_offset_ns, runtime->table,
                                        transcript->unsent_definitions.bytes};
    status = recording_writer_open(setup->path, setup->overwrites, &head, &transcript->writer, error);
    transcript->unsent_definitions.size = 0;
    if (status == TCT_OK)
        status = notes_open(transcript->writer, &transcript->notes, error);
    return status != TCT_OK ? status : adopt_definitions(transcript, 0, error);
}

enum tct_status transcript_open(const struct box_memory *memory, const struct transcript_setup *setup,
                                struct transcript **transcript, struct tct_error *error)
{
    struct transcript *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(error);
    opened->memory = memory;
    opened->subjects = calloc(MOST_DEFINITIONS, sizeof *opened->subjects);
    const enum tct_status status = opened->subjects ? begin_file(opened, setup, error) : FAIL_NO_MEMORY(error);
    if (status != TCT_OK)
        transcript_close(opened, &(struct tct_recorder_stats){0}, NULL);
    *transcript = status == TCT_OK ? opened : NULL;
    return status;
}

void transcript_read_stats(const struct transcript *transcript, struct tct_recorder_stats *stats)
{
    stats->values = transcript->stats.values;
    stats->lost = transcript->stats.lost;
    stats->begin_ns = transcript->stats.begin_ns;
    stats->end_ns = transcript->stats.end_ns;
    stats->file_bytes = transcript->writer ? recording_writer_bytes(transcript->writer) : 0;
}

enum tct_status transcript_close(struct transcript *transcript, struct tct_recorder_stats *stats,
                                 struct tct_error *error)
{
    transcript_read_stats(transcript, stats);
    notes_close(transcript->notes);
    enum tct_status status = recording_writer_close(transcript->writer, &stats->file_bytes, error);
    if (transcript->failure.status != TCT_OK)
        status = error_pass(error, &transcript->failure);
    for (size_t id = 0; id < transcript->definitions.count; id++)
        free(transcript->subjects[id].value);
    for (size_t i = 0; i < ENTRY_TRACKS; i++)
        buffer_free(&transcript->tracks[i].write);
    buffer_free(&transcript->batch);
    buffer_free(&transcript->held);
    buffer_free(&transcript->unsent_definitions);
    definitions_free(&transcript->definitions);
    free(transcript->subjects);
    free(transcript);
    return status;
}
