# bats file_tags=slow
# What is granted to a running jail reaches its later jobs.

load ../lab/helpers
load ../lab/checks
load ../lab/slurm
load ../lab/live

@test "later jobs get a live grant, but not one that was for once, and cannot ask" {
    canary "$SCRATCH"/{data,once}/file
    obedient_jail
    cannot "srun cat $SCRATCH/data/file" 'No such file'
    ctl allow --rw "$SCRATCH/data"
    obeys "srun -o $SCRATCH/data/log cat $SCRATCH/data/file"
    [[ $(<"$SCRATCH/data/log") == canary ]]
    order "sandbox-request $SCRATCH/once && cat $SCRATCH/once/file"
    background as-user sh -c 'echo o | agent-sandbox-ctl watch'
    outcome
    says canary
    cannot "srun sh -c 'cat $SCRATCH/once/file; sandbox-request $SCRATCH/once'" 'No such file' 'nobody can be asked'
}
