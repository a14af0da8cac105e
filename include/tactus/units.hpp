/* Durations and times as std::chrono types. */
#ifndef TACTUS_UNITS_HPP
#define TACTUS_UNITS_HPP

#include <chrono>
#include <tactus/status.hpp>

namespace tactus
{

using Duration = std::chrono::nanoseconds;

/* A runtime's clock, which may be virtual. Runtime::now reads it. */
struct Clock {
    using duration = Duration;
    using rep = Duration::rep;
    using period = Duration::period;
    using time_point = std::chrono::time_point<Clock>;
    static constexpr bool is_steady = true;
};

using Time = Clock::time_point;

inline constexpr Duration forever{TCT_FOREVER};

/* Any duration as the C functions and structs take it: rounded to the nearest nanosecond, and TCT_FOREVER if it is too
 * long for them. A NaN counts as negative. */
template <typename Rep, typename Period> constexpr int64_t ns(std::chrono::duration<Rep, Period> duration) noexcept
{
    const long double count = std::chrono::duration<long double, std::nano>(duration).count();
    if (count >= static_cast<long double>(TCT_FOREVER))
        return TCT_FOREVER;
    if (count > -static_cast<long double>(TCT_FOREVER))
        return static_cast<int64_t>(count + (count < 0 ? -0.5L : 0.5L));
    return -TCT_FOREVER;
}

constexpr int64_t ns(Duration duration) noexcept
{
    return duration.count();
}

constexpr int64_t ns(Time time) noexcept
{
    return time.time_since_epoch().count();
}

constexpr double seconds(Duration duration) noexcept
{
    return std::chrono::duration<double>(duration).count();
}

/* A parameter that takes any duration, such as 250us or 0.5s. */
class AnyDuration
{
  public:
    template <typename Rep, typename Period>
    constexpr AnyDuration(std::chrono::duration<Rep, Period> duration) noexcept : ns_(tactus::ns(duration))
    {
    }
    constexpr int64_t ns() const noexcept
    {
        return ns_;
    }

    /* A negative timeout has passed already, as for the standard library. In C it would wait without limit. */
    constexpr int64_t timeout_ns() const noexcept
    {
        return ns_ < 0 ? 0 : ns_;
    }

  private:
    int64_t ns_;
};

/* A tct_tick, with its times as chrono types too. */
struct Tick : tct_tick {
    constexpr Time release() const noexcept
    {
        return Time(Duration(release_ns));
    }
    constexpr Time start() const noexcept
    {
        return Time(Duration(start_ns));
    }
    constexpr Time deadline() const noexcept
    {
        return Time(Duration(deadline_ns));
    }
    constexpr Duration period() const noexcept
    {
        return Duration(period_ns);
    }
    constexpr Duration dt() const noexcept
    {
        return Duration(dt_ns);
    }
};

} // namespace tactus

#endif
