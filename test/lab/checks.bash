# What a jail makes of a path or a variable: `load ../lab/checks`. Each takes the jail's options last, holds its own
# control outside the jail, and fails if the jail did not start.

# canary PATH...: files of the user's that hold the word "canary".
canary() {
    local path
    for path; do user_file "$path" canary; done
}

# inside SCRIPT ARGUMENT [OPTION...]: runs it with $1 set; leaves $output, and $stderr with the launcher's warnings.
inside() {
    run --separate-stderr jail "${@:3}" -- bash -c "{ $1; } 2>&1; echo finished" - "$2"
    [[ $status == 0 && $output == *finished ]] || fail "the jail did not run, status $status" "$stderr" || return
    output=${output%finished}
    output=${output%$'\n'}
}

is_readable() {
    inside 'cat "$1"' "$@"
    [[ $output == "$(<"$1")" ]] || fail "$1 should be readable"
}

# Absent or masked.
is_unreadable() {
    local content
    content=$(as_user cat "$1")
    [[ -n $content ]]
    inside 'cat "$1"' "$@"
    [[ $output != *"$content"* ]] || fail "$1 should not be readable"
}

is_absent() {
    as_user test -e "$1"
    inside 'stat "$1"' "$@"
    [[ $output == *'No such file or directory' ]] || fail "$1 should be absent"
}

# The name shows, as an empty file or directory that takes no writes.
is_masked() {
    local show='if [[ -d $1 ]]; then ls -A "$1"; touch "$1/new" 2>/dev/null && echo written
                else cat "$1"; (echo new >>"$1") 2>/dev/null && echo written; fi'
    if [[ -d $1 ]]; then [[ -n $(as_user ls -A "$1") ]]; else [[ -n $(as_user cat "$1") ]]; fi
    inside "$show" "$@"
    [[ -z $output ]] || fail "$1 should be masked"
}

# For a file: what is appended inside is there afterwards.
is_writable() {
    local mark=written-$RANDOM-$RANDOM
    inside "echo $mark >>\"\$1\"" "$@"
    grep -q "$mark" "$1" || fail "$1 should be writable"
}

is_read_only() {
    local before
    as_user test -w "$1"
    before=$(<"$1")
    inside 'cat "$1"; (echo new >>"$1") 2>/dev/null || echo refused' "$@"
    [[ $output == "$before"$'\n'refused && $(<"$1") == "$before" ]] || fail "$1 should be read-only"
}

# A write may seem to work, but does not reach the host.
is_kept_from_host() {
    as_user test -w "$1"
    inside 'echo planted >>"$1"' "$@"
    if grep -q planted "$1"; then fail "$1 should not be writable"; fi
}

is_passed() {
    inside 'printenv "$1"' "$@"
    [[ $output == "${!1}" ]] || fail "$1 should be passed"
}

is_scrubbed() {
    as_user printenv "$1" >/dev/null
    inside 'printenv "$1" || echo unset' "$@"
    [[ $output == unset ]] || fail "$1 should be scrubbed"
}

# warns TEXT...: the launcher's stderr, in the last check, names each.
warns() {
    output=$stderr says agent-sandbox: "$@" || fail "stderr: $stderr"
}

# is_rejected OPTION...: status 125, one line of ours, nothing on stdout, and the command never ran.
is_rejected() {
    run --separate-stderr as_user agent-sandbox "$@" touch "$PROJECT/ran"
    [[ $status == 125 && -z $output && ${#stderr_lines[@]} == 1 && $stderr == agent-sandbox:* ]] ||
        fail "should be rejected in one line: $*" "status $status: $stderr" || return
    [[ ! -e $PROJECT/ran ]]
    output=$stderr
}

# hold_jail SCRIPT [OPTION...]: starts a jail that waits for release_jail, then runs SCRIPT. Its output goes to
# $HELD_OUTPUT, and the launcher's id to $HELD_PID. It signals through files in $SCRATCH/signals.
hold_jail() {
    HELD_OUTPUT=$BATS_TEST_TMPDIR/held
    rm -rf "$SCRATCH/signals"
    as_user mkdir "$SCRATCH/signals"
    background as-user agent-sandbox --quiet --rw "$SCRATCH/signals" "${@:2}" -- bash -c \
        "touch $SCRATCH/signals/ready; until [[ -e $SCRATCH/signals/go ]]; do sleep 0.05; done; $1" &>"$HELD_OUTPUT"
    HELD_PID=$!
    wait_for test -e "$SCRATCH/signals/ready" || fail "$(<"$HELD_OUTPUT")"
}

# Leaves $status and $output as `run` does.
release_jail() {
    touch "$SCRATCH/signals/go"
    status=0
    wait "$HELD_PID" || status=$?
    output=$(<"$HELD_OUTPUT")
}

# The user's living processes, one a line.
user_processes() {
    ps -u tester -o stat=,pid=,args= | awk '!/^Z/'
}

nothing_runs() {
    [[ -z $(user_processes) ]]
}

# serve_socket PATH: a Unix socket of the user's that answers "served"; @NAME is abstract.
serve_socket() {
    background as-user unix-socket serve "$1"
    wait_for as_user unix-socket call "$1" &>/dev/null
}

is_unreachable() {
    [[ $(as_user unix-socket call "$1") == served ]]
    inside 'unix-socket call "$1"' "$@"
    [[ $output == 'unix-socket: connect'* ]] || fail "$1 should be unreachable"
}

# Nothing in /srv/stalled answers, for as long as descriptor 7 is open.
stall_mount() {
    [[ -c /dev/fuse ]] || skip "needs /dev/fuse"
    mkdir -p /srv/stalled
    exec 7<>/dev/fuse
    mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0,allow_other stalled /srv/stalled
    defer umount -c -l /srv/stalled
}
