# A Bash no-op through the service against a plain launch, and 10,000 requests at concurrency 32.

umount /opt/lab/cache
data=/home/tester/.local/state/agent-sandbox/serve
as-user agent-sandbox-ctl serve --concurrency 32 --rate 100000 2>/dev/null &
service=$!
until [[ -S $data/socket ]]; do sleep 0.1; done

# requests COUNT [CURL_ARG...]: a line for each, with its status and seconds.
requests() {
    {
        curl -sS --no-progress-meter --unix-socket $data/socket -H "X-API-Key: $(<$data/keys)" "${@:2}" \
            -d '{"language": "bash", "code": ":"}' -w '%{stderr}%{http_code} %{time_total}\n' \
            "http://service/execute?[1-$1]" >/dev/null
    } 2>&1
}

for turn in $(seq "${LAB_TURNS:-20}"); do
    requests 10 | cut -d' ' -f2 >>/tmp/served
    measure "plain-$turn" --warmup 1 --runs 10 'agent-sandbox bash -c :'
    jq '.results[0].times[]' "/out/plain-$turn.json" >>/tmp/plain
    rm "/out/plain-$turn.json"
done
median() {
    jq -s 'sort | .[length / 2] * 1000' "$1"
}
report 'a Bash no-op through the service' "$(median /tmp/served)" ms
report '  / a plain launch' "$(calculate "$(median /tmp/served) / $(median /tmp/plain)")" x at-most 1.3

held() {
    echo "$(find /proc/$service/fd -mindepth 1 | wc -l) $(awk '/RssAnon/ { print $2 }' /proc/$service/status)"
}
requests 1000 --parallel --parallel-max 32 --parallel-immediate >/dev/null
sleep 2
read -r descriptors memory < <(held)
rows=$(sqlite3 $data/history.sqlite 'SELECT count(*) FROM executions')
began=$SECONDS
requests 10000 --parallel --parallel-max 32 --parallel-immediate >/tmp/load
report '10,000 requests at concurrency 32' $((10000 / (SECONDS - began))) 'a second'
sleep 2
read -r descriptors_after memory_after < <(held)
report '  failed' $((10000 - $(grep -c ^200 /tmp/load))) requests at-most 0
report '  audit rows missing' \
    $((rows + 10000 - $(sqlite3 $data/history.sqlite "SELECT count(*) FROM executions WHERE status = 'success' AND exit_code = 0"))) rows at-most 0
report '  descriptors gained' $((descriptors_after - descriptors)) descriptors at-most 0
report '  memory gained' $((memory_after - memory)) KiB at-most 4096
report '  directories left' "$(find /tmp/agent-sandbox-* -mindepth 1 -maxdepth 1 -name '[0-9]*' -type d | wc -l)" directories at-most 0
report '  processes left' $(($(pgrep -c -u tester) - 1)) processes at-most 0
kill $service
