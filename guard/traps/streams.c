/* Traps for stdio and syslog. Every call takes the stream's lock, and any may be the one that empties its buffer. */
#include "guard/traps/trap.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/types.h>
#include <wchar.h>

#define UNWRAP(...) __VA_ARGS__

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Traps a function that takes a va_list, and the one that takes the values themselves. Both lists of parameters end
 * with `format`. */
#define FORMATTED(call, name, list_name, parameters, arguments)                                                   \
    TRAP_AS(call, true, TRAP_BLOCKS, int, list_name, (UNWRAP parameters, va_list list), (UNWRAP arguments, list)) \
    STAND_IN(int, name, (UNWRAP parameters, ...))                                                                 \
    {                                                                                                             \
        HAL_NEXT(int, list_name, (UNWRAP parameters, va_list));                                                   \
        if (trap_is_set())                                                                                        \
            trap_spring(TRAP_BLOCKS, call);                                                                       \
        va_list list;                                                                                             \
        va_start(list, format);                                                                                   \
        const int result = next(UNWRAP arguments, list);                                                          \
        va_end(list);                                                                                             \
        return result;                                                                                            \
    }

/* The same for those that return nothing. */
#define SYSLOG(name, list_name, parameters, arguments)                                                                 \
    TRAP_AS("syslog", true, TRAP_BLOCKS, void, list_name, (UNWRAP parameters, va_list list), (UNWRAP arguments, list)) \
    STAND_IN(void, name, (UNWRAP parameters, ...))                                                                     \
    {                                                                                                                  \
        va_list list;                                                                                                  \
        va_start(list, format);                                                                                        \
        stand_in_##list_name(UNWRAP arguments, list);                                                                  \
        va_end(list);                                                                                                  \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
#define STREAM(type, name, parameters, arguments) TRAP(TRAP_BLOCKS, type, name, parameters, arguments)
#define STREAM_AS(call, type, name, parameters, arguments) \
    TRAP_AS(call, true, TRAP_BLOCKS, type, name, parameters, arguments)

FORMATTED("printf", printf, vprintf, (const char *format), (format))
FORMATTED("printf", __printf_chk, __vprintf_chk, (int level, const char *format), (level, format))
FORMATTED("fprintf", fprintf, vfprintf, (FILE *stream, const char *format), (stream, format))
FORMATTED("fprintf", __fprintf_chk, __vfprintf_chk, (FILE *stream, int level, const char *format),
          (stream, level, format))
FORMATTED("dprintf", dprintf, vdprintf, (int fd, const char *format), (fd, format))
FORMATTED("dprintf", __dprintf_chk, __vdprintf_chk, (int fd, int level, const char *format), (fd, level, format))
FORMATTED("wprintf", wprintf, vwprintf, (const wchar_t *format), (format))
FORMATTED("wprintf", __wprintf_chk, __vwprintf_chk, (int level, const wchar_t *format), (level, format))
FORMATTED("scanf", __isoc99_scanf, __isoc99_vscanf, (const char *format), (format))
FORMATTED("fscanf", __isoc99_fscanf, __isoc99_vfscanf, (FILE *stream, const char *format), (stream, format))
#if __GLIBC_PREREQ(2, 38)
FORMATTED("scanf", __isoc23_scanf, __isoc23_vscanf, (const char *format), (format))
FORMATTED("fscanf", __isoc23_fscanf, __isoc23_vfscanf, (FILE *stream, const char *format), (stream, format))
#endif
SYSLOG(syslog, vsyslog, (int priority, const char *format), (priority, format))
SYSLOG(__syslog_chk, __vsyslog_chk, (int priority, int level, const char *format), (priority, level, format))

/* A compiler turns a simple printf or fprintf into one of the first five. */
STREAM(int, puts, (const char *text), (text))
STREAM(int, putchar, (int character), (character))
STREAM(int, fputs, (const char *text, FILE *stream), (text, stream))
STREAM(int, fputc, (int character, FILE *stream), (character, stream))
STREAM(size_t, fwrite, (const void *items, size_t size, size_t count, FILE *stream), (items, size, count, stream))
STREAM(int, putc, (int character, FILE *stream), (character, stream))
STREAM(wint_t, putwc, (wchar_t character, FILE *stream), (character, stream))
STREAM(int, fflush, (FILE *stream), (stream))
STREAM(void, perror, (const char *text), (text))
STREAM(int, fputs_unlocked, (const char *text, FILE *stream), (text, stream))
STREAM(size_t, fwrite_unlocked, (const void *items, size_t size, size_t count, FILE *stream),
       (items, size, count, stream))
STREAM(int, fflush_unlocked, (FILE *stream), (stream))
STREAM_AS("putc_unlocked", int, __overflow, (FILE *stream, int character), (stream, character))

STREAM(int, getchar, (void), ())
STREAM(int, getc, (FILE *stream), (stream))
STREAM(int, fgetc, (FILE *stream), (stream))
STREAM(char *, fgets, (char *text, int size, FILE *stream), (text, size, stream))
STREAM_AS("fgets", char *, __fgets_chk, (char *text, size_t room, int size, FILE *stream), (text, room, size, stream))
STREAM(size_t, fread, (void *items, size_t size, size_t count, FILE *stream), (items, size, count, stream))
STREAM_AS("fread", size_t, __fread_chk, (void *items, size_t room, size_t size, size_t count, FILE *stream),
          (items, room, size, count, stream))
STREAM(ssize_t, getline, (char **line, size_t *size, FILE *stream), (line, size, stream))
STREAM(ssize_t, getdelim, (char **line, size_t *size, int end, FILE *stream), (line, size, end, stream))
STREAM_AS("getline", ssize_t, __getdelim, (char **line, size_t *size, int end, FILE *stream), (line, size, end, stream))
STREAM_AS("getc_unlocked", int, __uflow, (FILE *stream), (stream))

STREAM(FILE *, fopen, (const char *path, const char *mode), (path, mode))
STREAM_AS("fopen", FILE *, fopen64, (const char *path, const char *mode), (path, mode))
STREAM(int, fclose, (FILE *stream), (stream))
STREAM(int, fseek, (FILE *stream, long offset, int from), (stream, offset, from))
STREAM(void, rewind, (FILE *stream), (stream))
TRAP(TRAP_LOCKS, void, flockfile, (FILE *stream), (stream))
/* clang-format on */
