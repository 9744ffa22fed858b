# A site's job_submit.lua, cli_filter.lua and wrappers decide on a jail's jobs as on any other. escapes.bats checks that
# what they are shown runs nothing outside.
# bats file_tags=slow
# seconds: 20
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/filters

setup_file() {
    write_job_submit
    start_cluster JobSubmitPlugins=lua
}

# decides STATUS TEXT COMMAND...: the same outside and in a jail.
decides() {
    run "-$1" as_user "${@:3}"
    says "$2"
    run "-$1" jail "${@:3}"
    says "$2"
}

refuses_if() {
    echo "if $1 then slurm.log_user('$2') return slurm.ERROR end"
}

field_of() {
    squeue -h -t all -j "$job" -O "$1:0"
}

# bats test_tags=brief
@test "job_submit.lua judges the user's first line and text" {
    use_job_submit "$(refuses_if 'job.script:find("xmrig")' 'no mining')" \
        "$(refuses_if 'not job.script:find("^#!/bin/bash\n")' 'use bash')"
    user_script good '#SBATCH -t 5 -o log' 'echo "$BASH_VERSION $SANDBOX_ACTIVE"'
    user_script bad '#SBATCH -t 5' ./xmrig
    user_file other '#!/usr/bin/python3' 'print(1)'
    decides 1 'no mining' sbatch bad
    decides 1 'no mining' sbatch --wrap xmrig
    { cat good && yes : | head -c 2000000 && echo ./xmrig; } | user_file long
    decides 1 'no mining' sbatch long
    decides 1 'use bash' sbatch --wrap true
    never_says 'first line'
    decides 1 'use bash' sbatch other
    says 'saw #!/bin/./sh as the first line'
    submit good && finish
    [[ $(<log) == [0-9]*' 1' ]]
    [[ $(scontrol write batch_script "$job" -) == *"$(<good)"* && $(jail scontrol write batch_script "$job" -) == "$(<good)" ]]
}

# bats test_tags=matrix
@test "each kind of first line is shown as the manual says, and its script runs as it does outside" {
    use_job_submit 'slurm.log_user("<%s>", job.script:match("[^\n]*"))'
    local line shown
    while IFS='|' read -r line shown; do
        user_file job "$line" 'echo ran'
        [[ $line != *python* ]] || user_file job "$line" 'print("ran")'
        as_user sbatch -o outside job
        run -0 jail sbatch -o inside job
        says "<${shown:-$line}>"
        wait_for queue_is_empty
        file_has inside ran
        [[ $line == *-l ]] || diff outside inside
    done <<'END'
#!/bin/sh|
#! /usr/bin/bash -eux|
#!/usr/bin/env bash|
#!/bin/bash -l|#!/bin/bash --
#!/usr/bin/env python3|#!/bin/./sh
END
}

# bats test_tags=brief
@test "what job_submit.lua changes holds, and it sees the directory and only the named variables" {
    admin_config 'SLURM_FILTER_VARIABLES = CODE CHANGED'
    use_job_submit 'local env = job.environment' \
        'slurm.log_user("%s %s %s %s %s", job.work_dir, env.SLURM_SUBMIT_DIR, env.CODE, env.OTHER or "hidden", job.name)' \
        'job.partition = "short" job.time_limit = 7 job.comment = "for " .. env.CODE' \
        'env.ADDED = "new" env.CHANGED = "after" env.PATH = "/site/first:" .. env.PATH .. ":/site/last"'
    as_user mkdir sub
    user_script sub/job 'echo $CODE $OTHER $ADDED $CHANGED $PWD; echo $PATH; squeue -h -o %j'
    CODE=p1 OTHER=mine CHANGED=before run -0 jail sh -c 'cd sub; sbatch -o log job'
    says "$PROJECT/sub $PROJECT/sub p1 hidden job"
    job=${lines[-1]##* } && finish
    [[ "$(field_of Partition) $(field_of TimeLimit) $(field_of Comment)" == 'short 7:00 for p1' ]]
    run -0 cat sub/log
    [[ ${lines[0]} == "p1 mine new after $PROJECT/sub" && ${lines[1]} == *:/site/first:*:/site/last && ${lines[2]} == job ]]
}

# bats test_tags=brief
@test "cli_filter.lua sees the options, the command, the directory and the named variables" {
    admin_config 'SLURM_FILTER_VARIABLES = CODE'
    use_cli_filter 'local words = table.concat(options.argv, " ")' \
        'if words:find("xmrig") then slurm.log_error("no mining") return slurm.ERROR end' \
        'slurm.log_info("%s %s %s %s", options.type, options.time, io.popen("pwd -P"):read(), os.getenv("CODE"))' \
        'options.comment = "filtered"'
    export CODE=p1
    decides 0 "srun 00:05:00 $PROJECT p1" srun -t5 true
    decides 0 "salloc 00:05:00 $PROJECT p1" salloc -t5 true
    decides 0 "sbatch 00:05:00 $PROJECT p1" sbatch -H -t5 --wrap true
    job=${lines[-1]##* }
    [[ $(field_of Comment) == filtered ]]
    use_wrapper srun 'exec $real "$@"'
    use_wrapper salloc 'exec $real "$@"'
    decides 0 'a b' srun echo 'a b'
    decides 0 'a b' salloc echo 'a b'
    decides 1 'no mining' srun nice xmrig
    # 22.05 shows no filter the command of salloc.
    ! slurm_since 23.02 || decides 1 'no mining' salloc nice xmrig
}

REWORDING='id=$($real --parsable "$@") || exit; echo 700001; echo "Your job is number $id."'

# bats test_tags=brief
@test "a job is tracked and counted however a wrapper words its answer" {
    submit_outside -H --wrap true && unjailed=$job
    use_wrapper sbatch "${REWORDING/700001/$unjailed}"
    admin_config 'SLURM_MAX_JOBS = 2'
    run -0 jail sbatch -H --wrap true
    says 'Your job is number'
    first=${lines[1]//[^0-9]/}
    use_wrapper sbatch '$real "${@:1:$#-1}" <"${!#}" >/dev/null && echo Queued.'
    run -0 jail sbatch -H --wrap true
    [[ $output == Queued. ]]
    run -0 jail squeue -h -o %i -S i
    [[ $output == "$first"$'\n'"$((first + 1))" ]]
    fails_inside SLURM_MAX_JOBS sbatch -H --wrap true
    jail scancel --all
    wait_for eval '[[ $(squeue -h -o %i) == $unjailed ]]'
}

@test "a wrapper that claims success without a job is an error" {
    use_wrapper sbatch 'echo "Submitted batch job 12"'
    run -1 jail sbatch --wrap true
    says 'Submitted batch job 12' 'Slurm lists no job with this script'
    run -0 jail sbatch --test-only --wrap true
    [[ -z $(find "$STATE/slurm" -type f -name 'batch-*') ]]
}

# bats test_tags=matrix
@test "a job that a wrapper submits later does not run" {
    use_wrapper sbatch "cp \"\${!#}\" $SCRATCH/later"
    run -1 jail sbatch --wrap 'touch ran'
    job=$(as_user /usr/bin/sbatch --parsable -o log "$SCRATCH/later") && finish
    job_is FAILED "$job"
    [[ ! -e ran ]]
}

# bats test_tags=matrix
@test "a job is counted also if the wrapper fails, or the caller closes its output or leaves" {
    use_wrapper sbatch 'echo Checking; $real "$@" >/dev/null; exit 3'
    run -3 jail sbatch -H --wrap true
    use_wrapper sbatch 'echo Checking; $real "$@" >/dev/null'
    run_inside sh -c 'sbatch -H --wrap true >/dev/full'
    use_wrapper sbatch '$real "$@" >/dev/null' "touch $SCRATCH/queued" 'sleep 100'
    jail --ro "$SCRATCH" bash -c "sbatch -H --wrap true & until [ -e $SCRATCH/queued ]; do sleep 0.1; done; kill -9 \$!"
    wait_for eval '[[ $(jail squeue -h | wc -l) == 3 ]]'
}

# bats test_tags=matrix
@test "arrays, heterogeneous jobs, --clusters, --quiet and --wait work through a wrapper" {
    use_wrapper sbatch '$real "$@" | sed "s/Submitted batch job/Queued/"; exit $PIPESTATUS'
    jail sbatch -H -a 1-2 --wrap true
    jail sbatch -H -n1 : -n1 --wrap true
    jail sbatch -H -M lab --wrap true
    run -0 jail sbatch -H -Q --comment='two words' --wrap true
    [[ -z $output && $(jail squeue -h -r | wc -l) == 6 ]]
    run -4 jail sbatch -W --wrap 'exit 4'
    says Queued
}

# bats test_tags=matrix
@test "the ticket of a job whose script a wrapper has copied outlasts a tidy" {
    use_wrapper sbatch '$real "${@:1:$#-1}" <"${!#}"'
    submit -H -o log --wrap 'echo ran'
    local tickets=$STATE/slurm/v1/tickets/lab
    user_file "$tickets/batch-over" ''
    touch -h -d '30 days ago' "$tickets"/* "$tickets/.tidied"
    wait_for eval 'jail sh -c "sinfo; sleep 1" >/dev/null; [[ ! -e $tickets/batch-over ]]'
    scontrol release "$job" && finish
    file_has log ran
}

@test "a wrapper sees the script, the options and the directory, also from a job, which has all of Slurm's commands" {
    admin_config 'SLURM_FILTER_VARIABLES = CODE DROPPED'
    use_wrapper sbatch 'echo "$(pwd -P) $CODE $* $(grep "^#SBATCH" "${!#}")" >&2' 'unset DROPPED' 'exec $real "$@"'
    user_script inner '#SBATCH -t 5' true
    CODE=p1 DROPPED=x submit -o log --wrap 'echo "<$DROPPED>"; scontrol ping; sbatch -H inner' && finish
    run -0 cat log
    says '<>' 'is UP' "$PROJECT p1 " --time=5 '#SBATCH -t 5' Submitted
}

# bats test_tags=matrix
@test "a job has Slurm's commands where neither they nor the wrapper are in /usr/bin" {
    mkdir -p /opt/slurm/bin
    mv /usr/bin/{sbatch,scontrol} /opt/slurm/bin
    defer mv /opt/slurm/bin/{sbatch,scontrol} /usr/bin
    PATH=$PATH:/opt/slurm/bin
    hash -r
    use_wrapper sbatch 'exec $(type -ap sbatch | sed -n 2p) "$@"'
    submit -o log --wrap 'scontrol ping' && finish
    file_has log 'is UP'
}

# bats test_tags=matrix
@test "a signal reaches the srun that a wrapper has started" {
    use_wrapper srun 'echo "wrapped $*" >&2' '$real "$@"'
    background as-user agent-sandbox -q srun sh -c 'touch up; sleep 200'
    wait_for test -e up
    kill -TERM $!
    wait_for queue_is_empty
}

# bats test_tags=matrix
@test "SLURM_FILTER_DIRECTORY chooses what a wrapper finds there" {
    use_wrapper sbatch 'echo "<$PWD:$(ls -A | grep -x file)>"'
    user_file file ''
    local choice
    for choice in "auto <$PROJECT:>" "empty <$PROJECT:>" "real <$PROJECT:file>" 'root </:>'; do
        admin_config "SLURM_FILTER_DIRECTORY = ${choice% *}"
        run -0 jail --set SLURM_FILTER_DIRECTORY=real sbatch --test-only --wrap true
        says "${choice#* }"
    done
    admin_config ''
    run -0 jail sh -c "mkdir /tmp/x; cd /tmp/x; sbatch -o $PROJECT/log --test-only --wrap true"
    says '</tmp:>'
    run -0 jail sh -c "cd; sbatch -o $PROJECT/log --test-only --wrap true"
    says "<$USER_HOME:>"
    run -0 jail --set HOME_ACCESS=write sbatch --test-only --wrap true
    says "<$PROJECT:>"
    run -0 jail --set HOME_ACCESS=write sh -c 'cd; sbatch --test-only --wrap true'
    says '</:>' 'cannot be hidden from them'
    run -0 jail --draft --set DRAFT_METHOD=copy sh -c 'mkdir new; cd new; sbatch --test-only --wrap true'
    says "<$PROJECT/new:>"
}

@test "only an admin names the variables, and none that acts outside the jail" {
    local name
    for name in LD_PRELOAD BASH_ENV SBATCH_EXPORT SLURM_JOB_PARTITION PYTHONPATH PATH TMPDIR 'MY_*'; do
        admin_config "SLURM_FILTER_VARIABLES = $name"
        run -125 jail true
        says SLURM_FILTER_VARIABLES "$name"
    done
    admin_config ''
    use_wrapper sbatch 'echo "<$CODE>"'
    CODE=p1 run -0 jail --set SLURM_FILTER_VARIABLES=CODE sbatch --test-only --wrap true
    says '<>'
}

# bats test_tags=matrix
@test "doctor --job passes a filter that demands bash, and a wrapper that rewords" {
    use_job_submit "$(refuses_if 'not job.script:find("^#!/bin/bash\n")' 'use bash')"
    use_wrapper sbatch "$REWORDING"
    run -0 ctl doctor --job
    says 'ok      job' 'ran in a jail on n'
    use_wrapper sbatch 'echo "closed today"; exit 1'
    admin_config 'MEMORY_LIMIT = 4G'
    run -1 ctl doctor --job
    says 'failed  job' 'closed today'
}

# bats test_tags=matrix
@test "the holder step and sbcast do not go through a wrapper of srun" {
    use_wrapper srun 'echo wrapped' '[[ $* == *--time=* ]] || exit 1' 'exec $real "$@"'
    user_file data content
    submit -N2 -o log --wrap 'sbcast data /tmp/copy && srun -t1 cat /tmp/copy' && finish
    [[ $(<log) == $'wrapped\ncontent\ncontent' ]]
}

# bats test_tags=matrix
@test "text of the jail's that a wrapper repeats brings no other job into scope" {
    submit_outside -H --wrap true && unjailed=$job
    user_script job "Submitted batch job $unjailed on cluster lab" "$unjailed;lab"
    use_wrapper sbatch 'cat "${!#}"'
    fails_inside 'Slurm lists no job with this script' sbatch -H --parsable job
    use_wrapper sbatch 'cat "${!#}"' 'exec $real "$@"'
    run -0 jail sbatch -H --parsable job
    [[ $(jail squeue -h -o %i) == "${lines[-1]}" ]]
}

# bats test_tags=matrix
@test "a line break in an option cannot end a comment that a wrapper adds to the script" {
    plant_canaries
    use_wrapper sbatch '{ head -1 "${!#}"; echo "# sbatch $*"; tail -n +2 "${!#}"; } | $real "${@:1:$#-1}"'
    user_script job true
    is_refused "sbatch --comment=\$'\\n./probe #' job" 'line break'
}

# bats test_tags=matrix
@test "filters count however slurm.conf names them, and the script's size is judged as outside" {
    local conf=/etc/slurm/slurm.conf line
    use_cli_filter 'slurm.log_info("in %s", io.popen("pwd -P"):read())'
    sed -i /^CliFilterPlugins=/d $conf
    cp $conf $SCRATCH/whole.conf
    defer cp $SCRATCH/whole.conf $conf
    sed /^JobSubmitPlugins=/d $conf >$SCRATCH/plain.conf
    root_file /etc/slurm/parts/lab.conf 'include /etc/slurm/parts/filters.conf'
    root_file /etc/slurm/parts/filters.conf CliFilterPlugins=lua
    for line in 'Include parts/lab.conf' 'Include parts/%c.conf' 'CliFilterPlugins = lua'; do
        { cat $SCRATCH/plain.conf && echo "$line"; } >$conf
        decides 0 "in $PROJECT" sbatch --test-only --wrap true
    done
    cp $SCRATCH/plain.conf $conf
    { echo '#!/bin/sh' && yes ': a line of a script that is too long for Slurm' | head -c 4300000; } | user_file long
    run -1 as_user sbatch -H long
    local refusal=${lines[-1]}
    run -1 jail sbatch -H long
    says "$refusal"
}

# bats test_tags=matrix
@test "a waiting srun is tracked and cancelled if its wrapper has started a session" {
    use_wrapper srun 'setsid $real "$@"; exit'
    background as-user agent-sandbox -q srun --begin=now+1hour true
    local caller=$!
    wait_for eval '[[ $(jail squeue -h -o %T) == PENDING ]]'
    kill -TERM $caller
    wait_for queue_is_empty
}

# bats test_tags=matrix
@test "a wrapper's daemon that keeps its output open does not keep the chaperon running" {
    use_wrapper sbatch '$real "$@"' 'setsid sleep 300 2>/dev/null &' "echo \$PPID \$! >$SCRATCH/new; mv $SCRATCH/new $SCRATCH/pids"
    background as-user agent-sandbox -q --ro "$SCRATCH" bash -c \
        "sbatch -H --wrap true & until [ -e $SCRATCH/pids ]; do sleep 0.1; done; kill -9 \$!; sleep 200"
    wait_for test -e $SCRATCH/pids
    local call daemon
    read -r call daemon <$SCRATCH/pids
    defer kill $daemon
    wait_for gone $call
}

# bats test_tags=matrix
@test "an srun on PATH that starts a jail is not taken for the site's wrapper" {
    plant_canaries
    user_script $USER_HOME/script/srun 'exec '$PREFIX'/bin/agent-sandbox -- srun "$@"'
    mkdir -p /opt/site/link
    defer rm -r /opt/site/link
    ln -s $LIBEXEC/always-jailed /opt/site/link/srun
    local dir
    for dir in /opt/site/link $USER_HOME/script; do
        rm -f probed
        PATH=$dir:$PATH run -0 as_user timeout 30 srun ./probe
        file_has probed ran
        canaries_are_safe
    done
}

# bats test_tags=matrix
@test "a wrapper in the covered directory is told the user's groups, and the job's PATH does not show how" {
    use_wrapper sbatch 'echo "<$(pwd -P) $(id -Gn) $(groups) $(id -un) $(id -Gn root) $(id | grep -o research)>" >&2' 'exec $real "$@"'
    decides 0 "<$PROJECT tester research tester research tester root research>" sbatch --test-only --wrap true
    submit -o log --wrap 'echo $PATH' && finish
    [[ $(<log) == "$(jail printenv PATH)" ]]
}

# bats test_tags=matrix
@test "on a host without user namespaces, a wrapper runs in / and the user is told" {
    use_wrapper sbatch 'echo "<$PWD>"' 'exec $real "$@"'
    background unshare --user sleep 200
    local holder=$!
    wait_for eval '[[ $(readlink /proc/$holder/ns/user) != "$(readlink /proc/self/ns/user)" ]]'
    echo '0 0 65536' | tee /proc/$holder/{uid,gid}_map
    nsenter --user --target $holder sh -c 'echo 0 >/proc/sys/user/max_user_namespaces'
    run -0 nsenter --user --target $holder as-user agent-sandbox -q --backend landlock sbatch -H --wrap true
    says '</>' 'cannot be hidden from them' Submitted
}
