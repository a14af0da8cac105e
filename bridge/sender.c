/* Losses from sequence numbers, and delays from two clocks. These functions read no clock. */
#include "sender.h"

#include <tactus/units.h>

static const int64_t WINDOW_NS = 10 * TCT_S;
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

int64_t sender_measure_delay(struct sender *sender, int64_t sent_ns, int64_t now_ns)
{
    const int64_t heard_ns = sender->heard_ns;
    sender->heard_ns = now_ns;
    if (sent_ns <= 0 || sent_ns > INT64_MAX / 2) /* it was sent without a time */
        return 0;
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
    return lesser(difference_ns - lesser(least_ns[0], least_ns[1]), now_ns);
}
