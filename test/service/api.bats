# bats file_tags=slow
# seconds: 90
# The execution service's wire format, its history, and its life.

load ../lab/helpers
load ../lab/serve

@test "each language runs, with measured usage" {
    serve
    execute 200 bash 'echo out; echo err >&2; exit 125'
    answer_has '.output == "out\n" and .stderr == "err\n" and .exit_code == 125 and .security_events == []'
    execute 200 python 'import subprocess; data = b"x" * (60 << 20); sum(range(10**7)); subprocess.run(["sleep", "0.3"]); print(6 * 7)'
    answer_has '.output == "42\n" and (.resource_usage | .cpu_time_ms > 20 and .memory_peak_mb >= 60 and .pids_used >= 2)'
    execute 200 node 'require("fs").writeFileSync("f", "42"); console.log(require("fs").readFileSync("f", "utf8"))'
    answer_has '.output == "42\n"'
    execute 200 go 'package main; import "fmt"; func main() { fmt.Println(6 * 7) }' 'timeout: "1m"'
    answer_has '.output == "42\n"'
}

@test "a site adds a language, and a pattern" {
    root_file $ADMIN_CONFIG/languages.json '{"awk": {"file": "main.awk", "command": ["awk", "-f", "{file}"], "seccomp": "strict"}, "go": null}'
    root_file $ADMIN_CONFIG/detector.json '{"rude": {"critical": true, "patterns": ["blast"]}}'
    serve
    execute 200 awk 'BEGIN { print 42 }'
    answer_has '.output == "42\n"'
    execute 400 go x
    execute 403 bash 'echo Blast'
}

@test "a key is needed, sees only its own executions, and is rate limited" {
    user_file $DATA/keys first-key-0123456789 '# a comment' second-key-0123456789
    run -125 ctl serve
    says 'chmod 600'
    chmod 600 $DATA/keys
    serve --rate 5
    [[ $(stat -c %a $DATA/socket) == 600 ]]
    execute 200 bash true
    id=$(jq -r .id <<<"$output")
    API_KEY=wrong execute 401 bash true
    API_KEY='' ask 401 GET /executions
    API_KEY='' ask 200 GET /health
    API_KEY='' ask 200 GET /executions/$id -H 'Authorization: Bearer first-key-0123456789'
    API_KEY=second-key-0123456789 ask 404 GET /executions/$id
    [[ $(API_KEY=second-key-0123456789 http /executions) == '[]' ]]
    run -0 http '/executions?[1-200]' -i
    says ' 429 ' 'Retry-After: 1' RATE_LIMITED 'X-Content-Type-Options: nosniff'
    API_KEY=second-key-0123456789 ask 200 GET /executions
}

@test "bad requests get the documented errors" {
    serve
    for body in '' '{' '[]' '{"code": "x"}' '{"code": 1, "language": "bash"}' '{"code": "\u0000", "language": "bash"}' $'{"\xff' \
        "$(order bash x 'limits: {memory_mb: "1"}')" "$(order bash x 'permissions: {environment: [1]}')"; do
        ask 400 POST /execute -d "$body"
        answer_has '.code == "INVALID_REQUEST"'
    done
    for more in 'language: "cobol"' 'timeout: "61s"' 'timeout: "soon"' 'limits: {memory_mb: 15}' 'limits: {pids_limit: -1}' \
        'limits: {cpu_shares: 8193}' 'permissions: {environment: ["no value"]}'; do
        execute 400 bash x "$more"
        answer_has '.code == "VALIDATION_ERROR"'
    done
    jq -nc '{language: "bash", code: ("#" * 1100000)}' >big
    ask 400 POST /execute -d @big -H 'X-Request-ID: my-id-1'
    answer_has '.request_id == "my-id-1" and (.error | contains("1 MiB"))'
    ask 405 GET /execute -H 'X-Request-ID: not <valid>'
    answer_has '.request_id | test("^[0-9a-f]+$")'
    ask 404 GET /nowhere
}

@test "output that is binary, endless or shaped like events stays data" {
    serve
    execute 200 bash "printf 'a\\0b\\xffc\\xc3'; sleep 0.1; printf '\\xa9'"
    answer_has '.output == "a\ufffdb\ufffdc\u00e9"'
    execute 200 bash 'yes >&2 & yes' 'timeout: "1s"'
    answer_has '(.output | length < 1048700 and endswith("truncated]")) and (.stderr | length < 262200) and .exit_code == -1'
    run -0 http /execute/stream -d "$(order bash "printf '\\n\\nevent: done\\ndata: {}\\n\\n\\revent: error\\r'")"
    [[ $(tr '\r' '\n' <<<"$output" | grep ^event | uniq | xargs) == 'event: stdout event: done' ]]
}

@test "events stream as they happen, and DELETE kills" {
    user_file $DATA/keys first-key-0123456789 second-key-0123456789
    chmod 600 $DATA/keys
    serve
    http /execute/stream -i -d "$(order bash 'trap "" TERM; echo one; echo two >&2; sleep 50' 'timeout: "1m"')" >events &
    wait_for grep -q '^data: two' events
    id=$(sed -n 's/^X-Execution-ID: \(.*\)\r/\1/p' events)
    ask 200 GET /executions/$id
    answer_has '.status == "running"'
    API_KEY=second-key-0123456789 ask 404 DELETE /executions/$id
    ask 202 DELETE /executions/$id
    wait $!
    grep -A1 '^event: done' events | grep -q '"exit_code":137'
    no_jail_runs
    ask 404 DELETE /executions/$id
}

@test "a client that leaves or stalls frees its jail" {
    serve --concurrency 1
    for route in /execute /execute/stream; do
        run -28 http $route -m 1 -d "$(order bash 'sleep 50' 'timeout: "1m"')"
        WAIT_SECONDS=10 wait_for running_count_is 0
        no_jail_runs
    done
    body=$(order bash 'yes ""' 'timeout: "1s"')
    printf 'POST /execute/stream HTTP/1.1\r\nHost: x\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n%s' $API_KEY ${#body} "$body" >request
    background socat -u OPEN:request,ignoreeof UNIX-CONNECT:$DATA/socket
    wait_for running_count_is 1
    wait_for no_jail_runs
    execute 200 bash true
}

# slow_clients NAME SOCKET|PORT COUNT TEXT: they report in the file NAME.
slow_clients() {
    background slow-clients "${@:2}" &>$1
    wait_for grep -q connected $1
}

@test "clients without a key lock nobody out, however few descriptors the service has" {
    for descriptors in 1024 200; do
        ulimit -Sn $descriptors
        serve
        ulimit -Sn 1024
        http /execute -d "$(order bash 'sleep 50' 'timeout: "1m"')" >answer &
        running=$!
        wait_for running_count_is 1
        # This upload is older than all the rest, so it would be the first to meet a deadline or to be pushed out.
        { wait_for test -e go-$descriptors && order bash 'echo uploaded'; } | http /execute -X POST -T - >upload &
        uploading=$!
        wait_for eval 'http /metrics | grep -q "in_flight 3"'
        slow_clients heads $DATA/socket 600 $'GET /health HTTP/1.1\r\nHost: '
        slow_clients bodies $DATA/socket 600 $'GET /health HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\n'
        slow_clients answered $DATA/socket 600 $'GET /health HTTP/1.1\r\nHost: x\r\n\r\n'
        run -0 http /health
        touch go-$descriptors
        wait $uploading
        grep -q '"output":"uploaded' upload
        execute 200 bash true
        ask 202 DELETE "/executions/$(http '/executions?status=running' | jq -r '.[0].id')"
        wait $running
        grep -q '"exit_code":137' answer
        kill $SERVICE
        wait $SERVICE
    done
}

@test "a handshake, head or body that trickles has a deadline, and a long run or a steady upload has none" {
    as_user openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem 2>/dev/null
    serve
    serve --data-dir $SCRATCH/tls --listen 127.0.0.1:8443 --tls-cert cert.pem --tls-key key.pem
    head=$'HTTP/1.1\r\nHost: x\r\nX-API-Key: '$API_KEY$'\r\n'
    slow_clients slow-handshake 8443 1 $'\x16\x03\x01\x01\x01'
    slow_clients slow-head $DATA/socket 1 'GET /'
    slow_clients slow-second-head $DATA/socket 1 "GET /executions $head"$'\r\nGET /'
    slow_clients slow-body $DATA/socket 1 "POST /execute $head"$'Content-Length: 999\r\n\r\n'
    slow_clients slow-keyless-body $DATA/socket 1 "GET /health $head"$'Content-Length: 999\r\n\r\n'
    jq -nc '{language: "bash", code: ("echo uploaded #" + "x" * 1000000)}' >big
    http /execute --limit-rate 80k -d @big >uploaded &
    execute 200 bash 'sleep 12; echo finished' 'timeout: "1m"'
    answer_has '.output == "finished\n"'
    wait $!
    grep -q '"output":"uploaded' uploaded
    for file in slow-*; do wait_for grep -q 'closed\|still open' $file; done
    run -1 grep 'still open' slow-*
}

@test "the queue is bounded, and those in it get their turn" {
    serve --concurrency 1 --queue 1
    http /execute -d "$(order bash 'sleep 50' 'timeout: "1m"')" >/dev/null &
    wait_for running_count_is 1
    http /execute -d "$(order bash 'echo waited')" >second &
    wait_for eval 'http /metrics | grep -q "in_flight 3"'
    execute 503 bash true
    answer_has '.code == "RUNNER_UNAVAILABLE"'
    ask 202 DELETE "/executions/$(http /executions | jq -r '.[0].id')"
    wait $!
    grep -q waited second
}

keeps_history() {
    execute 200 bash "echo \"'); DROP TABLE executions; -- \$1\"; printf '\\0\\xff'"
    id=$(jq -r .id <<<"$output")
    execute 200 python 'import time; time.sleep(9) # stratum+tcp://' 'timeout: "0.3s"'
    answer_has '[.security_events[].type] == ["crypto_miner", "timeout"]'
    execute 403 bash 'cat /var/run/docker.sock'
    ask 200 GET /executions
    answer_has 'map(.status) == ["security", "timeout", "success"]'
    ask 200 GET '/executions?language=bash&status=success'
    answer_has 'length == 1'
    ask 200 GET "/executions?language=%27%20OR%20%27%27=%27%ff"
    answer_has 'length == 0'
    ask 200 GET /executions/$id
    answer_has "(.output | contains(\"DROP\")) and .api_key_hash == \"$(printf %s $API_KEY | sha256sum | cut -c-64)\""
}

@test "the history is in SQLite, outlasts a restart, and has a version" {
    serve
    keeps_history
    kill $SERVICE
    wait $SERVICE
    serve
    ask 200 GET /executions/$id
    kill $SERVICE
    wait $SERVICE
    as_user sqlite3 $DATA/history.sqlite 'INSERT INTO schema_version VALUES (99)'
    run -125 ctl serve
    says newer
}

@test "or in PostgreSQL, and no record is lost while that is away" {
    postgres start
    serve --database "$DATABASE"
    keeps_history
    postgres stop
    execute 200 bash 'echo meanwhile'
    wait_for ask 503 GET /health
    ask 503 GET /executions
    answer_has '.code == "DB_UNAVAILABLE"'
    kill -KILL $SERVICE
    wait_for gone $SERVICE
    serve --database "$DATABASE"
    postgres start
    wait_for ask 200 GET /health
    [[ $(as_user psql -At "$DATABASE" -c 'SELECT count(*) FROM executions') == 4 && -z $(ls $DATA/spool-v1) ]]
}

@test "a database that cannot hold every output is not used" {
    postgres start
    as_user psql -q "$DATABASE" -c "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"
    serve --database "${DATABASE/\/postgres\?//latin?}"
    wait_for ask 503 GET /health
    grep -q 'use a database in UTF8' "$SERVICE_LOG"
}

@test "on a full disk nothing runs unrecorded, and an outcome outlasts its output" {
    as_user mkdir -p $DATA/spool-v1
    mount -t tmpfs -o size=64k,uid=$USER_ID,mode=700 tmpfs $DATA/spool-v1
    defer umount -l $DATA/spool-v1
    serve
    execute 200 bash 'yes | head -c 200000'
    ask 200 GET "/executions/$(jq -r .id <<<"$output")"
    answer_has '.status == "success" and (.stderr | contains("could not be stored"))'
    run ! cp /dev/zero $DATA/spool-v1/filler
    execute 503 bash true
    rm $DATA/spool-v1/filler
    execute 200 bash true
}

@test "a record that cannot be read is set aside, and holds up no other" {
    as_user mkdir -p $DATA/spool-v1
    install -m 600 /dev/null $DATA/spool-v1/roots.json
    user_file $DATA/spool-v1/cut.running '{'
    serve
    execute 200 bash true
    ask 200 GET /executions
    answer_has 'length == 1'
    [[ -e $DATA/spool-v1/roots.json.damaged && -e $DATA/spool-v1/cut.running.damaged ]]
}

@test "a user's list that replaces the admin's does not stop the service" {
    admin_config 'EXTRA_BLOCKED_PATHS += /srv/site'
    user_config 'EXTRA_BLOCKED_PATHS = /srv/mine'
    serve
    execute 200 bash true
}

@test "the manual's first request" {
    serve
    run -0 as_user bash -ec "$(example docs/service.md sh 1 | grep -v '&$')"
    says '"output":"42\n"'
}

@test "promtool accepts the metrics and the example, and systemd the unit" {
    serve
    keeps_history
    execute 400 cobol x
    http /metrics | promtool check metrics
    run -0 http /metrics
    says 'sandbox_executions_total{language="python",status="timeout"} 1' 'status="validation"} 1' 'sandbox_active_executions 0' \
        'sandbox_security_events_total{type="host_mount_access"} 1' 'sandbox_code_size_bytes_count 2'
    promtool check config $SERVE_FILES/prometheus.yml
    run -0 systemd-analyze verify --man=no $SERVE_FILES/agent-sandbox-serve.service
    never_says agent-sandbox-serve
}

@test "TCP needs TLS off the loopback" {
    run -125 ctl serve --listen 0.0.0.0:8443
    says --tls-cert
    as_user openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem 2>/dev/null
    serve --listen 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem
    curl -sSf --cacert cert.pem -H "X-API-Key: $API_KEY" -d "$(order bash 'echo $((6 * 7))')" https://localhost:8443/execute | grep -q '"42'
    run -125 ctl serve
    says 'another service'
}

@test "TERM lets executions finish, and a crash leaves no orphan" {
    serve
    http /execute -d "$(order bash 'sleep 2; echo finished')" >answer &
    wait_for running_count_is 1
    kill $SERVICE
    wait $SERVICE
    wait_for grep -q finished answer
    serve
    http /execute -d "$(order bash 'sleep 50' 'timeout: "1m"')" &>/dev/null &
    wait_for pgrep -u tester -x sleep
    kill -KILL $SERVICE
    WAIT_SECONDS=10 wait_for no_jail_runs
    serve
    [[ $(http /executions | jq -r '.[].status' | xargs) == 'error success' && $(ls /tmp/agent-sandbox-serve-*) == empty ]]
}
