# MPI across tasks and nodes, and the devices that it uses.
# bats file_tags=slow
# seconds: 50
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/mpi

BATS_TEST_TIMEOUT=300
KEY=/home/tester/.ssh/id_rsa

setup() {
    lab_setup
    plant_canaries
}

# ring_works MPI SCRIPT: outside once, where every rank sees the key, and then inside ten times.
ring_works() {
    use_mpi "$1"
    user_script rounds 'for ((round = 0; round < $1; round++)); do "${@:2}" || exit; done'
    ROUNDS=1 run -0 as_user sh -c "$2"
    says 'ranks 4 sum 6 wrong 0 seeing 4'
    ROUNDS=10 run -0 jail sh -c "$2"
    [[ $(grep -c 'ranks 4 sum 6 wrong 0 seeing 0' <<<"$output") == 10 ]]
}

# bats test_tags=pmix
@test "Open MPI with srun and PMIx" {
    ring_works openmpi-4 "./rounds \$ROUNDS srun --mpi=pmix -N2 --ntasks-per-node=2 ./ring $KEY"
}

@test "Open MPI with mpirun in a batch job" {
    ring_works openmpi-4 \
        "sbatch -Q -W -N2 --ntasks-per-node=2 -o log rounds \$ROUNDS mpirun.openmpi ./ring $KEY; cat log"
}

@test "MPICH with srun and PMI2" {
    ring_works mpich-4 "./rounds \$ROUNDS srun --mpi=pmi2 -N2 --ntasks-per-node=2 ./ring $KEY"
}

# bats test_tags=brief,pmix
@test "MPI works in an allocation from salloc" {
    use_mpi openmpi-4
    ring_runs salloc 2 "$SRUN"
}

# bats test_tags=pmix
@test "Open MPI 5 between nodes, by srun and by mpirun" {
    use_mpi openmpi-5
    ring_runs salloc 2 "$SRUN"
    ring_runs salloc 2 "$MPIRUN"
}

@test "MPICH's mpiexec on one node" {
    use_mpi mpich-4
    ring_runs sbatch 1 "$MPIRUN"
}

# bats test_tags=matrix,pmix
@test "Open MPI 4 by srun, in sbatch and under salloc, on one node and two" {
    use_mpi openmpi-4
    ring_runs_everywhere "$SRUN"
}

# bats test_tags=matrix
@test "Open MPI 4 by mpirun, in sbatch and under salloc, on one node and two" {
    use_mpi openmpi-4
    ring_runs_everywhere "$MPIRUN"
}

# bats test_tags=matrix,pmix
@test "Open MPI 5 by srun, in sbatch and under salloc, on one node and two" {
    use_mpi openmpi-5
    ring_runs_everywhere "$SRUN"
}

# bats test_tags=matrix
@test "Open MPI 5 by mpirun, in sbatch and under salloc, on one node and two" {
    use_mpi openmpi-5
    ring_runs_everywhere "$MPIRUN"
}

# bats test_tags=matrix
@test "MPICH 4 by srun, in sbatch and under salloc, on one node and two" {
    use_mpi mpich-4
    ring_runs_everywhere "$SRUN"
}

# bats test_tags=matrix
@test "MPICH 4 by mpiexec, in sbatch and under salloc, on one node and two" {
    use_mpi mpich-4
    ring_runs_everywhere "$MPIRUN"
}

# bats test_tags=matrix
@test "MPICH 5 by srun, in sbatch and under salloc, on one node and two" {
    use_mpi mpich-5
    ring_runs_everywhere "$SRUN"
}

# bats test_tags=matrix
@test "MPICH 5 by mpiexec, in sbatch and under salloc, on one node and two" {
    use_mpi mpich-5
    ring_runs_everywhere "$MPIRUN"
}

# bats test_tags=pmix
@test "the PMIx server deletes no file for a task" {
    require mpicc.openmpi pkg-config
    # shellcheck disable=SC2046
    as_user cc -x c -o cleanup "$LAB/slurm/cleanup.mpi" $(pkg-config --cflags --libs pmix)
    run -0 jail srun --mpi=pmix ./cleanup $KEY
    wait_for queue_is_empty
    [[ -e $KEY ]]
    run -0 as_user srun --mpi=pmix ./cleanup $KEY
    wait_for test ! -e $KEY
}

@test "a job has the GPUs that policy allows, and Slurm's choice among them" {
    local look='echo "visible $CUDA_VISIBLE_DEVICES"; ls /dev/nvidia*; ls -d /sys/class'
    run -0 jail srun --gres=gpu:2 sh -c "$look"
    says 'visible 0,1' /dev/nvidia0 /dev/nvidia1 /sys/class
    run -0 jail --set DEVICES=/dev/nvidia1 srun --gres=gpu:2 sh -c "$look"
    never_says /dev/nvidia0
    run -0 --separate-stderr jail srun -N1 -n2 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES
    [[ $(sort <<<"$output") == $'0\n1' ]]
}

@test "RDMA devices go only to a job with the fabric" {
    require_real_root
    mkdir /dev/infiniband
    defer rm -r /dev/infiniband
    mknod -m 666 /dev/infiniband/uverbs0 c 231 192
    run -0 jail srun -N2 ls /dev/infiniband/uverbs0
    fails_inside 'No such file' srun -N1 ls /dev/infiniband/uverbs0
    fails_inside 'No such file' --set JOB_NETWORK=same srun -N2 ls /dev/infiniband/uverbs0
}
