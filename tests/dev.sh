#!/usr/bin/env bash
# ./dev asks apt only for packages that the release has. Everything that it runs here is a stand-in.
source tests/scratch.sh
cp dev "$scratch"
cd "$scratch"
mkdir -p bin tests/fuzz

stand_in() {
    cat >"$1"
    chmod +x "$1"
}

for program in bin/{cmake,ctest,dpkg} tests/fuzz/run.sh; do stand_in "$program" <<<'#!/bin/sh'; done
stand_in bin/dpkg-query <<<$'#!/bin/sh\nexit 1'
stand_in bin/sudo <<<$'#!/bin/sh\nexec "$@"'
stand_in bin/apt-cache <<'END'
#!/bin/bash
[[ " $LACKS " == *" $2 "* ]] || echo "Packages Candidate: 1.0"
END
stand_in bin/apt-get <<'END'
#!/bin/bash
for word; do
    [[ " $LACKS " != *" $word "* ]] || { echo "Unable to locate package $word" >&2; exit 100; }
done
echo "apt-get $* " >>"${0%/*}/calls"
END
for program in bash dirname env flock grep mkdir rm; do ln -s "$(command -v $program)" bin; done

# Usage: expect PACKAGES_THAT_ARE_LACKING PATTERN COMMAND...
expect() {
    : >bin/calls
    LACKS=$1 PATH=$PWD/bin ./dev "${@:3}" >log 2>&1 || echo "exit $?" >>log
    [[ $(cat bin/calls log) =~ $2 ]] || fail "./dev ${*:3}, without $1: $(cat bin/calls log)"
    [[ $2 == *exit* ]] || ! grep -q ^exit log || fail "./dev ${*:3} failed without $1: $(cat log)"
}

ubuntu_22_04='libmujoco-dev libclang-rt-dev chromium promtool'
expect "$ubuntu_22_04" 'download -qq prometheus ' test test
expect "$ubuntu_22_04" 'Building in build/fuzz' fuzz
expect "$ubuntu_22_04" 'The arm needs MuJoCo.*exit 1' arm

debian_13=liburcu8
expect $debian_13 'libmujoco-dev .*download -qq promtool ' test test
expect $debian_13 'install .* nodejs .*install .* npm .*their test will skip' test test
expect $debian_13 'install .* libclang-rt-dev ' fuzz
