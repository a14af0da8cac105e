/* Where the bridge may send and listen, from its option and from the environment variables that ROS 2 reads. */
#ifndef BRIDGE_SETTINGS_H
#define BRIDGE_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tactus/status.h>

struct ros_settings {
    uint32_t domain;
    const char *interface;    /* the only one to use, or NULL to leave that to Cyclone */
    bool has_no_multicast;    /* others are looked for on this computer and at the static peers only */
    const char *static_peers; /* separated by semicolons; or "" */
    const char *cyclone_uri;  /* or "" */
};

/* `interface` may be NULL. */
bool settings_read(struct ros_settings *settings, const char *interface, struct tct_error *error);

/* Returns Cyclone's configuration, for free(), or NULL. */
char *settings_for_cyclone(const struct ros_settings *settings, size_t most_bytes);

#endif
