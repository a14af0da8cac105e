/* The part of a trigger that waits for writes to channels. */
#include "cycle/timing/writes.h"

#include "base/util.h"
#include "hal/descriptor.h"

enum {
    BURST = 8 /* writes in a row that each release a tick at once, however fast they come */
};

/* Writes that keep coming faster than twice the cycle's rate are taken together, so that none can make the loop spin.
 */
static bool note_any_write(struct trigger *trigger, int64_t now_ns)
{
    const int64_t written_ns = inputs_written_ns(&trigger->inputs);
    if (written_ns == TCT_FOREVER) {
        trigger->quiet_ns = now_ns;
        return false;
    }
    const int64_t arrival_ns = max_i64(min_i64(written_ns, kernel_now(trigger->setup.kernel)), trigger->quiet_ns);
    trigger_hear(trigger, now_ns);
    trigger->arrival_ns = max_i64(arrival_ns, trigger->paced_ns - (BURST - 1) * (trigger->setup.period_ns / 2));
    atomic_store(&trigger->stamp, trigger->arrival_ns);
    return true;
}

void trigger_look_at_inputs(struct trigger *trigger, int64_t now_ns, int64_t until_ns)
{
    trigger->has_looked = true;
    trigger->is_fresh = false;
    if (note_any_write(trigger, now_ns))
        return;
    atomic_store(&trigger->stamp, until_ns);
    struct pollfd wake = {trigger->wake_fd, POLLIN, 0};
    const bool was_signalled = inputs_wait(&trigger->inputs, trigger->setup.kernel, &wake, until_ns - now_ns);
    if (wake.revents)
        hal_eventfd_clear(trigger->wake_fd);
    now_ns = kernel_now(trigger->setup.kernel);
    if (!was_signalled) /* if there is a write, its writer has been stopped, and that is no delay of the loop's */
        trigger->quiet_ns = now_ns;
    note_any_write(trigger, now_ns);
}

void trigger_take_writes(struct trigger *trigger, int64_t release_ns, int64_t now_ns)
{
    const int64_t arrival_ns = release_ns - trigger->setup.gather_ns;
    inputs_mark(&trigger->inputs);
    trigger->quiet_ns = now_ns;
    trigger->paced_ns = max_i64(trigger->paced_ns, arrival_ns) + trigger->setup.period_ns / 2;
}
