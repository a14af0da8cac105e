/* An output file that is written whole or not at all. */
#include "output.h"

#include "field_log.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool are_one_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool recording_is_at(const char *path)
{
    static const char magic[] = "\x89MCAP0\r\n";
    struct stat file;
    const int fd = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    char start[sizeof magic] = "";
    const bool has_magic = read(fd, start, sizeof start - 1) > 0 && strcmp(start, magic) == 0;
    close(fd);
    return has_magic;
}

enum exit_status output_spare_bases(const char *path, const struct tct_table *table)
{
    for (size_t i = 0; path && strcmp(path, "-") != 0 && i < table->base_count; i++)
        if (are_one_file(path, table->bases[i]))
            return CLI_FAIL(EXIT_USAGE, "tactus: the output would replace %s, which the table extends", path);
    return EXIT_DONE;
}

static enum exit_status take_over(struct output *output, int fd)
{
    output->stream = cli_stream(fd);
    return output->stream ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", output->path);
}

static void end_draft(struct output *output)
{
    hal_draft_discard(&output->draft);
    if (output->draft.fd >= 0)
        close(output->draft.fd);
}

static enum exit_status begin_draft(struct output *output)
{
    struct hal_path copy; /* since dirname changes it */
    snprintf(copy.text, sizeof copy.text, "%s", output->path);
    errno = hal_draft_open(&output->draft, dirname(copy.text), 0666);
    const enum exit_status status = take_over(output, errno ? -1 : fcntl(output->draft.fd, F_DUPFD_CLOEXEC, 0));
    if (status != EXIT_DONE)
        end_draft(output);
    return status;
}

enum exit_status output_open(struct output *output, const char *path, const char *input)
{
    *output = (struct output){.path = path, .draft.fd = -1};
    if (strcmp(path, "-") == 0)
        return take_over(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (input && are_one_file(path, input))
        return CLI_FAIL(EXIT_USAGE, "tactus: the output would replace %s, which it is made from", path);
    if (field_log_is_at(path))
        return CLI_FAIL(EXIT_USAGE, "tactus: %s is a field log, and this would replace it", path);
    if (recording_is_at(path))
        return CLI_FAIL(EXIT_USAGE, "tactus: %s is a recording, and this would replace it", path);
    struct stat file;
    if (lstat(path, &file) == 0 ? S_ISREG(file.st_mode) : errno == ENOENT && *path)
        return begin_draft(output);
    return take_over(output, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
}

enum exit_status output_close(struct output *output, enum exit_status status)
{
    if (status == EXIT_DONE)
        status = cli_finish(output->stream, output->path);
    fclose(output->stream);
    if (output->draft.fd >= 0 && status == EXIT_DONE && (errno = hal_draft_replace(&output->draft, output->path)))
        status = CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", output->path);
    end_draft(output);
    return status;
}
