# Slurm's commands through the chaperon against the same commands run directly, on the lab's cluster.

slurm-cluster start
as-user sh -c 'printf "#!/bin/sh\ntrue\n" >job.sh'
ROUNDS=5

# timed NAME RUNS COMMAND: medians in ms, as "DIRECT JAILED". The two take turns, so that a drift touches both.
timed() {
    local round side
    for ((round = 0; round < ROUNDS; round++)); do
        for side in direct jailed; do
            local through=()
            [[ $side == direct ]] || through=(agent-sandbox -q --set SLURM_RATE_LIMIT=1000000)
            as-user "${through[@]}" hyperfine -N --style none --warmup 2 --runs "$2" \
                --export-json "$side-$round.json" "$3" 2>/dev/null
            [[ $1 != *sbatch* ]] || { submitted=$((submitted + $(squeue -h | wc -l))) && slurm-cluster drain; }
        done
    done
    jq -n '[inputs | {side: input_filename[:6], times: .results[0].times}] | group_by(.side) |
        map({(.[0].side): (map(.times[]) | sort | .[length / 2 | floor] * 1000)}) | add' {direct,jailed}-*.json >"/out/slurm-$1.json"
}

# compare NAME RUNS COMMAND LIMIT
compare() {
    timed "$@"
    report "$1, direct" "$(jq .direct "/out/slurm-$1.json")" ms
    report "$1, jailed / direct" "$(jq '.jailed / .direct' "/out/slurm-$1.json")" x at-most "$4"
}

# fill COUNT: held jobs, submitted from a jail so that both sides list them all.
fill() {
    as-user agent-sandbox -q --set SLURM_RATE_LIMIT=1000000 sh -c "seq $1 | xargs -P 4 -I{} sbatch -Q -H job.sh"
}

submitted=0
compare sinfo 40 sinfo 1.6
compare srun-true 6 'srun true' 2.0
fill 10
compare squeue 40 squeue 2.5
slurm-cluster drain
compare sbatch 20 'sbatch -H job.sh' 1.6
submitted=0
compare 50-sbatch-at-once 2 'sh -c "seq 50 | xargs -P 50 -I{} sbatch -H job.sh"' 2.0
report '  jobs lost' $((ROUNDS * 2 * 4 * 50 - submitted)) jobs at-most 0

# A wrapper costs a mount namespace, and an squeue that finds the job.
printf '%s\n' '#!/bin/sh' 'exec /usr/bin/sbatch "$@"' | install -D /dev/stdin /opt/site/bin/sbatch
PATH=/opt/site/bin:$PATH timed wrapped-sbatch 20 'sbatch -H job.sh'
report 'sbatch through a wrapper, jailed / direct' "$(jq '.jailed / .direct' /out/slurm-wrapped-sbatch.json)" x

fill 10000
compare squeue-of-10000 3 squeue 2.5
report '  growth from 10 jobs, jailed / direct' \
    "$(jq -s '(.[1].jailed / .[0].jailed) / (.[1].direct / .[0].direct)' /out/slurm-squeue{,-of-10000}.json)" x at-most 1.0
