# The gate beside pasta and a direct connection, to a host in another namespace.

source /opt/lab/network.bash
link_remote
ulimit -n 8192
# The rounds make more connections in a minute than there are ports, so closed ones must not keep theirs.
echo 1000 >/proc/sys/net/ipv4/tcp_max_tw_buckets
echo '192.0.2.10 good.test' >>/etc/hosts
# pasta needs a gateway, and takes its address to mean the host.
ip route add default via 192.0.2.53
ip netns exec remote iperf3 --server &>/dev/null &
ip netns exec remote net-load serve 7002 &
until as-user net-load connect good.test 7002 1 &>/dev/null; do sleep 0.1; done

for i in $(seq 2500); do
    echo "NETWORK_BLOCKLIST += host$i.test *.zone$i.test web*.site$i.test:443 10.$((i / 250)).$((i % 250)).0/24"
done | as-user tee /home/tester/rules.ini >/dev/null

declare -A ways=([direct]='' [pasta]='pasta --config-net --log-file /tmp/pasta.log --' [gate]='agent-sandbox -q'
    [rules]='agent-sandbox -q --config /home/tester/rules.ini')

stream() {
    until ip netns exec remote ss -Hltn 'sport = :5201' | grep -q .; do sleep 0.05; done
    timeout 30 "$@" --client good.test --time 1 --json | jq '.end.sum_received.bits_per_second / 1e9'
}

upload() {
    stream "$@" iperf3
}

download() {
    stream "$@" iperf3 --reverse
}

connection() {
    "$@" net-load connect good.test 7002 300
}

# rounds COUNT TRIAL WAY...: each in turn, so that a change in the machine's load falls on all alike.
rounds() {
    local way
    for _ in $(seq "$1"); do
        for way in "${@:3}"; do
            # shellcheck disable=SC2086
            "$2" as-user ${ways[$way]} >>"/tmp/$2-$way" 2> >(grep -v 'interface for IPv6' >&2)
        done
    done
    for way in "${@:3}"; do
        jq -s . "/tmp/$2-$way" >"/out/network-$2-$way.json"
    done
}

median() {
    jq 'sort[length / 2 | floor]' "/out/network-$1-$2.json"
}

for direction in upload download; do
    rounds 7 $direction direct pasta gate
    for way in direct pasta gate; do
        report "one stream, $direction, $way" "$(median $direction $way)" Gbit/s
    done
    report '  gate / pasta' "$(calculate "$(median $direction gate) / $(median $direction pasta)")" x at-least 1.0
done

rounds 31 connection direct pasta gate rules
for way in direct pasta gate; do
    report "a new connection, $way" "$(median connection $way)" ms
done
report '  gate - direct' "$(calculate "$(median connection gate) - $(median connection direct)")" ms at-most 0.5
report '  with 10,000 rules / without' "$(calculate "$(median connection rules) / $(median connection gate)")" x \
    at-most 1.15

coproc holder { as-user agent-sandbox -q net-load hold good.test 7002 2000; }
read -r _ <&"${holder[0]}"
report "the gate's memory with 2,000 open connections" \
    "$(awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$(gate_pid)/status")" MB at-most 64
