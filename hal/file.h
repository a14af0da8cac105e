/* Small reads of /proc and /sys. */
#ifndef HAL_FILE_H
#define HAL_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads the start of a file as a string. Returns false and "" if it cannot be read. */
bool hal_read_text(const char *path, char *text, size_t size);

#endif
