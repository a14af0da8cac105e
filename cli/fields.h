/* Reading reports as JSON. A report may come from a file, so what is missing or of another type reads as "" or 0. */
#ifndef CLI_FIELDS_H
#define CLI_FIELDS_H

#include <jansson.h>
#include <tactus/tactus.h>

/* Follows a path such as "queue.dropped.full". */
json_t *value_at(const json_t *object, const char *path);
const char *text_at(const json_t *object, const char *path);
bool text_is(const json_t *object, const char *path, const char *text);

/* Within bounds in which a few of them can be added up. A fraction is rounded. */
int64_t number_at(const json_t *object, const char *path);

/* Other tools may write 500 as 500.0 or 5e2. Makes such numbers integers again, and returns the document. */
json_t *with_integers(json_t *document);

/* Of that number in each entry of a list. */
double sum_of(const json_t *list, const char *path);

/* The first of a list that has this `name`, or NULL. */
const json_t *find_named(const json_t *list, const char *name);

/* Keeps a list in rising order of a number, and to at most so many entries; the lowest gives way. */
void insert_in_order(json_t *list, json_t *entry, const char *key, size_t most);

/* A task's own times. A report from release 0.1 has only those with preemption, which then have to do. */
json_t *own_times(const json_t *task);

/* The length of a key without its "_ns". */
int length_without_unit(const char *key);

/* To three figures. */
struct tct_duration_text rounded(int64_t duration_ns);

/* A stream in memory for the library to write to, and then the document that it holds, or NULL. */
struct capture {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *capture_open(struct capture *capture);
json_t *capture_close(struct capture *capture);

/* NULL when out of memory. */
json_t *report_of(struct tct_runtime *runtime);

/* Whether two reports are of the same opening of a runtime. */
bool is_same_runtime(const json_t *one, const json_t *other);

#endif
