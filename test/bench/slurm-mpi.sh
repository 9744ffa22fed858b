# Open MPI between two ranks on one node, and the start of 16 ranks, in a jail against none.

slurm-cluster start
as-user mpicc.openmpi -O2 -x c -o ping-pong "$LAB/slurm/ping-pong.mpi"

# The two take turns, and the best round of each counts.
for _ in 1 2 3 4 5 6 7; do
    as-user srun --mpi=pmix -N1 -n2 ./ping-pong >>/tmp/direct.json
    as-user agent-sandbox -q srun --mpi=pmix -N1 -n2 ./ping-pong >>/tmp/jailed.json
done
for side in direct jailed; do
    jq -s '{latency: map(.latency) | min, bandwidth: map(.bandwidth) | max}' /tmp/$side.json
done | jq -s . >/out/slurm-ping-pong.json

figure() {
    jq "$1" /out/slurm-ping-pong.json
}

report 'latency, direct' "$(figure '.[0].latency')" us
report 'latency, jailed / direct' "$(figure '.[1].latency / .[0].latency')" x at-most 1.05
report 'bandwidth, direct' "$(figure '.[0].bandwidth')" MB/s
report 'bandwidth, jailed / direct' "$(figure '.[1].bandwidth / .[0].bandwidth')" x at-least 0.95

start='srun --mpi=pmix -N2 -n16 true'
measure slurm-16-ranks --warmup 1 --runs 15 "$start" "agent-sandbox -q $start" 'agent-sandbox -q true'
direct=$(median_ms slurm-16-ranks 0)
report '16 ranks on two nodes, direct' "$direct" ms
report '16 ranks on two nodes, jailed / direct' \
    "$(calculate "($(median_ms slurm-16-ranks 1) - $(median_ms slurm-16-ranks 2)) / $direct")" x at-most 2.0
