#!/usr/bin/env bash
# Four payments through a relay, one for a consumer that subscribes itself.
# `make demo-relay` runs it, with a broker.
set -euo pipefail

url=amqp://guest:guest@127.0.0.1:${BROKER_PORT:?run \`make demo-relay\`}
programs=$OUT/examples-c/rabbitmq
config=$BROKER_DIR/demo.toml log=$BROKER_DIR/demo.log
sed "s|localhost:5672|127.0.0.1:$BROKER_PORT|" examples-c/rabbitmq/relay.toml >"$config"

: >"$log"
RABBITMQ_PASSWORD=guest "$OUT/trommel" relay --config "$config" 2>>"$log" &
relay=$!
trap 'kill -KILL $relay 2>/dev/null' EXIT

await_log() {
    local deadline=$((SECONDS + 120))
    until grep -q "$1" "$log"; do
        if ! kill -0 $relay 2>/dev/null || [ $SECONDS -ge $deadline ]; then
            cat "$log" >&2
            exit 1
        fi
        sleep 0.1
    done
}

publish() {
    echo "  $1 $2 $3"
    "$programs/publish" "$url" PAYMENTS.IN "$@"
}

await_log ready
echo 'alice subscribes, on trommel.control'
request='{"subscribe":{"id":"small","selector":"Body.Payment.Amount < 50","destination":"app.alice.in"}}'
echo "  $request"
"$programs/subscribe" "${url//guest/alice}" alice trommel.control app.alice.in "$request"
echo 'Published to PAYMENTS.IN'
publish pay-1 '<Payment><Amount>1250.50</Amount></Payment>' region=EU
publish pay-2 '<Payment><Amount>48000.00</Amount></Payment>' region=US
publish pay-3 '<Payment><Amount>19.99</Amount></Payment>' region=UK
publish pay-4 '<Payment><Amount>12,5</Amount></Payment>' region=EU
await_log 'dead letter'
kill -TERM $relay
wait $relay
trap - EXIT

for queue in DESK.EU DESK.LARGE app.alice.in AUDIT.PAYMENTS trommel.dead-letter; do
    echo "In $queue"
    "$programs/browse" "$url" $queue
done
echo 'A C consumer of AUDIT.PAYMENTS, with the library in-process'
"$programs/consumer" "$url" AUDIT.PAYMENTS "$config" 3
