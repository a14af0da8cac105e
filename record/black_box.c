/* Opening and closing a runtime's black box. */
#include "record/black_box.h"

#include "base/error.h"
#include "base/text.h"
#include "record/box_thread.h"
#include "record/own_recording.h"
#include "record/saver.h"

#include <stdlib.h>
#include <unistd.h>

void black_box_complain(struct black_box *black_box, const char *what, const struct tct_error *why)
{
    char text[sizeof black_box->trouble_text];
    text_format(text, sizeof text, "%s: %s", what, why->message);
    pthread_mutex_lock(&black_box->trouble_lock);
    event_raise_text(&black_box->trouble, black_box->trouble_text, sizeof text, text);
    pthread_mutex_unlock(&black_box->trouble_lock);
}

static const char *const UNSHARED = "no other process can read the black box, and it will not outlast a crash";

static enum tct_status make_memory(struct black_box *black_box, const struct black_box_setup *setup,
                                   struct box_memory *memory, struct tct_error *error)
{
    const struct box_shape shape = box_shape_for(setup->choice.ring_bytes, setup->definitions_room);
    struct tct_error why = {0};
    if (!black_box->runtime->kernel->is_virtual) {
        if (publication_create(&black_box->publication, shape, memory, &why) == TCT_OK || setup->must_be_shared)
            return error_pass(error, &why);
        black_box_complain(black_box, UNSHARED, &why);
    }
    const int failure = box_memory_create(memory, shape, -1);
    return failure ? FAIL_OS(error, failure, "cannot make room for the black box") : TCT_OK;
}

static enum tct_status make_box(struct black_box *black_box, const struct black_box_setup *setup,
                                struct tct_error *error)
{
    struct tct_runtime *runtime = black_box->runtime;
    struct box_memory memory;
    const enum tct_status status = make_memory(black_box, setup, &memory, error);
    if (status != TCT_OK)
        return status;
    box_head(&memory)->opened_ns = runtime->telemetry.run->opened_ns;
    const int failure = box_create(&memory, setup->choice, runtime->kernel->is_virtual, &black_box->box);
    if (failure)
        return FAIL_OS(error, failure, "cannot make room for the black box");
    box_define(black_box->box,
               &(struct box_definition){DEFINES_RUNTIME, runtime->telemetry.run->head.name, .table = setup->table});
    if (atomic_load(&box_head(&memory)->definitions_bytes) == 0)
        return FAIL(error, TCT_NO_MEMORY, "cannot make room for the table in the black box");
    runtime->box = black_box->box;
    return TCT_OK;
}

enum tct_status black_box_open(struct tct_runtime *runtime, const struct black_box_setup *setup,
                               struct black_box **black_box, struct tct_error *error)
{
    struct black_box *opened = *black_box = malloc(sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(error);
    const char *name = runtime->telemetry.run->head.name;
    *opened = (struct black_box){
        .runtime = runtime,
        .report = setup->report,
        .replayed = setup->replayed,
        .publication = {sharing_name(geteuid(), name), setup->admits_group ? 0640 : 0600, .copy.fd = -1},
        .saver = {setup->save ? strdup(setup->save) : NULL, .since_ns = TCT_FOREVER},
        .recording.lock = PTHREAD_MUTEX_INITIALIZER,
        .trouble_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    opened->publication.name.is_box = true;
    event_source_init(&opened->trouble, &runtime->events, TCT_EVENT_HOST, event_describe_by_text, name);
    opened->trouble.text = opened->trouble_text;
    if (setup->save && !opened->saver.directory)
        return FAIL_NO_MEMORY(error);
    const enum tct_status status = make_box(opened, setup, error);
    if (status == TCT_OK)
        own_recording_prepare(opened);
    return status;
}

/* Two runtimes can have one name if neither shares its telemetry. */
enum tct_status black_box_start(struct black_box *black_box, const cpu_set_t *cpus, struct tct_error *error)
{
    struct tct_error why;
    black_box->cpus = *cpus;
    if (black_box->box->lanes.memory.fd >= 0 && publication_name(&black_box->publication, &why) != TCT_OK)
        black_box_complain(black_box, UNSHARED, &why);
    int failure = black_box->saver.directory ? saver_start(black_box) : 0;
    if (!failure && !black_box->replayed)
        failure = box_thread_start(black_box);
    return failure ? FAIL_OS(error, failure, "cannot start the black box's threads") : TCT_OK;
}

void black_box_move_threads(struct black_box *black_box, const cpu_set_t *cpus)
{
    if (!black_box)
        return;
    black_box->cpus = *cpus;
    side_thread_move(&black_box->thread, cpus);
    side_thread_move(&black_box->saver.thread, cpus);
    side_thread_move(&black_box->recording.thread, cpus);
}

void black_box_end_threads(struct black_box *black_box)
{
    if (!black_box)
        return;
    struct tct_error why;
    box_thread_ask_to_end(black_box);
    side_thread_join(&black_box->thread, TCT_FOREVER);
    saver_ask_to_end(black_box);
    side_thread_join(&black_box->saver.thread, TCT_FOREVER);
    if (own_recording_stop_thread(black_box) && own_recording_close(black_box, NULL, &why) != TCT_OK)
        black_box_complain(black_box, "the recording is not whole", &why);
    event_source_retire(&black_box->trouble);
}

static bool await_flag(const atomic_bool *flag, int64_t until_ns)
{
    while (!atomic_load(flag) && hal_now() < until_ns)
        hal_sleep(TCT_MS);
    return atomic_load(flag);
}

/* What is not saved in time is left for the next start, as is a crash that comes after these threads have ended. */
static void save_now(struct black_box *black_box, int64_t until_ns)
{
    box_thread_ask_to_end(black_box);
    if (!await_flag(&black_box->thread.returned, until_ns))
        return;
    saver_ask_to_end(black_box);
    const bool is_saved = await_flag(&black_box->saver.thread.returned, until_ns) && !black_box->saver.has_failed &&
                          atomic_load(&black_box->has_kept_crash) == atomic_load(&black_box->runtime->has_crashed);
    atomic_store(&box_head(&black_box->box->lanes.memory)->is_saved, is_saved);
}

/* Other threads do the work, since this one may have crashed with a lock or the heap in its hands. */
void black_box_end_with_process(struct black_box *black_box, int64_t until_ns)
{
    if (!black_box)
        return;
    const bool is_recording = own_recording_ask_to_close(black_box);
    if (black_box->saver.thread.started && !black_box->runtime->kernel->is_virtual)
        save_now(black_box, until_ns);
    if (is_recording)
        await_flag(&black_box->recording.closer_is_done, until_ns);
}

void black_box_destroy(struct black_box *black_box)
{
    if (!black_box)
        return;
    if (black_box->box) {
        const struct box_memory *memory = &black_box->box->lanes.memory;
        atomic_store(&box_head(memory)->is_saved, black_box->saver.directory && !black_box->saver.has_failed);
        atomic_store(&box_head(memory)->is_closed, true);
        publication_end(&black_box->publication, memory, telemetry_is_evidence(&black_box->runtime->telemetry));
    }
    hal_draft_discard(&black_box->publication.draft);
    box_destroy(black_box->box);
    free(black_box->saver.directory);
    free(black_box);
}

/* The child can neither write a channel nor tick, so nothing reaches the memory any more. On virtual time it can, and
 * the memory is its own. */
void black_box_leave_to_parent(struct black_box *black_box)
{
    if (!black_box)
        return;
    own_recording_leave_to_parent(black_box);
    if (!black_box->runtime->kernel->is_virtual) {
        box_memory_close(&black_box->box->lanes.memory);
        box_memory_close(&black_box->publication.copy);
    }
}
