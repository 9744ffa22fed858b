# For changing a running jail: `load ../lab/live`.

# obedient_jail [OPTION...]: a jail that runs each order, and leaves its output and status in `result`. These files are
# in the project, or in $ORDERS if that is set.
obedient_jail() {
    local dir=${ORDERS:-$PROJECT}
    as_user mkdir -p "$dir"
    as_user mkfifo "$dir/orders"
    background as-user agent-sandbox -q ${ORDERS:+--rw "$ORDERS"} "$@" bash -c 'while :; do
        bash -c "$(<"$0/orders")" &>"$0/partial"; echo "status $?" >>"$0/partial"; mv "$0/partial" "$0/result"; done' "$dir"
    OBEDIENT_PID=$!
    order true
    outcome
}

order() {
    rm -f "${ORDERS:-$PROJECT}/result"
    echo "$1" | as_user timeout 60 tee "${ORDERS:-$PROJECT}/orders" >/dev/null
}

outcome() {
    wait_for test -e "${ORDERS:-$PROJECT}/result"
    output=$(<"${ORDERS:-$PROJECT}/result")
}

# obeys SCRIPT [TEXT...]: it succeeds in that jail, and prints each.
obeys() {
    order "$1"
    outcome
    says 'status 0' "${@:2}"
}

# cannot SCRIPT TEXT...: it fails in that jail, and prints each.
cannot() {
    order "$1"
    outcome
    never_says 'status 0'
    says "${@:2}"
}

end_obedient_jail() {
    ctl stop
    wait "$OBEDIENT_PID" || true
    rm -f "${ORDERS:-$PROJECT}/orders"
}

# Whether `agent-sandbox-ctl watch` waits for an answer in the terminal.
is_asking() {
    screen_text | grep . | tail -n 1 | grep -q 'or \[n\]o? *$'
}
