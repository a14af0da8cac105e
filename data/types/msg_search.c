/* Finding a ROS 2 message. The built-in ones come before AMENT_PREFIX_PATH, so that a table means the same whether or
 * not the shell has a ROS set-up. */
#include "base/text.h"
#include "base/util.h"
#include "data/types/msg.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 256 * 1024
};

struct search {
    const char *name; /* "package/msg/Name" */
    const char *own_name;
    int package_length;
    char near[TYPE_NAME_SIZE]; /* the name of a message that was seen on the way, and may have been meant */
    struct definition **definition;
    struct tct_error *error;
};

/* The functions here return TCT_NOT_FOUND, without an error, if the search should go on. */
static enum tct_status read_file(const struct search *search, const char *path)
{
    struct stat file;
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return TCT_NOT_FOUND;
    if (fd < 0)
        return FAIL_OS(search->error, errno, "cannot read %s", path);
    char *text = NULL;
    ssize_t size = -1;
    enum tct_status status;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > MAX_FILE_BYTES)
        status = FAIL(search->error, TCT_INVALID, "%s is not a file, or is larger than the limit of %dKiB", path,
                      MAX_FILE_BYTES >> 10);
    else if (!(text = malloc((size_t)file.st_size + 1)) || (size = read(fd, text, (size_t)file.st_size)) < 0)
        status = FAIL_OS(search->error, errno, "cannot read %s", path);
    else
        status = msg_read(search->name, path, text, (size_t)size, search->definition, search->error);
    free(text);
    close(fd);
    return status;
}

static void note_near_names(struct search *search, const char *directory)
{
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && !*search->near && (entry = readdir(listing));) {
        char stem[TCT_NAME_SIZE];
        const size_t length = strcspn(entry->d_name, ".");
        text_format(stem, sizeof stem, "%.*s", (int)length, entry->d_name);
        struct nearest nearest = {.typed = search->own_name};
        nearest_consider(&nearest, stem);
        if (nearest.found && strcmp(entry->d_name + length, ".msg") == 0)
            text_format(search->near, sizeof search->near, "%.*s/msg/%s", search->package_length, search->name, stem);
    }
    if (listing)
        closedir(listing);
}

/* The format gives the directory that would hold the file. */
__attribute__((format(printf, 2, 3))) static enum tct_status look_in(struct search *search, const char *format, ...)
{
    char directory[PATH_MAX], path[PATH_MAX + TYPE_NAME_SIZE + 8];
    va_list values;
    va_start(values, format);
    vsnprintf(directory, sizeof directory, format, values);
    va_end(values);
    snprintf(path, sizeof path, "%s/%s.msg", directory, search->own_name);
    const enum tct_status status = read_file(search, path);
    if (status == TCT_NOT_FOUND)
        note_near_names(search, directory);
    return status;
}

/* Whether the directory's real path ends in the first `length` bytes of the message's name. */
static bool ends_in(const struct search *search, const char *directory, size_t length)
{
    char *real = realpath(directory, NULL);
    const char *end = real && strlen(real) > length ? real + strlen(real) - length : NULL;
    const bool does = end && end[-1] == '/' && strncmp(end, search->name, length) == 0;
    free(real);
    return does;
}

/* An entry of msg_path holds packages, or is an installation's prefix, or a package, or its msg directory. */
static enum tct_status look_under(struct search *search, const char *entry)
{
    const int length = search->package_length;
    enum tct_status status = look_in(search, "%s/%.*s/msg", entry, length, search->name);
    if (status == TCT_NOT_FOUND)
        status = look_in(search, "%s/share/%.*s/msg", entry, length, search->name);
    if (status == TCT_NOT_FOUND && ends_in(search, entry, (size_t)length))
        status = look_in(search, "%s/msg", entry);
    if (status == TCT_NOT_FOUND && ends_in(search, entry, (size_t)length + strlen("/msg")))
        status = look_in(search, "%s", entry);
    return status;
}

static enum tct_status look_among_builtins(struct search *search)
{
    struct nearest nearest = {.typed = search->name};
    for (const struct builtin_message *each = builtin_messages; each < builtin_messages + builtin_message_count;
         each++) {
        if (strcmp(each->name, search->name) == 0)
            return msg_read(each->name, NULL, each->text, strlen(each->text), search->definition, search->error);
        nearest_consider(&nearest, each->name);
    }
    if (!*search->near)
        text_copy(search->near, sizeof search->near, nearest.found);
    return TCT_NOT_FOUND;
}

static enum tct_status look_in_installations(struct search *search)
{
    enum tct_status status = TCT_NOT_FOUND;
    for (const char *prefix = getenv("AMENT_PREFIX_PATH"); prefix && *prefix && status == TCT_NOT_FOUND;) {
        const size_t length = strcspn(prefix, ":");
        if (length > 0)
            status = look_in(search, "%.*s/share/%.*s/msg", (int)length, prefix, search->package_length, search->name);
        prefix += length + (prefix[length] == ':');
    }
    return status;
}

const char *msg_with_own_name(const char *name)
{
    const char *own_name = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    for (size_t i = 0; i < builtin_message_count; i++)
        if (strcasecmp(strrchr(builtin_messages[i].name, '/') + 1, own_name) == 0)
            return builtin_messages[i].name;
    return NULL;
}

enum tct_status msg_find(const struct catalog *catalog, const char *name, struct definition **definition,
                         struct tct_error *error)
{
    struct search search = {name, strrchr(name, '/') + 1, (int)strcspn(name, "/"), .definition = definition, error};
    enum tct_status status = TCT_NOT_FOUND;
    for (size_t i = 0; i < catalog->directory_count && status == TCT_NOT_FOUND; i++)
        status = look_under(&search, catalog->directories[i]);
    if (status == TCT_NOT_FOUND)
        status = look_among_builtins(&search);
    if (status == TCT_NOT_FOUND)
        status = look_in_installations(&search);
    if (status != TCT_NOT_FOUND)
        return status;

    char advice[256] = "";
    const char *near = *search.near ? search.near : msg_with_own_name(name);
    if (near)
        text_format(advice, sizeof advice, "; did you mean %s?", near);
    for (size_t i = 0; i < catalog->directory_count && !*advice; i++)
        if (access(catalog->directories[i], F_OK) != 0)
            text_format(advice, sizeof advice, "; msg_path has %.200s, which is not there", catalog->directories[i]);
    return FAIL(error, TCT_INVALID, "%s is not built in, and there is no %s.msg under msg_path or AMENT_PREFIX_PATH%s",
                name, name, advice);
}
