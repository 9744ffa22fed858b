# bats file_tags=slow
# seconds: 40
# [partition], [host] and [data] sections in jobs. The partition short has only n1.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/slurm

DATA=/srv/phi
TRY='try-call ptrace'

# batch_says TEXT JAIL_OPTION... sbatch OPTION...
batch_says() {
    job=$(jail "${@:2}" --parsable -o seen --wrap "$TRY; srun $TRY")
    finish
    [[ $(<seen) == "ptrace $1"$'\n'"ptrace $1" ]] || fail "$(<seen)"
}

@test "a partition's section binds its jobs and steps, and no others" {
    admin_config '[partition short]' 'SECCOMP = tight'
    batch_says allowed sbatch -p main -w n1
    batch_says refused --env SLURM_JOB_PARTITION=main sbatch -p short --export=ALL,SLURM_JOB_PARTITION=main
    run -0 jail sh -c "$TRY; srun -p main $TRY; salloc -Q -p main srun $TRY"
    [[ $(grep -c allowed <<<"$output") == 3 ]]
    run -0 jail sh -c "srun -p short $TRY; salloc -Q -p short env SLURM_JOB_PARTITION=main srun $TRY"
    [[ $(grep -c refused <<<"$output") == 2 ]]
}

@test "it is the partition in which the job starts that counts, even on a node without the file" {
    admin_config '[partition short]' 'SECCOMP = tight'
    job=$(jail sbatch --parsable --hold -p main -o seen --wrap "$TRY")
    jail scontrol update JobId="$job" Partition=short
    rm -r $ADMIN_CONFIG
    scontrol release "$job" && finish
    [[ $(<seen) == 'ptrace refused' ]]
}

@test "a step that names its job, and each part of a heterogeneous job, are bound" {
    admin_config '[partition short]' 'SECCOMP = tight'
    for row in main:allowed short:refused; do
        submit -p "${row%:*}" -o /dev/null --wrap 'sleep 300'
        wait_for job_is RUNNING "$job"
        run -0 jail srun --overlap --jobid "$job" try-call ptrace
        says "ptrace ${row#*:}"
    done
    slurm-cluster drain
    run -0 jail srun -p main -w n2 try-call ptrace : -p short try-call ptrace
    [[ $(grep -c 'ptrace refused' <<<"$output") == 2 ]]
}

@test "a jail that a person starts in a job is bound, whatever the variables say" {
    admin_config '[partition short]' 'SECCOMP = tight'
    run -0 as_user srun -p main env SLURM_JOB_PARTITION=short agent-sandbox -q try-call ptrace
    says 'ptrace allowed'
    run -0 as_user srun -p short env -i PATH="$PATH" SLURM_JOB_PARTITION=main agent-sandbox try-call ptrace
    says 'ptrace refused' 'under the rules of [partition short]'
}

@test "config check warns of a partition that the cluster does not have" {
    admin_config '[partition shrt]' 'SECCOMP = tight' '[partition ma*]' 'SECCOMP = tight'
    run -0 ctl config check
    says '[partition shrt]' 'the partitions are: main, short'
    never_says '[partition ma*]'
}

@test "a node's section tightens a job, and never loosens it" {
    admin_config '[host n2]' 'SECCOMP = tight'
    run -0 jail sh -c "srun -w n1 $TRY; srun -w n2 $TRY"
    [[ ${lines[0]} == *allowed && ${lines[-1]} == *refused ]]
    admin_config 'SECCOMP = tight' '[host n2]' 'SECCOMP = hpc'
    run -0 jail srun -w n2 try-call ptrace
    says 'ptrace refused'
}

@test "a partition's block list holds in its jobs, but for its own exception" {
    for port in 8661 8662; do
        background ip netns exec n2 python3 -m http.server --bind 10.77.0.12 --directory /usr/share $port &>/dev/null
        wait_for curl -sf -o /dev/null http://10.77.0.12:$port/
    done
    admin_config '[partition short]' 'NETWORK_BLOCKLIST += *' 'NETWORK_BLOCKLIST_EXCEPT += 10.77.0.12:8661'
    ask='for port in 8661 8662; do curl -sf -o /dev/null http://10.77.0.12:$port/ && echo reached $port; done; true'
    run -0 jail srun -p main -w n1 sh -c "$ask"
    says 'reached 8661' 'reached 8662'
    run -0 jail --set JOB_NETWORK=open srun -p short sh -c "$ask"
    says 'reached 8661'
    never_says 'reached 8662'
    run -0 jail --deny-host 10.77.0.0/24 srun -p short sh -c "$ask"
    never_says reached
}

@test "a partition's job cannot reach a job that could forward for it" {
    ask='sbatch -Q -p main -w n2 -o /dev/null --wrap "python3 -m http.server 8700"
        timeout 60 sh -c "until curl -sf -o /dev/null n2:8700; do sleep 0.2; done" || exit
        for partition in main short; do srun -p $partition -w n1 curl -sf -m 20 -o /dev/null n2:8700 && echo "$partition reached"; done; true'
    admin_config 'NETWORK_BLOCKLIST += *' 'NETWORK_BLOCKLIST_EXCEPT += pypi.org' '[partition short]' 'NETWORK_BLOCKLIST += *'
    run -0 jail sh -c "$ask"
    says 'main reached'
    never_says 'short reached'
}

@test "a job keeps its submitter's [data] section, and data that only jobs see binds the submitter" {
    install -d -o tester $DATA
    defer rm -r $DATA
    admin_config "[data $DATA]" 'SECCOMP = tight'
    batch_says refused --ro $DATA sbatch
    run -0 jail --set JOB_WRITABLE_PATHS+=$DATA sh -c "$TRY; srun sh -c 'touch $DATA/new && $TRY'"
    [[ $(grep -c refused <<<"$output") == 2 && -e $DATA/new ]]
}

@test "a job that would see data which its submitter was not bound by does not start" {
    install -d -o tester $DATA
    defer rm -r $DATA
    canary $DATA/n1/file
    admin_config "[data $DATA]" 'SECCOMP = tight'
    user_config 'JOB_WRITABLE_PATHS += ${NO_SUCH_VARIABLE:-/srv/phi}/$SLURMD_NODENAME'
    run_inside srun -w n1 cat $DATA/n1/file
    ((status != 0))
    says "--data $DATA"
    never_says canary
    run -0 jail --data $DATA srun -w n1 sh -c "cat $DATA/n1/file; $TRY"
    says canary 'ptrace refused'
}
