#!/usr/bin/env bash
# Writes src/syntax/mq_constants.tsv: the constants that a message's fields can hold, with the
# values that the crate libmqm-sys has for them. A value is a number, 'text', or a count of zeros.
set -euo pipefail
cd "$(dirname "$0")/.."
families='ACT|ACTT|AT|CADSD|CC|CCSI|CCT|CFAC|CFUNC|CGWI|CI|CIH|CLT|CODL|CRC|CSC|CTES|CUOWC|DLH|EI|ENC'
families+='|FB|FMT|GI|IAUT|ICM|IIH|ISS|ITII|ITS|MD|MDE|MF|MI|MT|OL|PER|PMO|PRI|RC|RFH|RO'
crate=$(cargo metadata --format-version 1 | grep -o '"[^"]*/libmqm-sys-[^"]*/Cargo.toml"' | tr -d '"')
sed -nE "
    /^pub const MQ($families)_/!d
    s/^pub const (\w+): MQLONG = (-?[0-9]+);/\1\t\2/p
    s/^pub const (\w+): .*CStr = c\"([^\\]*)\";/\1\t'\2'/p
    s/^pub const (\w+_NONE): &\[u8; ([0-9]+)\].*/\1\t\2 with NUL/p
" "$(dirname "$crate")/src/pregen/x86_64-linux/mqi.rs" |
    awk -F'\t' '/with NUL/ { print $1 "\t" ($2 - 1) " zeros"; next } 1' |
    LC_ALL=C sort >src/syntax/mq_constants.tsv
