/* Reading a small text file as people's editors and shells save it. */
#ifndef CLI_TEXT_FILE_H
#define CLI_TEXT_FILE_H

#include "cli.h"

/* Gives the text in UTF-8 without a byte order mark, for free(). "-" is standard input. A failure is reported as a
 * mistake in `option`. */
enum exit_status text_file_read(const char *option, const char *path, char **text);

#endif
