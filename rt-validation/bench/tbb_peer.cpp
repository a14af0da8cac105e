// oneTBB's side of the pool benchmarks.
#include "peers.h"

#include <atomic>
#include <deque>
#include <numeric>
#include <sched.h>
#include <tbb/flow_graph.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#include <tbb/task_scheduler_observer.h>
#include <vector>

namespace
{

// Keeps an arena's worker on one CPU while it is there.
class pinning : public tbb::task_scheduler_observer
{
  public:
    pinning(tbb::task_arena &arena, int worker_cpu) : tbb::task_scheduler_observer(arena), cpu(worker_cpu)
    {
        observe(true);
    }

    void on_scheduler_entry(bool is_worker) override
    {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(static_cast<size_t>(cpu), &one);
        if (is_worker && sched_getaffinity(0, sizeof before, &before) == 0)
            sched_setaffinity(0, sizeof one, &one);
    }

    void on_scheduler_exit(bool is_worker) override
    {
        if (is_worker)
            sched_setaffinity(0, sizeof before, &before);
    }

  private:
    int cpu;
    cpu_set_t before{};
};

} // namespace

void tbb_burst(size_t count, int64_t task_ns)
{
    tbb::task_group group;
    for (size_t i = 0; i < count; i++)
        group.run([task_ns] { burn(task_ns); });
    group.wait();
}

void tbb_round_trip(int worker_cpu)
{
    static tbb::task_arena arena(2);
    static pinning pinned(arena, worker_cpu);
    alignas(64) static std::atomic<bool> done;
    done.store(false, std::memory_order_relaxed);
    arena.enqueue([] { done.store(true, std::memory_order_release); });
    while (!done.load(std::memory_order_acquire))
        continue;
}

size_t tbb_graph(size_t count, bool is_chain)
{
    using tbb::flow::continue_msg;
    std::vector<unsigned char> ran(count);
    tbb::flow::graph graph;
    std::deque<tbb::flow::continue_node<continue_msg>> nodes;
    for (size_t i = 0; i < count; i++) {
        nodes.emplace_back(graph, [mark = &ran[i]](const continue_msg &) { *mark = 1; });
        if (i > 0)
            tbb::flow::make_edge(nodes[is_chain ? i - 1 : 0], nodes[i]);
    }
    nodes[0].try_put(continue_msg());
    graph.wait_for_all();
    return std::accumulate(ran.begin(), ran.end(), size_t{0});
}
