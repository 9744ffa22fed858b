# bats file_tags=slow
# shellcheck disable=SC2016
# A job follows the pointers of the person who launched, and none of a jail's.

load ../lab/helpers
load ../lab/checks
load ../lab/slurm
load ../lab/pointers

@test "a job gets the user's PYTHONPATH, but not one that the jail sets" {
    user_file "$USER_HOME/lib/file" mine
    canary "$USER_HOME/private/file"
    PYTHONPATH=$USER_HOME/lib run -0 jail sh -c 'PYTHONPATH=$PYTHONPATH:$HOME/private srun sh -c "cat ~/lib/file ~/private/file; true"'
    says mine 'No such file'
    never_says canary
}

@test "what a job plants after its submitter has ended is not followed" {
    make_repository "$PROJECT"
    canary "$SCRATCH/other/objects/file"
    run -0 jail sbatch --wrap "until [ -e go ]; do sleep 0.1; done; echo $SCRATCH/other/objects >.git/objects/info/alternates"
    touch go
    wait_for test -s .git/objects/info/alternates
    wait_for eval '[[ -z $(ls "$STATE/writers-v1") ]]'
    is_absent "$SCRATCH/other/objects/file"
    warns 'agent-sandbox-ctl trust'
}
