# The lab's MPIs, on its cluster: `load ../lab/mpi` after the cluster's helpers.

# The lab's nodes have more made-up CPUs than the machine has real ones.
export OMPI_MCA_mpi_yield_when_idle=1

# use_mpi openmpi-4|openmpi-5|mpich-4|mpich-5: builds ./ring with it, and sets $MPIRUN and $SRUN to what starts that.
use_mpi() {
    local suffix=.${1%-*} flags=()
    if [[ $1 == *-5 ]]; then
        use_tool "$1"
        suffix='' flags=("-Wl,-rpath,$LAB/tools/$1/lib")
    fi
    require "mpicc$suffix"
    # conda-forge's wrappers would ask for its own compiler.
    OMPI_CC=cc MPICH_CC=cc as_user "mpicc$suffix" -x c -o ring "$LAB/slurm/ring.mpi" "${flags[@]}"
    if [[ $1 == openmpi-* ]]; then
        MPIRUN=mpirun$suffix SRUN='srun --mpi=pmix'
    else
        MPIRUN=mpiexec$suffix SRUN='srun --mpi=pmi2'
    fi
}

# ring_runs sbatch|salloc NODES LAUNCHER: two ranks on each node. Outside each sees the canary key, and inside none.
ring_runs() {
    local ranks=$(($2 * 2)) ring="$3 ./ring $USER_HOME/.ssh/id_rsa" script
    script="salloc -Q -t 5 -N$2 --ntasks-per-node=2 $ring"
    [[ $1 == salloc ]] || script="sbatch -Q -W -t 5 -N$2 --ntasks-per-node=2 -o log --wrap '$ring'; s=\$?; cat log; exit \$s"
    echo "$script"
    run -0 as_user timeout 100 sh -c "$script"
    says "ranks $ranks sum $((ranks * (ranks - 1) / 2)) wrong 0 seeing $ranks"
    run -0 jail timeout 100 sh -c "$script"
    says "ranks $ranks sum $((ranks * (ranks - 1) / 2)) wrong 0 seeing 0"
}

# ring_runs_everywhere LAUNCHER
ring_runs_everywhere() {
    local allocator nodes
    for allocator in sbatch salloc; do
        for nodes in 1 2; do ring_runs $allocator $nodes "$1"; done
    done
}
