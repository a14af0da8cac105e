/* The program around the docs' C++ snippets. */
#include <cassert>
#include <tactus/tactus.hpp>

using namespace std::chrono_literals;

struct Drives {
    void enable();
    void exchange();
    void disable();
};

extern tactus::Runtime runtime;
extern Drives drives;
