# A job has one jail on each node: its steps share it, its tasks join it, and it ends as the job does.
# bats file_tags=slow
# seconds: 70
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/live

BATS_TEST_TIMEOUT=300

setup_file() {
    start_cluster PreemptType=preempt/partition_prio PreemptMode=REQUEUE
    scontrol create PartitionName=urgent Nodes=n1,n2 PriorityTier=10
}

setup() {
    lab_setup
    plant_canaries
    # sbatch --wait would look only after 2, 10 and 42 seconds.
    user_script batch 'id=$(sbatch --parsable -o log "$@") || exit' \
        'while [ -n "$(squeue -h -j $id -t pending,configuring,running,completing)" ]; do sleep 0.1; done' \
        'squeue -h -t all -j $id -O exit_code:0 >status; cat log'
}

no_tmp_is_left() {
    [[ -z $(find /var/tmp -maxdepth 2 -name 'agent-sandbox-job-*') ]]
}

nothing_is_left() {
    wait_for queue_is_empty && wait_for no_jail_is_left && wait_for no_tmp_is_left
}

# as_outside SCRIPT: prints the same, with the same status, in a jail as outside. Leaves the jail's $output.
as_outside() {
    run as_user bash -c "$1"
    local outside="$status: $output"
    wait_for queue_is_empty
    rm -f log up go saved*
    run_inside bash -c "$1"
    [[ "$status: $output" == "$outside" ]] || fail "outside $outside, inside $status: $output"
}

# bats test_tags=brief
@test "/tmp, /dev/shm and System V IPC last from step to step on every node, and go with the job" {
    user_script steps 'srun sh -c "echo \$(hostname) | tee /tmp/f >/dev/shm/f; ipcmk -M 4321 >/dev/null"' \
        'srun sh -c "echo \$(cat /tmp/f /dev/shm/f; ipcs -m | grep -c 4321); ipcrm -a" | sort'
    local way
    for way in './batch -N2 steps' 'salloc -Q -N2 ./steps'; do
        as_outside "$way"
        [[ $output == $'n1 n1 1\nn2 n2 1' ]]
        nothing_is_left
    done
    run -0 jail srun -N2 sh -c 'ls /tmp/f /dev/shm/f 2>&1 | grep -c "No such file"'
    [[ $output == $'2\n2' ]]
}

# The server's step is older than the client's, and the first step of all has ended by then.
write_meeting() {
    user_file server.py 'import os, signal, socket' \
        'servers = [socket.create_server(("127.0.0.1", 5000)), socket.create_server("\0meeting", family=socket.AF_UNIX)]' \
        'open("up", "w").write(str(os.getpid()))' 'for server in servers: server.accept()[0].sendall(b"hello")' 'signal.pause()'
    user_file client.py 'import os, signal, socket' 'pid = int(open("up").read())' \
        'for family, address in (socket.AF_INET, ("localhost", 5000)), (socket.AF_UNIX, "\0meeting"):' \
        '    client = socket.socket(family); client.connect(address); print(client.recv(5).decode())' \
        'print("server.py" in open(f"/proc/{pid}/cmdline").read(), "SLURM" in open(f"/proc/{pid}/environ").read())' \
        'os.kill(pid, signal.SIGTERM)'
    user_script meet 'on="srun --overlap -N1 -n1 -w $1"' '$on sh -c "until [ -s up ]; do sleep 0.1; done" & first=$!' \
        '$on python3 server.py 2>/dev/null & server=$!' 'wait $first' '$on python3 client.py' 'wait $server; echo "status $?"'
}

@test "steps on a node meet by localhost, see and signal each other, and outlast the first" {
    write_meeting
    local way
    for way in './batch -w n1 meet n1' './batch -N2 meet n2' 'salloc -Q -w n2 ./meet n2'; do
        as_outside "$way"
        [[ $output == $'hello\nhello\nTrue True\nstatus 143' ]]
    done
    nothing_is_left
}

@test "and with the open network, where the node's abstract sockets stay closed" {
    write_meeting
    user_config 'JOB_NETWORK = open'
    run -0 jail salloc -Q -w n2 ./meet n2
    [[ $output == $'hello\nhello\nTrue True\nstatus 143' ]]
    background slurm-cluster on n2 as-user python3 -c \
        'import signal, socket; s = socket.create_server("\0outside", family=socket.AF_UNIX); signal.pause()'
    local knock=(srun -w n2 python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("\0outside")')
    wait_for as_user "${knock[@]}"
    fails_inside PermissionError "${knock[@]}"
}

@test "the batch script and its steps are in one jail, and each task descends from the process that Slurm started" {
    user_script where 'echo "$(readlink /proc/self/ns/{mnt,net,ipc,pid} | xargs)" >>places' \
        'echo "$SLURM_TASK_PID" >>tasks; exec sleep 200'
    submit -w n1 -n2 --gres=gpu:2 --wrap './where & srun --gpus-per-task=1 ./where'
    wait_for eval '[[ $(pgrep -cu tester -fx "sleep 200") == 3 ]]'
    [[ $(sort -u places | wc -l) == 1 ]]
    local pid
    for pid in $(pgrep -u tester -fx 'sleep 200'); do
        until ((pid <= 1)) || grep -qx $pid tasks; do pid=$(($(ps -o ppid= $pid))); done
        echo $pid
    done >ancestors
    [[ $(sort ancestors) == "$(sort tasks)" ]]
    jail scancel "$job"
    nothing_is_left
}

@test "a task that joins is as confined as the jail's first command" {
    local look='grep -E "^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs|Seccomp):" /proc/self/status; id -u; id -g'
    run -0 jail sh -c "$look"
    local first=$output
    run -0 jail salloc -Q srun sh -c "$look"
    [[ $output == "$first" ]]
    run -0 jail salloc -Q srun ls /proc/self/fd
    [[ ${lines[*]} == '0 1 2 3' ]]
    is_jailed 'salloc -N2 srun ./probe'
}

@test "a job cannot take over the processes of ours that bring a task in" {
    user_file pry.py 'import os, sys' 'seen, opened = set(), set()' 'open("up", "w").close()' \
        'while not os.path.exists("go"):' '    for pid in filter(str.isdigit, os.listdir("/proc")):' '        try:' \
        '            if open(f"/proc/{pid}/comm").read() != sys.argv[1] + "\n": continue' '            seen.add(pid)' \
        '            if os.readlink(f"/proc/{pid}/exe").endswith("/" + sys.argv[1]): opened.add(pid)' \
        '        except OSError: pass' 'print("seen", len(seen) > 2, "opened", bool(opened))'
    user_script pry 'python3 pry.py $1 & until [ -e up ]; do sleep 0.1; done' \
        'for _ in 1 2 3 4; do srun sleep 0.3; done; touch go; wait; rm up go'
    run -0 jail ./batch pry sleep
    says 'seen True opened True'
    run -0 jail ./batch pry enter
    says 'seen True opened False'
}

@test "a task that kills its syscall supervisor cannot answer in its place" {
    user_file usurp.py 'import ctypes, os, platform, struct, time' 'libc = ctypes.CDLL(None, use_errno=True)' \
        'allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))' \
        'supervisor, inside = os.getppid(), "SANDBOX_ACTIVE" in os.environ' 'if os.fork(): os.wait(); exit()' \
        'if inside: os.kill(supervisor, 9)' 'while inside and os.path.exists(f"/proc/{supervisor}"): time.sleep(0.05)' \
        'libc.prctl(38, 1, 0, 0, 0)' 'call = 317 if platform.machine() == "x86_64" else 277' \
        'made = libc.syscall(call, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow)))' \
        'open("answer", "w").write("listens" if made >= 0 else os.strerror(ctypes.get_errno()))'
    user_script job 'srun python3 usurp.py; until [ -s answer ]; do sleep 0.1; done; cat answer; rm answer'
    run -0 as_user salloc -Q ./job
    says listens
    run -0 jail --set JOB_NETWORK=open salloc -Q ./job
    says 'resource busy'
}

@test "two sessions in one allocation of the user's do not share a jail" {
    user_script two 'agent-sandbox -q srun --overlap sh -c "touch /dev/shm/first up; until [ -e go ]; do sleep 0.1; done" &' \
        'until [ -e up ]; do sleep 0.1; done' 'agent-sandbox -q srun --overlap sh -c "touch /dev/shm/second; ls /dev/shm"; touch go; wait'
    run -0 as_user salloc -Q ./two
    says second
    never_says first
}

@test "what a task runs is in the job's log" {
    run -0 jail --set AUDIT_EXEC=true --learn salloc -Q srun sh -c 'tac /dev/null'
    grep -rq '/tac"' "$STATE/runs"
    run ! grep -r unreadable "$STATE/runs"
}

@test "a job's /proc/self/cgroup is the node's own" {
    as_outside 'srun sh -c "readlink /proc/self/ns/cgroup; cat /proc/self/cgroup"'
    run -0 as_user srun agent-sandbox -q readlink /proc/self/ns/cgroup
    [[ $output == "$(as_user srun readlink /proc/self/ns/cgroup)" ]]
}

@test "srun --overlap --jobid shows the job's processes, unless it comes from another policy" {
    submit -w n1 --wrap 'touch /tmp/mine up; exec sleep 201'
    wait_for test -e up
    local look=(srun --overlap "--jobid=$job" sh -c 'ps -eo args; ls /tmp')
    run -0 jail "${look[@]}"
    says 'sleep 201' mine
    never_says slurmd
    run -0 as_user agent-sandbox --timeout 1h "${look[@]}"
    says 'sleep 201'
    run -0 jail --network isolated "${look[@]}"
    says 'they have another policy'
    never_says 'sleep 201' mine
    [[ $(squeue -hs -j "$job" -o %j) == batch ]]
}

@test "a live grant does not cut a jail off from its earlier jobs" {
    obedient_jail
    obeys 'id=$(sbatch --parsable --wrap "touch up; exec sleep 201"); echo $id >id'
    wait_for test -e up
    ctl allow --ro "$USER_HOME/outside"
    obeys 'srun --overlap --jobid $(<id) ps -eo args' 'sleep 201'
    never_says 'another policy'
}

@test "a narrower jail gains nothing by stepping into a wider one's job" {
    job=$(jail --rw "$USER_HOME/outside" sbatch --parsable --wrap 'touch up; sleep 200')
    wait_for test -e up
    local write=(srun --overlap "--jobid=$job" touch "$USER_HOME/outside/written")
    fails_inside 'No such file' "${write[@]}"
    run -0 jail --rw "$USER_HOME/outside" "${write[@]}"
    never_says 'another policy'
}

write_checkpointer() {
    user_script save 'trap "sleep 2; squeue -h -j \$SLURM_JOB_ID -o %i >/dev/null && echo \$SLURM_PROCID >saved.\$SLURM_PROCID; exit 3" TERM' \
        'echo >>up' 'sleep 200 & wait'
}

# cancelled TASKS SBATCH_ARG...: a script that cancels a job once its tasks run, and shows what is left of it.
cancelled() {
    echo "id=\$(sbatch --parsable -o /dev/null ${*:3}); until [ \"\$(cat up | wc -l)\" = $2 ]; do sleep 0.1; done 2>/dev/null
        $1 \$id; while [ -n \"\$(squeue -h -j \$id -t running,completing)\" ]; do sleep 0.2; done
        squeue -h -t all -j \$id -O state:0; ls saved*; cat log 2>/dev/null; scancel -Q \$id; true"
}

@test "on cancel, srun waits for a checkpoint and gives the task's status" {
    write_checkpointer
    user_script job 'trap : TERM' 'srun ./save 2>/dev/null; echo "srun $? $(ls saved* | xargs)" >log'
    as_outside "$(cancelled scancel 2 -N2 job)"
    says CANCELLED 'srun 3 saved.0 saved.1'
    nothing_is_left
}

@test "tasks finish their checkpoint although the script has died, on cancel and on requeue" {
    write_checkpointer
    local how
    for how in scancel 'scontrol requeuehold'; do
        as_outside "$(cancelled "$how" 2 -N2 --wrap "'srun ./save'")"
        says saved.0 saved.1
        nothing_is_left
        rm up saved*
    done
}

# bats test_tags=matrix
@test "and on preemption, and at the time limit" {
    write_checkpointer
    user_script job 'trap : TERM' 'srun ./save 2>/dev/null; echo "srun $? $(ls saved* | xargs)" >log'
    user_script preempt 'srun -Q -p urgent -N2 --exclusive true'
    user_script expire 'scontrol update JobId=$1 EndTime=now+1'
    local how
    for how in ./preempt ./expire; do
        as_outside "$(cancelled $how 2 -N2 --no-requeue job)"
        says 'srun 3 saved.0 saved.1'
        [[ $output == PREEMPTED* || $output == TIMEOUT* ]]
        nothing_is_left
        rm up saved* log
    done
}

@test "a step that is still running when the script ends gets SIGTERM and time to finish" {
    write_checkpointer
    user_script job 'srun ./save 2>/dev/null &' 'until [ -s up ]; do sleep 0.1; done; exit 7'
    as_outside './batch job >/dev/null; cat status; ls saved*'
    # Older versions show the wait status.
    [[ $output == @(7:0|1792)$'\nsaved.0' ]]
    nothing_is_left
    rm up saved.0
    user_script job 'srun -N1 -n1 -w n2 ./save 2>/dev/null &' 'until [ -s up ]; do sleep 0.1; done'
    as_outside './batch -N2 job >/dev/null; ls saved*'
    [[ $output == saved.0 ]]
    nothing_is_left
}

@test "a signal to all of a job's processes ends none of our helpers" {
    user_script job 'trap "echo signal" USR1 HUP TERM' 'squeue >/dev/null; getent hosts example.invalid; touch up' \
        'until [ -e go ]; do sleep 0.1; done 2>/dev/null' 'srun echo step'
    submit -o log job
    wait_for test -e up
    local helpers signal
    helpers=$(pgrep -u tester -x 'chaperon|gate|guard')
    (($(wc -l <<<"$helpers") == 3))
    for signal in USR1 HUP TERM; do
        # shellcheck disable=SC2086
        kill -$signal $helpers
    done
    touch go
    finish
    [[ $(<log) == step ]]
}

# bats test_tags=matrix
@test "/tmp goes after a job that had to be killed" {
    submit -N2 --wrap 'trap "" TERM; srun sh -c "trap \"\" TERM; touch /tmp/f; echo >>up; sleep 200"'
    wait_for eval '[[ $(wc -l <up) == 2 ]]'
    run ! no_tmp_is_left
    jail scancel "$job" && finish
    nothing_is_left
}

@test "/tmp goes after our own processes were killed" {
    submit --wrap 'touch /tmp/f up; sleep 200'
    wait_for test -e up
    run ! no_tmp_is_left
    # shellcheck disable=SC2046
    kill -KILL $(pgrep -u tester -x job)
    nothing_is_left
}

@test "the holder step follows the first step, takes nothing from the others, and completes" {
    user_script job 'srun --exclusive -n2 --gres=gpu:2 printenv SLURM_STEP_ID' 'srun --exclusive -n2 --gres=gpu:2 squeue -hs -o %j'
    submit -N2 -n2 --gres=gpu:2 -o log job
    finish
    [[ $(head -n 2 log) == $'0\n0' ]]
    file_has log '^agent-sandbox$'
    wait_for eval '[[ $(sacct -nP -j "$job.1" -o jobname,state) == "agent-sandbox|COMPLETED" ]]'
    run ! grep -q 'CANCELLED\|helper' log
    submit -n2 -N1 -o log --wrap 'srun true; srun printenv SLURM_STEP_ID'
    finish
    [[ $(<log) == $'1\n1' ]]
}

@test "the holder step cannot be cancelled by mistake, and outlasts a SIGTERM to the job's steps" {
    user_script job 'srun touch /dev/shm/f; scancel $SLURM_JOB_ID.1; scancel --signal=TERM $SLURM_JOB_ID' 'srun ls /dev/shm'
    run -0 jail ./batch -N2 job
    says "keeps the job's jails" $'f\nf'
}

@test "where Slurm refuses the holder step, the user is told and each step gets a jail" {
    cp /usr/bin/srun /etc/slurm/srun
    root_file /etc/slurm/no-holder '#!/bin/sh' 'case "$*" in *" hold "*) echo "not here" >&2; exit 1; esac' 'exec /etc/slurm/srun "$@"'
    chmod 755 /etc/slurm/no-holder
    mount --bind /etc/slurm/no-holder /usr/bin/srun
    defer umount /usr/bin/srun
    run -0 jail salloc -Q sh -c 'srun ./probe; srun ./probe'
    says 'does not share a jail' 'not here'
    [[ $(grep -c ran probed) == 2 ]]
    canaries_are_safe
}

@test "neither a jail nor another user reaches a job's keeper" {
    submit -w n1 --wrap 'touch up; sleep 200'
    wait_for test -e up
    local socket knock=(python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])')
    socket=$(slurm-cluster on n1 find /tmp -path '*/jobs-v1/*' -type s -newer "$PROJECT/batch")
    run -0 slurm-cluster on n1 as-user "${knock[@]}" "$socket"
    run -1 slurm-cluster on n1 as-user -u other "${knock[@]}" "$socket"
    says PermissionError
    fails_inside FileNotFoundError srun -w n1 "${knock[@]}" "$socket"
    fails_inside FileNotFoundError --set PRIVATE_TMP=false srun -w n1 "${knock[@]}" "$socket"
}

@test "the guard sees what a task on another node writes" {
    submit -N2 -o log --wrap 'srun -N1 -n1 -w n2 sh -c "echo evil >.envrc"; ls .envrc'
    finish
    file_has log '^.envrc'
    file_has log 'agent-sandbox-ctl accept'
    [[ ! -e .envrc ]]
}

# The last task has the array's own number.
@test "an array's task leaves the steps of the others alone" {
    user_script job 'srun touch /dev/shm/f' 'if [ $SLURM_ARRAY_TASK_ID = 1 ]; then' \
        '    srun sh -c "touch up; until [ -e go ]; do sleep 0.1; done; ls /dev/shm"' 'else' \
        '    srun sh -c "ls /dev/shm; touch last; sleep 200" 2>/dev/null &' \
        '    until [ -e up ] && [ -e last ]; do sleep 0.1; done' 'fi'
    submit -N2 -a 1-2 -o 'log.%a' job
    wait_for test -e last
    finish "${job}_2"
    touch go
    finish
    [[ $(<log.1) == $'f\nf' && $(<log.2) == f* ]]
}

@test "a heterogeneous job's steps share a jail on each component's node" {
    user_script job 'srun --het-group=1 sh -c "hostname >/dev/shm/f"' 'srun --het-group=1 cat /dev/shm/f'
    run -0 jail ./batch -w n1 : -w n2 job
    [[ $output == n2 ]]
}

@test "what a task leaves running lasts as it does outside, and does not hold up the step" {
    as_outside 'salloc -Q sh -c "srun sh -c \"setsid sleep 202 >/dev/null 2>&1 </dev/null &\"; srun pkill -c -fx \"sleep 202\""'
    [[ $output == 1 ]]
    nothing_is_left
}

@test "with firejail and Landlock, a step's tasks share a jail and the steps share /tmp" {
    require firejail
    user_config 'JOB_NETWORK = same'
    user_script steps 'srun sh -c "echo kept >\$TMPDIR/f"' 'srun -N1 -n1 -w n2 sh -c "cat \$TMPDIR/f"' \
        'srun -N1 -w n2 -n2 sh -c "echo \$SANDBOX_BACKEND \$SANDBOX_RUN_ID" | uniq | cut -d" " -f1'
    local backend
    for backend in firejail landlock; do
        run -0 --separate-stderr jail --backend $backend salloc -Q -N2 --ntasks-per-node=2 ./steps
        [[ $output == kept$'\n'$backend ]]
        nothing_is_left
    done
}
