/* A view's signals as plots, one under the other in a timeline's frame. */
#ifndef CLI_PAGE_PLOTS_H
#define CLI_PAGE_PLOTS_H

#include "page/view.h"

/* A field that has no value in the view gets none. */
void plots_put(FILE *out, const struct view *view);

#endif
