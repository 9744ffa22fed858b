# bats file_tags=slow
# seconds: 20
# Hosts that lack something: which back end is chosen, and what the user is told.

load ../lab/helpers
load ../lab/checks
load ../lab/backends

backend_used() {
    run --separate-stderr jail printenv SANDBOX_BACKEND
    [[ $output == "$1" ]] || fail "$output" "$stderr"
}

@test "bwrap, then firejail, then Landlock, each with what is weaker" {
    backend_used bwrap
    stand_in_for /usr/bin/bwrap 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1'
    backend_used firejail
    warns AppArmor share/agent-sandbox/apparmor 'may get no note' 'it is proxied'
    [[ -f $PREFIX/share/agent-sandbox/apparmor/agent-sandbox ]]
    stand_in_for /usr/bin/firejail 'exit 1'
    backend_used landlock
    warns 'so landlock builds the jail' 'outside command lines are visible'
    [[ $(jq -r 'select(.event == "start") | .backend + .weaker' "$(run_log)") == landlock*'command lines'* ]]
}

@test "back ends that hang are passed over" {
    stand_in_for /usr/bin/bwrap 'exec sleep 300'
    stand_in_for /usr/bin/firejail 'exec sleep 300'
    backend_used landlock
    warns 'did not answer in time'
    wait_for nothing_runs
}

@test "a firejail that runs its command unconfined is found out, also after the probe" {
    local run_bare='while [[ $1 == -* ]]; do shift; done; exec "$@"'
    stand_in_for /usr/bin/firejail "$run_bare"
    is_rejected --backend firejail
    says 'did not confine'
    stand_in_for /usr/bin/firejail '[[ $* == *--profile=* ]] || exec -a firejail /usr/bin/firejail.real "$@"' "$run_bare"
    is_rejected -q --network open --backend firejail
    says 'did not confine'
    stand_in_for /usr/bin/firejail 'exec -a firejail /usr/bin/firejail.real "${@/#--profile=*/--noprofile}"'
    is_rejected -q --network open --backend firejail --set PRIVATE_IPC=false
    says 'did not confine'
}

@test "firejail's limits on names are an error, never a gap" {
    canary 'odd[1]'
    is_rejected --network open --backend firejail --hide 'odd[1]'
    says 'cannot take the characters'
}

@test "Landlock says what it cannot hide, and what granting around costs" {
    export SANDBOX_BACKEND=landlock
    canary .env
    is_readable .env
    warns '.env is visible' --hide
    is_unreadable .env --hide .env
    warns 'granting around it'
    admin_config 'PROJECT_SECRETS += .env'
    is_unreadable .env
}

@test "an admin's rule that Landlock cannot enforce stops the launch" {
    as_user git init -q
    for rule in 'FILTER_PASSWD = true' 'AUTORUN_GUARD = lock'; do
        admin_config "$rule"
        jail true
        is_rejected --backend landlock
        says "${rule%% *}" 'cannot be enforced by landlock'
    done
}

@test "ABI 1 warns that renames across directories fail" {
    pretend_abi 1
    inside 'mkdir a b; touch a/x; mv a/x b; ls b' '' --backend landlock
    says x
    warns 'before Linux 5.19'
}

@test "without the syscall supervisor, Landlock refuses what it cannot judge" {
    local without=(as_user without broker agent-sandbox -q --backend landlock)
    pretend_abi 5
    canary $SCRATCH/file
    serve_socket $SCRATCH/served
    run -0 "${without[@]}" bash -c "chmod 600 $SCRATCH/file; unix-socket call $SCRATCH/served; kill -0 $!
        python3 -c 'import socket; socket.socketpair(); print(\"pairs work\")'"
    says 'it is isolated' 'Unix sockets and so Slurm are refused' 'socket: Permission denied' 'not permitted' 'pairs work'
    [[ $(stat -c %a $SCRATCH/file) == 644 ]]
}

@test "where the kernel cannot keep bwrap from outside sockets, verify says so" {
    pretend_abi 2
    run -0 as_user without broker agent-sandbox-ctl verify
    [[ $(awk '/^not available/ { print $3 }' <<<"$output" | xargs) == 'sockets abstract-sockets privileges' ]]
}

@test "the AppArmor profile compiles, and attaches to our programs only" {
    use_tool apparmor
    local root=$LAB/tools/apparmor profile=$PREFIX/share/agent-sandbox/apparmor/agent-sandbox
    [[ -e $root/usr/sbin/apparmor_parser ]] || skip "the parser comes from Debian"
    parser=("$root"/usr/lib/*/ld-linux* --library-path "$(echo $root/usr/lib/*-linux-gnu)" "$root/usr/sbin/apparmor_parser"
        --config-file /dev/null --base "$root/etc/apparmor.d" --kernel-features "$root/etc/apparmor.d/abi/4.0" --skip-cache)
    "${parser[@]}" --Werror --skip-kernel-load $profile
    [[ $("${parser[@]}" --names $profile) == agent-sandbox ]]
    attachment=$("${parser[@]}" --skip-kernel-load --dump rule-exprs $profile 2>&1 | sed -n 's/^aare: .* -> *//p')
    run -0 grep -xP "$attachment" < <(printf '%s\n' /usr/bin/{bwrap,unshare,agent-sandbox} $PREFIX/bin/* $LIBEXEC/*)
    [[ ${lines[*]} == "$(echo /usr/bin/agent-sandbox $PREFIX/bin/agent-sandbox{,-ctl} $LIBEXEC/{job,probe})" ]]
}
