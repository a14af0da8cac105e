/* A runtime with one channel, "c", and a peer of it. A peer maps what it is sent, so one in the same process will do.
 */
#ifndef TESTS_SUPPORT_PEER_RIG_H
#define TESTS_SUPPORT_PEER_RIG_H

#include "rig.h"

#include "data/peers/peer.h"

#include <sys/socket.h>

static struct tct_runtime *runtime;
static struct tct_peer *peer;

static const char *const kinds[] = {"latest", "fifo", "topic"};

static inline void open_owner(const char *kind, const char *keys)
{
    char text[256];
    snprintf(text, sizeof text, "channels: [{name: c, kind: %s, %s}]", kind, keys);
    runtime = open_real(text);
}

static inline void open_both(const char *kind, const char *keys)
{
    open_owner(kind, keys);
    assert_ok(tct_peer_open("test", 0, &peer, NULL));
}

static inline void close_both(void)
{
    assert_ok(tct_peer_close(peer));
    assert_ok(tct_close(runtime));
}

/* The runtime sees what it would if the peer had been killed. */
static inline void drop_connection(struct tct_peer *of)
{
    pthread_mutex_lock(&of->lock);
    shutdown(of->fd, SHUT_RDWR);
    pthread_mutex_unlock(&of->lock);
}

/* Of the peer, or with NULL of the runtime. */
static inline struct tct_writer *writer_at(struct tct_peer *at)
{
    struct tct_writer *writer;
    assert_ok(at ? tct_peer_writer_open(at, "c", 8, &writer, NULL) : tct_writer_open(runtime, "c", 8, &writer, NULL));
    return writer;
}

static inline struct tct_reader *reader_at(struct tct_peer *at)
{
    struct tct_reader *reader;
    assert_ok(at ? tct_peer_reader_open(at, "c", 8, &reader, NULL) : tct_reader_open(runtime, "c", 8, &reader, NULL));
    return reader;
}

static inline enum tct_status put(struct tct_writer *writer, int64_t value)
{
    return tct_writer_write(writer, &value);
}

static struct tct_sample sample;

/* -1 if there is none. */
static inline int64_t get(struct tct_reader *reader)
{
    int64_t value = -1;
    tct_reader_read(reader, &value, &sample);
    return value;
}

static inline struct tct_channel_stats counts(void)
{
    struct tct_channel_stats stats;
    json_decref(report_of(runtime)); /* which brings them up to date */
    assert_ok(tct_channel_stats_read(runtime, "c", &stats));
    return stats;
}

#endif
