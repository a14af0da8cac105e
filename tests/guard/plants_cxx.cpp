/* The tasks in C++. Each has one place. */
#include "plants.h"

#include <fstream>
#include <iostream>
#include <mutex>
#include <vector>

namespace robot
{

template <typename Number> class Planner
{
    std::vector<Number> path{0};

  public:
    __attribute__((noinline)) void extend(Number point)
    {
        path.reserve(path.capacity() + 1);
        path.back() = point;
    }
};

} // namespace robot

/* NOLINTBEGIN(cert-err58-cpp) */
static robot::Planner<double> planner;
static std::ofstream log_file("/dev/null");
static struct Csv : std::fstream {
    using std::fstream::fstream;
} csv("/dev/zero");
/* NOLINTEND(cert-err58-cpp) */
static int *volatile kept[64];
static std::mutex mutex;

namespace
{

struct Cache {
    __attribute__((always_inline)) static void fill(uint64_t slot)
    {
        kept[slot % 64] = new int;
    }
};

} // namespace

PLANT(cxx_new)
{
    Cache::fill(tick->slot);
    return 0;
}

PLANT(cxx_vector)
{
    planner.extend(1);
    return 0;
}

PLANT(cxx_cout)
{
    std::cout << "slot " << tick->slot << std::endl;
    return 0;
}

PLANT(cxx_ofstream)
{
    log_file << tick->slot;
    return 0;
}

PLANT(cxx_derived_stream)
{
    csv << tick->slot;
    return 0;
}

PLANT(cxx_input)
{
    return csv.peek() < 0;
}

PLANT(cxx_mutex)
{
    const std::lock_guard<std::mutex> lock(mutex);
    return 0;
}
