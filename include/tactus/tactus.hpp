/* Tactus for C++17: owners that close, lambdas and members as tasks, typed channels, and chrono durations.
 *
 * This header includes all the others. A wrapper has the contract and the context of the C function that it names.
 * Blocking calls throw tactus::Error when they fail. Calls that a tick may make are noexcept, and return a Status. */
#ifndef TACTUS_TACTUS_HPP
#define TACTUS_TACTUS_HPP

#include <tactus/channel.hpp>
#include <tactus/dispatch.hpp>
#include <tactus/params.hpp>
#include <tactus/peer.hpp>
#include <tactus/plugin.hpp>
#include <tactus/runtime.hpp>
#include <tactus/table.hpp>

#endif
