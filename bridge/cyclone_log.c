/* Cyclone has one log for the process, so this file's state is the process's too. */
#include "cyclone_log.h"

#include "cli.h"

#include <dds/ddsrt/log.h>
#include <pthread.h>
#include <string.h>

enum {
    LINES_A_SECOND = 5
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct oversize_watch *watches;
static int64_t second_ends_ns;
static unsigned long lines; /* in that second */

/* The line ends in "from remote writer GUID TOPIC/TYPE". Returns false if it is not about a topic that is watched. */
static bool tell_of_oversize(const char *line)
{
    const char *topic = strrchr(line, ' ');
    const char *end = strrchr(line, '/');
    if (!strstr(line, "dropping oversize") || !end || end < topic++)
        return false;
    bool is_watched = false;
    for (const struct oversize_watch *watch = watches; watch; watch = watch->next) {
        if (strlen(watch->dds_name) == (size_t)(end - topic) &&
            memcmp(watch->dds_name, topic, (size_t)(end - topic)) == 0) {
            watch->on_oversize(watch->context);
            is_watched = true;
        }
    }
    return is_watched;
}

static void print_line(const char *line)
{
    if (cli_now() >= second_ends_ns) {
        if (lines > LINES_A_SECOND)
            cli_say("tactus: Cyclone DDS: %lu more lines were left out", lines - LINES_A_SECOND);
        second_ends_ns = cli_now() + TCT_S;
        lines = 0;
    }
    if (lines++ < LINES_A_SECOND)
        cli_say("tactus: Cyclone DDS: %.*s", (int)strcspn(line, "\n"), line);
}

static void on_log(void *context, const dds_log_data_t *data)
{
    pthread_mutex_lock(&lock);
    if (!tell_of_oversize(data->message))
        print_line(data->message);
    pthread_mutex_unlock(&lock);
}

void cyclone_log_take_over(void)
{
    dds_set_log_sink(on_log, NULL);
}

void cyclone_log_watch(struct oversize_watch *watch)
{
    pthread_mutex_lock(&lock);
    watch->next = watches;
    watches = watch;
    pthread_mutex_unlock(&lock);
}

void cyclone_log_unwatch(struct oversize_watch *watch)
{
    pthread_mutex_lock(&lock);
    struct oversize_watch **link = &watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    pthread_mutex_unlock(&lock);
}
