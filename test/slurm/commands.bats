# What the jail carries out in Slurm's place: sbcast, --bcast, --multi-prog, write batch_script, and jobs' mail.
# bats file_tags=slow
# seconds: 20
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/backends

BATS_TEST_TIMEOUT=300

# same_in_job SBATCH_OPTION... <SCRIPT: the script has the same stdout in a jailed job as in a plain one. $D is a
# new directory in each node's /tmp. Leaves the jailed job's stdout and stderr in $output.
same_in_job() {
    { echo '#!/bin/bash' && echo 'D=/tmp/d$SLURM_JOB_ID; srun mkdir -p $D' && cat; } | user_file job.sh
    submit_outside -o outside.out -e outside.err "$@" job.sh && finish
    submit -o inside.out -e inside.err "$@" job.sh && finish
    diff outside.out inside.out || fail "$(tail ./*.err)"
    run cat inside.out inside.err
}

# A program that needs a library from the project.
make_program() {
    user_file answer.c 'int answer(void) { return 42; }'
    user_file main.c '#include <stdio.h>' 'int answer(void);' \
        'int main(int n, char **v) { return printf("%d %s\n", answer(), v[n - 1]) < 0; }'
    as_user sh -ec 'mkdir lib; cc -shared -fPIC -o lib/libanswer.so answer.c; cc -o program main.c -Llib -lanswer'
}

mail_user() {
    scontrol show job "$job" | sed -n 's/.*MailUser=\([^ ]*\).*/\1/p'
}

## sbcast

# bats test_tags=brief
@test "sbcast puts a file on every node, with its mode, and replaces one only by force" {
    as_user sh -c 'head -c 3000000 /dev/urandom >data; chmod 751 data; touch -d 2001-02-03 data; echo new >small'
    same_in_job -N2 <<'EOF'
sbcast -p data $D/data; echo "status $?"
srun sh -c "cksum <$D/data; stat -c '%a %Y' $D/data" | sort
sbcast small $D/data; echo "status $?"
SBCAST_FORCE=1 sbcast -C -s 1k small $D/data; echo "status $?"
srun find $D -type f -mmin -60 -exec cat {} +
EOF
    says "$(cksum <data)" '751 9811' 'status 17' '(n1): File exists' '(n2): File exists' $'new\nnew'
    [[ $(slurm-cluster on n2 find /tmp -name data | wc -l) == 1 ]]
    grep -q '"command":"sbcast".*"decision":"allowed"' "$STATE"/runs/*/log.jsonl
}

# bats test_tags=matrix
@test "sbcast fails as it does outside, and takes relative names, steps, and a file that only one node has" {
    user_file data content
    same_in_job -N2 <<'EOF'
for words in data "missing $D/x" "data $D/" "data $D/no/dir" "-f data $D" "-j 1 data $D/x" "-j x data $D/x"; do
    sbcast $words && echo sent || echo failed
done
sbcast missing $D/x; echo "status $?"
cd $D
: >empty; sbcast empty copy; srun stat -c %s copy
echo mine >own; sbcast -f own own; srun cat own
sbcast /dev/stdin piped <own; srun cat piped
srun -N1 -n1 -w n2 -J sleeper --overlap sleep 300 </dev/null &
for _ in {1..300}; do step=$(squeue -h -s -j $SLURM_JOB_ID -o '%i %j' | sed -n 's/ sleeper//p'); [[ $step ]] && break; sleep 0.2; done
sbcast -j $step own only; srun --overlap sh -c 'test -e only && hostname; true'
EOF
    says 'Need two file names' "Can't open \`missing\`" 'cannot be a directory' $'mine\nmine\nmine\nmine\nn2'
    run -1 jail sbcast data /tmp/x
    says 'Need a job id'
    submit -H --wrap true
    run -1 jail sbcast -j "$job" data /tmp/x
    says 'not running'
}

# bats test_tags=matrix
@test "sbcast sends 100 MB whole, also onto the file that it reads" {
    same_in_job -N2 <<'EOF'
seq 12345678 >$D/big; sbcast $D/big $D/copy; srun sh -c "cksum <$D/copy"
EOF
    submit -N2 -o log --wrap 'seq 12345678 >/tmp/f; sbcast -f /tmp/f /tmp/f; srun sh -c "cksum </tmp/f"' && finish
    diff outside.out log
    says 99999999
}

# bats test_tags=matrix
@test "sbcast reaches each component of a heterogeneous job, and works under salloc and by --jobid" {
    user_file data content
    same_in_job -N1 -w n1 : -N1 -w n2 <<'EOF'
srun --het-group=1 mkdir $D
sbcast data $D/all; sbcast -j $SLURM_JOB_ID+1 data $D/second
for group in 0 1; do srun --het-group=$group sh -c "hostname; ls $D"; done
EOF
    says $'n1\nall\nn2\nall\nsecond'
    run -0 jail salloc -Q -N2 sh -c 'sbcast data /tmp/data; srun cat /tmp/data'
    [[ $output == $'content\ncontent' ]]
    submit -o log --wrap 'echo ready; for i in $(seq 600); do cat /tmp/sent 2>/dev/null && break; sleep 0.2; done'
    wait_for file_has log ready
    fails_inside 'the file was not sent' --network isolated sbcast -j "$job" data /tmp/sent
    jail sbcast -j "$job" data /tmp/sent && finish
    file_has log content
}

# bats test_tags=matrix
@test "sbcast and --bcast send libraries" {
    make_program
    same_in_job -N2 <<'EOF'
export LD_LIBRARY_PATH=$PWD/lib
sbcast --send-libs program $D/a; sbcast --send-libs=no program $D/c
srun sh -c "cd $D; echo \$(find . -type f | sort)"
srun --bcast=$D/d --send-libs ./program sent
srun env LD_LIBRARY_PATH=$D/d_libs $D/d again
EOF
    says a_libs/libanswer.so '42 sent' '42 again'
    never_says a_libs/libc.so c_libs
    run -0 jail salloc -Q sh -c 'sbcast --send-libs --exclude=NONE /bin/true /tmp/true; srun ls /tmp/true_libs'
    says libc.so
}

# bats test_tags=matrix
@test "a relative destination is in the site's DestDir, or else in the current directory" {
    user_script show 'echo "$0" | sed "s/[0-9]\{6\}\(\.[0-9]*\)\?/ID/g"'
    local script='srun --bcast=mine ./show; srun --bcast ./show; sbcast show sent$SLURM_JOB_ID; srun ls /tmp/sent$SLURM_JOB_ID | wc -l'
    same_in_job <<<"$script"
    says "$PROJECT/slurm_bcast_ID_n"
    use_setting BcastParameters=DestDir=/tmp
    same_in_job <<<"$script"
    says /tmp/slurm_bcast_ID_n $'\n1'
}

broadcasts() {
    user_file data content
    submit -o log --wrap 'sbcast data $TMPDIR/f; srun -Q sh -c "cat \$TMPDIR/f"' && finish
    [[ $(tail -n 1 log) == content ]] || fail "$(<log)"
}

# bats test_tags=matrix
@test "sbcast works on each back end" {
    on_each broadcasts
}

@test "sbcast cannot reach a job that is out of scope" {
    user_file data content
    submit_outside --wrap 'sleep 200'
    wait_for job_is RUNNING "$job"
    run -0 as_user sbcast -f -j "$job" data /tmp/control
    run -1 jail sbcast -j "$job" data /tmp/data
    says 'no job that this project submitted'
}

## srun

@test "srun --bcast runs a copy on each node" {
    user_script show 'echo "$(hostname) $0 $*" | sed "s/[0-9]\{6\}\(\.[0-9]*\)\?/ID/g"'
    same_in_job -N2 -n4 <<'EOF'
srun --bcast=$D/mine ./show one | sort
srun --bcast=$D/ show two | sort
srun --bcast=$D/none ./missing || echo failed
EOF
    says 'n2 /tmp/dID/mine one' 'n1 /tmp/dID/slurm_bcast_ID_n1 two' 'Can not execute'
}

# bats test_tags=matrix
@test "srun --bcast works with no allocation, and says so if the nodes lack the program" {
    user_script show 'echo "$0"'
    run -0 jail srun -Q -N2 --bcast=/tmp/mine ./show
    [[ $output == $'/tmp/mine\n/tmp/mine' ]]
    run -1 jail sh -c 'cp show /tmp/private; srun --bcast=/tmp/mine /tmp/private'
    says 'does not have the /tmp/private' sbcast
}

@test "--multi-prog gives each task its program and arguments" {
    user_script show 'echo "$SLURM_PROCID/$SLURM_NTASKS" $(printf "[%s]" "$@")'
    user_file four '# comment' '' "  0,3 ./show %t 'a b' \\" 'c\ d %o' '1-2 show task%t offset%o'
    user_file rest '1 ./show one' '* ./show rest %o'
    same_in_job -N2 --ntasks-per-node=2 <<'EOF'
unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE
srun --multi-prog four extra | sort
srun -n3 -l --multi-prog rest | sort
EOF
    says '3/4 [3][a b][c d][1][extra]' '2/4 [task2][offset1][extra]' '2: 2/3 [rest][2]'
}

@test "--multi-prog rejects the files that Slurm does, in its words" {
    local row reason
    for row in '0 true|no record for task id 1' '0-2 true|Invalid task id, 2 >= ntasks' '1-0 true|Invalid task range, 1-0' \
        $'0-1 true\n1 true|Duplicate record for task 1' $'* true\n0 true|asterisk must be last' '0-1|Line 1' \
        'x true|Invalid task range specification (x)'; do
        user_file programs "${row%|*}"
        reason=${row#*|}
        run -1 as_user srun -n2 --multi-prog programs
        says "$reason"
        run -1 jail srun -n2 --multi-prog programs
        says "$reason"
    done
    queue_is_empty
}

## scontrol, scancel and listings

@test "scontrol write batch_script gives the user's script, and none from outside the project" {
    user_script job.sh '#SBATCH -H' 'echo mine'
    submit -a 1-2 job.sh
    run -0 jail scontrol write batch_script "$job"
    [[ $output == "batch script for job $job written to slurm-$job.sh" ]]
    cmp job.sh "slurm-$job.sh"
    jail scontrol write batch "${job}_1" - | cmp job.sh
    as_user mkdir "$SCRATCH/elsewhere"
    sibling=$(cd "$SCRATCH/elsewhere" && jail sbatch --parsable -H --wrap 'echo canary')
    submit_outside -H --wrap 'echo canary'
    run -0 as_user scontrol write batch_script "$job" -
    says canary
    for id in "$job" "$sibling"; do
        run -1 jail scontrol write batch_script "$id" -
        says 'no job that this project submitted'
        SLURM_SCOPE=user run -1 jail scontrol write batch_script "$id" -
        says 'no jail of this project submitted it'
    done
}

@test "scancel --all cancels the jobs in scope, and no others" {
    submit_outside -H --wrap true && unjailed=$job
    submit -H --wrap true
    jail scancel --all
    job_is CANCELLED "$job"
    job_is PENDING "$unjailed"
}

@test "a listing says why it leaves out a job that was named, in the same words whoever has that job" {
    submit_outside -H --wrap true && unjailed=$job
    foreign=$(as_other sbatch --parsable -H -D /tmp --wrap true)
    submit -H --wrap true
    for command in sacct squeue; do
        for id in "$unjailed" "$foreign" 9999999; do
            run -0 --separate-stderr jail $command -j "$job,$id"
            never_says "$id"
            echo "${stderr//$id/ID}"
        done >"$BATS_TEST_TMPDIR/words"
        run -0 uniq -c "$BATS_TEST_TMPDIR/words"
        says "3 agent-sandbox: $command: nothing is shown for ID:" 'SLURM_SCOPE = user'
        run -0 jail $command -j "$job"
        never_says agent-sandbox:
        SLURM_SCOPE=user run -0 jail $command -j "$unjailed"
        never_says agent-sandbox:
    done
}

## Mail

@test "an address that is not in SLURM_MAIL_ADDRESSES is dropped with a warning, and the job is submitted" {
    user_script job.sh '#SBATCH -H --mail-type=END --mail-user=first.last@example.org' true
    submit_outside job.sh
    [[ $(mail_user) == first.last@example.org ]]
    submit job.sh 2>"$BATS_TEST_TMPDIR/said"
    [[ $(mail_user) == tester && $(grep -c 'no mail goes to first.last@example.org.*SLURM_MAIL_ADDRESSES' "$BATS_TEST_TMPDIR/said") == 1 ]]
    file_has "$(run_log)" '"denied","reason":"no mail goes to first.last'
    SBATCH_MAIL_USER=x@evil.test submit -H --mail-type=END --wrap true
    [[ $(mail_user) == tester ]]
    for command in srun salloc; do
        run -0 jail $command --mail-type=END --mail-user=x@evil.test sh -c 'scontrol show job $SLURM_JOB_ID'
        says 'no mail goes to x@evil.test' 'MailUser=tester '
    done
}

@test "allowed addresses stay, in lists and in scontrol update" {
    user_config 'SLURM_MAIL_ADDRESSES = *@example.org $USER@lab.test'
    submit -H --mail-type=END --wrap true \
        --mail-user='A.b@Example.org,x@evil.test,tester@lab.test,x%evil.test@example.org,-oQ@example.org,x@evil.test@example.org'
    [[ $(mail_user) == A.b@Example.org,tester@lab.test ]]
    run -0 jail scontrol update job="$job" MailUser=x@evil.test
    says 'no mail goes to x@evil.test'
    [[ $(mail_user) == A.b@Example.org,tester@lab.test ]]
    run -0 jail scontrol update job="$job" MailU=c@example.org,x@evil.test Name=renamed
    [[ $(mail_user) == c@example.org && $(squeue -h -j "$job" -o %j) == renamed ]]
}

@test "a user can only narrow the admin's addresses" {
    admin_config 'SLURM_MAIL_ADDRESSES = $USER@lab.test *@example.org'
    user_config 'SLURM_MAIL_ADDRESSES = tester@lab.test a*@example.org *.test'
    submit -H --mail-type=END --mail-user=tester@lab.test,ab@example.org,b@example.org,x@evil.test --wrap true
    [[ $(mail_user) == tester@lab.test,ab@example.org ]]
    run -125 jail --set 'SLURM_MAIL_ADDRESSES=?@example.org' true
    says 'no pattern of mail addresses'
}
