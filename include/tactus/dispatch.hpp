/* Sending lambdas to a cycle or a low-latency executor. */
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

    Queue(Runtime &runtime, Text executor) : executor_(runtime.link_, executor)
    {
    }

    /* The lambda is copied into the queue as the task's arguments, so its captures must fit the queue's `args`. */
    template <typename Lambda>
    [[nodiscard]] Status dispatch(Lambda lambda, Time deadline = {}, Text name = nullptr) const noexcept
    {
        static_assert(detail::is_plain_data<Lambda>, "a queue copies a lambda as bytes, so capture only plain data");
        static_assert(alignof(Lambda) <= alignof(std::max_align_t), "a queue aligns arguments only as malloc does");
        return executor_.put(call_copy<Lambda>, executor_.runtime(), std::addressof(lambda), sizeof lambda, deadline,
                             name);
    }

  private:
    template <typename Lambda> static int call_copy(void *runtime, const void *lambda, void *) noexcept
    {
        return detail::call_or_fault(static_cast<tct_runtime *>(runtime), *static_cast<const Lambda *>(lambda));
    }

    detail::Executor executor_;
};

} // namespace tactus

#endif
