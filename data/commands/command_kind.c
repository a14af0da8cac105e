/* Commands, as a kind. */
#include "base/text.h"
#include "data/commands/commands.h"
#include "data/types/catalog.h"
#include "record/box/box.h"
#include "table/keys.h"

#include <stdlib.h>

#define COMMAND(field) offsetof(struct tct_command_config, field)

static const struct key command_keys[] = {
    {"name", KEY_NAME, .offset = COMMAND(name)},
    {"cycle", KEY_NAME, .offset = COMMAND(cycle)},
    {"type", KEY_TEXT, .offset = COMMAND(type)},
    {"bounds", KEY_LIST, COMMAND(bounds), .max = TCT_MAX_BOUNDS, .section = &bound_section, COMMAND(bound_count),
     .one_for_all = true, .by_name = true},
};

static enum tct_status check(const void *config, struct complaint *complaint)
{
    const struct tct_command_config *command = config;
    const struct rule rules[] = {
        {!command->cycle, command, "needs the cycle that runs it"},
        {command->bound_count > 0 && !command->type, &command->bounds, "bounds applies only with a type"},
    };
    return validate_rules(rules, COUNT_OF(rules), complaint);
}

/* The cycles have yet to be checked, so one may have no name. */
static enum tct_status check_in_table(const struct tct_table *table, const void *config, struct complaint *complaint)
{
    const struct tct_command_config *command = config;
    char names[256] = "";
    for (size_t i = 0; i < table->cycle_count; i++) {
        const char *name = table->cycles[i].name ? table->cycles[i].name : "";
        if (strcmp(name, command->cycle) == 0)
            return TCT_OK;
        text_join(names, sizeof names, ", ", "%.64s", name);
    }
    return COMPLAIN(complaint, &command->cycle, "there is no cycle \"%.64s\"; the table has %s", command->cycle,
                    *names ? names : "none");
}

static enum tct_status check_with_type(const void *config, const struct tct_type *type, struct complaint *complaint)
{
    if (command_size(type) <= COMMAND_BYTES)
        return TCT_OK;
    return COMPLAIN(complaint, &((const struct tct_command_config *)config)->type,
                    "its type has %zu bytes; the limit is %dKiB", command_size(type), COMMAND_BYTES >> 10);
}

/* Its arguments lie in its cycle's queue. */
static size_t footprint(const void *config, const struct tct_telemetry_config *telemetry)
{
    (void)config, (void)telemetry;
    return 0;
}

static enum tct_status create(struct tct_runtime *runtime, const void *given, void **item, struct tct_error *error)
{
    const struct tct_command_config *config = given;
    struct command *command = *item = malloc(sizeof *command);
    if (!command)
        return FAIL_NO_MEMORY(error);
    *command = (struct command){.config = {.name = command->name, .cycle = command->cycle},
                                .type = type_retain(config->resolved),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    text_copy(command->name, sizeof command->name, config->name);
    text_copy(command->cycle, sizeof command->cycle, config->cycle);
    command->id =
        box_define(runtime->box, &(struct box_definition){DEFINES_COMMAND, command->name, command->cycle,
                                                          .size = command_size(command->type), command->type});
    return TCT_OK;
}

static struct item_facts facts(void *item)
{
    return (struct item_facts){.config = &((struct command *)item)->config};
}

static void destroy(void *item)
{
    type_release(((struct command *)item)->type);
    free(item);
}

const struct kind command_kind = {
    .section = {"command", "under a command", SECTION_OF(struct tct_command_config, command_keys), .check = check,
                .check_in_table = check_in_table},
    .plural = "commands",
    .typed = {COMMAND(type), COMMAND(resolved), .bounds = COMMAND(bounds), COMMAND(bound_count)},
    .check_with_type = check_with_type,
    .footprint = footprint,
    .create = create,
    .facts = facts,
    .destroy = destroy,
};
