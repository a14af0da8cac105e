/* Readers and writers of one type, on the program's own channels or a peer's.
 *
 * Opening checks the fields of a type from a generated header, and the size of any other. A reader or writer closes
 * when it is destroyed. One that is empty, or has outlasted its runtime or peer, returns TCT_INVALID. */
#ifndef TACTUS_CHANNEL_HPP
#define TACTUS_CHANNEL_HPP

#include <tactus/peer.hpp>
#include <tactus/runtime.hpp>

namespace tactus
{

/* A tct_sample, with its times as chrono types too. */
struct Sample : tct_sample {
    constexpr Time time() const noexcept
    {
        return Time(Duration(time_ns));
    }
    constexpr Duration age() const noexcept
    {
        return Duration(age_ns);
    }
};

/* Each call is the tct_reader_ function of its name. */
template <typename T> class Reader : public detail::Handle<tct_reader, tct_reader_close>
{
  public:
    Reader() noexcept = default;

    Reader(Runtime &runtime, Text channel) : Handle(runtime.link_)
    {
        constexpr tct_type_id id = detail::id_of<T>();
        tactus::call(tct_reader_open_as, runtime.get(), channel, &id, &raw_);
    }

    Reader(Peer &peer, Text channel) : Handle(peer.link_)
    {
        constexpr tct_type_id id = detail::id_of<T>();
        tactus::call(tct_peer_reader_open_as, peer.get(), channel, &id, &raw_);
    }

    [[nodiscard]] Status read(T &value, Sample *sample = nullptr) noexcept
    {
        return tct_reader_read(get(), std::addressof(value), sample);
    }

    /* Sets `value` to null if there is none. */
    [[nodiscard]] Status borrow(const T *&value, Sample *sample = nullptr) noexcept
    {
        static_assert(alignof(T) <= alignof(std::max_align_t), "a channel aligns values only as malloc does");
        const void *place = nullptr;
        const tct_status status = tct_reader_borrow(get(), &place, sample);
        value = static_cast<const T *>(place);
        return status;
    }

    /* It blocks, but does not throw, since a timeout or a stop is no failure. */
    [[nodiscard]] Status wait(T &value, AnyDuration timeout = forever, Sample *sample = nullptr) noexcept
    {
        return tct_reader_wait(get(), timeout.timeout_ns(), std::addressof(value), sample);
    }

    int fd()
    {
        int descriptor = -1;
        tactus::call(tct_reader_fd, get(), &descriptor);
        return descriptor;
    }
};

namespace detail
{

/* A program that is failing must not leave its last command valid. */
inline tct_status end_writer(tct_writer *writer) noexcept
{
    return std::uncaught_exceptions() > 0 ? tct_writer_abandon(writer) : tct_writer_close(writer);
}

} // namespace detail

/* Each call is the tct_writer_ function of its name. One that an exception destroys is abandoned. */
template <typename T> class Writer : public detail::Handle<tct_writer, detail::end_writer>
{
  public:
    Writer() noexcept = default;

    Writer(Runtime &runtime, Text channel) : Handle(runtime.link_)
    {
        constexpr tct_type_id id = detail::id_of<T>();
        tactus::call(tct_writer_open_as, runtime.get(), channel, &id, &raw_);
    }

    Writer(Peer &peer, Text channel) : Handle(peer.link_)
    {
        constexpr tct_type_id id = detail::id_of<T>();
        tactus::call(tct_peer_writer_open_as, peer.get(), channel, &id, &raw_);
    }

    Status write(const T &value) noexcept
    {
        return tct_writer_write(get(), std::addressof(value));
    }

    /* tct_writer_write_at */
    Status write(const T &value, Time time) noexcept
    {
        return tct_writer_write_at(get(), std::addressof(value), ns(time));
    }

    [[nodiscard]] T *borrow() noexcept
    {
        static_assert(alignof(T) <= alignof(std::max_align_t), "a channel aligns values only as malloc does");
        return static_cast<T *>(tct_writer_borrow(get()));
    }

    Status publish(Time time = Time(Duration(TCT_NOW))) noexcept
    {
        return tct_writer_publish(get(), ns(time));
    }

    /* Closes it for a program that has failed. blocking */
    void abandon()
    {
        detail::check(tct_writer_abandon(get()), "cannot abandon the writer");
        raw_ = nullptr;
    }
};

} // namespace tactus

#endif
