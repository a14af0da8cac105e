/* The names by which a recording's parts are found in its MCAP file. docs/recording-format.md describes them. */
#ifndef RECORD_FILE_NAMES_H
#define RECORD_FILE_NAMES_H

/* A reader refuses a later one. It goes up only when an older reader would misread the file. */
#define RECORDING_FORMAT 1

#define RECORDING_LIBRARY "tactus " /* and its version, in the header */
#define RECORDING_METADATA "tactus"
#define KEY_FORMAT "format"
#define KEY_NAME "name"
#define KEY_CLOCK "clock"
#define KEY_WALL_OFFSET "wall_offset_ns"
#define KEY_LOST_CHUNKS "lost_chunks"
#define CLOCK_IS_VIRTUAL "virtual"
#define CLOCK_IS_REAL "monotonic"

#define TABLE_ATTACHMENT "tactus/table.yaml"
#define DEFINITIONS_ATTACHMENT "tactus/definitions.jsonl"

/* In a channel's metadata. */
#define KEY_TYPE "tactus.type"
#define KEY_TOPIC_NAME "tactus.name"

#define OWN_PREFIX "tactus/"

enum {
    TOPIC_NAME_SIZE = 256,
    CDR_BYTES_HEADER = 8, /* CDR's own header, and the count of `uint8[] data` */
};

#endif
