/* An output file that is written whole or not at all. */
#include "output.h"

#include "field_log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool are_one_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static enum exit_status take_over(struct output *output, int fd)
{
    output->stream = cli_stream(fd);
    return output->stream ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", output->path);
}

enum exit_status output_open(struct output *output, const char *path, const char *input)
{
    *output = (struct output){NULL, path, ""};
    if (strcmp(path, "-") == 0)
        return take_over(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (input && are_one_file(path, input))
        return CLI_FAIL(EXIT_USAGE, "tactus: the output would replace %s, which it is made from", path);
    if (field_log_is_at(path))
        return CLI_FAIL(EXIT_USAGE, "tactus: %s is a field log, and this would replace it", path);
    struct stat file;
    if (lstat(path, &file) != 0 || S_ISREG(file.st_mode))
        snprintf(output->draft, sizeof output->draft, "%s.%d~", path, getpid());
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (*output->draft ? O_EXCL : O_TRUNC);
    return take_over(output, open(*output->draft ? output->draft : path, flags, 0666));
}

enum exit_status output_close(struct output *output, enum exit_status status)
{
    if (status == EXIT_DONE)
        status = cli_finish(output->stream, output->path);
    fclose(output->stream);
    if (*output->draft && status == EXIT_DONE && rename(output->draft, output->path) != 0)
        status = CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", output->path);
    if (*output->draft && status != EXIT_DONE)
        unlink(output->draft);
    return status;
}
