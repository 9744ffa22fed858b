# bats file_tags=slow
# seconds: 40
# shellcheck disable=SC2016,SC2086
# The routes that keep claude's, codex's and gemini's OAuth tokens outside the jail.

load ../lab/providers
load ../lab/checks

declare -gA API=([claude]=api.anthropic.com [codex]=chatgpt.com [gemini]=cloudcode-pa.googleapis.com)

# searched_turn AGENT [PREFIX...]: leaves in $output where the tokens were while the agent's shell command ran.
searched_turn() {
    echo "touch ready; timeout 90 sh -c 'until [ -e go ]; do sleep 0.1; done'" >$PROVIDERS/command
    background as-user "${@:2}" ${TURN[$1]} </dev/null &>"$BATS_TEST_TMPDIR/said"
    local launcher=$! enter
    WAIT_SECONDS=90 wait_for test -e ready || fail "$(<"$BATS_TEST_TMPDIR/said")"
    enter=$(pgrep -o -u tester -x enter)
    output=$(for token in access refresh identity; do search-jail real-$token-$1 $enter; done | sort -u)
    touch go
    wait $launcher
    rm ready go $PROVIDERS/command
    grep -q "$FINISHED" "$BATS_TEST_TMPDIR/said"
}

# An expired token is refreshed outside, once. Then the provider refuses the new one, and later the agent runs unjailed.
works_with_no_token_inside() {
    with_routes
    log_in $1 1 -60
    searched_turn $1 agent-sandbox -q --set KEY_BROKER=required
    [[ $output == searched && $(refreshes) == 200 && $(model_credentials) == "${API[$1]} real-access-$1-2" ]]
    run ! grep 'agent-sandbox:' "$BATS_TEST_TMPDIR/said"
    jq -es "any(.credential == \"$1-login\" and .status == 200) and all(.decision != \"denied\" or .event != \"credential\")" "$(run_log)"
    run ! grep -rE "real-(access|refresh|identity|key)" "$STATE"
    echo 3 >$PROVIDERS/oldest
    turn $1 agent-sandbox -q
    [[ $(refreshes) == 200 && $(model_credentials) == "${API[$1]} real-access-$1-3" ]]
    [[ $(stat -c %a "${LOGIN[$1]}") == 600 ]]
    turn $1
    [[ -z $(refreshes) && $(model_credentials) == "${API[$1]} real-access-$1-3" ]]
    # The saved refresh token works outside too. gemini does not refresh after a 401, and its token is not replaced.
    [[ $1 != gemini ]] || return 0
    echo 4 >$PROVIDERS/oldest
    turn $1
    [[ $(refreshes) == 200 && $(model_credentials) == "${API[$1]} real-access-$1-4" ]]
}

@test "claude works on its subscription, with no token in the jail" {
    works_with_no_token_inside claude
}

@test "codex works on its subscription, with no token in the jail" {
    works_with_no_token_inside codex
}

# bats test_tags=matrix
@test "gemini works on its subscription, with no token in the jail" {
    works_with_no_token_inside gemini
}

@test "the routes are off by default, and then the same search finds the tokens" {
    log_in claude
    searched_turn claude agent-sandbox -q
    says memory .credentials.json
    grep -q 'CREDENTIALS += claude-login' "$BATS_TEST_TMPDIR/said"
    is_rejected --agent claude --set KEY_BROKER=required
    says 'CREDENTIALS += claude-login'
}

# start_turn AGENT [PREFIX...]
start_turn() {
    background as-user "${@:2}" ${TURN[$1]} </dev/null &>>"$BATS_TEST_TMPDIR/said"
    turns+=($!)
}

# The first turn's refresh gets no answer until finish_turns.
start_refreshing() {
    with_routes
    log_in $1 1 -60
    touch $PROVIDERS/hold
    start_turn "$@"
    WAIT_SECONDS=90 wait_for test -e $PROVIDERS/refreshing
}

# helpers_run COUNT: each has two processes.
helpers_run() {
    (($(pgrep -c -u tester -x login) >= 2 * $1))
}

finish_turns() {
    rm $PROVIDERS/hold
    for pid in "${turns[@]}"; do
        wait $pid || fail "$(<"$BATS_TEST_TMPDIR/said")"
    done
    [[ $(refreshes) == "$2" && $(model_credentials) == "${API[$1]} real-access-$1-2" ]]
    grep -q real-refresh-$1-2 "${LOGIN[$1]}"
}

@test "claude in two jails and outside refreshes once" {
    start_refreshing claude agent-sandbox -q
    start_turn claude
    start_turn claude agent-sandbox -q
    wait_for helpers_run 2
    finish_turns claude 200
}

@test "a jail waits for the refresh of a claude outside" {
    start_refreshing claude
    start_turn claude agent-sandbox -q
    wait_for helpers_run 1
    finish_turns claude 200
}

@test "codex in two jails refreshes once" {
    start_refreshing codex agent-sandbox -q
    start_turn codex agent-sandbox -q
    wait_for helpers_run 2
    finish_turns codex 200
}

@test "codex outside refreshes without its lock, and a jail that loses the race takes its tokens" {
    start_refreshing codex
    start_turn codex agent-sandbox -q
    wait_for grep -q '"status": 400' $PROVIDERS/requests
    finish_turns codex '400 200'
}

# The model asks for nothing more once a request carries a result, so the command runs once.
@test "codex resumes outside what it began with the route, and the reverse" {
    with_routes
    log_in codex
    echo 'echo ran >>count' >$PROVIDERS/command
    turn codex agent-sandbox -q
    TURN[codex]="${TURN[codex]% go} resume --last go"
    turn codex
    turn codex agent-sandbox -q
    [[ $(<count) == ran ]]
}
