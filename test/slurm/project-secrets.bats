# bats file_tags=slow
# A job finds the project's secrets as a launch does.

load ../lab/helpers
load ../lab/checks
load ../lab/slurm

@test "a job masks a secret that its submitter has just moved" {
    canary a/.env
    run -0 jail sh -c 'mv a node_modules; srun sh -c "wc -c node_modules/.env"'
    says '0 node_modules/.env'
    [[ $(<node_modules/.env) == canary ]]
}
