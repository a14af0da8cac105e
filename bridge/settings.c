/* A setting that limits where the bridge can be reached from is never guessed at: one that is unclear is refused. */
#include "settings.h"

#include "failure.h"

#include <dds/features.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LOOPBACK "lo"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:"

enum {
    LAST_DOMAIN = 232 /* the ports of the next would be past 65535 */
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool read_domain(struct ros_settings *settings, struct tct_error *error)
{
    const char *text = variable("ROS_DOMAIN_ID");
    char *end;
    const long domain = strtol(text, &end, 0); /* ROS too reads 010 as 8 */
    settings->domain = (uint32_t)domain;
    return (!*end && domain >= 0 && domain <= LAST_DOMAIN) ||
           FAIL(error, TCT_INVALID, "ROS_DOMAIN_ID is \"%.64s\"; give a number from 0 to %d", text, LAST_DOMAIN);
}

/* As in ROS, the older ROS_LOCALHOST_ONLY overrules both of the newer variables. */
static bool read_range(struct ros_settings *settings, struct tct_error *error)
{
    const char *only = variable("ROS_LOCALHOST_ONLY");
    const char *range = variable("ROS_AUTOMATIC_DISCOVERY_RANGE");
    const bool is_only = strcmp(only, "1") == 0;
    if (!is_only && *only && strcmp(only, "0") != 0)
        return FAIL(error, TCT_INVALID, "ROS_LOCALHOST_ONLY is \"%.64s\"; give 1 or 0", only);
    settings->has_no_multicast = is_only || strcmp(range, "LOCALHOST") == 0;
    if (!settings->has_no_multicast && *range && strcmp(range, "SUBNET") != 0 && strcmp(range, "SYSTEM_DEFAULT") != 0)
        return FAIL(error, TCT_INVALID,
                    "ROS_AUTOMATIC_DISCOVERY_RANGE is \"%.64s\"; a bridge needs LOCALHOST, SUBNET or SYSTEM_DEFAULT",
                    range);

    settings->static_peers = is_only ? "" : variable("ROS_STATIC_PEERS");
    if (settings->static_peers[strspn(settings->static_peers, HOST_CHARACTERS "; ")])
        return FAIL(error, TCT_INVALID, "ROS_STATIC_PEERS is \"%.200s\"; give hosts with semicolons between them",
                    settings->static_peers);
    if (!settings->has_no_multicast || *settings->static_peers)
        return true;
    if (settings->interface && strcmp(settings->interface, LOOPBACK) != 0)
        return FAIL(error, TCT_INVALID, "--interface %.64s contradicts %s, which keeps ROS to this computer",
                    settings->interface, is_only ? "ROS_LOCALHOST_ONLY" : "ROS_AUTOMATIC_DISCOVERY_RANGE");
    settings->interface = LOOPBACK;
    return true;
}

bool settings_read(struct ros_settings *settings, const char *interface, struct tct_error *error)
{
    *settings = (struct ros_settings){.interface = interface, .cyclone_uri = variable("CYCLONEDDS_URI")};
    if (interface && (!*interface || interface[strspn(interface, HOST_CHARACTERS)]))
        return FAIL(error, TCT_INVALID, "--interface \"%.64s\": give a network interface's name, such as eth0",
                    interface);
    if (strcasecmp(variable("ROS_SECURITY_ENABLE"), "true") == 0 && !*settings->cyclone_uri)
        return FAIL(error, TCT_INVALID,
                    "ROS_SECURITY_ENABLE is set, and the bridge does not read ROS's keystore; give it its keys in a "
                    "Security section of CYCLONEDDS_URI");
    return read_domain(settings, error) && read_range(settings, error);
}

/* Without multicast, each participant of a computer takes the first free one of a row of ports, and calls on them all.
 */
static void print_discovery(const struct ros_settings *settings, FILE *out)
{
    const bool is_local =
        settings->has_no_multicast || (settings->interface && strcmp(settings->interface, LOOPBACK) == 0);
    if (is_local)
        fputs("<General><AllowMulticast>false</AllowMulticast></General>", out);
    fputs("<Discovery><SPDPInterval>1s</SPDPInterval>", out); /* how soon it is found again after a partition */
    if (is_local || *settings->static_peers) {
        fputs("<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex><Peers>",
              out);
        if (is_local)
            fputs("<Peer address=\"127.0.0.1\"/>", out);
        for (const char *at = settings->static_peers; *(at += strspn(at, "; ")); at += strcspn(at, "; "))
            fprintf(out, "<Peer address=\"%.*s\"/>", (int)strcspn(at, "; "), at);
        fputs("</Peers>", out);
    }
    fputs("</Discovery>", out);
}

/* Cyclone reads a list of files and texts. A later one overrules an earlier, but adds to its interfaces. The user's
 * come between the bridge's defaults and what the bridge cannot do without.
 *
 * With several receive threads, Cyclone wakes each by a packet to itself, and so cannot close once its address has
 * gone. And by default each writer holds a close up for a second if one of its subscribers is silent. */
char *settings_for_cyclone(const struct ros_settings *settings, size_t most_bytes)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    if (!out)
        return NULL;
    fputs("<CycloneDDS><Domain>", out);
    print_discovery(settings, out);
    fprintf(out,
            "<Internal><MaxSampleSize>%zuB</MaxSampleSize><SocketReceiveBufferSize max=\"%zuB\"/>"
            "<MultipleReceiveThreads>false</MultipleReceiveThreads><WriterLingerDuration>10ms</WriterLingerDuration></"
            "Internal>"
            "</Domain></CycloneDDS>,%s%s<CycloneDDS><Domain>",
            most_bytes, most_bytes, settings->cyclone_uri, *settings->cyclone_uri ? "," : "");
    if (settings->interface)
        fprintf(out, "<General><Interfaces><NetworkInterface name=\"%s\"/></Interfaces></General>",
                settings->interface);
#ifdef DDS_HAS_SHM
    fputs("<SharedMemory><Enable>false</Enable></SharedMemory>", out);
#endif
    fputs("</Domain></CycloneDDS>", out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
