# make bench      trommel beside its peers; needs libpugixml-dev and libsimdjson-dev. BENCH holds
#                 its arguments: make bench BENCH='xml --sizes 100,10000'

.PHONY: bench

FIRST_RELEASE := bench/target/0.1.0

$(FIRST_RELEASE)/target/release/libtrommel.so:
	mkdir -p $(FIRST_RELEASE)
	git archive da8e3ee | tar -C $(FIRST_RELEASE) -x
	cd $(FIRST_RELEASE) && $(CARGO) build --release --locked -p trommel-ffi --target-dir target

bench: $(FIRST_RELEASE)/target/release/libtrommel.so
	$(CARGO) build --release -p trommel-ffi -p trommel-cli
	$(CARGO) run --release --locked --manifest-path bench/Cargo.toml --target-dir bench/target -- \
		--library $(CARGO_TARGET_DIR)/release/libtrommel.so \
		--command $(CARGO_TARGET_DIR)/release/trommel $(BENCH)
