/* What `tactus check` says of channels. */
#include "check/channels.h"

#include "cli.h"
#include "fields.h"
#include "tables.h"

#include <string.h>

struct review {
    struct tct_table *const *tables;
    size_t count;
    json_t *rows, *notes, *conflicts;
    json_t *printed; /* each of the tables */
};

/* Without its description, which goes with the type. The hash is 0 for plain bytes. */
static struct tct_type_id identify(const struct tct_table *table, const struct tct_channel_config *channel)
{
    struct tct_type *type = NULL;
    if (channel->type)
        tct_type_resolve(table, channel->type, channel->bounds, channel->bound_count, &type, NULL);
    const struct tct_type_id id = tct_type_identify(type);
    tct_type_free(type);
    return (struct tct_type_id){id.size ? id.size : (size_t)channel->size_bytes, id.hash, NULL};
}

/* With the library's defaults filled in. */
static json_t *print_table(const struct tct_table *table)
{
    struct capture capture;
    tct_table_print(table, TCT_FORMAT_JSON, capture_open(&capture), NULL);
    return capture_close(&capture);
}

static const char *share_of(const struct review *review, const struct tct_table *table,
                            const struct tct_channel_config *channel)
{
    size_t index = 0;
    while (review->tables[index] != table)
        index++;
    return text_at(find_named(value_at(json_array_get(review->printed, index), "channels"), channel->name), "share");
}

static const struct tct_table *table_named(const struct review *review, const char *name)
{
    for (size_t i = 0; i < review->count; i++)
        if (review->tables[i]->name && strcmp(review->tables[i]->name, name) == 0)
            return review->tables[i];
    return NULL;
}

/* Returns NULL if the owner offers the channel as it is declared here. */
static const char *objection_of(const struct review *review, const struct tct_table *owner,
                                const struct tct_channel_config *wanted, struct tct_type_id id)
{
    for (size_t i = 0; i < owner->channel_count; i++) {
        const struct tct_channel_config *offered = &owner->channels[i];
        if (strcmp(offered->name, wanted->name) != 0)
            continue;
        const struct tct_type_id offered_id = identify(owner, offered);
        if (offered->from)
            return "has it from yet another runtime";
        if (strcmp(share_of(review, owner, offered), "none") == 0)
            return "does not share it";
        if (offered->kind != wanted->kind)
            return "gives it another kind";
        if (offered_id.hash && id.hash && offered_id.hash != id.hash)
            return "gives it other fields";
        return offered_id.size != id.size ? "gives it another size" : NULL;
    }
    return "has no such channel";
}

static void review_source(struct review *review, const char *name, const struct tct_channel_config *channel,
                          struct tct_type_id id)
{
    const struct tct_table *owner = table_named(review, channel->from);
    const char *objection = owner ? objection_of(review, owner, channel, id) : NULL;
    if (objection)
        json_array_append_new(review->conflicts,
                              json_sprintf("%s CANNOT BE OPENED: \"%s\" %s", name, channel->from, objection));
    if (!owner)
        json_array_append_new(review->notes, json_sprintf("%s is from \"%s\"; give that table too, to compare them",
                                                          name, channel->from));
}

static void review_channel(struct review *review, const char *prefix, const struct tct_table *table,
                           const struct tct_channel_config *channel)
{
    const char *share = share_of(review, table, channel);
    if (!channel->type && !channel->from && strcmp(share, "none") == 0)
        return;
    char name[2 * TCT_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", prefix, channel->name);
    const struct tct_type_id id = identify(table, channel);
    json_array_append_new(review->rows,
                          json_pack("{ss ss? sI ss ss?}", "name", name, "type", channel->type, "size_bytes",
                                    (json_int_t)id.size, "share", share, "from", channel->from));
    if (channel->from)
        review_source(review, name, channel, id);
    if (channel->share == TCT_SHARE_WRITE && channel->kind == TCT_CHANNEL_LATEST && channel->max_age_ns == 0)
        json_array_append_new(
            review->notes,
            json_sprintf("%s has no max_age, so if the process that writes it dies, its last value stays good", name));
}

static void review_table(struct review *review, const struct tct_table *table)
{
    char prefix[TCT_NAME_SIZE + 1] = "";
    if (review->count > 1)
        snprintf(prefix, sizeof prefix, "%s/", table->name ? table->name : "");
    for (size_t i = 0; i < table->channel_count; i++)
        review_channel(review, prefix, table, &table->channels[i]);
    for (size_t i = 0; i < table->cycle_count; i++)
        if (table->cycles[i].trigger == TCT_TRIGGER_CHANNEL)
            json_array_append_new(
                review->notes,
                json_sprintf("%s%s ticks when an input is written; these figures assume at most one write in a period",
                             prefix, table->cycles[i].name));
}

json_t *channels_review(struct tct_table *const *tables, size_t count)
{
    struct review review = {tables, count, json_array(), json_array(), json_array(), json_array()};
    for (size_t i = 0; i < count; i++) {
        json_t *printed = print_table(tables[i]);
        json_array_append_new(review.printed, printed ? printed : json_null());
    }
    for (size_t i = 0; i < count; i++)
        review_table(&review, tables[i]);
    json_decref(review.printed);
    return json_pack("{so so so}", "channels", review.rows, "notes", review.notes, "conflicts", review.conflicts);
}

void channels_print_review(FILE *out, const json_t *review)
{
    static const struct column columns[] = {{"type", "type", CELL_PLAIN},
                                            {"bytes", "size_bytes", CELL_PLAIN},
                                            {"share", "share", CELL_PLAIN},
                                            {"from", "from", CELL_PLAIN},
                                            {0}};
    table_print(out, &(struct table){"channel", "channels", .parts = {columns}}, review, false);
    const json_t *const lists[] = {value_at(review, "conflicts"), value_at(review, "notes")};
    const char *separator = "\n";
    for (size_t list = 0; list < 2; list++)
        for (size_t i = 0; i < json_array_size(lists[list]); i++, separator = "")
            fprintf(out, "%s%s.\n", separator, json_string_value(json_array_get(lists[list], i)));
}
