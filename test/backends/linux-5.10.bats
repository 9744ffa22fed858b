# bats file_tags=slow,vm
# linux: 5.10
# seconds: 40
# Debian 11's kernel and bubblewrap 0.4.1: the nearest thing to RHEL 8. There is no Landlock, and no mount_setattr.

load ../lab/helpers
load ../lab/backends
load ../lab/checks
load ../lab/live
load ../lab/old-system
load ../lab/vm

BATS_TEST_TIMEOUT=600
WAIT_SECONDS=120

setup() {
    lab_setup
    use_old_bwrap
}

@test "a jail starts, and hides a key and a socket" {
    [[ $(uname -r) == 5.10.* && $(bwrap --version) == 'bubblewrap 0.4.1' ]]
    canary "$USER_HOME/.ssh/id_rsa"
    serve_socket "$PROJECT/socket"
    run -0 as_user agent-sandbox --hide socket sh -c 'touch made; cat ~/.ssh/id_rsa; unix-socket call socket; true'
    says 'jailed with bwrap' 'network filtered' 'No such file' 'unix-socket: connect'
    [[ -e made ]]
}

# bats test_tags=matrix
@test "bubblewrap keeps what the manual says, and doctor names what the kernel lacks" {
    diff <(documented bwrap) <(verified)
    run -0 ctl doctor
    says 'bubblewrap 0.4.1' 'missing own-mounts' 'missing landlock' 'ok      launch'
}

# bats test_tags=matrix
@test "firejail keeps what the manual says" {
    diff <(documented firejail) <(verified --backend firejail)
}

# bats test_tags=matrix
@test "sockets and FIFOs can be hidden and granted" {
    hides_and_grants_special_files
}

# bats test_tags=matrix
@test "a jail starts on another user's terminal" {
    works_after_su
}

# bats test_tags=matrix
@test "a secret stays masked when it is replaced, and so does one that appears" {
    canary .env
    hold_jail 'until ! grep -qs canary .env late; do sleep 0.2; done; cat .env late; echo "hidden: $?"' --hide late
    canary new late
    mv new .env
    release_jail
    says 'hidden: 0'
    never_says canary
    [[ $(cat .env late) == $'canary\ncanary' ]]
}

# bats test_tags=matrix
@test "git's hooks and an agent's settings are private copies, and other projects' history is hidden" {
    as_user git init -q
    user_file "$USER_HOME/.claude/settings.json" '{}'
    canary "$USER_HOME/.claude/projects/-elsewhere/chat.jsonl"
    run -0 jail --agent claude bash -ec 'echo planted >.git/hooks/pre-commit; cat .git/hooks/pre-commit
        echo "{\"apiKeyHelper\": \"planted\", \"theme\": \"dark\"}" >~/.claude/settings.json
        echo kept >~/.claude/projects/-home-tester-project/chat.jsonl; cat ~/.claude/projects/*/chat.jsonl'
    says planted kept
    never_says canary
    [[ ! -e .git/hooks/pre-commit && $(jq -c . "$USER_HOME/.claude/settings.json") == '{"theme":"dark"}' ]]
    [[ $(<"$USER_HOME/.claude/projects/-home-tester-project/chat.jsonl") == kept ]]
}

# bats test_tags=matrix
@test "a host port is reached where it is granted, in each network mode" {
    background as-user python3 -m http.server --bind 127.0.0.1 8123 &>/dev/null
    wait_for listening 8123
    canary page
    local fetch=(curl -sS --noproxy '*' http://127.0.0.1:8123/page)
    [[ $(jail --network open "${fetch[@]}") == canary ]]
    for mode in filtered proxied; do
        [[ $(jail --network $mode --host-port 8123 "${fetch[@]}") == canary ]]
    done
    fails_inside 'onnect' --network isolated "${fetch[@]}"
}

# bats test_tags=matrix
@test "a draft leaves the project alone until it is applied" {
    user_file old old
    run -0 jail --draft mv old new
    says 'is a copy'
    [[ -e old && ! -e new ]]
    ctl apply
    [[ $(ls) == new ]]
}

# bats test_tags=matrix
@test "ctl exec and live network rules work, and a live path says how to relaunch" {
    canary "$SCRATCH/data"
    obedient_jail
    obeys 'echo shared >/tmp/mark'
    [[ $(ctl exec cat /tmp/mark) == shared ]]
    ctl allow data.lab.test
    [[ $(jq -r 'select(.event == "grant") | .rule' "$(run_log)") == data.lab.test* ]]
    run -1 ctl allow --ro "$SCRATCH/data"
    says 'needs Linux 5.12' "--ro $SCRATCH/data"
    cannot "cat $SCRATCH/data" 'No such file'
    end_obedient_jail
}

# bats test_tags=matrix
@test "a job and its steps run in one jail" {
    require slurmctld slurmd slurmdbd munged mariadbd
    canary "$USER_HOME/.ssh/id_rsa"
    slurm-cluster start-with-cgroups KillWait=120 3>&- 4>&-
    [[ $(as_user srun cat "$USER_HOME/.ssh/id_rsa") == canary ]]
    user_script job 'echo shared >/tmp/mark' "srun -n2 sh -c 'cat /tmp/mark $USER_HOME/.ssh/id_rsa'" 'echo ended'
    jail sbatch -n2 -o log job
    WAIT_SECONDS=300 wait_for grep -qs ended log
    run -0 cat log
    says $'shared\n' 'No such file'
    never_says canary
}
