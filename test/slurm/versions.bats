# What differs between Slurm's versions, beyond the command lines of same-as-outside.bats.
# bats file_tags=slow
# seconds: 20
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/slurm

# bats test_tags=brief
@test "the cluster runs the version that was asked for, also from a jail" {
    local version=${LAB_SLURM:-24.11}
    run -0 jail srun srun --version
    [[ $output == "$(slurmd -V)" && $output == "$(slurmctld -V)" ]]
    case $version in
    newest) slurm_since 26.05 ;;
    [0-9]*) says " $version." ;;
    esac
}

# bats test_tags=brief
@test "sprio lists the project's waiting jobs and no others, also after one has ended" {
    submit --wrap true && finish
    submit -w n1 --exclusive --wrap 'sleep 200'
    submit -w n1 --wrap true && first=$job
    submit -w n1 --wrap true && second=$job
    submit_outside -w n1 --wrap true && unjailed=$job
    foreign=$(as_other sbatch --parsable -w n1 -D /tmp --wrap true)
    wait_for eval 'sprio | grep -q $foreign'
    local line
    for line in sprio 'sprio -l' 'sprio -n' 'sprio -o %r:%i' 'sprio -M lab'; do
        run -0 as_user $line
        says "$first" "$second" "$unjailed" "$foreign"
        run -0 jail $line
        says "$first" "$second"
        never_says "$unjailed" "$foreign"
        SLURM_SCOPE=user run -0 jail $line
        says "$first" "$unjailed"
        never_says "$foreign"
    done
}

# bats test_tags=recent
@test "squeue --only-job-state shows only jobs in scope" {
    submit -H -a 1-3 --wrap true && ours=$job
    submit_outside -H --wrap true && unjailed=$job
    foreign=$(as_other sbatch --parsable -H -D /tmp --wrap true)
    local form
    for form in '' --json --yaml '-O jobid,state'; do
        run -0 as_user squeue --only-job-state $form
        says "$ours" "$unjailed" "$foreign"
        run -0 jail squeue --only-job-state $form
        says "$ours"
        never_says "$unjailed" "$foreign"
        SLURM_SCOPE=user run -0 jail squeue --only-job-state $form
        says "$ours" "$unjailed"
        never_says "$foreign"
    done
}

# same_paths SACCT_OPTION...: for $jailed in a jail as for $unjailed outside.
same_paths() {
    run -0 as_user sacct -j "$unjailed" "$@"
    local expected=${output//$unjailed/$jailed}
    run -0 jail sacct -j "$jailed" "$@"
    diff <(echo "$expected") <(echo "$output")
}

# bats test_tags=recent
@test "sacct names the user's own logs, at any width, also after the ticket has gone" {
    local arguments=(-w n1 -J $'two\nlines' -o 'out-%j' -e errors --wrap true) tickets=$STATE/slurm/v1/tickets/lab
    submit "${arguments[@]}" && finish && jailed=$job
    submit_outside "${arguments[@]}" && finish && unjailed=$job
    wait_for eval '[[ $(sacct -n -j $jailed,$unjailed -o state | grep -c COMPLETED) == 4 ]]'
    same_paths -X -o jobname,StdOut,state,stde%-40,stdout%3
    same_paths -X -n -o state -o stdout%60 --expand-patterns
    SACCT_FORMAT=jobid,stdout%50 same_paths -X
    same_paths -X -P -o stdout,stderr
    says "$PROJECT/out-%j|$PROJECT/errors"

    use_setting MinJobAge=2
    WAIT_SECONDS=120 wait_for eval '! squeue -h -t all | grep -q $jailed'
    touch -h -d '30 days ago' "$tickets"/* "$tickets/.tidied"
    jail sh -c 'sinfo; sleep 1'
    wait_for eval '[[ -z $(ls $tickets) ]]'
    same_paths -X -o stdout%60,stderr%60
    says "$PROJECT/out-%j"
}

# The sbatch of 26.05 forgets the file unless --export is given too, against its own manual.
@test "--export-file alone gives a job those variables and no others" {
    printf 'B=from file\0' | user_file variables
    A=1 submit --export-file=variables -o log --wrap 'echo "$A/$B"' && finish
    [[ $(<log) == '/from file' ]]
}

@test "a waiting srun is in scope when the controller has another name for this host" {
    cp /etc/hosts "$BATS_TEST_TMPDIR/hosts"
    defer eval "cp $BATS_TEST_TMPDIR/hosts /etc/hosts; reconfigure"
    root_file /etc/hosts "$(sed 's/ lab$/ login-mgmt lab/' /etc/hosts)"
    reconfigure
    background as-user agent-sandbox -q srun -J waiter --begin=now+1hour true
    wait_for eval '[[ $(squeue -h -O allocnodes) == login-mgmt* ]]'
    wait_for eval '[[ $(jail squeue -h -o %j) == waiter ]]'
}

# The sockets are stand-ins at the places where auth/slurm puts its own.
@test "every socket that gives out Slurm's credentials is out of reach" {
    local socket
    export SLURM_SACK_SOCKET=/srv/site/sack.socket
    for socket in /run/slurm{,ctld,dbd,-lab}/sack.socket $SLURM_SACK_SOCKET; do
        install -d -o tester "${socket%/*}"
        defer rm -r "${socket%/*}"
        serve_socket $socket
        is_unreachable $socket --blacklist
        is_unreachable $socket --ro "${socket%/*}"
    done
}

@test "Slurm's programs get the user's SLURM_SACK_SOCKET, and not the jail's" {
    root_file /usr/local/bin/sinfo '#!/bin/sh' 'echo "$SLURM_SACK_SOCKET"'
    chmod 755 /usr/local/bin/sinfo
    defer rm /usr/local/bin/sinfo
    run -0 as_user env PATH="/usr/local/bin:$PATH" SLURM_SACK_SOCKET=/srv/users agent-sandbox -q \
        env SLURM_SACK_SOCKET=/srv/jails sinfo
    [[ $output == /srv/users ]]
}

# Those left out choose the configuration, are named in the manual as limits, or are handled by the chaperon's own code.
# bats test_tags=brief
@test "every variable in the manual pages is in a table" {
    local command name missing=() count=0 tables=$PREFIX/share/agent-sandbox/profiles/slurm
    local left_out='SLURM_CONF|SLURM_CONF_OUT|SLURM_DEBUG_FLAGS|SLURM_YAML|SLURM_TEST_EXEC|SLURM_UMASK|SQUEUE_FORMAT2?'
    for command in sbatch srun salloc squeue scancel scontrol sacct sacctmgr sstat sprio sshare sdiag; do
        [[ -e /usr/share/man/man1/$command.1.gz ]] || skip 'the manual pages are not installed'
        while read -r name; do
            count=$((count + 1))
            grep -qw "$name" "$tables"/{$command,job,common}.options || missing+=("$command:$name")
        done < <(zcat "/usr/share/man/man1/$command.1.gz" | sed -E 's/\\f[BIRP]//g; s/\\//g' |
            awk '/^\.SH/ { on = /ENVIRONMENT/ && !/OUTPUT/ } on && last ~ /^\.TP/ { print } { last = $0 }' |
            grep -oE '\b[A-Z][A-Z0-9]*_[A-Z0-9_]+' | grep -vxE "$left_out")
    done
    ((count > 200))
    ((${#missing[@]} == 0)) || fail "${missing[@]}"
}
