# make demo-relay           four payments through a relay, and a consumer that subscribes itself
# make test-relay           the tests that need a broker; TESTS=name runs only some
# make test-relay-cluster   faults on a cluster of three nodes
# make bench-relay          the relay's rate with 10,000 content filters and without
#
# Each starts a private RabbitMQ on loopback and removes it again. That is Debian's rabbitmq-server,
# or the one whose scripts are in the folder RABBITMQ_BIN. The first two need librabbitmq-dev.

BROKER := relay/scripts/broker.sh
RABBITMQ_EXAMPLES := $(patsubst %.c,$(OUT)/%,$(wildcard examples-c/rabbitmq/*.c))
# The selection of `make test`, so that both use one build.
RELAY_PACKAGES ?= --workspace
RELAY_TESTS := $(CARGO) test $(RELAY_PACKAGES) --test broker
RELAY_BENCH := $(CARGO) bench $(RELAY_PACKAGES) --profile dev --bench filters

.PHONY: demo-relay test-relay test-relay-cluster bench-relay has-broker has-librabbitmq

has-broker:
	@$(BROKER) check

has-librabbitmq:
	@echo '#include <amqp.h>' | $(CC) $(CFLAGS) -E - >/dev/null 2>&1 || \
		{ echo 'rabbitmq-c is missing. Install it with `apt-get install librabbitmq-dev`.' >&2; exit 1; }

$(OUT)/examples-c/rabbitmq/%: examples-c/rabbitmq/%.c has-librabbitmq all
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $< -Iinclude -L$(OUT) -ltrommel -lrabbitmq -Wl,-rpath,'$$ORIGIN/../..'

demo-relay: has-broker $(RABBITMQ_EXAMPLES)
	@$(BROKER) run relay/scripts/demo.sh

# Each test takes a virtual host of its own. They take turns, because some stop the broker.
test-relay: has-broker $(RABBITMQ_EXAMPLES)
	$(RELAY_TESTS) --no-run
	BROKER_VHOSTS=$$($(RELAY_TESTS) -q -- --list $(TESTS) | grep -c ': test$$') OUT=$(abspath $(OUT)) \
		$(BROKER) run $(RELAY_TESTS) -- --test-threads=1 --skip three_nodes:: $(TESTS)

MESSAGES ?= 20000
REFUSAL_SECONDS ?= 300
test-relay-cluster: has-broker all
	$(RELAY_TESTS) --no-run
	BROKER_NODES=3 BROKER_VHOSTS=1 OUT=$(abspath $(OUT)) \
		MESSAGES=$(MESSAGES) REFUSAL_SECONDS=$(REFUSAL_SECONDS) \
		$(BROKER) run $(RELAY_TESTS) -- --nocapture three_nodes::

# The relay is that of PROFILE. The program around it is idle while the clock runs.
bench-relay: has-broker all
	$(RELAY_BENCH) --no-run
	BROKER_VHOSTS=1 OUT=$(abspath $(OUT)) $(BROKER) run $(RELAY_BENCH)
