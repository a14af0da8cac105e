/* Which sanitizer this build has, whether the compiler is GCC or Clang, and its interface. */
#ifndef HAL_SANITIZERS_H
#define HAL_SANITIZERS_H

#ifdef __has_feature
#define HAL_HAS_FEATURE(feature) __has_feature(feature)
#else
#define HAL_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || HAL_HAS_FEATURE(thread_sanitizer)
#define HAL_THREAD_SANITIZER 1
#include <sanitizer/tsan_interface.h>
#else
#define HAL_THREAD_SANITIZER 0
#endif

/* Around a copy that may race with a writer, and that is checked afterwards. */
#if HAL_THREAD_SANITIZER
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
#define hal_begin_racy_reads() AnnotateIgnoreReadsBegin(__FILE__, __LINE__)
#define hal_end_racy_reads() AnnotateIgnoreReadsEnd(__FILE__, __LINE__)
#else
#define hal_begin_racy_reads() ((void)0)
#define hal_end_racy_reads() ((void)0)
#endif

#endif
