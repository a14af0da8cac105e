#!/usr/bin/env bash
# Counts the instructions that each wrapper adds to its C call. Usage: cost.sh BUILD_DIR, from the source tree.
source tests/scratch.sh
command -v valgrind >/dev/null || { echo "SKIPPED the cost of the C++ wrappers: it needs valgrind" && exit 77; }
rounds=1000

valgrind -q --tool=callgrind --dump-before=mark --callgrind-out-file="$scratch/counts" "$1/bin/cpp_cost" >"$scratch/names"

# Of one round of the nth measurement.
instructions() {
    awk -v rounds=$rounds '/^summary:/ {print int($2 / rounds + 0.5)}' "$scratch/counts.$((2 * $1))"
}

taken=0
while read -r name; do
    in_c=$(instructions $((taken + 1))) in_cpp=$(instructions $((taken + 2)))
    echo "$name: $in_c instructions in C, $in_cpp in C++"
    most=16
    [[ $name != member ]] || most=40 # its pointer is known only at run time, so the call is not inlined
    ((in_c > 10 && in_cpp - in_c <= most)) || fail "the wrapper adds more than $most"
    taken=$((taken + 2))
done < <(uniq "$scratch/names")
((taken == 10)) || fail "there were $taken measurements"
