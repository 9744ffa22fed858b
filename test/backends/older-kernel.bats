# bats file_tags=slow,vm
# seconds: 260
# Debian's 6.1 kernel, which has Landlock ABI 2, in a virtual machine with no network device.

load ../lab/helpers
load ../lab/backends
load ../lab/vm
load ../lab/hogs

BATS_TEST_TIMEOUT=600

only_landlock() {
    user_namespaces_off
    stand_in_for /usr/bin/firejail 'exit 1'
}

@test "with user namespaces off, Landlock and the syscall supervisor build the jail" {
    [[ $(uname -r) == 6.1.* && $(ls /sys/class/net) == lo ]]
    only_landlock
    run -0 jail try-sockets own
    says user.max_user_namespaces 'so landlock builds the jail' 'all work'
    run -0 ctl doctor
    says 'ABI 2'
}

# bats test_tags=matrix
@test "with user namespaces off, Landlock and the syscall supervisor keep what the manual says" {
    only_landlock
    diff <(documented landlock) <(verified --backend landlock)
}

# bats test_tags=matrix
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
    run -0 jail --project-dir "$PROJECT" --ro /home --dry-run true
    says 'automounted on /home'
}

@test "on NFS, what the project installs lasts, beside the user's own" {
    nfs_home
    user_file "$USER_HOME/.conda/envs/own/file" own
    jail --project-dir "$PROJECT" sh -c 'mkdir ~/.conda/envs/new && echo new >~/.conda/envs/new/file'
    [[ $(jail --project-dir "$PROJECT" sh -c 'cat ~/.conda/envs/*/file') == $'new\nown' ]]
    [[ $(ls /srv/homes/tester/.conda/envs) == own ]]
}

@test "a draft works where the project and the state are on NFS" {
    nfs_home
    user_file "$PROJECT/old" old
    run -0 jail --project-dir "$PROJECT" --draft sh -c 'mv old new'
    says 'is a copy' NFS
    as_user test -e "$PROJECT/old"
    ctl apply --project-dir "$PROJECT"
    [[ $(ls /srv/homes/tester/project) == new ]]
}

# A write on the server stands for one from a job's node. The first diff puts the file's attributes in the cache.
# bats test_tags=matrix
@test "diff finds what another node has just written in a draft on NFS" {
    nfs_home
    user_file "$PROJECT/text" old
    jail --project-dir "$PROJECT" --draft touch new
    local draft
    draft=$(echo /srv/homes/tester/.local/state/agent-sandbox/drafts/*)
    as_user mkdir "${draft/\/srv\/homes//home}/jobs-v1"
    ctl diff --stat --project-dir "$PROJECT"
    echo job >"$draft/tree/text"
    run -0 ctl diff --stat --project-dir "$PROJECT"
    says text
}

@test "cgroup v2 stops each hog where it is delegated" {
    delegate_cgroup
    cgroup_stops_hogs v2
    [[ -z $(find $CGROUP -name 'agent-sandbox-*') ]]
}

# bats test_tags=matrix
@test "cgroup v2 is had through the user's systemd" {
    start_user_systemd
    run -0 as_user agent-sandbox --backend landlock --pids 20 --memory 100M cat /proc/self/cgroup
    says 'memory limit of 100M is hard, by cgroup v2' '.scope/agent-sandbox-'
}
