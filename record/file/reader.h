/* What the library reads of a recording beyond the calls in <tactus/recording.h>. */
#ifndef RECORD_FILE_READER_H
#define RECORD_FILE_READER_H

#include "record/file/writer.h"

#include <tactus/recording.h>

/* As it was given to the writer. It lasts as long as the recording is open. */
const struct recording_head *recording_head_of(const struct tct_recording *recording);

/* Whether the path leads to the file that is being read. */
bool recording_is_at(const struct tct_recording *recording, const char *path);

#endif
