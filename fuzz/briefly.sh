#!/usr/bin/env bash
# Runs each fuzz target for FUZZ_SECONDS, without cargo-fuzz. Run by `make test-fuzz`.
set -euo pipefail
cd "$(dirname "$0")"

host=$(rustc -vV | sed -n 's/^host: //p')
coverage=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table})
# With --target, build scripts do not get the flags.
RUSTFLAGS="${coverage[*]}" "${CARGO:-cargo}" build --locked --target "$host" --target-dir target

count=0
for source in fuzz_targets/*.rs; do
    name=$(basename "$source" .rs)
    if ! log=$("target/$host/debug/$name" -seed=1 -max_total_time="${FUZZ_SECONDS:-3}" \
        -artifact_prefix="target/$name-" 2>&1); then
        printf '%s\nfuzz target %s failed\n' "$(tail -n 40 <<<"$log")" "$name" >&2
        exit 1
    fi
    echo "$name: $(tail -n 1 <<<"$log")"
    count=$((count + 1))
done
echo "fuzz: $count passed, 0 failed"
