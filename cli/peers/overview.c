/* What a runtime says of itself, arranged for people. */
#include "peers/overview.h"

#include "tables.h"

#include <string.h>
#include <unistd.h>

enum {
    WIDEST_CELL = 48 /* bytes */
};

static const char *const typed_lists[] = {"channels", "params", "commands", NULL};

static void unfold_description(json_t *entry)
{
    json_t *description = json_loads(text_at(entry, "description"), 0, NULL);
    json_object_set_new(entry, "description", description ? description : json_null());
}

static void remove_own_connection(json_t *peers)
{
    for (size_t i = json_array_size(peers); i-- > 0;)
        if (number_at(json_array_get(peers, i), "pid") == getpid())
            json_array_remove(peers, i);
}

json_t *overview_ask(struct remote *remote, struct tct_error *error)
{
    if (remote_describe(remote, error) != TCT_OK)
        return NULL;
    json_t *overview = remote->about;
    remote->about = NULL;
    remove_own_connection(value_at(overview, "peers"));
    for (const char *const *list = typed_lists; *list; list++)
        for (size_t i = 0; i < json_array_size(value_at(overview, *list)); i++)
            unfold_description(json_array_get(value_at(overview, *list), i));
    return overview;
}

/* Cuts a long text between two characters. "" gives null, which shows as "-". */
static json_t *cell_of(const char *text)
{
    int length = WIDEST_CELL - (int)strlen("...");
    if (strlen(text) <= WIDEST_CELL)
        return *text ? json_string(text) : json_null();
    while (((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return json_sprintf("%.*s...", length, text);
}

typedef json_t *row_fn(const json_t *entry, const json_t *overview);

static void print_rows(FILE *out, const char *title, const struct column *columns, const json_t *overview,
                       const char *list, row_fn *row_of)
{
    json_t *holder = json_pack("{s[]}", "rows");
    size_t index;
    json_t *entry;
    json_array_foreach(value_at(overview, list), index, entry) {
        json_t *row = row_of(entry, overview);
        json_object_update_missing(row, entry);
        json_array_append_new(value_at(holder, "rows"), row);
    }
    table_print(out, &(struct table){title, "rows", .parts = {columns}}, holder, false);
    json_decref(holder);
}

static json_t *channel_row(const json_t *channel, const json_t *overview)
{
    (void)overview;
    json_t *type = *text_at(channel, "type") ? cell_of(text_at(channel, "type"))
                                             : json_sprintf("%lld bytes", (long long)number_at(channel, "size_bytes"));
    return json_pack("{so sI}", "type", type, "peers", (json_int_t)json_array_size(value_at(channel, "peers")));
}

void overview_print_channels(FILE *out, const json_t *overview)
{
    static const struct column columns[] = {{"kind", "kind", CELL_PLAIN},   {"type", "type", CELL_PLAIN},
                                            {"share", "share", CELL_PLAIN}, {"from", "from", CELL_PLAIN},
                                            {"peers", "peers", CELL_PLAIN}, {0}};
    print_rows(out, "channel", columns, overview, "channels", channel_row);
    const json_t *channels = value_at(overview, "channels");
    for (size_t i = 0; i < json_array_size(channels); i++) {
        const json_t *channel = json_array_get(channels, i);
        if (*text_at(channel, "trouble"))
            fprintf(out, "channel \"%s\" is not attached: %s\n", text_at(channel, "name"), text_at(channel, "trouble"));
    }
}

static json_t *param_row(const json_t *param, const json_t *overview)
{
    (void)overview;
    return json_pack("{so so so}", "value", cell_of(text_at(param, "value")), "min", cell_of(text_at(param, "min")),
                     "max", cell_of(text_at(param, "max")));
}

void overview_print_params(FILE *out, const json_t *overview)
{
    static const struct column columns[] = {{"type", "type", CELL_PLAIN},
                                            {"value", "value", CELL_PLAIN},
                                            {"min", "min", CELL_PLAIN},
                                            {"max", "max", CELL_PLAIN},
                                            {0}};
    print_rows(out, "parameter", columns, overview, "params", param_row);
}

void overview_print_commands(FILE *out, const json_t *overview)
{
    static const struct column columns[] = {{"cycle", "cycle", CELL_PLAIN}, {"type", "type", CELL_PLAIN}, {0}};
    table_print(out, &(struct table){"command", "commands", .parts = {columns}}, overview, false);
}

/* The channels on which that process has at least one of `handles`, which is "readers" or "writers". */
static json_t *channels_of(const json_t *peer, const json_t *overview, const char *handles)
{
    char names[2 * WIDEST_CELL + TCT_NAME_SIZE] = "";
    size_t index;
    const json_t *channel;
    json_array_foreach(value_at(overview, "channels"), index, channel) {
        bool has_it = false;
        for (size_t i = 0; i < json_array_size(value_at(channel, "peers")); i++) {
            const json_t *user = json_array_get(value_at(channel, "peers"), i);
            has_it |= number_at(user, "pid") == number_at(peer, "pid") && number_at(user, handles) > 0;
        }
        if (has_it)
            snprintf(strchr(names, '\0'), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                     text_at(channel, "name"));
    }
    return cell_of(names);
}

static json_t *peer_row(const json_t *peer, const json_t *overview)
{
    return json_pack("{ss so so}", "name", text_at(peer, "program"), "reads", channels_of(peer, overview, "readers"),
                     "writes", channels_of(peer, overview, "writers"));
}

void overview_print_peers(FILE *out, const json_t *overview)
{
    static const struct column columns[] = {{"process", "pid", CELL_PLAIN},
                                            {"user", "uid", CELL_PLAIN},
                                            {"reads", "reads", CELL_PLAIN},
                                            {"writes", "writes", CELL_PLAIN},
                                            {0}};
    print_rows(out, "peer", columns, overview, "peers", peer_row);
}

/* One message may be there with several bounds, so it is the struct and not its name that is remembered. */
static void print_new_structs(FILE *out, const json_t *structs, json_t *printed)
{
    for (size_t i = 0; i < json_array_size(structs); i++) {
        json_t *each = json_array_get(structs, i);
        bool is_new = true;
        for (size_t other = 0; other < json_array_size(printed); other++)
            is_new &= !json_equal(each, json_array_get(printed, other));
        if (!is_new)
            continue;
        fprintf(out, "%s  %s: {", json_array_size(printed) == 0 ? "\ntypes\n" : "", text_at(each, "name"));
        const char *separator = "", *name;
        const json_t *type;
        json_object_foreach(value_at(each, "fields"), name, type) {
            fprintf(out, "%s%s: %s", separator, name, json_string_value(type));
            separator = ", ";
        }
        fputs("}\n", out);
        json_array_append(printed, each);
    }
}

void overview_print_types(FILE *out, const json_t *overview)
{
    json_t *printed = json_array();
    for (const char *const *list = typed_lists; *list; list++)
        for (size_t i = 0; i < json_array_size(value_at(overview, *list)); i++)
            print_new_structs(out, value_at(json_array_get(value_at(overview, *list), i), "structs"), printed);
    json_decref(printed);
}
