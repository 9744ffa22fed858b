# bats file_tags=slow
# seconds: 60
# Users and groups from a real LDAP server, through sssd and through nslcd.

load ../lab/helpers
load ../lab/backends
load ../lab/checks
load ../lab/ldap

ALL=(bwrap firejail landlock landlock-2)
OPEN=(--set FILTER_PASSWD=false)

# with_each FUNCTION [BACKEND...]: with each client, which is in $client, on each back end.
with_each() {
    start_directory sssd
    for client in sssd nslcd; do
        echo "through $client"
        ldap-directory use $client
        on_each "$@"
    done
}

teardown() {
    lab_teardown
    [[ ! -d /var/lib/directory ]] || ldap-directory stop
}

# same_inside SCRIPT [OPTION...]: it prints what it does outside. Passwords are always x inside.
same_inside() {
    local outside
    outside=$(as_user bash -ec "$1")
    [[ -n $outside ]]
    inside "$1" '' "${@:2}"
    diff <(echo "${outside//:\*:/:x:}") <(echo "${output//:\*:/:x:}")
}

# is_unknown DATABASE KEY [OPTION...]
is_unknown() {
    as_user getent "$1" "$2"
    inside "getent $1 $2; echo \$?" '' "${@:3}"
    [[ $output == 2 ]] || fail "$2 should be unknown: $output"
}

knows_the_user() {
    as_user touch mine
    same_inside 'whoami; id -gn; ls -l mine; getent passwd $USER; getent passwd $UID; getent group tester | cut -d: -f1,3
        echo ~tester; git -c user.email=t@lab.test var GIT_AUTHOR_IDENT | cut -d">" -f1
        python3 -c "import os, pwd; print(pwd.getpwuid(os.getuid())[2:], os.path.expanduser(\"~tester\"))"' "$@"
    says 'tester tester' 'Tess Tester <t@lab.test'
    inside 'cd ~ && touch new && ls new' '' "$@"
    [[ $output == new ]]
}

knows_nobody_else() {
    is_unknown passwd colleague "$@"
    is_unknown passwd 2002 "$@"
    is_unknown group colleague "$@"
    inside 'getent passwd; getent group; getent group pilot research 2200; id colleague; grep -a "" /var/lib/sss/mc/*' '' "$@"
    never_says other Colin :colleague ,colleague
}

knows_everybody() {
    same_inside 'getent passwd colleague 2002 root; getent group pilot 2100 root; id colleague; id tester; echo ~colleague
        getent passwd nobody-at-all || echo $?; getent group 2999 || echo $?' "${OPEN[@]}" "$@"
}

@test "a user from LDAP has a name where /etc cannot be replaced, and other people's names are opt-in" {
    use_directory nslcd
    knows_the_user --backend firejail
    is_unknown passwd colleague --backend firejail
    ldap-directory use sssd
    knows_everybody
    [[ $(jq 'select(.event == "user-lookup") | .filtered' "$(run_log)") == false ]]
}

is_known_in_every_mode() {
    knows_the_user
    knows_the_user "${OPEN[@]}"
    knows_the_user --blacklist --network isolated --clear-env
}

# bats test_tags=matrix
@test "whoami, id, ls, getent, ~, git and python know the user" {
    with_each is_known_in_every_mode "${ALL[@]}"
}

hides_other_people() {
    knows_nobody_else
    knows_nobody_else --blacklist --network open
}

# Landlock cannot hide sssd's cache in blacklist mode, and does not promise to.
# bats test_tags=matrix
@test "other people stay hidden where the back end promises that" {
    with_each hides_other_people bwrap firejail
    admin_config 'FILTER_PASSWD = true'
    ldap-directory use sssd
    for backend in bwrap firejail; do
        [[ $(verified --backend $backend | grep ^accounts) == 'accounts held' ]]
    done
    is_unknown passwd colleague --backend firejail "${OPEN[@]}"
}

shows_other_people() {
    knows_everybody
    knows_everybody --blacklist
    run -0 jail "${OPEN[@]}" grep -c ^local-people: /etc/group
}

# bats test_tags=matrix
@test "with FILTER_PASSWD off, other people and groups resolve" {
    cp /etc/group "$BATS_TEST_TMPDIR"
    echo local-people:x:3000:colleague >>/etc/group
    with_each shows_other_people "${ALL[@]}"
    ldap-directory stop
    cp "$BATS_TEST_TMPDIR/group" /etc
}

names_groups_and_owners() {
    install -o other -g research /dev/null theirs
    same_inside 'id; id tester; stat -c %G theirs; getent group pilot | cut -d: -f1,3'
    same_inside 'id; ls -l theirs' "${OPEN[@]}"
}

# bats test_tags=matrix
@test "with no user namespace, the user's other groups and files' owners have names too" {
    with_each names_groups_and_owners firejail landlock
    echo tester:x:2001:2001::/home/tester:/bin/bash >>/etc/passwd
    same_inside id --backend firejail
}

# A script that says whether the socket in $1 takes a connection.
CONNECT='python3 -c "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1]); print(\"connected\")" "$1"'

is_closed() {
    [[ $(as_user bash -c "$CONNECT" - "$1") == connected ]]
    inside "$CONNECT" "$@"
    never_says connected
    says Error
}

keeps_password_checks_outside() {
    local -A sockets=([sssd]=/var/lib/sss/pipes/pam [nslcd]=/run/nslcd/socket)
    is_closed "${sockets[$client]}"
    is_closed "${sockets[$client]}" "${OPEN[@]}" --blacklist
    [[ $client == nslcd ]] || is_closed "${sockets[$client]}" "${OPEN[@]}" --ro /var/lib/sss
}

# bats test_tags=matrix
@test "the sockets that check and change passwords stay out of reach" {
    with_each keeps_password_checks_outside "${ALL[@]}"
    run -0 jail --ro /run/nslcd true
    says '/run/nslcd holds credentials'
}

# bats test_tags=matrix
@test "no password hash and no host's name comes through the helper" {
    use_directory nslcd
    # As NIS does, this service gives anyone the hash.
    root_file /var/lib/extrausers/passwd hashed:a-hash:3002:3002::/home/hashed:/bin/sh
    defer rm -r /var/lib/extrausers
    sed -i 's/^passwd:.*/& extrausers/' /etc/nsswitch.conf
    [[ $(as_user getent passwd hashed) == hashed:a-hash:* ]]
    [[ $(jail "${OPEN[@]}" getent passwd hashed) == hashed:x:* ]]
    # nscd's requests for a host's addresses, for a table to map and to shut down, and then malformed ones.
    run -0 jail "${OPEN[@]}" python3 -c '
import socket, struct
def ask(kind, key, size=None, version=2):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("/var/run/nscd/socket")
        client.sendall(struct.pack("iii", version, kind, len(key) if size is None else size) + key)
        return client.recv(4096)
for request in ((14, b"localhost\0"), (4, b"localhost\0"), (11, b"passwd\0"), (8, b"\0"), (0, b"colleague"), (0, b""),
                (1, b"-1\0"), (0, b"colleague\0", -1), (0, b"colleague\0", None, 3)):
    assert ask(*request) == b"", request
assert b"Colin" in ask(0, b"colleague\0")'
}

# bats test_tags=matrix
@test "the host's nscd and systemd's user database list nobody inside" {
    use_tool name-caches
    use_directory nslcd
    install -d /run/{nscd,systemd/userdb} /var/cache/nscd
    root_file /etc/userdb/dropped.user '{"userName": "dropped", "uid": 3001, "gid": 3001}'
    defer rm -rf /etc/userdb /run/{nscd,systemd}
    sed -i 's/^passwd:.*/& systemd/' /etc/nsswitch.conf
    cp $LAB/tools/name-caches/lib/systemd/systemd-userwork /usr/lib/systemd
    background $LAB/tools/name-caches/usr/sbin/nscd --foreground --config-file $LAB/tools/name-caches/etc/nscd.conf
    background unshare --pid --fork --kill-child $LAB/tools/name-caches/lib/systemd/systemd-userdbd
    wait_for test -S /run/nscd/socket -a -S /run/systemd/userdb/io.systemd.Multiplexer
    for backend in bwrap firejail; do
        knows_the_user --backend $backend
        knows_nobody_else --backend $backend --blacklist
        is_unknown passwd dropped --backend $backend
        same_inside 'getent passwd dropped colleague | cut -d: -f1,3' --backend $backend "${OPEN[@]}"
        inside 'cat /etc/userdb/*' '' --backend $backend
        never_says userName
    done
    is_closed /run/nscd/socket --blacklist
    is_closed /run/systemd/userdb/io.systemd.Multiplexer --ro /run/systemd
}

# bats test_tags=matrix
@test "names outlast a restart of the client and of the helper, and work in a draft and in ctl exec" {
    use_directory sssd
    hold_jail 'getent passwd other' "${OPEN[@]}"
    [[ $(ctl exec getent passwd colleague) == colleague:* ]]
    ldap-directory use sssd
    kill -KILL "$(pgrep -P "$HELD_PID" -x user-lookup)"
    release_jail
    says 'Otto Other'
    knows_everybody --draft
}

# bats test_tags=matrix
@test "with no syscall supervisor, firejail uses sssd's socket for lookups, and says what nslcd cannot give" {
    use_directory sssd
    pretend_without broker
    knows_the_user --backend firejail
    is_closed /var/lib/sss/pipes/pam --backend firejail
    [[ $(verified --backend firejail | grep ^accounts) == 'accounts not available' ]]
    ldap-directory use nslcd
    is_closed /run/nslcd/socket --backend firejail
    warns 'have no names inside' 'use bwrap, or use a newer kernel'
}

# bats test_tags=matrix
@test "with a C library that cannot ask nscd, sssd's socket for lookups is used" {
    local libc=(/usr/lib/*-linux-gnu/libc.so.6)
    use_directory sssd
    LC_ALL=C sed 's/__nss_disable_nscd/__nss_disable_none/; s,/var/run/nscd/,/var/run/none/,g' "${libc[0]}" >/var/tmp/libc
    chmod 755 /var/tmp/libc
    mount --bind /var/tmp/libc "${libc[0]}"
    defer umount --lazy "${libc[0]}"
    knows_everybody
    knows_the_user --backend firejail
    ldap-directory use nslcd
    knows_the_user "${OPEN[@]}"
    warns 'cannot ask nscd'
}
