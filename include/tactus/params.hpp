/* Variables that a runtime reads or writes between a cycle's ticks: parameters, and state that is kept for a replay. */
#ifndef TACTUS_PARAMS_HPP
#define TACTUS_PARAMS_HPP

#include <tactus/runtime.hpp>

namespace tactus
{

/* What Param and KeptState have in common. The value has a place of its own, so this can be moved while it is bound.
 * The runtime shares that place until the destructor has unbound it, or else until the close. */
template <typename T> class Variable
{
  public:
    Variable(Variable &&other) noexcept = default;
    Variable &operator=(Variable &&other) noexcept
    {
        Variable earlier(std::move(other));
        std::swap(place_, earlier.place_);
        std::swap(link_, earlier.link_);
        return *this;
    }
    ~Variable()
    {
        if (link_ && link_->state() == detail::State::open &&
            tct_param_unbind(link_->runtime, std::addressof(value()), nullptr) == TCT_OK)
            link_->contexts.remove(place_.get());
    }

  protected:
    Variable() = default;

    T &value() const noexcept
    {
        return place_->value;
    }

    /* Calls a C function that takes the runtime, `args` and an error. */
    template <typename Bind, typename... Args> void bind(Runtime &runtime, Bind function, const Args &...args)
    {
        link_ = runtime.link_;
        link_->contexts.hand_over(place_, "",
                                  [&](tct_error *error) { return function(runtime.get(), args..., error); });
    }

  private:
    struct Place {
        T value;
    };

    std::shared_ptr<Place> place_ = std::make_shared<Place>();
    std::shared_ptr<detail::Link> link_;
};

/* A parameter's value for one cycle's tasks, commands and hooks. See tct_param_bind_as. Until it is bound it is zero.
 */
template <typename T> class Param : Variable<T>
{
  public:
    Param() = default;

    Param(Runtime &runtime, Text cycle, Text param)
    {
        this->bind(runtime, tct_param_bind_as, cycle, param, std::addressof(this->value()),
                   detail::ValueType::of<T>().id());
    }

    const T &operator*() const noexcept
    {
        return this->value();
    }
    const T *operator->() const noexcept
    {
        return std::addressof(this->value());
    }
};

/* Plain data that one cycle's tasks carry from tick to tick. See tct_state_keep. It begins as a T{}. */
template <typename T> class KeptState : Variable<T>
{
  public:
    KeptState() = default;

    KeptState(Runtime &runtime, Text cycle, Text name)
    {
        this->bind(runtime, tct_state_keep, cycle, name, operator->(), detail::id_of<T>().size);
    }

    T &operator*() const noexcept
    {
        return this->value();
    }
    T *operator->() const noexcept
    {
        return std::addressof(this->value());
    }
};

} // namespace tactus

#endif
