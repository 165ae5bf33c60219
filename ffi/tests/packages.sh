#!/usr/bin/env bash
# The ways in which Rust users get trommel, tried on the last commit. Run by `make test-packages`.
set -euo pipefail
trap 'echo "packages.sh: line $LINENO failed" >&2' ERR

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=$work/target
# Nobody debugs these builds.
export CARGO_PROFILE_DEV_DEBUG=false
git init -q -b main "$work/trommel"
git archive HEAD | tar -C "$work/trommel" -x
cd "$work/trommel"
git add -A
git -c user.name=test -c user.email=test@example.invalid commit -qm 'Copy the last commit'
url=file://$PWD

# The install below builds the same sources.
"$CARGO" package --workspace --locked --no-verify

"$CARGO" install --debug --locked --git "$url" --root "$work/root" trommel-cli
[ "$("$work/root/bin/trommel" eval "Root.JSON.Data.risk.score > 80" examples-c/data/card-event.json)" = true ]

"$CARGO" new -q --vcs none "$work/user"
cd "$work/user"
"$CARGO" add -q --git "$url" trommel-selector
cat >src/main.rs <<'END'
fn main() {
    let selector = trommel_selector::Selector::compile("qty > 3").unwrap();
    println!("{}", selector.dialect());
}
END
[ "$("$CARGO" run -q)" = sql92 ]

echo "packages: 3 passed, 0 failed"
