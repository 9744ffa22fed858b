# bats file_tags=slow,vm,matrix
# seconds: 90
# A machine of its own, as a controller that version 2 has used cannot be given to version 1.

load ../lab/helpers
load ../lab/vm
load ../lab/hogs

BATS_TEST_TIMEOUT=600

@test "cgroup v1 stops each hog where it is delegated" {
    umount /sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    for controller in memory cpu pids; do
        dir=/sys/fs/cgroup/$controller
        mkdir $dir
        mount -t cgroup -o $controller cgroup $dir
        install -d -o tester $dir/tester
        echo $BASHPID >$dir/tester/cgroup.procs
    done
    cgroup_stops_hogs v1
    [[ -z $(find /sys/fs/cgroup -name 'agent-sandbox-*') ]]
    # A launch that fails after it has made its cgroup frees it too.
    mount --bind $LAB/bin/crash $LIBEXEC/enter
    defer umount $LIBEXEC/enter
    run -125 as_user agent-sandbox --memory 100M true
    says 'by cgroup v1' 'cannot build the jail'
    [[ -z $(find /sys/fs/cgroup -name 'agent-sandbox-*') ]]
}
