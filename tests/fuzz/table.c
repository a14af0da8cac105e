/* Any bytes are refused with a reason, or are a table that can be analysed and that prints as one that reads.
 *
 * An input is the table 0.yaml. After each line "#file" comes another, 1.yaml and so on, for it to extend. The lines
 * after "#settings" are its settings. The files lie in a directory of their own, and no table outside it is opened. */
#include "fuzz.h"

#include "base/error.h"
#include "table/document.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_FILES = 4,
    MOST_SETTINGS = 8,
};

static char directory[PATH_MAX];

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names */
__typeof__(document_load) __real_document_load, __wrap_document_load;

enum tct_status __wrap_document_load(const char *path, yaml_document_t *document, size_t *size, struct tct_error *error)
{
    char real[PATH_MAX];
    const size_t length = strlen(directory);
    if (!realpath(path, real) || strncmp(real, directory, length) != 0 || real[length] != '/')
        return FAIL(error, TCT_IO_ERROR, "that file is not the fuzzer's");
    return __real_document_load(path, document, size, error);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *path_of(int index)
{
    static char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%d.yaml", directory, index);
    return path;
}

static void remove_directory(void)
{
    for (int i = 0; i < MOST_FILES; i++)
        unlink(path_of(i));
    rmdir(directory);
}

static void make_directory(void)
{
    char name[] = "/tmp/tactus-fuzz-XXXXXX";
    REQUIRE(mkdtemp(name) && realpath(name, directory) && atexit(remove_directory) == 0);
}

static const char *save(int index, const char *bytes, size_t size)
{
    unlink(path_of(index)); /* since some file systems write a truncated file to the disk when it is closed */
    FILE *file = fopen(path_of(index), "w");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path_of(index);
}

/* Returns where the text before the separator ends, and moves `rest` past the separator, or to the end. */
static char *split(char **rest, char *end, const char *separator)
{
    char *found = memmem(*rest, (size_t)(end - *rest), separator, strlen(separator));
    *rest = found ? found + strlen(separator) : end;
    return found ? found : end;
}

static enum tct_status read_input(char *text, char *end, struct tct_table **table, struct tct_error *error)
{
    char *words = text;
    char *files_end = split(&words, end, "\n#settings\n");
    for (int i = 0; i < MOST_FILES; i++) {
        const char *start = text;
        save(i, start, (size_t)(split(&text, files_end, "\n#file\n") - start));
    }
    const char *settings[MOST_SETTINGS];
    size_t count = 0;
    while (count < MOST_SETTINGS && words < end) {
        settings[count++] = words;
        *split(&words, end, "\n") = '\0';
    }
    return tct_table_read_with(path_of(0), settings, count, table, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tct_cycle_analysis cycles[TCT_MAX_CYCLES];
    if (!*directory)
        make_directory();
    char *text = malloc(size + 1);
    REQUIRE(text);
    struct tct_table *table;
    struct tct_error error = {0};
    const enum tct_status status = read_input(memcpy(text, data, size), text + size, &table, &error);
    free(text);
    if (status != TCT_OK) {
        REQUIRE(*error.message);
        return 0;
    }
    struct sink printed;
    REQUIRE(tct_table_analyze(table, 50 * TCT_US, cycles, &error) == TCT_OK);
    REQUIRE(tct_table_print(table, TCT_FORMAT_YAML, sink_open(&printed), &error) == TCT_OK);
    fclose(printed.stream);
    tct_table_free(table);
    REQUIRE(tct_table_read(save(0, printed.text, printed.size), &table, &error) == TCT_OK && table->base_count == 0);
    tct_table_free(table);
    free(printed.text);
    return 0;
}
