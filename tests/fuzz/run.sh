#!/usr/bin/env bash
# Runs the fuzzers from the project's own samples. What they learn stays in BUILD_DIR/corpus, and a finding in BUILD_DIR.
# Usage: run.sh BUILD_DIR LIBFUZZER_OPTION..., from the source tree.
source tests/scratch.sh
build=$1
tactus=$build/bin/tactus
mkdir -p "$scratch"/{table,telemetry,field_log,requests,msg,value,recording,replay}
cp configs/arm.yaml tests/tables/{.,as-typed,refused}/*.yaml tests/variants/seeds/* "$scratch/table"
cp tests/tables/robot_msgs/msg/*.msg "$scratch/msg"
cp tests/data/value.txt "$scratch/value"
head -c 48 /dev/zero >"$scratch/telemetry/zeros"
cp tests/data/{field-log.jsonl,report.json} "$scratch/field_log"
cp tests/data/{format-1.mcap,recording-seeds/*} "$scratch/recording"
cp tests/data/requests.jsonl "$scratch/requests"
"$tactus" run tests/tables/everything.yaml --sim --for 5ms --json >"$scratch/field_log/everything"

for name in ${FUZZERS:-table telemetry field_log requests msg value recording replay}; do
    mkdir -p "$build/corpus/$name"
    "$build/bin/fuzz_$name" -timeout=10 -close_fd_mask=2 -artifact_prefix="$build/" "${@:2}" \
        "$build/corpus/$name" "$scratch/$name" 2>"$scratch/log" || fail "$(tail -n 60 "$scratch/log")"
    echo "$name: $(tail -n 1 "$scratch/log")"
done
