# make bench      trommel beside its peers; needs libpugixml-dev, libsimdjson-dev and Python. BENCH
#                 holds its arguments: make bench BENCH='xml --sizes 100,10000'

.PHONY: bench

LAST_RELEASE := bench/target/0.2.0

$(LAST_RELEASE)/target/release/libtrommel.so:
	mkdir -p $(LAST_RELEASE)
	git archive 8c0124c | tar -C $(LAST_RELEASE) -x
	cd $(LAST_RELEASE) && $(CARGO) build --release --locked -p trommel-ffi --target-dir target

bench: $(LAST_RELEASE)/target/release/libtrommel.so
	$(CARGO) build --release -p trommel-ffi -p trommel-cli
	$(CARGO) run --release --locked --manifest-path bench/Cargo.toml --target-dir bench/target -- \
		--library $(CARGO_TARGET_DIR)/release/libtrommel.so \
		--command $(CARGO_TARGET_DIR)/release/trommel $(BENCH)
