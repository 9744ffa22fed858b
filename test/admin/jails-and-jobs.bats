# bats file_tags=slow
# seconds: 140
# An admin's rules in real jails and their jobs. LAB_SEED picks other random attempts.

BATS_TEST_TIMEOUT=900
load ../lab/helpers
load ../lab/checks
load ../lab/slurm

# serve_word WORD ADDRESS [PREFIX...]
serve_word() {
    root_file "$BATS_TEST_TMPDIR/$1/index.html" "served-$1"
    background "${@:3}" python3 -m http.server --bind "$2" --directory "$BATS_TEST_TMPDIR/$1" 8642 &>/dev/null
    wait_for curl -sf -o /dev/null "http://$2:8642/"
}

@test "nothing that a user can set gets past an admin's rule, in a jail or in its job" {
    [[ -c /dev/fuse ]] || skip "needs /dev/fuse"
    serve_word remote 10.77.0.11 ip netns exec n1
    serve_word loopback 127.0.0.1
    submit_outside --hold --job-name bystander --wrap true
    cd /
    random-attempts "${LAB_SEED:-1}" 3>&- 4>&-
}

@test "a job and its chaperon keep what an admin's profile tightened" {
    canary $SCRATCH/data
    submit_outside --hold --job-name bystander --wrap true
    admin_config 'LOCKED = SECCOMP SLURM_SCOPE READONLY_MOUNTS' 'SLURM_SCOPE = user' "READONLY_MOUNTS += $SCRATCH" \
        '[profile tight]' 'SECCOMP = tight' 'SLURM_SCOPE = session' 'READONLY_MOUNTS = /usr /bin /sbin /lib* /opt /etc'
    look="squeue -h -o %j; srun sh -c 'try-call ptrace; cat $SCRATCH/data; squeue -h -o %j'"
    run -0 jail sh -c "$look"
    says bystander 'ptrace allowed' canary
    run -0 jail --profile tight sh -c "$look"
    says 'ptrace refused' 'No such file'
    never_says bystander canary overruled
}

@test "JOB_NETWORK = open does not lift an admin's profile, even on a node that lacks the admin's file" {
    interfaces() {
        admin_config '[profile tight]' 'NETWORK_FILTER_MODE = isolated'
        job=$(jail --set JOB_NETWORK=open "$@" sbatch --parsable --hold -o seen --wrap 'ip -o address')
        rm -r $ADMIN_CONFIG
        scontrol release "$job" && finish
        run -0 cat seen
        says 127.0.0.1
    }
    interfaces
    says 10.77.0.1
    interfaces --profile tight
    never_says 10.77.0.1
}

@test "a node's lock tightens a job, and never widens it" {
    canary $SCRATCH/{submitters,nodes}/file
    job=$(jail --seccomp=tight --ro $SCRATCH/submitters sbatch --parsable --hold -o seen \
        --wrap "try-call ptrace; grep canary -H $SCRATCH/*/file; echo ran")
    admin_config 'LOCKED = SECCOMP READONLY_MOUNTS' "READONLY_MOUNTS += $SCRATCH/nodes"
    is_readable $SCRATCH/nodes/file
    scontrol release "$job" && finish
    run -0 cat seen
    says 'ptrace refused' ran
    never_says :canary
}
