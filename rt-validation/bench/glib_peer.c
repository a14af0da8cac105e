/* GLib's side of the pool benchmarks. */
#include "peers.h"

#include <glib.h>
#include <semaphore.h>
#include <stdatomic.h>

struct burst {
    int64_t task_ns;
    _Atomic size_t left;
    sem_t done;
};

static void run(gpointer data, gpointer unused)
{
    (void)unused;
    struct burst *burst = data;
    burn(burst->task_ns);
    if (--burst->left == 0)
        sem_post(&burst->done);
}

static gpointer make_pool(gpointer unused)
{
    (void)unused;
    return g_thread_pool_new(run, NULL, (gint)g_get_num_processors(), TRUE, NULL);
}

void glib_burst(size_t count, int64_t task_ns)
{
    static GOnce once = G_ONCE_INIT;
    GThreadPool *pool = g_once(&once, make_pool, NULL);
    struct burst burst = {.task_ns = task_ns, .left = count};
    sem_init(&burst.done, 0, 0);
    for (size_t i = 0; i < count; i++)
        g_thread_pool_push(pool, &burst, NULL);
    sem_wait(&burst.done);
}
