/* The same work on oneTBB and on GLib's thread pool. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <tactus/base.h>

TCT_BEGIN_DECLS

/* Uses the CPU for about this long; 0 returns at once. */
void burn(int64_t duration_ns);

/* Each submits `count` tasks, and waits for them all. */
void tbb_burst(size_t count, int64_t task_ns);
void glib_burst(size_t count, int64_t task_ns);

/* Enqueues one task for a thread on that CPU, and spins until it has run. */
void tbb_round_trip(int worker_cpu);

/* Builds a flow graph of `count` empty nodes, in a chain or all after the first, and runs it. Returns how many ran. */
size_t tbb_graph(size_t count, bool is_chain);

TCT_END_DECLS

#endif
