/* How C++ calls take text and report failure. */
#ifndef TACTUS_STATUS_HPP
#define TACTUS_STATUS_HPP

#if __cplusplus < 201703L || !defined(__cpp_exceptions)
#error "Tactus's C++ headers need C++17 or later, with exceptions. <tactus/tactus.h> needs neither."
#endif

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

/* A few C functions are named as their structs are, which GCC takes for shadowing in C++. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#include <tactus/tactus.h>
#pragma GCC diagnostic pop

namespace tactus
{

/* A parameter that takes a C string or a std::string, without a copy. */
class Text
{
  public:
    Text(const char *text) noexcept : text_(text)
    {
    }
    Text(const std::string &text) noexcept : text_(text.c_str())
    {
    }
    operator const char *() const noexcept
    {
        return text_;
    }

  private:
    const char *text_;
};

/* The outcome of a call that a tick may make. Unlike a bare tct_status, it is true for TCT_OK. */
class Status
{
  public:
    constexpr Status(tct_status code) noexcept : code_(code)
    {
    }
    constexpr tct_status code() const noexcept
    {
        return code_;
    }
    const char *text() const noexcept
    {
        return tct_status_text(code_);
    }
    constexpr explicit operator bool() const noexcept
    {
        return code_ == TCT_OK;
    }
    friend constexpr bool operator==(Status a, Status b) noexcept
    {
        return a.code_ == b.code_;
    }
    friend constexpr bool operator!=(Status a, Status b) noexcept
    {
        return a.code_ != b.code_;
    }

  private:
    tct_status code_;
};

/* What a blocking call throws. what() is the message of the C call's error. */
class Error : public std::runtime_error
{
  public:
    Error(tct_status status, const std::string &message, int os_errno = 0)
        : std::runtime_error(message), status_(status), os_errno_(os_errno)
    {
    }
    tct_status status() const noexcept
    {
        return status_;
    }
    int os_errno() const noexcept
    {
        return os_errno_;
    }

  private:
    tct_status status_;
    int os_errno_;
};

/* Calls a C function whose last parameter is its error, and throws that if it fails:
 *
 *     tactus::call(tct_cycle_remove, runtime.get(), "servo"); */
template <typename Function, typename... Args> void call(Function function, const Args &...args)
{
    tct_error error{};
    const tct_status status = function(args..., &error);
    if (status != TCT_OK)
        throw Error(status, *error.message ? error.message : tct_status_text(status), error.os_errno);
}

namespace detail
{

/* For the C functions that have no error to fill. */
inline void check(tct_status status, const char *what)
{
    if (status != TCT_OK)
        throw Error(status, std::string(what) + ": " + tct_status_text(status));
}

/* As call, for a function that gives text for free(). */
template <typename Function, typename... Args> std::string call_for_text(Function function, const Args &...args)
{
    char *text = nullptr;
    tactus::call(function, args..., &text);
    return std::unique_ptr<char, void (*)(void *)>(text, std::free).get();
}

} // namespace detail
} // namespace tactus

#endif
