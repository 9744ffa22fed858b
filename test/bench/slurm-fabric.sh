# TCP from n1 to n2 within one job, over the fabric against the nodes' own network.

slurm-cluster start
as-user tee both >/dev/null <<'END'
if [ "$SLURM_PROCID" = 1 ]; then
    net-load serve 5000 & echo=$!
    net-load sink 5001 & sink=$!
    talk wait done
    kill $echo $sink
    rm done.up
else
    for _ in $(seq 300); do
        { net-load send n2 5001 1 && net-load echo n2 5000 1; } >/dev/null 2>&1 && break
        sleep 0.1
    done
    echo "{\"trip\": $(net-load echo n2 5000 5000), \"bandwidth\": $(net-load send n2 5001 1000)," \
        "\"connect\": $(net-load connect n2 5000 100)}"
    touch done.up
fi
END

# figure NAME LABEL UNIT [at-most|at-least LIMIT]
figure() {
    report "$2, direct" "$(jq "[.[1].$1, 1]" "$results" | median_ratio)" "$3"
    report "$2, fabric / direct" "$(jq "map(.$1)" "$results" | median_ratio)" x "${@:4}"
}

measure() {
    results=/out/slurm-fabric-$1.json
    for _ in $(seq "${LAB_TURNS:-11}"); do
        echo "[$(as-user agent-sandbox -q srun -N2 sh both), $(as-user srun -N2 sh both)]"
    done >"$results"
}

measure unbound
figure trip 'round trip on any CPU' us
figure bandwidth 'one stream on any CPU' MB/s

# Real nodes never share a CPU. Two ends that happen to do so need no wake-up, which nearly halves the direct time.
read -r first second _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
taskset -apc "$first" "$(</var/lib/cluster/slurmd-n1.pid)" >/dev/null
taskset -apc "${second:-$first}" "$(</var/lib/cluster/slurmd-n2.pid)" >/dev/null
measure bound
figure trip 'round trip' us at-most 2.0
figure bandwidth 'one stream' MB/s at-least 0.6
figure connect 'new connection' ms
