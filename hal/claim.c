/* Claims, as abstract sockets named "tactus/DIRECTORY/NAMESPACE.PID/TEXT". */
#include "hal/claim.h"

#include "hal/descriptor.h"
#include "hal/segment.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct stem {
    char text[24];
};

/* The directory goes by its inode, since it can have several names. */
static struct stem stem(void)
{
    struct stat directory = {0};
    stat(hal_segment_directory(), &directory);
    struct stem stem;
    snprintf(stem.text, sizeof stem.text, "tactus/%08x/", (unsigned)(directory.st_dev << 20 ^ directory.st_ino));
    return stem;
}

static int bind_name(const char *owner, const char *text, int *fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char name[sizeof address.sun_path + 1];
    snprintf(name, sizeof name, "%.16s%.15s/%.*s", stem().text, owner, HAL_CLAIM_SIZE - 1, text);
    const size_t length = strlen(name);
    memcpy(address.sun_path + 1, name, length);
    hal_fill_closed_streams();
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd >= 0 &&
        bind(*fd, (struct sockaddr *)&address, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0)
        return 0;
    const int failure = errno;
    hal_close(fd);
    return failure;
}

int hal_claim_make(const char *text, int *fd)
{
    char owner[32];
    snprintf(owner, sizeof owner, "%x.%x", (unsigned)hal_pid_namespace(), (unsigned)getpid());
    return bind_name(owner, text, fd);
}

int hal_claim_try_lock(const char *text, int *fd)
{
    return bind_name("lock", text, fd);
}

static void visit_if_wanted(char *owner, const char *prefix, hal_claim_fn *visit, void *context)
{
    char *end;
    const bool is_local = strtoul(owner, &end, 16) == (unsigned)hal_pid_namespace();
    const pid_t pid = *end == '.' ? (pid_t)strtol(end + 1, &end, 16) : 0;
    if (pid <= 0 || *end != '/' || strncmp(end + 1, prefix, strlen(prefix)) != 0)
        return;
    if (!is_local || kill(pid, 0) == 0 || errno != ESRCH)
        visit(end + 1 + strlen(prefix), is_local ? pid : 0, context);
}

void hal_claims_list(const char *prefix, hal_claim_fn *visit, void *context)
{
    FILE *sockets = fopen("/proc/thread-self/net/unix", "re");
    if (!sockets)
        return;
    char marker[32];
    snprintf(marker, sizeof marker, " @%s", stem().text);
    for (char line[256]; fgets(line, sizeof line, sockets);) {
        line[strcspn(line, "\n")] = '\0';
        char *name = strstr(line, marker);
        if (name)
            visit_if_wanted(name + strlen(marker), prefix, visit, context);
    }
    fclose(sockets);
}
