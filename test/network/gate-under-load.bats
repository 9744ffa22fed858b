# The gate under bad input and load.

# bats file_tags=slow
# seconds: 20
load ../lab/helpers
load ../lab/network

setup_file() {
    start_hosts
}

setup() {
    network_setup
}

@test "large bodies arrive whole, also past the supply of pipes" {
    head -c 20M /dev/urandom >$HOSTS_DIR/www/large
    sum=$(sha256sum <$HOSTS_DIR/www/large | cut -d' ' -f1)
    [[ $(jail curl -sSf --data-binary @$HOSTS_DIR/www/large http://good.test/) == "$sum" ]]
    [[ $(jail curl -sSf -X POST -T - http://good.test/ <$HOSTS_DIR/www/large) == "$sum" ]]
    jail_python <<'END'
connections = [dial("good.test", 80) for _ in range(24)]
for connection in connections:
    connection.send(b"GET /large HTTP/1.0\r\n\r\n")
for connection in connections:
    connection.recv(1)
expected = open("/opt/hosts/www/large", "rb").read()
for connection in reversed(connections):
    assert connection.makefile("rb").read().endswith(expected)
END
}

@test "truncated, oversized and dribbled messages close that one connection" {
    jail_python <<'END'
bystander = dial("good.test", 7000)
stalled = []
for host, port, start in (("good.test", 443, hello("good.test")[:50]), ("good.test", 80, b"GET /stalled"),
                          ("good.test", 80, b"GET /stalled HTTP/1.1\r\nHost: go"), ("127.0.0.1", 53, b"\x00\x20abc"),
                          (*PROXY, b"\x05\x02"), (*PROXY, b"CONNECT good"), (*PROXY, b"")):
    assert b"200" not in exchange(host, port, start)
    stalled.append(dial(host, port))
    stalled[-1].send(start)
for host, port, data in (("good.test", 443, b"\x16\x03\x01\x40\x00\x01\xff\xff\xff" + b"x" * 20000),
                         ("good.test", 80, b"GET /stalled HTTP/1.1\r\n" + b"X: y\r\n" * 20000 + b"\r\n"),
                         ("127.0.0.1", 53, b"\xff\xff" + b"x" * 65535), (*PROXY, b"\x05\x01\x00\x05\x01\x00\x09")):
    assert b"200" not in exchange(host, port, data)
assert datagram("127.0.0.1", 53, question("good.test")[:-3])[3] & 15 == 1
dribbler = dial("good.test", 80)
dribbler.send(b"GET /stalled HTTP/1.1\r\nX: ")
try:
    for _ in range(600):
        dribbler.send(b"y")
        time.sleep(0.1)
    raise SystemExit("a dribbled request was never cut off")
except ConnectionError:
    pass
for connection in stalled:
    rest(connection)
bystander.send(b"alive")
assert bystander.recv(9) == b"alive"
END
    run ! hosts_saw stalled
    (($(logged '.reason == "an oversized message"') > 0))
}

@test "past the connection limit new ones are refused and old ones go on" {
    ulimit -n 17000 || skip 'needs 17,000 open files'
    background ip netns exec remote net-load serve 7002
    wait_for bash -c ': </dev/tcp/192.0.2.10/7002'
    jail_python <<'END'
def echoes(connection):
    try:
        connection.send(b"\0")
        return connection.recv(1) == b"\0"
    except ConnectionError:
        return False
held = []
for _ in range(8192):
    held.append(dial("192.0.2.10", 7002))
    assert echoes(held[-1])
assert exchange("192.0.2.10", 7002, b"\0") == b""
assert all(map(echoes, held))
held[0].shutdown(socket.SHUT_WR)
rest(held[0])
assert exchange("192.0.2.10", 7002, b"\0") == b"\0"
END
    (($(logged '.reason == "too many connections"') == 1))
}
