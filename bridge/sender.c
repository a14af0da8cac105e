/* Losses from sequence numbers, and delays from two clocks. These functions read no clock. */
#include "sender.h"

#include <tactus/units.h>

static const int64_t WINDOW_NS = 10 * TCT_S;
static const int64_t BACKLOG_NS = 500 * TCT_MS; /* ample time for one to arrive */
static const int64_t MOST_DRIFT = 2000; /* the clocks may part by one in this many, as while NTP slews one of them */

uint64_t sender_count_missing(struct sender *sender, uint64_t sequence)
{
    const uint64_t previous = sender->sequence;
    sender->sequence = sequence;
    const uint64_t missing = previous > 0 && sequence > previous ? sequence - previous - 1 : 0;
    return missing < UINT32_MAX ? missing : UINT32_MAX; /* so that no packet can make a counter wrap */
}

static int64_t lesser(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static int64_t compare_with_quickest(struct sender *sender, int64_t sent_ns, int64_t now_ns, int64_t heard_ns)
{
    const int64_t difference_ns = now_ns - sent_ns;
    int64_t *least_ns = sender->least_ns;
    if (sender->window_began_ns == 0) {
        least_ns[0] = least_ns[1] = difference_ns;
        sender->window_began_ns = now_ns;
        return 0;
    }
    for (int i = 0; i < 2; i++)
        least_ns[i] += (now_ns - heard_ns) / MOST_DRIFT;
    if (now_ns - sender->window_began_ns >= WINDOW_NS) {
        least_ns[1] = least_ns[0];
        least_ns[0] = difference_ns;
        sender->window_began_ns = now_ns;
    }
    least_ns[0] = lesser(least_ns[0], difference_ns);
    return difference_ns - lesser(least_ns[0], least_ns[1]);
}

int64_t sender_measure_delay(struct sender *sender, int64_t sent_ns, int64_t now_ns, int64_t wall_now_ns)
{
    const int64_t heard_ns = sender->heard_ns;
    sender->heard_ns = now_ns;
    if (sent_ns <= 0 || sent_ns > INT64_MAX / 2) /* it was sent without a time */
        return 0;
    if (sender->first_heard_ns == 0)
        sender->first_heard_ns = now_ns;
    int64_t delay_ns = compare_with_quickest(sender, sent_ns, now_ns, heard_ns);
    if (now_ns - sender->first_heard_ns < BACKLOG_NS && wall_now_ns - sent_ns > delay_ns)
        delay_ns = wall_now_ns - sent_ns;
    return lesser(delay_ns, now_ns);
}
