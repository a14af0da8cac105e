/* A host as its /proc and /sys show it. */
#include "doctor/host.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 2, 0))) static const char *read_file(struct host *host, const char *format,
                                                                   va_list values)
{
    char path[2 * PATH_MAX];
    const int start = snprintf(path, PATH_MAX, "%.4000s", host->root);
    vsnprintf(path + start, PATH_MAX, format, values);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    size_t length = fread(host->text, 1, sizeof host->text - 1, file);
    const bool failed = ferror(file);
    fclose(file);
    length -= length > 0 && host->text[length - 1] == '\n';
    host->text[length] = '\0';
    for (char *at = host->text; at < host->text + length; at++)
        if ((*at < ' ' || *at > '~') && *at != '\n')
            *at = *at == '\t' || *at == '\0' ? ' ' : '?';
    return failed ? NULL : host->text;
}

#define READ_FORMATTED(text, host, format)                                                             \
    va_list values;                                                                                    \
    va_start(values, format);                                                                          \
    const char *const text = read_file(host, format, values); /* NOLINT(bugprone-macro-parentheses) */ \
    va_end(values)

const char *host_read(struct host *host, const char *format, ...)
{
    READ_FORMATTED(text, host, format);
    return text;
}

bool host_number(struct host *host, int64_t *number, const char *format, ...)
{
    READ_FORMATTED(text, host, format);
    char *end = NULL;
    *number = text ? strtoll(text, &end, 0) : 0;
    return end != text && !*end;
}

bool host_cpus(struct host *host, cpu_set_t *cpus, const char *format, ...)
{
    READ_FORMATTED(text, host, format);
    return cpus_parse(text ? text : "unreadable", cpus);
}

bool host_may_write(const struct host *host, const char *path)
{
    char whole[2 * PATH_MAX];
    snprintf(whole, sizeof whole, "%.4000s%s", host->root, path);
    return eaccess(whole, W_OK) == 0;
}

const char *host_field(struct host *host, const char *path, const char *start)
{
    char *rest = host_read(host, "%s", path) ? host->text : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, start, strlen(start)) == 0)
            return line + strlen(start) + strspn(line + strlen(start), " :");
    return NULL;
}

bool host_list(const struct host *host, const char *pattern, glob_t *paths)
{
    char whole[3 * PATH_MAX];
    char *end = whole;
    for (const char *at = host->root; *at && at < host->root + PATH_MAX; at++)
        end += sprintf(end, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    snprintf(end, PATH_MAX, "%s", pattern);
    if (glob(whole, 0, NULL, paths) != 0)
        return false;
    const size_t skipped = strlen(host->root);
    for (char **path = paths->gl_pathv; *path; path++)
        memmove(*path, *path + skipped, strlen(*path + skipped) + 1);
    return true;
}

bool has_word(const char *text, const char *word)
{
    for (const char *at = text; at && (at = strstr(at, word)); at++)
        if ((at == text || at[-1] == ' ' || at[-1] == '\n') && strchr(" \n", at[strlen(word)]))
            return true;
    return false;
}

struct cpu_list cpu_list(const cpu_set_t *cpus)
{
    struct cpu_list list;
    cpus_format(cpus, list.text, sizeof list.text);
    return list;
}
