# make test-mq    the relay and examples-c/mq/handler.c on a fake queue manager; TESTS=name picks some
# make bench-mq   the relay's own cost, beside a bare loop on that fake
#
# Both need IBM's headers. They come from IBM's npm package, unless MQ_CFLAGS names a folder of them.
# With MQSERVER set, `make test-mq` runs on that queue manager instead: see relay/tests/mq/README.md.

IBM_PACKAGE := ibmmq@2.1.9
IBM_HEADERS := $(abspath $(CARGO_TARGET_DIR))/ibmmq/package/src
ifndef MQ_CFLAGS
MQ_CFLAGS := -isystem $(IBM_HEADERS)/unix -isystem $(IBM_HEADERS)
NEEDS_HEADERS := $(IBM_HEADERS)/cmqxc.h
endif
FAKE := $(abspath $(OUT))/fake-mq
MQ_LIB := $(if $(MQSERVER),$(or $(MQ_LIB),/opt/mqm/lib64),$(FAKE))
MQ_CC = $(CC) $(CFLAGS) -Werror $(MQ_CFLAGS) -pthread
# Runs the rest of the line with a folder for the fake's queue managers.
WITH_MQ = MQFAKE=$$(mktemp -d) && trap 'rm -rf $$MQFAKE' EXIT && export MQFAKE && \
	LD_LIBRARY_PATH=$(MQ_LIB) OUT=$(abspath $(OUT)) MQ_CFLAGS='$(MQ_CFLAGS)'

.PHONY: test-mq bench-mq

$(IBM_HEADERS)/cmqxc.h:
	@command -v npm >/dev/null || { echo 'Install npm, or set MQ_CFLAGS=-I/opt/mqm/inc.' >&2; exit 1; }
	mkdir -p $(IBM_HEADERS)
	cd $(IBM_HEADERS)/../.. && tar -xzmf "$$(npm pack --silent $(IBM_PACKAGE))" package/src

$(FAKE)/libmqm_r.so: $(wildcard mqi/tests/fake/*.[ch]) $(NEEDS_HEADERS)
	@mkdir -p $(@D)
	$(MQ_CC) -shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic -o $@ $(filter %.c,$^)

$(FAKE)/%: mqi/tests/c/%.c $(FAKE)/libmqm_r.so
	$(MQ_CC) -o $@ $< -L$(FAKE) -lmqm_r -Wl,-rpath,$(FAKE)

$(OUT)/examples-c/mq/handler: examples-c/mq/handler.c $(FAKE)/libmqm_r.so all
	@mkdir -p $(@D)
	$(MQ_CC) -o $@ $< -Iinclude -L$(OUT) -ltrommel -L$(MQ_LIB) -lmqm_r -Wl,-rpath,'$$ORIGIN/../..'

# On a real queue manager the tests share their queues, and so take turns.
test-mq: all $(FAKE)/careless $(OUT)/examples-c/mq/handler
	$(WITH_MQ) LD_LIBRARY_PATH= $(FAKE)/careless
	$(WITH_MQ) $(CARGO) test $(RELAY_PACKAGES) --test layouts --test mq -- $(TESTS) \
		$(if $(MQSERVER),--test-threads=1 --skip fake_only:: $(if $(MQ_USER),--skip handler::),--test-threads=4)

# The relay is that of PROFILE. The program around it is idle while the clock runs.
bench-mq: all $(FAKE)/bare
	$(WITH_MQ) $(CARGO) bench $(RELAY_PACKAGES) --profile dev --bench mq
