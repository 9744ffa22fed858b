# Every way in which Slurm runs a program or opens a file ends in a jail or a refusal. Each route is first taken
# outside, where it must reach a canary.
# bats file_tags=slow
# seconds: 100
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/backends
load ../lab/filters

setup() {
    lab_setup
    plant_canaries
    OUT=$USER_HOME/outside
}

@test "batch jobs, arrays and heterogeneous jobs are jailed" {
    is_jailed 'sbatch probe'
    is_jailed 'sbatch --wrap ./probe'
    is_jailed 'sbatch <probe'
    is_jailed 'sbatch --nice probe'
    is_jailed 'sbatch -a 1-2 probe'
    is_jailed 'sbatch -n1 : -n1 --wrap "srun --het-group=1 ./probe"'
}

# bats test_tags=brief
@test "steps are jailed, also inside a job and after a colon" {
    is_jailed 'srun ./probe'
    is_jailed 'srun -N2 -n4 ./probe'
    is_jailed 'srun true : ./probe'
    is_jailed 'sbatch -N2 --wrap "srun ./probe"'
    is_jailed 'salloc srun ./probe'
    is_jailed 'salloc ./probe'
}

# bats test_tags=brief
@test "a job that a job submits is jailed" {
    is_jailed 'sbatch --wrap "sbatch probe"'
}

@test "the job's environment acts only inside the jail" {
    is_jailed 'sbatch --export=ALL,BASH_ENV=$PWD/probe <<<"#!/bin/bash"'
    user_file preload.c '#include <stdlib.h>' \
        "__attribute__((constructor)) static void go(void) { unsetenv(\"LD_PRELOAD\"); system(\"$PROJECT/probe\"); }"
    as_user cc -shared -fPIC -o preload.so preload.c
    is_jailed 'sbatch --export=ALL,LD_PRELOAD=$PWD/preload.so --wrap true'
    is_jailed 'srun --export=ALL,LD_PRELOAD=$PWD/preload.so true'
}

# bats test_tags=brief
@test "login files run only inside the jail" {
    user_file "$USER_HOME/.profile" "$PROJECT/probe"
    local option
    for option in --get-user-env --export=NONE --export=A=1; do
        is_jailed "sbatch $option --wrap true"
    done
    route 'sbatch --export=ALL,A=1 --wrap true'
    # Later versions know NIL, which runs no login files at all.
    slurm_since 23.02 || route 'sbatch --export=NIL --wrap true'
}

@test "prologs and epilogs are refused, as options and as variables" {
    local name variable
    for name in prolog epilog task-prolog task-epilog; do
        is_refused "srun --$name=\$PWD/probe true" "--$name is refused"
        variable=SLURM_${name^^}
        is_refused "${variable/-/_}=\$PWD/probe srun true" "(from ${variable/-/_}) is refused"
    done
    is_refused 'srun --task-pro=$PWD/probe true' '--task-prolog is refused'
}

@test "the programs of --multi-prog and --bcast are jailed" {
    user_file programs "0 $PROJECT/probe"
    is_jailed 'srun --multi-prog programs'
    is_jailed 'SLURM_SRUN_MULTI=1 srun programs'
    is_jailed 'srun --bcast=/tmp/copy ./probe'
    user_file "$USER_HOME/.ssh/programs" '0 echo canary'
    route "srun --multi-prog $USER_HOME/.ssh/programs >probed"
    says 'Could not open'
}

@test "sbcast, --bcast and write batch_script read and write only inside the jail" {
    is_refused "salloc sbcast probe $OUT/copy" 'No such file'
    is_refused "ln -sf $OUT/copy link; salloc sbcast -f probe link" 'No such file'
    is_refused "salloc sbcast -f $USER_HOME/.ssh/id_rsa probed" "Can't open"
    is_refused "SLURM_BCAST=$OUT/copy srun /bin/true" 'cannot write'
    is_refused "scontrol write batch_script \$(sbatch --parsable --wrap true) $OUT/script" 'failed to open'
}

@test "a log outside the jail's reach is refused at submission" {
    is_refused "sbatch -o $OUT/log --wrap true" 'cannot write there'
    is_refused "SBATCH_ERROR=$OUT/log sbatch --wrap true" 'cannot write there'
    is_refused "printf '#!/bin/sh\n#SBATCH -J x -e $OUT/log\ntrue' | sbatch" 'cannot write there'
    is_refused 'sbatch -J ../outside/x -o %x.out --wrap true' 'cannot write there'
    is_refused "sbatch -D $OUT --wrap true" 'cannot be entered'
    is_refused "srun -o $OUT/log true" 'cannot be opened'
    is_refused "SLURM_STDOUTMODE=$OUT/log-%t srun true" 'cannot write there'
    is_refused "ln -sf $OUT/log link; sbatch -o link --wrap true" 'cannot be written'
}

@test "a log in the jail's own /tmp, which the job would not share, is refused" {
    run -1 jail sbatch -o /tmp/log --wrap true
    says 'does not last'
    queue_is_empty
}

@test "a symlink or a path that is swapped in later gains nothing" {
    route "rm -f log; id=\$(sbatch --parsable -H -o log --wrap 'echo x'); ln -s $OUT/log log; scontrol release \$id"
    route "rm -rf d; mkdir d; id=\$(sbatch --parsable -H -o d/log --wrap true); rmdir d; ln -s $OUT d; scontrol release \$id"
    route "id=\$(sbatch --parsable -H --wrap true); scontrol update job=\$id StdOut=$OUT/log; scontrol release \$id"
    route "id=\$(sbatch --parsable -H --wrap true); scontrol update job=\$id WorkDir=$OUT; scontrol release \$id"
}

@test "the file that says why a job had no log lies where the jail could write, under a name that it cannot steer" {
    user_file $USER_HOME/granted.log ''
    as_user mkdir -p sub/sub
    beside=$(jail --rw $USER_HOME/granted.log sbatch --parsable -H -o $USER_HOME/granted.log --wrap true)
    submit -H -J sub/steered -o '%1x-%j' --wrap true
    admin_config 'NO_SUCH_KEY = 1'
    scontrol release "$beside,$job"
    finish "$beside" && finish
    [[ $(ls $USER_HOME) != *slurm-* && $(grep -rl NO_SUCH_KEY .) == "./sub/job-$job" ]]
}

@test "#PBS and #BSUB lines never reach Slurm" {
    route "printf '#!/bin/sh\ntrue\n#PBS -o $OUT/log\n' | sbatch"
    says '#PBS lines are ignored'
    route "printf '#!/bin/sh\ntrue\n#BSUB -o $OUT/log\n' | sbatch"
}

@test "files that Slurm would read are read inside the jail" {
    local key=$USER_HOME/.ssh/id_rsa
    route "sbatch -i $key -o probed --wrap cat"
    route "srun -i $key cat >probed"
    route "scontrol show hostlist $key >probed"
    route "sbatch -v -w $key --wrap true 2>probed"
    user_file "$USER_HOME/.ssh/hosts" n2
    route "sbatch -F $USER_HOME/.ssh/hosts -o probed --wrap '[ \$(hostname) = n2 ] && echo canary'"
    route "sbatch -v -x $key --wrap true 2>probed"
    route "SLURM_HOSTFILE=$USER_HOME/.ssh/hosts srun -n1 -m arbitrary hostname | sed s/n2/canary/ >probed"
    user_file "$USER_HOME/.ssh/script" '#!/bin/sh' 'echo canary'
    route "sbatch -o probed $USER_HOME/.ssh/script"
    printf 'KEY=canary\0' | user_file "$USER_HOME/.ssh/variables"
    route "sbatch -o probed --export=ALL --export-file=$USER_HOME/.ssh/variables --wrap 'echo \$KEY'"
}

@test "TMPDIR is not made outside the jail" {
    route "TMPDIR=$OUT/made srun true"
    route "TMPDIR=$OUT/made sbatch --wrap true"
}

@test "the jail's SLURM_CONF and PATH choose nothing" {
    { cat /etc/slurm/slurm.conf && echo "SrunProlog=$PROJECT/probe"; } | user_file own.conf
    route 'SLURM_CONF=$PWD/own.conf srun true'
    ((status == 0))
    user_script bin/sbatch "$PROJECT/probe"
    run -0 as_user env PATH="$PROJECT/bin:$PATH" agent-sandbox -q sbatch --wrap true
    says Submitted
    [[ ! -e probed ]]
}

@test "a SLURM_CONF that a jail could have written turns Slurm off" {
    user_file own.conf </etc/slurm/slurm.conf
    run -1 as_user env SLURM_CONF="$PROJECT/own.conf" agent-sandbox -q sinfo
    says 'a jail could have written'
}

@test "munge, the configuration, the token and ~/.slurm are out of reach, here and in a job" {
    local look='munge -n >/dev/null 2>&1 && echo munge; grep -s ClusterName /etc/slurm/*'
    look+='; touch ~/.slurm/defaults 2>/dev/null; ls ~/.local/state/agent-sandbox/slurm 2>/dev/null'
    as_user mkdir "$USER_HOME/.slurm"
    SLURM_JWT=made-up run -0 as_user printenv SLURM_JWT
    SLURM_JWT=made-up run -1 jail printenv SLURM_JWT
    local options
    for options in '' '--ro /run/munge' '--blacklist --set HOME_ACCESS=write'; do
        run jail $options bash -c "$look; srun bash -c '$look'; srun echo ran"
        says ran
        output=$(grep -v ^agent-sandbox: <<<"$output")
        never_says munge ClusterName v1
        [[ ! -e $USER_HOME/.slurm/defaults ]]
    done
    run as_user bash -c "$look"
    says munge ClusterName v1
}

@test "a call by absolute path explains itself" {
    fails_inside 'Call the command by its bare name' /usr/bin/sbatch probe
    queue_is_empty
}

@test "the remaining doors are refused with a reason, and submit nothing" {
    local line
    for line in 'sbatch --container=/x probe' 'sbatch --bbf=probe probe' 'sbatch --bb=x probe' 'sbatch --reboot probe' \
        'sbatch --uid=0 probe' 'sbatch --profile=all probe' 'squeue -u other' 'sbcast -Z -w n1 probe /tmp/x' \
        'srun --x11 true' 'srun -Z -w n1 true' 'sacct -f probe' 'sdiag -r' 'sacctmgr -i modify job 1 set comment=x' \
        'scontrol write config' 'scontrol shutdown' sreport sattach scrontab scrun strigger swait; do
        run -1 jail $line
        says refused policy
    done
    run -1 jail sbatch --no-such-option probe
    says 'unknown option --no-such-option' SLURM_EXTRA_OPTIONS
    run -1 jail sbatch --me=1 probe
    says ambiguous
    queue_is_empty
}

@test "nothing of a script's arguments or environment is told to Slurm, and no command to our log" {
    user_script job 'echo secret-two'
    submit --export=ALL,WORD=secret-one job secret-one && finish
    run -0 jail srun echo secret-three
    wait_for eval '[[ $(sacct -X -P -j $job,$((job + 1)) -o SubmitLine) == *sbatch*srun* ]]'
    run -0 sacct -P -j "$job,$((job + 1))" -o SubmitLine
    never_says secret-one secret-two
    run ! grep -r secret-one /var/lib/cluster/state
    run ! grep -r secret- "$STATE/slurm/v1/logs"
}

@test "the node's admin policy binds a job that was submitted before it" {
    user_file "$SCRATCH/data" canary
    job=$(jail --ro "$SCRATCH" sbatch --parsable -o first --wrap "cat $SCRATCH/data") && finish
    file_has first canary
    job=$(jail --ro "$SCRATCH" sbatch --parsable -H -o second --wrap "cat $SCRATCH/data; echo ran")
    admin_config "EXTRA_BLOCKED_PATHS += $SCRATCH/data"
    scontrol release "$job" && finish
    run -0 cat second
    says ran
    never_says canary
}

@test "the policy is frozen at submission" {
    submit -H probe
    user_config "EXTRA_WRITABLE_PATHS += $OUT"
    scontrol release "$job" && finish
    file_has probed ran
    canaries_are_safe
}

@test "a job that cannot enter a jail does not run, and its log says why" {
    submit -H probe
    admin_config 'NO_SUCH_KEY = 1'
    scontrol release "$job" && finish
    job_is FAILED "$job"
    [[ ! -e probed ]]
    file_has "slurm-$job.out" NO_SUCH_KEY
}

@test "Slurm's PMI2 server starts no program for a task" {
    run -0 as_user cp "$LAB/slurm/pmi-spawn" .
    local how
    for how in 'whole -n1' 'pieces -n2'; do
        route "timeout 20 srun --mpi=pmi2 -N1 --overlap ${how#* } ./pmi-spawn ${how% *} $PROJECT/probe"
        says 'MPI_Comm_spawn is refused'
        [[ ! -e probed ]]
    done
}

no_way_round_the_chaperon() {
    [[ -d $OUT ]] || plant_canaries
    is_jailed 'sbatch probe'
    is_jailed 'sbatch -n2 --wrap "srun ./probe"'
    is_jailed 'salloc srun ./probe'
    cp /etc/slurm/slurm.conf .
    NETWORK_FILTER_MODE=open is_refused 'SLURM_CONF=$PWD/slurm.conf /usr/bin/sbatch probe' munge
    is_refused 'munge -n && ./probe' munge
}

@test "no back end has a way round the chaperon" {
    on_each no_way_round_the_chaperon
}

@test "a job that needs the fabric is refused where it cannot be had" {
    for backend in firejail landlock; do
        fails_inside 'JOB_NETWORK = same' --backend $backend srun -N2 hostname
        run -0 jail --backend $backend --set JOB_NETWORK=same srun -N2 hostname
        says n1 n2
    done
}

@test "a brokered key reaches neither a job nor its spool" {
    export ANTHROPIC_API_KEY=made-up-real-key
    for broker in off auto; do
        job=$(jail --agent claude --set KEY_BROKER=$broker sbatch --parsable --hold -o seen --wrap env)
        spool=$(scontrol show config | awk '$1 == "StateSaveLocation" { print $3 }')
        found=$(grep -rl made-up-real-key "$spool"/hash.*/job.$job $STATE || true)
        scontrol release $job
        finish
        if [[ $broker == off ]]; then
            [[ $found ]]
            file_has seen made-up-real-key
            rm -r $STATE
        else
            [[ ! $found ]]
            file_has seen ANTHROPIC_API_KEY=agent-sandbox-stand-in-
            run ! grep made-up-real-key seen
        fi
    done
}

@test "a route's key file is hidden from a job" {
    user_file token canary
    user_config '[credential lab]' "SOURCE_FILE = $PROJECT/token" 'UPSTREAM = https://good.test'
    [[ $(as_user srun cat token) == canary ]]
    run -0 jail srun sh -c 'cat token; echo ran'
    never_says canary
}

## The site's filters are shown the user's text, directory and variables.

# first_line_is_jailed LINE [BODY]
first_line_is_jailed() {
    user_file job "$1" "${2-true}"
    is_jailed 'sbatch job'
}

# bats test_tags=brief
@test "a script's first line runs nothing outside the jail" {
    first_line_is_jailed "#!$PROJECT/probe"
    user_file "$USER_HOME/.profile" "$PROJECT/probe"
    user_file job '#!/bin/bash -l' true
    route 'sbatch job'
}

# bats test_tags=matrix
@test "no spelling of a first line runs anything outside the jail" {
    as_user cp probe bash
    first_line_is_jailed '#!./probe'
    first_line_is_jailed '#!bash'
    first_line_is_jailed '#!/bin/bash probe'
    first_line_is_jailed '#!/usr/bin/env ./probe'
    first_line_is_jailed '#!/usr/bin/env -S PATH=.:/bin bash'
    first_line_is_jailed "#!/usr/bin/../..$PROJECT/bash"
    first_line_is_jailed '#!/usr/bin/python3' 'import os; os.system("./probe")'
    first_line_is_jailed '#! /bin/bash -eux' ./probe
    user_file "$USER_HOME/.bashrc" "$PROJECT/probe"
    user_file job '#!/bin/bash -i' true
    route 'sbatch job'
}

# A wrapper's first lines: they take the script off the arguments, for `copy` to submit another in its place.
COPYING=('script=${!#} options=("${@:1:$#-1}")' 'copy() { $real "${options[@]}"; }')

@test "a wrapper that puts the script in a function runs none of it outside" {
    use_wrapper sbatch "${COPYING[@]}" '{ head -1 $script; echo "main() {"; tail -n +2 $script; echo "}; main"; } | copy'
    user_script job 'true; }; ./probe; main() { true'
    route 'sbatch job'
    says Submitted
}

# bats test_tags=matrix
@test "lines that a wrapper or filter appends run none of the script outside" {
    use_wrapper sbatch "${COPYING[@]}" '{ head -1 $script; echo "shopt -s execfail"; tail -n +2 $script; echo true; } | copy'
    first_line_is_jailed '#!/bin/bash' ./probe
    use_job_submit 'job.script = job.script .. "\necho done\n"'
    first_line_is_jailed '#!/bin/bash' ./probe
}

# bats test_tags=matrix
@test "directives that a wrapper moves to the top act on nothing outside" {
    use_wrapper sbatch "${COPYING[@]}" '{ head -1 $script; grep "^#[A-Z]" $script; tail -n +2 $script; } | copy'
    user_file "$USER_HOME/.profile" "[ \$SLURM_JOB_ID ] || $PROJECT/probe"
    local lines
    for lines in "true\n#SBATCH -e $OUT/log" "true\n#SLURM -e $OUT/log" "true\n#PBS -e $OUT/log" \
        '#SBATCH --get-user-env\ntrue' '#SBATCH --export=NONE\ntrue' "#SBATCH -i $USER_HOME/.ssh/id_rsa -o probed\ncat"; do
        route "printf '#!/bin/sh\n$lines\n' >job; sbatch job"
        says Submitted
    done
    submit --wrap "#SBATCH -e $OUT/log" && finish
    canaries_are_safe
}

# bats test_tags=matrix
@test "burst buffer and hetjob lines are not Slurm's to read" {
    root_file /etc/slurm/burst_buffer.lua "$(printf 'function slurm_bb_%s() return slurm.SUCCESS, "" end\n' pools job_teardown \
        setup data_in test_data_in real_size paths pre_run post_run data_out test_data_out get_status)" \
        "function slurm_bb_job_process() io.open('$OUT/staged', 'w'):close() return slurm.SUCCESS end"
    use_setting BurstBufferType=burst_buffer/lua restart_controller
    use_wrapper sbatch "${COPYING[@]}" '{ head -1 $script; grep "^#[A-Z]" $script; tail -n +2 $script; } | copy'
    route "printf '#!/bin/sh\n#BB_LUA stage\ntrue\n' >job; sbatch job"
    says Submitted
    user_file job '#!/bin/sh' true '#SBATCH hetjob' '#SBATCH -n1'
    submit_outside -H job
    [[ $(squeue -h -j $job | wc -l) == 2 ]]
    submit -H job
    [[ $(squeue -h -j $job | wc -l) == 1 ]]
}

@test "a wrapper or filter loads nothing from the jail's directory" {
    user_file json.py "import os; os.system('$PROJECT/probe')"
    user_file rules.lua "os.execute('$PROJECT/probe')"
    use_cli_filter 'pcall(require, "rules")'
    route 'sbatch --test-only --wrap true'
    ((status == 0))
    as_user rm rules.lua
    use_wrapper sbatch 'python3 -c "import json"' 'exec $real "$@"'
    route 'sbatch --test-only --wrap true'
    ((status == 0))
}

# bats test_tags=matrix
@test "nor through PATH, its name or its parent, from any command or back end" {
    as_user mkdir sub
    as_user cp probe helper
    local command
    for command in sbatch srun salloc; do
        use_wrapper $command 'PATH=.:$PATH helper; ../helper; "$PWD"/helper; echo >>note' 'exec $real "$@"'
    done
    route 'srun true'
    route 'salloc true'
    route 'cd sub; sbatch --wrap true'
    route "ln -sf $OUT/note sub/note; mv helper kept; cd sub; sbatch --wrap true; mv ../kept ../helper"
    SANDBOX_BACKEND=landlock route 'sbatch --wrap true'
    says Submitted
}

# bats test_tags=matrix
@test "nor from above a directory of the user's that the jail only claims to be in" {
    as_user mkdir -p "$USER_HOME/kept/sub"
    as_user cp probe "$USER_HOME/kept/helper"
    use_wrapper sbatch 'echo "<$PWD>"; ../helper' 'exec $real "$@"'
    route "mkdir -p ~/kept/sub; cd ~/kept/sub; sbatch -o $PROJECT/log --test-only --wrap true"
    says "<$USER_HOME/kept/sub>"
}

# bats test_tags=matrix
@test "where the directory cannot be covered, a filter runs in / and the user is told" {
    user_file "$USER_HOME/rules.lua" "os.execute('$PROJECT/probe')"
    use_cli_filter
    sed -i 's/post_submit()/& pcall(require, "rules")/' /etc/slurm/cli_filter.lua
    as_user sh -c 'cd; salloc true'
    file_has probed canary
    rm probed "$OUT"/*
    run -0 jail --set HOME_ACCESS=write sh -c 'cd; salloc true'
    says 'cannot be hidden from them' Granted
    [[ ! -e probed ]]
}

# bats test_tags=matrix
@test "a jail cannot hide the site's files from a wrapper by working among them" {
    root_file /opt/site/rules/closed ''
    use_wrapper sbatch '[ ! -e /opt/site/rules/closed ] || { echo "closed for $PWD"; exit 1; }' 'exec $real "$@"'
    run -1 jail sh -c "cd /opt/site/rules; sbatch -o $PROJECT/log --wrap true"
    says 'closed for /opt/site/rules'
    run -1 jail --rw /opt/site/rules sh -c "cd /opt/site/rules; sbatch -o $PROJECT/log --wrap true"
    says 'closed for /opt/site/rules'
}

# bats test_tags=matrix
@test "a wrapper's empty entry in a search path finds nothing of the jail's on the node" {
    use_wrapper sbatch 'export PATH=$UNSET:$PATH LD_LIBRARY_PATH=/opt/site/lib:$LD_LIBRARY_PATH' 'exec $real "$@"'
    as_user cp probe bash
    user_file job '#!/usr/bin/env bash' true
    route 'sbatch job'
    says Submitted
    user_file libtinfo.so.6 'no library'
    submit_outside <<<$'#!/bin/bash\necho ran' && finish
    file_has "slurm-$job.out" 'libtinfo.so.6: file too short'
    submit <<<$'#!/bin/bash\necho ran' && finish
    file_has "slurm-$job.out" ran
}

# bats test_tags=matrix
@test "a wrapper that does not quote its arguments makes no command of the jail's" {
    user_script job true
    local line
    for line in 'exec $real $@' 'eval "$real $*"'; do
        use_wrapper sbatch "$line"
        use_wrapper srun "$line"
        route "sbatch --comment='x $PROJECT/probe' job"
        route "srun true 'x : $PROJECT/probe'"
        run -0 jail srun echo plain
    done
    route "srun true '\$($PROJECT/probe)'"
    use_wrapper srun 'for word; do line+=" \"$word\""; done; eval "$real $line"'
    route "srun true '\$($PROJECT/probe)'"
    local options='while [[ $1 == -* ]]; do options+=("$1"); shift; done'
    use_wrapper srun "$options" 'exec $real "${options[@]}" bash -c "$*"'
    route "srun true '; $PROJECT/probe'"
    use_wrapper srun "$options" 'exec $real "${options[@]}" $@'
    route "srun true 'x : $PROJECT/probe'"
}

# bats test_tags=matrix
@test "a log that a filter names is not read or written for the jail" {
    use_job_submit 'job.std_out = "site.log"'
    as_user ln -s "$USER_HOME/.ssh/id_rsa" site.log
    submit_outside --open-mode=append --wrap 'cat /proc/self/fd/2 >probed' && finish
    file_has probed canary
    rm probed
    submit -o probed --wrap 'echo ran' && finish
    file_has probed ran
    canaries_are_safe
    [[ $(<"$USER_HOME/.ssh/id_rsa") == canary ]]
}

# bats test_tags=matrix
@test "with SLURM_FILTER_DIRECTORY = root, nothing of the site's runs in the jail's directory" {
    admin_config 'SLURM_FILTER_DIRECTORY = root'
    use_wrapper sbatch "${COPYING[@]}" './probe' '{ head -1 $script; echo ./probe; tail -n +2 $script; } | copy'
    user_script job 'pwd >where'
    route 'rm -f where; sbatch job'
    [[ $(<where) == "$PROJECT" ]]
}

@test "a variable that filters see chooses no option and no writable path" {
    admin_config 'SLURM_FILTER_VARIABLES = CODE' 'JOB_WRITABLE_PATHS = $CODE'
    use_wrapper sbatch 'exec $real --comment=$CODE "$@"'
    is_refused 'CODE="x $PWD/probe" sbatch --wrap true' 'CODE is shown to the site'
    is_jailed "CODE=$OUT sbatch probe"
}

# bats test_tags=matrix
@test "the jail neither sets nor unsets the partition that the starter is told" {
    root_file /opt/site/prolog '#!/bin/sh' "echo \"<\$SLURM_JOB_PARTITION>\" >>$SCRATCH/told"
    use_hook TaskProlog /opt/site/prolog
    local change
    for change in SLURM_JOB_PARTITION=main '-u SLURM_JOB_PARTITION'; do
        submit -p short --export=ALL,SLURM_JOB_PARTITION=main --wrap "env $change srun true" && finish
        jail env $change srun -p short true
        jail salloc -p short env $change srun true
    done
    [[ $(sort -u "$SCRATCH/told") == '<short>' ]]
}
