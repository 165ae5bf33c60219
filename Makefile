# make            the C library and the trommel command, in target/release
# make demo       a quick build of the library, and two C handlers on sample payments
# make test       every test that needs only Rust, make and a C/C++ compiler
# make install    takes PREFIX, LIBDIR and DESTDIR
# make dist       the same files as a tarball, in dist/
# make bless      rewrites the header, the ABI lists and the examples' expected output
#
# bench/bench.mk, relay/relay.mk and mqi/mq.mk have the targets that need more than that.
# PROFILE=dev builds far sooner, and the result runs several times slower. `make demo` uses it.

PROFILE ?= $(if $(filter-out demo,$(or $(MAKECMDGOALS),all)),release,dev)
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
CFLAGS ?= -O2 -g -Wall -Wextra
CXXFLAGS ?= $(CFLAGS)

OUT := $(CARGO_TARGET_DIR)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SONAME := $(shell sed -n 's/^const SONAME: &str = "\(.*\)";/\1/p' ffi/build.rs)
DIST := trommel-$(VERSION)-$(shell uname -m)-linux
EXAMPLES := $(patsubst %,$(OUT)/%,$(basename $(wildcard examples-c/*.c examples-c/*.cpp)))
LINK := -Iinclude -L$(OUT) -ltrommel -pthread -Wl,-rpath,'$$ORIGIN/..'
# A deep selector moves to a stack from the heap, which Valgrind must not take for one huge frame.
VALGRIND := valgrind -q --error-exitcode=99 --leak-check=full --fair-sched=yes --max-stackframe=65536 \
	--errors-for-leak-kinds=definite,indirect --show-leak-kinds=definite,indirect

export CARGO CARGO_TARGET_DIR DESTDIR LIBDIR OUT PREFIX PROFILE SONAME VERSION

.PHONY: all library examples demo test test-fresh-seed test-fuzz test-valgrind test-cobol test-install test-packages bless install dist clean

all: PACKAGES = -p trommel-ffi -p trommel-cli
library: PACKAGES = -p trommel-ffi
all library:
	$(CARGO) build --profile $(PROFILE) $(PACKAGES)
	@ln -sf libtrommel.so $(OUT)/$(SONAME)

examples: $(EXAMPLES)

$(OUT)/examples-c/%: examples-c/%.c library
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $< $(LINK)

$(OUT)/examples-c/%: examples-c/%.cpp library
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(CXXFLAGS) -o $@ $< $(LINK)

demo: $(OUT)/examples-c/handler $(OUT)/examples-c/pipeline
	@printf '\n== A handler carries each payment once, and makes its copies (examples-c/handler.c)\n\n'
	@$(OUT)/examples-c/handler
	@printf '\n== The same loop moves bad payments aside (examples-c/pipeline.c)\n\n'
	@$(OUT)/examples-c/pipeline

# The tests on other people's files are reported as ignored where those are absent.
test:
	$(CARGO) test --workspace $(if $(wildcard ../shared/samples),-- --include-ignored)

# The properties again, on inputs that no run has seen. SEED=n repeats a run.
SEED ?= $(shell od -An -N4 -tu4 /dev/urandom | tr -d ' ')
PROPERTIES = indexes:: $(shell awk '/proptest! *[{]/ { inside = 1 } /^[}]/ { inside = 0 } \
	inside && $$1 == "fn" { sub(/[^a-z0-9_].*/, "", $$2); print $$2 }' \
	$$(grep -rl 'proptest!' */src */tests))
test-fresh-seed:
	@seed=$(SEED); echo "SEED=$$seed"; PROPTEST_RNG_SEED=$$seed \
		$(CARGO) test --workspace --lib --test main -- $(PROPERTIES)

# Each fuzz target for a few seconds, from the same seed each time.
test-fuzz:
	fuzz/briefly.sh

# The C and C++ examples and tests again. Needs valgrind.
test-valgrind:
	TROMMEL_TEST_WRAPPER='$(VALGRIND)' $(CARGO) test --workspace --test main -- programs:: arguments::

# Random records that GnuCOBOL writes are read back. Needs its cobc.
test-cobol:
	$(CARGO) test --workspace --test cobol

# Consumers of an installed copy, outside the checkout. Needs pkg-config, cmake and systemd-analyze.
test-install: dist
	ffi/tests/install.sh dist/$(DIST).tar.gz

# cargo package, cargo install --git and a git dependency, all of the last commit.
test-packages:
	ffi/tests/packages.sh

bless:
	TROMMEL_BLESS=1 $(CARGO) test --workspace --test main header::the_header_is
	TROMMEL_BLESS=1 $(CARGO) test --workspace --test main -- abi:: programs::

install: all
	ffi/install/install.sh

dist: all
	rm -rf dist/$(DIST)
	DESTDIR=dist PREFIX=/$(DIST) LIBDIR=/$(DIST)/lib RELOCATABLE=1 ffi/install/install.sh
	tar -C dist --owner=0 --group=0 -czf dist/$(DIST).tar.gz $(DIST)
	rm -rf dist/$(DIST)

include bench/bench.mk relay/relay.mk mqi/mq.mk

clean:
	$(CARGO) clean
	rm -rf dist
