/* What `tactus check` says of black boxes. */
#include "check/black_boxes.h"

#include "tables.h"

static json_t *reason_for_leaving_out(const struct tct_table *table, const struct tct_black_box_plan *plan)
{
    if (table->record.use == TCT_RECORD_OFF)
        return json_string("the table says \"record: off\"");
    if (table->record.channel_count > 0)
        return json_string("record.channels does not list it");
    return json_sprintf("its values are larger than %lld bytes; list it in record.channels, or raise record.memory",
                        (long long)plan->largest_bytes);
}

/* Returns NULL if there is nothing to say. */
static json_t *review_table(const struct tct_table *table)
{
    struct tct_black_box_plan plan;
    if (tct_black_box_plan(table, &plan, NULL) != TCT_OK)
        return NULL;
    json_t *recorded = json_array();
    json_t *left_out = json_array();
    for (size_t i = 0; i < table->channel_count; i++) {
        const struct tct_channel_config *channel = &table->channels[i];
        if (plan.is_recorded[i])
            json_array_append_new(recorded, json_string(channel->name));
        else if (channel->type)
            json_array_append_new(
                left_out, json_pack("{ss so}", "name", channel->name, "reason", reason_for_leaving_out(table, &plan)));
    }
    const bool has_duration = plan.holds_ns > 0 && plan.holds_ns != TCT_FOREVER;
    json_t *review =
        json_pack("{ss sI so so so}", "name", table->name ? table->name : "", "memory_bytes",
                  (json_int_t)plan.memory_bytes, "holds_ns", has_duration ? json_integer(plan.holds_ns) : json_null(),
                  "recorded", recorded, "left_out", left_out);
    if (plan.memory_bytes > 0 || json_array_size(value_at(review, "left_out")) > 0)
        return review;
    json_decref(review);
    return NULL;
}

json_t *black_boxes_review(struct tct_table *const *tables, size_t count)
{
    json_t *reviews = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(reviews, review_table(tables[i])); /* which passes over NULL */
    return reviews;
}

static void print_box(FILE *out, const json_t *box)
{
    fprintf(out, "\nThe black box of %s has %s", text_at(box, "name"),
            rounded_size(number_at(box, "memory_bytes")).text);
    if (number_at(box, "holds_ns") > 0)
        fprintf(out, ", for about %s if each channel is written in every tick of the fastest cycle",
                rounded(number_at(box, "holds_ns")).text);
    const json_t *recorded = value_at(box, "recorded");
    fputs(json_array_size(recorded) > 0 ? ".\nIt records " : ".\nIt records no channel", out);
    for (size_t i = 0; i < json_array_size(recorded); i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "", json_string_value(json_array_get(recorded, i)));
    fputs(".\n", out);
    size_t index;
    const json_t *channel;
    json_array_foreach(value_at(box, "left_out"), index, channel)
        fprintf(out, "It leaves out %s, since %s.\n", text_at(channel, "name"), text_at(channel, "reason"));
}

void black_boxes_print_review(FILE *out, const json_t *review)
{
    size_t index;
    const json_t *box;
    json_array_foreach(review, index, box) {
        if (number_at(box, "memory_bytes") > 0)
            print_box(out, box);
        else
            fprintf(out, "\n%s has no black box, since %s.\n", text_at(box, "name"),
                    text_at(json_array_get(value_at(box, "left_out"), 0), "reason"));
    }
}
