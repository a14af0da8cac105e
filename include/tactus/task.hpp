/* The C functions through which Tactus calls lambdas and members, and what becomes of their exceptions. */
#ifndef TACTUS_TASK_HPP
#define TACTUS_TASK_HPP

#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <tactus/units.hpp>
#include <type_traits>
#include <utility>

namespace tactus
{

/* The code of the fault that an exception latches, and the error code of the task that threw it. */
inline constexpr int exception_code = -1;

namespace detail
{

enum class Thrower {
    other,
    stop_hook,      /* which the library cannot tell from the program's own code */
    event_callback, /* whose exceptions are not logged, since each line would call it again */
};

/* The log keeps a longer text than the fault does, and keeps it also if a fault was latched already. */
[[gnu::cold, gnu::noinline]] inline int latch_exception(tct_runtime *runtime, const char *what,
                                                        Thrower thrower) noexcept
{
    char note[sizeof(tct_fault_info::message)];
    std::snprintf(note, sizeof note, "exception%s: %s", thrower == Thrower::stop_hook ? " in a stop hook" : "", what);
    tct_fault(runtime, exception_code, note);
    if (thrower != Thrower::event_callback)
        tct_log(runtime, "%s", note);
    return exception_code;
}

/* Calls a task, a command or a start hook, and returns its error code. */
template <typename Function, typename... Args> int code_of(Function &function, const Args &...args)
{
    using Result = decltype(function(args...));
    static_assert(std::is_void_v<Result> || std::is_same_v<Result, int> || std::is_same_v<Result, tct_status>,
                  "return nothing, or an int that is 0 for success; a bool or a Status would read the wrong way round");
    if constexpr (std::is_void_v<Result>) {
        function(args...);
        return 0;
    } else {
        return static_cast<int>(function(args...));
    }
}

/* As code_of, but an exception latches a fault. That is done after the handler has ended: on virtual time it can switch
 * to another simulated thread, which shares this thread's stack of caught exceptions. */
template <Thrower thrower = Thrower::other, typename Function, typename... Args>
int call_or_fault(tct_runtime *const &runtime, Function &function, const Args &...args) noexcept
{
    std::exception_ptr owner_of_text;
    const char *what = "it is not a std::exception";
    try {
        return code_of(function, args...);
    } catch (const std::exception &thrown) {
        owner_of_text = std::current_exception();
        what = thrown.what();
    } catch (...) {
    }
    return latch_exception(runtime, what, thrower);
}

/* The same for a function whose caller has no use for a result. */
template <Thrower thrower = Thrower::other, typename Function, typename... Args>
void notify(tct_runtime *runtime, Function &function, const Args &...args) noexcept
{
    static_assert(std::is_void_v<decltype(function(args...))>, "return nothing, since nobody would see the result");
    call_or_fault<thrower>(runtime, function, args...);
}

/* An object's member function as a callable. */
template <typename Object, typename Function> struct Member {
    Object *object;
    Function function;

    template <typename... Args> auto operator()(const Args &...args) const -> decltype((object->*function)(args...))
    {
        return (object->*function)(args...);
    }
};

/* `object` is a pointer or a smart pointer. A `function` of nullptr stays so. */
template <typename Pointer, typename Function> auto member_of(const Pointer &object, [[maybe_unused]] Function function)
{
    if (!object)
        throw Error(TCT_INVALID, "a member function needs an object, and the pointer is null");
    if constexpr (std::is_null_pointer_v<Function>)
        return nullptr;
    else
        return Member<std::remove_reference_t<decltype(*object)>, Function>{std::addressof(*object), function};
}

template <typename Function> using IfMember = std::enable_if_t<std::is_member_function_pointer_v<Function>, bool>;
template <typename Function> using IfNotMember = std::enable_if_t<!std::is_member_function_pointer_v<Function>, bool>;

/* A null function pointer or an empty std::function is no function, as nullptr is. */
template <typename Function> bool is_given([[maybe_unused]] const Function &function) noexcept
{
    if constexpr (std::is_constructible_v<Function, std::nullptr_t>)
        return static_cast<bool>(function);
    else
        return true;
}

template <typename Object, typename Function> bool is_given(const Member<Object, Function> &member) noexcept
{
    return member.function != nullptr;
}

/* The context of a task's hooks. It is apart from the task's, so that the hooks can stay when the function changes. */
struct Hooks {
    int (*start)(void *context) = nullptr;
    void (*stop)(void *context) = nullptr;
    std::string identity;     /* equal for the same members of the same object, and otherwise empty */
    bool is_starting = false; /* which stays so if the start hook throws */
};

/* `object` owns what the members belong to, or is nullptr. Either hook may be nullptr too. */
template <typename Object, typename Start, typename Stop> class HooksOf : public Hooks
{
  public:
    HooksOf(tct_runtime *runtime, bool is_plugin, Object object, Start on_start, Stop on_stop)
        : runtime_(runtime), is_plugin_(is_plugin), object_(std::move(object)), on_start_(std::move(on_start)),
          on_stop_(std::move(on_stop))
    {
        if constexpr (!std::is_null_pointer_v<Start>)
            start = is_given(on_start_) ? call_start : nullptr;
        if constexpr (!std::is_null_pointer_v<Stop>)
            stop = is_given(on_stop_) ? call_stop : nullptr;
        if constexpr (!std::is_null_pointer_v<Object>)
            identity = bytes_of(on_start_) + "," + bytes_of(on_stop_);
    }

  private:
    template <typename Hook> static std::string bytes_of(const Hook &hook)
    {
        return {reinterpret_cast<const char *>(&hook), std::is_null_pointer_v<Hook> ? 0 : sizeof hook};
    }

    static HooksOf &from(void *context) noexcept
    {
        return static_cast<HooksOf &>(*static_cast<Hooks *>(context));
    }

    static int call_start(void *context)
    {
        HooksOf &hooks = from(context);
        hooks.is_starting = true;
        const int code = hooks.is_plugin_ ? call_or_fault(hooks.runtime_, hooks.on_start_) : code_of(hooks.on_start_);
        hooks.is_starting = false;
        return code;
    }

    static void call_stop(void *context) noexcept
    {
        notify<Thrower::stop_hook>(from(context).runtime_, from(context).on_stop_);
    }

    tct_runtime *runtime_;
    bool is_plugin_; /* whose host is in C, and cannot catch what a start hook throws */
    Object object_;
    Start on_start_;
    Stop on_stop_;
};

struct Task {
    tct_runtime *runtime;
    std::shared_ptr<Hooks> given; /* which came with the function, and own its object; or null */
    std::shared_ptr<Hooks> hooks; /* those, or the previous function's */
};

template <typename Function> struct TaskOf : Task {
    Function run;

    static int call_run([[maybe_unused]] const tct_tick *tick, void *context) noexcept
    {
        static_assert(std::is_invocable_v<Function &, const Tick &> || std::is_invocable_v<Function &>,
                      "a task takes a const tactus::Tick &, or nothing");
        auto &task = *static_cast<TaskOf *>(context);
        if constexpr (std::is_invocable_v<Function &, const Tick &>)
            return call_or_fault(task.runtime, task.run, Tick{*tick});
        else
            return call_or_fault(task.runtime, task.run);
    }
};

/* The context of a command or a callback. */
template <typename Object, typename Function> struct CallbackContext {
    tct_runtime *runtime;
    Object object;
    Function function;

    template <typename Args> static int call_command(void *context, [[maybe_unused]] const void *args, void *) noexcept
    {
        auto &command = *static_cast<CallbackContext *>(context);
        if constexpr (std::is_void_v<Args>)
            return call_or_fault(command.runtime, command.function);
        else
            return call_or_fault(command.runtime, command.function, *static_cast<const Args *>(args));
    }

    template <Thrower thrower, typename... Args> static void call_back(const Args *...args, void *context) noexcept
    {
        auto &callback = *static_cast<CallbackContext *>(context);
        notify<thrower>(callback.runtime, callback.function, *args...);
    }
};

} // namespace detail
} // namespace tactus

#endif
