# bats file_tags=slow
# The host has the same names inside as outside.

load ../lab/helpers
load ../lab/network

NAMES='hostname; hostname -f; python3 -c "import socket; print(socket.getfqdn(), socket.getfqdn(\"localhost\"))"'

setup_file() {
    start_hosts
}

setup() {
    network_setup
    cp /etc/hosts "$BATS_TEST_TMPDIR/hosts"
    defer cp "$BATS_TEST_TMPDIR/hosts" /etc/hosts
    defer hostname lab
}

# host_is NAME [LINE...]: with those lines in /etc/hosts.
host_is() {
    hostname "$1"
    root_file /etc/hosts '127.0.0.1 localhost' "${@:2}"
}

# same_names FULL_NAME [OPTION...]: in each mode, or with those options.
same_names() {
    local outside mode
    outside=$(as_user sh -c "$NAMES")
    [[ $(sed -n 2p <<<"$outside") == "$1" ]] || fail "outside: $outside"
    for mode in filtered proxied isolated open; do
        run -0 jail --network $mode "${@:2}" sh -c "$NAMES"
        [[ $output == "$outside" ]] || fail "$mode: $output" "outside: $outside"
        (($# == 1)) || break
    done
}

@test "a full name from /etc/hosts is kept" {
    host_is node7 '192.0.2.1 node7.site.test node7'
    same_names node7.site.test
    same_names node7.site.test --backend firejail --network proxied
    same_names node7.site.test --backend landlock --network proxied
    host_is node7.site.test '127.0.1.1 node7.site.test node7'
    same_names node7.site.test
    host_is node7 '192.0.2.1 node7 node7.site.test'
    same_names node7
    host_is node7 '127.0.0.1 node7.site.test node7'
    same_names node7.site.test
}

@test "a full name from the DNS is kept, and is asked for once" {
    # The mock name server has no reverse zone. The short name is found only through its search domain.
    host_is short '192.0.2.30 short.site.test'
    same_names short.site.test
    : >"$HOSTS_DIR/seen"
    run -0 jail hostname -f
    [[ $output == short.site.test ]]
    run ! hosts_saw dns
    host_is short '192.0.2.30 other-name.site.test'
    same_names short.site.test
}

@test "a back end that cannot keep a name from the DNS says so once" {
    host_is short
    run -0 jail --backend landlock --network isolated true
    says 'hostname -f'
    run -0 jail --backend landlock --network isolated true
    never_says 'hostname -f'
}

@test "a name server that does not answer stops no launch, and its late answer is used" {
    host_is slow.test
    defer rm -f "$HOSTS_DIR/hurry"
    run -0 jail --network isolated cat /etc/hosts
    never_says slow.test
    touch "$HOSTS_DIR/hurry"
    wait_for jail --network isolated grep -q slow.test /etc/hosts
}

@test "a server that listens on the host's name can be published" {
    host_is node7 '192.0.2.1 node7.site.test node7'
    user_file index.html served
    background as-user agent-sandbox --publish 8123 python3 -m http.server --bind node7 8123 &>/dev/null
    wait_for curl -sf http://127.0.0.1:8123/
}
