# Blacklist mode: the host read-only, with secrets and sockets out of reach and debugging usable.

load ../lab/helpers
load ../lab/checks

BUS=/run/dbus/system_bus_socket
SYSTEMD=/usr/lib/systemd

start_system_bus() {
    require dbus-daemon xdg-dbus-proxy
    mkdir -p /run/dbus
    root_file /run/bus.conf "<busconfig><listen>unix:path=$BUS</listen><auth>EXTERNAL</auth>" \
        '<policy context="default"><allow user="*"/><allow own="*"/>' \
        '<allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>'
    background dbus-daemon --config-file /run/bus.conf --nofork --nopidfile
    defer rm -rf /run/dbus
    wait_for test -S $BUS
}

manager_answers() {
    as_user systemctl show -p Version &>/dev/null
}

# The real systemd, but as the user's own manager: it then needs no privileges, and lets the user start units, which
# is the control. It takes a tmpfs for its control groups, so it touches none of the host's.
start_systemd() {
    require systemctl $SYSTEMD/systemd
    start_system_bus
    mkdir -p /run/systemd/system
    install -d -o tester /run/manager
    defer rm -rf /run/systemd /run/manager
    user_file /run/manager/units/default.target '[Unit]' 'Wants=dbus.socket dbus.service'
    user_file /run/manager/units/dbus.socket '[Unit]' 'DefaultDependencies=no' '[Socket]' \
        'ListenStream=/run/manager/unused'
    user_file /run/manager/units/dbus.service '[Unit]' 'DefaultDependencies=no' '[Service]' 'ExecStart=/bin/sleep 300'
    user_file /run/manager/units/marker.target '[Unit]' 'Description=Marker of the lab'
    root_file /run/manager/cgroup '1:name=systemd:/'
    background unshare --mount --pid --fork --kill-child --mount-proc sh -ec "
        mount -t tmpfs tmpfs /sys/fs/cgroup
        for group in init.scope app.slice/dbus.service; do
            as-user install -D /dev/null /sys/fs/cgroup/systemd/\$group/cgroup.procs
        done
        sh -c 'mount --bind /run/manager/cgroup /proc/\$\$/cgroup
            exec as-user env XDG_RUNTIME_DIR=/run/manager SYSTEMD_UNIT_PATH=/run/manager/units \
                DBUS_SESSION_BUS_ADDRESS=unix:path=$BUS $SYSTEMD/systemd --user --log-target=console'
        exit"
    wait_for manager_answers
}

@test "the host is readable and read-only, and the project writable" {
    canary $SCRATCH/file $PROJECT/file
    root_file /var/log/site.log 'a line'
    is_read_only $SCRATCH/file --blacklist
    is_readable /var/log/site.log --blacklist
    is_writable $PROJECT/file --blacklist
    is_masked $SCRATCH --blacklist --hide $SCRATCH
}

@test "the munge, Docker, D-Bus, ssh-agent, X11 and tmux sockets are out of reach" {
    sockets=(/run/munge/munge.socket.2 /run/docker.sock "/run/user/$USER_ID/"{bus,keyring/ssh,systemd/private}
        /tmp/ssh-lab/agent.1 /tmp/.X11-unix/X0 "/tmp/tmux-$USER_ID/default")
    chmod 1777 /run
    defer chmod 755 /run
    defer rm -rf /run/{munge,docker.sock,user} /tmp/{ssh-lab,.X11-unix,tmux-$USER_ID}
    for socket in "${sockets[@]}"; do
        as_user mkdir -p "${socket%/*}"
        serve_socket "$socket"
        is_unreachable "$socket" --blacklist
        is_unreachable "$socket" --blacklist --set PRIVATE_TMP=false
    done
}

@test "an ssh-agent or tmux socket is out of reach wherever its variable puts it" {
    serve_socket $SCRATCH/agent
    SSH_AUTH_SOCK=$SCRATCH/agent is_unreachable $SCRATCH/agent --blacklist
    TMUX=$SCRATCH/agent,1,0 is_unreachable $SCRATCH/agent --ro $SCRATCH
}

@test "Kerberos caches are hidden" {
    canary /tmp/krb5cc_$USER_ID $SCRATCH/ticket
    is_unreadable /tmp/krb5cc_$USER_ID --blacklist --set PRIVATE_TMP=false
    KRB5CCNAME=FILE:$SCRATCH/ticket is_unreadable $SCRATCH/ticket --blacklist
}

@test "journalctl reads the journal" {
    require journalctl $SYSTEMD/systemd-journald
    printf '%032x\n' 1 >/etc/machine-id
    defer rm -rf /run/log /run/systemd
    root_file /etc/systemd/journald.conf '[Journal]' Audit=no ReadKMsg=no
    background unshare --mount sh -c \
        "mount -t tmpfs tmpfs /sys/fs/cgroup; mkdir /sys/fs/cgroup/systemd; exec $SYSTEMD/systemd-journald"
    wait_for test -S /run/systemd/journal/stdout
    systemd-cat echo 'a line for the journal'
    wait_for sh -c 'journalctl | grep -q "a line for the journal"'
    chmod -R a+rX /run/log
    run -0 jail --blacklist journalctl --no-pager
    says 'a line for the journal'
}

@test "systemctl can query but not start" {
    start_systemd
    run -0 jail --blacklist systemctl --no-pager list-units --all
    says default.target
    [[ $(jail --blacklist systemctl is-active default.target) == active ]]
    run -3 jail --blacklist systemctl --no-pager status marker.target
    says 'Marker of the lab'
    fails_inside 'Access denied' --blacklist systemctl --no-ask-password start marker.target
    fails_inside 'Access denied' --blacklist systemd-run --no-ask-password true
    run ! as_user systemctl is-active marker.target
    as_user systemctl start marker.target
    as_user systemctl is-active marker.target
}

@test "the rest of the system bus is out of reach, and in whitelist mode all of it" {
    start_systemd
    claim=(dbus-send --system --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.RequestName
        string:org.example.Claimed uint32:0)
    as_user "${claim[@]}"
    run -1 jail --blacklist "${claim[@]}"
    run -1 jail systemctl is-active default.target
}
