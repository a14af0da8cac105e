/* Saving to `record.save`. */
#include "record/saver.h"

#include "base/error.h"
#include "base/rcu.h"
#include "base/text.h"
#include "hal/descriptor.h"

#include <sys/stat.h>
#include <tactus/log.h>
#include <tactus/monitor.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_NAMESAKES = 1000 /* from one second */
};

/* A failure shows when the file cannot be made. */
static void make_directories(const char *directory)
{
    struct hal_path path;
    text_copy(path.text, sizeof path.text, directory);
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path.text, 0777);
    }
    (void)mkdir(path.text, 0777);
}

/* The name has the time of saving in UTC, and then a number if that is taken. */
static enum tct_status begin_file(const struct black_box *black_box, struct tct_recorder *recorder,
                                  struct hal_path *path, struct tct_error *error)
{
    char when[32];
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    make_directories(black_box->saver.directory);
    enum tct_status status = TCT_BUSY;
    for (int number = 1; number <= MOST_NAMESAKES && status == TCT_BUSY; number++) {
        text_format(path->text, sizeof path->text, "%s/%s-%s", black_box->saver.directory,
                    black_box->publication.name.name, when);
        if (number > 1)
            text_append(path->text, sizeof path->text, "-%d", number);
        text_append(path->text, sizeof path->text, ".mcap");
        status = tct_recorder_begin(recorder, path->text, false, error);
    }
    return status;
}

/* Closes the recorder. `opened` is how opening it went. Returns whether all was saved. */
static bool save(struct black_box *black_box, enum tct_status opened, struct tct_recorder *recorder, const char *what,
                 struct tct_error *why)
{
    struct hal_path path;
    enum tct_status status = opened == TCT_OK ? begin_file(black_box, recorder, &path, why) : opened;
    const enum tct_status closed = tct_recorder_close(recorder, NULL, status == TCT_OK ? why : NULL);
    status = status == TCT_OK ? closed : status;
    char complaint[128];
    text_format(complaint, sizeof complaint, "%s could not be saved, and is left for `tactus dump`", what);
    if (status == TCT_OK)
        tct_log(black_box->runtime, "%s was saved as %s", what, path.text);
    else
        black_box_complain(black_box, complaint, why);
    return status == TCT_OK;
}

static json_t *take_report(void *context, bool is_last)
{
    (void)is_last;
    struct black_box *black_box = context;
    return black_box->report(black_box->runtime);
}

static void save_fault(struct black_box *black_box, int64_t since_ns)
{
    struct tct_recorder *recorder = NULL;
    struct tct_error why;
    const enum tct_status opened =
        recorder_open_own(&black_box->box->lanes.memory, black_box->runtime->kernel->is_virtual, since_ns,
                          (struct report_source){take_report, black_box}, &recorder, &why);
    black_box->saver.has_failed |= !save(black_box, opened, recorder, "the time around the fault", &why);
}

/* A process that crashed or was killed could not save its own box. */
static void save_earlier_box(struct black_box *black_box, unsigned previous)
{
    const struct block_name *name = &black_box->publication.name;
    const off_t flag = offsetof(struct box_head, is_saved);
    uint32_t is_saved = true;
    int fd = -1;
    if (hal_segment_open(sharing_path(name, previous).text, true, &fd) == 0 &&
        pread(fd, &is_saved, sizeof is_saved, flag) == sizeof is_saved && !is_saved) {
        struct tct_recorder *recorder = NULL;
        struct tct_error why;
        const enum tct_status opened = recorder_open_named(name, previous, &recorder, &why);
        is_saved = opened != TCT_IO_ERROR && save(black_box, opened, recorder, "an earlier black box", &why);
        if (is_saved && pwrite(fd, &is_saved, sizeof is_saved, flag) < 0)
            tct_log(black_box->runtime, "it could not be marked as saved, so the next start saves it again");
    }
    hal_close(&fd);
}

static void run(void *argument)
{
    struct black_box *black_box = argument;
    struct saver *saver = &black_box->saver;
    rcu_prepare_thread();
    for (unsigned previous = TCT_MAX_PREVIOUS; previous > 0 && black_box->publication.has_name; previous--)
        save_earlier_box(black_box, previous);
    for (;;) {
        const uint32_t wakes = atomic_load(&saver->wakes);
        const bool is_last = atomic_load(&saver->quitting);
        const int64_t since_ns = atomic_exchange(&saver->since_ns, TCT_FOREVER);
        if (since_ns != TCT_FOREVER)
            save_fault(black_box, since_ns);
        if (is_last)
            return;
        kernel_wait(black_box->runtime->kernel, &saver->wakes, wakes, TCT_FOREVER);
    }
}

int saver_start(struct black_box *black_box)
{
    const struct side_thread_setup setup = {"tct-save", BLACK_BOX_STACK_BYTES, .cpus = &black_box->cpus};
    return side_thread_start(&black_box->saver.thread, black_box->runtime, setup, run, black_box);
}

/* A time that is still waiting is earlier, and takes this one in. */
void saver_ask(struct black_box *black_box, int64_t since_ns)
{
    atomic_compare_exchange_strong(&black_box->saver.since_ns, &(int64_t){TCT_FOREVER}, since_ns);
    kernel_signal(black_box->runtime->kernel, &black_box->saver.wakes);
}

void saver_ask_to_end(struct black_box *black_box)
{
    atomic_store(&black_box->saver.quitting, true);
    kernel_signal(black_box->runtime->kernel, &black_box->saver.wakes);
}
