# bats file_tags=slow
# seconds: 30
# `runs` and `report` show a session with its Slurm jobs beneath it.

load ../lab/helpers
load ../lab/checks
load ../lab/job-hosts
load ../lab/sites

setup() {
    network_setup
    user_config 'NETWORK_BLOCKLIST += bad.test'
    user_script wait 'touch "ready$1"' "timeout 150 sh -c 'until [ -e go ]; do sleep 0.1; done'"
}

# lists PATTERN: some line of `runs` matches it.
lists() {
    run -0 --separate-stderr ctl runs
    grep -qE -- "$1" <<<"$output"
}

# jobs_are JQ_CONDITION: about the array of the last session's jobs.
jobs_are() {
    run -0 --separate-stderr ctl runs --json
    jq -e "last.jobs | $1" <<<"$output" >/dev/null
}

# The verbs then find no Slurm that they may run, as on a laptop that mounts the same home.
without_slurm() {
    SLURM_SCOPE=disabled "$@"
}

# fake_slurm NAME LINE...: a script in place of that program, until the test ends.
fake_slurm() {
    root_file /usr/local/bin/$1 '#!/bin/bash' "${@:2}"
    chmod 755 /usr/local/bin/$1
    defer rm -f /usr/local/bin/$1
}

job_logs() {
    cat $STATE/runs/*j/log.jsonl
}

fall_silent() {
    touch -d '6 minutes ago' $STATE/runs/*
}

# bats test_tags=brief
@test "an array is one entry beneath its session, with what each task contacted and was refused" {
    user_script 'my job.sh' 'curl -s https://good.test:9443/' '((SLURM_ARRAY_TASK_ID != 2)) || { curl -s http://bad.test/; exit 3; }' \
        '# script-text'
    JOB_VARIABLE=its-value submit -J sweep -w n2 --array=0-3 'my job.sh' its-argument
    finish
    lists "^  job ${job}_\[0-3\] +3 COMPLETED, 1 FAILED +sweep on n2; refused bad.test[^;]* \(task 2\).*; contacted good.test"
    ((${#lines[@]} == 2))
    jobs_are 'length == 1 and (.[0] | .states[1] == {state: "FAILED", count: 1, tasks: "2"} and (.runs | length == 4))'
    without_slurm lists "${job}_\[0-3\] +3 exit 0, 1 exit 3 +sweep on n2"

    run -0 ctl report
    says "command   sbatch --parsable" "in job $job" 'To allow it' 'good.test:9443 (tasks 0-3)'
    never_says 'Refused nothing'
    run -0 ctl report --json
    jq -e --arg job $job '(.refused | length > 0 and all(.jobs == [$job])) and .jobs[0].refused[0].tasks == "2"' <<<"$output"
    run -0 ctl report $job
    says "Job ${job}_[0-3]" "command   $PROJECT/my job.sh" '(task 2)' "slurm-${job}_3.out"
    run -0 ctl report ${job}_2
    says "${job}_2  FAILED" bad.test 'status 3'
    run -0 ctl report ${job}_1
    says 'Refused nothing' good.test
    run -0 ctl log --json ${job}_2
    head -n 1 <<<"$output" | jq -e --argjson job $job --arg parent "$(ctl runs --json | jq -r '.[0].run')" \
        '[.job, .task, .job_name, .parent, .host] == [$job, 2, "sweep", $parent, "n2"]'
    run -0 job_logs
    never_says script-text its-argument its-value

    # Once the queue has forgotten the job, accounting knows it.
    fake_slurm squeue true
    wait_for lists '3 COMPLETED, 1 FAILED'
}

@test "jobs of several nodes, nested, heterogeneous, interactive and queued jobs are each one entry" {
    jail sh -ec 'sbatch -Q -J wide -N2 --wrap "srun true; sbatch -Q -J nested --wrap true"
        sbatch -Q -J mixed -w n1 : -w n2 --wrap "srun --het-group=1 true; srun true : true"
        srun -J direct -w n2 id its-argument || true
        salloc -Q -J shell -w n1 srun true
        scancel $(sbatch --parsable -H -J dropped --wrap true)'
    WAIT_SECONDS=90 wait_for queue_is_empty
    lists 'COMPLETED +wide on n\[1-2\]; submitted job'
    jobs_are 'map("\(.name) \(.state) \(.runs | map(.node) | unique | join(","))" | sub("^nested COMPLETED n.$"; "nested")) | sort ==
        ["direct FAILED n2", "dropped CANCELLED ", "mixed COMPLETED n1,n2", "nested", "shell COMPLETED n1", "wide COMPLETED n1,n2"]'
    without_slurm jobs_are 'map("\(.name) \(.state)") | sort ==
        [" submitted", "direct exit 1", "mixed exit 0", "nested exit 0", "shell ended", "wide exit 0"]'
    run -0 job_logs
    says '"command":["id"]'
    never_says its-argument '/job"'

    submit -H -J waiting --array=1-9:2,20%2 --wrap true
    lists "job ${job}_\[1,3,5,7,9,20\] +6 PENDING +waiting"
    run -0 ctl report $job
    says '6 PENDING' 'no jail of this job'
    run -125 ctl log $job
    says 'has not entered a jail'
}

@test "a step that joins a task by its raw id belongs to the array" {
    jail sh -c 'job=$(sbatch --parsable -J sweep --array=0-1 --wrap "./wait \$SLURM_ARRAY_TASK_ID")
        timeout 100 sh -c "until [ -e ready0 ] && [ -e ready1 ]; do sleep 0.1; done"
        srun --overlap --jobid "$(squeue -h -j ${job}_0 -o %A)" true && touch go'
    WAIT_SECONDS=90 wait_for queue_is_empty
    jobs_are 'map("\(.name) \(.state)") == ["sweep 2 COMPLETED"] and all(.[0].runs[]; has("task"))'
}

@test "what a job missed under --learn is in the session's report" {
    canary $SCRATCH/data/file
    run -1 jail --learn srun cat $SCRATCH/data/file
    WAIT_SECONDS=90 wait_for queue_is_empty
    run -0 ctl report
    says "READONLY_MOUNTS += $SCRATCH/data"
}

@test "a job's name cannot write to the terminal or pass for another job" {
    submit -H --wrap true
    local first=$job
    submit -J $'<b>\e[31m\t|\n'"$first|$first|lab|FAILED|n1|forged|" --wrap true
    finish
    for slurm in '' without_slurm; do
        $slurm lists '<b>\\x1b\[31m\\x09\|\\x0a'
        ((${#lines[@]} == 4))
        never_says $'\e'
        run -0 $slurm ctl report --html
        says '&#60;b&#62;'
        never_says '<b>' $'\e'
    done
    lists "job $first +PENDING"
}

@test "a running job shows as running on its node, and a killed one does not" {
    submit -J long -w n1 --no-requeue --wrap ./wait
    wait_for test -e ready
    local id
    id=$(ctl runs --json | jq -r '.[0].jobs[0].runs[0].run')
    lists 'RUNNING +long on n1'
    without_slurm lists 'running +long on n1'
    run -0 ctl report $id
    says 'still running on n1' "job       $job (long)"
    for verb in "exec --run $job true" "allow good.test --run $id" "watch $job" "stop $id"; do
        run -1 ctl $verb
        says "Slurm job $job (RUNNING: long on n1)" "scancel $job"
    done
    touch -d '40 days ago' $STATE/runs/*/log.jsonl
    run -0 ctl gc
    [[ -e $STATE/runs/$id/log.jsonl ]]

    # All at once, as when a node dies.
    local processes
    processes=$(pgrep -u tester)
    kill -STOP $processes 2>/dev/null || true
    kill -KILL $processes 2>/dev/null || true
    finish
    jobs_are '.[0] | .state != "RUNNING" and .runs[0].state == "killed"'
    fake_slurm squeue true
    fake_slurm sacct 'exit 1'
    lists 'killed +long on n1'
    fall_silent
    without_slurm lists 'unfinished +long on n1'
}

@test "a session on another node shows as running there, and the verbs that need it say where" {
    background slurm-cluster on n1 env -C $PROJECT as-user agent-sandbox -q ./wait
    local launcher=$! id
    wait_for test -e ready
    id=$(ls $STATE/runs)
    lists "$id +running on n1 "
    for verb in 'exec true' 'allow good.test' "watch $id" stop; do
        run -1 ctl $verb
        says "$id" 'on n1' 'run this command there'
    done
    run -1 ctl kept remove npm
    says "$id on n1 may be using"
    touch -d '40 days ago' $STATE/runs/$id/log.jsonl
    run -0 ctl gc
    says "$id on n1" 'removed 0 logs'
    kill -KILL $launcher
    wait_for nothing_runs
    fall_silent
    lists "$id +unfinished on n1 "
    run -0 ctl log --follow
    run -1 ctl stop
    never_says 'on n1'
}

# bats test_tags=matrix
@test "a long run on another node keeps showing as running" {
    background slurm-cluster on n1 env -C $PROJECT as-user agent-sandbox -q ./wait
    wait_for test -e ready
    fall_silent
    WAIT_SECONDS=140 wait_for test $STATE/runs/* -nt ready
    lists ' running on n1 '
    touch go
    wait $!
}

@test "what the guard set aside in a job is in the session's report, and syslog has the job's id" {
    background socat -u UNIX-RECV:/dev/log,mode=666,unlink-early - >$BATS_TEST_TMPDIR/syslog
    defer rm -f /dev/log
    wait_for test -S /dev/log
    job=$(jail --set AUDIT_SYSLOG=true sbatch --parsable -H --array=7 --wrap 'echo planted >.envrc')
    scontrol release $job
    finish
    [[ ! -e .envrc ]]
    wait_for grep -qE "user=tester run=[-0-9a-f]+j job=${job}_7 parent=[-0-9a-f]+ \{[^}]*\"event\":\"guard\"" $BATS_TEST_TMPDIR/syslog
    run -0 ctl report
    says "set aside $PROJECT/.envrc (task 7)" "$PROJECT/.envrc  in job $job"
    ctl accept "$(grep -oP 'agent-sandbox-ctl accept \K\S+' <<<"$output")"
    [[ $(<.envrc) == planted ]]
}

@test "with STATE_DIR, the jobs from before and after the move are listed" {
    jail srun -J before true
    WAIT_SECONDS=90 wait_for queue_is_empty
    read_only_home
    user_config "STATE_DIR = $SCRATCH/state"
    submit -J after --array=0-1 --wrap 'mail; true'
    finish
    run -0 without_slurm ctl runs --all
    says 'exit 0      before on n' '2 exit 0    after on n' 'refused mail (tasks 0-1)'
    run -0 ctl report
    says "mail  2 times; in job $job"
}

@test "a session and its jobs are pruned together" {
    jail srun true
    WAIT_SECONDS=90 wait_for queue_is_empty
    touch -d '40 days ago' $STATE/runs/*[0-9a-f]/log.jsonl
    run -0 ctl gc
    says 'removed 0 logs'
    touch -d '40 days ago' $STATE/runs/*/log.jsonl
    run -0 ctl gc
    says 'removed 2 logs'
    [[ -z $(ls $STATE/runs) && -z $(find $STATE/jobs-v1 -type f) && -z $(ctl runs --all) ]]
}

@test "a job that fills the store loses its own log, and not its session's" {
    jail srun true
    WAIT_SECONDS=90 wait_for queue_is_empty
    fall_silent
    truncate -s 2G $STATE/runs/*j/log.jsonl
    run -0 ctl gc
    says 'removed 1 logs'
    lists ': srun true$'
}

@test "only a Slurm that no jail could have written is asked, and not for long" {
    submit -H -J waiting --wrap true
    for name in sbatch squeue sacct; do user_script bin/$name "touch $SCRATCH/ran"; done
    # Slurm is then on PATH alone, as with a module.
    mkdir /opt/slurm
    defer rm -r /opt/slurm
    for name in squeue sacct; do
        mv /usr/bin/$name /opt/slurm
        defer mv /opt/slurm/$name /usr/bin
    done
    PATH=$PROJECT/bin:$PATH:/opt/slurm lists 'PENDING +waiting'
    as_user cp /etc/slurm/slurm.conf .
    SLURM_CONF=$PROJECT/slurm.conf PATH=$PATH:/opt/slurm lists "job $job +submitted"
    [[ ! -e $SCRATCH/ran ]]
    fake_slurm squeue 'exec sleep 170'
    lists "job $job +submitted"
    [[ $stderr == *'does not answer'* ]]
    rm /usr/local/bin/squeue
    PATH=$PATH:/opt/slurm slurm-cluster drain
}

# bats test_tags=matrix
@test "a requeued job is one entry, and one that never reached a jail is listed" {
    submit -J again -w n1 --wrap './wait $SLURM_RESTART_COUNT'
    wait_for test -e ready
    scontrol requeue $job
    wait_for job_is PENDING $job
    lists 'PENDING +again'
    scontrol update job=$job StartTime=now+2
    wait_for test -e ready1
    lists 'RUNNING +again on n1, requeued 1 time$'
    touch go
    finish
    without_slurm lists 'exit 0 +again on n1, requeued 1 time$'
    submit -H -J ticketless --wrap true
    rm $STATE/slurm/v1/tickets/lab/batch-*[0-9a-f]
    scontrol release $job
    finish
    lists "job $job +FAILED +ticketless on n"
}

@test "the logs of 0.1.0's jobs are listed, and are not taken for the last session" {
    jail echo session
    local old=29990101-000000-00000000 log
    log=$(run_log)
    as_user mkdir $STATE/runs/$old
    jq -c --arg run $old --arg job $LIBEXEC/job 'if .event == "start" then .run = $run | .command = [$job, "inside", "10"] else . end' \
        "$log" | user_file $STATE/runs/$old/log.jsonl
    lists "$old +exit 0 .*job inside 10"
    run -0 ctl report
    says 'echo session'
}

@test "a damaged index or a lost session's log hides no job" {
    jail srun true
    WAIT_SECONDS=90 wait_for queue_is_empty
    local index=("$STATE"/jobs-v1/*/*)
    printf 'end\tx\nstart\t../..\t1\t1\t\t0\tstep\tlab\tn1\tx\n\377\nstart\t2' >>"${index[0]}"
    jobs_are 'length == 1 and (.[0].runs | length == 1)'
    rm -r $STATE/runs/*[0-9a-f]
    lists "no log +$PROJECT"
    jobs_are 'length == 1'
    rm -r $STATE/jobs-v1
    run -0 ctl runs --all
    [[ $output == *'j exit 0 '*': true' ]]
}
