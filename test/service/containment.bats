# bats file_tags=slow
# seconds: 20
# What the execution service's jails contain.

load ../lab/jailed-agents
load ../lab/serve

# contained CODE [MORE_JSON_FIELDS]: it works outside, and fails in the service.
contained() {
    as_user bash -c "$1"
    execute 200 bash "$@"
    answer_has '.exit_code != 0'
}

@test "snippets that fork, hog, write outside, dial out or mount are contained" {
    user_config "EXTRA_WRITABLE_PATHS += $SCRATCH"
    export MY_SETTING=canary
    serve
    contained "touch $SCRATCH/f"
    contained "touch $USER_HOME/f"
    contained "cat $DATA/keys"
    contained 'printenv MY_SETTING'
    contained 'curl -sSf http://192.0.2.10/'
    contained 'unshare -rm mount -t tmpfs x /tmp'
    contained 'head -c 5M /dev/zero >/tmp/hog' 'limits: {disk_mb: 2}'
    contained 'hog memory 100' 'limits: {memory_mb: 32}'
    answer_has '.security_events[0].type == "oom_kill"'
    contained '[[ $(hog fork 30) == "got 30" ]]' 'limits: {pids_limit: 10}'
    execute 200 bash 'echo >>"$0" || chmod +w "$0" || ls "$(dirname "$0")/.." /proc/self/fd/3'
    answer_has '.exit_code != 0 and (.output | contains("environment") | not)'
    execute 200 bash 'trap "" TERM; kill -STOP $$; while :; do :; done' 'timeout: "0.5s"'
    answer_has '.exit_code == -1 and .security_events[0].type == "timeout" and .resource_usage.cpu_time_ms > 0'
}

@test "a request narrows the service's policy, and never widens it" {
    as_user mkdir -p $SCRATCH/root/{work/.git/hooks,more,hidden/inner} $SCRATCH/outside
    as_user ln -s ../outside $SCRATCH/root/link
    admin_config 'MEMORY_LIMIT = 100M'
    serve --root $SCRATCH/root --hide $SCRATCH/root/hidden
    execute 403 bash true 'permissions: {network: {enabled: true}}'
    execute 400 bash true 'limits: {memory_mb: 101}'
    for dir in outside root/link root/../outside root/work/.git/hooks root/hidden/inner root/absent; do
        execute 403 bash true "work_dir: \"$SCRATCH/$dir\""
        execute 403 bash true "permissions: {filesystem: {writable_dirs: [\"$SCRATCH/$dir\"]}}"
    done
    execute 200 bash 'touch a ../more/b; echo $X' \
        "work_dir: \"$SCRATCH/root/work\", permissions: {environment: [\"X=1 2\"], filesystem: {writable_dirs: [\"$SCRATCH/root/more\"]}}"
    answer_has '.output == "1 2\n" and .exit_code == 0'
    execute 200 bash 'touch c' "work_dir: \"$SCRATCH/root/work\", permissions: {filesystem: {read_only: true}}"
    [[ $(cd $SCRATCH/root && echo work/* more/*) == 'work/a more/b' ]]
}

@test "a request reaches no further than its root" {
    as_user mkdir -p $SCRATCH/root/{ref/sub,swapped} $SCRATCH/{outside,repository/jobs}
    as_user git init -q $SCRATCH/repository
    run -125 ctl serve --root $SCRATCH --scratch-dir $SCRATCH/root
    user_config "EXTRA_BLOCKED_PATHS += $SCRATCH/root/*/private"
    HOME_ACCESS="write" serve --root $SCRATCH/root --root $SCRATCH/repository/jobs --ro $SCRATCH/root/ref --concurrency 1
    contained "touch $USER_HOME/f"
    execute 403 bash true "work_dir: \"$SCRATCH/repository/jobs\""
    execute 403 bash true "permissions: {filesystem: {writable_dirs: [\"$SCRATCH/root/ref/sub\"]}}"
    user_file $SCRATCH/root/new/private/sub/file canary
    contained "cat $SCRATCH/root/new/private/sub/file" \
        "work_dir: \"$SCRATCH/root\", permissions: {filesystem: {writable_dirs: [\"$SCRATCH/root/new/private/sub\"]}}"

    http /execute -d "$(order bash 'touch began; sleep 2; rmdir swapped; ln -s ../outside swapped' "work_dir: \"$SCRATCH/root\"")" >/dev/null &
    wait_for test -e $SCRATCH/root/began
    run -0 http /execute -d "$(order bash 'touch planted' "work_dir: \"$SCRATCH/root/swapped\"")"
    [[ -L $SCRATCH/root/swapped && -z $(ls $SCRATCH/outside) ]]
    answer_has '.code == "EXECUTION_FAILED" or .code == "SECURITY_BLOCKED"'
}

@test "a request fails where an admin's lock would give it a network" {
    admin_config 'LOCKED = NETWORK_FILTER_MODE'
    serve
    execute 500 bash true
    answer_has '.error | contains("NETWORK_FILTER_MODE")'
}

@test "under a lock on SANDBOX_ENV code still runs, and a request cannot set variables" {
    admin_config 'LOCKED = SANDBOX_ENV'
    serve
    execute 200 bash 'echo -n $HOME'
    answer_has '.output == "/tmp"'
    execute 403 bash true 'permissions: {environment: ["A=1"]}'
    answer_has '.error | contains("SANDBOX_ENV")'
}

@test "a flood of logged programs does not bury the outcome" {
    serve --set AUDIT_EXEC=true
    execute 200 python $'import os\nfor _ in range(1000):\n try: os.execv("/absent" * 400, ["x"])\n except OSError: pass\nexit(7)'
    answer_has '.exit_code == 7'
}

@test "DELETE kills a stream whose client has stopped reading" {
    serve
    background python3 -c '
import socket, sys, time
client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[1])
client.sendall(f"POST /execute/stream HTTP/1.1\r\nHost: s\r\nX-API-Key: {sys.argv[2]}\r\nContent-Length: {len(sys.argv[3])}\r\n\r\n{sys.argv[3]}".encode())
time.sleep(100)' $DATA/socket "$API_KEY" "$(order bash yes 'timeout: "60s"')"
    wait_for pgrep -u tester -r S -x yes
    ask 202 DELETE "/executions/$(http '/executions?status=running' | jq -r '.[0].id')"
    WAIT_SECONDS=15 wait_for eval '! pgrep -u tester -x yes'
}

@test "with --allow-network a request gets the policy's network" {
    serve --allow-network --deny-host bad.test
    execute 200 bash 'curl -sSf http://good.test/ && ! curl -sSf http://bad.test/' 'permissions: {network: {enabled: true}}'
    answer_has '.exit_code == 0'
    contained 'curl -sSf http://good.test/'
}

@test "a jail that cannot be built is an error, not a result" {
    as_user mkdir $SCRATCH/gone
    serve --ro $SCRATCH/gone
    rmdir $SCRATCH/gone
    execute 500 bash true
    answer_has '.code == "EXECUTION_FAILED" and (.error | contains("gone"))'
    run -0 http /execute/stream -d "$(order bash true)"
    says 'event: error'
}

@test "an agent works in a work_dir, with its key outside" {
    start_model 127.0.0.1:8080 'env >seen; timeout 60 sh -c "until [ -e go ]; do sleep 0.1; done"'
    prepare_agent claude
    serve --root $PROJECT --agents 1
    http /execute -d "$(order claude go "work_dir: \"$PROJECT\", permissions: {environment: [\"ANTHROPIC_API_BASE=http://bad.test\"]}")" >$SCRATCH/answer &
    WAIT_SECONDS=90 wait_for test -s seen || fail "$(<$SCRATCH/answer)"
    execute 429 claude go
    answer_has '.code == "CLAUDE_LIMIT_REACHED"'
    touch go
    wait $!
    grep -q "$MODEL_FINISHED" $SCRATCH/answer
    grep -q stand-in seen
    run ! grep "$MODEL_KEY" seen
}
