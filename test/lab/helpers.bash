# What every suite loads: `load ../lab/helpers`. A suite with its own setup or teardown calls lab_setup or lab_teardown.

bats_require_minimum_version 1.8.0
[[ ${LAB-} == /opt/lab ]] || { echo "Suites rewrite /etc and /home: run them with test/lab/run." >&2 && exit 1; }

PREFIX=/opt/agent-sandbox
LIBEXEC=$PREFIX/libexec/agent-sandbox
USER_HOME=/home/tester
USER_ID=2001
PROJECT=$USER_HOME/project
USER_CONFIG=$USER_HOME/.config/agent-sandbox
ADMIN_CONFIG=/etc/agent-sandbox
STATE=$USER_HOME/.local/state/agent-sandbox
RUNTIME=/tmp/agent-sandbox-$USER_ID
SCRATCH=/scratch/tester
: "${BATS_TEST_TIMEOUT:=${LAB_TIMEOUT:-180}}"

setup() {
    lab_setup
}

teardown() {
    lab_teardown
}

# An empty home, scratch directory and project (the working directory), and no configuration.
lab_setup() {
    local user
    cd /
    rm -rf "$ADMIN_CONFIG" /tmp/agent-sandbox-* /{home,scratch}/{tester,other}
    for user in tester other; do
        install -d -m 700 -o $user -g $user /{home,scratch}/$user
    done
    install -d -o tester -g tester "$PROJECT"
    cd "$PROJECT" || return
    lab_children=()
    lab_deferred=()
}

lab_teardown() {
    local i
    if [[ -S $BATS_TEST_TMPDIR/tmux ]]; then
        [[ -n ${BATS_TEST_COMPLETED-} ]] || screen_text || true
        # The shell saves its history as it ends.
        if i=$(terminal display -p '#{pane_pid}' 2>/dev/null) && terminal kill-server; then wait_for gone "$i" || true; fi
    fi
    for i in "${lab_children[@]}"; do
        if kill -KILL "$i" 2>/dev/null; then wait "$i" 2>/dev/null || true; fi
    done
    cd /
    for ((i = ${#lab_deferred[@]} - 1; i >= 0; i--)); do
        eval "${lab_deferred[i]}"
    done
}

# defer COMMAND...: runs at the end of the test, latest first.
defer() {
    lab_deferred+=("$(printf '%q ' "$@")")
}

# background PROGRAM...: starts it, leaves its id in $!, and kills it at the end of the test.
background() {
    "$@" 3>&- 4>&- &
    lab_children+=($!)
}

## Running things. Descriptors 3 and 4 are bats's own.

as_user() {
    as-user "$@" 3>&- 4>&-
}

as_other() {
    as_user -u other "$@"
}

# jail [OPTION...] COMMAND...
jail() {
    as_user agent-sandbox --quiet "$@"
}

ctl() {
    as_user agent-sandbox-ctl "$@"
}

run_logs() {
    find "$STATE/runs" -name log.jsonl 2>/dev/null | sort
}

# run_inside [OPTION...] COMMAND...: as `run jail`, with any status, but the jail must start. The run's log proves that.
run_inside() {
    local before
    before=$(run_logs)
    run jail "$@"
    comm -13 <(echo "$before") <(run_logs) | xargs -r jq -c 'select(.event == "exit" and .started) | .status' |
        grep -qx "$status" || fail "the jail did not start, status $status"
}

# fails_inside REASON [OPTION...] COMMAND...: the jail starts, and the command fails in it and says REASON.
fails_inside() {
    [[ -n $1 ]] || fail "fails_inside needs a reason" || return
    run_inside "${@:2}" || return
    ((status != 0)) || fail "should fail: ${*:2}" || return
    says "$1"
}

## Files. Each takes its lines as arguments, or with none from standard input, and makes the parent directories.

root_file() {
    mkdir -p "$(dirname "$1")"
    if (($# > 1)); then printf '%s\n' "${@:2}"; else cat; fi >"$1"
}

user_file() {
    as_user mkdir -p "$(dirname "$1")"
    if (($# > 1)); then printf '%s\n' "${@:2}"; else cat; fi | as_user tee "$1" >/dev/null
}

user_script() {
    user_file "$1" '#!/bin/bash' "${@:2}"
    chmod 755 "$1"
}

admin_config() {
    root_file "$ADMIN_CONFIG/sandbox.ini" "$@"
}

user_config() {
    user_file "$USER_CONFIG/sandbox.ini" "$@"
}

# The JSON Lines log of the latest run.
run_log() {
    find "$STATE/runs" -name log.jsonl -printf '%T@ %p\n' | sort -n | tail -n 1 | cut -d' ' -f2-
}

## Conditions

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# wait_for COMMAND...: until it succeeds, for at most WAIT_SECONDS (30).
wait_for() {
    local deadline=$((SECONDS + ${WAIT_SECONDS:-30}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.05
    done
}

# listening PORT: in the lab's own network namespace.
listening() {
    [[ -n $(ss -Hltn "sport = :$1") ]]
}

# gone PID: a zombie counts as gone.
gone() {
    [[ $(ps -o stat= -p "$1") != [!Z]* ]]
}

# says TEXT...: the output of the last `run` holds each.
says() {
    local text
    for text; do
        [[ $output == *"$text"* ]] || fail "expected: $text" || return
    done
}

never_says() {
    local text
    for text; do
        [[ $output != *"$text"* ]] || fail "not expected: $text" || return
    done
}

## Needs. Under CI the runner counts a skip as a failure.

require() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# use_tool NAME...: puts tools from test/lab/tools on PATH.
use_tool() {
    local name
    for name; do
        [[ -d $LAB/tools/$name ]] || skip "$name is not installed: test/lab/provide tools"
        PATH=$LAB/tools/$name/bin:$PATH
    done
}

require_real_root() {
    grep -q ' 4294967295$' /proc/self/uid_map || skip "needs real root, not a user namespace"
}

## A real terminal

terminal() {
    tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@" 3>&- 4>&-
}

# An interactive bash of the user's in a 120x40 pty, with the prompt "outside$ ".
open_terminal() {
    # shellcheck disable=SC2016
    terminal new-session -d -x 120 -y 40 -c "$PWD" \
        'chown tester "$(tty)"; exec as-user env -u TMUX -u TMUX_PANE PS1="outside$ " bash --norc --noprofile'
    wait_for_screen '^outside\$'
}

type_line() {
    terminal send-keys -l -- "$1"
    terminal send-keys Enter
}

# press KEY...: in tmux's spelling, such as C-c.
press() {
    terminal send-keys "$@"
}

screen_text() {
    terminal capture-pane -p -J -S -
}

screen_has() {
    grep -qE -- "$1" <<<"$(screen_text)"
}

# wait_for_screen REGEX
wait_for_screen() {
    wait_for screen_has "$1"
}

# example PAGE LANGUAGE [NUMBER]: that block of code in the manual, or all in that language.
example() {
    awk -v fence='```'"$2" -v wanted="${3-0}" '/^```/ { inside = $0 == fence; number += inside; next }
        inside && (!wanted || number == wanted)' "/src/$1"
}
