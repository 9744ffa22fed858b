# For suites tagged vm: `load ../lab/vm`. Each function changes the virtual machine until the end of the test.

# These change a whole kernel, which must never be the developer's.
[[ -e /run/job/command ]] || { echo "This suite needs the line '# bats file_tags=slow,vm'." >&2 && exit 1; }

# set_sysctl NAME VALUE
set_sysctl() {
    local file=/proc/sys/${1//.//}
    defer root_file "$file" "$(<"$file")"
    echo "$2" >"$file"
}

user_namespaces_off() {
    set_sysctl user.max_user_namespaces 0
}

network_namespaces_off() {
    set_sysctl user.max_net_namespaces 0
}

# The server lasts as long as the machine.
start_nfs_server() {
    [[ ! -d /srv/homes ]] || return 0
    modprobe -a nfsd nfsv4 autofs4
    mkdir -p /srv/homes /var/lib/nfs/{v4recovery,rpc_pipefs}
    mount -t tmpfs -o mode=755 tmpfs /srv/homes
    mount -t nfsd nfsd /proc/fs/nfsd
    touch /var/lib/nfs/{etab,rmtab}
    root_file /etc/exports '/srv/homes 127.0.0.1(rw,fsid=0,root_squash,no_subtree_check)'
    exportfs -r
    rpc.mountd -N 2 -N 3 3>&- 4>&-
    rpc.nfsd -N 3 --grace-time 10 --lease-time 10 2 3>&- 4>&-
    echo Y >/proc/fs/nfsd/v4_end_grace
}

stop_automounter() {
    kill -KILL "$1"
    wait "$1" 2>/dev/null || true
    umount --lazy /home
}

# /home becomes an autofs map of NFS exports with root_squash. Root can read the files only in /srv/homes, so the
# working directory is /: write `as_user env -C "$PROJECT" ...`, or pass --project-dir. Call it first in a test.
nfs_home() {
    cd /
    start_nfs_server
    rm -rf /srv/homes/*
    cp -a /home/{tester,other} /srv/homes
    # Without a port, the automounter would bind a local export.
    root_file /etc/auto.home '* -fstype=nfs4,nosharecache,port=2049 127.0.0.1:/&'
    root_file /etc/auto.master '/home file:/etc/auto.home'
    # The kernel mounts nothing for the automounter's own process group.
    setsid automount --foreground --dont-check-daemon /etc/auto.master &>/tmp/automount.log 3>&- 4>&- &
    defer stop_automounter $!
    wait_for grep -q ' /home autofs ' /proc/mounts
}

remove_cgroup() {
    echo 1 >"$1/cgroup.kill"
    wait_for grep -qx 'populated 0' "$1/cgroup.events"
    find "$1" -depth -type d -delete
}

# delegate_cgroup [PATH]: gives the user $CGROUP with every controller, as Delegate=yes does, and moves the test to
# $CGROUP/shell.
delegate_cgroup() {
    local path=${1:-/tester} name
    CGROUP=/sys/fs/cgroup
    for name in ${path//\// }; do
        echo '+cpu +memory +pids' >"$CGROUP/cgroup.subtree_control"
        CGROUP+=/$name
        mkdir -p "$CGROUP"
    done
    mkdir -p "$CGROUP"/shell
    chown -R tester: "$CGROUP"/{shell,cgroup.{procs,subtree_control,threads}}
    chown tester: "$CGROUP"
    defer remove_cgroup "$CGROUP"
    defer root_file /sys/fs/cgroup/cgroup.procs $BASHPID
    echo $BASHPID >"$CGROUP"/shell/cgroup.procs
}

# The user's own systemd and its bus, where logind would put them, and the test beside them.
start_user_systemd() {
    delegate_cgroup "/user.slice/user-$USER_ID.slice/user@$USER_ID.service"
    mkdir -p /run/systemd/system
    install -d -m 700 -o tester -g tester "/run/user/$USER_ID"
    echo $BASHPID >"$CGROUP/cgroup.procs"
    background as-user env XDG_RUNTIME_DIR="/run/user/$USER_ID" /usr/lib/systemd/systemd --user --unit=basic.target
    WAIT_SECONDS=120 wait_for test -S "/run/user/$USER_ID/bus"
}
