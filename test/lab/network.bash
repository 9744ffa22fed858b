# Remote hosts, in a namespace of their own: `load ../lab/network`. test/lab/bin/mock-hosts lists their names and ports.

HOSTS_DIR=/opt/hosts

# Joins the lab (192.0.2.1, 10.9.0.1, 2001:db8::1) to the namespace "remote", which has no route onward.
link_remote() {
    local address
    ip netns add remote
    ip link add uplink type veth peer name uplink netns remote
    ip address add 192.0.2.1/24 dev uplink
    ip address add 10.9.0.1/24 dev uplink
    ip address add 2001:db8::1/64 dev uplink nodad
    for address in 192.0.2.{10,20,30,53}/24 10.9.0.10/24; do
        ip -n remote address add "$address" dev uplink
    done
    ip -n remote address add 2001:db8::10/64 dev uplink nodad
    ip link set uplink up
    ip -n remote link set uplink up
    ip -n remote link set lo up
}

make_remote_files() {
    mkdir -p $HOSTS_DIR/www
    echo welcome >$HOSTS_DIR/www/index.html
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -days 2 \
        -addext "subjectAltName=$(printf 'DNS:%s.test,' good twin bad six far a.wild)IP:192.0.2.10" \
        -keyout $HOSTS_DIR/key.pem -out $HOSTS_DIR/cert.pem 2>/dev/null
    git init -q $HOSTS_DIR/source
    git -C $HOSTS_DIR/source -c user.name=tester -c user.email=tester@lab commit -q --allow-empty -m first
    git clone -q --bare $HOSTS_DIR/source $HOSTS_DIR/www/repo.git
    git -C $HOSTS_DIR/www/repo.git update-server-info
}

# For setup_file. The servers end with the lab.
start_hosts() {
    require openssl
    [[ ! -d $HOSTS_DIR ]] || return 0
    link_remote
    make_remote_files
    setsid -f ip netns exec remote mock-hosts $HOSTS_DIR </dev/null &>$HOSTS_DIR/errors 3>&- 4>&-
    printf '%s\n' 'nameserver 192.0.2.53' 'search site.test' 'options timeout:30' >/etc/resolv.conf
    wait_for grep -qs ready $HOSTS_DIR/seen
    wait_for curl -sf -o /dev/null http://six.test/
}

# For setup, in place of lab_setup.
network_setup() {
    lab_setup
    : >$HOSTS_DIR/seen
    export {CURL_CA_BUNDLE,SSL_CERT_FILE,GIT_SSL_CAINFO,NODE_EXTRA_CA_CERTS}=$HOSTS_DIR/cert.pem
}

# hosts_saw TEXT: such as "dns good.test", "tls good.test" or "http good.test /".
hosts_saw() {
    grep -qF -- "$1" $HOSTS_DIR/seen
}

# start_proxy [USER:PASSWORD]: a site proxy on 127.0.0.1:3128.
start_proxy() {
    PROXY_RECORD=$BATS_TEST_TMPDIR/proxy
    : >"$PROXY_RECORD"
    background mock-proxy 3128 "$PROXY_RECORD" "$@"
    wait_for listening 3128
}

# logged JQ_CONDITION: how many network records of the latest run meet it.
logged() {
    jq -s "map(select(.event == \"network\" and ($1))) | length" "$(run_log)"
}

# The gate of the one running jail.
gate_pid() {
    pgrep -o -u tester -x gate
}

# jail_python [OPTION...] <<SCRIPT, which starts with sockets.py's functions at hand.
jail_python() {
    jail "$@" python3 -c "$(cat "$LAB/sockets.py" -)"
}
