# MPI across tasks and nodes, and the devices that it uses.
# bats file_tags=slow
# seconds: 80
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm

BATS_TEST_TIMEOUT=300
KEY=/home/tester/.ssh/id_rsa

# The lab's nodes have more made-up CPUs than the machine has real ones.
export OMPI_MCA_mpi_yield_when_idle=1

setup() {
    lab_setup
    plant_canaries
}

# ring_works COMPILER SCRIPT: outside once, where every rank sees the key, and then inside ten times.
ring_works() {
    require "$1"
    as_user "$1" -x c -o ring "$LAB/slurm/ring.mpi"
    user_script rounds 'for ((round = 0; round < $1; round++)); do "${@:2}" || exit; done'
    ROUNDS=1 run -0 as_user sh -c "$2"
    says 'ranks 4 sum 6 wrong 0 seeing 4'
    ROUNDS=10 run -0 jail sh -c "$2"
    [[ $(grep -c 'ranks 4 sum 6 wrong 0 seeing 0' <<<"$output") == 10 ]]
}

# bats test_tags=pmix
@test "Open MPI with srun and PMIx" {
    ring_works mpicc.openmpi "./rounds \$ROUNDS srun --mpi=pmix -N2 --ntasks-per-node=2 ./ring $KEY"
}

@test "Open MPI with mpirun in a batch job" {
    ring_works mpicc.openmpi \
        "sbatch -Q -W -N2 --ntasks-per-node=2 -o log rounds \$ROUNDS mpirun.openmpi --bind-to none ./ring $KEY; cat log"
}

@test "MPICH with srun and PMI2" {
    ring_works mpicc.mpich "./rounds \$ROUNDS srun --mpi=pmi2 -N2 --ntasks-per-node=2 ./ring $KEY"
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

# bats test_tags=brief,pmix
@test "MPI works in an allocation from salloc" {
    require mpicc.openmpi
    as_user mpicc.openmpi -x c -o ring "$LAB/slurm/ring.mpi"
    run -0 jail salloc -N2 --ntasks-per-node=2 srun --mpi=pmix ./ring $KEY
    says 'ranks 4 sum 6 wrong 0 seeing 0'
}
