/* The page's style sheet. */
#ifndef CLI_PAGE_STYLE_H
#define CLI_PAGE_STYLE_H

extern const char page_style[]; /* with its tags */

#endif
