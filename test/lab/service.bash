# An HTTPS service that demands a key, on every remote host: `load ../lab/service`. See test/lab/bin/mock-service.

load ../lab/helpers
load ../lab/network
load ../lab/checks
load ../lab/backends

KEY=made-up-real-key-123456
URL=https://good.test:9443
SERVICE=/var/tmp/service

setup_file() {
    start_hosts
    mkdir -m 777 "$SERVICE"
    cat "$HOSTS_DIR"/{cert,key}.pem >"$SERVICE/pem"
    setsid -f ip netns exec remote mock-service 0.0.0.0 9443 "$SERVICE" "$SERVICE/pem" </dev/null &>/dev/null 3>&- 4>&-
    echo "$KEY" >"$SERVICE/key"
    wait_for curl -sf --cacert "$HOSTS_DIR/cert.pem" -o /dev/null "$URL/open"
}

setup() {
    network_setup
    echo "$KEY" >"$SERVICE/key"
    : >"$SERVICE/requests"
    export LAB_TOKEN=$KEY
}

# lab_route [LINE...]: a route that intercepts the service, with the key from $LAB_TOKEN unless the lines say otherwise.
lab_route() {
    user_config 'CREDENTIALS += lab' '[credential lab]' 'SOURCE_VARIABLES = LAB_TOKEN' \
        'INTERCEPT_HOSTS = good.test:9443' "$@"
}

# in_shell SCRIPT [OPTION...]: runs it in a jail, where `keyed` is curl with the stand-in.
in_shell() {
    # shellcheck disable=SC2016
    run_inside "${@:2}" bash -c 'keyed() { curl -sS -H "Authorization: Bearer $LAB_TOKEN" "$@"; }; '"$1"
}

service_saw() {
    grep -qF -- "$1" "$SERVICE/requests"
}
