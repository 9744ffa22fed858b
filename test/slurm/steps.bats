# The tasks of a step: their streams, signals and terminals, and what happens when one cannot enter the jail.
# bats file_tags=slow
# seconds: 30
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm

BATS_TEST_TIMEOUT=200

setup() {
    lab_setup
    plant_canaries
}

@test "a step's tasks on a node share one jail, and keep their own streams and status" {
    run -0 jail srun -N2 -n4 --ntasks-per-node=2 sh -c 'echo $(hostname) $(readlink /proc/self/ns/*); sleep 1'
    [[ ${#lines[@]} == 4 && $(sort -u <<<"$output" | wc -l) == 2 ]]
    run -3 jail srun -N1 -n2 -l sh -c 'echo "task $SLURM_PROCID"; exit $((SLURM_PROCID * 3))'
    says '0: task 0' '1: task 1' 'task 1: Exited with exit code 3'
    wait_for no_jail_is_left
}

# The made-up CPUs rule out Slurm's own binding, so a site's prolog does it.
@test "each task of a shared jail keeps its CPU binding" {
    (($(nproc) > 1)) || skip 'needs two CPUs'
    root_file /etc/slurm/bind '#!/usr/bin/python3' 'import os' 'task = int(os.environ["SLURM_TASK_PID"])' \
        'os.sched_setaffinity(task, [sorted(os.sched_getaffinity(task))[int(os.environ["SLURM_LOCALID"])]])'
    use_hook TaskProlog /etc/slurm/bind
    local show=(srun -w n1 -n2 -l grep Cpus_allowed_list /proc/self/status)
    wait_for eval '[[ $(as_user "${show[@]}" | cut -f2 | sort -u | wc -l) == 2 ]]'
    [[ $(jail "${show[@]}" | sort) == $(as_user "${show[@]}" | sort) ]]
}

@test "each task of a shared jail gets a signal once" {
    user_script listen 'trap "echo got USR1" USR1' 'echo ready' 'while :; do sleep 0.1 & wait $!; done 2>/dev/null'
    submit -N1 -n3 -o log --wrap 'srun -u ./listen'
    wait_for eval '[[ $(grep -sc ready log) == 3 ]]'
    jail scancel --signal=USR1 "$job.0"
    wait_for eval '(($(grep -c USR1 log) >= 3))'
    jail scancel "$job" && finish
    [[ $(grep -c 'got USR1' log) == 3 ]]
    wait_for no_jail_is_left
}

@test "the shared jail outlasts its first task, and ends with its last, also after a crash" {
    run -137 jail srun -N1 -n2 --wait=0 sh -c \
        'if [ $SLURM_PROCID = 0 ]; then touch /tmp/gone; kill -KILL $$; fi; until [ -e /tmp/gone ]; do sleep 0.1; done; sleep 1; echo still here'
    says 'still here'
    wait_for no_jail_is_left
}

# Slurm lists a job's processes and then signals each, so one that starts in between is left out.
@test "a signal that Slurm aimed just before a command started still arrives" {
    user_file listen.py 'import os, signal' 'signal.signal(signal.SIGUSR1, lambda *_: os._exit(print("got USR1", flush=True) or 0))' \
        'print("ready", flush=True)' 'while True: signal.pause()'
    local way tasks newest pid
    for way in '1 sbatch -W -o log --wrap' '1 srun -o log sh -c' '3 srun -N1 -n3 -o log sh -c'; do
        rm -f log
        tasks=${way%% *}
        background as-user agent-sandbox -q ${way#* } 'exec python3 listen.py'
        wait_for eval '[[ $(grep -sc ready log) == "$tasks" ]]'
        newest=$(pgrep -u tester -x python3 | tail -n 1)
        for pid in $(pgrep -u tester -x 'job|python3'); do
            ((pid >= newest)) || kill -USR1 "$pid" || gone "$pid"
        done
        wait_for eval '[[ $(grep -c "got USR1" log) == "$tasks" ]]'
        wait_for queue_is_empty
    done
}

break_n2() {
    root_file "$ADMIN_CONFIG/sandbox.ini" ''
    root_file /etc/broken.ini 'NO_SUCH_KEY = 1'
    slurm-cluster on n2 mount --bind /etc/broken.ini "$ADMIN_CONFIG/sandbox.ini"
    defer slurm-cluster on n2 umount "$ADMIN_CONFIG/sandbox.ini"
}

# hold_node NODE CONDITION: that node starts its tasks only once the shell condition holds.
hold_node() {
    root_file /etc/slurm/late '#!/bin/bash' "[[ \$SLURMD_NODENAME == $1 ]] || exit 0" \
        "for _ in {1..600}; do $2 && break; sleep 0.1; done"
    use_hook Prolog /etc/slurm/late
}

@test "a task that cannot enter a jail says why, and ends the step on every node" {
    break_n2
    fails_inside NO_SUCH_KEY srun -N2 -n4 sh -c './probe; sleep 60 && echo survived'
    never_says survived
    canaries_are_safe
}

# scancel signals the nodes in any order, and is itself a process of the step.
@test "and when the failing task's own node gets the signal first" {
    break_n2
    hold_node n2 "test -e $PROJECT/begun"
    cp /usr/bin/scancel /etc/slurm/scancel
    root_file /etc/slurm/signalled '#!/usr/bin/python3' 'import os, signal, sys' 'os.kill(os.getpid(), signal.SIGTERM)' \
        'os.execv("/etc/slurm/scancel", sys.argv)'
    chmod 755 /etc/slurm/signalled
    slurm-cluster on n2 mount --bind /etc/slurm/signalled /usr/bin/scancel
    defer slurm-cluster on n2 umount /usr/bin/scancel
    fails_inside NO_SUCH_KEY srun -N2 sh -c 'touch begun; sleep 60 && echo survived'
    never_says survived
}

@test "and on a node that starts its tasks only afterwards" {
    break_n2
    hold_node n1 "grep -qs 'n2: task' $PROJECT/errors"
    run -125 jail sh -c 'srun -N2 -n4 echo survived 2>errors'
    never_says survived
    file_has errors 'a task on n2 could not enter its jail'
    [[ -z $(find "$STATE/slurm/v1/tickets" -name '*.stranded') ]]
}

@test "a node that cannot see the state directory ends the step too" {
    jail srun true
    hold_node n2 "test -e $PROJECT/begun"
    slurm-cluster on n2 mount -t tmpfs tmpfs "$STATE"
    defer slurm-cluster on n2 umount "$STATE"
    fails_inside 'nodes must share XDG_STATE_HOME' srun -N2 sh -c 'touch begun; sleep 60 && echo survived'
    never_says survived
}

# A shell on a node: jailed, resized, interrupted, and ended with a status.
drive_shell() {
    wait_for_screen 'tester@n[12]|bash-[0-9.]+\$'
    type_line 'echo "on $(hostname) $SANDBOX_ACTIVE"; ./probe'
    wait_for_screen '^on n[12] 1'
    type_line 'echo "named $(tty)"'
    wait_for_screen '^named /dev/pts/'
    terminal resize-window -x 100 -y 30
    wait_for eval 'type_line "stty size"; screen_has "^30 100"'
    type_line 'echo sleeping$((1 + 1)); sleep 200'
    wait_for_screen sleeping2
    wait_for pgrep -u tester -fx 'sleep 200'
    press C-c
    type_line 'srun -n1 --overlap sh -c "./probe; echo step \$SLURM_STEP_ID in \$SLURM_JOB_ID"; exit 4'
    wait_for_screen 'step [01] in 7'
    wait_for_screen 'status 4'
    wait_for queue_is_empty
    [[ $(grep -c ran probed) == 2 ]]
    canaries_are_safe
}

@test "srun --pty gives a jailed shell on a node" {
    open_terminal
    type_line 'agent-sandbox -q srun --pty bash; echo "status $?"'
    drive_shell
}

# bats test_tags=brief
@test "salloc gives a jailed shell on a node, and releases the allocation" {
    open_terminal
    type_line 'agent-sandbox -q salloc -n2; echo "status $?"'
    drive_shell
}

@test "salloc's shell has the job's variables, and its steps use all the nodes" {
    local look='echo $SLURM_JOB_NODELIST $SLURM_JOB_NUM_NODES; srun sh -c "hostname; touch /tmp/f" | sort; srun -N1 -n1 -w n2 ls /tmp/f'
    run -0 as_user salloc -Q -N2 srun --interactive --preserve-env sh -c "$look"
    [[ $output == $'n[1-2] 2\nn1\nn2\n/tmp/f' ]]
    run -0 jail salloc -Q -N2 <<<"$look"
    [[ $output == $'n[1-2] 2\nn1\nn2\n/tmp/f' ]]
    [[ -z $(find "$STATE/slurm" -name '*.allocation') ]]
}

@test "in a person's own allocation, srun uses only that one, which the jail cannot cancel" {
    submit -H --wrap true
    user_script inside 'own=$SLURM_JOB_ID' 'srun ./probe' \
        '[[ $(env -u SLURM_JOB_ID -u SLURM_JOBID srun printenv SLURM_JOB_ID) == "$own" ]] && echo same allocation' \
        "srun --jobid=$job true" 'scancel $own' 'scancel --me' 'squeue -h -o "still %T"'
    run -0 as_user salloc -n1 agent-sandbox -q ./inside
    says 'same allocation' 'its steps run only there' 'no job that this project submitted' 'still RUNNING'
    file_has probed ran
    canaries_are_safe
}
