/* tactus put: writes one value to a channel. */
#include "peers/remote.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static enum exit_status parse_bytes(struct remote_channel *channel, const char *const *words, size_t count)
{
    const size_t digits = 2 * channel->id.size;
    if (count != 1 || strlen(words[0]) != digits || strspn(words[0], "0123456789abcdefABCDEF") != digits)
        return CLI_FAIL(EXIT_USAGE, "tactus put: this channel has %zu plain bytes and no fields; give %zu hex digits",
                        channel->id.size, digits);
    for (size_t i = 0; i < channel->id.size; i++)
        channel->value[i] = (unsigned char)strtoul((char[]){words[0][2 * i], words[0][2 * i + 1], '\0'}, NULL, 16);
    return EXIT_DONE;
}

static enum exit_status parse_fields(struct remote_channel *channel, const char *const *words, size_t count)
{
    char *yaml = NULL;
    struct tct_error error;
    const bool is_good = tct_value_from_words(words, count, &yaml, &error) == TCT_OK &&
                         tct_value_parse(channel->type, yaml, channel->value, &error) == TCT_OK;
    free(yaml);
    return is_good ? EXIT_DONE : cli_report(&error);
}

static enum exit_status write_value(struct remote *remote, const char *name, const struct remote_channel *channel)
{
    struct tct_writer *writer;
    struct tct_error error;
    if (tct_peer_writer_open_as(remote->peer, name, &channel->id, &writer, &error) != TCT_OK)
        return cli_report(&error);
    const enum tct_status status = tct_writer_write(writer, channel->value);
    tct_writer_close(writer); /* so that the place is free by the time that this process has ended */
    if (status != TCT_OK)
        return CLI_FAIL(EXIT_FAILED, "tactus: channel \"%s\" refused the value: %s", name, tct_status_text(status));
    return EXIT_DONE;
}

/* The value is read first, since opening the writer of a `latest` keeps every other writer out. */
static enum exit_status put_words(struct remote *remote, const char *name, const char *const *words, size_t count)
{
    struct remote_channel channel;
    struct tct_error error;
    enum exit_status status = remote_channel(remote, name, &channel, &error) == TCT_OK ? EXIT_DONE : cli_report(&error);
    if (status == EXIT_DONE)
        status = (channel.type ? parse_fields : parse_bytes)(&channel, words, count);
    if (status == EXIT_DONE)
        status = write_value(remote, name, &channel);
    remote_channel_free(&channel);
    return status;
}

static enum exit_status put(int argc, char **argv)
{
    cli_take_only_help(&put_command, argc, argv);
    struct remote remote;
    enum exit_status status =
        remote_open(&remote, &put_command, argc, argv, 2, INT_MAX, "a runtime's name, a channel and its fields");
    if (status == EXIT_DONE)
        status =
            put_words(&remote, argv[optind + 1], (const char *const *)argv + optind + 2, (size_t)(argc - optind - 2));
    remote_close(&remote);
    return status;
}

const struct command put_command = {
    .name = "put",
    .summary = "write one value to a channel",
    .help = "Usage: tactus put NAME CHANNEL [FIELD=VALUE]...\n"
            "\n"
            "Writes one value to the runtime NAME's CHANNEL, which needs `share: write`. Each\n"
            "VALUE is YAML, as in 'position=[0.5, 1]' or header.frame_id=base, and fields that\n"
            "are left out are zero. A bare type such as float32 has the one field `data`.\n"
            "Plain bytes are given as one word in hex. A bad value changes nothing.\n",
    .run = put,
};
