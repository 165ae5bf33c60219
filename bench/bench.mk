# make bench      trommel beside its peers; needs libpugixml-dev, libsimdjson-dev and Python. BENCH
#                 holds its arguments: make bench BENCH='xml --sizes 100,10000'

.PHONY: bench

bench:
	$(CARGO) build --release -p trommel-ffi
	$(CARGO) run --release --locked --manifest-path bench/Cargo.toml --target-dir bench/target -- \
		--library $(CARGO_TARGET_DIR)/release/libtrommel.so $(BENCH)
