/* Sending lambdas and commands to a cycle or a low-latency executor. */
#ifndef TACTUS_DISPATCH_HPP
#define TACTUS_DISPATCH_HPP

#include <tactus/runtime.hpp>

namespace tactus
{

/* An executor's queue, looked up once. Sending has the context of tct_dispatch_to, and tells that the task was
 * admitted, not that it ran. `deadline` and `name` are those of tct_task_options. */
class Queue
{
  public:
    Queue() noexcept = default;

    Queue(Runtime &runtime, Text executor) : link_(runtime.link_)
    {
        const tct_status status = tct_executor_resolve(runtime.get(), executor, &executor_);
        if (status == TCT_NOT_FOUND)
            throw Error(status, std::string("there is no cycle or executor \"").append(executor) + "\"");
        detail::check(status, "cannot look up a queue");
    }

    /* The lambda is copied into the queue as the task's arguments, so its captures must fit the queue's `args`. */
    template <typename Lambda>
    [[nodiscard]] Status dispatch(Lambda lambda, Time deadline = {}, Text name = nullptr) const noexcept
    {
        static_assert(detail::is_plain_data<Lambda>, "a queue copies a lambda as bytes, so capture only plain data");
        static_assert(alignof(Lambda) <= alignof(std::max_align_t), "a queue aligns arguments only as malloc does");
        return put(call_copy<Lambda>, runtime(), std::addressof(lambda), sizeof lambda, deadline, name);
    }

    /* Sends a command of this runtime's to its cycle. Unlike a lambda, a command is recorded, and runs in a replay. */
    template <typename Args>
    [[nodiscard]] Status send(const Command<Args> &command, const std::remove_cv_t<Args> &args,
                              Time deadline = {}) const noexcept
    {
        return put(function_of(command), command.context_, std::addressof(args), sizeof args, deadline, nullptr);
    }

    [[nodiscard]] Status send(const Command<> &command, Time deadline = {}) const noexcept
    {
        return put(function_of(command), command.context_, nullptr, 0, deadline, nullptr);
    }

  private:
    using Function = int(void *context, const void *args, void *result);

    template <typename Lambda> static int call_copy(void *runtime, const void *lambda, void *) noexcept
    {
        return detail::call_or_fault(static_cast<tct_runtime *>(runtime), *static_cast<const Lambda *>(lambda));
    }

    tct_runtime *runtime() const noexcept
    {
        return link_ ? link_->runtime : nullptr;
    }

    /* Another runtime might free its command's context first. A task without a function is refused. */
    template <typename Args> Function *function_of(const Command<Args> &command) const noexcept
    {
        return command.link_ == link_ ? command.run_ : nullptr;
    }

    Status put(Function *run, void *context, const void *args, size_t size, Time deadline,
               const char *name) const noexcept
    {
        tct_task task{};
        task.run = run;
        task.context = context;
        task.args = args;
        task.args_size = size;
        if (deadline == Time{} && !name)
            return tct_dispatch_to(runtime(), executor_, nullptr, &task);
        tct_task_options options{};
        options.deadline_ns = ns(deadline);
        options.name = name;
        return tct_dispatch_to(runtime(), executor_, &options, &task);
    }

    std::shared_ptr<detail::Link> link_;
    tct_executor_handle executor_{};
};

} // namespace tactus

#endif
