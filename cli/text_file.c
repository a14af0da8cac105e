/* Reading a small text file as people's editors and shells save it. */
#include "text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 1 << 20
};

/* Windows's PowerShell saves output as UTF-16, with a mark. Returns 0 or an errno. After EILSEQ the text
 * ends where the fault is. */
static int decode(char *bytes, size_t size, char *text, size_t room)
{
    const bool is_utf16 = size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
    const size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    iconv_t converter = iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8");
    if ((intptr_t)converter == -1)
        return errno;
    char *from = bytes + mark;
    char *end = text;
    size -= mark;
    const bool is_whole = iconv(converter, &from, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    return is_whole && text + strlen(text) == end ? 0 : EILSEQ;
}

static int read_bytes(const char *path, char *bytes, size_t *size)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return errno;
    *size = fread(bytes, 1, MOST_BYTES, file);
    const int failure = ferror(file) ? errno : 0;
    if (file != stdin)
        fclose(file);
    return !failure && *size == MOST_BYTES ? EFBIG : failure;
}

static enum exit_status refuse_encoding(const char *option, const char *path, const char *decoded)
{
    size_t line = 1, column = 1;
    for (const char *at = decoded; *at; at++) {
        const bool begins_character = (*at & 0xc0) != 0x80;
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + begins_character;
    }
    return CLI_FAIL(EXIT_USAGE, "tactus: %s %s:%zu:%zu: this is not text in UTF-8 or UTF-16; save the file as UTF-8",
                    option, path, line, column);
}

enum exit_status text_file_read(const char *option, const char *path, char **text)
{
    static char bytes[MOST_BYTES];
    size_t size = 0;
    int failure = read_bytes(path, bytes, &size);
    *text = failure ? NULL : calloc(1, 2 * size + 1);
    if (!failure)
        failure = *text ? decode(bytes, size, *text, 2 * size) : ENOMEM;
    if (!failure)
        return EXIT_DONE;
    enum exit_status status;
    if (failure == EILSEQ && *text)
        status = refuse_encoding(option, path, *text);
    else
        status = CLI_FAIL(EXIT_USAGE, "tactus: %s %s: %s", option, path,
                          failure == EFBIG ? "it is not less than 1MiB" : strerror(failure));
    free(*text);
    *text = NULL;
    return status;
}
