/* A cycle's interrupts. */
#include "runtime/irqs.h"

#include "base/error.h"
#include "base/text.h"
#include "hal/descriptor.h"
#include "runtime/host.h"
#include "runtime/manager.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* One call of irqs_take. */
struct taking {
    struct manager *manager;
    struct tct_cycle *cycle;
    bool is_mending, wants_timers, has_changed;
    bool is_unsure; /* something could not be found or read, which says nothing about how it is */
    struct tct_error why;
};

#define REFUSE(taking, os_errno, format, ...)                                                                          \
    error_set(&(taking)->why, TCT_HOST_REFUSED, os_errno, "cycle \"%s\": irqs: " format, (taking)->cycle->config.name, \
              __VA_ARGS__)

/* A start refuses what it cannot find or read. Mending passes over that, as when a link is down or the process is out
 * of descriptors, and goes on to the rest. */
static bool passes_over(struct taking *taking)
{
    return taking->is_unsure = taking->is_mending;
}

static const struct tct_cycle *owner_of(const struct held_irq *held)
{
    return atomic_load(&held->cycle);
}

static struct held_irq *find(struct irqs *irqs, int number, pid_t tid)
{
    for (struct held_irq *held = irqs->held; held < irqs->held + MOST_HELD_IRQS; held++)
        if (owner_of(held) && held->number == number && held->tid == tid)
            return held;
    return NULL;
}

static struct held_irq *find_free(struct taking *taking)
{
    struct irqs *irqs = &taking->manager->irqs;
    for (struct held_irq *held = irqs->held; held < irqs->held + MOST_HELD_IRQS; held++)
        if (!owner_of(held))
            return held;
    REFUSE(taking, 0, "the limit is %d interrupts and threads in a runtime", MOST_HELD_IRQS);
    return NULL;
}

static int write_cpus(int fd, const cpu_set_t *cpus)
{
    char list[4096];
    cpus_format(cpus, list, sizeof list - 1);
    memcpy(strchr(list, '\0'), "\n", 2);
    return lseek(fd, 0, SEEK_SET) < 0 || write(fd, list, strlen(list)) < 0 ? errno : 0; /* /proc refuses pwrite */
}

static struct held_irq *hold_interrupt(struct taking *taking, int number, const cpu_set_t *cpus)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/irq/%d/smp_affinity_list", manager_host(taking->manager)->root, number);
    struct held_irq *held = find_free(taking);
    hal_fill_closed_streams();
    const int fd = held ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        *held = (struct held_irq){.number = number, .fd = fd, .cpus = *cpus};
        atomic_store(&held->cycle, taking->cycle);
    } else if (held && (errno == EACCES || errno == EPERM || errno == EROFS || !passes_over(taking))) {
        REFUSE(taking, errno, "moving interrupt %d takes root, or the right to write %s", number, path);
    }
    return fd >= 0 ? held : NULL;
}

static void move_interrupt(struct taking *taking, int number)
{
    const int cpu = taking->cycle->placement.cpu;
    const cpu_set_t wanted = cpus_only(cpu);
    cpu_set_t cpus;
    if (!hal_irq_cpus(manager_host(taking->manager)->root, number, false, &cpus)) {
        if (!passes_over(taking))
            REFUSE(taking, 0, "cannot read which CPUs interrupt %d has", number);
        return;
    }
    struct held_irq *held = find(&taking->manager->irqs, number, 0);
    held = held ? held : hold_interrupt(taking, number, &cpus);
    if (held && owner_of(held) != taking->cycle) {
        REFUSE(taking, 0, "interrupt %d is cycle \"%s\"'s already", number, owner_of(held)->config.name);
    } else if (held && !CPU_EQUAL(&cpus, &wanted)) {
        const int failure = write_cpus(held->fd, &wanted);
        taking->has_changed = true;
        if (failure)
            REFUSE(taking, failure, "the kernel will not move interrupt %d to CPU %d", number, cpu);
    }
}

static bool is_wanted(const struct taking *taking, const struct hal_irq_thread *thread)
{
    if (thread->number == HAL_IRQ_TIMERS)
        return taking->wants_timers && thread->cpu == taking->cycle->placement.cpu;
    const struct held_irq *interrupt = find(&taking->manager->irqs, thread->number, 0);
    return interrupt && owner_of(interrupt) == taking->cycle;
}

/* A thread ends when its device is closed, and its entry is then for the next one. */
static void forget_ended_threads(struct irqs *irqs)
{
    for (struct held_irq *held = irqs->held; held < irqs->held + MOST_HELD_IRQS; held++)
        if (owner_of(held) && held->tid != 0 && sched_getscheduler(held->tid) < 0)
            atomic_store(&held->cycle, NULL);
}

static void raise_thread(const struct hal_irq_thread *thread, void *context)
{
    struct taking *taking = context;
    const int priority = taking->cycle->placement.priority + 1;
    if (taking->why.status != TCT_OK || thread->priority >= priority || !is_wanted(taking, thread))
        return;
    struct held_irq *held = find(&taking->manager->irqs, thread->number, thread->tid);
    if (!held && (held = find_free(taking))) {
        *held = (struct held_irq){.number = thread->number, thread->tid, -1, thread->priority};
        atomic_store(&held->cycle, taking->cycle);
    }
    const int failure = held ? hal_set_fifo(thread->tid, priority) : 0;
    taking->has_changed = true;
    if (failure && failure != ESRCH)
        REFUSE(taking, failure, "giving the thread %s SCHED_FIFO %d takes root or CAP_SYS_NICE", thread->name,
               priority);
}

static void take_named(struct taking *taking, const char *name)
{
    int numbers[MOST_HELD_IRQS];
    const size_t count = hal_irqs_named(manager_host(taking->manager)->root, name, numbers, MOST_HELD_IRQS);
    if (count == 0 && !passes_over(taking))
        REFUSE(taking, 0,
               "no interrupt goes with \"%s\"; give a network device, a tty, \"" HAL_IRQ_TIMERS_NAME
               "\", or a name or number from /proc/interrupts",
               name);
    for (size_t i = 0; i < count && i < MOST_HELD_IRQS && taking->why.status == TCT_OK; i++)
        move_interrupt(taking, numbers[i]);
}

static void tell(struct tct_cycle *cycle, const char *text)
{
    event_raise_text(&cycle->irq_events, cycle->irq_news, sizeof cycle->irq_news, text);
}

enum tct_status irqs_take(struct manager *manager, struct tct_cycle *cycle, bool is_mending, struct tct_error *error)
{
    const char *root = manager_host(manager)->root;
    if (!root || cycle->config.irq_count == 0)
        return TCT_OK;
    struct taking taking = {.manager = manager, .cycle = cycle, .is_mending = is_mending};
    forget_ended_threads(&manager->irqs);
    for (size_t i = 0; i < cycle->config.irq_count && taking.why.status == TCT_OK; i++) {
        if (strcmp(cycle->irq_names[i], HAL_IRQ_TIMERS_NAME) == 0)
            taking.wants_timers = true;
        else
            take_named(&taking, cycle->irq_names[i]);
    }
    hal_irq_threads(root, raise_thread, &taking);
    if (is_mending && taking.has_changed && taking.why.status == TCT_OK)
        tell(cycle, "one of its irqs had left its CPU or was below its priority, and has been put back");
    if (taking.is_unsure && taking.why.status == TCT_OK)
        return TCT_OK;
    return host_conclude_irqs(manager, cycle, &taking.why, error);
}

void irqs_give_back(struct manager *manager, const struct tct_cycle *cycle)
{
    for (struct held_irq *held = manager->irqs.held; held < manager->irqs.held + MOST_HELD_IRQS; held++) {
        if ((cycle && owner_of(held) != cycle) || !atomic_exchange(&held->cycle, NULL))
            continue;
        if (held->tid != 0)
            hal_set_fifo(held->tid, held->priority);
        else
            write_cpus(held->fd, &held->cpus);
        hal_close(&held->fd);
    }
}

struct starving {
    struct manager *manager;
    char names[TCT_MAX_CYCLES][96]; /* of the threads that each cycle keeps waiting */
};

static bool shares_its_cpu(const struct manager *manager, const struct tct_cycle *cycle)
{
    for (size_t i = 0; i < manager->cycle_count; i++)
        if (manager->cycles[i] != cycle && manager->cycles[i]->placement.cpu == cycle->placement.cpu)
            return true;
    return false;
}

/* No loop waits for the platform's own housekeeping. A disk's queue on a loop's CPU answers only that CPU. */
static bool can_wait(const struct hal_irq_thread *thread)
{
    static const char *const parts[] = {"-nvme", "-acpi", "-ACPI:", "-aerdrv", "-PCIe ", "-pciehp", "-mei_"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(thread->name, parts[i]))
            return true;
    return false;
}

/* A timer that triggers a cycle waits for every other cycle on its CPU. */
static void note_if_starved(const struct hal_irq_thread *thread, void *context)
{
    struct starving *starving = context;
    const struct manager *manager = starving->manager;
    cpu_set_t cpus = {0};
    if (thread->number != HAL_IRQ_TIMERS && !can_wait(thread))
        hal_irq_cpus(manager_host(manager)->root, thread->number, true, &cpus);
    if (find(&starving->manager->irqs, thread->number, thread->tid))
        return;
    for (size_t i = 0; i < manager->cycle_count; i++) {
        const struct tct_cycle *cycle = manager->cycles[i];
        const bool is_there =
            cpus_has(&cpus, cycle->placement.cpu) ||
            (thread->cpu == cycle->placement.cpu && trigger_has_fd(&cycle->trigger) && shares_its_cpu(manager, cycle));
        if (is_there && thread->priority <= cycle->placement.priority)
            text_join(starving->names[i], sizeof *starving->names, ", ", "%s", thread->name);
    }
}

void irqs_name_the_starved(struct manager *manager)
{
    if (!manager_host(manager)->root || manager->cycle_count == 0)
        return;
    struct starving starving = {.manager = manager};
    hal_irq_threads(manager_host(manager)->root, note_if_starved, &starving);
    for (size_t i = 0; i < manager->cycle_count; i++) {
        struct tct_cycle *cycle = manager->cycles[i];
        char text[sizeof cycle->irq_news];
        text_format(text, sizeof text,
                    "on its CPU %d, ticks keep these interrupt threads waiting: %s. If its device or timer is among "
                    "them, add that to its irqs, as in \"irqs: [eth0]\" or \"irqs: [" HAL_IRQ_TIMERS_NAME
                    "]\"; move the others to another CPU",
                    cycle->placement.cpu, starving.names[i]);
        if (*starving.names[i])
            tell(cycle, text);
    }
}
