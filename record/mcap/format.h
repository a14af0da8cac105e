/* The MCAP container's numbers, and the two private records that Tactus adds. Other readers skip those, and a file
 * without them is read as well, only with fewer checks. docs/recording-format.md has their layout. */
#ifndef RECORD_MCAP_FORMAT_H
#define RECORD_MCAP_FORMAT_H

#define MCAP_MAGIC "\x89MCAP0\r\n"
#define MCAP_ZSTD "zstd"

enum mcap_opcode {
    MCAP_HEADER = 0x01,
    MCAP_FOOTER = 0x02,
    MCAP_SCHEMA = 0x03,
    MCAP_CHANNEL = 0x04,
    MCAP_MESSAGE = 0x05,
    MCAP_CHUNK = 0x06,
    MCAP_MESSAGE_INDEX = 0x07,
    MCAP_CHUNK_INDEX = 0x08,
    MCAP_ATTACHMENT = 0x09,
    MCAP_ATTACHMENT_INDEX = 0x0a,
    MCAP_STATISTICS = 0x0b,
    MCAP_METADATA = 0x0c,
    MCAP_METADATA_INDEX = 0x0d,
    MCAP_SUMMARY_OFFSET = 0x0e,
    MCAP_DATA_END = 0x0f,

    /* A checksum for what MCAP leaves without one: a channel, a metadata record or a chunk's header. It comes just
     * before that. A chunk's seal also numbers the chunk and counts its messages. */
    MCAP_SEAL = 0x80,

    /* In a chunk: the upper half of the next message's sequence number, unless that is zero. */
    MCAP_SEQUENCE_HIGH = 0x81,
};

enum {
    MCAP_MAGIC_BYTES = 8,
    MCAP_PREFIX_BYTES = 9, /* a record's opcode and length */
    MCAP_FOOTER_BYTES = MCAP_PREFIX_BYTES + 20,
    MCAP_MESSAGE_HEADER_BYTES = MCAP_PREFIX_BYTES + 22,
    MCAP_CHUNK_HEADER_BYTES = MCAP_PREFIX_BYTES + 40 + sizeof MCAP_ZSTD - 1,
    MCAP_INDEX_HEADER_BYTES = MCAP_PREFIX_BYTES + 6,
    MCAP_INDEX_ENTRY_BYTES = 16,
    MCAP_SEAL_BYTES = MCAP_PREFIX_BYTES + 12, /* without what a chunk's seal adds */
    MCAP_CHANNEL_IDS = 1 << 16,

    /* Tactus's own limits, which bound a reader's memory. */
    MCAP_MOST_MESSAGE_BYTES = 80 << 20,
    MCAP_MOST_CHUNK_BYTES = 128 << 20, /* and of any other record */
};

#endif
