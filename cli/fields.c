/* Reading reports as JSON. */
#include "fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *value_at(const json_t *object, const char *path)
{
    const char *dot = strchr(path, '.');
    if (!dot)
        return json_object_get(object, path);
    char key[TCT_NAME_SIZE];
    snprintf(key, sizeof key, "%.*s", (int)(dot - path), path);
    return value_at(json_object_get(object, key), dot + 1);
}

const char *text_at(const json_t *object, const char *path)
{
    const char *text = json_string_value(value_at(object, path));
    return text ? text : "";
}

bool text_is(const json_t *object, const char *path, const char *text)
{
    return strcmp(text_at(object, path), text) == 0;
}

static int64_t number_of(const json_t *value)
{
    const int64_t most = INT64_C(1) << 60;
    if (json_is_real(value))
        return llround(fmin(fmax(json_real_value(value), (double)-most), (double)most));
    const int64_t number = json_integer_value(value);
    return number < -most ? -most : number > most ? most : number;
}

int64_t number_at(const json_t *object, const char *path)
{
    return number_of(value_at(object, path));
}

static bool is_whole_real(const json_t *value)
{
    return json_is_real(value) && (double)number_of(value) == json_real_value(value);
}

json_t *with_integers(json_t *document)
{
    size_t index;
    const char *key;
    json_t *value;
    json_array_foreach(document, index, value)
        if (is_whole_real(with_integers(value)))
            json_array_set_new(document, index, json_integer(number_of(value)));
    json_object_foreach(document, key, value)
        if (is_whole_real(with_integers(value)))
            json_object_iter_set_new(document, json_object_key_to_iter(key), json_integer(number_of(value)));
    return document;
}

double sum_of(const json_t *list, const char *path)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        sum += (double)number_at(json_array_get(list, i), path);
    return sum;
}

const json_t *find_named(const json_t *list, const char *name)
{
    size_t index = 0;
    while (index < json_array_size(list) && !text_is(json_array_get(list, index), "name", name))
        index++;
    return json_array_get(list, index);
}

void insert_in_order(json_t *list, json_t *entry, const char *key, size_t most)
{
    size_t at = json_array_size(list);
    while (at > 0 &&
           json_number_value(value_at(json_array_get(list, at - 1), key)) > json_number_value(value_at(entry, key)))
        at--;
    json_array_insert(list, at, entry);
    if (json_array_size(list) > most)
        json_array_remove(list, 0);
}

json_t *own_times(const json_t *task)
{
    return value_at(task, value_at(task, "own_ns") ? "own_ns" : "exec_ns");
}

int length_without_unit(const char *key)
{
    const size_t length = strlen(key);
    return (int)(length > 3 && strcmp(key + length - 3, "_ns") == 0 ? length - 3 : length);
}

struct tct_duration_text rounded(int64_t duration_ns)
{
    int64_t step = 1;
    while (llabs(duration_ns) / step >= 1000)
        step *= 10;
    return tct_duration_format((duration_ns + (duration_ns < 0 ? -step : step) / 2) / step * step);
}

FILE *capture_open(struct capture *capture)
{
    *capture = (struct capture){0};
    return capture->stream = open_memstream(&capture->text, &capture->size);
}

json_t *capture_close(struct capture *capture)
{
    json_t *document =
        capture->stream && fclose(capture->stream) == 0 ? json_loadb(capture->text, capture->size, 0, NULL) : NULL;
    free(capture->text);
    return document;
}

json_t *report_of(struct tct_runtime *runtime)
{
    struct capture capture;
    tct_report_json(runtime, capture_open(&capture));
    return capture_close(&capture);
}

bool is_same_runtime(const json_t *one, const json_t *other)
{
    return one && other && number_at(one, "pid") == number_at(other, "pid") &&
           number_at(one, "opened_ns") == number_at(other, "opened_ns");
}
