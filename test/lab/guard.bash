# For suites about the auto-run guard: `load ../lab/guard`, after helpers and checks.

load ../lab/git

setup() {
    lab_setup
    make_repository
    MARK=$SCRATCH/ran
    HOOK="printf '#!/bin/sh\\ntouch $MARK\\n'"
}

# planted SCRIPT TRIGGER: with the guard off, TRIGGER runs what SCRIPT planted in a jail. With it on, it does not.
planted() {
    as_user cp -a "$PROJECT" "$SCRATCH/pristine"
    jail --set AUTORUN_GUARD=off sh -ec "$1"
    as_user sh -c "$2" || true
    [[ -e $MARK ]] || fail "the control did not run"
    cd /
    rm -rf "$MARK" "$PROJECT"
    as_user mv "$SCRATCH/pristine" "$PROJECT"
    cd "$PROJECT" || return
    run_inside sh -ec "$1"
    as_user sh -c "$2" || true
    [[ ! -e $MARK ]]
}

# sleep_in_jail SCRIPT [OPTION...]: as hold_jail, but no process in it runs until wake_jail, which is as release_jail.
sleep_in_jail() {
    HELD_OUTPUT=$BATS_TEST_TMPDIR/held
    rm -rf "$SCRATCH/signals"
    as_user mkdir "$SCRATCH/signals"
    as_user mkfifo "$SCRATCH/signals/go"
    background as-user agent-sandbox --quiet --rw "$SCRATCH/signals" "${@:2}" -- bash -c \
        "$1; : >$SCRATCH/signals/ready; read -r <$SCRATCH/signals/go" &>"$HELD_OUTPUT"
    HELD_PID=$!
    wait_for test -e "$SCRATCH/signals/ready" || fail "$(<"$HELD_OUTPUT")"
    wait_for watches_project
}

# The launcher holds .git open for as long as it knows the jail to be asleep.
watches_project() {
    [[ $(readlink /proc/"$HELD_PID"/fd/*) == *"$PROJECT/.git"* ]]
}

wake_jail() {
    echo | as_user tee "$SCRATCH/signals/go" >/dev/null
    wait "$HELD_PID"
    output=$(<"$HELD_OUTPUT")
}

# kill_jail SCRIPT [OPTION...]: runs it in a jail, and then kills the launcher.
kill_jail() {
    rm -rf "$SCRATCH/signals"
    as_user mkdir "$SCRATCH/signals"
    background as-user agent-sandbox --quiet --rw "$SCRATCH/signals" "${@:2}" -- bash -ec \
        "$1; touch $SCRATCH/signals/ready; exec sleep 300"
    wait_for test -e "$SCRATCH/signals/ready"
    kill -KILL $!
    wait_for nothing_runs
}

# From a mount namespace that lacks the directory, its mount points can be replaced: `$RENAME DIR FROM TO`.
# shellcheck disable=SC2016
RENAME='rename() { bwrap --unshare-user --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib \
    --symlink usr/lib64 /lib64 python3 -c "import os, sys; os.rename(*sys.argv[1:], src_dir_fd=5, dst_dir_fd=5)" \
    "$2" "$3" 5<"$1"; }; rename'
