# Jobs that are submitted from a draft work in that draft, and never in the real project.
# bats file_tags=slow
# seconds: 15
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/drafts

BATS_TEST_TIMEOUT=300

setup() {
    lab_setup
    user_config 'DRAFT_METHOD = copy'
    user_file text real
}

# submit_in_draft SCRIPT: it runs in a new draft, and ends with `sbatch --parsable`. Sets $job, $id and $tree.
submit_in_draft() {
    run -0 --separate-stderr jail --draft bash -ec "$1"
    job=$output
    id=$(draft_ids | tail -n 1)
    tree=$STATE/drafts/$id/tree
}

project_is_untouched() {
    [[ $(ls -A) == text && $(<text) == real ]] || fail "the project has: $(grep -r '' .)"
}

@test "a job that starts after the session sees the draft on both nodes, and its writes and log wait there for apply" {
    submit_in_draft 'echo drafted >text; mkdir new; cd new
        sbatch --parsable -H -N2 --wrap "srun sh -c \"cat ../text >\\\$(hostname)\"; echo job >>../text; echo logged"'
    [[ $stderr == *"still queued or running in the draft: $job."* ]]
    run -125 ctl apply
    says "scancel $job"
    scontrol release "$job" && finish
    project_is_untouched
    run -0 ctl diff
    says +job "new/slurm-$job.out"
    for subject in "$id" "$job"; do
        run -0 ctl report "$subject"
        says new/n2
    done
    run -0 ctl apply
    [[ $(cat text new/n1 new/n2 "new/slurm-$job.out" | xargs) == 'drafted job drafted drafted logged' ]]
    [[ -z $(draft_ids) ]]
}

@test "a draft with no changes is kept for its job, and not for one that has ended" {
    run -0 jail --draft srun cat text
    says real
    [[ -z $(draft_ids) ]]
    submit_in_draft 'sbatch --parsable -H -a 1-2 -o /dev/null --wrap "touch task-\$SLURM_ARRAY_TASK_ID"'
    ctl gc
    scontrol release "$job" && finish
    project_is_untouched
    ctl apply
    [[ -e task-1 && -e task-2 ]]
}

@test "the job of a discarded draft fails and says why, unless the draft is restored" {
    submit_in_draft 'echo drafted >text; for i in 1 2; do sbatch --parsable -H --wrap "cat text >seen"; done'
    first=${lines[0]} second=${lines[1]}
    run -0 ctl discard
    says 'queued will fail' scancel "$first" "$second"
    scontrol release "$first" && finish "$first"
    job_is FAILED "$first"
    project_is_untouched
    ctl restore
    file_has "$tree/slurm-$first.out" 'the draft has been discarded'
    scontrol release "$second" && finish "$second"
    project_is_untouched
    file_has "$tree/seen" drafted
}

@test "a draft that the nodes cannot mount is refused, with what to do" {
    fails_inside 'an overlay that only this host has' --draft --set DRAFT_METHOD=auto sbatch --wrap true
    says DRAFT_METHOD=copy
    fails_inside 'a DRAFT_DIR that the nodes share' --draft --set DRAFT_DIR=/var/tmp srun true
    fails_inside '--clusters is refused in a draft' --draft sbatch -M lab --wrap true
    queue_is_empty
    run -0 jail --draft --set DRAFT_DIR="$SCRATCH" srun cat text
    says real
}

@test "the file that says why a draft's job had no jail is in the draft" {
    submit_in_draft 'sbatch --parsable -H --wrap true'
    admin_config 'NO_SUCH_KEY = 1'
    scontrol release "$job" && finish
    project_is_untouched
    file_has "$tree/slurm-$job.out" NO_SUCH_KEY
}

# bats test_tags=matrix
@test "a second session shares the draft with its running job, whose own job the draft waits for too" {
    submit_in_draft 'sbatch --parsable -o log --wrap "echo ready; for i in \$(seq 900); do [ -e go ] && break; sleep 0.1; done
        cat go; sbatch --parsable -H -o log2 --wrap \"cat go\" >child"'
    wait_for file_has "$tree/log" ready
    run -0 jail --draft="$id" sh -c 'cat log; echo again >word; mv word go'
    says ready
    finish
    run -125 ctl apply
    says "scancel $(<"$tree/child")"
    scontrol release "$(<"$tree/child")" && finish "$(<"$tree/child")"
    project_is_untouched
    ctl apply
    [[ $(cat log log2 | xargs) == 'ready again again' ]]
}

# bats test_tags=matrix
@test "a running job goes on in its discarded draft, and restore brings back what it wrote" {
    submit_in_draft 'sbatch --parsable -o log --wrap "echo ready; for i in \$(seq 900); do [ -e go ] && break; sleep 0.1; done
        echo late >text"'
    wait_for file_has "$tree/log" ready
    run -0 ctl discard
    says "scancel $job"
    as_user touch "$STATE/drafts/.discarded/$id/tree/go"
    finish
    project_is_untouched
    ctl restore
    ctl apply
    [[ $(<text) == late ]]
}

# bats test_tags=matrix
@test "a step sees its own submitter's project, also in the job of another draft or of none" {
    submit_in_draft 'echo first >text; sbatch --parsable -o log --wrap "echo ready; sleep 200"'
    wait_for file_has "$tree/log" ready
    run -0 --separate-stderr jail --draft sh -c "echo second >text; srun --overlap --jobid=$job cat text"
    [[ $output == second ]]
    run -0 --separate-stderr jail srun --overlap --jobid="$job" cat text
    [[ $output == real ]]
    submit -o /dev/null --wrap 'sleep 200'
    wait_for job_is RUNNING "$job"
    run -0 jail --draft srun --overlap --jobid="$job" sh -c 'echo third >text'
    project_is_untouched
    ctl apply
    [[ $(<text) == third ]]
}

# bats test_tags=matrix
@test "a draft's job has its secrets hidden, works under salloc and Landlock, and does not run with no copy" {
    user_file .env TOKEN=canary
    run -0 jail --draft salloc -Q -N2 srun sh -c 'cat .env; echo ran >$(hostname)'
    never_says canary
    run -0 jail --draft --backend landlock srun sh -c 'echo ran >landlock'
    rm .env
    project_is_untouched
    [[ $(cat "$STATE"/drafts/*/tree/{n1,n2,landlock} | xargs) == 'ran ran ran' ]]
    root_file /mnt/local/keep '' && chown tester /mnt/local
    defer rm -r /mnt/local
    slurm-cluster on n1 mount -t tmpfs none /mnt/local
    defer slurm-cluster on n1 umount /mnt/local
    run jail --draft --set DRAFT_DIR=/mnt/local srun -w n1 sh -c 'echo ran >text'
    says 'n1 does not find its draft' DRAFT_DIR
    project_is_untouched
}

# bats test_tags=matrix
@test "apply waits when Slurm cannot be asked about the draft's jobs" {
    submit_in_draft 'echo drafted >text; sbatch --parsable -H --wrap true'
    scancel "$job"
    SLURM_SCOPE=disabled run -125 ctl apply
    says 'may still be working' "remove $STATE/drafts/$id/jobs-v1"
    project_is_untouched
    rm -r "$STATE/drafts/$id/jobs-v1"
    SLURM_SCOPE=disabled ctl apply
    [[ $(<text) == drafted ]]
}
