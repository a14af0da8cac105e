/* The parts of the page that only a recording has: the close-ups, the signals, and what is missing from them. */
#ifndef CLI_PAGE_RECORDED_H
#define CLI_PAGE_RECORDED_H

#include "page/survey.h"

void recorded_put(FILE *out, const struct survey *survey);

#endif
