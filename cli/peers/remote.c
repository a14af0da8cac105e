/* A runtime that a command has reached through its socket. */
#include "peers/remote.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum exit_status remote_take_name(struct remote *remote, const struct command *command, int argc, char **argv,
                                  int least, int most, const char *wanted)
{
    *remote = (struct remote){.name = argv[optind]};
    if (argc - optind < least || argc - optind > most)
        return CLI_FAIL(EXIT_USAGE, "tactus %s: give %s; see tactus %s --help", command->name, wanted, command->name);
    return EXIT_DONE;
}

enum exit_status remote_open(struct remote *remote, const struct command *command, int argc, char **argv, int least,
                             int most, const char *wanted)
{
    const enum exit_status status = remote_take_name(remote, command, argc, argv, least, most, wanted);
    struct tct_error error;
    if (status == EXIT_DONE && tct_peer_open(remote->name, 0, &remote->peer, &error) != TCT_OK)
        return cli_report(&error);
    return status;
}

enum exit_status remote_report_unconfirmed(const char *request, const struct tct_error *error)
{
    const enum exit_status status = cli_report(error);
    const bool may_have_it = status == EXIT_PENDING || error->status == TCT_NOT_RUNNING || error->status == TCT_FULL;
    return CLI_FAIL(status, "tactus: the %s %s", request, may_have_it ? "is NOT confirmed" : "was NOT sent");
}

void remote_close(struct remote *remote)
{
    tct_peer_close(remote->peer);
    json_decref(remote->about);
    *remote = (struct remote){.name = remote->name};
}

static enum tct_status lack_memory(struct tct_error *error)
{
    *error = (struct tct_error){TCT_NO_MEMORY, 0, "out of memory"};
    return error->status;
}

enum tct_status remote_describe(struct remote *remote, struct tct_error *error)
{
    char *text = NULL;
    const enum tct_status status = tct_peer_describe(remote->peer, &text, error);
    json_decref(remote->about);
    remote->about = status == TCT_OK ? json_loads(text, 0, NULL) : NULL;
    free(text);
    return status == TCT_OK && !remote->about ? lack_memory(error) : status;
}

/* Finds an entry in one of the description's lists. Without one, the error says which there are. */
static enum tct_status remote_find(const struct remote *remote, const char *list, const char *noun, const char *name,
                                   const json_t **entry, struct tct_error *error)
{
    const json_t *entries = value_at(remote->about, list);
    *entry = find_named(entries, name);
    if (*entry)
        return TCT_OK;
    char *message = error->message;
    *error = (struct tct_error){.status = TCT_NOT_FOUND};
    snprintf(message, sizeof error->message, "runtime \"%s\" has no %s \"%.64s\"; it has %s", remote->name, noun, name,
             json_array_size(entries) > 0 ? "" : "none");
    for (size_t i = 0; i < json_array_size(entries); i++)
        snprintf(strchr(message, '\0'), sizeof error->message - strlen(message), "%s%s", i > 0 ? ", " : "",
                 text_at(json_array_get(entries, i), "name"));
    return TCT_NOT_FOUND;
}

enum tct_status remote_channel(struct remote *remote, const char *name, struct remote_channel *channel,
                               struct tct_error *error)
{
    *channel = (struct remote_channel){0};
    const json_t *entry = NULL;
    if (remote_describe(remote, error) != TCT_OK ||
        remote_find(remote, "channels", "channel", name, &entry, error) != TCT_OK ||
        (*text_at(entry, "type") && tct_type_load(text_at(entry, "description"), &channel->type, error) != TCT_OK))
        return error->status;
    channel->is_latest = text_is(entry, "kind", "latest");
    channel->id = channel->type ? tct_type_identify(channel->type)
                                : (struct tct_type_id){.size = (size_t)number_at(entry, "size_bytes")};
    channel->value = calloc(1, channel->id.size);
    return channel->value ? TCT_OK : lack_memory(error);
}

void remote_channel_free(struct remote_channel *channel)
{
    tct_type_free(channel->type);
    free(channel->value);
    *channel = (struct remote_channel){0};
}
