/* Another process's runtime, in C++. */
#ifndef TACTUS_PEER_HPP
#define TACTUS_PEER_HPP

#include <tactus/lifetime.hpp>
#include <tactus/units.hpp>

namespace tactus
{

/* Owns a tct_peer. Each call blocks, and is the tct_peer_ function of its name unless it says otherwise. */
class Peer
{
  public:
    Peer(Text name, AnyDuration timeout)
    {
        tactus::call(tct_peer_open, name, timeout.timeout_ns(), &peer_);
        link_->current = detail::State::open;
    }

    Peer(const Peer &) = delete;
    Peer &operator=(const Peer &) = delete;

    /* Closes its readers and writers too, which are empty from then on. */
    ~Peer()
    {
        if (tct_peer_close(peer_) == TCT_OK)
            link_->current = detail::State::closed;
    }

    tct_peer *get() const noexcept
    {
        return peer_;
    }

    /* tct_peer_set and tct_peer_get */
    void set_params(Text yaml)
    {
        tactus::call(tct_peer_set, peer_, yaml);
    }

    std::string params(tct_format format = TCT_FORMAT_YAML) const
    {
        return detail::call_for_text(tct_peer_get, peer_, format);
    }

    void call(Text command, Text yaml = nullptr)
    {
        tactus::call(tct_peer_call, peer_, command, yaml);
    }

    void fault(Text note = nullptr)
    {
        tactus::call(tct_peer_fault, peer_, note);
    }

    void stop()
    {
        tactus::call(tct_peer_stop, peer_);
    }

    void rearm()
    {
        tactus::call(tct_peer_rearm, peer_);
    }

    void check() const
    {
        tactus::call(tct_peer_check, peer_);
    }

  private:
    template <typename T> friend class Reader;
    template <typename T> friend class Writer;

    const std::shared_ptr<detail::Link> link_ = std::make_shared<detail::Link>();
    tct_peer *peer_ = nullptr;
};

} // namespace tactus

#endif
