/* Sending a declared command from the program itself. */
#ifndef TACTUS_COMMAND_HPP
#define TACTUS_COMMAND_HPP

#include <tactus/lifetime.hpp>
#include <tactus/units.hpp>
#include <type_traits>

namespace tactus
{

namespace detail
{

/* An executor, looked up once. */
class Executor
{
  public:
    Executor() noexcept = default;

    Executor(std::shared_ptr<Link> link, Text name) : link_(std::move(link))
    {
        const tct_status status = tct_executor_resolve(runtime(), name, &handle_);
        if (status == TCT_NOT_FOUND)
            throw Error(status, std::string("there is no cycle or executor \"").append(name) + "\"");
        check(status, "cannot look up a queue");
    }

    tct_runtime *runtime() const noexcept
    {
        return link_ ? link_->runtime : nullptr;
    }

    Status put(int (*run)(void *, const void *, void *), void *context, const void *args, size_t size, Time deadline,
               const char *name) const noexcept
    {
        tct_task task{};
        task.run = run;
        task.context = context;
        task.args = args;
        task.args_size = size;
        if (deadline == Time{} && !name)
            return tct_dispatch_to(runtime(), handle_, nullptr, &task);
        tct_task_options options{};
        options.deadline_ns = ns(deadline);
        options.name = name;
        return tct_dispatch_to(runtime(), handle_, &options, &task);
    }

  private:
    std::shared_ptr<Link> link_;
    tct_executor_handle handle_{};
};

} // namespace detail

/* A command that has its function. Sending has the context of tct_dispatch_to, and tells that the command was admitted
 * to its cycle's queue. Unlike a dispatched lambda, it is recorded, and runs in a replay. */
template <typename Args = void> class Command
{
  public:
    template <typename Own = Args>
    [[nodiscard]] Status send(const std::remove_cv_t<Own> &args, Time deadline = {}) const noexcept
    {
        static_assert(std::is_same_v<Own, Args>);
        return queue_.put(run_, context_, std::addressof(args), sizeof args, deadline, nullptr);
    }

    template <typename Own = Args, std::enable_if_t<std::is_void_v<Own>, bool> = true>
    [[nodiscard]] Status send(Time deadline = {}) const noexcept
    {
        return queue_.put(run_, context_, nullptr, 0, deadline, nullptr);
    }

  private:
    friend class Runtime;
    detail::Executor queue_;
    int (*run_)(void *, const void *, void *) = nullptr;
    void *context_ = nullptr;
};

} // namespace tactus

#endif
