# An intercepted download beside a direct one, the key broker's memory during an upload, and the cost to a launch.

umount /opt/lab/cache
# shellcheck source=test/lab/network.bash
source /src/test/lab/network.bash
link_remote
make_remote_files
cat "$HOSTS_DIR"/{cert,key}.pem >/tmp/pem
echo '192.0.2.10 good.test' >>/etc/hosts
export SSL_CERT_FILE=$HOSTS_DIR/cert.pem LAB_TOKEN=made-up-real-key-123456
url=https://good.test:9443
echo "$LAB_TOKEN" >/tmp/key
ip netns exec remote mock-service 192.0.2.10 9443 /tmp /tmp/pem &
until [[ -e /tmp/requests ]]; do sleep 0.1; done
printf '%s\n' 'CREDENTIALS = lab' '[credential lab]' 'SOURCE_VARIABLES = LAB_TOKEN' 'INTERCEPT_HOSTS = good.test:9443' \
    >/etc/lab-route.ini
jail=(agent-sandbox -q --config /etc/lab-route.ini)
# shellcheck disable=SC2016
curl='curl -sSf -H "Authorization: Bearer $LAB_TOKEN"'

# bytes_a_second FILE [PREFIX...]
bytes_a_second() {
    as-user "${@:2}" sh -c "$curl -o $1 -w '%{speed_download}' '$url/megabytes?1000'"
    as-user rm -f download
}

# downloads FILE: seven pairs, each intercepted and then direct.
downloads() {
    for _ in 1 2 3 4 5 6 7; do
        echo "[$(bytes_a_second "$1" "${jail[@]}"), $(bytes_a_second "$1")]"
    done >/tmp/pairs
    report "direct download to $1" "$(jq -s 'map(.[1]) | sort | .[3] / 1e6' /tmp/pairs)" MB/s
}

downloads download
report 'intercepted / direct' "$(median_ratio </tmp/pairs)" x at-least 0.6
# With nothing to do but TLS, twice as much of it on the same cores cannot be more than half as fast.
downloads /dev/null
report 'intercepted / direct, discarding the bytes' "$(median_ratio </tmp/pairs)" x

as-user "${jail[@]}" sh -c "head -c 1G /dev/zero | $curl -T - $url/ >answer; until [ -e go ]; do sleep 0.1; done" &
for _ in $(seq 1200); do
    [[ -s answer ]] || sleep 0.1
done
grep -q "served $((1 << 30)) bytes" answer
report 'key broker, peak memory in a 1 GB upload' \
    "$(awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$(pgrep -u tester -x key-broker)/status")" MB at-most 32
touch go
wait $!

compare interception -n off 'agent-sandbox -q true' -n on "${jail[*]} true"
report 'added to a launch that intercepts' "$(calculate "$(turn_ms interception on) - $(turn_ms interception off)")" ms
