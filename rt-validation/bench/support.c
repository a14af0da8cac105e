/* What the benchmarks share. */
#include "bench.h"
#include "peers.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

struct host host;

void use_cpu(int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

void use_all_cpus(bool all)
{
    if (all)
        sched_setaffinity(0, sizeof host.cpus, &host.cpus);
    else
        use_cpu(host.first_cpu);
}

pid_t fork_helper(void)
{
    const pid_t pid = fork();
    if (pid < 0)
        die("cannot start a process");
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

void probe_host(void)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    host.cpus = cpus;
    host.first_cpu = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        host.last_cpu = CPU_ISSET((size_t)cpu, &cpus) ? cpu : host.last_cpu;
        host.first_cpu = host.first_cpu < 0 && CPU_ISSET((size_t)cpu, &cpus) ? cpu : host.first_cpu;
    }
    if (host.first_cpu == host.last_cpu)
        die("needs two CPUs");
    use_all_cpus(false);

    host.has_fifo = sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){LOOP_PRIORITY}) == 0;
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    host.has_cpu_latency = access("/dev/cpu_dma_latency", W_OK) == 0;
}

pthread_t start_on_last_cpu(void *(*run)(void *argument), void *argument)
{
    cpu_set_t last;
    CPU_ZERO(&last);
    CPU_SET((size_t)host.last_cpu, &last);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0 || pthread_setaffinity_np(thread, sizeof last, &last) != 0)
        die("cannot start a thread on the last CPU");
    return thread;
}

void burn(int64_t duration_ns)
{
    for (int64_t until_ns = duration_ns ? now_ns() + duration_ns : 0; duration_ns && now_ns() < until_ns;)
        continue;
}

void add_figure(json_t *figures, const char *side, const char *what, double value)
{
    char name[128];
    snprintf(name, sizeof name, "%s %s", side, what);
    if (!json_object_get(figures, name))
        json_object_set_new(figures, name, json_array());
    json_array_append_new(json_object_get(figures, name), json_real(value));
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *samples, size_t count, double share)
{
    if (count == 0)
        die("a round gave no samples");
    qsort(samples, count, sizeof *samples, compare);
    return samples[count - 1 - (size_t)((double)count * (1 - share) + 1e-6)];
}

void die(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    exit(EXIT_FAILURE);
}

void must(enum tct_status status, const struct tct_error *error)
{
    if (status != TCT_OK)
        die("%s", error ? error->message : tct_status_text(status));
}

struct tct_runtime *open_loop(struct tct_cycle_config cycle, tct_tick_fn *task, void *context)
{
    return open_loop_in((struct tct_table){0}, cycle, task, context);
}

struct tct_runtime *open_loop_in(struct tct_table table, struct tct_cycle_config cycle, tct_tick_fn *task,
                                 void *context)
{
    const struct tct_task_config config = {.name = "task", .binding = {.run = task, .context = context}};
    cycle.name = "servo";
    cycle.priority = LOOP_PRIORITY;
    cycle.cpu = (struct tct_optional)TCT_GIVEN(host.last_cpu);
    cycle.tasks = &config;
    cycle.task_count = 1;
    table.name = LOOP_RUNTIME;
    table.realtime = host.has_fifo ? TCT_REALTIME_REQUIRED : TCT_REALTIME_BEST_EFFORT;
    table.cpu_latency_ns = (struct tct_optional){0, host.has_cpu_latency};
    table.cycles = &cycle;
    table.cycle_count = 1;
    struct tct_runtime *runtime;
    struct tct_error error;
    must(tct_open_table(&table, TCT_TIME_REAL, &runtime, &error), &error);
    return runtime;
}

struct tct_cycle_stats run_loop(struct tct_runtime *runtime, int64_t period_ns, size_t slots)
{
    struct tct_error error;
    struct tct_cycle_stats stats;
    must(tct_start_for(runtime, period_ns * (int64_t)slots, &error), &error);
    must(tct_wait(runtime, -1, &error), &error);
    must(tct_cycle_stats_read(runtime, "servo", &stats), NULL);
    tct_close(runtime);
    if (stats.ticks + stats.skipped != slots)
        die("the loop's ticks and skipped slots do not add up");
    return stats;
}

double clock_read_ns(void)
{
    enum {
        READS = 100000
    };
    int64_t began_ns = now_ns();
    for (int i = 1; i < READS; i++)
        now_ns();
    return (double)(now_ns() - began_ns) / (double)READS;
}
