/* The bridge's place in a DDS domain. */
#ifndef BRIDGE_NETWORK_H
#define BRIDGE_NETWORK_H

#include "endpoints.h"
#include "settings.h"

#include <net/if.h>
#include <netinet/in.h>

enum {
    NETWORK_MOST_ADDRESSES = 64
};

struct address {
    char interface[IF_NAMESIZE];
    unsigned index; /* which is another once the interface has been unplugged and plugged in again */
    in_addr_t number;
};

struct addresses {
    struct address each[NETWORK_MOST_ADDRESSES];
    size_t count;
};

struct network {
    const struct ros_settings *settings;
    size_t most_bytes; /* a larger message is dropped as its first packet arrives */
    dds_entity_t domain, participant;
    struct endpoints publishers, subscribers;
    struct addresses addresses; /* that this computer had at the open */
};

/* Whether the interface that the settings name is there, but is down or has no address yet. */
bool network_must_wait(const struct ros_settings *settings);

/* `largest` is the size of the largest message that is expected. Close the network whatever this returns. */
bool network_open(struct network *network, const struct ros_settings *settings, size_t largest,
                  struct tct_error *error);
void network_close(struct network *network);

/* Cyclone chooses its address once. This says whether to open the network again for an address that has come since, as
 * from DHCP. A network that `is_in_use` is left alone, unless it had only the loopback, or the new address
 * takes the place of one that has gone. */
bool network_has_better_address(const struct network *network, bool is_in_use);

#endif
