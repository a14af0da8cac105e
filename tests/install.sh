#!/usr/bin/env bash
# Installs a build, and uses it from outside the checkout in each way that a user would.
# Usage: install.sh BUILD_DIR, from the source tree.
source tests/scratch.sh
tree=$PWD
prefix=$scratch/prefix
cmake --install "$1" --prefix "$prefix" >/dev/null
cp -r tests/consumer "$scratch"
cd "$scratch/consumer"
cp "$tree/examples/first_loop.c" program.c
cp program.c program.cpp
cp -r "$prefix/share/tactus/configs" .
mkdir "my packages"
cp -r "$tree/tests/tables/robot_msgs" "my packages"
echo '{tactus: 1, msg_path: my packages, channels: [{name: motors, kind: latest, type: robot_msgs/Motors, bounds: 1}]}' >walker.yaml

# With shared memory of its own, since they all have one name.
runs() {
    [[ $(TACTUS_SHM_DIR=$(mktemp -dp "$TACTUS_SHM_DIR") "$1") == *'"executed": 1'* ]]
}

run_all() {
    local program jobs=()
    for program in "$@"; do
        runs "$program" &
        jobs+=($!)
        [[ $program != *_static || $(ldd "$program") != *libtactus* ]] || fail "$program is not static"
    done
    for program in "${jobs[@]}"; do
        wait "$program" || fail "one of these did not run: $*"
    done
}

with_cmake() {
    cmake -G Ninja -B "$1" "$2" >log 2>&1 || fail "$(<log)"
    cmake --build "$1" >log || fail "$(<log)"
    run_all "$1"/{c,cpp}_tactus{,_static}

    # The header follows a message that the table names only through another.
    local size
    size=$("$1/controller")
    echo "float64[10] more_$1" >>"my packages/robot_msgs/msg/Motor.msg"
    cmake --build "$1" >log || fail "$(<log)"
    (($("$1/controller") >= size + 80)) || fail "the header was not made again after a .msg file changed"
}

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name tactus.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir tactus)
read -ra cflags <<<"$(pkg-config --cflags tactus)"
read -ra shared <<<"$(pkg-config --libs tactus) -Wl,-rpath,$libdir"
read -ra static <<<"$(pkg-config --libs --static tactus | sed 's/-ltactus/-l:libtactus.a/')"
cc "${cflags[@]}" -c program.c -o c.o
c++ -std=c++20 "${cflags[@]}" -c "$prefix/share/doc/tactus/examples/cpp/first_loop.cpp" -o cpp.o
cc c.o "${shared[@]}" -o c_shared
cc c.o "${static[@]}" -o c_static
c++ cpp.o "${shared[@]}" -o cpp_shared
c++ cpp.o "${static[@]}" -o cpp_static
run_all ./{c,cpp}_{shared,static}

with_cmake found "-DCMAKE_PREFIX_PATH=$prefix"

# Naming the system makes it a cross build, in which only a command on the PATH may be run.
mkdir host
ln -s "$prefix/bin/tactus" host
PATH=$PWD/host:$PATH cmake -G Ninja -B cross -DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_PREFIX_PATH=$prefix" >log 2>&1 || fail "$(<log)"
[[ $(cmake --build cross --verbose --target controller) == *"/host/tactus header"* ]] ||
    fail "a cross build did not make its header with the host's command"

git init -q -b main ../origin
tar -C "$tree" --exclude=./build --exclude=./.git -c . | tar -C ../origin -x
git -C ../origin add .
git -C ../origin -c user.name=test -c user.email=test@localhost commit -qm "The library"
with_cmake fetched "-DTACTUS_URL=file://$scratch/origin"

for header in "$prefix"/include/tactus/*.h; do
    source="#include <tactus/$(basename "$header")>"
    cc -std=c11 "${cflags[@]}" -Wall -Wextra -Wpedantic -Wconversion -Werror -fsyntax-only -x c - <<<"$source"
    c++ -std=c++17 "${cflags[@]}" -Wall -Wextra -Wpedantic -Wconversion -Werror -fsyntax-only -x c++ - <<<"$source"
done

declared=$(grep -hzoP '\nTCT_API [^(]*\b\Ktct_\w+(?=\()' "$prefix"/include/tactus/*.h | tr '\0' '\n' | sort)
diff <(grep -oP '^### .\K\w+' "$prefix/share/doc/tactus/docs/api.md" | sort) - <<<"$declared" ||
    fail "the API reference differs from the headers"
wrappers='pthread_create|thrd_create|posix_spawnp?|system|popen'
for symbols in "$(nm -D --defined-only -j "$libdir/libtactus.so")" "$(nm -g --defined-only -j "$libdir/libtactus.a")"; do
    diff <(grep -oP '^[a-z]\w*(?=@|$)' <<<"$symbols" | grep -vxE "$wrappers" | sort) <(grep -v tct_plugin_bind <<<"$declared") ||
        fail "exports differ from the headers; see cmake/tactus.map"
done

tactus=$prefix/bin/tactus
"$tactus" check configs/arm.yaml >/dev/null
for command in $("$tactus" --help | awk '/^  / {print $1}'); do
    zgrep -q "^tactus-$command " "$prefix/share/man/man1/tactus-$command.1.gz" || fail "$command has no man page"
done

# The package is the one in that directory, and has loaded this prefix's library.
imports_from() {
    "${@:2}" -Bc 'import sys, tactus
assert tactus.__file__.startswith(sys.argv[1]) and sys.argv[2] in open("/proc/self/maps").read()
assert tactus.runtimes() == []' "$1" "$(realpath "$libdir")" || fail "the Python package in $1 does not work"
}
unset PYTHONPATH TACTUS_LIBRARY
imports_from "$prefix" env PYTHONUSERBASE="$prefix" /usr/bin/python3 # as for ~/.local
(
    # A prefix of the user's own, with nothing but the manual's exports.
    unset PKG_CONFIG_PATH
    PATH=/usr/bin:$PATH
    eval "$(grep '^export ' "$tree/docs/installing.md")"
    imports_from "$prefix" python3
    [[ $(command -v tactus) == "$tactus" ]] || fail "the manual's PATH does not find the command"
    [[ $(pkg-config --variable=libdir tactus) -ef $libdir ]] || fail "the manual's PKG_CONFIG_PATH is wrong"
)
if /usr/bin/python3 -c 'import setuptools.config.pyprojecttoml' 2>/dev/null; then
    /usr/bin/python3 -m pip wheel -q --no-index --no-deps --no-build-isolation ../origin/python
    /usr/bin/python3 -m venv --without-pip --system-site-packages venv
    venv/bin/python -m pip install -q --no-index --no-compile tactus-*-py3-none-any.whl
    compgen -G 'venv/lib/*/site-packages/tactus/py.typed' >/dev/null || fail "the wheel has no py.typed"
    imports_from "$PWD/venv" env LD_LIBRARY_PATH="$libdir" venv/bin/python
else
    echo "SKIPPED the wheel: it needs setuptools 61"
fi

source "$tree/packaging/tactus.bash"
completes() {
    COMP_WORDS=(tactus "${@:2}") COMP_CWORD=$(($# - 1))
    _tactus "$tactus" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "tactus ${*:2} completes to ${COMPREPLY[*]}"
}
touch "$TACTUS_SHM_DIR/tactus.0.a b;c"
completes "record report repair replay rearm" re
completes --stress validate --str
completes 'a\ b\;c' top a

layers_pass() {
    cmake -DROOT="$PWD/layers" "-DLAYERS=$1" -P "$tree/cmake/CheckLayers.cmake" 2>/dev/null
}
mkdir -p layers/hal/sim
echo '#include "hal/sim/sim.h"' >layers/hal/outer.c
touch layers/hal/sim/sim.h
layers_pass 'hal/sim;hal' || fail "the layer check refused a downward include"
! layers_pass 'hal;hal/sim' || fail "the layer check let an upward include through"
! layers_pass hal || fail "the layer check let a folder through that has no place in the order"
