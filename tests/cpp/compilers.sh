#!/usr/bin/env bash
# The C++ headers draw no warning from either compiler in either standard, and refuse what would go wrong at run time.
# Usage: compilers.sh BUILD_DIR, from the source tree.
source tests/scratch.sh
flags=(-fsyntax-only -Iinclude -Itests "-I$1/tests/cpp/cpp_types_headers" -DBUILD_DIR='""'
    -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Werror)

jobs=()
for compiler in g++ clang++; do
    for standard in 17 20; do
        $compiler -std=c++$standard "${flags[@]}" tests/cpp/test_calls.cpp &
        jobs+=($!)
    done
done

# Each line ends with a part of the error that it must draw.
mistakes=$(
    cat <<'END'
runtime.bind("a.b", [] { return true; });                             // the wrong way round
runtime.bind("a.b", [] {}, nullptr, [] { return 1; });                // nobody would see the result
tactus::Reader<std::string>(runtime, "a");                            // must be trivially copyable
(void)tactus::Queue().dispatch([text = std::string()] {});            // capture only plain data
struct alignas(64) Wide {}; (void)tactus::Writer<Wide>().borrow();    // only as malloc does
runtime.bind("a.b", &tactus::Runtime::stop, &runtime);                // give the object first
runtime.bind("a.b", [](double) {});                                   // a task takes
runtime.start();                                                      // nodiscard
END
)
printf '#include <tactus/tactus.hpp>\nvoid f(tactus::Runtime &runtime) {\n%s\n}\n' "$mistakes" >"$scratch/mistakes.cpp"
g++ "${flags[@]}" "$scratch/mistakes.cpp" 2>&1 | grep 'error: ' >"$scratch/errors" || true
while read -r line; do
    grep -qF "${line##*// }" "$scratch/errors" || fail "this was not refused: $line"
done <<<"$mistakes"

for job in "${jobs[@]}"; do
    wait "$job" || fail "a compiler has found fault"
done
