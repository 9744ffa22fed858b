# The chaperon: signals, logs, scope, limits, faults and real clients.
# bats file_tags=slow
# seconds: 90
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/modules

BATS_TEST_TIMEOUT=300

# A job that counts the signals that it gets, and ends on SIGTERM.
submit_listener() {
    user_script listen 'trap "echo got USR1" USR1' 'trap "echo got TERM; exit 9" TERM' 'echo ready' \
        'while :; do sleep 0.1 & wait $!; done 2>/dev/null'
    submit -o log "$@" listen
    wait_for file_has log ready
}

chaperons() {
    pgrep -u tester -x chaperon
}

## Jobs

@test "a log is live, a signal arrives once, and Slurm's cancel line is in the log" {
    submit_listener
    jail scancel -b --signal=USR1 "$job"
    wait_for file_has log 'got USR1'
    jail scancel "$job" --full --signal USR1
    wait_for eval '(($(grep -c USR1 log) >= 2))'
    jail scancel "$job" && finish
    [[ $(grep -c 'got USR1' log) == 2 && $(grep -c 'got TERM' log) == 1 ]]
    file_has log "JOB $job ON n. CANCELLED AT"
    [[ -f log && ! -L log ]]
    [[ $(ls -A) == $'listen\nlog' ]]
}

@test "a queued job starts after the default version has changed" {
    plant_canaries
    job=$(with_modules 'module load agent-sandbox; agent-sandbox -q sbatch --parsable --hold probe')
    cp -R $PREFIX /opt/newer
    defer rm -r /opt/newer /opt/modulefiles
    root_file /opt/modulefiles/agent-sandbox/99.0.lua 'prepend_path("PATH", "/opt/newer/bin")'
    run -0 with_modules 'module load agent-sandbox; command -v agent-sandbox; agent-sandbox -q scontrol release "$1"' "$job"
    says /opt/newer/bin
    finish
    file_has probed ran
    canaries_are_safe
}

@test "Slurm's time-limit line is in the error file, and a request may take as long as it needs" {
    background as-user agent-sandbox -q sh -c 'srun sh -c "sleep 35; echo patient" >slow'
    submit_listener -e errors -t 10
    scontrol update job="$job" EndTime=now+1
    WAIT_SECONDS=150 finish
    file_has errors 'DUE TO TIME LIMIT'
    file_has log 'got TERM'
    WAIT_SECONDS=90 wait_for file_has slow patient
}

@test "a requeued job runs again, in a jail" {
    plant_canaries
    submit -o log --open-mode=append --wrap './probe; echo "run ${SLURM_RESTART_COUNT:-0}"; [ -n "$SLURM_RESTART_COUNT" ] || sleep 200'
    wait_for file_has log 'run 0'
    jail scontrol requeue "$job"
    wait_for job_is PENDING "$job"
    # slurmd refuses to start a job in the second in which it was killed.
    wait_for eval "((\$(date +%s) > $(date +%s)))"
    wait_for jail scontrol update job="$job" StartTime=now
    WAIT_SECONDS=200 wait_for file_has log 'run 1'
    file_has log 'DUE TO JOB REQUEUE'
    canaries_are_safe
}

@test "a job's TMPDIR is private, on disk, and gone afterwards" {
    slurm-cluster on n1 touch /tmp/of-the-node
    submit -w n1 -o log --wrap 'echo "$TMPDIR"; stat -f -c %T "$TMPDIR"; ls /tmp; touch "$TMPDIR/left"' && finish
    run -0 cat log
    says /tmp
    never_says tmpfs of-the-node
    wait_for eval '[[ -z $(slurm-cluster on n1 find /var/tmp -name "agent-sandbox-job-*") ]]'
}

@test "a 4 MB script works, and one past Slurm's limit of 4 MiB is refused as it is outside" {
    for count in 65500 65536; do
        { echo '#!/bin/sh' && yes ': 4567890123456789012345678901234567890123456789012345678901234' | head -n $count &&
            echo 'echo whole'; } | user_file big-$count
    done
    submit -o log big-65500 && finish
    file_has log whole
    run -1 as_user sbatch big-65536
    says 'too long'
    fails_inside 'too long' sbatch big-65536
}

@test "a job has what module load gave the submitter" {
    [[ -e /usr/share/lmod/lmod/init/bash ]] || skip 'Lmod is not installed'
    user_script tool/bin/tool 'echo from the module'
    user_file modules/tool.lua "prepend_path('PATH', '$PROJECT/tool/bin')"
    job=$(jail bash -c '. /usr/share/lmod/lmod/init/bash; module use modules; module load tool
        sbatch --parsable -o log --wrap tool') && finish
    file_has log 'from the module'
}

@test "srun streams both ways, and passes signals on" {
    user_script talk 'trap "echo got USR1" USR1' 'echo ready' 'while read -r line || (($? > 128)); do echo "heard $line"; done'
    as_user mkfifo in
    background as-user agent-sandbox -q sh -c 'exec srun -u ./talk <in >out'
    exec 7>in
    wait_for file_has out ready
    echo first >&7
    wait_for file_has out 'heard first'
    kill -USR1 $!
    wait_for file_has out 'got USR1'
    exec 7>&-
    wait $!
}

@test "Ctrl-C twice ends srun and its job" {
    open_terminal
    type_line "agent-sandbox -q srun sh -c 'echo up\$((1 + 1)); sleep 200'"
    wait_for_screen up2
    press C-c
    wait_for_screen 'one more within 1 sec'
    wait_for eval 'press C-c; queue_is_empty'
}

@test "a waiting srun shows in squeue, and its job goes when the jail is killed" {
    background as-user agent-sandbox -q srun -J waiter --begin=now+1hour true
    wait_for eval '[[ $(jail squeue -h -o %j) == waiter ]]'
    kill $!
    wait_for queue_is_empty
    wait_for eval '! chaperons'
}

@test "listings show the user's own script and logs, also when cut and in JSON" {
    user_script job.sh true
    submit -H -o 'out-%j' job.sh
    run -0 jail squeue -h -o '%o|%.9o|' && [[ $output == "$PROJECT/job.sh|/home/tes|" ]]
    run -0 jail squeue -h -O 'command:30|,stdout:0' && [[ $output == "$PROJECT/job.sh   |$PROJECT/out-%j" ]]
    run -0 jail squeue --json
    [[ $(jq -r '.jobs[] | select([.job_state] | flatten == ["PENDING"]) | .command' <<<"$output") == "$PROJECT/job.sh" ]]
    never_says tickets
}

## Scope

# One job each of this project, another project, the user outside any jail, and another user.
submit_four() {
    as_user mkdir "$SCRATCH/elsewhere"
    submit -H -J "ours-$BATS_TEST_NUMBER" --wrap true && ours=$job
    sibling=$(cd "$SCRATCH/elsewhere" && jail sbatch --parsable -H -J sibling --wrap true)
    submit_outside -H -J unjailed --comment $'x\n'"$ours forged" --wrap true && unjailed=$job
    foreign=$(as_other sbatch --parsable -H -J foreign -D /tmp --wrap true)
    wait_for eval "sacct -a -n -j $foreign | grep -q ."
}

@test "every listing shows only the project's jobs" {
    submit_four
    local line all=$ours,$sibling,$unjailed,$foreign
    for line in squeue 'squeue -l' 'squeue -o %A,%k' 'squeue -O jobid,comment' 'squeue -o %all' 'squeue --json' \
        'squeue --yaml' "squeue -j $all" 'squeue -M all' 'scontrol show job' 'scontrol -o show job' "sacct -j $all" \
        "sacct -M all -P -j $all"; do
        run -0 as_user $line
        says "$sibling" "$unjailed"
        run -0 jail $line
        says "$ours"
        output=$(grep -v "nothing is shown for $sibling,$unjailed,$foreign:" <<<"$output")
        never_says "$sibling" "$unjailed" "$foreign" forged
    done
}

@test "accounting shows only the project's jobs and the user's associations" {
    submit_outside -J unjailed --wrap true && finish && unjailed=$job
    submit -J ours --wrap true && finish
    wait_for eval "as_user sacct -n -X | grep -q '^$job .*COMPLETED'"
    local line
    for line in sacct 'sacct -l' 'sacct --json' 'sacct --yaml' 'sacct -L -S now-1hour'; do
        run -0 as_user $line
        says "$unjailed"
        run -0 jail $line
        says "$job"
        never_says "$unjailed"
    done
    for line in 'sacctmgr list user' 'sacctmgr list assoc' 'sacctmgr -s list account' \
        'sacctmgr list account arts,science' sshare; do
        run -0 as_user $line
        [[ $output =~ other|arts ]]
        run -0 jail $line
        says science
        never_says other arts
    done
    for line in 'sacct -a' 'sacct -u other' 'sshare -a' 'sacctmgr list user other' 'squeue -u other' 'sacctmgr list txn'; do
        run -1 jail $line
        says refused
    done
}

@test "only the project's jobs can be cancelled, changed or stepped into" {
    submit_four
    local id line
    for id in "$sibling" "$unjailed" "$foreign" "$ours+2"; do
        for line in "scancel $id" "scancel $ours,$id" "scontrol release $id" "scontrol update JobId=$id Comment=x" \
            "scontrol show job $id" "sstat -j $id" "sprio -j $id" "srun --jobid=$id true"; do
            run -1 jail $line
            says 'no job that this project submitted' SLURM_SCOPE
        done
    done
    run -1 jail scontrol update Name=unjailed Comment=x
    run -1 jail scontrol release "$ours-$unjailed"
    jail scancel -n unjailed
    jail scancel --me
    job_is CANCELLED "$ours"
    job_is PENDING "$sibling,$unjailed,$foreign"
}

@test "no change of name or comment takes a job out of scope" {
    submit -H --wrap true
    jail scontrol update job="$job" Comment= Name=other
    run -0 jail squeue -h -o '%i %j'
    [[ $output == "$job other" ]]
}

@test "the scopes user, session and disabled" {
    submit_four
    SLURM_SCOPE=user run -0 jail squeue
    says "$ours" "$sibling" "$unjailed"
    never_says "$foreign"
    SLURM_SCOPE=user run -1 jail scontrol show job "$foreign"
    SLURM_SCOPE=user run -0 jail scancel "$unjailed"
    SLURM_SCOPE=session run -0 jail sh -c 'sbatch -Q -H -J now --wrap true; squeue -h -o %j; srun squeue -h -t PD -o %j'
    [[ $output == $'now\nnow' ]]
    SLURM_SCOPE=disabled run -1 jail squeue
    says 'not offered' SLURM_SCOPE
    SLURM_SCOPE=disabled fails_inside munge.socket --blacklist munge -n
}

## Limits and logs

@test "SLURM_RATE_LIMIT says when to retry" {
    run -1 jail --set SLURM_RATE_LIMIT=2 sh -c 'sinfo && sinfo && echo two && sinfo'
    says two SLURM_RATE_LIMIT 'Retry in'
}

@test "SLURM_MAX_JOBS holds for arrays and for submissions at once" {
    user_config 'SLURM_MAX_JOBS = 4'
    run -1 jail sbatch -H -a 1-5 --wrap true
    run jail sh -c 'for i in 1 2 3 4 5 6 7 8; do sbatch -H --wrap true & done; wait'
    says SLURM_MAX_JOBS 'Retry when 1'
    [[ $(squeue -h | wc -l) == 4 ]]
    user_file results kept
    run -1 jail srun -o results true
    [[ $(<results) == kept ]]
    jail scancel --me
    run -0 jail srun true
    run -1 jail sbatch -M other --wrap true
    says SLURM_MAX_JOBS
}

@test "an admin can allow a site's option, but not a refused one" {
    admin_config 'SLURM_EXTRA_OPTIONS = site-flag site-size= prolog= task-pro='
    fails_inside "unrecognized option '--site-size=3'" sbatch --site-size 3 --wrap true
    run -1 jail srun --task-pro=x true
    says 'is refused'
}

@test "requests and refusals are logged, and old or surplus logs go" {
    local logs=$STATE/slurm/v1/logs
    user_file "$logs/old.jsonl" old
    touch -d '8 days ago' "$logs/old.jsonl"
    as_user truncate -s 30M "$logs"/{older,newer}.jsonl
    touch -d '1 day ago' "$logs/older.jsonl"
    run -1 jail sh -c "sbatch -H --wrap 'echo body'; srun --prolog=x true"
    local log
    for log in "$(run_log)" "$logs"/2*.jsonl; do
        run -0 jq -c 'select(.event == "slurm") | [.command, .decision, .options, .job > 0]' "$log"
        says '["sbatch","allowed",["hold","wrap"],true]' '["srun","denied",["prolog"],false]'
    done
    run ! grep -l body "$logs"/2*.jsonl
    [[ ! -e $logs/old.jsonl && ! -e $logs/older.jsonl && -e $logs/newer.jsonl ]]
}

@test "tickets go once the controller has forgotten their jobs, and not before" {
    local tickets=$STATE/slurm/v1/tickets/lab
    submit -H -o log --wrap 'echo ran'
    user_file "$tickets/batch-forgotten" x
    touch -d '30 days ago' "$tickets"/* "$tickets/.tidied"
    jail sinfo
    wait_for test ! -e "$tickets/batch-forgotten"
    scontrol release "$job" && finish
    file_has log ran
}

## Faults

@test "a garbled or stalled request ends only its own connection" {
    user_file garble.py 'import socket, subprocess' \
        'def connect(): s = socket.socket(socket.AF_UNIX); s.connect("/run/agent-sandbox/slurm"); return s' \
        'stalled = connect()' \
        'for junk in b"\xff\xff\xff\xff", b"\0\0\0\4junk", b"\0\0\0\0":' \
        '    s = connect(); s.sendall(junk)' \
        '    while s.recv(99): pass' \
        'subprocess.run("sinfo", check=True)'
    run -0 jail python3 garble.py
    says PARTITION
}

@test "if the chaperon dies the caller hears at once, and the next call works" {
    background as-user agent-sandbox -q sh -c 'squeue -i 100 >first 2>&1; echo "status $?" >>first; sinfo >second'
    local launcher=$!
    wait_for eval '(($(chaperons | wc -l) >= 2)) && pgrep -u tester -x squeue -P "$(chaperons | paste -sd,)"'
    kill -KILL "$(pgrep -P $launcher -x chaperon)"
    wait $launcher
    file_has first 'the chaperon ended'
    file_has first 'status 125'
    file_has second PARTITION
}

@test "fifty submissions at once all arrive, beside a request that takes long" {
    run -0 jail bash -c 'srun --begin=now+1hour true 2>/dev/null & waiting=$!
        seq 50 | xargs -P 50 -I{} sbatch -Q -H -J many --wrap true; squeue -h -n many | wc -l; kill $waiting'
    [[ $output == 50 ]]
}

@test "a host with Slurm's programs and no cluster has no stubs" {
    run -0 jail sh -c 'command -v sbatch'
    says /run/agent-sandbox/bin
    run -0 unshare -m sh -c 'mount -t tmpfs none /etc/slurm; mount -t tmpfs none /run/munge
        as-user agent-sandbox -q sh -c "command -v sbatch; ls /run/agent-sandbox"'
    [[ ${lines[0]} == /usr/bin/sbatch ]]
    never_says slurm
}

@test "every option in the manual pages is in a table" {
    local command name
    for command in sbatch srun salloc sbcast squeue scancel scontrol sacct sacctmgr sinfo sstat sprio sshare sdiag; do
        [[ -e /usr/share/man/man1/$command.1.gz ]] || skip 'the manual pages are not installed'
        zcat "/usr/share/man/man1/$command.1.gz" | sed -E 's/\\f[BIRP]//g; s/\\//g' |
            awk -v c=$command 'last ~ /^\.TP/ && /^-/ && match($0, /--[A-Za-z][A-Za-z0-9-]*/) {
                print c, substr($0, RSTART, RLENGTH) } { last = $0 }'
    done >"$BATS_TEST_TMPDIR/options"
    (($(wc -l <"$BATS_TEST_TMPDIR/options") > 400))
    run jail sh -c 'while read -r command name; do $command $name --end-here --end-here; done 2>&1' <"$BATS_TEST_TMPDIR/options"
    [[ ${#lines[@]} == $(wc -l <"$BATS_TEST_TMPDIR/options") ]]
    run ! grep -v 'unknown option --end-here' <<<"$output"
}

@test "a job has Slurm's limits, not its submitter's" {
    job=$(jail --timeout 20s --memory 50M sbatch --parsable -o seen --wrap 'hog memory 100')
    finish
    file_has seen 'got 100'
}
