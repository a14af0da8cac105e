#!/usr/bin/env bash
# Installs a build, and uses the installed copy as a user would. Usage: install.sh BUILD_DIR, from the source tree.
set -euo pipefail

scratch=$(mktemp -d)
TACTUS_SHM_DIR=$(mktemp -d /dev/shm/tactus-tests-XXXXXX)
export TACTUS_SHM_DIR
trap 'rm -rf "$scratch" "$TACTUS_SHM_DIR"' EXIT
cmake --install "$1" --prefix "$scratch/prefix" >/dev/null
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name tactus.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir tactus)
read -ra cflags <<<"$(pkg-config --cflags tactus) -Wall -Wextra -Wpedantic -Wconversion -Werror"
read -ra shared <<<"$(pkg-config --libs tactus)"
read -ra static <<<"$(pkg-config --libs --static tactus | sed 's/-ltactus/-l:libtactus.a/')"

fail() {
    echo "$*" >&2
    exit 1
}

for header in "$scratch"/prefix/include/tactus/*.h; do
    source="#include <tactus/$(basename "$header")>"
    cc -std=c11 "${cflags[@]}" -fsyntax-only -x c - <<<"$source"
    c++ -std=c++17 "${cflags[@]}" -fsyntax-only -x c++ - <<<"$source"
done

cc "${cflags[@]}" -Wno-unused-parameter -c examples/first_loop.c -o "$scratch/program.o"
cc "$scratch/program.o" "${shared[@]}" -o "$scratch/shared"
cc "$scratch/program.o" "${static[@]}" -o "$scratch/static"
[[ $(LD_LIBRARY_PATH=$libdir "$scratch/shared") == *'"executed": 1'* ]] || fail "the shared build did not run"
[[ $("$scratch/static") == *'"executed": 1'* ]] || fail "the static build did not run"
"$scratch/prefix/bin/tactus" check "$scratch/prefix/share/tactus/configs/arm.yaml" >/dev/null

declared=$(grep -hzoP '\nTCT_API [^(]*\b\Ktct_\w+(?=\()' include/tactus/*.h | tr '\0' '\n' | grep -v tct_plugin_bind | sort)
for symbols in "$(nm -D --defined-only -j "$libdir/libtactus.so")" "$(nm -g --defined-only -j "$libdir/libtactus.a")"; do
    diff <(grep -E '^[a-zA-Z][a-zA-Z0-9_]*$' <<<"$symbols" | sort) - <<<"$declared" || fail "exports differ from the headers"
done

mkdir -p "$scratch/layers/hal"
echo '#include "runtime/core/text.h"' >"$scratch/layers/hal/upward.c"
if cmake -DROOT="$scratch/layers" "-DLAYERS=hal;runtime" -P cmake/CheckLayers.cmake 2>/dev/null; then
    fail "the layer check let an upward include through"
fi

listing=$(awk '/^```c$/ {inside = 1; next} inside && /^```$/ {exit} inside' README.md)
diff - examples/first_loop.c <<<"$listing" || fail "the README's program is not examples/first_loop.c"
