#!/usr/bin/env bash
# A private RabbitMQ node on loopback, with all its files in a temporary folder.
#
#   broker.sh check            fails unless RabbitMQ is installed
#   broker.sh run COMMAND...   starts a node, runs the command, and removes the node
#
# The command finds the folder in BROKER_DIR, and the ports in BROKER_PORT and BROKER_TLS_PORT. The
# logins are guest/guest and relay/open-sesame. BROKER_VHOSTS asks for that many further virtual
# hosts, named 1, 2 and so on. The command may itself call:
#
#   broker.sh stop | crash | start | freeze | thaw | ctl ARGUMENT...
set -euo pipefail

# The commands on PATH switch to the system's user and its node.
bin=${RABBITMQ_BIN:-/usr/lib/rabbitmq/bin}

fail() {
    echo "broker.sh: $*" >&2
    exit 1
}

check() {
    [ -x "$bin/rabbitmq-server" ] || fail "there is no RabbitMQ in $bin. Install it with" \
        "\`apt-get install rabbitmq-server\`, or set RABBITMQ_BIN to the folder of its scripts."
    command -v openssl >/dev/null || fail "install openssl: \`apt-get install openssl\`"
}

# Four ports in a row that nothing uses, below those that the kernel hands out.
free_ports() {
    local first pattern
    while :; do
        first=$((20000 + RANDOM % 3000 * 4))
        pattern=$(printf ':%04X |' $(seq "$first" $((first + 3))))
        grep -qsE "${pattern%|}" /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$first"
}

certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -config /dev/null \
        -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" "${@:2}" 2>openssl.log ||
        fail "$(cat openssl.log)"
}

write_files() (
    cd "$BROKER_DIR"
    certify ca -addext basicConstraints=critical,CA:TRUE
    certify stranger -addext basicConstraints=critical,CA:TRUE
    certify server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1
    certify client -CA ca.pem -CAkey ca.key -addext extendedKeyUsage=clientAuth
    echo '[].' >plugins
    cat >rabbitmq.conf <<END
listeners.tcp.1 = 127.0.0.1:$BROKER_PORT
listeners.ssl.1 = 127.0.0.1:$BROKER_TLS_PORT
ssl_options.cacertfile = $PWD/ca.pem
ssl_options.certfile = $PWD/server.pem
ssl_options.keyfile = $PWD/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
handshake_timeout = 60000
ssl_handshake_timeout = 60000
load_definitions = $PWD/definitions.json
END
    local vhosts='' permissions='' vhost user all='"configure":".*","write":".*","read":".*"'
    for vhost in / $(seq "${BROKER_VHOSTS:-0}"); do
        vhosts+=",{\"name\":\"$vhost\"}"
        for user in guest relay; do
            permissions+=",{\"user\":\"$user\",\"vhost\":\"$vhost\",$all}"
        done
    done
    cat >definitions.json <<END
{"users":[{"name":"guest","password":"guest","tags":""},
          {"name":"relay","password":"open-sesame","tags":""}],
 "vhosts":[${vhosts#,}],"permissions":[${permissions#,}]}
END
)

# HOME is where Erlang keeps the node's cookie.
enter_node() {
    cd "${BROKER_DIR:?call this from a command that broker.sh runs}"
    local erlang='+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false'
    erlang+=' -kernel inet_dist_use_interface {127,0,0,1}'
    export HOME=$PWD LC_ALL=C.UTF-8 ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((BROKER_PORT + 2)) \
        RABBITMQ_DIST_PORT=$((BROKER_PORT + 3)) RABBITMQ_NODENAME=trommel@localhost \
        RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf RABBITMQ_CONF_ENV_FILE=$PWD/none \
        RABBITMQ_ADVANCED_CONFIG_FILE=$PWD/none.config RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins \
        RABBITMQ_MNESIA_BASE=$PWD/data RABBITMQ_LOG_BASE=$PWD/log \
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=$erlang RABBITMQ_CTL_ERL_ARGS=$erlang
}

# A container may leave a process that has ended as a zombie.
is_running() {
    grep -qsE '^State:\s+[^ZX[:space:]]' "/proc/$1/status"
}

start() (
    enter_node
    [ ! -e node.pid ] || exit 0
    : >node.log
    # With input allowed, the script becomes the Erlang VM, so its process id is the node's.
    RABBITMQ_ALLOW_INPUT=1 RABBITMQ_SERVER_START_ARGS=-noinput \
        "$bin/rabbitmq-server" </dev/null >>node.log 2>&1 &
    echo $! >node.pid
    local deadline=$((SECONDS + 180))
    until grep -q 'completed with' node.log; do
        is_running $! && [ $SECONDS -lt $deadline ] ||
            fail "RabbitMQ did not start:"$'\n'"$(tail -n 30 node.log)"
        sleep 0.2
    done
)

# Ends the process in a .pid file with a signal, and with KILL if that takes over a minute.
end() {
    local file=${BROKER_DIR:?}/$1.pid deadline=$((SECONDS + 60)) pid
    [ -e "$file" ] || return 0
    pid=$(<"$file")
    kill "-$2" "$pid" 2>/dev/null || true
    while is_running "$pid"; do
        [ $SECONDS -lt $deadline ] || kill -KILL "$pid" 2>/dev/null || true
        sleep 0.1
    done
    rm "$file"
}

run() {
    check
    BROKER_DIR=$(mktemp -d)
    BROKER_PORT=$(free_ports)
    export BROKER_DIR BROKER_PORT BROKER_TLS_PORT=$((BROKER_PORT + 1))
    trap 'end node KILL; end epmd KILL; rm -rf "$BROKER_DIR"' EXIT
    trap 'exit 130' HUP INT TERM
    write_files
    (
        enter_node
        epmd -address 127.0.0.1 -port "$ERL_EPMD_PORT" </dev/null >epmd.log 2>&1 &
        echo $! >epmd.pid
    )
    echo "starting a private RabbitMQ node on 127.0.0.1:$BROKER_PORT" >&2
    start
    "$@"
}

case ${1:-} in
check | start) "$1" ;;
run) run "${@:2}" ;;
stop) end node TERM ;;
crash) end node KILL ;;
freeze) kill -STOP "$(<"${BROKER_DIR:?}/node.pid")" ;;
thaw) kill -CONT "$(<"${BROKER_DIR:?}/node.pid")" ;;
ctl) enter_node && exec "$bin/rabbitmqctl" --silent "${@:2}" ;;
*) fail "usage: broker.sh check | run COMMAND...; the top of the script lists the rest" ;;
esac
