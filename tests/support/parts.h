/* A robot on virtual time, whose parts note how long they go without a tick or a stop hook. Its cycles are `servo`, at
 * 1 kHz, `planner` at 10 Hz and `logger` at 100 Hz. */
#ifndef TESTS_SUPPORT_PARTS_H
#define TESTS_SUPPORT_PARTS_H

#include "rig.h"

#define MS(count) ((count)*TCT_MS)

/* Something that the robot has to hear from: by a tick, or by the beginning of its stop hook. */
struct part {
    char letter;
    int64_t tick_ns, hook_ns; /* how long each takes */
    int64_t heard_ns, worst_gap_ns, stopped_ns;
    int runs, starts, stops;
    struct tct_tick last;
};

extern struct tct_runtime *runtime;
extern struct tct_error error;
extern struct part servo, damp, sit, planner, logger;
extern char order[64]; /* a letter for each stop hook as it begins */

/* For hooks and callbacks, which tct_sim_spend is not for. */
void sleep_for(int64_t duration_ns);

tct_tick_fn run_part;
int start_part(void *context);
void stop_part(void *context);
struct tct_binding binding_of(struct part *part);
void bind_if_there(const char *task, struct part *part);

/* `servo_tasks` follow the servo's `control`. */
#define DAMP ", {name: damp, when: fault}"
#define SIT ", {name: sit, when: stopping}"
void open_robot(const char *keys, const char *servo_tasks);

/* The same, and then runs it for 95 ms. */
void start_robot(const char *keys, const char *servo_tasks);

void advance(int64_t duration_ns);
enum tct_status stop(bool by_request);

#endif
