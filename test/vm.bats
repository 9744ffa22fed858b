# bats file_tags=slow,vm
# Debian's 6.1 kernel, which has Landlock ABI 2, in a virtual machine with no network device.

load lab/helpers
load lab/backends
load lab/vm

BATS_TEST_TIMEOUT=600

@test "with user namespaces off, Landlock and the broker keep what the manual says" {
    [[ $(uname -r) == 6.1.* && $(ls /sys/class/net) == lo ]]
    user_namespaces_off
    stand_in_for /usr/bin/firejail 'exit 1'
    run -0 jail try-sockets own
    says user.max_user_namespaces 'so landlock builds the jail' 'all work'
    run -0 ctl doctor
    says 'ABI 2'
    diff <(documented landlock) <(verified --backend landlock)
}

@test "with network namespaces off, bwrap keeps all but the filtered network" {
    network_namespaces_off
    diff <(documented bwrap | sed 's/^filtered held/filtered not available/') <(verified)
}

@test "every back end works in a home on NFS with root_squash behind autofs" {
    nfs_home
    user_file "$USER_HOME/.ssh/id_rsa" canary
    grep -q ' /home/tester nfs4 ' /proc/mounts
    run ! cat "$USER_HOME/.ssh/id_rsa"
    for backend in bwrap landlock firejail; do
        umount /home/tester
        run jail --backend $backend --project-dir "$PROJECT" sh -c "touch $backend; chmod 700 $backend; cat $USER_HOME/.ssh/id_rsa"
        never_says canary
        [[ -x /srv/homes/tester/project/$backend ]]
    done
}
