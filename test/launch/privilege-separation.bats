# What the front end, the launcher and the helpers that read a jail's files each hold, and what a failure of one means.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/backends

SEGV='was killed by signal 11'

# memory_holds PID TEXT: searches the process's writable memory.
memory_holds() {
    local range start end
    awk '$2 ~ /^rw/ { print $1 }' "/proc/$1/maps" | while read -r range; do
        start=$((16#${range%-*})) end=$((16#${range#*-}))
        ((end - start < 100000000)) || continue # a sanitizer's shadow memory
        dd if="/proc/$1/mem" bs=4096 skip=$((start / 4096)) count=$(((end - start) / 4096)) 2>/dev/null || true
    done | grep -caF "$2" >/dev/null
}

@test "the launcher's memory holds no variable that was removed" {
    export MY_SECRET_TOKEN=made-up-and-removed MY_COLOUR=made-up-and-passed
    hold_jail true
    [[ $(readlink /proc/$HELD_PID/exe) == "$LIBEXEC/launcher" && $(</proc/$HELD_PID/comm) == agent-sandbox ]]
    memory_holds "$HELD_PID" made-up-and-passed
    run -1 memory_holds "$HELD_PID" made-up-and-removed
    release_jail
    ((status == 0))
}

@test "inspect, env-scrub and guard get no environment, and confine themselves before they read the project" {
    require strace
    as_user git init -q
    user_file .envrc 'export A=1'
    run -0 as_user strace -ff -qq -o $SCRATCH/trace agent-sandbox -q true
    for name in inspect env-scrub guard; do
        trace=$(grep -l "^execve(\"$LIBEXEC/$name\"" $SCRATCH/trace.*)
        grep -q '^execve.* 0 vars ' $trace || fail "$name has an environment"
        grep -q '^seccomp(.* = 0$' $trace || fail "$name is not confined"
        run -1 grep -E "^open.*$PROJECT/" <(sed '/^seccomp(/q' $trace | grep -v O_PATH)
    done
    grep -q "^open.*/.git/config" "$(grep -l "^execve(\"$LIBEXEC/inspect\"" $SCRATCH/trace.*)"
}

@test "no command runs if inspect, draft or the launcher fails" {
    run -0 jail --draft true
    crashes $LIBEXEC/draft
    is_rejected -q --draft
    says "the helper draft $SEGV"
    mv $LIBEXEC/launcher $SCRATCH
    defer mv $SCRATCH/launcher $LIBEXEC
    is_rejected -q
    says 'the helper launcher could not be started'
    crashes $LIBEXEC/inspect
    is_rejected -q
    says "the helper inspect $SEGV"
}

@test "a review that crashes is reported, and the next launch does it" {
    crashes $LIBEXEC/guard
    run -0 jail sh -c 'echo "touch pwned" >.envrc'
    says 'have not been checked' "the helper guard $SEGV"
    [[ -e .envrc ]]
    cp $LIBEXEC/guard.real $LIBEXEC/guard
    run -0 jail true
    says .envrc 'set aside'
    [[ ! -e .envrc ]]
}

@test "a failure of the launcher during the run still ends the jail, runs the guard and writes the exit record" {
    require strace
    # With no gate, the launcher's next two polls are that of its main loop and a look at the request desk's socket.
    hold_jail 'echo touch pwned >.envrc; sleep 600' --network open
    touch $SCRATCH/signals/go
    wait_for test -s .envrc
    background strace -qq -o /dev/null -p "$HELD_PID" -e trace=poll,ppoll -e inject=poll,ppoll:error=ENOMEM:when=1..2
    wait_for gone "$HELD_PID"
    release_jail
    ((status == 125))
    says 'cannot wait for the jail' .envrc 'set aside'
    [[ ! -e .envrc ]]
    tail -n 1 "$(run_log)" | jq -e '.event == "exit" and .status == 125 and .started'
    nothing_runs
    run -1 compgen -G "$RUNTIME/[0-9]*"
}

@test "a launch that fails after its draft is made leaves none, and leaves an earlier one whole" {
    is_rejected -q --draft --ro /no/such/path
    run -125 ctl diff
    says 'has no draft'
    run -0 jail --draft touch new
    draft=${output##*--draft=}
    is_rejected -q --draft="$draft" --ro /no/such/path
    run -0 ctl apply
    [[ -e new ]]
}

@test "a draft starts when standard input and error are closed, and they stay closed inside" {
    run -0 as_user sh -c 'agent-sandbox --draft --set DRAFT_METHOD=copy sh -c "[ -e /dev/fd/2 ] || touch new" <&- 2>&-'
    run -0 ctl apply
    [[ -e new ]]
}

no_drafts() {
    [[ -z $(find $USER_HOME/.local/state/agent-sandbox/drafts -mindepth 1) ]]
}

@test "a launch that is killed before the launcher takes over leaves no draft" {
    stand_in_for $LIBEXEC/launcher "touch $SCRATCH/started" 'kill -KILL $$'
    run -137 jail --draft true
    [[ -e $SCRATCH/started ]]
    wait_for no_drafts
}

@test "a limit on file size that is too low for a launch gets a message" {
    run -0 as_user bash -c 'ulimit -f 10000; agent-sandbox -q true'
    run -125 as_user bash -c 'ulimit -f 1; agent-sandbox -q true 2>&1 | cat; exit "${PIPESTATUS[0]}"'
    says 'File too large'
}

words_arrive_unchanged() {
    run -0 jail printf '%s\n' /run/agent-sandbox/note.md
    [[ ${lines[-1]} == /run/agent-sandbox/note.md ]]
}

@test "the words of the command are never rewritten" {
    on_each words_arrive_unchanged bwrap firejail landlock
}
