# bats file_tags=slow,matrix
# Wrappers in the jobs of a jail.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm

@test "in a jail's job, a wrapper whose options the jail had runs its program there" {
    export ANTHROPIC_API_KEY=made-up
    PATH=$USER_HOME/bin:$SCRATCH/real/bin:$PATH
    user_file secret canary
    for name in claude tool; do
        user_script $SCRATCH/real/bin/$name 'echo "$(hostname) ${*: -1} [$(cat secret)] $(grep -zac ^depth=1 /run/agent-sandbox/terms-v1)"' \
            '[[ ${*: -1} != first ]] || srun -w n1 '$name' step'
        user_script $USER_HOME/bin/$name "exec agent-sandbox -q --hide secret -- $name \"\$@\""
        run -0 --separate-stderr as_user timeout 100 $name first
        [[ $output == $'lab first [] 1\nn1 step [] 1' ]] || fail "$output" "$stderr"
    done
}
