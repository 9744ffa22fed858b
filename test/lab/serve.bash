# For suites on the execution service: `load ../lab/serve`.

DATA=$STATE/serve
SERVE_FILES=$PREFIX/share/agent-sandbox/serve

# serve [OPTION...]: leaves its id in $SERVICE, and its first key in $API_KEY.
serve() {
    SERVICE_LOG=$BATS_TEST_TMPDIR/service
    : >"$SERVICE_LOG"
    background as-user agent-sandbox-ctl serve "$@" &>"$SERVICE_LOG"
    SERVICE=$!
    wait_for eval "grep -q 'serving on' $SERVICE_LOG || gone $SERVICE"
    ! gone $SERVICE || fail "$(<"$SERVICE_LOG")"
    API_KEY=$(head -n 1 "$DATA/keys")
}

# http PATH [CURL_ARG...]
http() {
    curl -sSN -m 100 --unix-socket "$DATA/socket" -H "X-API-Key: $API_KEY" "${@:2}" "http://service$1" 3>&- 4>&-
}

# ask STATUS METHOD PATH [CURL_ARG...]: the answer has that status and fits the OpenAPI file. It is left in $output.
ask() {
    local answer
    answer=$(http "$3" -X "$2" -w '%{http_code}' "${@:4}")
    output=${answer%???}
    [[ ${answer: -3} == "$1" ]] || fail "status ${answer: -3}: ${output:0:2000}" || return
    check-reply "$SERVE_FILES/openapi.json" "$2" "$3" "$1" <<<"$output"
}

# order LANGUAGE CODE [MORE_JSON_FIELDS]
order() {
    jq -nc --arg language "$1" --arg code "$2" "{\$language, \$code, ${3-}}"
}

# execute STATUS LANGUAGE CODE [MORE_JSON_FIELDS]
execute() {
    ask "$1" POST /execute -d "$(order "${@:2}")"
}

# answer_has JQ_CONDITION
answer_has() {
    jq -e "$1" <<<"$output" >/dev/null || fail "not $1: ${output:0:2000}"
}

running_count_is() {
    [[ $(http '/executions?status=running' | jq length) == "$1" ]]
}

no_jail_runs() {
    ! pgrep -u tester -r R,S,D,T -x 'enter|sleep|yes' >/dev/null
}

# postgres start|stop: Debian's server, on a socket of the user's.
postgres() {
    local programs=(/usr/lib/postgresql/*/bin) data=$SCRATCH/postgres
    DATABASE="postgresql:///postgres?host=$SCRATCH"
    if [[ ! -d $data ]]; then
        as_user "${programs[-1]}/initdb" --no-sync -A trust -E UTF8 "$data" >/dev/null
        defer eval 'postgres stop &>/dev/null || true'
    fi
    as_user "${programs[-1]}/pg_ctl" -s -w -D "$data" -l "$SCRATCH/postgres.log" -o "-h '' -k $SCRATCH" "$1"
}
