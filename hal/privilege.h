/* What the host lets this thread do: the evidence behind a refusal, and giving up what is no longer needed. */
#ifndef HAL_PRIVILEGE_H
#define HAL_PRIVILEGE_H

#include <stdbool.h>
#include <stdint.h>

#define HAL_UNLIMITED UINT64_MAX

struct hal_privilege {
    uint64_t rtprio_limit;
    uint64_t memlock_limit_bytes;
    bool is_root;
    bool has_sys_nice;
    bool in_user_namespace;    /* where capabilities count for nothing with the scheduler */
    bool cgroup_has_no_budget; /* its cpu.rt_runtime_us is 0 */
};

struct hal_privilege hal_privilege_probe(void);

/* How long a real-time thread may run without sleeping before the process gets SIGXCPU. */
uint64_t hal_rttime_limit_us(void);

/* Whether the kernel holds real-time threads back once they have had most of a second. */
bool hal_throttles_real_time(void);

/* Drops the calling thread's capabilities for good. CAP_IPC_LOCK stays: without it, this thread's mappings would fail
 * in a process that is locked whole. So does CAP_SYS_NICE if asked. Returns 0 or an errno. */
int hal_drop_capabilities(bool keep_sys_nice);

/* Keeps every CPU out of idle states that take longer than this to leave, until the descriptor is closed.
 * Returns 0 or an errno. */
int hal_hold_cpu_latency(int32_t latency_us, int *fd);

#endif
