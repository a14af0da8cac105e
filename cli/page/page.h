/* One self-contained HTML page. It has no script and loads nothing. */
#ifndef CLI_PAGE_PAGE_H
#define CLI_PAGE_PAGE_H

#include "page/survey.h"

void page_write(FILE *out, const struct field_log *log);
void page_write_recording(FILE *out, const struct survey *survey);

#endif
