/* The life of a runtime in C++: open, bind, start, step, stop, close. */
#ifndef TACTUS_RUNTIME_HPP
#define TACTUS_RUNTIME_HPP

#include <optional>
#include <tactus/command.hpp>
#include <tactus/lifetime.hpp>
#include <tactus/task.hpp>
#include <tactus/type.hpp>

namespace tactus
{
namespace detail
{

inline tct_status detach_cycle(tct_cycle *cycle) noexcept
{
    tct_cycle_detach(cycle);
    return TCT_OK;
}

inline tct_status clear_event_callback(tct_runtime *runtime, tct_error *) noexcept
{
    return tct_event_callback(runtime, nullptr, nullptr);
}

/* A task, a hook or a callback cannot wait for a stop, so there it is only requested. */
inline tct_status end_run(tct_runtime *runtime, tct_error *error)
{
    const tct_status status = tct_stop(runtime, error);
    if (status == TCT_WOULD_BLOCK || status == TCT_BUSY)
        tct_request_stop(runtime);
    return status;
}

} // namespace detail

/* The calling thread as the loop of a cycle with `thread: caller`. It detaches when it is destroyed. */
class Loop : public detail::Handle<tct_cycle, detail::detach_cycle>
{
  public:
    /* tct_cycle_wait */
    [[nodiscard]] Status wait(Tick &tick) noexcept
    {
        return tct_cycle_wait(get(), &tick);
    }

  private:
    friend class Run;
    using Handle::Handle;
};

/* From a start to its stop. Its destructor stops the runtime, so tasks may use by reference whatever was declared
 * before it. If a task is stuck, that ends the process. */
class [[nodiscard]] Run : public detail::Scope<&detail::Link::runs, detail::end_run>
{
  public:
    using Scope::Scope;

    /* tct_cycle_attach */
    [[nodiscard]] Loop attach(Text cycle) const &
    {
        Loop loop(link_);
        const bool is_open = link_ && link_->state() != detail::State::closed;
        tactus::call(tct_cycle_attach, is_open ? link_->runtime : nullptr, cycle, &loop.raw_);
        return loop;
    }
    Loop attach(Text cycle) const && = delete; /* a Run that is not kept stops the runtime at once */
};

/* The same for an event callback, which is cleared when this is destroyed. */
class [[nodiscard]] Listener : public detail::Scope<&detail::Link::listeners, detail::clear_event_callback>
{
  public:
    using Scope::Scope;
};

/* Names a recording to open a runtime from. */
struct Replay {
    std::string recording;
};

/* Owns a tct_runtime and the callables that it is given. It cannot be moved, so they may hold a reference to it. */
class Runtime
{
  public:
    /* tct_open, or tct_sim_open */
    explicit Runtime(Text table_path, tct_time time = TCT_TIME_REAL)
    {
        open(time == TCT_TIME_VIRTUAL ? tct_sim_open : tct_open, table_path);
    }

    /* tct_open_table */
    explicit Runtime(const tct_table &table, tct_time time = TCT_TIME_REAL)
    {
        open(tct_open_table, &table, time);
    }

    /* tct_replay_open */
    explicit Runtime(const Replay &replay)
    {
        open(tct_replay_open, replay.recording.c_str());
    }

    Runtime(const Runtime &) = delete;
    Runtime &operator=(const Runtime &) = delete;

    /* Closes, and then destroys the callables. If the close fails they may be in use, so they are never destroyed. */
    ~Runtime()
    {
        if (try_close() != TCT_OK)
            detail::keep_forever(link_, link_);
    }

    /* The same ahead of the destructor, to learn whether it failed. */
    void close()
    {
        detail::check(try_close(), "cannot close the runtime");
    }

    /* Returns the runtime for the C functions, or null once it is closed. */
    tct_runtime *get() const noexcept
    {
        return link_->runtime;
    }

    /* tct_bind_hooks. `run` takes a const Tick & or nothing. It and `on_start` return nothing or an error code. The
     * task's earlier callables are destroyed once Tactus no longer uses them.
     *
     * An exception out of `on_start` leaves the call that started the task. Out of `run` or `on_stop` it latches a
     * fault. */
    template <typename Task, typename Start = std::nullptr_t, typename Stop = std::nullptr_t,
              detail::IfNotMember<Start> = true>
    void bind(Text cycle_dot_task, Task run, Start on_start = nullptr, Stop on_stop = nullptr)
    {
        static_assert(!std::is_member_function_pointer_v<Task>, "give the object first, and then its member functions");
        bind_task(cycle_dot_task, std::move(run), make_hooks(nullptr, std::move(on_start), std::move(on_stop)));
    }

    /* The same for member functions. `object` is a pointer, or a smart pointer that is kept as a callable is. If
     * the task has these very hooks already, neither runs. */
    template <typename Object, typename Task, typename Start = std::nullptr_t, typename Stop = std::nullptr_t,
              detail::IfMember<Task> = true>
    void bind(Text cycle_dot_task, Object object, Task run, Start on_start = nullptr, Stop on_stop = nullptr)
    {
        const auto running = detail::member_of(object, run);
        const auto starting = detail::member_of(object, on_start);
        const auto stopping = detail::member_of(object, on_stop);
        bind_task(cycle_dot_task, running, make_hooks(std::move(object), starting, stopping));
    }

    /* Changes only the function of a task that is bound. Its hooks stay, and neither runs. */
    template <typename Task> void swap_task(Text cycle_dot_task, Task run)
    {
        bind_task(cycle_dot_task, std::move(run), nullptr);
    }

    /* Whether the table has that task, which a variant may have removed. */
    bool has_task(Text cycle_dot_task) const noexcept
    {
        return task_stats(cycle_dot_task).has_value();
    }

    /* tct_command_bind_as. `run` takes a const Args &, or nothing for a command without a type. Commands that are
     * queued keep the function that they had, so every one lasts until the close. */
    template <typename Args = void, typename Function> Command<Args> bind_command(Text command, Function run)
    {
        return bind_command_of<Args>(command, make_callback(nullptr, std::move(run)));
    }

    template <typename Args = void, typename Object, typename Function>
    Command<Args> bind_command(Text command, Object object, Function run)
    {
        const auto member = detail::member_of(object, run);
        return bind_command_of<Args>(command, make_callback(std::move(object), member));
    }

    /* tct_fault_handler. `handler` takes a const tct_fault_info &. */
    template <typename Function> void on_fault(Function handler)
    {
        const auto context = make_callback(nullptr, std::move(handler));
        tct_fault_fn *const function = context->template call_back<detail::Thrower::other, tct_fault_info>;
        link_->contexts.hand_over(context, "fault handler", [&](tct_error *error) {
            return tct_fault_handler(get(), function, context.get(), error);
        });
    }

    /* tct_heartbeat_hook */
    template <typename Function> void on_heartbeat(AnyDuration interval, Function hook)
    {
        const auto context = make_callback(nullptr, std::move(hook));
        tct_heartbeat_fn *const function = context->template call_back<detail::Thrower::other>;
        link_->contexts.hand_over(context, "heartbeat", [&](tct_error *error) {
            return tct_heartbeat_hook(get(), interval.ns(), function, context.get(), error);
        });
    }

    /* tct_event_callback. `callback` takes a const tct_event &. Its exceptions are not logged, since each line would
     * call it again. It may replace itself, so every one lasts until the close. */
    template <typename Function> Listener on_event(Function callback)
    {
        const auto context = make_callback(nullptr, std::move(callback));
        tct_event_fn *const function = context->template call_back<detail::Thrower::event_callback, tct_event>;
        Listener listener;
        link_->contexts.hand_over(context, "", [&](tct_error *) {
            const tct_status status = tct_event_callback(get(), function, context.get());
            if (status == TCT_OK || status == TCT_STUCK) /* which is about the earlier callback */
                listener = Listener(link_);
            return status;
        });
        return listener;
    }

    /* The rest of the blocking calls. Each is the C function of its name, unless it says otherwise. */

    void handle_signals()
    {
        tactus::call(tct_handle_signals, get());
    }

    /* tct_trigger_bind */
    void bind_trigger(Text cycle, int fd)
    {
        tactus::call(tct_trigger_bind, get(), cycle, fd);
    }

    Run start()
    {
        tactus::call(tct_start, get());
        return Run(link_);
    }

    Run start_for(AnyDuration duration)
    {
        tactus::call(tct_start_for, get(), duration.ns());
        return Run(link_);
    }

    /* Returns false if the timeout passes first. */
    bool wait(AnyDuration timeout = forever)
    {
        bool has_stopped = false;
        tactus::call([&](tct_error *error) {
            const tct_status status = tct_wait(get(), timeout.timeout_ns(), error);
            has_stopped = status == TCT_OK;
            return status == TCT_TIMED_OUT ? TCT_OK : status;
        });
        return has_stopped;
    }

    void stop()
    {
        tactus::call(tct_stop, get());
    }

    void rearm()
    {
        tactus::call(tct_rearm, get());
    }

    /* tct_params_set, tct_params_get and tct_param_read */
    void set_params(Text yaml)
    {
        tactus::call(tct_params_set, get(), yaml);
    }

    std::string params(tct_format format = TCT_FORMAT_YAML) const
    {
        return detail::call_for_text(tct_params_get, get(), format);
    }

    template <typename T> void read_param(Text param, T &value) const
    {
        tactus::call(tct_param_read_as, get(), param, std::addressof(value), detail::ValueType::of<T>().id());
    }

    /* tct_command_send */
    void send(Text command, Text yaml = nullptr)
    {
        tactus::call(tct_command_send, get(), command, yaml);
    }

    /* tct_sim_advance */
    void advance(AnyDuration duration)
    {
        detail::check(tct_sim_advance(get(), duration.ns()), "cannot advance virtual time");
    }

    struct tct_replay_result replay_result() const
    {
        struct tct_replay_result result;
        tactus::call(::tct_replay_result, get(), &result);
        return result;
    }

    /* What a tick may call. */

    Time now() const noexcept
    {
        return Time(Duration(tct_now(get())));
    }

    void request_stop() noexcept
    {
        tct_request_stop(get());
    }

    bool stop_is_pending() const noexcept
    {
        return tct_stop_is_pending(get());
    }

    void wind_down_done() noexcept
    {
        tct_wind_down_done(get());
    }

    void fault(int code, Text why = nullptr) noexcept
    {
        tct_fault(get(), code, why);
    }

    bool is_replay() const noexcept
    {
        return tct_is_replay(get());
    }

    /* tct_fault_read */
    std::optional<tct_fault_info> latched_fault() const noexcept
    {
        return read<tct_fault_info>(tct_fault_read);
    }

    /* tct_cycle_stats_read and the like. Each is empty if nothing has that name. */
    std::optional<tct_cycle_stats> cycle_stats(Text cycle) const noexcept
    {
        return read<tct_cycle_stats>(tct_cycle_stats_read, cycle);
    }

    std::optional<tct_task_stats> task_stats(Text cycle_dot_task) const noexcept
    {
        return read<tct_task_stats>(tct_task_stats_read, cycle_dot_task);
    }

    std::optional<tct_channel_stats> channel_stats(Text channel) const noexcept
    {
        return read<tct_channel_stats>(tct_channel_stats_read, channel);
    }

    /* tct_sim_spend, tct_sim_lose and tct_sim_wake_latency */
    Status spend(AnyDuration duration) noexcept
    {
        return tct_sim_spend(get(), duration.ns());
    }

    Status lose(tct_miss_cause cause, AnyDuration duration) noexcept
    {
        return tct_sim_lose(get(), cause, duration.ns());
    }

    Status wake_latency(AnyDuration latency) noexcept
    {
        return tct_sim_wake_latency(get(), latency.ns());
    }

  private:
    template <typename T> friend class Reader;
    template <typename T> friend class Writer;
    template <typename T> friend class Variable;
    friend class Queue;
    template <typename Bind> friend tct_status plugin(tct_runtime *runtime, tct_error *error, Bind bind_all) noexcept;

    struct Borrowed {
        tct_runtime *runtime;
    };

    explicit Runtime(Borrowed borrowed)
    {
        link_->runtime = borrowed.runtime;
        link_->is_borrowed = true;
        link_->current = detail::State::open;
    }

    template <typename Open, typename... Args> void open(Open function, const Args &...args)
    {
        tactus::call(function, args..., &link_->runtime);
        link_->current = detail::State::open;
    }

    tct_status try_close()
    {
        if (link_->state() != detail::State::open)
            return link_->state() == detail::State::closed ? TCT_OK : TCT_STUCK;
        const tct_status status = link_->is_borrowed ? TCT_INVALID : tct_close(get());
        if (status == TCT_STUCK)
            link_->current = detail::State::stuck;
        if (status == TCT_OK)
            link_->end();
        return status;
    }

    template <typename Object, typename Start, typename Stop>
    std::shared_ptr<detail::Hooks> make_hooks(Object object, Start on_start, Stop on_stop)
    {
        return std::make_shared<detail::HooksOf<Object, Start, Stop>>(get(), link_->is_borrowed, std::move(object),
                                                                      std::move(on_start), std::move(on_stop));
    }

    /* The task keeps the hooks that it has if none are `given`, or the same again. */
    template <typename Function> void bind_task(const char *name, Function run, std::shared_ptr<detail::Hooks> given)
    {
        const std::string role = name ? name : "";
        auto hooks = given;
        if (const auto earlier = std::static_pointer_cast<detail::Task>(link_->contexts.find(role)))
            if (!given || (!given->identity.empty() && given->identity == earlier->hooks->identity))
                hooks = earlier->hooks;
        if (!hooks)
            throw Error(TCT_UNBOUND, "task \"" + role + "\" has not been bound in C++, so there is nothing to swap");

        using Context = detail::TaskOf<Function>;
        const bool has_function = detail::is_given(run);
        const std::shared_ptr<Context> task(new Context{{get(), std::move(given), hooks}, std::move(run)});
        const tct_binding binding{
            has_function ? Context::call_run : nullptr, task.get(), hooks->start, hooks->stop, false, hooks.get()};
        const std::shared_ptr<detail::Task> held = task;
        try {
            link_->contexts.hand_over(held, role,
                                      [&](tct_error *error) { return tct_bind_hooks(get(), name, &binding, error); });
        } catch (...) {
            if (hooks->is_starting) /* otherwise a stop hook that was bound in C has thrown, after the change */
                link_->contexts.remove(held.get());
            throw;
        }
    }

    template <typename Object, typename Function>
    std::shared_ptr<detail::CallbackContext<Object, Function>> make_callback(Object object, Function function)
    {
        using Context = detail::CallbackContext<Object, Function>;
        return std::shared_ptr<Context>(new Context{get(), std::move(object), std::move(function)});
    }

    template <typename Args, typename Context>
    Command<Args> bind_command_of(const char *name, const std::shared_ptr<Context> &context)
    {
        std::optional<detail::ValueType> type;
        if constexpr (!std::is_void_v<Args>) {
            static_assert(alignof(Args) <= alignof(std::max_align_t), "a queue aligns arguments only as malloc does");
            type = detail::ValueType::of<Args>();
        }
        Command<Args> command;
        command.run_ = Context::template call_command<Args>;
        command.context_ = context.get();
        link_->contexts.hand_over(context, "", [&](tct_error *error) {
            return tct_command_bind_as(get(), name, command.run_, command.context_, type ? type->id() : nullptr, error);
        });
        command.queue_ = {link_, tct_command_cycle(get(), name)};
        return command;
    }

    template <typename T, typename Read, typename... Args>
    std::optional<T> read(Read function, const Args &...args) const noexcept
    {
        T value;
        return function(get(), args..., &value) == TCT_OK ? std::optional<T>(value) : std::nullopt;
    }

    const std::shared_ptr<detail::Link> link_ = std::make_shared<detail::Link>();
};

} // namespace tactus

#endif
