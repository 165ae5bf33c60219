#!/usr/bin/env bash
# Programs written against a release still work. Run by `make test-released`.
set -euo pipefail
trap 'echo "released.sh: line $LINENO failed" >&2' ERR

releases=(da8e3ee)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
library=$(realpath "$OUT") target=$(realpath "$CARGO_TARGET_DIR")

# Its examples and C tests, compiled with its header, run on today's library.
check_c() (
    cd "$1"
    for source in examples-c/*.c* ffi/tests/c/*.c*; do
        compiler=(${CC:-cc} -std=c11)
        [[ $source = *.c ]] || compiler=(${CXX:-c++} -std=c++17)
        "${compiler[@]}" -Iinclude "$source" -o program -L"$library" -ltrommel -pthread
        name=$(basename "${source%.*}")
        LD_LIBRARY_PATH=$library TMPDIR=$(mktemp -d -p "$work") ./program >printed
        if [[ $source = examples-c/* ]]; then
            diff "ffi/tests/expected/$name.txt" printed
        else
            echo ok | diff - printed
        fi
    done
)

# rustdoc's JSON of every library. One build serves all, where cargo-semver-checks would make one
# for each crate. Only rustdoc is told to allow unstable options, so nothing is compiled again.
describe() (
    cd "$1"
    printf '#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n' >"$work/rustdoc"
    chmod +x "$work/rustdoc"
    export RUSTDOC=$work/rustdoc RUSTDOCFLAGS='-Z unstable-options --output-format json'
    RUSTDOCFLAGS+=' --document-private-items --document-hidden-items --cap-lints allow'
    "$CARGO" doc -q --workspace --lib --no-deps --target-dir "$target"
    mkdir -p "$2"
    mv "$target"/doc/trommel_*.json "$2"
)

# cargo-semver-checks does not follow a re-export into another crate, and so misses these two.
reexported='^--- failure struct_missing|^  struct trommel_topics::(Error|Warning),'

check_rust() {
    describe "$1" "$1/api"
    for old in "$1"/api/*.json; do
        "$CARGO" semver-checks --release-type minor --color never >"$work/findings" \
            --baseline-rustdoc "$old" --current-rustdoc "$work/api/${old##*/}" && continue
        if ! grep -qE "$reexported" "$work/findings" ||
            grep -E '^(--- failure|  [^ ])' "$work/findings" | grep -vE "$reexported"; then
            cat "$work/findings" >&2
            exit 1
        fi
    done
}

describe . "$work/api"
for release in "${releases[@]}"; do
    if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
        echo "this clone lacks the release $release; run \`git fetch --unshallow\`" >&2
        exit 1
    fi
    mkdir "$work/$release"
    git archive "$release" | tar -C "$work/$release" -x
    check_c "$work/$release"
    check_rust "$work/$release"
    echo "programs written against $release still work"
done
