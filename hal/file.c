/* Small reads of /proc and /sys. In a file of its own so that tests can put another host in its place. */
#include "hal/file.h"

#include <fcntl.h>
#include <unistd.h>

bool hal_read_text(const char *path, char *text, size_t size)
{
    ssize_t length = -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        length = read(fd, text, size - 1);
        close(fd);
    }
    text[length > 0 ? length : 0] = '\0';
    return length >= 0;
}
