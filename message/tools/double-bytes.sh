#!/usr/bin/env bash
# Prints the double-byte half of a Japanese EBCDIC page from glibc's iconv:
#   tools/double-bytes.sh 939 > src/charset/939.tsv
# There is a line for each first byte from 0x40, and in it a cell for each second byte from 0x40.
set -euo pipefail

# Each pair stands between shift-out and shift-in. 0x05 is EBCDIC's tab, and 0x25 its line feed.
for first in {64..255}; do
    for second in {64..255}; do
        printf -v cell '\\x0E\\x%02X\\x%02X\\x0F\\x05' "$first" "$second"
        printf '%b' "$cell"
    done
    printf '\x25'
done | { iconv -c -f "IBM$1" -t UTF-8 || true; } | sed 's/\t*$//'
