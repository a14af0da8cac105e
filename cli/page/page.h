/* One self-contained HTML page. It has no script and loads nothing. */
#ifndef CLI_PAGE_PAGE_H
#define CLI_PAGE_PAGE_H

#include "page/survey.h"

/* Whether a plain file is there that has something in it, and does not begin as these pages do. */
bool page_would_replace_other(const char *path);

void page_write(FILE *out, const struct field_log *log);
void page_write_recording(FILE *out, const struct survey *survey);

#endif
