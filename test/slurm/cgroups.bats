# Jobs on a node with Slurm's cgroup plugins, which constrain cores, memory and devices. It has two CPUs, each a NUMA node.
# bats file_tags=slow,vm,matrix
# seconds: 400
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm

BATS_TEST_TIMEOUT=600
WAIT_SECONDS=200

setup_file() {
    require slurmctld slurmd slurmdbd munged mariadbd
    slurm-cluster start-with-cgroups KillWait=120 JobAcctGatherFrequency=2
}

# as_outside COMMAND...: it succeeds and prints the same lines in a jail as outside, but for job ids. Leaves them in $output.
as_outside() {
    local runner results=()
    for runner in as_user jail; do
        run -0 --separate-stderr $runner "$@"
        results+=("$(sed -E 's/job_[0-9]+/job_ID/' <<<"$output" | sort)")
        wait_for queue_is_empty
    done
    diff <(echo "${results[0]}") <(echo "${results[1]}")
    output=${results[1]}
}

@test "each task is in Slurm's cgroup for it, on its own CPU and NUMA node" {
    as_outside srun -n2 -l --mem-bind=local sh -c \
        'cat /proc/self/cgroup; numactl --show | grep -E "^(physcpubind|membind)" | xargs'
    says job_ID/step_0/user/task_{0,1} '0: physcpubind: 0 membind: 0' '1: physcpubind: 1 membind: 1'
}

@test "so are the script and the tasks of later steps" {
    user_script job 'cat /proc/self/cgroup; nproc' 'srun true' \
        'srun -l --cpu-bind=map_cpu:1,0 sh -c "echo \$(sed s/step_./step/ /proc/self/cgroup) \$(taskset -cp \$\$ | cut -d: -f2)"'
    as_outside sh -c 'sbatch -Q -W -n2 -o log job && cat log'
    says job_ID/step_batch/user/task_0 'step/user/task_0 1' 'step/user/task_1 0'
}

@test "a job reads its own limits, and hwloc and mpirun see only its CPUs" {
    user_script job 'job=/sys/fs/cgroup$(sed "s/^0:://; s,/step_.*,," /proc/self/cgroup)' \
        'echo "memory $(<$job/memory.max) cpus $(<$job/cpuset.cpus.effective) hwloc $(hwloc-calc all)"' \
        'mpirun.openmpi grep Cpus_allowed_list /proc/self/status'
    user_script beside 'sbatch -Q -n1 --mem=100 -o other --wrap "echo up; exec sleep 500"' \
        'until [[ -s other ]]; do sleep 1; done' 'sbatch -Q -W -n1 --mem=150 -o log job && cat log' 'scancel --me; rm other'
    as_outside ./beside
    says "memory $((150 << 20)) cpus 1 hwloc 0x00000002" $'Cpus_allowed_list:\t1'
}

@test "a job cannot change its limits or leave its cgroup" {
    local own='/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)'
    run -0 jail srun --mem=100 sh -c "cat $own/../memory.max; echo max >$own/../memory.max; echo 0 >$own/../cgroup.procs; true"
    says $((100 << 20))
    [[ $(grep -c 'Read-only file system' <<<"$output") == 2 ]]
}

# heavy_task: of the lines "MaxRSSTask|MaxRSS|TRESUsageInMin" in $output, one has task 1 alone holding the memory.
heavy_task() {
    awk -F'|' '{ sub(/.*,mem=/, "", $3) } $1 == 1 && $2 + 0 > 80e6 && $3 + 0 < 40e6 { found = 1 } END { exit !found }' <<<"$output"
}

reports_heavy_task() {
    run -0 "$@" -n -P --noconvert -j "$job.0" -o MaxRSSTask,MaxRSS,TRESUsageInMin
    heavy_task
}

@test "sstat and sacct account memory to the task that uses it" {
    user_file task.py 'import os, time' 'held = b"x" * (int(os.environ["SLURM_PROCID"]) * 80 << 20)' \
        'print("ready", flush=True)' 'while not os.path.exists("stop"): time.sleep(0.5)'
    local runner
    for runner in as_user jail; do
        rm -f stop log
        job=$($runner sbatch --parsable -n2 -o log --wrap 'srun python3 task.py')
        wait_for eval '[[ $(grep -sc ready log) == 2 ]]'
        wait_for reports_heavy_task $runner sstat
        touch stop && finish
        wait_for reports_heavy_task $runner sacct
    done
}

@test "a task that takes too much memory is killed, and the job goes on" {
    as_outside sh -c 'sbatch -Q -W --mem=100 -o log --wrap "srun hog memory 300; echo status \$?; srun echo next"
        grep -oE "^status.*|^next|Out Of Memory" log'
    says 'Out Of Memory' next
    never_says 'status 0'
}

# Slurm kills everything in a step's cgroup when the step ends.
@test "under salloc, a step's end breaks no other, and /tmp and /dev/shm last between steps" {
    user_script steps 'set -e; rm -f begun second ended' \
        'srun -n1 --exact sh -c "echo kept | tee /tmp/note >/dev/shm/note; touch begun; until [ -e second ]; do sleep 0.5; done" &' \
        'first=$!; until [[ -e begun ]]; do sleep 0.5; done' \
        'srun -n1 --exact sh -c "touch second; until [ -e ended ]; do sleep 0.5; done; echo second has \$(cat /tmp/note) on \$(nproc)" &' \
        'wait $first; touch ended; wait $!' \
        'srun -n1 sh -c "echo third has \$(cat /tmp/note /dev/shm/note); rm /tmp/note /dev/shm/note"'
    as_outside salloc -n2 ./steps
    says 'second has kept on 1' 'third has kept kept'
    wait_for eval '! pgrep -u tester -x "job|bwrap|enter"'
    [[ -z $(find /var/tmp -name 'agent-sandbox-job-*') ]]
}

@test "a checkpoint on SIGTERM finishes before srun returns" {
    user_script task 'trap "sleep 5; echo saved >checkpoint; exit 9" TERM' 'echo ready' 'while :; do sleep 1 & wait $!; done'
    user_script job 'trap : TERM' 'srun ./task 2>/dev/null' 'echo "srun gave $? after $(cat checkpoint)"'
    as_outside sh -c 'rm -f log checkpoint; job=$(sbatch --parsable -o log job); until grep -qs ready log; do sleep 1; done
        scancel $job; while [ -n "$(squeue -h -j $job)" ]; do sleep 1; done; grep ^srun.gave log'
    says 'srun gave 9 after saved'
}

# The made-up GPUs have no driver, so "No such device" means that the device cgroup let the task through.
@test "tasks with a GPU each can open only their own, and share /dev/shm and their processes" {
    user_script task 'me=$SLURM_PROCID; shared=/dev/shm/$SLURM_JOB_ID' 'echo $$ >$shared.$me' \
        'head -c 0 /dev/nvidia0 /dev/nvidia1 2>&1' 'until [[ -s $shared.$((1 - me)) ]]; do sleep 0.5; done' \
        'echo "sees $(grep -z ^SLURM_PROCID= /proc/$(<$shared.$((1 - me)))/environ | tr -d "\0")"' \
        'touch $shared.$me.done; until [[ -e $shared.$((1 - me)).done ]]; do sleep 0.5; done'
    as_outside srun -n2 -l --gpus-per-task=1 ./task
    says "0: head: cannot open '/dev/nvidia"{"0' for reading: No such device","1' for reading: Operation not permitted"} \
        "1: head: cannot open '/dev/nvidia"{"1' for reading: No such device","0' for reading: Operation not permitted"} \
        '0: sees SLURM_PROCID=1' '1: sees SLURM_PROCID=0'
}
