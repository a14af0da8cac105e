#!/usr/bin/env bash
# Fails if a function of the preemptible library has an atomic operation that support/preemptible.h puts no call before.
# It reads GCC's dump of each object, where an operator on an atomic object is a built-in like any other. Each operation
# takes one order, and so has one call; a compare-and-swap takes two. Usage: preemptible.sh OBJECT...
set -euo pipefail

shopt -s nullglob # a file of data alone has no dump
dumps=()
for object; do
    dumps+=("${object%.o}".*.gimple)
done

awk '
    function end_function() {
        if (calls < orders) {
            printf "%s: %d of the atomic orders in \"%s\" have no call before them\n", FILENAME, orders - calls, name
            failed = 1
        }
        all += orders
        calls = orders = 0
    }
    /^\{/ { name = previous }
    /^\}/ { end_function() }
    /[ =]preemption_point \(\);/ { calls++ }
    /[ =]__(atomic|sync)_[a-z_0-9]+ \(/ { orders += /compare_exchange/ ? 2 : 1 }
    { previous = $0 }
    END {
        print all " atomic orders in " ARGC - 1 " files"
        exit failed || all == 0
    }' "${dumps[@]}"
