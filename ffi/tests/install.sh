#!/usr/bin/env bash
# Builds a C and a C++ program against installed copies, outside the checkout: by pkg-config and by
# CMake, shared and static. Run by `make test-install`, which passes the tarball of `make dist`.
set -euo pipefail
trap 'echo "install.sh: line $LINENO failed" >&2' ERR

tarball=$1
repository=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
passed=0

# expect EXAMPLE shared|static PROGRAM
expect() {
    "$3" | diff "$repository/ffi/tests/expected/$1.txt" -
    local linked=static
    if readelf -d "$3" | grep -F "[$SONAME]" >/dev/null; then linked=shared; fi
    [ "$linked" = "$2" ]
    passed=$((passed + 1))
}

by_pkg_config() {
    local -x PKG_CONFIG_PATH=$1/pkgconfig
    local shared static
    [ "$(pkg-config --modversion trommel)" = "$VERSION" ]
    read -ra shared <<<"$(pkg-config --cflags --libs trommel) -Wl,-rpath,$1"
    read -ra static <<<"-l:libtrommel.a -Wl,--as-needed $(pkg-config --cflags --static --libs trommel)"
    cc first.c "${shared[@]}" -o program
    expect first shared ./program
    cc first.c "${static[@]}" -o program
    expect first static ./program
    c++ -std=c++17 wrapper.cpp "${shared[@]}" -o program
    expect wrapper shared ./program
    c++ -std=c++17 wrapper.cpp "${static[@]}" -o program
    expect wrapper static ./program
}

by_cmake() {
    rm -rf build
    cmake -S . -B build -DCMAKE_PREFIX_PATH="$1" -DWANTED="$VERSION" >/dev/null
    cmake --build build >/dev/null
    for example in first wrapper; do
        expect $example shared build/$example-trommel
        expect $example static build/$example-static
    done
}

# As a packager does it: staged under DESTDIR, then moved to the prefix it was built for.
make -s install DESTDIR="$work/stage" PREFIX="$work/prefix" LIBDIR="$work/prefix/lib"
[ ! -e "$work/prefix" ]
mv "$work/stage$work/prefix" "$work/prefix"
mkdir "$work/unpacked" "$work/consumer"
tar -C "$work/unpacked" --strip-components=1 -xzf "$tarball"
diff <(cd "$work/prefix" && find . | sort) <(cd "$work/unpacked" && find . | sort)

# It exits with 0 after a line that it has ignored, so it must also be silent.
complaints=$(systemd-analyze verify "$work/prefix/lib/systemd/system/trommel-relay.service" 2>&1)
[ -z "$complaints" ] || { echo "$complaints" >&2; false; }

flags() { tr ' ' '\n' | grep '^-l' | sort -u; }
diff <(sed -n 's/^Libs.private://p' "$work/prefix/lib/pkgconfig/trommel.pc" | flags) \
    <("$CARGO" rustc -p trommel-ffi --lib --color never -- --print native-static-libs 2>&1 |
        sed -n 's/.*native-static-libs://p' | flags)

cd "$work/consumer"
cp "$repository"/examples-c/{first.c,wrapper.cpp} .
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(trommel 999 QUIET)
if(trommel_FOUND)
  message(FATAL_ERROR "an older trommel was accepted for version 999")
endif()
find_package(trommel ${WANTED} REQUIRED)
foreach(kind trommel static)
  add_executable(first-${kind} first.c)
  add_executable(wrapper-${kind} wrapper.cpp)
  target_link_libraries(first-${kind} trommel::${kind})
  target_link_libraries(wrapper-${kind} trommel::${kind})
endforeach()
END

by_pkg_config "$work/prefix/lib"
[ "$("$work/prefix/bin/trommel" --version)" = "trommel $VERSION" ]
grep -qi '^\.TH trommel' "$work/prefix/share/man/man1/trommel.1"
bash -c 'source "$1" && complete -p trommel >/dev/null' - \
    "$work/prefix/share/bash-completion/completions/trommel"

mv "$work/prefix" "$work/moved here"
by_cmake "$work/moved here"
by_pkg_config "$work/unpacked/lib"

echo "install: $passed passed, 0 failed"
