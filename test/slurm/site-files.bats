# bats file_tags=slow
# A site's file systems: a home that nodes cannot write, one without locks, node-local scratch, and a lab's group.

load ../lab/helpers
load ../lab/checks
load ../lab/slurm
load ../lab/sites

setup_file() {
    task_prolog true
    start_cluster "TaskProlog=$TASK_PROLOG"
}

moved_state() {
    readlink "$STATE/moved-v1"
}

no_claims_are_left() {
    run -0 find "$USER_HOME/" -name '*.claim'
    [[ -z $output ]]
}

## A read-only home

@test "without STATE_DIR a job's log says to set it, and with it jobs work" {
    read_only_home
    submit --wrap 'echo ran'
    finish
    run -0 cat "slurm-$job.out"
    says 'Read-only file system' 'Set STATE_DIR'
    run ! grep -x ran "slurm-$job.out"
    run -125 jail srun echo ran
    says 'Set STATE_DIR'

    user_config "STATE_DIR = $SCRATCH"
    job=$(jail --agent claude sbatch --parsable -N2 --wrap 'srun hostname; echo kept >~/.cache/note')
    finish
    [[ $(sort "slurm-$job.out") == $'n1\nn2' ]] || fail "$(<"slurm-$job.out")"
    wait_for eval 'sacct -nXj "$job" | grep -q "$job"'
    run -0 jail sh -c "cat ~/.cache/note; sacct -nXj $job -o JobID"
    says kept "$job"
    (($(ctl runs --all --json | jq length) > 0))
    [[ ! -e $STATE/runs ]]
}

@test "the moved state is hidden from every jail, and keeps what earlier launches recorded" {
    as_user mkdir $SCRATCH/earlier
    jail --rw $SCRATCH/earlier sh -c "echo kept >~/.cache/note; ln -s ~/.ssh $SCRATCH/earlier/link"
    as_user mkdir -p "$USER_HOME/.ssh"
    local first
    first=$(basename "$(dirname "$(run_log)")")
    run -0 jail --set STATE_DIR=$SCRATCH sh -c 'cat ~/.cache/note'
    says kept 'This happens once'
    ctl log "$first" | grep -q start
    run -125 jail --ro $SCRATCH/earlier/link true
    says 'a jail could have made'

    run -0 as_user ls "$(moved_state)"
    says state
    run -0 jail --no-config --rw $SCRATCH sh -c "ls -A $(moved_state); touch $(moved_state)/new; mv $(moved_state) $SCRATCH/x; true"
    never_says cache
    [[ -d $(moved_state)/state && ! -e $(moved_state)/new ]]

    mv "$(moved_state)" $SCRATCH/purged
    run -125 jail true
    says 'is missing here' "remove the links moved-v1 and slurm in $STATE"
}

# bats test_tags=matrix
@test "the state moves only when no jail runs, and a queued job follows it" {
    read_only_home
    submit -H -o log --wrap 'echo ran'
    hold_jail true
    user_config "STATE_DIR = $SCRATCH/state"
    run -0 jail true
    says 'STATE_DIR is not in use yet'
    release_jail
    jail true
    scontrol release "$job" && finish
    [[ $(<log) == ran ]]
    local first
    first=$(moved_state)
    run -0 jail --set STATE_DIR=$SCRATCH/elsewhere sacct -nXj "$job" -o JobID
    says "$job"
    [[ $(moved_state) == $SCRATCH/elsewhere/* ]]
    # A queued job would take a ticket from the earlier place.
    as_user test -L "$first/state/slurm"
    run -1 jail --no-config --rw $SCRATCH rm "$first/state/slurm"
    says 'No such file'
}

# bats test_tags=matrix
@test "a job that starts while the state moves waits for the move" {
    submit -H -o log --wrap 'echo kept >~/.cache/note; echo ran'
    cp /bin/cp /etc/slurm/cp
    root_file /etc/slurm/slow-cp '#!/bin/sh' "touch $PROJECT/copying" \
        "for _ in \$(seq 600); do [ -e $PROJECT/go ] || sleep 0.1; done" 'exec /etc/slurm/cp "$@"'
    chmod 755 /etc/slurm/slow-cp
    mount --bind /etc/slurm/slow-cp /bin/cp
    defer umount /bin/cp
    user_config "STATE_DIR = $SCRATCH/state"
    background as-user agent-sandbox -q touch moved
    wait_for test -e copying
    scontrol release "$job"
    wait_for pgrep -u tester -x job
    touch go
    finish
    wait_for test -e moved
    [[ $(<log) == ran && $(jail sh -c 'cat ~/.cache/note') == kept ]]
}

# bats test_tags=matrix
@test "doctor submits a job only when asked, and finds a read-only home" {
    read_only_home
    run -0 ctl doctor
    says 'untried job' 'doctor --job'
    run -1 ctl doctor --job
    says 'failed  job' 'Set STATE_DIR'
    user_config "STATE_DIR = $SCRATCH"
    run -0 ctl doctor --job
    says 'ok      job' 'ran in a jail on n'
    [[ -z $(ls -A) && $(echo $SCRATCH/agent-sandbox-state.*) == "$(moved_state)" ]]
}

@test "a first job, whose lines from Slurm come through a terminal, is listed and logged like any other" {
    local turn
    for turn in first later; do
        submit -o "$turn-%j.log" --wrap 'echo begun; sleep 100'
        wait_for file_has "$turn-$job.log" begun
        run -0 jail scontrol show job "$job"
        says "StdOut=$PROJECT/$turn-$job.log"
        scancel "$job" && finish
        file_has "$turn-$job.log" CANCELLED
        (($(find "$STATE/slurm" -lname /dev/ptmx | wc -l) == 1))
    done
}

## No flock

@test "without flock, jobs run and a live run is left alone by other hosts" {
    lockless_home n1 n2
    user_config 'SLURM_MAX_JOBS = 5'
    hold_jail 'echo planted >.envrc'
    user_file n1.log old
    run -0 jail srun -N2 --ntasks-per-node=2 -o %N.log hostname
    [[ -z $output && $(cat n[12].log | xargs) == 'n1 n1 n2 n2' ]] || fail "$(cat n[12].log)"
    run -0 slurm-cluster on n1 as-user env -C "$PROJECT" agent-sandbox -q true 3>&-
    (($(find "$STATE/pending" -name '2*' | wc -l) == 1))
    release_jail
    [[ ! -e .envrc ]]
    no_claims_are_left
}

@test "without flock, a killed run is reviewed at once on its host, and elsewhere when its claim is stale" {
    lockless_home n1
    local host
    for host in here n1; do
        hold_jail true
        user_file .envrc planted
        kill -KILL "$HELD_PID"
        wait_for nothing_runs
        if [[ $host == n1 ]]; then
            slurm-cluster on n1 as-user env -C "$PROJECT" agent-sandbox -q true 3>&-
            [[ -e .envrc ]]
            touch -h -d '6 minutes ago' "$STATE"/pending/.*.claim
            slurm-cluster on n1 as-user env -C "$PROJECT" agent-sandbox -q true 3>&-
        else
            jail true
        fi
        [[ ! -e .envrc ]]
    done
}

# bats test_tags=matrix
@test "without flock, a draft in use cannot be applied, and launches on two hosts lose no record" {
    lockless_home n1
    hold_jail 'echo new >file' --draft
    run ! ctl apply
    says 'is in use'
    run ! slurm-cluster on n1 as-user env -C "$PROJECT" agent-sandbox-ctl apply 3>&-
    says 'is in use' .claim
    release_jail
    slurm-cluster on n1 as-user env -C "$PROJECT" agent-sandbox-ctl apply 3>&-
    [[ $(<file) == new ]]

    local n pids=()
    for n in 1 2 3 4; do
        user_file "$USER_HOME/a$n/.env" KEY=secret
        user_file "$USER_HOME/b$n/.env" KEY=secret
    done
    for n in 1 2 3 4; do
        background as-user agent-sandbox -q --project-dir "$USER_HOME/a$n" true && pids+=($!)
        background slurm-cluster on n1 as-user agent-sandbox -q --project-dir "$USER_HOME/b$n" true && pids+=($!)
    done
    for n in "${pids[@]}"; do wait "$n"; done
    (($(grep -aoE '/[ab][1-4]/\.env' "$STATE/secrets.v1" | sort -u | wc -l) == 8))
    no_claims_are_left
}

# bats test_tags=matrix
@test "without flock, a second service is refused and the first keeps its history" {
    lockless_home
    background as-user agent-sandbox-ctl serve 2>"$BATS_TEST_TMPDIR/said"
    local service=$!
    wait_for file_has "$BATS_TEST_TMPDIR/said" 'serving on'
    run -125 ctl serve
    says 'another service is using'
    wait_for test -s "$STATE/serve/history.sqlite"
    kill "$service" && wait "$service"
    no_claims_are_left
}

## Node-local scratch

# The prolog's directory, as the Digital Research Alliance of Canada has it, with a neighbour that is not the job's.
scratch_prolog() {
    on_nodes as-user sh -c 'mkdir -p /var/tmp/private && echo canary >/var/tmp/private/file' 3>&-
    task_prolog 'dir=/var/tmp/job.$SLURM_JOB_ID' 'mkdir -p $dir' 'echo "export SLURM_TMPDIR=$dir"' "$@"
    defer task_prolog true
}

@test "the prolog's scratch directory is writable in a job, and no directory that the jail names is" {
    scratch_prolog 'echo "export TMPDIR=$dir"' 'echo export LOCAL_SCRATCH=/usr/share' 'echo export SNIC_TMP=/var/tmp/link'
    slurm-cluster on n1 as-user -u other ln -s private /var/tmp/link 3>&-
    defer slurm-cluster on n1 rm /var/tmp/link
    user_config 'JOB_WRITABLE_PATHS += /var/tmp/$SLURM_JOB_NAME $MINE $SLURM_SUBMIT_DIR/..'
    user_script job 'echo data >$SLURM_TMPDIR/file' 'srun cat $SLURM_TMPDIR/file' 'cat /var/tmp/private/file' \
        'touch /tmp/mine; ls -A $SLURM_TMPDIR/agent-sandbox-jobs/'
    local hostile=LSCRATCH=/var/tmp/private,MINE=/var/tmp/private,SLURM_SCRATCH=/var/tmp/private
    submit -w n1 -o log -J private --export=ALL,$hostile job
    finish
    run -0 cat log
    says data 'private/file: No such file' '/usr/share is not writable in this job' 'another user could have made a link'
    never_says canary 'cannot access'
    [[ $(slurm-cluster on n1 cat "/var/tmp/job.$job/file" /var/tmp/private/file) == $'data\ncanary' ]]
    run ! grep agent-sandbox-job- log
    run ! grep -qa "job.$job" "$STATE/writable.v1"
}

@test "a scratch directory that jobs share does not show a later job's /tmp" {
    task_prolog 'mkdir -p /var/tmp/ours' 'echo export TMPDIR=/var/tmp/ours' 'echo export LOCAL_SCRATCH=/var/tmp/ours'
    defer task_prolog true
    defer slurm-cluster on n1 rm -r /var/tmp/ours
    local look='find /var/tmp/ours -name later' first
    submit -w n1 -o log --wrap "touch begun; until [ -e made ]; do sleep 0.1; done; $look; ls /var/tmp/ours"
    first=$job
    wait_for test -e begun
    submit -w n1 --wrap 'touch /tmp/later made; sleep 100'
    finish "$first"
    [[ $(<log) == agent-sandbox-jobs && $(slurm-cluster on n1 $look) == */tmp/later ]]
}

@test "blocks and the admin's locks win over JOB_WRITABLE_PATHS" {
    scratch_prolog
    local write='echo data >$SLURM_TMPDIR/file && echo written'
    run -0 jail --set 'JOB_WRITABLE_PATHS+=/var/tmp/private' srun sh -c "cat /var/tmp/private/file; $write"
    says canary written
    fails_inside 'private/file' --set 'JOB_WRITABLE_PATHS+=/var/tmp/private' --hide /var/tmp/private srun cat /var/tmp/private/file
    admin_config 'LOCKED = EXTRA_WRITABLE_PATHS'
    fails_inside 'the admin has locked' srun sh -c "$write"
    never_says written
    rm -r $ADMIN_CONFIG
    run -125 jail --rw /only/on/nodes true
    says JOB_WRITABLE_PATHS
}

## Groups

@test "a project of a secondary group gets advice once, and after newgrp the group works, also in a job" {
    require newgrp rsync
    user_file data/file old
    chgrp -R research .
    user_script work 'set -e; rm -rf copy' 'rsync -a data/ copy/' 'touch made; chgrp research made' 'sed -i s/^/x/ data/file' \
        'stat -c %G copy/file made data/file'
    fails_inside 'newgrp research' ./work
    says 'Invalid argument'
    run -0 jail true
    [[ -z $output ]]
    run -0 as_user newgrp research <<<'agent-sandbox -q sh -c "./work && srun ./work"'
    [[ $(xargs <<<"$output") == 'research research research research research research' ]]
    [[ $(stat -c %G copy/file made data/file | sort -u) == research ]]
}
