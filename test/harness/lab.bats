# The lab itself: what the other suites take for granted.

load ../lab/helpers

@test "there is no interface but loopback and no route" {
    [[ $(ip -o link show up | cut -d: -f2) == ' lo' ]]
    [[ -z $(ip route)$(ip -6 route show default) ]]
}

@test "the user has no privileges and can make a user namespace" {
    run -0 as_user grep -E '^(Uid|CapEff|Groups)' /proc/self/status
    says 2001 2100 0000000000000000
    run ! as_user touch /etc/planted
    as_user bwrap --ro-bind / / --proc /proc --dev /dev --unshare-all true
}

@test "root can add to /usr and /etc but cannot write the checkout" {
    root_file /usr/bin/added-by-test text
    admin_config '; empty'
    run ! touch /src/planted
    says 'Read-only file system'
}

@test "the terminal is a pty of the user's" {
    open_terminal
    type_line 'echo "$(id -un) on $(tty) $(stty size)"'
    wait_for_screen '^tester on /dev/pts/[0-9]+ 40 120$'
}
