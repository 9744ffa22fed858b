# What the key broker adds to the first byte of an answer on a warm connection, and to the launch.

umount /opt/lab/cache
# shellcheck source=test/lab/network.bash
source /src/test/lab/network.bash
link_remote
make_remote_files
cat "$HOSTS_DIR"/{cert,key}.pem >/tmp/pem
export SSL_CERT_FILE=$HOSTS_DIR/cert.pem ANTHROPIC_API_KEY=made-up-key ANTHROPIC_BASE_URL=https://192.0.2.10:9443
ip netns exec remote mock-upstream 192.0.2.10 9443 $ANTHROPIC_API_KEY /tmp /tmp/pem &
until [[ -e /tmp/requests ]]; do sleep 0.1; done

first_byte_ms() {
    as-user "$@" sh -c 'curl -sS -w "%{stderr}%{time_starttransfer}\n" -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/[1-501]"' \
        2>&1 >/dev/null | jq -s 'sort | .[length / 2 | floor] * 1000'
}

direct=$(first_byte_ms)
brokered=$(first_byte_ms agent-sandbox -q --agent claude)
report 'first byte, direct' "$direct" ms
report 'added by the key broker' "$(calculate "$brokered - $direct")" ms at-most 2

compare keys -n off 'agent-sandbox --agent claude --set KEY_BROKER=off true' -n on 'agent-sandbox --agent claude true'
report 'launch with it / without' "$(calculate "$(turn_ms keys on) / $(turn_ms keys off)")" x at-most 1.05
