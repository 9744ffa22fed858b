# Open MPI between two ranks on one node, and the start of 16 ranks, in a jail against none.

slurm-cluster start
as-user mpicc.openmpi -O2 -x c -o ping-pong "$LAB/slurm/ping-pong.mpi"

for _ in {1..31}; do
    echo "[$(as-user agent-sandbox -q srun --mpi=pmix -N1 -n2 ./ping-pong), $(as-user srun --mpi=pmix -N1 -n2 ./ping-pong)]"
done >/out/slurm-ping-pong.json

direct() {
    jq "[.[1].$1, 1]" /out/slurm-ping-pong.json | median_ratio
}

ratio() {
    jq "map(.$1)" /out/slurm-ping-pong.json | median_ratio
}

report 'latency, direct' "$(direct latency)" us
report 'latency, jailed / direct' "$(ratio latency)" x at-most 1.05
report 'bandwidth, direct' "$(direct bandwidth)" MB/s
report 'bandwidth, jailed / direct' "$(ratio bandwidth)" x at-least 0.95

start='srun --mpi=pmix -N2 -n16 true'
measure slurm-16-ranks --warmup 1 --runs 15 "$start" "agent-sandbox -q $start" 'agent-sandbox -q true'
direct=$(median_ms slurm-16-ranks 0)
report '16 ranks on two nodes, direct' "$direct" ms
report '16 ranks on two nodes, jailed / direct' \
    "$(calculate "($(median_ms slurm-16-ranks 1) - $(median_ms slurm-16-ranks 2)) / $direct")" x at-most 2.0
