/* Any bytes are refused as a recording, or give only valid values; and a repair keeps all of them.
 *
 * Checksums and compression would turn nearly every mutation away. So an input that does not begin as an MCAP file is
 * taken for the records of a chunk, and is wrapped in a file that is sound but for those. */
#include "fuzz.h"

#include "data/types/type.h"
#include "record/file/reader.h"
#include "record/mcap/fields.h"

#include <fcntl.h>
#include <zstd.h>

static const char *const type_names[] = {"float64", "string<=5[<=3]", "bool[2]"};

/* A real writer's head and channels, without the file's end. */
static struct mcap_buffer beginning;

static void make_beginning(void)
{
    const char *path = file_with("", 0);
    struct recording_writer *writer;
    REQUIRE(recording_writer_open(path, true, &(struct recording_head){"fuzz"}, &writer, NULL) == TCT_OK);
    REQUIRE(recording_writer_add_topic(writer, "bytes", NULL, &(size_t){0}, NULL) == TCT_OK);
    for (size_t i = 0; i < sizeof type_names / sizeof *type_names; i++) {
        struct tct_type *type;
        REQUIRE(tct_type_resolve(NULL, type_names[i], NULL, 0, &type, NULL) == TCT_OK);
        REQUIRE(recording_writer_add_topic(writer, type_names[i], type, &(size_t){0}, NULL) == TCT_OK);
        tct_type_free(type);
    }
    recording_writer_discard(writer);
    const int fd = open(path, O_RDONLY);
    beginning.size = (size_t)read(fd, mcap_reserve(&beginning, 1 << 16), 1 << 16);
    close(fd);
}

static const char *file_around(const uint8_t *records, size_t size)
{
    if (!beginning.data)
        make_beginning();
    struct mcap_buffer file = {0};
    mcap_put(&file, beginning.data, beginning.size);
    const size_t start = mcap_begin_record(&file, MCAP_CHUNK);
    mcap_put(&file, (uint64_t[]){0, 0, size}, 24);
    mcap_put_number(&file, mcap_crc(0, records, size), 4);
    mcap_put_string(&file, MCAP_ZSTD);
    uint8_t *room = mcap_reserve(&file, 8 + ZSTD_compressBound(size));
    const size_t packed = ZSTD_compress(room + 8, ZSTD_compressBound(size), records, size, -1);
    mcap_store(room, packed, 8);
    file.size += 8 + packed;
    mcap_end_record(&file, start);
    const char *path = file_with(file.data, file.size);
    mcap_buffer_free(&file);
    return path;
}

/* Returns a checksum of the messages, or 0 if reading fails. */
static uint64_t read_all(struct tct_recording *recording)
{
    uint32_t crc = 0;
    enum tct_status status;
    for (struct tct_message message; (status = tct_recording_next(recording, &message, NULL)) == TCT_OK;) {
        struct tct_topic topic;
        struct tct_recording_info info;
        REQUIRE(tct_recording_topic(recording, message.topic, &topic) == TCT_OK);
        REQUIRE(!topic.type || type_value_is_valid(topic.type, message.value));
        REQUIRE(tct_recording_describe(recording, &info) == TCT_OK && info.progress >= 0 && info.progress <= 1);
        const int64_t fields[] = {(int64_t)message.topic, (int64_t)message.sequence, message.time_ns,
                                  message.written_ns};
        crc = mcap_crc(mcap_crc(crc, fields, sizeof fields), message.value, message.size);
    }
    return status == TCT_EMPTY ? crc + UINT64_C(1) : 0;
}

/* Through a descriptor as standard output, since a file in memory has no folder for a draft. */
static void check_repair(struct tct_recording *recording, uint64_t checksum)
{
    const int kept = dup(STDOUT_FILENO);
    const int copy = memfd_create("copy", 0);
    dup2(copy, STDOUT_FILENO);
    if (tct_recording_repair(recording, "-", false, NULL, NULL, NULL) == TCT_OK) {
        struct tct_recording *whole;
        REQUIRE(tct_recording_open("/proc/self/fd/1", &whole, NULL) == TCT_OK && read_all(whole) == checksum);
        tct_recording_close(whole);
    }
    dup2(kept, STDOUT_FILENO);
    close(kept);
    close(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const bool is_file = size >= MCAP_MAGIC_BYTES && memcmp(data, MCAP_MAGIC, MCAP_MAGIC_BYTES) == 0;
    struct tct_recording *recording;
    if (tct_recording_open(is_file ? file_with(data, size) : file_around(data, size), &recording, NULL) != TCT_OK)
        return 0;
    tct_recording_find(recording, "missing", &(size_t){0}, &(struct tct_error){0});
    const uint64_t checksum = read_all(recording);
    if (size % 8 == 0) /* only now and then, since it starts threads */
        check_repair(recording, checksum);
    tct_recording_close(recording);
    return 0;
}
