/* The controller of each of two computers. It sends a count, and says in `sight` what it has seen of the other's. Both
 * have one clock, so it can know how old a value truly is. */
#include <tactus/tactus.h>

struct count {
    int64_t number, written_ns;
};

static struct sight {
    int64_t is_fresh, number, longest_gap;
    int64_t oldest_fresh_ns; /* the greatest true age of a value that was not read as stale */
    int64_t queued_number, queue_gaps;
} sight;

static struct tct_writer *out, *all, *sights;
static struct tct_reader *in, *queue;

static int64_t greater(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static int exchange(const struct tct_tick *tick, void *runtime)
{
    static int64_t sent;
    const struct count own = {++sent, tct_now(runtime)};
    tct_writer_write(out, &own);
    tct_writer_write(all, &own);

    struct count count = {0};
    const int64_t now_ns = tct_now(runtime);
    sight.is_fresh = tct_reader_read(in, &count, NULL) == TCT_OK;
    if (sight.is_fresh)
        sight.oldest_fresh_ns = greater(sight.oldest_fresh_ns, now_ns - count.written_ns);
    if (sight.number > 0)
        sight.longest_gap = greater(sight.longest_gap, count.number - sight.number - 1);
    sight.number = count.number;
    for (; tct_reader_read(queue, &count, NULL) == TCT_OK; sight.queued_number = count.number)
        sight.queue_gaps += sight.queued_number > 0 && count.number != sight.queued_number + 1;
    return (int)tct_writer_write(sights, &sight);
}

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    if (tct_writer_open(runtime, "out", sizeof(struct count), &out, error) ||
        tct_writer_open(runtime, "all", sizeof(struct count), &all, error) ||
        tct_writer_open(runtime, "sight", sizeof sight, &sights, error) ||
        tct_reader_open(runtime, "in", sizeof(struct count), &in, error) ||
        tct_reader_open(runtime, "queue", sizeof(struct count), &queue, error))
        return error->status;
    return tct_bind(runtime, "servo.control", exchange, runtime, error);
}
