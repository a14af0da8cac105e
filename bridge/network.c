/* Opening the domain, and keeping it to one interface. */
#include "network.h"

#include "failure.h"

#include <dirent.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Up to this size a message is put together even if no route has room for it, so that its refusal can name the field.
 */
static const size_t LEAST_LIMIT = (size_t)4 << 20;

static struct address address_of(const struct ifaddrs *entry)
{
    struct address address = {.index = if_nametoindex(entry->ifa_name),
                              .number = ((const struct sockaddr_in *)(void *)entry->ifa_addr)->sin_addr.s_addr};
    snprintf(address.interface, sizeof address.interface, "%s", entry->ifa_name);
    return address;
}

/* Without an interface, those of all but the loopback. */
static struct addresses list_addresses(const char *interface)
{
    struct addresses addresses = {0};
    struct ifaddrs *list = NULL;
    if (getifaddrs(&list) != 0)
        return addresses;
    for (const struct ifaddrs *at = list; at && addresses.count < NETWORK_MOST_ADDRESSES; at = at->ifa_next)
        if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET && (at->ifa_flags & IFF_UP) &&
            (interface ? strcmp(at->ifa_name, interface) == 0 : !(at->ifa_flags & IFF_LOOPBACK)))
            addresses.each[addresses.count++] = address_of(at);
    freeifaddrs(list);
    return addresses;
}

bool network_must_wait(const struct ros_settings *settings)
{
    const char *interface = settings->interface;
    return interface && if_nametoindex(interface) != 0 && list_addresses(interface).count == 0;
}

static bool has_address(const struct addresses *addresses, const struct address *address)
{
    for (const struct address *each = addresses->each; each < addresses->each + addresses->count; each++)
        if (each->number == address->number && each->index == address->index)
            return true;
    return false;
}

static bool has_lost_address(const struct addresses *then, const struct addresses *now, const char *interface)
{
    for (const struct address *each = then->each; each < then->each + then->count; each++)
        if (strcmp(each->interface, interface) == 0 && !has_address(now, each))
            return true;
    return false;
}

bool network_has_better_address(const struct network *network, bool is_in_use)
{
    const struct addresses *then = &network->addresses;
    const struct addresses now = list_addresses(network->settings->interface);
    for (const struct address *each = now.each; each < now.each + now.count; each++)
        if (!has_address(then, each) &&
            (!is_in_use || then->count == 0 || has_lost_address(then, &now, each->interface)))
            return true;
    return false;
}

static bool is_udp_socket(int fd)
{
    int protocol = 0;
    int family = 0;
    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    return protocol == IPPROTO_UDP && (family == AF_INET || family == AF_INET6);
}

/* Cyclone sends only on the interface that it is given, but listens on all. It has no call that gives its sockets, and
 * they are the only UDP ones in this process. Returns an errno. */
static int bind_sockets_to(const char *interface)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return errno;
    int failure = 0;
    for (const struct dirent *entry; !failure && (entry = readdir(descriptors));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && is_udp_socket(fd) &&
            setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, interface, (socklen_t)strlen(interface)) != 0)
            failure = errno;
    }
    closedir(descriptors);
    return failure;
}

static dds_return_t join(struct network *network, const char *configuration)
{
    const uint32_t id = network->settings->domain;
    network->domain = dds_create_domain(id, configuration);
    if (network->domain < 0)
        return network->domain;
    network->participant = dds_create_participant(id, NULL, NULL);
    if (network->participant < 0)
        return network->participant;
    const dds_return_t code =
        endpoints_open(&network->publishers, network->participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION);
    return code < 0 ? code
                    : endpoints_open(&network->subscribers, network->participant, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION);
}

bool network_open(struct network *network, const struct ros_settings *settings, size_t largest, struct tct_error *error)
{
    const char *interface = settings->interface;
    *network = (struct network){settings, largest + LEAST_LIMIT, .addresses = list_addresses(interface)};
    if (interface && if_nametoindex(interface) == 0)
        return FAIL(error, TCT_HOST_REFUSED, "this computer has no network interface \"%s\"", interface);
    char *configuration = settings_for_cyclone(settings, network->most_bytes);
    if (!configuration)
        return FAIL_NO_MEMORY(error);
    const dds_return_t code = join(network, configuration);
    free(configuration);
    if (code < 0)
        return FAIL(error, TCT_HOST_REFUSED, "Cyclone DDS cannot join domain %u%s%s", settings->domain,
                    *settings->cyclone_uri ? " with the settings of CYCLONEDDS_URI" : "",
                    *settings->cyclone_uri && interface ? "; if those name an interface, do without --interface and "
                                                          "ROS_LOCALHOST_ONLY"
                                                        : "");
    const int failure = interface ? bind_sockets_to(interface) : 0;
    return !failure || FAIL(error, TCT_HOST_REFUSED, "cannot keep DDS to %s: %s", interface, strerror(failure));
}

void network_close(struct network *network)
{
    if (network->domain > 0)
        dds_delete(network->domain);
    network->domain = 0;
}
