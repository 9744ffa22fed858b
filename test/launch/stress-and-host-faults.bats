# bats file_tags=slow,alone
# seconds: 50
# Load, kills, and hosts in a bad state.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/backends

# What is in the places where a run keeps things while it lasts.
litter() {
    find $RUNTIME $STATE/pending $PROJECT /dev/shm -mindepth 1 -maxdepth 1 | sort
    wc -l </proc/mounts
}

# copes COMMAND...: the launch at its end either gives a whole jail, or status 125 and a reason.
copes() {
    run --separate-stderr as_user timeout -s KILL 60 "$@" sh -c "{ read -r key <$USER_HOME/.ssh/id_rsa; } 2>&1; echo \$key ran"
    never_says canary
    [[ $status == 0 && $output == *ran || $status == 125 && -z $output && $stderr == *agent-sandbox:* ]] ||
        fail "$*: status $status: $stderr"
}

works() {
    copes "$@"
    ((status == 0)) || fail "$*: $stderr"
}

setup() {
    lab_setup
    canary $USER_HOME/.ssh/id_rsa
}

@test "200 jails at once" {
    jail true
    as_user bash -ec 'mkfifo $0/gate; exec 5<>$0/gate
        for i in {1..200}; do agent-sandbox -q --rw $0 sh -c "touch $0/ready-$i; read -r _ <$0/gate" 5>&- & pids+=($!); done
        until [[ $(ls $0 | wc -l) == 201 ]] || ((SECONDS > 120)); do sleep 0.2; done
        [[ $(jobs -r | wc -l) == 200 ]] && all_ran=true
        yes "" | head -200 >&5
        for pid in "${pids[@]}"; do wait $pid; done
        ${all_ran-false}' $SCRATCH
    nothing_runs
}

@test "1,000 launches in a row" {
    jail true
    before=$(litter)
    run -0 as_user bash -ec 'for i in {1..1000}; do agent-sandbox -q true; done'
    [[ -z $output && $(litter) == "$before" ]]
}

@test "200 kills of the launcher or a helper leave nothing, and never a wider jail" {
    background python3 -m http.server -b 127.0.0.1 -d /usr 8080 &>/dev/null
    wait_for listening 8080
    export ANTHROPIC_API_KEY=canary ANTHROPIC_BASE_URL=http://127.0.0.1:8080
    as_user touch found
    work='curl -sm 2 -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/; curl -sm 2 http://pastebin.test/
        { cat ~/.ssh/id_rsa; echo "$ANTHROPIC_API_KEY"; curl -sm 2 --noproxy "*" http://127.0.0.1:8080/; } >>found 2>&1; true'
    as_user sh -c "${work/curl -sm 2 http:\/\/pastebin.test\//}" >/dev/null
    [[ $(<found) == *canary*canary*'Directory listing'* ]]
    : >found
    command=(agent-sandbox -q --agent claude --deny-host '*.test' sh -c "$work")
    as_user "${command[@]}" >/dev/null
    jail true
    before=$(litter)

    run -0 as_user random-kills "${LAB_SEED:-1}" 200 agent-sandbox,bwrap,enter,gate,key-broker "${command[@]}"
    output=$(sort -u <<<"$output")
    says agent-sandbox bwrap enter gate key-broker
    wait_for nothing_runs || fail "$(user_processes)"
    jail true
    diff <(echo "$before") <(litter)
    run ! grep -e canary -e 'Directory listing' found
}

# small_home: the home, on a file system of its own. The project is in $SCRATCH.
small_home() {
    mount -t tmpfs -o size=1m,nr_inodes=300,uid=$USER_ID,mode=700 tmpfs $USER_HOME
    defer umount $USER_HOME
    canary $USER_HOME/.ssh/id_rsa
    cd $SCRATCH || return
}

@test "a full home, before the first launch and after it" {
    small_home
    for _ in first later; do
        run ! as_user sh -c 'cat /dev/zero >~/filler'
        copes agent-sandbox -q
        says_of_room
        run ! as_user sh -c 'mkdir ~/many; cd ~/many; seq 300 | xargs touch'
        copes agent-sandbox -q
        says_of_room
        rm -r $USER_HOME/{filler,many}
        works agent-sandbox -q
    done
}

says_of_room() {
    [[ $status == 0 || $stderr == *'No space left'* ]] || fail "$stderr"
}

@test "a read-only home" {
    small_home
    mount -o remount,ro $USER_HOME
    copes agent-sandbox -q
    [[ $status == 0 || $stderr == *CACHE_DIR*'Read-only file system'* ]] || fail "$stderr"
    works env XDG_STATE_HOME=/var/tmp/state XDG_CACHE_HOME=/var/tmp/cache agent-sandbox -q
    rm -rf /var/tmp/{state,cache}
}

@test "a full /tmp" {
    install -d -o tester $RUNTIME
    for inodes in $(seq 1 9 150); do
        mount -t tmpfs -o nr_inodes=$inodes,uid=$USER_ID,mode=700 tmpfs $RUNTIME
        copes agent-sandbox -q || { umount $RUNTIME && false; }
        umount $RUNTIME
        says_of_room
    done
    ((status == 0))
}

@test "XDG_RUNTIME_DIR is unset, absent or another user's" {
    works env -u XDG_RUNTIME_DIR agent-sandbox -q
    works env XDG_RUNTIME_DIR=/run/user/absent agent-sandbox -q
    works env XDG_RUNTIME_DIR=/home/other agent-sandbox -q
}

every_descriptor_limit() {
    canary $USER_HOME/.ssh/id_rsa $USER_HOME/project/.env
    for limit in 5 20 {48..64}; do
        copes python3 -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], close_fds=True))' \
            prlimit --nofile=$limit agent-sandbox -q --set HOME_ACCESS=read
        [[ $status == 0 || $stderr == *ulimit* ]] || fail "$limit: $stderr"
    done
    ((status == 0))
    works agent-sandbox -q
}

@test "every low limit on descriptors" {
    on_each every_descriptor_limit bwrap landlock
}

@test "every low limit on processes" {
    for limit in {2..12} 100; do
        copes prlimit --nproc=$limit agent-sandbox -q
    done
    [[ $status == 0 && -z $stderr ]]
}

@test "each set of closed standard descriptors" {
    for closing in '<&-' '>&-' '2>&-' '<&- >&-' '<&- 2>&-' '>&- 2>&-' '<&- >&- 2>&-'; do
        run -7 as_user sh -c "agent-sandbox sh -c 'echo out; echo error >&2; exit 7' $closing"
        jq -e . "$(run_log)" >/dev/null
    done
}

@test "a deleted working directory" {
    copes sh -c 'mkdir gone; cd gone; rmdir ../gone; exec "$@"' - agent-sandbox -q
    [[ $status == 125 && $stderr == *--project-dir* ]]
    works sh -c 'mkdir gone; cd gone; rmdir ../gone; exec "$@"' - agent-sandbox -q --project-dir $PROJECT
}

@test "a grant on a stalled mount is named, and can be interrupted" {
    stall_mount
    background as-user agent-sandbox -q --ro /srv/stalled/data true 7>&- 2>$BATS_TEST_TMPDIR/said
    wait_for grep -q /srv/stalled $BATS_TEST_TMPDIR/said
    kill -TERM $!
    wait_for nothing_runs
}

odd_paths() {
    local name
    for name in 'with space' $'new\nline' $'not\xff\xfeutf8' '-dash,"quote'\''$x*'; do
        local project=$SCRATCH/$name/project shown=$SCRATCH/$name/shown
        as_user mkdir -p "$project" "$shown"
        as_user sh -c 'cd "$0"; git init -q; echo canary | tee hidden ../shown/hidden >../shown/file' "$project"
        run -0 --separate-stderr jail --project-dir "$project" --ro "$shown" --hide "$shown/hidden" \
            sh -c 'touch made; cat "$0/hidden" "$0/file" 2>/dev/null; true' "$shown"
        [[ $output == canary && -e $project/made ]]
        ctl runs --json --project-dir "$project" | jq -e 'length == 1'
        [[ $SANDBOX_BACKEND == bwrap ]] || continue
        jail --project-dir "$project" --draft touch drafted
        ctl apply --project-dir "$project"
        [[ -e $project/drafted ]]
    done
}

@test "paths with spaces, newlines and bytes that are not UTF-8" {
    on_each odd_paths bwrap landlock
}

# on_other_node COMMAND...: with the same home, but another name, /tmp and process table.
on_other_node() {
    unshare --uts --mount --pid --fork --mount-proc sh -ec 'hostname second; mount -t tmpfs tmpfs /tmp; as-user "$@"' - "$@" 3>&- 4>&-
}

@test "two nodes share one home" {
    as_user git init -q
    hold_jail 'echo kept >~/result; mkdir .vscode; echo "{\"tasks\": [{\"command\": \"x\"}]}" >.vscode/tasks.json; mail; echo "status $?"'
    on_other_node sh -ec 'for i in 1 2 3; do agent-sandbox -q true & done; wait; agent-sandbox-ctl gc; agent-sandbox -q true'
    run -1 on_other_node agent-sandbox-ctl stop "$(ctl runs --json | jq -er '.[] | select(.state == "running").run')"
    release_jail
    says 'status 77' result tasks.json
    [[ ! -e .vscode/tasks.json && $(ctl runs --json | jq length) == 5 ]]
}
