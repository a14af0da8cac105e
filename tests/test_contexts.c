/* Holds each public function to the context that its comment gives. */
#include "support/rig.h"
#include "support/traps.h"

#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct tct_runtime *runtime;
static struct tally tally;
static struct tct_worker worker;
static struct tct_monitor *monitor;
static struct tct_peer *peer;
static struct tct_type *a_type;
static struct tct_ros_type *a_ros_type;
static const struct tct_stop_token *_Atomic token;

/* The calls made, as "name context" lines, to compare with the headers. */
static char exercised[16384] = "\n";

static void note(const char *call, const char *context)
{
    sprintf(exercised + strlen(exercised), "%.*s %s\n", (int)strcspn(call, "("), call, context);
}

#define RT_SAFE(call) (traps_arm(), (void)(call), traps_judge(traps_disarm(), 0, #call), note(#call, "rt-safe"))
#define RT_WAKE(call) (traps_arm(), (void)(call), traps_judge(traps_disarm(), 1, #call), note(#call, "rt-wake"))
#define BLOCKING(call)                                                                                              \
    (traps_arm(), refusal = (call), traps_judge(traps_disarm(), 0, #call), assert_status(refusal, TCT_WOULD_BLOCK), \
     note(#call, "blocking"))

TEST_IF(the_traps_catch_what_they_should, need_traps)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    traps_start_monitor();
    traps_watch_this_thread();
    traps_arm();
    char *volatile copy = strdup(exercised);
    free(copy);
    pthread_mutex_lock(&mutex);
    getppid();
    const struct caught caught = traps_disarm();
    ck_assert(caught.allocations == 2 && caught.locks == 1 && caught.other_calls >= 1);
}

static void call_rt_functions(void)
{
    const struct tct_task task = tallied(&tally);
    struct tct_task_options options = {TCT_INTENT_REALTIME_QUEUE, "servo", "named"};
    struct tct_executor_handle handle;
    struct tct_routing_decision decision = {"servo", TCT_BACKEND_CYCLE, TCT_REASON_REJECTED, TCT_TOO_BIG};
    struct tct_capabilities capabilities[2];
    struct tct_cycle_stats cycle;
    struct tct_task_stats one;
    char text[128];

    RT_SAFE(tct_executor_resolve(runtime, "servo", &handle));
    for (int i = 0; i < 3; i++) { /* the later ones find the queue full */
        RT_SAFE(tct_dispatch_auto(runtime, &options, &task));
        RT_SAFE(tct_dispatch_to(runtime, handle, NULL, &task));
    }
    options.preferred_executor = "nobody";
    RT_SAFE(tct_dispatch_auto(runtime, &options, &task));
    RT_SAFE(tct_last_routing_decision());
    RT_SAFE(tct_routing_text(&decision, text, sizeof text));
    RT_SAFE(tct_executor_capabilities(runtime, capabilities, 2));
    RT_SAFE(tct_cycle_stats_read(runtime, "servo", &cycle));
    RT_SAFE(tct_task_stats_read(runtime, "servo.control", &one));
    RT_SAFE(tct_event_fd(runtime));
    RT_SAFE(tct_event_count(runtime, TCT_EVENT_DROP));
    RT_SAFE(tct_event_kind_name(TCT_EVENT_DROP));
    RT_SAFE(tct_status_name(TCT_FULL));
    RT_SAFE(tct_status_text(TCT_FULL));
    RT_SAFE(tct_duration_format(1234567));
    RT_SAFE(tct_now(runtime));
    RT_SAFE(tct_sim_spend(runtime, 1));
    RT_SAFE(tct_sim_lose(runtime, TCT_MISS_BLOCKED, 1));
    RT_SAFE(tct_miss_cause_name(TCT_MISS_BLOCKED));
    RT_SAFE(tct_skip_cause_name(TCT_SKIP_STOP));
    RT_SAFE(tct_version());
    RT_SAFE(tct_is_replay(runtime));
    RT_SAFE(tct_refuse("why"));
    RT_SAFE(tct_command_cycle(runtime, "stand"));
    RT_SAFE(tct_guard_is_on());
    RT_SAFE(tct_guard_excuse_begin());
    RT_SAFE(tct_guard_excuse_end());
    RT_SAFE(tct_replay_breakpoint());
    RT_SAFE(tct_type_identify(a_type));
    RT_SAFE(tct_ros_type_facts(a_ros_type));
    RT_SAFE(tct_ros_encode(a_ros_type, &(double){1}, (char[16]){0}));
    RT_SAFE(tct_metric_group(0));
    RT_SAFE(tct_stop_is_pending(runtime));
    RT_SAFE(tct_log(runtime, "%s %*d %f %m", "text", 3, 4, 5.0));
    RT_SAFE(tct_sim_wake_latency(runtime, 1));
}

static int ask_token(void *context, const struct tct_stop_token *stop)
{
    token = stop;
    poll(&(struct pollfd){tct_stop_fd(stop), POLLIN, 0}, 1, -1);
    return 0;
}

static int start_worker(void *context)
{
    assert_ok(tct_start_worker(runtime, &(struct tct_worker_config){"io", ask_token}, &worker, NULL));
    await(token);
    return 0;
}

static void call_other_executors(void)
{
    const struct tct_task tasks[] = {tallied(&tally), tallied(&tally)};
    const struct tct_task_options uplink = {TCT_INTENT_LOW_LATENCY, "uplink"};
    struct tct_executor_handle handle;
    struct tct_future futures[4];
    int code;

    assert_ok(tct_executor_resolve(runtime, "uplink", &handle));
    RT_WAKE(tct_dispatch_auto(runtime, &uplink, tasks));
    RT_WAKE(tct_dispatch_to(runtime, handle, NULL, tasks));
    RT_WAKE(tct_submit_batch(runtime, &(struct tct_task_options){.name = "batch"}, tasks, 2, futures));
    RT_WAKE(tct_submit_after(runtime, NULL, tasks, futures, 2, &futures[2]));
    RT_WAKE(tct_future_cancel(runtime, futures[2]));
    RT_WAKE(tct_when_all(runtime, futures, 3, &futures[3]));
    RT_WAKE(tct_submit_auto(runtime, NULL, tasks, NULL));
    RT_WAKE(tct_submit_auto(runtime, NULL, tasks, NULL)); /* by now the pool is full */
    RT_SAFE(tct_future_poll(runtime, futures[0], NULL, 0));
    RT_SAFE(tct_future_code(runtime, futures[0], &code));
    RT_SAFE(tct_future_release(runtime, futures[0]));
    RT_SAFE(tct_task_cancelled());
    RT_SAFE(tct_pool_stats_read(runtime, &(struct tct_pool_stats){0}));
    RT_SAFE(tct_queue_stats_read(runtime, "uplink", &(struct tct_queue_stats){0}));
    RT_SAFE(tct_worker_status_read(runtime, worker, &(struct tct_worker_status){0}));
    RT_SAFE(tct_stop_requested(token));
    RT_SAFE(tct_stop_fd(token));

    enum tct_status refusal;
    BLOCKING(tct_future_wait(runtime, futures[1], -1, NULL, 0));
    BLOCKING(tct_wait_for_completion(runtime, -1));
    BLOCKING(tct_handle_signals(runtime, NULL));
    BLOCKING(tct_pool_resize(runtime, 1, 2, NULL));
    BLOCKING(tct_timer_start(runtime, &(struct tct_timer_options){0}, tasks, NULL));
    BLOCKING(tct_timer_cancel(runtime, (struct tct_timer){0}));
    BLOCKING(tct_start_worker(runtime, &(struct tct_worker_config){"new", ask_token}, NULL, NULL));
    BLOCKING(tct_worker_request_stop(runtime, worker));
    BLOCKING(tct_worker_stop(runtime, worker, -1));
    BLOCKING(tct_low_latency_add(runtime, &(struct tct_low_latency_config){"new"}, NULL));
    BLOCKING(tct_low_latency_remove(runtime, "uplink", NULL));
}

static int launch_nothing(const struct tct_gpu_job *job, void *context)
{
    return 0;
}

static int compute_nothing(const void *input, void *output, void *context)
{
    return 0;
}

static void add_stage(void)
{
    const struct tct_stage_config stage = {"policy",
                                           "cuda0",
                                           "state",
                                           "action",
                                           .fallback = TCT_STAGE_FALLBACK_CPU,
                                           .binding = {launch_nothing, compute_nothing}};
    assert_ok(tct_gpu_add(runtime, &(struct tct_gpu_config){"cuda0"}, NULL));
    assert_ok(tct_channel_add(runtime, &(struct tct_channel_config){"action", TCT_CHANNEL_LATEST, 8}, NULL));
    assert_ok(tct_channel_add(runtime, &(struct tct_channel_config){"state", TCT_CHANNEL_LATEST, 8}, NULL));
    assert_ok(tct_stage_add(runtime, &stage, NULL));
}

static void call_gpus(void)
{
    const struct tct_gpu_work work = {launch_nothing};
    struct tct_task task = tallied(&tally);
    task.gpu = &work;
    const struct tct_task_options options = {TCT_INTENT_CPU_OR_GPU, "cuda0", "job", .prefer_gpu = true};
    RT_WAKE(tct_submit_auto(runtime, &options, &task, NULL));
    ck_assert_int_eq(tct_last_routing_decision().status, HAS_CUDA ? TCT_OK : TCT_NO_GPU);
    RT_SAFE(tct_stage_stats_read(runtime, "policy", &(struct tct_stage_stats){0}));

    enum tct_status refusal;
    BLOCKING(tct_gpu_add(runtime, &(struct tct_gpu_config){"new"}, NULL));
    BLOCKING(tct_gpu_remove(runtime, "cuda0", NULL));
    BLOCKING(tct_gpu_status_read(runtime, "cuda0", &(struct tct_gpu_status){0}));
    BLOCKING(tct_stage_add(runtime, &(struct tct_stage_config){"new"}, NULL));
    BLOCKING(tct_stage_bind(runtime, "policy", &(struct tct_stage_binding){launch_nothing}, NULL));
    BLOCKING(tct_stage_remove(runtime, "policy", NULL));
}

static struct tct_writer *writers[3];
static struct tct_reader *readers[3];

static void open_channels(void)
{
    const char *const names[] = {"latest", "fifo", "topic"};
    for (int i = 0; i < 3; i++) {
        const struct tct_channel_config config = {names[i], TCT_CHANNEL_LATEST + i, 8, .max_age_ns = 1,
                                                  .capacity = !!i};
        assert_ok(tct_channel_add(runtime, &config, NULL));
        assert_ok(tct_writer_open(runtime, names[i], 8, &writers[i], NULL));
        for (int twice = 0, fd; twice < 2; twice++) { /* one wake has to do for both */
            assert_ok(tct_reader_open(runtime, names[i], 8, &readers[i], NULL));
            assert_ok(tct_reader_fd(readers[i], &fd, NULL));
        }
    }
}

static struct tct_writer *peer_writers[3];
static struct tct_reader *peer_readers[3], *shared_readers[3];

static void open_shared_channels(void)
{
    const char *const names[] = {"shared_latest", "shared_fifo", "shared_topic"};
    for (int i = 0; i < 3; i++) {
        const struct tct_channel_config config = {names[i], TCT_CHANNEL_LATEST + i, .type = "bool[8]",
                                                  .share = TCT_SHARE_WRITE};
        assert_ok(tct_channel_add(runtime, &config, NULL));
        assert_ok(tct_peer_writer_open(peer, names[i], 8, &peer_writers[i], NULL));
        assert_ok(tct_peer_reader_open(peer, names[i], 8, &peer_readers[i], NULL));
        assert_ok(tct_reader_open(runtime, names[i], 8, &shared_readers[i], NULL));
        assert_ok(tct_reader_fd(peer_readers[i], &(int){0}, NULL));
    }
}

static void call_shared_channels(void)
{
    int64_t value = 0;
    for (int i = 0; i < 3; i++) {
        RT_WAKE(tct_writer_write_at(peer_writers[i], &value, 0));
        RT_SAFE(tct_writer_write(peer_writers[i], &value));
        RT_SAFE(tct_reader_read(peer_readers[i], &value, NULL));
        RT_SAFE(tct_reader_read(shared_readers[i], &value, NULL));
    }
    enum tct_status refusal;
    const struct tct_type_id id = {8};
    BLOCKING(tct_writer_open_as(runtime, "fifo", &id, &(struct tct_writer *){NULL}, NULL));
    BLOCKING(tct_reader_open_as(runtime, "fifo", &id, &(struct tct_reader *){NULL}, NULL));
    BLOCKING(tct_peer_writer_open(peer, "shared_fifo", 8, &(struct tct_writer *){NULL}, NULL));
    BLOCKING(tct_peer_reader_open(peer, "shared_fifo", 8, &(struct tct_reader *){NULL}, NULL));
    BLOCKING(tct_peer_writer_open_as(peer, "shared_fifo", &id, &(struct tct_writer *){NULL}, NULL));
    BLOCKING(tct_peer_reader_open_as(peer, "shared_fifo", &id, &(struct tct_reader *){NULL}, NULL));
    BLOCKING(tct_peer_watcher_open(peer, "shared_fifo", &id, &(struct tct_reader *){NULL}, NULL));
    BLOCKING(tct_peer_check(peer, NULL));
    BLOCKING(tct_writer_abandon(peer_writers[0]));
    BLOCKING(tct_reader_check(peer_readers[0], NULL));
    BLOCKING(tct_writer_check(peer_writers[0], NULL));
}

static void call_channels_and_faults(void)
{
    int64_t value = 0;
    const void *borrowed;
    struct tct_sample sample;
    for (int i = 0; i < 3; i++) {
        RT_WAKE(tct_writer_write(writers[i], &value));
        RT_SAFE(tct_writer_write(writers[i], &value)); /* full, and with nobody armed */
        RT_SAFE(tct_reader_read(readers[i], &value, &sample));
        RT_SAFE(tct_reader_borrow(readers[i], &borrowed, &sample));
    }
    RT_SAFE(tct_writer_borrow(writers[0]));
    RT_WAKE(tct_writer_publish(writers[0], TCT_NOW));
    RT_SAFE(tct_channel_stats_read(runtime, "topic", &(struct tct_channel_stats){0}));
    RT_SAFE(tct_sync_report(runtime, 0, NULL));
    RT_WAKE(tct_fault(runtime, 1, "why"));
    RT_SAFE(tct_fault_read(runtime, &(struct tct_fault_info){0}));
    RT_SAFE(tct_fault_reason_name(TCT_FAULT_USER));

    enum tct_status refusal;
    BLOCKING(tct_channel_add(runtime, &(struct tct_channel_config){"new", TCT_CHANNEL_FIFO, 8}, NULL));
    BLOCKING(tct_channel_remove(runtime, "fifo", NULL));
    BLOCKING(tct_writer_open(runtime, "fifo", 8, &(struct tct_writer *){NULL}, NULL));
    BLOCKING(tct_reader_open(runtime, "fifo", 8, &(struct tct_reader *){NULL}, NULL));
    BLOCKING(tct_writer_close(writers[0]));
    BLOCKING(tct_reader_close(readers[0]));
    BLOCKING(tct_reader_wait(readers[0], -1, &value, NULL));
    BLOCKING(tct_reader_wait_borrow(readers[0], -1, &(const void *){NULL}, NULL));
    BLOCKING(tct_reader_fd(readers[0], &(int){0}, NULL));
    BLOCKING(tct_trigger_bind(runtime, "servo", 0, NULL));
    BLOCKING(tct_fault_handler(runtime, NULL, NULL, NULL));
    BLOCKING(tct_heartbeat_hook(runtime, TCT_S, NULL, NULL, NULL));
    BLOCKING(tct_rearm(runtime, NULL));
}

static void call_blocking_functions(void)
{
    enum tct_status refusal;
    struct tct_error error;
    struct tct_runtime *other;
    struct tct_table *table = &(struct tct_table){0};
    struct tct_cycle *cycle;
    struct tct_event event;
    int64_t duration_ns;

    BLOCKING(tct_open("configs/minimal.yaml", &other, &error));
    BLOCKING(tct_sim_open(NULL, &other, &error));
    BLOCKING(tct_open_table(table, TCT_TIME_REAL, &other, &error));
    BLOCKING(tct_table_print(table, TCT_FORMAT_JSON, stdout, &error));
    BLOCKING(tct_table_analyze(table, 0, NULL, &error));
    BLOCKING(tct_tables_analyze((const struct tct_table *[]){table}, 1, 0, NULL, &error));
    BLOCKING(tct_table_free(table));
    BLOCKING(tct_table_read("configs/minimal.yaml", &table, &error));
    BLOCKING(tct_table_read_with("configs/minimal.yaml", NULL, 0, &table, &error));
    struct tct_type *type = NULL;
    BLOCKING(tct_type_resolve(NULL, "float64", NULL, 0, &type, &error));
    BLOCKING(tct_table_print_header(&(struct tct_table){0}, NULL, stdout, &error));
    BLOCKING(tct_type_load("{}", &type, &error));
    BLOCKING(tct_type_free(NULL));
    BLOCKING(tct_recording_open("walk.mcap", &(struct tct_recording *){NULL}, &error));
    BLOCKING(tct_recording_describe(NULL, NULL));
    BLOCKING(tct_recording_topic(NULL, 0, NULL));
    BLOCKING(tct_recording_find(NULL, "state", NULL, &error));
    BLOCKING(tct_recording_select(NULL, NULL, 0, 0, 0, &error));
    BLOCKING(tct_recording_next(NULL, NULL, &error));
    BLOCKING(tct_recording_fill(NULL, NULL, 1, &error));
    BLOCKING(tct_recording_repair(NULL, "whole.mcap", false, NULL, NULL, &error));
    BLOCKING(tct_recording_close(NULL));
    BLOCKING(tct_black_box_plan(&(struct tct_table){0}, &(struct tct_black_box_plan){0}, &error));
    BLOCKING(tct_recorder_open("test", 0, &(struct tct_recorder *){NULL}, &error));
    BLOCKING(tct_recorder_begin(NULL, "walk.mcap", false, &error));
    BLOCKING(tct_recorder_poll(NULL, &error));
    BLOCKING(tct_recorder_stats_read(NULL, NULL));
    BLOCKING(tct_recorder_close(NULL, NULL, &error));
    BLOCKING(tct_record_begin(runtime, "walk.mcap", false, &error));
    BLOCKING(tct_record_end(runtime, NULL, &error));
    BLOCKING(tct_state_keep(runtime, "servo", "state", &duration_ns, sizeof duration_ns, &error));
    BLOCKING(tct_replay_open("walk.mcap", &(struct tct_runtime *){NULL}, &error));
    BLOCKING(tct_replay_configure(runtime, NULL, &error));
    BLOCKING(tct_replay_result(runtime, NULL, &error));
    BLOCKING(tct_value_parse(a_type, "{}", &duration_ns, &error));
    BLOCKING(tct_value_print(a_type, &duration_ns, TCT_FORMAT_JSON, stdout, &error));
    BLOCKING(tct_rows_print(a_type, &(struct tct_rows){0}, TCT_ROWS_CSV, stdout, &error));
    BLOCKING(tct_rows_print_header(a_type, stdout, &error));
    BLOCKING(tct_ros_type_create(a_type, "walker", &(struct tct_ros_type *){NULL}, &error));
    BLOCKING(tct_ros_type_free(NULL));
    BLOCKING(tct_ros_decode(a_ros_type, "", 0, &duration_ns, &error));
    BLOCKING(tct_peer_tell_ros(peer, NULL, 0, &error));
    BLOCKING(tct_value_from_words(NULL, 0, &(char *){NULL}, &error));
    BLOCKING(tct_duration_parse("1s", &duration_ns, &error));
    BLOCKING(tct_bind(runtime, "servo.control", do_nothing, NULL, &error));
    BLOCKING(tct_bind_hooks(runtime, "servo.control", &(struct tct_binding){do_nothing}, &error));
    BLOCKING(tct_start(runtime, &error));
    BLOCKING(tct_start_for(runtime, 1, &error));
    BLOCKING(tct_wait(runtime, 0, &error));
    BLOCKING(tct_stop(runtime, &error));
    BLOCKING(tct_thread_prepare());
    BLOCKING(tct_guard_check(&error));
    BLOCKING(tct_guard_excuse("solve", &error));
    BLOCKING(tct_cycle_add(runtime, &(struct tct_cycle_config){"new", TCT_S}, &error));
    BLOCKING(tct_cycle_remove(runtime, "servo", &error));
    BLOCKING(tct_task_add(runtime, "servo", &(struct tct_task_config){"new"}, &error));
    BLOCKING(tct_task_remove(runtime, "servo.control", &error));
    BLOCKING(tct_cycle_attach(runtime, "servo", &cycle, &error));
    BLOCKING(tct_event_callback(runtime, NULL, NULL));
    BLOCKING(tct_event_next(runtime, &event));
    BLOCKING(tct_report_json(runtime, stdout));
    BLOCKING(tct_trace_json(runtime, stdout));
    BLOCKING(tct_param_bind(runtime, "servo", "kp", &(double){0}, sizeof(double), NULL));
    BLOCKING(tct_param_bind_typed(runtime, "servo", "kp", &(double){0}, sizeof(double), "float64", NULL));
    BLOCKING(tct_param_bind_as(runtime, "servo", "kp", &(double){0}, &(struct tct_type_id){8}, NULL));
    BLOCKING(tct_param_unbind(runtime, &(double){0}, NULL));
    BLOCKING(tct_param_read(runtime, "kp", &(double){0}, sizeof(double), NULL));
    BLOCKING(tct_params_get(runtime, TCT_FORMAT_YAML, &(char *){NULL}, NULL));
    BLOCKING(tct_params_set(runtime, "{}", NULL));
    BLOCKING(tct_command_bind(runtime, "stand", NULL, NULL, NULL));
    BLOCKING(tct_command_bind_as(runtime, "stand", NULL, NULL, NULL, NULL));
    BLOCKING(tct_param_read_as(runtime, "kp", &(double){0}, &(struct tct_type_id){0}, NULL));
    BLOCKING(tct_close_hook(runtime, free, NULL, NULL));
    BLOCKING(tct_command_send(runtime, "stand", NULL, NULL));
    BLOCKING(tct_peer_list(NULL, 0, &(size_t){0}, NULL));
    BLOCKING(tct_peer_open("test", 0, &(struct tct_peer *){NULL}, NULL));
    BLOCKING(tct_peer_describe(peer, &(char *){NULL}, NULL));
    BLOCKING(tct_peer_get(peer, TCT_FORMAT_YAML, &(char *){NULL}, NULL));
    BLOCKING(tct_peer_set(peer, "{}", NULL));
    BLOCKING(tct_peer_call(peer, "stand", NULL, NULL));
    BLOCKING(tct_peer_fault(peer, NULL, NULL));
    BLOCKING(tct_peer_stop(peer, NULL));
    BLOCKING(tct_peer_cut_short(peer, NULL));
    BLOCKING(tct_peer_prepare("test", &(struct tct_peer *){NULL}, NULL));
    BLOCKING(tct_peer_get_some(peer, NULL, 0, TCT_FORMAT_YAML, &(char *){NULL}, NULL));
    BLOCKING(tct_peer_rearm(peer, NULL));
    BLOCKING(tct_peer_restarts(peer, &(uint64_t){0}));
    BLOCKING(tct_peer_close(peer));
    BLOCKING(tct_monitor_list(NULL, 0, &(size_t){0}, &error));
    BLOCKING(tct_monitor_open("test", false, &(struct tct_monitor *){NULL}, &error));
    BLOCKING(tct_monitor_open_previous("test", 1, &(struct tct_monitor *){NULL}, &error));
    BLOCKING(tct_monitor_report_json(monitor, stdout, NULL, &error));
    BLOCKING(tct_monitor_trace_json(monitor, stdout, &error));
    BLOCKING(tct_monitor_close(monitor));
    BLOCKING(tct_sim_advance(runtime, 1));
}

static int call_everything(const struct tct_tick *tick, void *context)
{
    traps_watch_this_thread();
    call_rt_functions();
    call_gpus();
    call_other_executors();
    call_blocking_functions();
    call_shared_channels();
    call_channels_and_faults();
    RT_WAKE(tct_wind_down_done(runtime));
    RT_WAKE(tct_request_stop(runtime));
    return 0;
}

static void assert_header_is_exercised(const char *path, const regex_t *declaration, int *count)
{
    static char text[16384];
    FILE *file = fopen(path, "r");
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    for (const char *at = text; (at = strstr(at, "\nTCT_API ")); at++, ++*count) {
        regmatch_t parts[3];
        const char *from = at - strlen(" blocking */");
        ck_assert_msg(regexec(declaration, from, 3, parts, 0) == 0 && parts[0].rm_so < at - from,
                      "%s: no context before %.60s", path, at + 1);
        char line[128];
        snprintf(line, sizeof line, "\n%.*s %.*s\n", parts[2].rm_eo - parts[2].rm_so, from + parts[2].rm_so,
                 parts[1].rm_eo - parts[1].rm_so, from + parts[1].rm_so);
        ck_assert_msg(strstr(exercised, line), "%s: not exercised:%s", path, line);
    }
}

TEST_IF(every_public_function_keeps_to_its_context, need_traps)
{
    runtime =
        open_real("pool: {capacity: 6}\nlow_latency: [{name: uplink, spin: off}]\n"
                  "cycles: [{name: servo, rate: 1kHz, sync: on, queue: {capacity: 2}, tasks: [{name: control}]}]");
    open_channels();
    add_stage();
    assert_ok(tct_monitor_open("test", false, &monitor, NULL));
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
    open_shared_channels();
    assert_ok(tct_type_resolve(NULL, "float64", NULL, 0, &a_type, NULL));
    assert_ok(tct_ros_type_create(a_type, "walker", &a_ros_type, NULL));
    assert_ok(
        tct_bind_hooks(runtime, "servo.control", &(struct tct_binding){call_everything, .start = start_worker}, NULL));
    traps_start_monitor();
    assert_ok(tct_start(runtime, NULL));
    assert_ok(tct_wait(runtime, -1, NULL));
    tct_close(runtime);

    /* The next test traps the first; the second and third give no status; the fourth is the user's. */
    note("tct_cycle_wait", "rt-wake");
    note("tct_cycle_detach", "blocking");
    note("tct_close", "blocking");
    note("tct_plugin_bind", "blocking");

    regex_t declaration;
    regcomp(&declaration, "(rt-safe|rt-wake|blocking) \\*/\nTCT_API [^(]*(tct_[a-z_]+)\\(", REG_EXTENDED);
    glob_t headers;
    glob("include/tactus/*.h", 0, NULL, &headers);
    int count = 0;
    for (size_t i = 0; i < headers.gl_pathc; i++)
        assert_header_is_exercised(headers.gl_pathv[i], &declaration, &count);
    ck_assert_int_ge(count, 40);
    globfree(&headers);
    regfree(&declaration);
}

static void *dispatch_when_prepared(void *context)
{
    assert_ok(tct_thread_prepare());
    traps_watch_this_thread();
    call_rt_functions();
    return NULL;
}

TEST_IF(a_prepared_thread_of_the_programs_own_is_as_safe, need_traps)
{
    runtime = open_sim("cycles: [{name: servo, rate: 1kHz}]");
    assert_ok(tct_start(runtime, NULL));
    traps_start_monitor();
    pthread_t thread;
    pthread_create(&thread, NULL, dispatch_when_prepared, NULL);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(stats_of(runtime, "servo").queue.accepted, 6);
    tct_close(runtime);
}
