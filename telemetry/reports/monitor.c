/* Reading another process's telemetry block. */
#include "telemetry/reports/monitor.h"
#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "base/util.h"
#include "telemetry/reports/report.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tactus/monitor.h>
#include <tactus/units.h>
#include <unistd.h>

enum {
    TRIES = 20 /* to read between two of the owner's changes */
};

struct tct_monitor {
    struct record_types types;
    uint32_t layout;
    int fd;
    struct hal_region mapping;
    struct hal_path path;
};

struct found {
    struct tct_runtime_entry entry;
    uid_t user;
    int failure; /* why it cannot be read, or 0 */
};

typedef void found_fn(const struct found *found, void *context);

static enum tct_status scan(bool is_box, found_fn *visit, void *context, struct tct_error *error)
{
    enum tct_status status = context_may_block("a monitor", error);
    if (status != TCT_OK)
        return status;
    struct dirent **files;
    int count = scandir(hal_segment_directory(), &files, NULL, alphasort);
    if (count < 0)
        return FAIL_OS(error, errno, "cannot list %s", hal_segment_directory());
    for (int i = 0; i < count; i++) {
        struct found found = {0};
        const char *name = sharing_parse(files[i]->d_name, is_box, &found.user, &found.entry.previous);
        if (name && !text_objection_to_name(name, '/')) {
            text_copy(found.entry.name, sizeof found.entry.name, name);
            found.entry.is_previous = found.entry.previous > 0;
            struct block_name block = sharing_name(found.user, name);
            block.is_box = is_box;
            int fd;
            found.failure = hal_segment_open(sharing_path(&block, found.entry.previous).text, false, &fd);
            found.entry.is_live = !found.failure && sharing_is_live(fd);
            if (!found.failure)
                close(fd);
            visit(&found, context);
        }
        free(files[i]);
    }
    free(files);
    return TCT_OK;
}

struct listing {
    struct tct_runtime_entry *list;
    size_t capacity, count;
};

static void add_to_listing(const struct found *found, void *context)
{
    struct listing *listing = context;
    if (!found->failure && listing->count++ < listing->capacity)
        listing->list[listing->count - 1] = found->entry;
}

enum tct_status tct_monitor_list(struct tct_runtime_entry *list, size_t capacity, size_t *count,
                                 struct tct_error *error)
{
    if (!count || (!list && capacity > 0))
        return FAIL(error, TCT_INVALID, "%s needs a list and a pointer for the count", __func__);
    struct listing listing = {list, capacity, 0};
    enum tct_status status = scan(false, add_to_listing, &listing, error);
    *count = listing.count;
    return status;
}

struct search {
    const char *name;
    unsigned previous;
    int rank; /* of the best so far; 0 if there is none */
    uid_t user;
    char others[256]; /* names that have this `previous` */
    char numbers[64]; /* the `previous` that this name has */
};

static void consider(const struct found *found, void *context)
{
    struct search *search = context;
    if (found->entry.is_previous && strcmp(found->entry.name, search->name) == 0)
        text_join(search->numbers, sizeof search->numbers, ", ", "%u", found->entry.previous);
    if (found->entry.previous != search->previous)
        return;
    int rank = 1 + 4 * found->entry.is_live + 2 * (found->user == geteuid()) + !found->failure;
    if (strcmp(found->entry.name, search->name) != 0) {
        text_join(search->others, sizeof search->others, ", ", "%s", found->entry.name);
    } else if (rank > search->rank) {
        search->rank = rank;
        search->user = found->user;
    }
}

/* Maps all that the file has by now, and checks that it starts as one of ours does. */
static enum tct_status map(struct tct_monitor *monitor, struct tct_error *error)
{
    const char *path = monitor->path.text;
    struct stat file;
    if (fstat(monitor->fd, &file) != 0)
        return FAIL_OS(error, errno, "cannot read %s", path);
    const size_t size = (size_t)file.st_size;
    if (size < sizeof(struct block_identity))
        return FAIL(error, TCT_IO_ERROR, size ? "%s is too short to be telemetry" : "%s is empty", path);
    if (size != monitor->mapping.size) {
        void *base = mmap(NULL, size, PROT_READ, MAP_SHARED, monitor->fd, 0);
        if (base == MAP_FAILED)
            return FAIL_OS(error, errno, "cannot map %s", path);
        hal_region_unmap(monitor->mapping);
        monitor->mapping = (struct hal_region){base, size};
    }
    const struct block_identity identity = *(const struct block_identity *)monitor->mapping.base;
    if (identity.magic != BLOCK_MAGIC)
        return FAIL(error, TCT_IO_ERROR, "%s is not Tactus's telemetry", path);
    if (identity.layout != monitor->layout)
        return FAIL(error, TCT_IO_ERROR,
                    "%s is from another Tactus than this %s; use the tactus command that goes with the controller",
                    path, TCT_VERSION);
    return size < sizeof(struct run_record) ? FAIL(error, TCT_IO_ERROR, "%s has been cut short", path) : TCT_OK;
}

static void destroy(struct tct_monitor *monitor)
{
    hal_region_unmap(monitor->mapping);
    if (monitor->fd >= 0)
        close(monitor->fd);
    free(monitor);
}

enum tct_status monitor_find(const char *name, unsigned previous, bool is_box, struct block_name *found,
                             struct tct_error *error)
{
    if (previous > TCT_MAX_PREVIOUS)
        return FAIL(error, TCT_INVALID, "at most %d previous runtimes are kept, so there is no number %u",
                    TCT_MAX_PREVIOUS, previous);
    struct search search = {.name = name, .previous = previous};
    enum tct_status status = scan(is_box, consider, &search, error);
    if (status != TCT_OK)
        return status;
    if (search.rank == 0 && previous > 0 && *search.numbers)
        return FAIL(error, TCT_NOT_FOUND, "runtime \"%.64s\" has no previous number %u, only %s", name, previous,
                    search.numbers);
    if (search.rank == 0)
        return FAIL(error, TCT_NOT_FOUND, "there is no %sruntime \"%.64s\"; %s has %s", previous ? "previous " : "",
                    name, hal_segment_directory(), *search.others ? search.others : "none");
    *found = sharing_name(search.user, name);
    found->is_box = is_box;
    return TCT_OK;
}

enum tct_status monitor_open(struct record_types types, const char *name, unsigned previous,
                             struct tct_monitor **monitor, struct tct_error *error)
{
    if (!name || !monitor)
        return FAIL(error, TCT_INVALID, "tct_monitor_open needs a name and a pointer for the monitor");
    *monitor = NULL;
    struct block_name block;
    enum tct_status status = monitor_find(name, previous, false, &block, error);
    if (status != TCT_OK)
        return status;

    struct tct_monitor *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(error);
    opened->types = types;
    opened->layout = report_layout(&types);
    opened->path = sharing_path(&block, previous);
    int failure = hal_segment_open(opened->path.text, false, &opened->fd);
    if (failure == EACCES)
        status = FAIL_OS(error, failure,
                         "runtime \"%s\" is user %u's; be that user, or give its table \"telemetry: {readers: group}\"",
                         name, block.user);
    else
        status = failure ? FAIL_OS(error, failure, "cannot open %s", opened->path.text) : map(opened, error);
    if (status == TCT_OK)
        *monitor = opened;
    else
        destroy(opened);
    return status;
}

enum tct_status tct_monitor_close(struct tct_monitor *monitor)
{
    enum tct_status status = context_may_block(__func__, NULL);
    if (monitor && status == TCT_OK)
        destroy(monitor);
    return status;
}

static const struct run_record *run_of(const struct tct_monitor *monitor)
{
    return monitor->mapping.base;
}

/* Changes over from a copy that was removed to the one that the same runtime has made since, if that is there. */
static void follow_replacement(struct tct_monitor *monitor)
{
    struct tct_monitor newer = *monitor;
    newer.mapping = (struct hal_region){0};
    if (hal_segment_open(newer.path.text, false, &newer.fd) != 0)
        return;
    if (map(&newer, NULL) == TCT_OK &&
        monitor_is_of(&newer, run_of(monitor)->head.identity.pid, run_of(monitor)->opened_ns)) {
        const struct tct_monitor older = *monitor;
        *monitor = newer;
        newer = older;
    }
    hal_region_unmap(newer.mapping);
    close(newer.fd);
}

static bool check_if_live(struct tct_monitor *monitor)
{
    if (sharing_is_live(monitor->fd))
        return true;
    if (!counter_read(&run_of(monitor)->is_replaced))
        return false;
    follow_replacement(monitor);
    return sharing_is_live(monitor->fd);
}

/* Returns TCT_PENDING if the records are not all there, which for a live runtime may be a matter of looking again. */
static enum tct_status open_view(struct tct_monitor *monitor, bool is_live, struct view *view, struct tct_error *error)
{
    const struct run_record *run = run_of(monitor);
    const uint64_t size = counter_read(&run->block_size);
    const int64_t heard_ns = view_time((int64_t)counter_read(&run->heard_ns));
    const int64_t now_ns = is_live ? hal_now() : heard_ns;
    *view = (struct view){
        .types = &monitor->types,
        .now_ns = now_ns,
        .silent_ns = now_ns - heard_ns,
        .is_dead = !is_live && !counter_read(&run->closed) && !counter_read(&run->is_replaced),
    };
    for (size_t at = 0, step; size <= monitor->mapping.size && at < size; at += step) {
        step = view_add(view, (const void *)((const char *)run + at), size - at);
        if (step == SIZE_MAX)
            return FAIL_NO_MEMORY(error);
        if (step == 0 || view->run != run)
            break;
        if (at + step == size) {
            view_sort(view);
            return TCT_OK;
        }
    }
    return TCT_PENDING;
}

/* With `report`, builds one; with NULL, copies the spans. The last try settles for what it gets, since an owner
 * that has been stopped in mid-change would never let it succeed. */
static enum tct_status read_block(struct tct_monitor *monitor, struct view *view, json_t **report, bool *is_live,
                                  struct tct_error *error)
{
    enum tct_status status = context_may_block("a monitor", error);
    for (int tries = 1; status == TCT_OK && (status = map(monitor, error)) == TCT_OK; tries++) {
        *is_live = check_if_live(monitor);
        const struct counter *changes = &run_of(monitor)->changes;
        const bool is_last = tries == TRIES || !*is_live;
        const uint64_t before = counter_read(changes);
        status = open_view(monitor, *is_live, view, error);
        json_t *built = status == TCT_OK && report ? report_build(view) : NULL;
        if (status == TCT_OK && !report && !view_copy_spans(view))
            status = FAIL_NO_MEMORY(error);
        const bool is_whole = before % 2 == 0 && counter_read_after_copy(changes) == before;
        if (status == TCT_OK && (is_whole || is_last)) {
            if (report)
                *report = built;
            return TCT_OK;
        }
        json_decref(built);
        view_free(view);
        if (status == TCT_PENDING && is_last)
            return FAIL(error, TCT_IO_ERROR, "%s is damaged or has been cut short", monitor->path.text);
        status = status == TCT_PENDING ? TCT_OK : status;
        hal_sleep(TCT_MS);
    }
    return status;
}

int64_t monitor_opened_ns(const struct tct_monitor *monitor)
{
    return view_time(run_of(monitor)->opened_ns);
}

bool monitor_is_of(const struct tct_monitor *monitor, pid_t pid, int64_t opened_ns)
{
    return run_of(monitor)->head.identity.pid == pid && run_of(monitor)->opened_ns == opened_ns;
}

json_t *monitor_report(struct tct_monitor *monitor)
{
    struct view view;
    json_t *report = NULL;
    if (read_block(monitor, &view, &report, &(bool){false}, NULL) == TCT_OK)
        view_free(&view);
    return report;
}

static enum tct_status explain_output(enum tct_status status, struct tct_error *error)
{
    if (status != TCT_OK)
        error_set(error, status, status == TCT_IO_ERROR ? errno : ENOMEM, "cannot write the output");
    return status;
}

enum tct_status tct_monitor_report_json(struct tct_monitor *monitor, FILE *out, bool *is_live, struct tct_error *error)
{
    if (!monitor || !out)
        return FAIL(error, TCT_INVALID, "%s needs a monitor and a stream", __func__);
    struct view view;
    json_t *report = NULL;
    enum tct_status status = read_block(monitor, &view, &report, is_live ? is_live : &(bool){false}, error);
    if (status != TCT_OK)
        return status;
    view_free(&view);
    return explain_output(json_write(report, out), error);
}

enum tct_status tct_monitor_trace_json(struct tct_monitor *monitor, FILE *out, struct tct_error *error)
{
    if (!monitor || !out)
        return FAIL(error, TCT_INVALID, "%s needs a monitor and a stream", __func__);
    struct view view;
    enum tct_status status = read_block(monitor, &view, NULL, &(bool){false}, error);
    if (status != TCT_OK)
        return status;
    status = explain_output(trace_write(&view, out), error);
    view_free(&view);
    return status;
}
