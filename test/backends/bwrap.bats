# bats file_tags=slow
# The bubblewrap back end on hosts where bwrap is old, broken or missing.

load ../lab/helpers
load ../lab/backends
load ../lab/checks
load ../lab/old-system

BWRAP_PATH=/usr/bin/bwrap

setup() {
    lab_setup
    export SANDBOX_BACKEND=bwrap
    cp $BWRAP_PATH $LAB/real-bwrap
    defer install $LAB/real-bwrap $BWRAP_PATH
}

stub_bwrap() {
    rm $BWRAP_PATH
    root_file $BWRAP_PATH '#!/bin/bash' "[[ \$1 != --version ]] || exec $LAB/real-bwrap --version" "$@"
    chmod 755 $BWRAP_PATH
}

never_starts() {
    run -125 jail touch ran
    [[ ! -e ran ]]
}

# As on RHEL 9. linux-5.10.bats has it on a kernel where it makes every mount itself.
@test "bubblewrap 0.4.1 is enough" {
    use_old_bwrap
    run ! as_user bwrap --perms 700 --tmpfs /tmp true
    says 'Unknown option --perms'
    canary file key dir/file $USER_HOME/{.bashrc,.ssh/id_rsa} $SCRATCH/file
    is_writable file
    is_absent $USER_HOME/.ssh/id_rsa
    is_readable $USER_HOME/.bashrc --agent gemini
    is_masked key --hide key
    is_masked dir --hide dir --network isolated
    is_read_only $SCRATCH/file --blacklist --network open
    is_masked $USER_HOME/.ssh --set HOME_ACCESS=write
    is_read_only file --read-only --set HOME_ACCESS=restricted
    GITHUB_TOKEN=canary is_scrubbed GITHUB_TOKEN --clear-env
    run -77 jail mail
    [[ $(jail try-call keyctl unshare-user) == $'keyctl refused\nunshare-user refused' ]]
}

@test "bubblewrap 0.4.1 hides and grants sockets and FIFOs where it makes every mount" {
    use_old_bwrap
    pretend_without own-mounts landlock
    hides_and_grants_special_files
}

@test "bubblewrap 0.4.1 takes device rules that name the standard nodes, with no terminal" {
    use_old_bwrap
    pretend_without own-mounts landlock
    as_user setsid --wait agent-sandbox -q --set 'DEVICES+=/dev/*' test -c /dev/tty -a -L /dev/stdin
    as_user setsid --wait agent-sandbox -q --set DEVICES_BLACKLIST+=/dev/tty test -f /dev/tty
}

@test "bubblewrap 0.4.1 starts on another user's terminal" {
    use_old_bwrap
    works_after_su
    pretend_without own-mounts landlock
    rm -r "$RUNTIME"
    works_after_su
    require_real_root
    mknod -m 600 /dev/console c 240 1
    defer rm /dev/console
    on_roots_terminal 'agent-sandbox -q --set DEVICES+=/dev/console test -t 0'
}

@test "what was learnt about one bwrap is not applied to its successor" {
    jail true
    use_old_bwrap
    jail true
}

@test "a missing bwrap stops the launch, with the mend" {
    jail true
    rm $BWRAP_PATH
    never_starts
    says bwrap bubblewrap
    run ctl doctor
    says bubblewrap
}

@test "BWRAP names the binary" {
    rm $BWRAP_PATH
    BWRAP=$LAB/real-bwrap jail true
    BWRAP=/no/such/bwrap never_starts
    says /no/such/bwrap
}

@test "a bwrap that the jail could have written is never run" {
    user_script bin/bwrap "touch $SCRATCH/escaped"
    PATH=$PROJECT/bin:bin:$PATH jail true
    BWRAP=$PROJECT/bin/bwrap never_starts
    rm $BWRAP_PATH
    PATH=$PROJECT/bin:$PATH never_starts
    [[ ! -e $SCRATCH/escaped ]]
}

@test "a bwrap that AppArmor stops is explained" {
    for error in 'loopback: Failed RTM_NEWADDR: Operation not permitted' 'setting up uid map: Permission denied'; do
        stub_bwrap "echo 'bwrap: $error' >&2" 'exit 1'
        never_starts
        says AppArmor
    done
}

@test "a bwrap that runs its command unconfined is found out" {
    stub_bwrap 'while (($#)) && [[ $1 != -- ]]; do shift; done' 'exec "${@:2}"'
    never_starts
    stub_bwrap 'exit 0'
    never_starts
}

@test "a bwrap that hangs does not hang the launch" {
    stub_bwrap 'exec sleep 300'
    never_starts
    wait_for nothing_runs
}

@test "a /proc that cannot be mounted afresh, as in a container, is named as the cause" {
    run -125 unshare --mount sh -c 'mount --bind /dev/null /proc/uptime; as-user agent-sandbox -q touch ran'
    says /proc container
    [[ ! -e ran ]]
}
