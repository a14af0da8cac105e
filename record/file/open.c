/* Opening a recording, and saying what it holds. */
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "hal/descriptor.h"
#include "record/file/names.h"
#include "record/file/recording.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a file that is not MCAP most likely is, by its first bytes. */
static const struct {
    const char *start;
    const char *phrase;
} other_files[] = {
    {"{", "is JSON, such as a field log or a report, and no recording"},
    {"\x1f\x8b", "is compressed with gzip; unpack it first"},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd as a whole; unpack it first"},
    {"SQLite", "is an SQLite database, such as a ROS 2 bag, and no recording of Tactus's"},
    {"#ROSBAG", "is a ROS 1 bag, and no recording of Tactus's"},
    {"", "is no recording: it does not begin as an MCAP file does"},
};

static enum tct_status check_magic(struct tct_recording *recording, struct tct_error *error)
{
    char start[MCAP_MAGIC_BYTES] = "";
    const size_t size = (size_t)min_i64((int64_t)recording->input.size, sizeof start);
    if (size == 0)
        return FAIL(error, TCT_IO_ERROR, "%s is empty", recording->path);
    if (!mcap_read(&recording->input, 0, start, size))
        return recording_input_status(recording, error);
    if (memcmp(start, MCAP_MAGIC, size) == 0)
        return TCT_OK;
    size_t kind = 0;
    while (strncmp(start, other_files[kind].start, strlen(other_files[kind].start)) != 0)
        kind++;
    return FAIL(error, TCT_IO_ERROR, "%s %s", recording->path, other_files[kind].phrase);
}

/* Without O_NONBLOCK, opening a FIFO would wait for its writer. */
static enum tct_status open_input(struct tct_recording *recording, struct tct_error *error)
{
    hal_fill_closed_streams();
    recording->input.fd = open(recording->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat facts;
    if (recording->input.fd < 0 || fstat(recording->input.fd, &facts) != 0) {
        error_set(error, TCT_IO_ERROR, errno, "cannot read %s", recording->path);
        return TCT_IO_ERROR;
    }
    if (S_ISDIR(facts.st_mode))
        return FAIL(error, TCT_IO_ERROR, "%s is a directory, and no recording", recording->path);
    if (!S_ISREG(facts.st_mode))
        return FAIL(error, TCT_IO_ERROR, "%s is a pipe or a device; a recording is read from a file, so save it first",
                    recording->path);
    recording->input.size = (uint64_t)facts.st_size;
    return check_magic(recording, error);
}

static enum tct_status read_contents(struct tct_recording *recording, struct tct_error *error)
{
    struct mcap_summary *summary = &recording->summary;
    mcap_summary_read(summary, &recording->input, RECORDING_METADATA);
    recording->data_end = summary->is_believable ? summary->offset : mcap_size_before_zeros(&recording->input);
    enum tct_status status = recording_read_head(recording, error);
    if (status == TCT_OK)
        status = recording_survey(recording, error);
    mcap_summary_free(summary);
    recording->inherited_damage += (uint64_t)!recording->table + (uint64_t)!recording->definitions;
    pass_begin(recording);
    return status;
}

static void free_recording(struct tct_recording *recording)
{
    hal_close(&recording->input.fd);
    mcap_walk_free(&recording->walk);
    mcap_chunk_free(&recording->chunk);
    mcap_buffer_free(&recording->value);
    topics_free(&recording->topics);
    free(recording->table);
    free(recording->definitions);
    free(recording->path);
    free(recording);
}

enum tct_status tct_recording_open(const char *path, struct tct_recording **recording, struct tct_error *error)
{
    enum tct_status status = recording_check_call(__func__, path && recording, error);
    if (status != TCT_OK)
        return status;
    *recording = NULL;
    struct tct_recording *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->input.fd = -1;
    made->from_ns = INT64_MIN;
    made->until_ns = INT64_MAX;
    made->path = strdup(path);
    status = made->path ? open_input(made, error) : FAIL_NO_MEMORY(error);
    if (status == TCT_OK)
        status = read_contents(made, error);
    if (status == TCT_OK)
        *recording = made;
    else
        free_recording(made);
    return status;
}

enum tct_status tct_recording_close(struct tct_recording *recording)
{
    const enum tct_status status = context_may_block(__func__, NULL);
    if (status == TCT_OK && recording)
        free_recording(recording);
    return status;
}

enum tct_status tct_recording_describe(struct tct_recording *recording, struct tct_recording_info *info)
{
    const enum tct_status status = recording_check_call(__func__, recording && info, NULL);
    if (status != TCT_OK)
        return status;
    const struct mcap_period *period = &recording->period;
    *info = (struct tct_recording_info){
        .table = recording->head.table,
        .is_virtual = recording->head.is_virtual,
        .wall_offset_ns = recording->head.wall_offset_ns,
        .begin_ns = period->count > 0 ? recording_time(recording, period->start_time) : 0,
        .end_ns = period->count > 0 ? recording_time(recording, period->end_time) : 0,
        .topic_count = recording->topics.count,
        .is_cut = !recording->summary.has_end,
        .damaged_chunks = recording_damage(recording),
        .progress = pass_progress(recording),
    };
    text_copy(info->name, sizeof info->name, recording->name);
    return TCT_OK;
}

static bool is_own(const struct stored_topic *topic)
{
    return strncmp(topic->name, OWN_PREFIX, strlen(OWN_PREFIX)) == 0;
}

enum tct_status tct_recording_topic(struct tct_recording *recording, size_t index, struct tct_topic *topic)
{
    const enum tct_status status = recording_check_call(__func__, recording && topic, NULL);
    if (status != TCT_OK)
        return status;
    if (index >= recording->topics.count)
        return TCT_NOT_FOUND;
    const struct stored_topic *stored = &recording->topics.each[index];
    *topic = (struct tct_topic){stored->name, stored->type, stored->count, is_own(stored)};
    return TCT_OK;
}

/* Channels come first, and the list is cut short at a whole name. */
static void list_topics(const struct topics *topics, char *list, size_t size)
{
    size_t listed = 0;
    for (int own = 0; own <= 1; own++) {
        for (size_t i = 0; i < topics->count; i++) {
            const char *name = topics->each[i].unique_name;
            if (is_own(&topics->each[i]) == own && strlen(list) + strlen(name) + sizeof ", and 65535 more" + 2 < size) {
                text_join(list, size, ", ", "%s", name);
                listed++;
            }
        }
    }
    if (listed < topics->count)
        text_join(list, size, ", ", "and %zu more", topics->count - listed);
}

enum tct_status tct_recording_find(struct tct_recording *recording, const char *name, size_t *index,
                                   struct tct_error *error)
{
    const enum tct_status status = recording_check_call(__func__, recording && name && index, error);
    if (status != TCT_OK)
        return status;
    const char *wanted = name + (*name == '/');
    for (size_t i = 0; i < recording->topics.count; i++) {
        const struct stored_topic *topic = &recording->topics.each[i];
        if (strcmp(topic->name, wanted) == 0 || strcmp(topic->unique_name, wanted) == 0) {
            *index = i;
            return TCT_OK;
        }
    }
    char list[sizeof error->message - 128] = "";
    list_topics(&recording->topics, list, sizeof list);
    return FAIL(error, TCT_NOT_FOUND, "the recording has no topic \"%.64s\"; it has %s", name, *list ? list : "none");
}

const struct recording_head *recording_head_of(const struct tct_recording *recording)
{
    return &recording->head;
}

bool recording_is_at(const struct tct_recording *recording, const char *path)
{
    struct stat own;
    struct stat other;
    const int failed = strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &other) : stat(path, &other);
    return !failed && fstat(recording->input.fd, &own) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}
