# bats file_tags=slow
# The proxied network, and site proxies.

load ../lab/helpers
load ../lab/network

PASSWORD='p@ss/w0rd-canary'
PROXY_URL=http://someone:p%40ss%2Fw0rd-canary@127.0.0.1:3128

setup_file() {
    start_hosts
}

setup() {
    network_setup
}

proxied() {
    jail --network proxied "$@"
}

@test "proxied sets the variables, and has no other way out" {
    run -0 proxied env
    says {http,https}_proxy=http://127.0.0.1: {HTTP,HTTPS}_PROXY=http://127.0.0.1: {all_proxy,ALL_PROXY}=socks5h:// \
        no_proxy=localhost NO_PROXY=localhost NODE_USE_ENV_PROXY=1 -Dhttps.proxyHost=127.0.0.1
    as_user curl -sSf http://192.0.2.10/
    run -7 proxied curl -sS --noproxy '*' http://192.0.2.10/
    run -6 proxied curl -sS --noproxy '*' http://good.test/
}

@test "plain HTTP, CONNECT and SOCKS5 each allow and refuse" {
    proxied --deny-host bad.test curl -sSf http://good.test/ https://good.test/ https://six.test/
    proxied --deny-host bad.test sh -c 'curl -sSf -x $all_proxy https://good.test/ http://192.0.2.10/'
    run -0 proxied --deny-host bad.test curl -s http://bad.test/
    says 'bad.test:80 is denied by the rule bad.test'
    run -56 proxied --deny-host bad.test curl -sSv https://bad.test/
    says '403 Forbidden by agent-sandbox rule bad.test'
    run -97 proxied --deny-host bad.test sh -c 'curl -sS -x $all_proxy https://bad.test/'
    run ! hosts_saw bad.test
}

@test "git, Python and Node use the proxy" {
    use_tool node
    [[ $(proxied try-clients good.test) == 'curl git python node' ]]
    [[ $(proxied --deny-host good.test try-clients good.test) == none ]]
}

@test "one proxy connection may serve several hosts, each judged" {
    run -0 proxied --deny-host bad.test curl -s -w '%{http_code}:%{num_connects} ' -o /dev/null -o /dev/null \
        -o /dev/null -o /dev/null http://good.test/ http://good.test/ http://a.wild.test:8081/ http://bad.test/
    says '200:1 200:0 200:0 403:0'
    hosts_saw 'http a.wild.test:8081 /'
}

@test "a tunnel to an allowed host cannot carry a blocked name" {
    run -35 proxied --deny-host twin.test curl -sS --connect-to twin.test:443:good.test:443 https://twin.test/
    says 'access denied'
}

@test "only an admin can lift the floor of private addresses" {
    jail curl -sSf http://private.test/
    for host in private.test 10.9.0.10 0xa.9.10 '[::ffff:10.9.0.10]'; do
        run -0 proxied --allow-host private.test --allow-host 10.9.0.10:80 curl -s "http://$host/"
        says 'denied by the built-in rule 10.0.0.0/8' 'Only an admin'
    done
    admin_config 'NETWORK_BLOCKLIST_EXCEPT += 10.9.0.0/24'
    proxied curl -sSf http://private.test/
}

@test "an allowed host that is down gives 502, not 403" {
    run -0 proxied curl -si http://good.test:81/ http://absent.test/
    says '502 Bad Gateway' 'Connection refused' 'does not resolve'
}

@test "a site proxy is used after judging, also for names that the host cannot resolve" {
    start_proxy "someone:$PASSWORD"
    export https_proxy=$PROXY_URL
    run -6 as_user curl -sS --noproxy '*' https://far.test/
    for mode in filtered proxied; do
        : >$PROXY_RECORD
        jail --network $mode curl -sSf https://far.test/ http://far.test/ http://good.test:8081/
        fails_inside 'policy refused' --network $mode --deny-host far.test curl -sSf https://far.test/
        fails_inside 'policy refused' --network $mode --deny-host 192.0.2.20 curl -sSf https://bad.test/
        [[ $(<$PROXY_RECORD) == $'CONNECT far.test:443\nGET http://far.test/\nGET http://good.test:8081/' ]]
    done
    jail bash -c 'head -n 1 </dev/tcp/far.test/22' | grep ready
}

@test "no_proxy is honoured, unless an admin names the proxy" {
    start_proxy
    export HTTPS_PROXY=127.0.0.1:3128 no_proxy='.wild.test, 192.0.2.20/32'
    jail curl -sSf https://a.wild.test/ http://192.0.2.20/
    proxied curl -sSf https://a.wild.test/
    [[ ! -s $PROXY_RECORD ]]
    admin_config 'NETWORK_UPSTREAM_PROXY = http://localhost:3128 no_proxy=good.test'
    jail curl -sSf https://a.wild.test/ https://good.test/
    [[ $(<$PROXY_RECORD) == 'CONNECT a.wild.test:443' ]]
}

@test "the site proxy's password is in no environment, argument, file, log or answer" {
    start_proxy "someone:$PASSWORD"
    export https_proxy=$PROXY_URL HTTP_PROXY=$PROXY_URL npm_config_proxy=$PROXY_URL
    token=$(printf %s "someone:$PASSWORD" | base64)
    run -0 as_user curl -s -x $PROXY_URL http://error.test/
    says "$token"
    for mode in filtered proxied isolated; do
        run -0 jail --network $mode sh -c 'curl -s http://error.test/; curl -s -X TRACE http://far.test/
            cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&1 | tr "\0" "\n"; grep -rsa w0r[d] /run ~; true'
        never_says w0rd "${token:0:12}"
    done
    jail sh -c 'curl -sf http://far.test/; touch used; until [ -e seen ]; do sleep 0.05; done' &
    wait_for test -e used
    run -0 ps -ww -u tester -o args
    touch seen
    wait $!
    never_says w0rd
    run -0 jail --dry-run true
    says 'site proxy: 127.0.0.1:3128'
    never_says w0rd
    run ! grep -rqe w0rd -e "$token" $STATE $HOSTS_DIR/seen
}

@test "dialling the site proxy in person meets the same rules" {
    background ip netns exec remote python3 -m http.server 3128 &>/dev/null
    wait_for curl -sf -o /dev/null http://192.0.2.30:3128/
    run -0 jail --set NETWORK_UPSTREAM_PROXY=a.wild.test:3128 --deny-host bad.test \
        curl -s -x 192.0.2.30:3128 http://bad.test/
    says 'bad.test:80 is denied'
    (($(logged '.via == "proxy"') == 1))
    run -0 jail --set NETWORK_UPSTREAM_PROXY=a.wild.test:3128 --deny-host '*' curl -s -x a.wild.test:3128 http://bad.test/
    says 'bad.test:80 is denied'
    (($(logged '.via == "proxy"') == 1))
}

@test "a private host is reached directly, also by a name that has a stand-in" {
    echo '10.9.0.10 alias.test' >>/etc/hosts
    defer sed -i /alias.test/d /etc/hosts
    background ip netns exec remote python3 -m http.server 5432 &>/dev/null
    wait_for curl -sf -o /dev/null http://private.test:5432/
    run -0 jail --set NETWORK_UPSTREAM_PROXY=127.0.0.1:9 --allow-host private.test:5432 \
        curl -sSf -o /dev/null http://private.test:5432/ -o /dev/null http://alias.test:5432/
}

@test "a site proxy that is down, refuses or is misspelled is reported" {
    https_proxy=$PROXY_URL run -0 jail curl -s http://far.test/
    says 'cannot reach the site proxy'
    start_proxy other:password
    https_proxy=$PROXY_URL fails_inside curl: curl -sS https://far.test/
    (($(logged '.reason == "the site proxy answered 407"') == 1))
    user_config "NETWORK_UPSTREAM_PROXY = ${PROXY_URL/http/socks4}"
    run -125 jail true
    says sandbox.ini:1 'only an http://, socks5:// or socks5h:// proxy'
    never_says w0rd
}
