/* An output file that is written whole or not at all. */
#include "output.h"

#include "page/field_log.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum exit_status output_open(struct output *output, const char *path)
{
    *output = (struct output){stdout, path, ""};
    if (strcmp(path, "-") == 0)
        return EXIT_DONE;
    if (field_log_is_at(path))
        return CLI_FAIL(EXIT_USAGE, "tactus: %s is a field log, and this would replace it", path);
    struct stat file;
    if (lstat(path, &file) != 0 || S_ISREG(file.st_mode))
        snprintf(output->draft, sizeof output->draft, "%s.%d~", path, getpid());
    output->stream = *output->draft ? fopen(output->draft, "wxe") : fopen(path, "we");
    return output->stream ? EXIT_DONE : CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", path);
}

enum exit_status output_close(struct output *output, enum exit_status status)
{
    if (status == EXIT_DONE)
        status = cli_finish(output->stream, output->path);
    if (output->stream != stdout)
        fclose(output->stream);
    if (*output->draft && status == EXIT_DONE && rename(output->draft, output->path) != 0)
        status = CLI_FAIL(EXIT_FAILED, "tactus: cannot write %s: %m", output->path);
    if (*output->draft && status != EXIT_DONE)
        unlink(output->draft);
    return status;
}
