# The filtered network: names, hellos, streams, mapped ports, refusals and the gate's own life.

load ../lab/helpers
load ../lab/checks
load ../lab/network

setup_file() {
    start_hosts
}

setup() {
    network_setup
}

serve_on_host() {
    canary $SCRATCH/page
    background as-user python3 -m http.server -d $SCRATCH "$1" &>/dev/null
    wait_for listening "$1"
}

## Names

@test "names resolve as on the host: DNS, search domains and /etc/hosts" {
    echo '192.0.2.30 listed' >>/etc/hosts
    run -0 jail --deny-host '*' --allow-host short --allow-host listed --allow-host good.test \
        sh -ec 'getent ahostsv4 good.test; curl -sf http://short/; curl -sf http://listed/'
    says 192.0.2.10 $'welcome\nwelcome'
    run -6 jail curl -sS http://absent.test/
    fails_inside 'policy refused' --deny-host listed curl -sSf http://listed/
    fails_inside 'policy refused' --deny-host short.site.test curl -sSf http://short/
}

@test "a resolv.conf that links into /run works in each mode" {
    mkdir -p /run/resolver
    mv /etc/resolv.conf /run/resolver/real
    defer mv /run/resolver/real /etc/resolv.conf
    ln -sf real /run/resolver/link
    ln -s /run/resolver/link /etc/resolv.conf
    for mode in open filtered proxied; do
        jail --network $mode curl -sSf http://good.test/
    done
}

@test "names still resolve after the host replaces its resolv.conf" {
    jail sh -c 'touch started; until [ -e replaced ]; do sleep 0.05; done
        for _ in $(seq 300); do curl -sf http://good.test/ && exit; sleep 0.1; done; exit 1' &
    wait_for test -e started
    sed -i '' /etc/resolv.conf
    touch replaced
    wait $!
}

@test "a refused name is never looked up, whatever the record type or transport" {
    jail_python --deny-host '*.wild.test' <<'END'
for kind in 1, 16, 28, 255:
    query = question("secret.wild.test", kind)
    assert datagram("127.0.0.1", 53, query)
    assert exchange("127.0.0.1", 53, struct.pack(">H", len(query)) + query)
query = question("good.test", 16)
assert exchange("127.0.0.1", 53, struct.pack(">H", len(query)) + query).endswith(b"hello")
assert datagram("192.0.2.53", 53, question("direct.test")) is None
END
    hosts_saw 'dns good.test'
    run ! hosts_saw secret
    run ! hosts_saw direct
}

@test "a slow look-up holds up no other" {
    defer rm -f $HOSTS_DIR/hurry
    jail sh -c 'curl -sf http://slow.test/ >slow &
        until grep -q slow.test /opt/hosts/seen; do sleep 0.05; done
        curl -sf http://good.test/ >quick; wait' &
    wait_for grep -qs welcome quick
    [[ ! -s slow ]]
    touch $HOSTS_DIR/hurry
    wait $!
    grep welcome slow
}

@test "a name's other addresses are tried when the first cannot be reached" {
    jail curl -4 -sSf http://patchy.test/
}

## What the client claims

@test "a blocked host stays blocked when dialled by address with its name in the hello or the request" {
    jail curl -sSf --resolve bad.test:443:192.0.2.20 https://bad.test/
    : >$HOSTS_DIR/seen
    run -35 jail --deny-host bad.test curl -sS --resolve bad.test:443:192.0.2.20 https://bad.test/
    says 'access denied'
    run -0 jail --deny-host bad.test curl -si -H 'Host: BAD.test.:8081' http://192.0.2.20:8081/
    says 403
    run ! hosts_saw bad.test
}

@test "two names on one address are told apart, even with nothing to read" {
    run -0 jail --deny-host twin.test sh -c 'curl -sf https://good.test/
        curl -sS --resolve twin.test:443:192.0.2.10 https://twin.test/ || true'
    says welcome 'access denied'
    jail_python --deny-host twin.test:7000 <<'END'
for _ in 1, 2:
    assert exchange("good.test", 7000, b"x") == b"x"
    assert exchange("twin.test", 7000, b"x") == b""
    assert exchange("twin.test", 7001, b"x") == b"1"
END
}

@test "a false server name gains nothing" {
    as_user curl -sSf --resolve good.test:443:192.0.2.20 https://good.test/
    run -35 jail --deny-host '*' --allow-host good.test sh -c 'curl -sf https://good.test/ &&
        curl -sS --resolve good.test:443:192.0.2.20 https://good.test/'
    says welcome 'access denied'
}

@test "a hello is judged however it is split, by its outer name, and may have only one" {
    jail_python --deny-host bad.test <<'END'
assert exchange("good.test", 443, hello("good.test", 7))[:1] == b"\x16"
assert exchange("good.test", 443, hello(None))[:1] == b"\x16"
assert exchange("good.test", 443, hello("bad.test", 1)) == ALERT
assert exchange("good.test", 443, with_extension(hello("bad.test"), 0xFE0D, os.urandom(99))) == ALERT
assert exchange("good.test", 443, with_extension(hello("good.test"), 0, b"\0\x0b\0\0\x08bad.test")) == b""
assert exchange("good.test", 443, b"\x15\x03\x01\x00\x02\x01\x5a" + hello("bad.test")) == b""
connection = dial("good.test", 443)
connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
for byte in hello("bad.test"):
    connection.send(bytes([byte]))
    time.sleep(0.001)
assert rest(connection) == ALERT
END
    run ! hosts_saw bad.test
}

@test "every request on a kept-alive connection is judged" {
    jail_python --deny-host bad.test <<'END'
bad = b"GET /smuggled HTTP/1.1\r\nHost: bad.test\r\n\r\n"
for first in (b"GET / HTTP/1.1\r\nHost: good.test\r\n\r\n",
              b"GET / HTTP/1.1\r\nHost: good.test\r\nUpgrade: websocket\r\n\r\n",
              b"POST / HTTP/1.1\r\nHost: good.test\r\nContent-Length: 3\r\n\r\nabc",
              b"POST / HTTP/1.1\r\nHost: good.test\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"):
    assert exchange("good.test", 80, first + first).count(b"200 OK") == 2, first
    assert b"403 Forbidden" in exchange("good.test", 80, first + bad), first
for odd in b"\r\n" + bad, b"G" * 40 + bad, b"GET http://bad.test/smuggled HTTP/1.1\r\nHost: good.test\r\n\r\n":
    assert b"403 Forbidden" in exchange("good.test", 80, odd), odd
for odd in bad.replace(b"Host:", b"Host: good.test\r\nHost:"), bad.replace(b"Host:", b"Host :"), bad.replace(b" /", b"\t/"):
    assert b"400 Bad" in exchange("good.test", 80, odd), odd
END
    run ! hosts_saw smuggled
}

## Streams

@test "a server may speak first, a client may wait mid-word, and half-closed streams work" {
    jail_python <<'END'
for host in "good.test", "six.test":
    assert dial(host, 22).recv(99) == b"220 ready\r\n"
    connection = dial(host, 7000)
    for word in b"GET", b" key", b"\r\n", b"\x16\x03":
        connection.send(word)
        assert connection.recv(99) == word
    assert exchange(host, 7001, b"x" * 3000000) == b"3000000"
END
}

@test "what a command sends just before it exits is delivered" {
    jail bash -c 'head -c 2000000 /dev/zero >/dev/tcp/192.0.2.10/7001'
    wait_for hosts_saw 'counted 2000000'
    (($(logged '.decision == "allowed" and .port == 7001 and .sent == 2000000') == 1))
}

@test "UDP leaves only by its exception" {
    jail_python <<<'assert datagram("good.test", 123, b"x") is None'
    jail_python --deny-host '*' --allow-host good.test:123/udp --allow-host '[2001:db8::10]:123/udp' <<'END'
socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("192.0.2.20", 123))
assert datagram("good.test", 123, b"time") == b"time"
assert datagram("2001:db8::10", 123, b"time") == b"time"
assert exchange("good.test", 7000, b"x") == b""
END
    (($(logged '.via == "udp" and .decision == "denied" and .address == "192.0.2.20"') == 1))
    (($(logged '.via == "udp" and .decision == "allowed"') == 2))
}

## The host's own ports

@test "the host's loopback and own addresses are out of reach, by any name" {
    serve_on_host 8000
    for host in 127.0.0.1 192.0.2.1 own.test rebind.test; do
        as_user curl -sSf http://$host:8000/page
        fails_inside curl: --allow-host $host curl -sSf http://$host:8000/page
        run -22 jail --allow-host $host --network proxied curl -sSf --noproxy '' http://$host:8000/page
    done
}

@test "--host-port offers one of them, whatever NO_PROXY says" {
    serve_on_host 8000
    jail --deny-host '*' --host-port 8000 curl -sSf http://localhost:8000/page 'http://[::1]:8000/page'
    jail --host-port 8000 curl -sSf http://192.0.2.1:8000/page
    jail --network proxied --host-port 8000:9000 curl -sSf http://localhost:9000/page
    jail --network proxied --host-port 8000:9000 curl -sSf --noproxy '' http://localhost:9000/page
    run -7 jail --network isolated --host-port 8000 curl -sS http://localhost:8000/page
    says 'HOST_PORTS has no effect'
    run -125 jail --host-port 25:2500 true
    says 'port 25 is blocked'
}

@test "--publish offers a jail's port on the host's loopback alone" {
    canary page
    background as-user agent-sandbox -q --publish 9000:8000 python3 -m http.server -b 127.0.0.1 8000 &>/dev/null
    wait_for curl -sf http://127.0.0.1:9000/page
    curl -sSf 'http://[::1]:9000/page'
    run -7 curl -sS http://192.0.2.1:9000/page
    run -7 curl -sS http://127.0.0.1:8000/page
    run -125 jail --publish 9000 true
    says 'Address already in use' '--publish HOST_PORT:9000'
}

@test "an agent's login port is published, and it is no error if the host's is taken" {
    user_file $USER_CONFIG/agents/caller.ini 'AGENT_LOGIN_PORTS = 9100' 'AGENT_LOGIN_FILES = ~/.caller/login'
    canary page
    background as-user agent-sandbox -q --agent caller python3 -m http.server -b 127.0.0.1 9100 &>/dev/null
    wait_for curl -sf http://127.0.0.1:9100/page
    jail --agent caller true
}

## Refusals

@test "a refusal gives the rule, one record and a summary" {
    user_config 'NETWORK_BLOCKLIST += *.wild.test'
    run -0 jail curl -si http://a.wild.test/
    says '403 Forbidden' "rule *.wild.test in NETWORK_BLOCKLIST ($USER_CONFIG/sandbox.ini:1)" 'not a passing fault' \
        'NETWORK_BLOCKLIST_EXCEPT += a.wild.test' 'the network policy refused a.wild.test'
    (($(logged true) == 1 && $(logged '.decision == "denied" and .rule == "*.wild.test"') == 1))
    run jail sandbox-why a.wild.test:443
    says "denied by the rule *.wild.test"
}

@test "a blocked name or port fails at connect, and is still logged" {
    as_user bash -c ': </dev/tcp/192.0.2.10/25'
    for host in 192.0.2.10 2001:db8::10; do
        fails_inside 'Connection refused' bash -c ": </dev/tcp/$host/25"
        says 'the network policy refused'
        (($(logged ".address == \"$host\" and .port == 25 and .rule == \"25\"") == 1))
    done
    run -7 jail --deny-host bad.test curl -sS https://bad.test/
    jail --allow-host good.test:25 bash -c 'head -n 1 </dev/tcp/good.test/25' | grep ready
}

## The gate's life

@test "the gate starts on first use, confined, and remembers names when it is killed" {
    jail --deny-host '*' --allow-host good.test bash -ec 'touch started; until [ -e go ]; do sleep 0.05; done
        getent hosts good.test; touch resolved; until [ -e killed ]; do sleep 0.05; done
        head -n 1 </dev/tcp/192.0.2.10/22 >greeting' &
    defer eval "pkill -P $! || true"
    wait_for test -e started
    run ! gate_pid
    touch go
    wait_for test -e resolved
    pid=$(gate_pid)
    grep -E '^Seccomp:\s+2' /proc/$pid/status
    kill -KILL $pid
    wait_for gone $pid
    touch killed
    wait $!
    grep ready greeting
    run ! gate_pid
}

@test "the jail has loopback alone, and no right to change that" {
    run -0 jail ip -o link
    ((${#lines[@]} == 1))
    fails_inside 'not permitted' ip route del local default table local
    jail_python <<'END'
server = socket.create_server(("", 8000))
for host in "localhost", socket.gethostname():
    dial(host, 8000)
END
}

@test "the gate explains itself, and refuses to run without its settings" {
    run -0 $LIBEXEC/gate --help
    says Usage
    run -125 as_user $LIBEXEC/gate
    says 'no settings'
}
