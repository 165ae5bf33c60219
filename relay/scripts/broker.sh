#!/usr/bin/env bash
# A private RabbitMQ on loopback, with all its files in a temporary folder.
#
#   broker.sh check            fails unless RabbitMQ is installed
#   broker.sh run COMMAND...   starts it, runs the command, and removes it
#
# RABBITMQ_BIN is the folder of RabbitMQ's scripts, if it is not Debian's. BROKER_NODES=3 makes a
# cluster. BROKER_VHOSTS asks for that many further virtual hosts, named 1, 2 and so on.
#
# The command finds the folder in BROKER_DIR, the first node's ports in BROKER_PORT and
# BROKER_TLS_PORT, and all nodes' in BROKER_PORTS. The logins are relay/open-sesame, and guest, alice
# and bob with their names as passwords. The command may itself call this, on the node BROKER_NODE:
#
#   broker.sh stop | crash | start | freeze | thaw | ctl ARGUMENT...
set -euo pipefail

# The commands on PATH switch to the system's user and its node.
bin=${RABBITMQ_BIN:-/usr/lib/rabbitmq/bin}
# A conda environment has its own Erlang.
[ ! -d "$bin/../../../conda-meta" ] || PATH=$(realpath "$bin/../../../bin"):$PATH
nodes=$(seq "${BROKER_NODES:-1}")
node=${BROKER_NODE:-1}

fail() {
    echo "broker.sh: $*" >&2
    exit 1
}

check() {
    [ -x "$bin/rabbitmq-server" ] || fail "there is no RabbitMQ in $bin. Install it with" \
        "\`apt-get install rabbitmq-server\`, or set RABBITMQ_BIN to the folder of its scripts."
    command -v openssl >/dev/null || fail "install openssl: \`apt-get install openssl\`"
}

# Four ports for each node, in a row, that nothing uses, below those that the kernel hands out.
free_ports() {
    local first pattern count=$((4 * ${BROKER_NODES:-1}))
    while :; do
        first=$((20000 + RANDOM % 3000 * 4))
        pattern=$(printf ':%04X |' $(seq "$first" $((first + count - 1))))
        grep -qsE "${pattern%|}" /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$first"
}

port_of() {
    echo $((BROKER_PORT + 4 * ($1 - 1)))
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
    for node in $nodes; do
        write_settings >"node$node.conf"
    done
    local vhosts='' users='' permissions='' all='"configure":".*","write":".*","read":".*"'
    for login in guest:guest relay:open-sesame alice:alice bob:bob; do
        users+=",{\"name\":\"${login%:*}\",\"password\":\"${login#*:}\",\"tags\":\"\"}"
    done
    for vhost in / $(seq "${BROKER_VHOSTS:-0}"); do
        vhosts+=",{\"name\":\"$vhost\"}"
        for user in guest relay alice bob; do
            permissions+=",{\"user\":\"$user\",\"vhost\":\"$vhost\",$all}"
        done
    done
    echo "{\"users\":[${users#,}],\"vhosts\":[${vhosts#,}],\"permissions\":[${permissions#,}]}" \
        >definitions.json
)

write_settings() {
    cat <<END
listeners.tcp.1 = 127.0.0.1:$(port_of "$node")
listeners.ssl.1 = 127.0.0.1:$(($(port_of "$node") + 1))
ssl_options.cacertfile = $PWD/ca.pem
ssl_options.certfile = $PWD/server.pem
ssl_options.keyfile = $PWD/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
handshake_timeout = 60000
ssl_handshake_timeout = 60000
END
    if [ "$node" = 1 ]; then
        echo "load_definitions = $PWD/definitions.json"
    else
        echo 'cluster_formation.peer_discovery_backend = classic_config'
        echo 'cluster_formation.classic_config.nodes.1 = trommel1@localhost'
        echo "cluster_formation.classic_config.nodes.2 = trommel$node@localhost"
    fi
}

# HOME is where Erlang keeps the nodes' cookie.
enter_node() {
    cd "${BROKER_DIR:?call this from a command that broker.sh runs}"
    local erlang='+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false'
    erlang+=' -kernel inet_dist_use_interface {127,0,0,1}'
    export HOME=$PWD LC_ALL=C.UTF-8 ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((BROKER_PORT + 2)) \
        RABBITMQ_DIST_PORT=$(($(port_of "$node") + 3)) RABBITMQ_NODENAME=trommel$node@localhost \
        RABBITMQ_CONFIG_FILE=$PWD/node$node.conf RABBITMQ_CONF_ENV_FILE=$PWD/none \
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
    [ ! -e "node$node.pid" ] || exit 0
    : >"node$node.log"
    # With input allowed, the script becomes the Erlang VM, so its process id is the node's.
    RABBITMQ_ALLOW_INPUT=1 RABBITMQ_SERVER_START_ARGS=-noinput \
        "$bin/rabbitmq-server" </dev/null >>"node$node.log" 2>&1 &
    echo $! >"node$node.pid"
    local deadline=$((SECONDS + 180))
    until grep -q 'completed with' "node$node.log"; do
        is_running $! && [ $SECONDS -lt $deadline ] ||
            fail "RabbitMQ did not start:"$'\n'"$(tail -n 30 "node$node.log")"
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
    BROKER_PORTS=$(for node in $nodes; do port_of "$node"; done | xargs)
    export BROKER_DIR BROKER_PORT BROKER_PORTS BROKER_TLS_PORT=$((BROKER_PORT + 1))
    trap 'for node in $nodes; do end "node$node" KILL; done; end epmd KILL; rm -rf "$BROKER_DIR"' EXIT
    trap 'exit 130' HUP INT TERM
    write_files
    (
        enter_node
        epmd -address 127.0.0.1 -port "$ERL_EPMD_PORT" </dev/null >epmd.log 2>&1 &
        echo $! >epmd.pid
    )
    for node in $nodes; do
        echo "starting a private RabbitMQ node on 127.0.0.1:$(port_of "$node")" >&2
        start
    done
    "$@"
}

case ${1:-} in
check | start) "$1" ;;
run) run "${@:2}" ;;
stop) end "node$node" TERM ;;
crash) end "node$node" KILL ;;
freeze) kill -STOP "$(<"${BROKER_DIR:?}/node$node.pid")" ;;
thaw) kill -CONT "$(<"${BROKER_DIR:?}/node$node.pid")" ;;
ctl) enter_node && exec "$bin/rabbitmqctl" --silent "${@:2}" ;;
*) fail "usage: broker.sh check | run COMMAND...; the top of the script lists the rest" ;;
esac
