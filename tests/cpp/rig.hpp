/* What the C++ tests share. */
#ifndef TESTS_CPP_RIG_HPP
#define TESTS_CPP_RIG_HPP

#include "robot.h"

#include <tactus/tactus.hpp>

extern "C" {
#include "support/child.h"
#include "support/traps.h"
}
#undef fail /* Check's, which would replace the streams' */

using namespace std::chrono_literals;
using namespace tactus;

#define ROBOT "tests/cpp/robot.yaml"

/* Holds a statement to the status of the Error that it throws, and to a part of its message. */
#define assert_throws(statement, wanted, part)        \
    try {                                             \
        statement;                                    \
        ck_abort_msg("%s did not throw", #statement); \
    } catch (const Error &error) {                    \
        assert_has(error.what(), part);               \
        assert_status(error.status(), wanted);        \
    }

/* The runtime of robot.yaml, with all of it bound to functions that do nothing. */
struct Robot : Runtime {
    explicit Robot(tct_time time = TCT_TIME_VIRTUAL) : Runtime(ROBOT, time)
    {
        void (*const nothing)() = [] {};
        bind("servo.control", nothing);
        bind("servo.damp", nothing);
        sit = bind_command("sit", nothing);
        stand = bind_command<robot_stance>("stand", [](const robot_stance &) {});
    }

    std::string fault_message() const
    {
        return latched_fault() ? latched_fault()->message : "no fault";
    }

    Command<> sit;
    Command<robot_stance> stand;
};

#endif
