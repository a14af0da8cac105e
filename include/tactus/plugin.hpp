/* A plugin in C++. */
#ifndef TACTUS_PLUGIN_HPP
#define TACTUS_PLUGIN_HPP

#include <tactus/runtime.hpp>

namespace tactus
{

/* The body of tct_plugin_bind. Calls `bind_all` with a Runtime &, and turns what that throws into the error.
 *
 * The plugin's host owns the runtime, and its close destroys the callables. The Runtime itself is never destroyed, so
 * references to it stay good. */
template <typename Bind> tct_status plugin(tct_runtime *runtime, tct_error *error, Bind bind_all) noexcept
{
    const auto refuse = [&](tct_status status, int os_errno, const char *message) {
        if (error) {
            *error = {status, os_errno, ""};
            std::snprintf(error->message, sizeof error->message, "%s", message);
        }
        return status;
    };
    try {
        const std::shared_ptr<Runtime> borrowed(new Runtime(Runtime::Borrowed{runtime}));
        detail::keep_forever(borrowed->link_, borrowed);
        const auto end = [](void *link) { static_cast<detail::Link *>(link)->end(); };
        tactus::call(tct_close_hook, runtime, end, borrowed->link_.get());
        bind_all(*borrowed);
        return TCT_OK;
    } catch (const Error &thrown) {
        return refuse(thrown.status(), thrown.os_errno(), thrown.what());
    } catch (const std::exception &thrown) {
        return refuse(TCT_TASK_FAILED, 0, thrown.what());
    } catch (...) {
        return refuse(TCT_TASK_FAILED, 0, "it threw something that is not a std::exception");
    }
}

} // namespace tactus

#endif
