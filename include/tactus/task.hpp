/* The C functions through which Tactus calls lambdas and members, and what becomes of their exceptions. */
#ifndef TACTUS_TASK_HPP
#define TACTUS_TASK_HPP

#include <cstdio>
#include <exception>
#include <tactus/units.hpp>
#include <type_traits>
#include <utility>

namespace tactus
{

/* The code of the fault that an exception latches, and the error code of the task that threw it. */
inline constexpr int exception_code = -1;

namespace detail
{

/* The log keeps a longer text than the fault does, and keeps it also if a fault was latched already. */
[[gnu::cold, gnu::noinline]] inline int latch_exception(tct_runtime *runtime, const char *what, bool logs) noexcept
{
    char note[sizeof(tct_fault_info::message)];
    std::snprintf(note, sizeof note, "exception: %s", what);
    tct_fault(runtime, exception_code, note);
    if (logs)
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
template <bool logs = true, typename Function, typename... Args>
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
    return latch_exception(runtime, what, logs);
}

/* The same for a function whose caller has no use for a result. */
template <bool logs = true, typename Function, typename... Args>
void notify(tct_runtime *runtime, Function &function, const Args &...args) noexcept
{
    static_assert(std::is_void_v<decltype(function(args...))>, "return nothing, since nobody would see the result");
    call_or_fault<logs>(runtime, function, args...);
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

/* A task's context. `object` owns what the members belong to, or is nullptr. A hook may be nullptr too. */
template <typename Object, typename Run, typename Start, typename Stop> struct TaskContext {
    tct_runtime *runtime;
    Object object;
    Run run;
    Start start;
    Stop stop;
    bool is_plugin;           /* whose host is in C, and cannot catch what a start hook throws */
    bool is_starting = false; /* which stays so if the start hook throws */

    tct_binding binding() noexcept
    {
        tct_binding binding{call_run, this, nullptr, nullptr, false};
        if constexpr (!std::is_null_pointer_v<Start>)
            binding.start = call_start;
        if constexpr (!std::is_null_pointer_v<Stop>)
            binding.stop = call_stop;
        return binding;
    }

    static int call_run([[maybe_unused]] const tct_tick *tick, void *context) noexcept
    {
        static_assert(std::is_invocable_v<Run &, const Tick &> || std::is_invocable_v<Run &>,
                      "a task takes a const tactus::Tick &, or nothing");
        auto &task = *static_cast<TaskContext *>(context);
        if constexpr (std::is_invocable_v<Run &, const Tick &>)
            return call_or_fault(task.runtime, task.run, Tick{*tick});
        else
            return call_or_fault(task.runtime, task.run);
    }

    static int call_start(void *context)
    {
        auto &task = *static_cast<TaskContext *>(context);
        task.is_starting = true;
        const int code = task.is_plugin ? call_or_fault(task.runtime, task.start) : code_of(task.start);
        task.is_starting = false;
        return code;
    }

    static void call_stop(void *context) noexcept
    {
        auto &task = *static_cast<TaskContext *>(context);
        notify(task.runtime, task.stop);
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

    template <bool logs, typename... Args> static void call_back(const Args *...args, void *context) noexcept
    {
        auto &callback = *static_cast<CallbackContext *>(context);
        notify<logs>(callback.runtime, callback.function, *args...);
    }
};

} // namespace detail
} // namespace tactus

#endif
