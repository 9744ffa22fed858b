# bats file_tags=slow,alone
# seconds: 30
# Limits where no cgroup is delegated. The suites in the virtual machine try cgroups.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/hogs

stops_hogs() {
    run -137 jail --memory 50M hog memory 150
    says 'memory limit of 50M is soft, by a watchdog' '(MEMORY_LIMIT) has ended the run'
    run -0 as_user agent-sandbox --pids 20 hog fork 100
    says 'process limit of 20 is hard, by RLIMIT_NPROC'
    (($(got) >= 15 && $(got) <= 23))
    run -0 as_user agent-sandbox --cpus 1 sh -c 'taskset ffff nproc; hog cpu 300'
    says 'CPU limit of 1 is hard, by CPU affinity' $'\n1\n'
    (($(got) <= 105))
    run -137 jail --disk 5M sh -c 'head -c 20M /dev/zero >~/big; sleep 30'
    says '(DISK_LIMIT) has ended the run'
    [[ $(ctl report) == *DISK_LIMIT* ]]
}

@test "each hog is stopped on every back end, and the launch says by what" {
    [[ $(jail hog memory 150) == 'got 150' && $(jail hog fork 100) == 'got 100' && $(jail taskset ffff nproc) -gt 1 ]]
    on_each stops_hogs bwrap firejail landlock
}

@test "the peaks are in the log" {
    jail sh -c 'for _ in 1 2 3; do hog fork 30 & hog memory 60 & hog memory 60; wait; done'
    ctl log --json | jq -e 'select(.event == "exit") | .peak_processes >= 33 and .peak_memory > 120e6'
}

@test "memory that is shared, or only reserved, does not count twice or at all" {
    jail --memory 100M python3 -c 'import mmap, os, time
reserved, used = mmap.mmap(-1, 4 << 30), bytearray(b"x") * (40 << 20)
os.fork(), os.fork(), time.sleep(1)'
}

@test "files in memory count as memory" {
    run -137 jail --memory 50M sh -c 'head -c 100M /dev/zero >/tmp/big; sleep 30'
}

@test "scratch space in memory is bounded in all" {
    fill='head -c 3M /dev/zero >/tmp/a && head -c 3M /dev/zero >/dev/shm/b && head -c 3M /dev/zero >/var/tmp/c'
    jail sh -c "$fill"
    run -1 jail --disk 8M sh -c "$fill"
    says 'No space left'
}

@test "a draft's growth is bounded" {
    head -c 20M /dev/zero | user_file there-before
    for method in auto copy; do
        jail --draft --set DRAFT_METHOD=$method --disk 5M sleep 0.2
        run -137 jail --draft --set DRAFT_METHOD=$method --disk 5M sh -c 'cp there-before new; sleep 30'
    done
}

@test "a fork bomb leaves the user's other shells their processes" {
    background as-user prlimit --nproc=100 agent-sandbox -q --pids 30 sh -c \
        'for _ in 1 2 3 4 5; do hog fork 200; done'
    wait_for eval '(($(pgrep -c -x hog) > 20))'
    [[ $(as_user prlimit --nproc=100 hog fork 40) == 'got 40' ]]
}

@test "the admin's caps hold" {
    admin_config 'MEMORY_LIMIT = 50M' 'CPU_LIMIT = 1'
    run -137 jail --memory 1G --cpus 2 sh -c 'echo "on $(nproc)"; hog memory 150'
    says 'on 1'
}

@test "sizes and times take the usual spellings, and nothing else" {
    for option in --memory={512M,2GiB,1.5g} --disk=1T --cpus=0.5 --timeout={90s,1h30m,1:30:00}; do
        jail $option true
    done
    for option in --memory={0,lots,-1G,99999999999999999999G} --disk=1X --cpus={0,two} --pids={0,1.5} --timeout={0s,soon}; do
        is_rejected $option
    done
}

@test "the jail has its own UTS and cgroup namespaces, and the host's name" {
    for kind in uts cgroup; do
        run -0 jail readlink /proc/self/ns/$kind
        [[ $output == $kind:* && $output != "$(as_user readlink /proc/self/ns/$kind)" ]]
    done
    [[ $(jail uname -n) == "$(uname -n)" ]]
}

# stall_output pipe|terminal|status SCRIPT OPTION...: SCRIPT runs in a jail once nobody takes our output any more.
stall_output() {
    rm -f ready stalled resume
    [[ $1 != status ]] || set -- "$@" --status-fd 9
    background as-user stalled-reader "$1" . agent-sandbox -q "${@:3}" sh -c \
        "exec 8>alive; flock 8; touch ready; until [ -e stalled ]; do sleep 0.02; done; $2; sleep 100" \
        >"$BATS_TEST_TMPDIR/output"
    reader=$!
    wait_for test -e stalled
}

# ends_unread STATUS TEXT...: the jail ends while the reader is still stalled, and the messages arrive afterwards.
ends_unread() {
    local ended=0 status=0
    wait_for flock -n alive true || ended=$?
    touch resume
    wait "$reader" || status=$?
    ((ended == 0)) || fail "the jail outlived its limit"
    ((status == $1)) || fail "status $status"
    output=$(<"$BATS_TEST_TMPDIR/output")
    says "${@:2}"
}

@test "the time limit acts while nobody reads our output" {
    stall_output pipe 'yes "" & true' --timeout 2s
    ends_unread 124 '(TIME_LIMIT) has ended the run'
}

@test "the watchdog acts on a full pipe, a stopped terminal and a full status descriptor" {
    for kind in pipe terminal status; do
        stall_output $kind 'hog memory 150' --memory 50M
        ends_unread 137 '(MEMORY_LIMIT) has ended the run'
    done
    says '"event":"limit"' '"event":"exit"'
    stall_output pipe 'head -c 20M /dev/zero >~/big' --disk 5M
    ends_unread 137 '(DISK_LIMIT) has ended the run'
}

@test "behind a message that nobody reads, masks are still put back and signals still arrive" {
    user_file .env canary
    stall_output pipe 'hog fork 40 >/dev/null; until [ -e replaced ] && [ ! -s .env ]; do sleep 0.05; done; touch masked' --pids 20
    wait_for grep -q 'is reached' "$(run_log)"
    user_file new canary
    mv new .env
    touch replaced
    wait_for test -e masked
    kill -TERM "$(pgrep -P $reader)"
    ends_unread 143 '(SANDBOX_NPROC_LIMIT) is reached'
}

@test "a mask that cannot be put back stops the run while nobody reads our output" {
    stall_output pipe true --backend firejail --hide $PROJECT/later
    user_file later canary
    ends_unread 125 'cannot be protected again'
}

@test "a slow syslog holds up no limit, and still gets every record" {
    background python3 -c 'import os, socket, time
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/dev/log"), os.chmod("/dev/log", 0o666)
while True:
    print(log.recv(65536).decode(), flush=True)
    os.path.exists("resume") or time.sleep(0.5)' >$BATS_TEST_TMPDIR/syslog
    defer rm -f /dev/log
    wait_for test -S /dev/log
    stall_output pipe 'for _ in $(seq 900); do /bin/true; done; hog memory 150' --memory 50M \
        --set AUDIT_SYSLOG=true --set AUDIT_EXEC=true
    ends_unread 137 '(MEMORY_LIMIT) has ended the run'
    wait_for grep -q '"event":"exit"' $BATS_TEST_TMPDIR/syslog
    (($(wc -l <$BATS_TEST_TMPDIR/syslog) == $(wc -l <"$(run_log)")))
}
