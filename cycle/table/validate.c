/* The one validator: each field against the schema, then the rules between fields. */
#include "cycle/table/validate.h"

#include "cycle/cycle.h"
#include "cycle/table/defaults.h"
#include "cycle/table/schema.h"
#include "runtime/core/error.h"
#include "runtime/core/text.h"

#include <string.h>

#define COMPLAIN(complaint, at, ...) ((complaint)->field = (at), FAIL(&(complaint)->error, TCT_BAD_TABLE, __VA_ARGS__))

/* Puts `cycle "servo": ` before a complaint's message. */
static enum tct_status within(const struct section *section, const char *name, struct complaint *complaint)
{
    const struct tct_error inner = complaint->error;
    return FAIL(&complaint->error, TCT_BAD_TABLE, "%s \"%s\": %s", section->noun, name, inner.message);
}

static enum tct_status check_name(const struct section *section, const char *const *field, struct complaint *complaint)
{
    const char *name = *field;
    bool is_table = section == &table_section;
    if (!name)
        return is_table ? TCT_OK : COMPLAIN(complaint, field, "a %s needs a name", section->noun);
    size_t length = strnlen(name, TCT_NAME_SIZE);
    if (length == 0 || length == TCT_NAME_SIZE)
        return COMPLAIN(complaint, field, "a name takes 1 to %d bytes", TCT_NAME_SIZE - 1);
    if (!text_is_printable(name))
        return COMPLAIN(complaint, field, "the name \"%s\" has a control character or is not UTF-8", name);
    if (name[0] == ' ' || name[length - 1] == ' ')
        return COMPLAIN(complaint, field, "the name \"%s\" starts or ends with a space", name);
    if (is_table && strchr(name, '/'))
        return COMPLAIN(complaint, field, "the name \"%s\" cannot have a '/'", name);
    if (!is_table && strchr(name, '.'))
        return COMPLAIN(complaint, field, "the name \"%s\" cannot have a '.', which separates cycle from task", name);
    return TCT_OK;
}

static enum tct_status check_list(const struct key *key, const void *object, struct complaint *complaint)
{
    struct list list = key_get_list(key, object);
    if (list.count > (size_t)key->max)
        return COMPLAIN(complaint, key_field(key, object), "%zu %s are too many; the limit is %d", list.count,
                        key->name, (int)key->max);
    if (list.count > 0 && !list.items)
        return COMPLAIN(complaint, key_field(key, object), "%s is NULL but its count is %zu", key->name, list.count);
    return TCT_OK;
}

static enum tct_status check_value(const struct key *key, const void *object, struct complaint *complaint)
{
    int64_t value;
    struct tct_error cause;
    if (!key_get(key, object, &value) || key_word(key, value) || key_check_range(key, value, &cause) == TCT_OK)
        return TCT_OK;
    return COMPLAIN(complaint, key_field(key, object), "%s: %s", key->name, cause.message);
}

/* All but the name, which the message of any other complaint quotes and so is checked first. */
static enum tct_status check_fields(const struct section *section, const void *object, struct complaint *complaint)
{
    enum tct_status status = TCT_OK;
    for (const struct key *key = section->keys; key < section->keys + section->key_count && status == TCT_OK; key++) {
        if (key->type == KEY_SECTION)
            status = check_fields(key->section, key_field(key, object), complaint);
        else if (key->type == KEY_LIST)
            status = check_list(key, object, complaint);
        else if (key->type != KEY_VERSION && key->type != KEY_NAME)
            status = check_value(key, object, complaint);
    }
    return status;
}

enum tct_status validate_task(const struct tct_task_config *task, struct complaint *complaint)
{
    if (check_name(&task_section, &task->name, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (check_fields(&task_section, task, complaint) != TCT_OK)
        return within(&task_section, task->name, complaint);
    return TCT_OK;
}

static enum tct_status check_within_period(const struct tct_cycle_config *cycle, const char *key, const int64_t *field,
                                           struct complaint *complaint)
{
    int64_t period_ns = period_whole_ns(period_of(cycle));
    if (*field <= period_ns)
        return TCT_OK;
    return COMPLAIN(complaint, field, "the %s %s is longer than the period %s", key, tct_duration_format(*field).text,
                    tct_duration_format(period_ns).text);
}

static enum tct_status check_timing(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    if (cycle->period_ns && cycle->rate_uhz) {
        complaint->rival = &cycle->period_ns;
        return COMPLAIN(complaint, &cycle->rate_uhz, "has both a period and a rate; give one of the two");
    }
    if (!cycle->period_ns && !cycle->rate_uhz)
        return COMPLAIN(complaint, cycle, "needs a period or a rate");
    if (optional_is_set(cycle->grace_ns) && cycle->overrun != TCT_OVERRUN_SKIP)
        return COMPLAIN(complaint, &cycle->grace_ns, "grace applies only with overrun: skip");
    if (cycle->max_catch_up && cycle->overrun != TCT_OVERRUN_CATCH_UP)
        return COMPLAIN(complaint, &cycle->max_catch_up, "max_catch_up applies only with overrun: catch-up");
    if (check_within_period(cycle, "deadline", &cycle->deadline_ns, complaint) != TCT_OK ||
        check_within_period(cycle, "grace", &cycle->grace_ns.value, complaint) != TCT_OK ||
        check_within_period(cycle, "queue budget", &cycle->queue.budget_ns, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (cycle->spin_ns >= period_whole_ns(period_of(cycle)))
        return COMPLAIN(complaint, &cycle->spin_ns, "the spin %s leaves no time to sleep; make it less than the period",
                        tct_duration_format(cycle->spin_ns).text);
    return TCT_OK;
}

static enum tct_status check_tasks(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    for (size_t i = 0; i < cycle->task_count; i++) {
        const struct tct_task_config *task = &cycle->tasks[i];
        if (validate_task(task, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(cycle->tasks[earlier].name, task->name) == 0)
                return COMPLAIN(complaint, task, "two tasks are named \"%s\"", task->name);
    }
    return TCT_OK;
}

enum tct_status validate_cycle(const struct tct_cycle_config *cycle, struct complaint *complaint)
{
    if (check_name(&cycle_section, &cycle->name, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (strcmp(cycle->name, "default") == 0)
        return COMPLAIN(complaint, cycle, "the name \"default\" is reserved; give the cycle another");
    if (check_fields(&cycle_section, cycle, complaint) != TCT_OK || check_timing(cycle, complaint) != TCT_OK ||
        check_tasks(cycle, complaint) != TCT_OK)
        return within(&cycle_section, cycle->name, complaint);
    return TCT_OK;
}

enum tct_status validate_memory(size_t bytes, const char *cycle, struct tct_error *error)
{
    if (bytes <= TABLE_MAX_MEMORY)
        return TCT_OK;
    return FAIL(error, TCT_BAD_TABLE,
                "cycle \"%s\" brings the memory needed to %zuMiB; the limit is %zuMiB, so shrink stacks or queues",
                cycle, bytes >> 20, TABLE_MAX_MEMORY >> 20);
}

enum tct_status validate_table(const struct tct_table *table, struct complaint *complaint)
{
    if (check_name(&table_section, &table->name, complaint) != TCT_OK ||
        check_fields(&table_section, table, complaint) != TCT_OK)
        return TCT_BAD_TABLE;
    if (table->cpu_latency_ns.value % TCT_US != 0)
        return COMPLAIN(complaint, &table->cpu_latency_ns, "cpu_latency must be a whole number of microseconds");

    size_t bytes = 0;
    for (size_t i = 0; i < table->cycle_count; i++) {
        const struct tct_cycle_config *cycle = &table->cycles[i];
        if (validate_cycle(cycle, complaint) != TCT_OK)
            return TCT_BAD_TABLE;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(table->cycles[earlier].name, cycle->name) == 0)
                return COMPLAIN(complaint, cycle, "two cycles are named \"%s\"", cycle->name);

        const struct tct_cycle_config effective = cycle_with_defaults(cycle);
        bytes += cycle_footprint(&effective);
        complaint->field = cycle;
        if (validate_memory(bytes, cycle->name, &complaint->error) != TCT_OK)
            return TCT_BAD_TABLE;
    }
    return TCT_OK;
}
