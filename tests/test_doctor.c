/* tactus doctor, on made-up /proc and /sys trees. */
#include "support/child.h"
#include "support/rig.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOOP "tactus: 1\ncycles: [{name: servo, rate: 1kHz, cpu: 3}]\n"
#define LOOP_AND_GPU LOOP "gpus: [{name: cuda0}]\n"

static json_t *audit;

static void add_line(const char *path, const char *mode, const char *text)
{
    char name[200];
    snprintf(name, sizeof name, "[host]%s", path);
    for (char *slash = name; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(scratch(name), 0700);
    }
    save(name, mode, text);
}

static void unpack(const char *host)
{
    char line[400];
    snprintf(line, sizeof line, "tests/hosts/%s.txt", host);
    FILE *file = fopen(line, "r");
    while (fgets(line, sizeof line, file)) {
        char *text = line;
        if (*line == '/' && strsep(&text, ":"))
            add_line(line, "a", text);
    }
    fclose(file);
}

static void examine(int status, const char *table)
{
    run(status, ARGS(TACTUS, "doctor", "--json", "--root", scratch("[host]"), table ? table_with(table) : NULL));
    json_decref(audit);
    audit = output_json();
}

static json_t *finding(const char *name)
{
    json_t *findings = json_at(audit, "findings");
    size_t index = 0;
    while (strcmp(text_at(json_array_get(findings, index), "name"), name) != 0)
        index++;
    return json_array_get(findings, index);
}

/* Those that are not ok, as "name:severity ". */
static const char *complaints(void)
{
    static char text[1024];
    *text = '\0';
    size_t index;
    json_t *each;
    json_array_foreach(json_at(audit, "findings"), index, each) {
        if (strcmp(text_at(each, "severity"), "ok") == 0)
            continue;
        sprintf(strchr(text, '\0'), "%s:%s ", text_at(each, "name"), text_at(each, "severity"));
        ck_assert(strlen(text_at(each, "why")) > 20 && strlen(text_at(each, "fix")) > 10);
    }
    return text;
}

static const struct {
    const char *host, *table;
    int status;
    const char *complaints, *check, *fix;
} hosts[] = {
    {"tuned", LOOP, 0, ""},
    {"tuned", NULL, 0, ""},
    {"tuned", LOOP_AND_GPU, 0, "gpu:warning ", "gpu", "until then"},
    {"tuned",
     LOOP_AND_GPU "channels: [{name: a, kind: latest, size: 1}, {name: b, kind: latest, size: 1}]\nstages: [{name: s, "
                  "gpu: cuda0, input: a, output: b}]",
     1, "gpu:problem ", "gpu", "fallback: cpu"},
    {"tuned", LOOP "cpu_latency: 0", 1, "cpu_latency:problem ", "cpu_latency", "udev"},
    {"desktop", LOOP_AND_GPU, 1,
     "preemption:warning throttling:note swap:note huge_pages:warning priority:problem memory_lock:warning "
     "isolcpus:warning nohz_full:note rcu_nocbs:note interrupts:warning smt:warning governor:warning "
     "idle_states:warning numa:warning gpu:note ",
     "interrupts", "irqaffinity=0-2;"},
    {"container", LOOP, 1,
     "preemption:warning throttling:note fair_server:unknown clocksource:note huge_pages:warning priority:problem "
     "memory_lock:problem cgroup_budget:problem cpuset:problem isolcpus:warning nohz_full:note rcu_nocbs:note "
     "interrupts:unknown governor:unknown idle_states:unknown virtualisation:warning ",
     "memory_lock", "--ulimit memlock=-1"},
    {"jetson", LOOP_AND_GPU, 0,
     "preemption:warning throttling:note swap:note huge_pages:warning cgroup_budget:unknown isolcpus:warning "
     "nohz_full:note rcu_nocbs:note governor:warning idle_states:warning gpu:note ",
     "governor", "jetson_clocks"},
};

TEST_EACH(each_kind_of_host_gets_its_findings, LENGTH(hosts))
{
    unpack(hosts[_i].host);
    examine(hosts[_i].status, hosts[_i].table);
    ck_assert_str_eq(complaints(), hosts[_i].complaints);
    if (hosts[_i].check)
        assert_has(text_at(finding(hosts[_i].check), "fix"), hosts[_i].fix);
}

TEST(preempt_dynamic_is_not_taken_for_preempt_rt_and_the_older_flag_still_counts)
{
    unpack("desktop");
    examine(1, LOOP);
    assert_has(text_at(finding("preemption"), "found"), "has PREEMPT_DYNAMIC, and not");
    add_line("/sys/kernel/realtime", "w", "1\n");
    examine(1, LOOP);
    ck_assert_str_eq(text_at(finding("preemption"), "severity"), "ok");
}

TEST(the_findings_follow_the_table)
{
    unpack("jetson");
    add_line("/dev/cpu_dma_latency", "w", "");
    examine(0,
            "tactus: 1\ncpu_latency: 0us\ncycles: [{name: a, rate: 1kHz, cpu: 3, tasks: [{name: t, budget: 900us}]}]");
    ck_assert_str_eq(text_at(finding("idle_states"), "severity"), "ok");
    ck_assert_str_eq(text_at(finding("throttling"), "severity"), "warning");
    add_line("/proc/self/uid_map", "w", "0 1000 1\n");
    add_line("/boot/config-5.15.148-tegra", "w", "CONFIG_RT_GROUP_SCHED=y\n");
    examine(1, "tactus: 1\ncycles: [{name: a, rate: 1kHz, cpu: 3, priority: 97}]");
    assert_has(text_at(finding("priority"), "found"), "priority 98 is needed");
    ck_assert_str_eq(text_at(finding("cgroup_budget"), "severity"), "problem");
}

TEST_EACH(what_cannot_be_read_or_makes_no_sense_is_never_ok, 2)
{
    add_line("/proc/nothing", "w", "");
    if (_i) {
        unpack("tuned");
        run(0, ARGS("sh", "-c", "find \"$0\" -type f | while read -r f; do printf '\\033\\377' >\"$f\"; done",
                    scratch("[host]")));
    }
    examine(0, LOOP_AND_GPU);
    size_t index;
    json_t *each;
    json_array_foreach(json_at(audit, "findings"), index, each) {
        const char *severity = text_at(each, "severity");
        if (each == finding("cpu_latency")) /* which this table gives no file to read */
            continue;
        ck_assert_msg(_i ? strcmp(severity, "ok") != 0 : strcmp(severity, "unknown") == 0, "%s is %s",
                      text_at(each, "name"), severity);
    }
    ck_assert_uint_ge(index, 21);
}

TEST(the_text_has_the_worst_first_with_its_reason_and_fix)
{
    unpack("desktop");
    run(1, ARGS(TACTUS, "doctor", "--root", scratch("[host]")));
    assert_has(child.out, "for loops on CPU 3:\n\nproblem  priority: RLIMIT_RTPRIO is 0");
    assert_has(child.out, "Fix: boot with isolcpus=managed_irq,domain,3\n");
    run(2, ARGS(TACTUS, "doctor", "--root", scratch("nowhere")));
}

TEST_IF(on_a_host_that_runs_loops_it_finds_no_problem, need_fifo)
{
    run(0, ARGS(TACTUS, "doctor", "configs/quadruped.yaml"));
    assert_has(child.out, "ok       priority: ");
}
