/* The report for people. It is made from the JSON one, so the two cannot disagree. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include <tactus/tactus.h>

enum tct_status summary_print(struct tct_runtime *runtime, FILE *out);

#endif
