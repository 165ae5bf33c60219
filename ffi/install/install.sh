#!/bin/sh
# Copies a finished build into $DESTDIR$PREFIX. `make install` and `make dist` set the variables.
set -eu
umask 022

case $PREFIX in /*) ;; *) PREFIX=$PWD/$PREFIX ;; esac
case $LIBDIR in /*) ;; *) LIBDIR=$PWD/$LIBDIR ;; esac
root=${DESTDIR:-}$PREFIX
lib=${DESTDIR:-}$LIBDIR
lib_from_prefix=$(realpath -ms --relative-to="$PREFIX" "$LIBDIR")
prefix_from_lib=$(realpath -ms --relative-to="$LIBDIR" "$PREFIX")
real_name=libtrommel.so.$VERSION
# What `rustc --print native-static-libs` gives; `make test-install` compares.
system_libs='-lgcc_s -lutil -lrt -lpthread -lm -ldl -lc'

if [ -n "${RELOCATABLE:-}" ]; then
    pc_prefix='${pcfiledir}/../'$prefix_from_lib
else
    pc_prefix=$(printf '%s' "$PREFIX" | sed 's/[\\ #"'\'']/\\&/g')
fi

# output_to FILE COMMAND...
output_to() {
    file=$1
    shift
    mkdir -p "$(dirname "$file")"
    "$@" >"$file"
}

# Escapes what sed would read in a replacement.
literal() {
    printf '%s' "$1" | sed 's/[\\&|]/\\&/g'
}

fill_in() {
    sed -e "s|@PREFIX@|$(literal "$pc_prefix")|" \
        -e "s|@LIB_FROM_PREFIX@|$(literal "$lib_from_prefix")|" \
        -e "s|@PREFIX_FROM_LIB@|$(literal "$prefix_from_lib")|" \
        -e "s|@VERSION@|$VERSION|; s|@SONAME@|$SONAME|; s|@SYSTEM_LIBS@|$system_libs|" \
        "ffi/install/$1.in"
}

install -D -m 755 "$OUT/libtrommel.so" "$lib/$real_name"
ln -sf "$real_name" "$lib/$SONAME"
ln -sf "$SONAME" "$lib/libtrommel.so"
install -m 644 "$OUT/libtrommel.a" "$lib"
install -D -m 644 -t "$root/include" include/trommel.h include/trommel.hpp
install -D -m 644 -t "$root/share/doc/trommel" LICENSE-APACHE LICENSE-MIT docs/*.md
install -D -m 755 -t "$root/bin" "$OUT/trommel"

output_to "$lib/pkgconfig/trommel.pc" fill_in trommel.pc
for name in trommel-config.cmake trommel-config-version.cmake; do
    output_to "$lib/cmake/trommel/$name" fill_in "$name"
done
# A tarball's unit is for unpacking it into /usr/local.
unit_prefix=$(if [ -n "${RELOCATABLE:-}" ]; then echo /usr/local; else printf '%s' "$PREFIX"; fi)
output_to "$root/lib/systemd/system/trommel-relay.service" \
    sed "s|@PREFIX@|$(literal "$unit_prefix" | sed 's/%/%%/g')|" relay/trommel-relay.service.in
output_to "$root/share/man/man1/trommel.1" "$OUT/trommel" manpage
output_to "$root/share/bash-completion/completions/trommel" "$OUT/trommel" completions bash
output_to "$root/share/zsh/site-functions/_trommel" "$OUT/trommel" completions zsh
output_to "$root/share/fish/vendor_completions.d/trommel.fish" "$OUT/trommel" completions fish

echo "Installed trommel $VERSION in $root"
