/* Cyclone's own warnings. They are printed as text and only so many a second, since packets from outside cause them. */
#ifndef BRIDGE_CYCLONE_LOG_H
#define BRIDGE_CYCLONE_LOG_H

/* Cyclone drops a message that is past the domain's size limit before it is put together, and tells of that only in
 * its log. */
struct oversize_watch {
    const char *dds_name;
    void (*on_oversize)(void *context); /* on one of Cyclone's threads; it must not call Cyclone */
    void *context;
    struct oversize_watch *next;
};

void cyclone_log_take_over(void);
void cyclone_log_watch(struct oversize_watch *watch);
void cyclone_log_unwatch(struct oversize_watch *watch);

#endif
