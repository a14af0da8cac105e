/* The input's first line is a description. If that is a type, the rest is a value three times over: as YAML, as a word
 * of a command line, and as bytes. Whatever prints has to read back. */
#include "fuzz.h"

#include <string.h>

enum {
    MAX_SIZE = 16 * 1024 /* so that it prints within the limit on a value's text */
};

static char *printed(const struct tct_type *type, const void *value, enum tct_format format)
{
    struct sink sink;
    REQUIRE(tct_value_print(type, value, format, sink_open(&sink), NULL) == TCT_OK);
    fclose(sink.stream);
    REQUIRE(!strchr(sink.text, '\n') && !strchr(sink.text, '\x1b'));
    return sink.text;
}

/* A string's invalid bytes print as longer ones, which may no longer fit. */
static void read_back(const struct tct_type *type, void *value, enum tct_format format)
{
    char *text = printed(type, value, format);
    if (!strstr(text, "\\ufffd") && strlen(text) < 1 << 20) {
        REQUIRE(tct_value_parse(type, text, value, NULL) == TCT_OK);
        char *again = printed(type, value, format);
        REQUIRE(strcmp(text, again) == 0);
        free(again);
    }
    free(text);
}

static void try_values(const struct tct_type *type, const char *text, size_t text_size)
{
    const size_t size = tct_type_identify(type).size;
    char *value = calloc(1, size), *yaml = NULL;
    memcpy(value, text, text_size < size ? text_size : size);
    read_back(type, value, TCT_FORMAT_JSON);
    if (tct_value_parse(type, text, value, NULL) == TCT_OK)
        read_back(type, value, TCT_FORMAT_YAML);
    if (tct_value_from_words(&text, 1, &yaml, NULL) == TCT_OK)
        tct_value_parse(type, yaml, value, NULL);
    free(yaml);
    free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *description = calloc(1, size + 2);
    memcpy(description, data, size);
    const size_t length = strcspn(description, "\n");
    description[length] = '\0';

    struct tct_type *type, *again;
    if (tct_type_load(description, &type, NULL) == TCT_OK) {
        const struct tct_type_id id = tct_type_identify(type);
        REQUIRE(tct_type_load(id.description, &again, NULL) == TCT_OK && tct_type_identify(again).hash == id.hash);
        if (id.size <= MAX_SIZE)
            try_values(type, description + length + 1, size - length);
        tct_type_free(again);
        tct_type_free(type);
    }
    free(description);
    return 0;
}
